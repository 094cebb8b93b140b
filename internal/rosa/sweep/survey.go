package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/rosa/aws"
	"github.com/rosebed/rosebed/internal/rosa/ocm"
	"github.com/rosebed/rosebed/internal/spec"
)

// facts are all that a judgement rests on.
type facts struct {
	scope spec.Scope
	login string
	// seesOnlyOwnClusters means that OCM hides from the login the clusters that others created.
	seesOnlyOwnClusters bool

	resources []aws.Resource
	// identities bear our mark, and no listed cluster uses them.
	identities []identity
	// othersIdentities are the unused ones of other owners in our OCM organisation. Only their NAME and date are set.
	othersIdentities []identity
	// unmarkedParts are those of identities that no listed cluster uses and that bear nobody's mark.
	unmarkedParts []Item
	// subscriptions are by cluster id.
	subscriptions map[string]ocm.Subscription
	// err holds the listings that failed.
	err error
	// resourcesIncomplete means that a listing of resources is among them.
	resourcesIncomplete bool
	// searched and unreached are those of the Plan.
	searched, unreached []string
}

func (s *Sweeper) newFacts() *facts {
	return &facts{scope: s.Scope, login: s.Login, subscriptions: map[string]ocm.Subscription{}}
}

func (f *facts) noteFailure(doing string, err error) {
	if err != nil {
		f.err = errors.Join(f.err, fmt.Errorf("%s: %w", doing, err))
	}
}

// surveys bounds those under way in this process. Each holds a listing of the
// whole account, and a pool may be deleting a hundred clusters at once.
var surveys = semaphore.NewWeighted(4)

// Plan surveys the account and says what may go. It changes nothing.
func (s *Sweeper) Plan(ctx context.Context, o Options) Plan {
	// Once ctx has ended, the listings fail and say so.
	if surveys.Acquire(ctx, 1) == nil {
		defer surveys.Release(1)
	}
	f := s.newFacts()
	query := aws.Query{TagKeys: slices.AppendSeq([]string{clusterTagPrefix + "*", idTag, spec.KeyName}, maps.Keys(o.Also.Tags))}
	scans := &regionScans{started: map[string]bool{}, list: func(region string) ([]aws.Resource, error) {
		return s.AWS.InRegion(region).Resources(ctx, query)
	}}
	scans.start(s.AWS.Region())
	for _, region := range o.Regions {
		scans.start(region)
	}
	for _, c := range slices.Concat(ocm.Views(o.Live), o.SeenGone) {
		hasUsersTag := c.Account == s.Scope.Account && o.Also.Matches(c.Settings.Tags)
		if c.Foreign(s.Scope) == "" || hasUsersTag {
			scans.start(c.Settings.Region)
		}
	}

	f.noteFailure("looking for identities", s.surveyIdentities(ctx, f, o))
	s.addIdentitiesOf(f, o.SeenGone)

	// A dead cluster's identity leads to its subscription, and that to its region.
	names := []string{o.Name}
	for _, id := range f.identities {
		names = append(names, id.Name)
	}
	recent, err := s.OCM.RecentSubscriptions(ctx, clusterNames(names...))
	f.noteFailure("reading subscriptions", err)
	for _, sub := range recent {
		f.subscriptions[sub.ClusterID] = sub
		mayBeInOurAccount := sub.Account == "" || sub.Account == s.Scope.Account
		if sub.Creator.ID == f.creatorFor(sub) && mayBeInOurAccount {
			scans.start(sub.Region)
		}
	}
	global := s.globalResources(ctx, query, f.mayBeLeftover(o))
	regional, scanErr := scans.wait()
	f.resources = slices.Concat(regional, global)

	subscriptions, err := s.OCM.Subscriptions(ctx, f.clustersOfUnknownFate(o)...)
	f.noteFailure("reading subscriptions", err)
	maps.Copy(f.subscriptions, subscriptions)
	if f.err == nil {
		f.searched = slices.Sorted(slices.Values(scans.complete))
	}
	f.unreached, f.resourcesIncomplete = slices.Sorted(slices.Values(scans.unreached)), scanErr != nil
	f.noteFailure("looking for leftovers", scanErr)
	return judge(f, o, s.OCM.Now())
}

// globalPatience bounds the search for buckets, zones and instance profiles. A network that lets through only
// what earlier releases called must not hold up a teardown.
const globalPatience = time.Minute

// globalResources only warns of a failure. These kinds are seldom left, and the first published policy allows none of their calls.
func (s *Sweeper) globalResources(ctx context.Context, q aws.Query, wanted func(name string) bool) []aws.Resource {
	oneRequest := min(s.Retry.Request, s.Retry.For)
	limited, cancel := context.WithTimeoutCause(ctx, max(s.Retry.Scale(globalPatience), oneRequest), errNoAnswer)
	defer cancel()
	found, err := s.AWS.InRegion(cmp.Or(s.AWS.Region(), "us-east-1")).GlobalResources(limited, q, wanted)
	var reasons []string
	for _, problem := range fail.Problems(err) {
		if action := aws.UnavailableAction(problem.Err); action != "" {
			reasons = append(reasons, action+" is denied or unknown")
		} else {
			reasons = append(reasons, problem.Err.Error())
		}
	}
	if len(reasons) > 0 && ctx.Err() == nil {
		s.warnOfLeft("sweep", "buckets, hosted zones or instance profiles may be left: %s", strings.Join(reasons, "; "))
	}
	return found
}

var errNoAnswer = errors.New("no answer in time")

// mayBeLeftover tells by a thing's name whether its tags are worth reading. ROSA puts the cluster's id in the
// names of buckets and instance profiles. A zone's name, the only one with a dot, may be random.
func (f *facts) mayBeLeftover(o Options) func(name string) bool {
	if o.Name == "" {
		return func(name string) bool {
			return !slices.ContainsFunc(o.Live, func(c *ocm.Cluster) bool { return strings.Contains(name, c.ID) })
		}
	}
	candidates := slices.Collect(maps.Keys(f.subscriptions))
	for _, c := range o.SeenGone {
		candidates = append(candidates, c.ID)
	}
	return func(name string) bool {
		if isZone := strings.Contains(name, "."); isZone {
			return len(candidates) > 0
		}
		return slices.ContainsFunc(candidates, func(id string) bool { return id != "" && strings.Contains(name, id) })
	}
}

// creatorFor is the OCM account that must have created the subscription, for it to speak of a cluster of ours. For
// all owners, any will do.
func (f *facts) creatorFor(sub ocm.Subscription) string {
	if f.scope.Owner == spec.AllOwners {
		return sub.Creator.ID
	}
	return f.login
}

// clusterNames are what OCM called the first few clusters of each NAME.
func clusterNames(names ...string) (all []string) {
	const generations = 5
	for _, name := range names {
		if name == "" {
			continue
		}
		for n := 1; n <= generations; n++ {
			all = append(all, spec.ClusterName(name, n))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// clustersOfUnknownFate lists those that resources name, that OCM does not list, and whose subscription is still to be read.
func (f *facts) clustersOfUnknownFate(o Options) []string {
	known, ids := byID(slices.Concat(ocm.Views(o.Live), o.SeenGone)), map[string]bool{}
	for _, r := range f.resources {
		id, exclusive := clusterOf(r)
		_, hasSubscription := f.subscriptions[id]
		name, marked := f.scope.Marked(r.Tags)
		covered := o.Name == "" || marked && name == o.Name
		fateIsKnown := hasSubscription || known[id] != nil
		if exclusive && id != "" && covered && !fateIsKnown {
			ids[id] = true
		}
	}
	return slices.Sorted(maps.Keys(ids))
}

func byID(clusters []*cluster.Cluster) map[string]*cluster.Cluster {
	m := make(map[string]*cluster.Cluster, len(clusters))
	for _, c := range clusters {
		m[c.ID] = c
	}
	return m
}
