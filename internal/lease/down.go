package lease

import (
	"cmp"
	"context"
	"time"

	"github.com/rosebed/rosebed/internal/lifecycle"
	"github.com/rosebed/rosebed/internal/retry"
	"github.com/rosebed/rosebed/internal/timeline"
)

// State is what became of a lease that was to end.
type State string

// The states.
const (
	// Removed means that its cluster was seen to go.
	Removed State = "removed"
	// Deleting means that the deletion was accepted, and not waited for.
	Deleting State = "deleting"
	// Released means that its claim was deleted. The pool deletes the cluster.
	Released State = "released"
	// Kept means that it was left for debugging, and ends by itself.
	Kept State = "kept"
	// Absent means that there was no such lease.
	Absent State = "absent"
)

// Removal is the result of `down`.
type Removal struct {
	Name     string   `json:"name"`
	State    State    `json:"state"`
	Clusters []string `json:"clusters"`
	// Note says how to reach a lease that is kept, or why one is absent where more can be said than that it has no cluster.
	Note string `json:"note,omitempty"`

	// unswept means that AWS could not be asked what is left.
	unswept bool
	// partlySwept means that the sweep has warned of something that may be left.
	partlySwept bool
	// handedOff means that a scheduled reaper will finish the work.
	handedOff bool
}

func (o *onDemand) removalOf(ending lifecycle.Ending, waiting lifecycle.Waiting) Removal {
	r := Removal{State: Removed, partlySwept: o.manager.Cloud.LeftSomething()}
	for _, c := range ending.Clusters {
		r.Clusters = append(r.Clusters, c.ID)
	}
	if len(ending.Clusters) == 0 {
		r.State = Absent
	} else if ending.Pending {
		r.State, r.handedOff = Deleting, waiting == lifecycle.HandOff
	}
	return r
}

func (r Removal) String() string {
	left := "nothing of it is left."
	if r.unswept {
		left = "what it left in AWS is for the next `rosebed reap --apply`."
	} else if r.partlySwept {
		left = "the warnings say what may be left in AWS."
	}
	switch {
	case r.Note != "":
		return r.Note
	case r.State == Released:
		return r.Name + " is released; its pool deletes the cluster."
	case r.handedOff:
		return r.Name + " is being deleted; the scheduled reaper removes what it leaves."
	case r.State == Deleting:
		return r.Name + " is being deleted; `rosebed reap --apply` removes its roles afterwards."
	case r.State == Absent:
		return r.Name + " has no cluster, and " + left
	}
	return r.Name + " is removed, and " + left
}

// findLinger is how long the search for a lease may outlast a signal, so that a job which
// is cancelled just then still ends it.
const findLinger = 4 * time.Second

// Teardown is the end of a lease, for which there may be nothing left to do.
type Teardown struct {
	// Lease is nil if it was not found.
	Lease  *Lease
	search *search
}

// Down ends the lease that ref names, and succeeds when there is none.
func (b *Broker) Down(ctx context.Context, ref Ref, waiting lifecycle.Waiting) (Removal, error) {
	t, err := b.PrepareDown(ctx, ref)
	if err != nil {
		return Removal{}, err
	}
	return t.Run(ctx, waiting)
}

// PrepareDown is the first half of Down, for a caller that wants a last look at the lease.
func (b *Broker) PrepareDown(ctx context.Context, ref Ref) (*Teardown, error) {
	ctx, cancel := retry.Linger(ctx, findLinger)
	defer cancel()
	s, err := b.search(ctx, ref, true)
	if err != nil {
		return nil, err
	}
	if err := s.ambiguity(); err != nil {
		return nil, err
	}
	t := &Teardown{search: s}
	if t.Lease, err = s.lease(ctx); t.Lease == nil && err == nil {
		err = cmp.Or(s.foreignLease(), s.blindSpot())
	}
	return t, err
}

// Run is the second half of Down.
func (t *Teardown) Run(ctx context.Context, waiting lifecycle.Waiting) (Removal, error) {
	if t.Lease != nil {
		return t.Lease.Release(ctx, waiting)
	}
	s := t.search
	absent := Removal{Name: s.BareName(), State: Absent, Clusters: []string{}, Note: s.absence()}
	if s.cloud.manager == nil {
		return absent, nil
	}
	if err := s.cloud.manager.RefuseForeign(s.Name, s.cloud.Namesakes); err != nil && s.wanted == "" {
		return Removal{}, err
	}
	for _, c := range s.cloud.Others {
		if c.Name == s.Name && s.cloud.manager.Foreign(c) == "" {
			s.Report.Sendf(s.Name, timeline.KindWarning, "the cluster %s goes by the NAME %s, and was left alone", c.Name, c.Marks().Name)
		}
	}

	// A job that was killed early may have left roles and no cluster.
	l := s.newLease(s.Name)
	l.LeaseID, l.grant = s.wanted, &onDemand{Lease: l, manager: s.cloud.manager, ref: s.resolved}
	removal, err := l.Release(ctx, waiting)
	if _, other := s.otherLease(); other != "" && removal.State == Absent {
		removal.Note = absent.Note
	}
	return removal, err
}
