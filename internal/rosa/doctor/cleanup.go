package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/rosa/aws"
	"github.com/rosebed/rosebed/internal/rosa/listing"
	"github.com/rosebed/rosebed/internal/rosa/ocm"
	"github.com/rosebed/rosebed/internal/rosa/reap"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/text"
)

// cleanup checks that leftovers can be looked for, and that no owner's cluster bills past its expiry.
func (e *exam) cleanup(ctx context.Context) (Check, error) {
	o, a, scope, err := e.bothLogins()
	if err != nil {
		return Check{}, err
	}
	if a.Region() == "" {
		return Check{}, noRegion
	}
	clusters, err := listing.Read(ctx, o.Client, scope)
	if err != nil {
		return Check{}, err
	}
	if names, remedy := clusters.Overdue(); len(names) > 0 {
		return Check{Status: Warning, Detail: "expired and still billing: " + text.Some(names), Remedy: remedy}, nil
	}
	query := aws.Query{TagKeys: []string{spec.KeyOwner}, Since: time.Now()}
	_, regionalErr := a.Resources(ctx, query)
	_, globalErr := a.GlobalResources(ctx, query, func(string) bool { return false })
	if err := errors.Join(regionalErr, globalErr); err != nil {
		return Check{}, err
	}
	return okf("leftovers can be listed; %s has %s, and no owner's has expired", scope.Owner, text.Count(len(clusters.Rows), "cluster"))
}

func (e *exam) reaper(ctx context.Context) (Check, error) {
	o, a, scope, err := e.bothLogins()
	if err != nil {
		return Check{}, err
	}
	record, err := reap.ReadRecord(ctx, a.Client, scope)
	var regions []string
	for _, place := range e.Settings.Cluster.Places() {
		regions = append(regions, cmp.Or(place.Region, a.Region()))
	}
	return judgeReaper(record, o.account.ID, slices.Compact(slices.Sorted(slices.Values(regions))), o.Now()), err
}

func judgeReaper(r reap.Record, login string, regions []string, now time.Time) Check {
	const (
		meanwhile = ", so jobs wait for their uninstalls, and only a later job removes a killed one's cluster"
		wait      = "it counts after its third pass, which for that of init is within 30 minutes."
		install   = "Run `rosebed init`, or schedule `rosebed reap --apply --all-owners --no-wait`. If that is done, " + wait
		look      = "Read the reaper's log, or run `rosebed reap --all-owners` with its credentials."
	)
	warn := func(remedy, detail string) Check {
		return Check{Status: Warning, Detail: detail + meanwhile, Remedy: remedy}
	}
	ago := text.Duration(max(now.Sub(r.LastPass()), 0).Round(time.Second))
	missed := slices.DeleteFunc(regions, func(region string) bool { return slices.Contains(r.Regions, region) })
	switch {
	case r.LastPass().IsZero():
		return warn(install, "no reaper for all owners has run")
	case r.Interval() == 0:
		return warn("If it is scheduled, "+wait, fmt.Sprintf("a reaper ran %s ago, but does not count as scheduled yet", ago))
	case !r.Fresh(now):
		return warn(look, fmt.Sprintf("the reaper has not run for %s", ago))
	case !r.ActsFor(login):
		return warn("Give the reaper's login the role "+ocm.DeleteAllClusters.Role()+".", "the reaper cannot delete this login's clusters")
	case len(missed) > 0:
		where := cmp.Or(strings.Join(missed, ", "), "this region")
		return warn(look, "in "+where+" the reaper's last pass failed, or found no reason to search")
	}
	return Check{Status: OK, Detail: fmt.Sprintf("it runs every %s, last %s ago", text.Duration(r.Interval()), ago)}
}
