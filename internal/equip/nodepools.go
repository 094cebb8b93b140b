package equip

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/explain/cause"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/retry"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/timeline"
)

const (
	// EC2 refuses a machine within about two minutes of the request. So the provider is asked about the pools every
	// poolInterval for refusalWindow after each request, and every quietPoolInterval otherwise.
	poolInterval      = 15 * time.Second
	quietPoolInterval = time.Minute
	refusalWindow     = 3 * time.Minute

	// launchFailed is the reason that a machine has whenever EC2 refuses it. OCM may show no more than that.
	// https://github.com/kubernetes-sigs/cluster-api-provider-aws/blob/main/api/v1beta2/conditions_consts.go
	launchFailed = "InstanceProvisionFailed"
)

// poolKeeper adds the node pools, and keeps each in a place that has capacity.
type poolKeeper struct {
	Job
	// began is when the keeper started, and lastRequest when it did so or last added a pool.
	began, lastRequest time.Time
	// subnets are those that the first workers were seen in, and exhausted the places found without capacity.
	subnets   []string
	exhausted map[placement]bool
	// added and deleted hold the provider's names, as its listing may lag behind a change.
	added, deleted map[string]bool
	// failing holds, by the provider's name, the pools whose machines fail for a reason that it does not give.
	failing map[string]*streak

	mu sync.Mutex
	// whyShort says why each pool lacks nodes, by the user's name for it. It is empty for one that has them.
	whyShort map[string]string
}

func newPoolKeeper(j Job) *poolKeeper {
	return &poolKeeper{
		Job: j, began: time.Now(), lastRequest: time.Now(),
		exhausted: map[placement]bool{}, added: map[string]bool{}, deleted: map[string]bool{},
		failing: map[string]*streak{}, whyShort: map[string]string{},
	}
}

// keep runs until ctx ends or a pool cannot get its nodes. It outlasts an outage of the provider.
func (k *poolKeeper) keep(ctx context.Context) error {
	for {
		err := k.pass(ctx)
		if fail.IsPermanent(err) || errors.Is(err, ErrNoCapacity) {
			return err
		}
		interval := quietPoolInterval
		refusalMayCome := time.Since(k.lastRequest) < k.Retry.Scale(refusalWindow)
		if refusalMayCome || len(k.failing) > 0 || err != nil {
			interval = poolInterval
		}
		if err := retry.Sleep(ctx, max(k.Retry.Scale(interval), leastLookInterval)); err != nil {
			return err
		}
	}
}

func (k *poolKeeper) pass(ctx context.Context) error {
	pools, err := k.Provider.Workers(ctx, k.ClusterID)
	if err != nil && len(k.Settings.NodePools) == 0 {
		// The first workers come without our help, so a refusal to list them must not fail the cluster.
		return nil
	} else if err != nil {
		return fmt.Errorf("list the node pools: %w", err)
	}
	slices.SortFunc(pools, func(a, b cluster.NodePool) int { return cmp.Or(movesOf(a)-movesOf(b), cmp.Compare(a.Name, b.Name)) })
	histories := historiesOf(pools)
	k.noteSubnets(pools)

	wanted := map[string]v1alpha1.NodePool{}
	for _, pool := range k.Settings.AddedPools() {
		wanted[pool.Name] = pool
		if err := k.ensure(ctx, pool, histories[pool.Name]); err != nil {
			return fmt.Errorf("node pool %s: %w", pool.Name, err)
		}
	}
	for name, history := range histories {
		if k.Installing && spec.IsFirstPool(name) {
			wanted[name] = k.firstPool(history[0].MachineType)
		}
	}

	// All that is exhausted is noted first, so that no pool moves to a place that another is leaving.
	var withoutCapacity []string
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if len(histories[name]) == 0 {
			continue
		}
		k.deleteSuperseded(ctx, histories[name])
		switch mustMove, err := k.judge(name, last(histories[name])); {
		case err != nil:
			return err
		case mustMove:
			withoutCapacity = append(withoutCapacity, name)
		}
	}
	moved := map[move][]string{}
	defer k.reportMoves(moved)
	for _, name := range withoutCapacity {
		m, err := k.movePool(ctx, name, wanted[name], last(histories[name]))
		if err != nil {
			return fmt.Errorf("node pool %s: %w", name, err)
		}
		if m != (move{}) {
			moved[m] = append(moved[m], name)
		}
	}
	return nil
}

// historiesOf groups the provider's pools, in their order, by the user's name for the pool that they stand for.
func historiesOf(pools []cluster.NodePool) map[string][]cluster.NodePool {
	histories := map[string][]cluster.NodePool{}
	for _, pool := range pools {
		histories[usersNameOf(pool)] = append(histories[usersNameOf(pool)], pool)
	}
	return histories
}

func usersNameOf(pool cluster.NodePool) string { return cmp.Or(pool.Labels[standsInLabel], pool.Name) }

func (k *poolKeeper) noteSubnets(pools []cluster.NodePool) {
	for _, pool := range pools {
		isNew := pool.Subnet != "" && !slices.Contains(k.subnets, pool.Subnet)
		if isNew && spec.IsFirstPool(usersNameOf(pool)) {
			k.subnets = append(k.subnets, pool.Subnet)
		}
	}
}

func last(history []cluster.NodePool) cluster.NodePool { return history[len(history)-1] }

func movesOf(pool cluster.NodePool) int {
	n, _ := strconv.Atoi(pool.Labels[moveLabel])
	return n
}

// firstPool says which types the first workers may have. A job that adopts a cluster need not repeat its type,
// and the fallbacks of the default type must not then replace workers of another.
func (k *poolKeeper) firstPool(actualType string) v1alpha1.NodePool {
	if first := k.Settings.FirstPool(); slices.Contains(typesOf(first), actualType) {
		return first
	}
	return v1alpha1.NodePool{MachineType: actualType, FallbackMachineTypes: k.Settings.FallbackMachineTypes}
}

func typesOf(pool v1alpha1.NodePool) []string {
	return append([]string{pool.MachineType}, pool.FallbackMachineTypes...)
}

// ensure adds a pool that is missing, and refuses one of its name that is not what was asked for.
func (k *poolKeeper) ensure(ctx context.Context, pool v1alpha1.NodePool, history []cluster.NodePool) error {
	pool.Labels = withLabel(pool.Labels, spec.NodePoolLabel, pool.Name)
	if len(history) > 0 {
		if difference := differenceOf(pool, last(history).NodePool); difference != "" {
			return fail.Refused.Errorf("the cluster has one of that name with %s", difference).WithRemedy("Give this one another name.")
		}
		return nil
	}
	if k.added[pool.Name] {
		return nil
	}
	if pool.Subnet == "" && len(k.subnets) > 0 {
		pool.Subnet = k.subnets[0]
	}
	k.Report.Sendf(k.Name, timeline.KindStep, "adding the node pool %s with %d × %s", pool.Name, spec.LeastNodes(pool), pool.MachineType)
	return k.add(ctx, pool)
}

func (k *poolKeeper) add(ctx context.Context, pool v1alpha1.NodePool) error {
	err := k.Provider.AddNodePool(ctx, k.ClusterID, pool)
	k.added[pool.Name], k.lastRequest = err == nil, time.Now()
	return err
}

func withLabel(labels map[string]string, key, value string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, labels)
	merged[key] = value
	return merged
}

// differenceOf names a way in which a pool is not the one wanted, or is empty.
func differenceOf(wanted, actual v1alpha1.NodePool) string {
	lacksLabel := slices.ContainsFunc(slices.Collect(maps.Keys(wanted.Labels)), func(key string) bool {
		return actual.Labels[key] != wanted.Labels[key]
	})
	switch {
	case !slices.Contains(typesOf(wanted), actual.MachineType):
		return "the machine type " + actual.MachineType
	case spec.LeastNodes(wanted) != spec.LeastNodes(actual) || wanted.MaxReplicas != actual.MaxReplicas:
		return "another number of nodes"
	case wanted.DiskSize != "" && spec.DiskGiB(wanted.DiskSize) != spec.DiskGiB(actual.DiskSize):
		return "another disk size"
	case wanted.Subnet != "" && wanted.Subnet != actual.Subnet:
		return "the subnet " + actual.Subnet
	case wanted.Spot != actual.Spot:
		return "another setting of spot"
	case lacksLabel || !slices.Equal(wanted.Taints, actual.Taints):
		return "other labels or taints"
	}
	return ""
}

// judge shows why a pool lacks nodes, and reports whether it must move. The error is
// for a cause that neither waiting nor a move can cure.
func (k *poolKeeper) judge(name string, pool cluster.NodePool) (mustMove bool, err error) {
	if pool.Nodes >= spec.LeastNodes(pool.NodePool) {
		pool.Message = ""
	}
	k.show(name, pool.Message)
	switch known, found := cause.InText(pool.Message); {
	case known.Name == "aws-capacity" || known.Name == "machine-type":
		mustMove = true
	case found && known.Quota:
		return false, fail.NoRoom.Errorf("node pool %s: %s", name, pool.Message).WithRemedy("%s", known.Remedy)
	case !found && strings.Contains(pool.Message, launchFailed):
		k.failing[pool.Name] = cmp.Or(k.failing[pool.Name], &streak{})
		mustMove = k.failing[pool.Name].lasts(k.Retry, doubtPatience)
	default:
		delete(k.failing, pool.Name)
	}
	if mustMove {
		k.exhausted[placementOf(pool.NodePool)] = true
	}
	return mustMove && !k.mayBeInUse(pool), nil
}

// mayBeInUse reports whether a job may have been given some of the pool's nodes, which its deletion would take away.
func (k *poolKeeper) mayBeInUse(pool cluster.NodePool) bool {
	return !k.Installing && pool.Nodes > 0 && !k.added[pool.Name]
}

// show reports the messages of the first pools. That of an added pool is shown by its part.
func (k *poolKeeper) show(name, message string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	changed := k.whyShort[name] != message
	k.whyShort[name] = message
	if !changed || !spec.IsFirstPool(name) {
		return
	}
	if message == "" {
		k.Report.Sendf(k.Name, timeline.KindDone, "node pool %s", name)
	} else {
		k.Report.Sendf(k.Name, timeline.KindWaiting, "node pool %s: %s", name, message)
	}
}

// message says why a pool lacks nodes, and whether the provider has listed the pool.
func (k *poolKeeper) message(name string) (message string, listed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	message, listed = k.whyShort[name]
	return message, listed
}

func (k *poolKeeper) messages() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	all := slices.Compact(slices.Sorted(maps.Values(k.whyShort)))
	return strings.Join(slices.DeleteFunc(all, func(message string) bool { return message == "" }), "; ")
}
