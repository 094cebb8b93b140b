package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/health"
	"github.com/rosebed/rosebed/internal/lifecycle"
	"github.com/rosebed/rosebed/internal/retry"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/text"
	"github.com/rosebed/rosebed/internal/timeline"
)

// tenancy is the acquisition of an on-demand lease, as the lifecycle.Tenant of its build.
type tenancy struct {
	*onDemand
	to    Recipient
	build *lifecycle.Build
	// adoptedAt is the local time at which an existing lease was taken up, or zero.
	adoptedAt time.Time
	// unrecorded means that the adoption could not be put in the marks yet.
	unrecorded bool
	// promised is the end of a lease that was adopted, which its replacement keeps.
	promised time.Time
	// endReaping is nil until the reaping of other jobs' clusters has begun.
	endReaping func()
}

func (o *onDemand) obtain(ctx context.Context, to Recipient) (err error) {
	if o.manager, err = o.broker.Sources.Manager(ctx); err != nil {
		return err
	}
	if o.manager, err = o.manager.WithAccount(ctx); err != nil {
		return err
	}
	if o.request.Held {
		o.hold = hold{ledger: o.manager.Ledger(), token: spec.NewLeaseID(), holder: o.request.Holder}
	}
	t := &tenancy{onDemand: o, to: to}
	o.tenancy, t.build = t, o.manager.NewBuild(o.request.Request, t)
	err = t.build.Run(ctx)
	t.take(t.build.Result())
	return err
}

// take copies how far the build has got.
func (t *tenancy) take(r lifecycle.Result) {
	t.Access, t.readiness, t.Milestones = r.Access, r.Health, append(timeline.Milestones{}, r.Milestones...)
	t.Source = Created
	if r.Adopted {
		t.Source = Adopted
	}
	if r.Cluster != nil {
		t.see(r.Cluster)
	}
}

func (o *onDemand) stake() stake {
	switch {
	case o.tenancy == nil || !o.tenancy.build.MadeSomething():
		return noStake
	case o.tenancy.build.Result().Adopted && !o.request.Held:
		return sharedStake
	}
	return ownStake
}

func (o *onDemand) rollBack(ctx context.Context) error {
	// A rival may have taken the lease in the same moment, and be using the cluster. Our write may
	// replace its token up to Settle later, it notices within another, and its own write arrives within a third.
	t := o.tenancy
	if undecided := !o.hold.won && !o.hold.lost; undecided && t.build.Result().Adopted && o.cluster.State == cluster.Running {
		o.say(timeline.KindStep, "making sure that no other job has adopted the cluster")
		if err := retry.Sleep(ctx, time.Until(t.adoptedAt.Add(3*o.manager.Ledger().Terms().Settle))); err != nil {
			return err
		}
	}
	o.keeper.stop()
	t.stopReaping()
	ending, err := t.build.Undo(ctx, o.request.Waiting)
	if err == nil && len(ending.Clusters) > 0 {
		removal := o.removalOf(ending, o.request.Waiting)
		removal.Name = o.Name
		o.say(timeline.KindStep, "%s", removal)
	}
	return err
}

// Creating implements lifecycle.Tenant. A replacement keeps the lease's id.
func (t *tenancy) Creating() (string, error) {
	if t.reserved != "" {
		return t.reserved, nil
	}
	id := cmp.Or(t.request.ID, spec.NewLeaseID())
	return id, t.reserve(id, cloudPlace(t.manager.Scope), t.to)
}

// lifetime is how long a lease lasts that begins now.
func (t *tenancy) lifetime() time.Duration {
	if s := t.broker.Settings; !t.request.Held || s.Given("ttl") {
		return s.TTL
	}
	return t.broker.Settings.MaxTTL
}

// Marks implements lifecycle.Tenant.
func (t *tenancy) Marks(now time.Time) spec.Marks {
	marks := spec.Marks{Expires: now.Add(t.lifetime()), Lease: spec.Lease{ID: t.reserved, Holder: t.request.Holder}}
	if t.promised.After(marks.Expires) {
		marks.Expires = t.promised
	}
	if t.request.Held {
		t.hold.count = 0
		t.hold.write(&marks, now)
	}
	return marks
}

// Adopt implements lifecycle.Tenant.
func (t *tenancy) Adopt(ctx context.Context, found *cluster.Cluster) (*cluster.Cluster, error) {
	var refusal error
	c, err := t.manager.Ledger().Prolong(ctx, found.ID, func(c *cluster.Cluster, marks *spec.Marks, now time.Time) error {
		refusal = t.takeUp(c, marks, now)
		return refusal
	})
	// Nothing says that OCM takes edits during an install. Until the hand-over records the
	// adoption, the worst is that the creator's rollback ends this wait.
	providerRefused := fail.IsPermanent(err) && refusal == nil
	t.unrecorded = providerRefused && c != nil && c.State == cluster.Installing
	if t.unrecorded {
		t.say(timeline.KindWarning, "could not record the adoption yet: %v", err)
	} else if err != nil {
		return nil, err
	}
	t.adoptedAt, t.promised = time.Now(), c.Marks().Expires
	if found.Marks().Expired(t.manager.Cloud.Now()) && !t.unrecorded {
		t.say(timeline.KindWarning, "the cluster had expired; it now expires at %s", spec.Timestamp(t.promised))
	}
	return c, t.reserve(c.LeaseID(), cloudPlace(t.manager.Scope), t.to)
}

// takeUp is the cluster.Edit of an adoption.
func (t *tenancy) takeUp(c *cluster.Cluster, marks *spec.Marks, now time.Time) error {
	if err := t.mayAdopt(c); err != nil {
		return err
	}
	marks.Adopted, marks.Lease.ID = cmp.Or(marks.Adopted, now), c.LeaseID()
	if t.request.Held && marks.Lease.Hold != t.hold.token {
		t.hold.count = marks.Lease.HoldCount + 1
		t.hold.write(marks, now)
	}
	if needsNewEnd := t.request.Held || t.broker.Settings.Given("ttl") || marks.Expired(now); needsNewEnd {
		return t.restart(c, marks, now)
	}
	return nil
}

func (t *tenancy) mayAdopt(c *cluster.Cluster) error {
	marks := c.Marks()
	switch {
	case marks.Pool != "":
		return refusePooled(c)
	case marks.Lease.Held() && marks.Lease.Hold != t.hold.token:
		return heldError(c).WithRemedy("Choose another name. If that job is dead, `rosebed down %s --force` deletes its cluster.", t.Name)
	case t.request.Fresh:
		return fail.Refused.Errorf("the cluster %s exists, and may be serving another job", t.Name).
			WithRemedy("Choose another name, or give --adopt to use and then delete it.")
	case t.request.ID != "" && c.LeaseID() != t.request.ID:
		return fail.Refused.Errorf("the cluster %s belongs to %s", t.Name, cmp.Or(marks.Lease.Holder, "another job")).WithRemedy(ownNameRemedy)
	}
	return nil
}

// restart makes the lease's lifetime begin now, within the cluster's longest life.
func (t *tenancy) restart(c *cluster.Cluster, marks *spec.Marks, now time.Time) error {
	latest := t.latestEnd(c)
	if !latest.After(now) {
		return fail.Refused.Errorf("the cluster %s is older than max-ttl, %s", t.Name, text.Duration(t.broker.Settings.MaxTTL)).
			WithRemedy("`rosebed down %s` deletes it.", t.Name)
	}
	marks.Expires = earlier(now.Add(t.lifetime()), latest)
	return nil
}

// Obtained implements lifecycle.Tenant.
func (t *tenancy) Obtained(r lifecycle.Result) {
	t.take(r)
	if !r.Adopted {
		// A rival on this machine may have recorded its own lease since, and lost.
		_ = t.broker.records().add(t.Name, t.reserved, cloudPlace(t.manager.Scope))
	}
	t.startRenewing(awaited)
	if t.request.Ready != health.None {
		t.startReaping()
	}
}

// startReaping uses the job's time of waiting to end the leases that nobody released.
func (t *tenancy) startReaping() {
	if t.endReaping != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	cloud, name, lease := t.manager.Cloud, t.Name, t.LeaseID
	var reaping sync.WaitGroup
	reaping.Go(func() { cloud.ReapBeside(ctx, name, lease) })
	t.endReaping = func() {
		cancel()
		reaping.Wait()
	}
}

// stopReaping does not wait for a pass to finish. The next takes it up wherever it stopped.
func (t *tenancy) stopReaping() {
	if t.endReaping != nil {
		t.endReaping()
	}
}

// startRenewing has a held lease renewed on its present cluster.
func (t *tenancy) startRenewing(now stage) {
	if !t.request.Held || t.unrecorded {
		return
	}
	t.hold.cluster, t.hold.lease, t.hold.limit = t.cluster.ID, t.cluster.LeaseID(), t.cluster.Marks().Expires
	d := duty{renewer: t.hold, limit: t.hold.limit, stage: now}
	if settled := t.adoptedAt.Add(t.manager.Ledger().Terms().Settle); time.Now().Before(settled) {
		// A rival's write from before the adoption may yet replace our token.
		d.within = time.Until(settled)
	}
	t.keeper.start(d)
}

// HandOver implements lifecycle.Tenant.
func (t *tenancy) HandOver(ctx context.Context, r lifecycle.Result) (*cluster.Cluster, error) {
	t.take(r)
	t.keeper.stop()
	if t.unrecorded {
		if _, err := t.Adopt(ctx, r.Cluster); err != nil {
			return nil, err
		}
	}
	ranOut := false
	c, err := t.manager.Ledger().Prolong(ctx, r.Cluster.ID, func(c *cluster.Cluster, marks *spec.Marks, now time.Time) error {
		if err := cmp.Or(t.sameLease(c), t.stillOurs(c)); err != nil {
			return err
		}
		marks.HandedOver = cmp.Or(marks.HandedOver, now)
		switch {
		case marks.Expired(now) && t.request.Held:
			return limitError(marks.Expires)
		case t.request.Held:
			t.hold.write(marks, now)
		case marks.Expired(now) && !ranOut:
			ranOut = true
			return t.restart(c, marks, now)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("record the hand-over: %w", err)
	}
	t.see(c)
	if ranOut {
		t.say(timeline.KindWarning, "the ttl ran out during the install, and began again at its end")
	}
	t.startRenewing(awaited)
	if err := t.markAsTaken(ctx); err != nil {
		return nil, err
	}
	if err := t.winHold(ctx); err != nil {
		return nil, err
	}
	t.startRenewing(inUse)
	return c, nil
}

// stillOurs refuses a lease that another process has taken over.
func (t *tenancy) stillOurs(c *cluster.Cluster) error {
	if c.Marks().Lease.Hold == t.hold.token {
		return nil
	}
	t.hold.lost = true
	return heldError(c)
}

// winHold settles which of the processes that took over a detached lease at once has it.
// Each may have read its own token back, but only one can create the marker.
func (t *tenancy) winHold(ctx context.Context) error {
	if !t.request.Held {
		return nil
	}
	if tookOver := t.hold.count > 0; tookOver {
		wanted := cluster.Marker{Name: fmt.Sprint("hold-", t.hold.count), Owner: t.hold.token, Limit: t.ExpiresAt}
		marker, err := t.broker.API.Mark(ctx, t.Access.Target, wanted)
		if err != nil {
			return err
		}
		if marker.Owner != wanted.Owner {
			t.hold.lost = true
			t.keeper.stop()
			return fail.Refused.Errorf("the cluster %s %w: another job adopted it at the same moment", t.Name, errHeld)
		}
	}
	t.hold.won = true
	return nil
}

// Failed implements lifecycle.Tenant.
func (t *tenancy) Failed(ctx context.Context, r lifecycle.Result, err error) {
	t.take(r)
	// A cluster that has gone to another job has not failed.
	if !errors.Is(err, errHeld) {
		t.to.Failed(ctx, t.Lease, err)
	}
}

// MayDelete implements lifecycle.Tenant.
func (t *tenancy) MayDelete(c *cluster.Cluster, now time.Time) error { return t.mayControl(c, now) }
