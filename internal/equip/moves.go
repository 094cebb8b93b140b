package equip

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/timeline"
)

// ErrNoCapacity is wrapped by the error for workers that EC2 has no room for, of any type
// and in any zone that they may have. A new cluster would ask for the same.
var ErrNoCapacity = errors.New("EC2 has no capacity")

const (
	// A pool's type and subnet are fixed, so a move is a new pool. These labels hold the
	// name of the pool that it stands in for, and count the moves.
	standsInLabel = "rosebed.dev/stands-in-for"
	moveLabel     = "rosebed.dev/move"
)

// placement is where EC2 may have capacity or not.
type placement struct{ machineType, subnet string }

func placementOf(pool v1alpha1.NodePool) placement { return placement{pool.MachineType, pool.Subnet} }

// nextPlacement tries every type in the pool's present subnet, and then the other subnets.
func nextPlacement(wanted v1alpha1.NodePool, present string, subnets []string, exhausted map[placement]bool) (placement, bool) {
	if wanted.Subnet != "" {
		subnets = nil
	}
	for _, subnet := range append([]string{present}, subnets...) {
		for _, machineType := range typesOf(wanted) {
			if next := (placement{machineType, subnet}); !exhausted[next] {
				return next, true
			}
		}
	}
	return placement{}, false
}

// move is a pool's change of place, in words for the user. The first workers are one pool in each zone, and mostly
// make the same move.
type move struct{ fromType, destination string }

// reportMoves gives one line to each move, with the names of the pools that made it.
func (k *poolKeeper) reportMoves(moved map[move][]string) {
	byFirstPool := func(a, b move) int { return cmp.Compare(moved[a][0], moved[b][0]) }
	for _, m := range slices.SortedFunc(maps.Keys(moved), byFirstPool) {
		subject := "the node pool " + moved[m][0] + " moves"
		if len(moved[m]) > 1 {
			subject = "the node pools " + strings.Join(moved[m], ", ") + " move"
		}
		k.Report.Sendf(k.Name, timeline.KindWarning, "EC2 has no capacity for %s, so %s to %s", m.fromType, subject, m.destination)
	}
}

// movePool adds the stand-in before the old pool goes, since ROSA never allows fewer than two workers. It returns
// the zero move if the pool stays where it is for now.
func (k *poolKeeper) movePool(ctx context.Context, name string, wanted v1alpha1.NodePool, from cluster.NodePool) (move, error) {
	standIn, moves := from.NodePool, movesOf(from)+1
	standIn.Name = standInName(name, moves)
	if k.added[standIn.Name] {
		return move{}, nil
	}
	next, found := nextPlacement(wanted, from.Subnet, k.subnets, k.exhausted)
	if !found {
		return move{}, fmt.Errorf("%w for %s in any zone that the pool may use: %s\nList more fallback-machine-types, or try again later",
			ErrNoCapacity, strings.Join(typesOf(wanted), ", "), from.Message)
	}
	standIn.MachineType, standIn.Subnet = next.machineType, next.subnet
	standIn.Labels = withLabel(withLabel(from.Labels, standsInLabel, name), moveLabel, strconv.Itoa(moves))
	switch err := k.add(ctx, standIn); {
	case errors.Is(err, fail.Refused) && !errors.Is(err, fail.NoRoom):
		// The provider does not offer every type in every zone.
		k.exhausted[next] = true
		k.Report.Sendf(k.Name, timeline.KindWarning, "the node pool %s cannot move to %s in %s: %v",
			name, next.machineType, next.subnet, err)
		return move{}, nil
	case err != nil:
		return move{}, err
	}
	delete(k.failing, from.Name)
	k.deleteSuperseded(ctx, []cluster.NodePool{from, {NodePool: standIn}})
	if next.subnet != from.Subnet {
		return move{from.MachineType, next.machineType + " in " + next.subnet}, nil
	}
	return move{from.MachineType, next.machineType}, nil
}

// standInName is the same for every process that makes this move, so that only one pool comes of it.
func standInName(name string, moves int) string {
	suffix := "-r" + strconv.Itoa(moves)
	if len(name+suffix) > spec.MaxPoolName {
		suffix = fmt.Sprintf("-%.2x%s", sha256.Sum256([]byte(name)), suffix)
		name = name[:spec.MaxPoolName-len(suffix)]
	}
	return name + suffix
}

// deleteSuperseded deletes all but the last pool of a history, unless they may be in use. A pool that stays would bill
// once capacity returns, but is no reason to fail the cluster.
func (k *poolKeeper) deleteSuperseded(ctx context.Context, history []cluster.NodePool) {
	for _, pool := range history[:len(history)-1] {
		if k.deleted[pool.Name] || k.mayBeInUse(pool) {
			continue
		}
		err := k.Provider.DeleteNodePool(ctx, k.ClusterID, pool.Name)
		if fail.IsPermanent(err) {
			k.Report.Sendf(k.Name, timeline.KindWarning, "the node pool %s was replaced, and cannot be deleted: %v", pool.Name, err)
		}
		k.deleted[pool.Name] = err == nil || fail.IsPermanent(err)
	}
}
