package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/lifecycle"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/text"
	"github.com/rosebed/rosebed/internal/timeline"
)

// onDemand is a lease that is kept in the marks of a cluster which was made for it.
type onDemand struct {
	*Lease
	manager *lifecycle.Manager
	// cluster is the lease's own as last seen, or nil.
	cluster *cluster.Cluster
	// tenancy is nil for a lease that was found, and not acquired.
	tenancy *tenancy
	// hold is this process's right to a held lease, if it has one.
	hold hold
	// ref is how a lease that was found was asked for.
	ref resolved
}

// errHeld is wrapped by the refusal to touch a lease that another process holds.
var errHeld = errors.New("is in use")

// ownNameRemedy is for a pipeline run that meets the lease of another.
const ownNameRemedy = "Give each run a name of its own."

func heldError(c *cluster.Cluster) *fail.Error {
	marks := c.Marks()
	return fail.Refused.Errorf("the cluster %s %w: it is held by %s", marks.Name, errHeld, cmp.Or(marks.Lease.Holder, "a running job"))
}

// refusePooled keeps a pool's cluster from being used past its pool, which decides
// whom it serves and until when.
func refusePooled(c *cluster.Cluster) error {
	marks := c.Marks()
	if marks.Pool == "" {
		return nil
	}
	return fail.Refused.Errorf("%s belongs to the pool %s", marks.Name, marks.Pool).
		WithRemedy("Use the name of its claim, which `rosebed pool status` shows.")
}

// see makes c the lease's cluster.
func (o *onDemand) see(c *cluster.Cluster) {
	o.cluster = c
	o.LeaseID, o.ID, o.Version, o.Region = c.LeaseID(), c.ID, c.Settings.Version, c.Settings.Region
	o.APIURL, o.ConsoleURL, o.ExpiresAt = c.APIURL, c.ConsoleURL, c.Marks().Expires
	o.Provider, o.workers = o.manager.Cloud.Evidence(c.ID), c.Settings.Workers()
	priced := c.Settings
	priced.NodePools = o.request.Settings.NodePools
	o.HourlyCost, o.Since = cmp.Or(o.broker.Settings.HourlyCost, priced.HourlyCost()), c.Created
	if identity, own := c.Identity(); own {
		o.OwnOIDCConfig = identity.OIDCConfigID
	}
}

// latestEnd is the latest that a lease on c may end.
func (o *onDemand) latestEnd(c *cluster.Cluster) time.Time {
	return c.Created.Add(o.broker.Settings.MaxTTL)
}

// byNameAlone reports whether there is no lease to go by, so that any cluster of the NAME is meant.
func (o *onDemand) byNameAlone() bool { return o.tenancy == nil && o.ref.wanted == "" }

// sameLease refuses a cluster whose marks have come to name another lease.
func (o *onDemand) sameLease(c *cluster.Cluster) error {
	if !o.byNameAlone() && c.LeaseID() != o.LeaseID {
		return fail.Refused.Errorf("the cluster %s has the lease %s, not %s", c.Name, c.LeaseID(), o.LeaseID)
	}
	return nil
}

// mayControl says why this process must not end or shorten the lease on c, or returns nil.
func (o *onDemand) mayControl(c *cluster.Cluster, now time.Time) error {
	marks := c.Marks()
	if o.ref.Force {
		return nil
	}
	if err := cmp.Or(refusePooled(c), o.sameLease(c)); err != nil {
		return err
	}
	if o.hold.exists() {
		if o.hold.check(c) != nil {
			return heldError(c)
		}
		return nil
	}
	isRunning := marks.Lease.Held() && !o.manager.Ledger().Terms().Standing(marks, now).Ended()
	if isNamedByID := o.ref.ID != ""; isRunning && !isNamedByID {
		return heldError(c)
	}
	return nil
}

func (o *onDemand) detach(ctx context.Context, ttl time.Duration) error {
	if changesNothing := !o.hold.exists() && ttl == 0; changesNothing || o.cluster == nil {
		return nil
	}
	c, err := o.manager.Ledger().Prolong(ctx, o.cluster.ID, func(c *cluster.Cluster, marks *spec.Marks, now time.Time) error {
		// An earlier try may have taken effect, though its reply was lost.
		detachedAlready := !marks.Lease.Held() && marks.Lease.HoldCount == o.hold.count && o.sameLease(c) == nil
		if err := o.mayControl(c, now); err != nil && !detachedAlready {
			return err
		}
		marks.Lease.Hold, marks.Lease.RenewedUntil, marks.Lease.FirstLook = "", time.Time{}, time.Time{}
		marks.Lease.HoldCount = max(marks.Lease.HoldCount, o.hold.count)
		if ttl > 0 {
			marks.Expires = earlier(now.Add(ttl), o.latestEnd(c))
		}
		return nil
	})
	if err == nil {
		o.hold = hold{}
		o.see(c)
	}
	return err
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func (o *onDemand) extend(ctx context.Context, ttl time.Duration) error {
	c, err := o.manager.Ledger().Prolong(ctx, o.cluster.ID, func(c *cluster.Cluster, marks *spec.Marks, now time.Time) error {
		marks.Expires = now.Add(ttl)
		return o.mayEndAt(c, marks.Expires, now)
	})
	if errors.Is(err, cluster.ErrDeleting) {
		return fail.Refused.Errorf("%s is already being deleted", o.Name)
	}
	if err == nil {
		o.see(c)
	}
	return err
}

// mayEndAt says why the lease on c must not be made to end at the given time, or returns nil.
func (o *onDemand) mayEndAt(c *cluster.Cluster, end, now time.Time) error {
	err := o.mayControl(c, now)
	isHeld := errors.Is(err, errHeld)
	if err != nil && !isHeld {
		return err
	}
	// Anyone may give a running job more time, but only one who knows its lease may give it less.
	if isSooner := end.Before(c.Marks().Expires); isHeld && isSooner && !o.ref.recorded {
		return heldError(c).WithRemedy("To make it end sooner, add --lease %s.", c.LeaseID())
	}
	if latest := o.latestEnd(c); end.After(latest) {
		return fail.Refused.Errorf("ttl: %s would outlive max-ttl, %s from its creation; at most %s is left",
			o.Name, text.Duration(o.broker.Settings.MaxTTL), text.Duration(max(latest.Sub(now), 0).Truncate(time.Minute)))
	}
	return nil
}

func (o *onDemand) release(ctx context.Context, waiting lifecycle.Waiting) (Removal, error) {
	o.close()
	t := lifecycle.Teardown{Name: o.Name, Lease: o.LeaseID, Earlier: o.ref.earlier, Permit: o.mayControl, Waiting: waiting}
	if o.cluster != nil {
		t.Known = []*cluster.Cluster{o.cluster}
	}
	if o.byNameAlone() {
		t.Lease = ""
	}
	ending, err := o.manager.Down(ctx, t)
	removal := o.removalOf(ending, waiting)
	if errors.Is(err, lifecycle.ErrNotSwept) {
		o.say(timeline.KindWarning, "%v", err)
		removal.unswept, err = true, nil
	}
	if wasFound := o.tenancy == nil; wasFound && errors.Is(err, errHeld) {
		err = fail.Refused.Errorf("%w", err).WithRemedy("If that job is dead, `rosebed down %s --force` deletes its cluster.", o.Name)
	}
	return removal, err
}

func (o *onDemand) logIn(ctx context.Context) (err error) {
	if why := o.manager.Foreign(o.cluster); why != "" {
		return fmt.Errorf("the cluster is not ours, because %s; give its --kubeconfig", why)
	}
	o.Access, err = o.manager.LogIn(ctx, o.cluster)
	return err
}

func (o *onDemand) handOver(ctx context.Context) error {
	_, err := o.manager.Ledger().Change(ctx, o.cluster.ID, func(c *cluster.Cluster, marks *spec.Marks, now time.Time) error {
		marks.HandedOver = cmp.Or(marks.HandedOver, now)
		return o.sameLease(c)
	})
	if err != nil {
		return fmt.Errorf("record the hand-over: %w", err)
	}
	return o.markAsTaken(ctx)
}

// markAsTaken creates the marker that says which lease the cluster serves.
func (o *onDemand) markAsTaken(ctx context.Context) error {
	wanted := cluster.Marker{Name: cluster.LeaseMarker, Owner: o.LeaseID, Limit: o.latestEnd(o.cluster)}
	marker, err := o.broker.API.Mark(ctx, o.Access.Target, wanted)
	if err == nil && marker.Owner != wanted.Owner {
		return fail.Refused.Errorf("the cluster %s %w: it has served the lease %s", o.Name, errHeld, marker.Owner)
	}
	return err
}

func (o *onDemand) describe(ctx context.Context) (any, error) {
	return o.manager.Cloud.Describe(ctx, o.ID)
}

func (o *onDemand) address() string { return o.Name }

func (o *onDemand) close() {
	if o.tenancy != nil {
		o.tenancy.stopReaping()
		o.tenancy.build.Close()
	}
}
