// Package sweep finds and deletes what dead clusters left, for rollback, down and
// reap alike. It works in three steps: a survey reads AWS and OCM, a pure
// judgement turns those facts into a plan, and Remove carries it out.
//
// Nothing is deleted without positive proof that it is ours and dead. An error,
// a partial listing or a bare 404 proves nothing.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/retry"
	"github.com/rosebed/rosebed/internal/rosa/aws"
	"github.com/rosebed/rosebed/internal/rosa/ocm"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/timeline"
)

// Sweeper deletes within one scope. It is safe for concurrent use.
type Sweeper struct {
	OCM    *ocm.Client
	AWS    *aws.Client
	Scope  spec.Scope
	Caller aws.Caller
	// Login is the id of the OCM account that is logged in.
	Login string
	// SharedConfig is the id of the OIDC config that the settings share. Its
	// identity is never deleted, whatever marks it bears.
	SharedConfig string
	// Asked and Leases are those of Options. Only the method Name reads them.
	Asked  time.Time
	Leases []string
	Retry  retry.Policy
	Report timeline.Reporter
	// OnLeft, unless nil, is called whenever a sweep goes on though it may have left something.
	OnLeft func()
}

// warnOfLeft reports what a sweep may have left, where that does not fail it.
func (s *Sweeper) warnOfLeft(name, format string, args ...any) {
	s.Report.Sendf(name, timeline.KindWarning, format, args...)
	if s.OnLeft != nil {
		s.OnLeft()
	}
}

// Ledger changes and deletes clusters.
func (s *Sweeper) Ledger() cluster.Ledger {
	return cluster.Ledger{Registry: ocm.Registry{Client: s.OCM, Login: s.Login}, Retry: s.Retry}
}

// callsAtOnce bounds the reads or deletions of one kind that a sweep has under way.
const callsAtOnce = 16

// ErrInUse means that an identity was left alone because a cluster uses it.
var ErrInUse = errors.New("a cluster uses it")

// Identity rolls back one attempt's own OIDC config, provider and roles, any of
// which may be missing. It returns ErrInUse if a cluster has them after all.
func (s *Sweeper) Identity(ctx context.Context, id spec.Identity) error {
	if id.OIDCConfigID == "" {
		// The config is made first, and the rest cannot be tagged without it.
		return nil
	}
	roles, err := s.AWS.ListRoles(ctx)
	if err != nil {
		return fmt.Errorf("finding the roles of %s: %w", id.Name, err)
	}
	own := identity{Identity: id, provider: s.providerOf(id), roles: withPrefix(roles, id.RolePrefix)}
	remains := &Remains{Name: id.Name, identities: []*plannedIdentity{own.planned(Due, "this attempt made it")}}
	if err := s.Remove(ctx, remains); err != nil {
		return err
	}
	if remains.identities[0].inUse {
		return fmt.Errorf("identity %s: %w", id.RolePrefix, ErrInUse)
	}
	return nil
}

// Cluster deletes what one of our clusters left: its resources, subnet tags and
// own identity. The caller must have seen it uninstall and then answer 404.
func (s *Sweeper) Cluster(ctx context.Context, dead *cluster.Cluster) error {
	if why := dead.Foreign(s.Scope); why != "" {
		return fmt.Errorf("cluster %s is not ours to sweep: %s", dead.Name, why)
	}
	o := Options{Name: dead.Marks().Name, SeenGone: []*cluster.Cluster{dead}}
	f := s.newFacts()
	region := s.AWS.InRegion(cmp.Or(dead.Settings.Region, s.AWS.Region()))
	query := aws.Query{TagKeys: []string{clusterTagPrefix + dead.ID, idTag}, Since: dead.Created.Add(-clockSkew)}
	resources, err := region.Resources(ctx, query)
	for _, r := range append(resources, s.globalResources(ctx, query, f.mayBeLeftover(o))...) {
		if id, _ := clusterOf(r); id == dead.ID {
			f.resources = append(f.resources, r)
		}
	}
	f.err, f.resourcesIncomplete = err, err != nil
	s.addIdentitiesOf(f, o.SeenGone)
	return s.carryOut(ctx, judge(f, o, s.OCM.Now()), o.SeenGone)
}

// Name deletes all that the dead clusters and unused identities of NAME left,
// with no grace and no need of local state. seen are clusters of that NAME that
// the caller saw uninstall and then answer 404. Live ones are left alone.
func (s *Sweeper) Name(ctx context.Context, name string, seen ...*cluster.Cluster) error {
	if name == "" {
		return errors.New("sweeping needs a name")
	}
	for _, c := range seen {
		if why := c.Foreign(s.Scope); why != "" {
			return fmt.Errorf("cluster %s is not ours to sweep: %s", c.Name, why)
		}
	}
	var plan Plan
	err := s.Retry.Within(subscriptionLag).Do(ctx, func() error {
		live, err := s.OCM.ClustersCalled(ctx, clusterNames(name)...)
		if err != nil {
			return fmt.Errorf("looking for live clusters called %s: %w", name, err)
		}
		plan = s.Plan(ctx, Options{Name: name, Live: live, SeenGone: seen, Asked: s.Asked, Leases: s.Leases})
		if plan.Err == nil && slices.ContainsFunc(plan.Remains, func(r *Remains) bool { return r.first(Waiting) != nil }) {
			return retry.Again(errAwaitingProof, 0)
		}
		return nil
	})
	// A plan that still lacks proof for some things is carried out for the rest.
	if onlyLacksProof := errors.Is(err, errAwaitingProof) && ctx.Err() == nil; err != nil && !onlyLacksProof {
		return err
	}
	return s.carryOut(ctx, plan, seen)
}

// subscriptionLag is how long a subscription is given to follow its cluster's end.
const subscriptionLag = 15 * time.Second

var errAwaitingProof = errors.New("nothing proves yet that the cluster is gone")

// carryOut deletes what the plan for one NAME calls due, and fails if anything had to wait. Leftovers of an earlier
// cluster of that NAME that this login may not delete are only a warning to a caller that has just seen its own cluster go.
func (s *Sweeper) carryOut(ctx context.Context, plan Plan, seen []*cluster.Cluster) error {
	errs := []error{plan.Err}
	for _, remains := range plan.Remains {
		errs = append(errs, s.Remove(ctx, remains))
		if waiting := remains.first(Waiting); waiting != nil && errors.Join(errs...) == nil {
			errs = append(errs, fmt.Errorf("%s %s cannot go yet: %s", waiting.Kind, waiting.ID, waiting.Proof))
		}
	}
	stranded := slices.DeleteFunc(slices.Clone(plan.Unproven), func(item *Item) bool { return !item.stranded })
	if len(stranded) > 0 && len(seen) == 0 {
		errs = append(errs, fmt.Errorf("left %s: %s", Count(stranded), stranded[0].Proof))
		return fmt.Errorf("%w\n`rosebed reap --apply --all-owners`, or the login that made the cluster, takes up the rest", errors.Join(errs...))
	}
	for _, item := range plan.Unproven {
		s.warnOfLeft(item.Name, "left %s %s: %s", item.Kind, item.ID, item.Proof)
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%w\nThe next `rosebed down` or `rosebed reap --apply` takes up the rest", err)
	}
	return nil
}

func (s *Sweeper) providerOf(id spec.Identity) string {
	if id.IssuerURL == "" {
		return ""
	}
	return s.Caller.ProviderARN(id.IssuerURL)
}

// addIdentitiesOf adds the unshared identities of clusters that were seen to go, unless the survey has found them.
func (s *Sweeper) addIdentitiesOf(f *facts, seen []*cluster.Cluster) {
	found := map[string]bool{}
	for _, id := range f.identities {
		found[id.OIDCConfigID] = true
	}
	for _, c := range seen {
		id, own := c.Identity()
		if !own || found[id.OIDCConfigID] || c.Foreign(s.Scope) != "" {
			continue
		}
		added := identity{Identity: id, owner: c.Marks().Owner, created: c.Created, provider: s.providerOf(id)}
		for _, role := range c.OperatorRoles {
			added.roles = append(added.roles, path.Base(role))
		}
		f.identities = append(f.identities, added)
	}
}
