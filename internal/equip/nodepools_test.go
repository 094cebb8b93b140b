package equip

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/spec"
)

// fakeEC2 gives a pool its nodes at once if its place has capacity.
type fakeEC2 struct {
	Provider
	pools    []v1alpha1.NodePool
	capacity map[placement]bool
	// lost says whether the reply to the next change is lost.
	lost func() bool
}

func (f *fakeEC2) Workers(context.Context, string) (pools []cluster.NodePool, err error) {
	for _, p := range f.pools {
		pool := cluster.NodePool{NodePool: p, Message: "InsufficientInstanceCapacity"}
		if f.capacity[placementOf(p)] {
			pool.Nodes, pool.Message = spec.LeastNodes(p), ""
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

func (f *fakeEC2) reply() error {
	if f.lost() {
		return errors.New("no answer")
	}
	return nil
}

func (f *fakeEC2) AddNodePool(_ context.Context, _ string, pool v1alpha1.NodePool) error {
	if !slices.ContainsFunc(f.pools, func(p v1alpha1.NodePool) bool { return p.Name == pool.Name }) {
		f.pools = append(f.pools, pool)
	}
	return f.reply()
}

func (f *fakeEC2) DeleteNodePool(_ context.Context, _, name string) error {
	f.pools = slices.DeleteFunc(f.pools, func(p v1alpha1.NodePool) bool { return p.Name == name })
	return f.reply()
}

func TestEachPoolEndsOnceInAPlaceWithCapacityWhateverIsLostOrKilled(t *testing.T) {
	subnets, types := []string{"subnet-a", "subnet-b"}, []string{"m5.2xlarge", "m6i.2xlarge"}
	settings := spec.Cluster{
		MachineType: types[0], FallbackMachineTypes: types[1:], NodePools: []v1alpha1.NodePool{{Name: "fifteen-letters", Replicas: new(3)}},
	}
	rapid.Check(t, func(t *rapid.T) {
		troubled := true
		ec2 := &fakeEC2{capacity: map[placement]bool{}, lost: func() bool { return troubled && rapid.Bool().Draw(t, "lost") }}
		anyCapacity := false
		for i, subnet := range subnets {
			ec2.pools = append(ec2.pools, v1alpha1.NodePool{Name: fmt.Sprint("workers-", i), MachineType: types[0], Subnet: subnet})
			for _, machineType := range types {
				has := rapid.Bool().Draw(t, "capacity")
				ec2.capacity[placement{machineType, subnet}], anyCapacity = has, anyCapacity || has
			}
		}
		job := Job{Settings: settings, Installing: true, Provider: ec2}
		keeper := newPoolKeeper(job)
		var err error
		for pass := 0; pass < 20 && !errors.Is(err, ErrNoCapacity); pass++ {
			if troubled = pass < 6; troubled && rapid.Bool().Draw(t, "killed") {
				keeper = newPoolKeeper(job)
			}
			err = keeper.pass(context.Background())
		}
		if errors.Is(err, ErrNoCapacity) == anyCapacity {
			t.Fatalf("got %v with the capacity %v", err, ec2.capacity)
		}
		nodes := 0
		for _, pool := range ec2.pools {
			nodes += spec.LeastNodes(pool)
			misplaced := anyCapacity && !ec2.capacity[placementOf(pool)]
			if misplaced || len(pool.Name) > spec.MaxPoolName {
				t.Fatalf("the pool %+v", pool)
			}
		}
		if anyCapacity && nodes != 5 {
			t.Fatalf("%d nodes in %+v", nodes, ec2.pools)
		}
	})
}

func TestWorkersInUseAreNeverMoved(t *testing.T) {
	ec2 := &fakeEC2{pools: []v1alpha1.NodePool{{Name: "workers", MachineType: "m5.xlarge", Subnet: "subnet-a"}}}
	if err := newPoolKeeper(Job{Provider: ec2}).pass(t.Context()); err != nil || len(ec2.pools) != 1 || ec2.pools[0].Name != "workers" {
		t.Errorf("got %+v, %v", ec2.pools, err)
	}
}

// shortPool gives the pool "gpu" one node, though its place has no capacity.
type shortPool struct{ *fakeEC2 }

func (f shortPool) Workers(ctx context.Context, id string) ([]cluster.NodePool, error) {
	pools, err := f.fakeEC2.Workers(ctx, id)
	if len(pools) > 0 && pools[0].Name == "gpu" {
		pools[0].Nodes = 1
	}
	return pools, err
}

func TestAnAddedPoolWhoseNodesMayBeInUseStays(t *testing.T) {
	wanted := v1alpha1.NodePool{Name: "gpu", MachineType: "g5.xlarge", FallbackMachineTypes: []string{"g6.xlarge"}, Replicas: new(2)}
	short := wanted
	short.Labels = map[string]string{spec.NodePoolLabel: "gpu"}
	standIn := short
	standIn.Name, standIn.MachineType = "gpu-r1", "g6.xlarge"
	standIn.Labels = map[string]string{spec.NodePoolLabel: "gpu", standsInLabel: "gpu", moveLabel: "1"}
	for name, c := range map[string]struct {
		installing bool
		pools      []v1alpha1.NodePool
		want       []string
	}{
		"after the hand-over":        {pools: []v1alpha1.NodePool{short}, want: []string{"gpu"}},
		"beside an earlier stand-in": {pools: []v1alpha1.NodePool{short, standIn}, want: []string{"gpu", "gpu-r1"}},
		"before the hand-over":       {installing: true, pools: []v1alpha1.NodePool{short}, want: []string{"gpu-r1"}},
		"added just now":             {want: []string{"gpu-r1"}},
	} {
		ec2 := &fakeEC2{pools: c.pools, capacity: map[placement]bool{{machineType: "g6.xlarge"}: true}, lost: func() bool { return false }}
		settings := spec.Cluster{NodePools: []v1alpha1.NodePool{wanted}}
		keeper := newPoolKeeper(Job{Settings: settings, Installing: c.installing, Provider: shortPool{ec2}})
		err := errors.Join(keeper.pass(t.Context()), keeper.pass(t.Context()))
		var got []string
		for _, pool := range ec2.pools {
			got = append(got, pool.Name)
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v and %v, want %v", name, got, err, c.want)
		}
	}
}
