package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/lifecycle"
	"github.com/rosebed/rosebed/internal/pool"
	"github.com/rosebed/rosebed/internal/timeline"
)

// claimSighting is the pools' answer about a NAME.
type claimSighting struct {
	pools Pools
	// claim is nil if there is none.
	claim *v1alpha1.ClusterClaim
	err   error
}

func (b *Broker) lookAtClaims(ctx context.Context, name string) (s claimSighting) {
	if s.pools, s.err = b.Sources.Pools(); s.err != nil {
		return s
	}
	found, err := s.pools.Client().Get(ctx, s.pools.Key(name))
	if err == nil {
		s.claim = found
	} else if !errors.Is(err, pool.ErrNotFound) {
		s.err = err
	}
	return s
}

func (b *Broker) warnOfUnseenClaims(name string, why error) {
	b.Report.Sendf(name, timeline.KindWarning, "claims were not looked at: %v", why)
}

// cloudSighting is the cloud's answer about a NAME.
type cloudSighting struct {
	manager *lifecycle.Manager
	lifecycle.Namesakes
	// known means that this machine has credentials for the clusters.
	known bool
	err   error
}

// lookAtClusters does without OCM's search where it can, since that has been down for days while the rest worked:
// https://github.com/openshift/rosa/issues/782
func (b *Broker) lookAtClusters(ctx context.Context, ref Ref, history []record) (s cloudSighting) {
	if ref.hasNamespace() {
		// Only a claim can be meant, so this is as for a job that has no login.
		return cloudSighting{err: lifecycle.ErrNoLogin}
	}
	if s.manager, s.err = b.Sources.Manager(ctx); s.err != nil {
		return s
	}
	isHere := func(p place) bool { return p == cloudPlace(s.manager.Scope) }
	wanted := resolve(ref, history, isHere)
	s.Ours = slices.DeleteFunc(s.manager.Known(ctx, ref.Name), func(c *cluster.Cluster) bool { return !wanted.matchesCluster(c) })
	s.known = s.Live() != nil
	if !s.known {
		s.Namesakes, s.err = s.manager.LookUp(ctx, ref.Name)
	}
	return s
}

// search is what both sources know of a NAME.
type search struct {
	*Broker
	resolved
	history []record
	claims  claimSighting
	cloud   cloudSighting
}

var errNoAnswer = errors.New("there was no answer in time")

// otherSourcePatience is how long a lease that was found in one source waits for the other
// to rule out a namesake. An outage there must not stop a teardown.
const otherSourcePatience = 2 * time.Second

// search asks both sources at once. With thorough, it gives both a chance to answer even
// after the recorded lease has been found.
func (b *Broker) search(ctx context.Context, ref Ref, thorough bool) (*search, error) {
	if ref.hasNamespace() && b.Settings.Hub == "" {
		return nil, fail.Invalid.Errorf("name: %s has a namespace, which only a claim on a hub has; give --hub", ref.Name)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &search{Broker: b, resolved: resolved{Ref: ref}, history: b.records().of(ref.BareName())}
	s.claims.err, s.cloud.err = errNoAnswer, errNoAnswer
	claims, clusters := make(chan claimSighting, 1), make(chan cloudSighting, 1)
	go func() { claims <- b.lookAtClaims(ctx, ref.Name) }()
	go func() { clusters <- b.lookAtClusters(ctx, ref, s.history) }()

	var patience <-chan time.Time
	for range 2 {
		select {
		case s.claims = <-claims:
		case s.cloud = <-clusters:
		case <-patience:
			return s, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		s.resolved = resolve(ref, s.history, s.counts)
		if s.claim() == nil && s.cluster() == nil {
			continue
		}
		trustsRecord := s.recorded && !thorough
		askedForClaim := s.claim() != nil && b.Settings.Flagged("pool")
		if ref.ID != "" || trustsRecord || askedForClaim {
			break
		}
		patience = time.After(otherSourcePatience)
	}
	return s, nil
}

// counts reports whether a lease in this place could be what the command means. One in a
// cloud whose scope is not known yet could.
func (s *search) counts(p place) bool {
	switch {
	case p.isCloud() && s.cloud.manager == nil:
		return !s.hasNamespace()
	case p.isCloud():
		return p == cloudPlace(s.cloud.manager.Scope)
	case s.claims.pools == nil:
		return p.Hub == s.Settings.Hub
	}
	return p == poolPlace(s.Settings, s.claims.pools.Key(s.Name))
}

// claim is the wanted lease, if that is a claim.
func (s *search) claim() *v1alpha1.ClusterClaim {
	if c := s.claims.claim; c != nil && s.matchesClaim(c) {
		return c
	}
	return nil
}

// cluster is that of the wanted lease: the live one, else the latest to go.
func (s *search) cluster() *cluster.Cluster {
	matching := slices.DeleteFunc(slices.Clone(s.cloud.Ours), func(c *cluster.Cluster) bool { return !s.matchesCluster(c) })
	if len(matching) == 0 {
		return nil
	}
	return cmp.Or(lifecycle.Namesakes{Ours: matching}.Live(), matching[len(matching)-1])
}

// ambiguity refuses a NAME that is both a claim and a cluster, unless an id says which is meant.
func (s *search) ambiguity() error {
	c, live := s.claims.claim, s.cloud.Live()
	if c == nil || live == nil || s.ID != "" {
		return nil
	}
	return fail.Refused.Errorf("%s is both a cluster and a claim, so both were left alone", s.Name).
		WithRemedy("Add --lease %s for the cluster, or --lease %s for the claim.", live.LeaseID(), pool.LeaseOf(c))
}

// lease returns the wanted lease, or nil if it was not found.
func (s *search) lease(ctx context.Context) (*Lease, error) {
	l := s.newLease(s.BareName())
	if c := s.claim(); c != nil {
		found := newClaimed(l, s.claims.pools, c)
		found.ref, l.grant = s.resolved, found
		if s.hasNamespace() {
			found.pools = inNamespace{s.claims.pools, c.Namespace}
		}
		return l, nil
	}
	if s.cluster() == nil {
		return nil, nil
	}
	if s.wanted == "" && !s.cloud.known {
		// Without AWS, nothing but its name says that the cluster is in our account.
		var err error
		if s.cloud.manager, err = s.cloud.manager.WithAccount(ctx); err != nil {
			return nil, fail.Denied.Errorf("%w", err).WithRemedy("Without AWS, name the lease: --lease %s.", s.cluster().LeaseID())
		}
		if why := s.cloud.manager.Foreign(s.cluster()); why != "" {
			return nil, fail.Refused.Errorf("the cluster %s (%s) is not ours, because %s; it was left alone", s.Name, s.cluster().ID, why)
		}
	}
	if s.claims.err != nil && s.ID == "" {
		s.warnOfUnseenClaims(s.Name, s.claims.err)
	}
	found := &onDemand{Lease: l, manager: s.cloud.manager, ref: s.resolved}
	l.grant, l.Source = found, Adopted
	found.see(s.cluster())
	return l, nil
}

// inNamespace reads every name as one in a namespace.
type inNamespace struct {
	Pools
	namespace string
}

func (n inNamespace) Key(name string) pool.Key { return n.Pools.Key(n.namespace + "/" + name) }

// blindSpot returns the failure of a source that may have the lease. With one, a lease that was not found is not absent.
func (s *search) blindSpot() error {
	// The state folder may know that the lease, whether given or recorded, is a claim.
	isKnownClaim := slices.ContainsFunc(s.history, func(r record) bool { return r.ID == s.wanted && !r.Place.isCloud() })
	meansClaim := isKnownClaim || s.hasNamespace() || (!s.recorded && s.asksForPools())
	switch {
	case s.claims.err != nil && (s.asksForPools() || isKnownClaim):
		return s.claims.err
	case errors.Is(s.cloud.err, lifecycle.ErrNoLogin) && meansClaim:
		return nil
	case s.claims.err != nil && s.cloud.err == nil:
		s.warnOfUnseenClaims(s.Name, s.claims.err)
	}
	return s.cloud.err
}

// OtherOwnerError is for a lease that was named by its id, and that another owner's cluster has.
type OtherOwnerError struct {
	error
	Owner string
}

func (e OtherOwnerError) Unwrap() error { return e.error }

// foreignLease refuses a lease that was named by its id, if a cluster that is not ours has it. Such a lease is not absent.
func (s *search) foreignLease() error {
	for _, c := range s.cloud.Others {
		why, marks := s.cloud.manager.Foreign(c), c.Marks()
		if hasTheLease := s.ID != "" && marks.Lease.ID == s.ID; !hasTheLease || why == "" {
			continue
		}
		refusal := fail.Refused.Errorf("the cluster %s (%s) has the lease %s, but is not ours, because %s; it was left alone",
			c.Name, c.ID, s.ID, why)
		if marks.Owner == s.cloud.manager.Scope.Owner {
			return refusal
		}
		return OtherOwnerError{refusal.WithRemedy("Add --owner %s.", marks.Owner), marks.Owner}
	}
	return nil
}

// otherLease says who has the NAME under another lease than the one wanted, and is empty if nobody has.
func (s *search) otherLease() (holder, id string) {
	if live := s.cloud.Live(); live != nil {
		return cmp.Or(live.Marks().Lease.Holder, "another job"), live.LeaseID()
	}
	if c := s.claims.claim; c != nil {
		return cmp.Or(c.Spec.Holder, "another job"), pool.LeaseOf(c)
	}
	return "", ""
}

// absence says in a sentence why the lease was not found.
func (s *search) absence() string {
	if holder, id := s.otherLease(); id != "" {
		return fmt.Sprintf("%s no longer has the lease %s. The name is now held by %s, under the lease %s, which was left alone.",
			s.Name, s.wanted, holder, id)
	}
	if namespace, name, found := strings.Cut(s.Name, "/"); found {
		return fmt.Sprintf("There is no claim %s in the namespace %s.", name, namespace)
	}
	where := "on this machine"
	if s.claims.pools != nil && s.claims.pools.Key(s.Name).Namespace != "" {
		where = "in the namespace " + s.claims.pools.Key(s.Name).Namespace
	}
	return fmt.Sprintf("There is no claim %s %s. No cluster of that name was looked for, as that needs an OCM login.", s.Name, where)
}
