// Package equip gives a cluster what its tests need beyond the install: node pools,
// users, mirrors, a pull secret, operators and manifests. Each part starts as soon as
// it can, and looks before it writes, so a second run goes on where the first ended.
package equip

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/retry"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/timeline"
)

// Provider makes the changes that a cluster's own API does not take. Each call may be repeated.
type Provider interface {
	Workers(ctx context.Context, id string) ([]cluster.NodePool, error)
	AddNodePool(ctx context.Context, id string, pool v1alpha1.NodePool) error
	DeleteNodePool(ctx context.Context, id, name string) error
	EnsureMirrors(ctx context.Context, id string, mirrors []v1alpha1.Mirror) error
	// EnsureUsers takes names and passwords.
	EnsureUsers(ctx context.Context, id string, passwords map[string]string) error
}

// Job is the equipping of one cluster that the provider calls ready.
type Job struct {
	// Name is the one that progress is reported under.
	Name      string
	ClusterID string
	// Settings holds only what was given, since a type that the user named has no fallback by default.
	Settings spec.Cluster
	Content  Content
	// Installing means that nobody uses the cluster yet, so any of its workers may be moved.
	Installing bool

	Provider Provider
	Retry    retry.Policy
	Report   timeline.Reporter
}

// Work is a Job that has begun. Its caller must stop it.
type Work struct {
	Job
	cancel     context.CancelFunc
	background sync.WaitGroup
	// mirrored is closed once the provider has the mirrors.
	mirrored chan struct{}
	pools    *poolKeeper

	// target and api are set by Finish.
	target kube.Target
	api    *kube.Client
}

// Start begins what needs no login: it adds the mirrors and the node pools, and then
// moves workers for which there is no capacity. It calls failed if that cannot succeed.
func (j Job) Start(ctx context.Context, failed context.CancelCauseFunc) *Work {
	w := &Work{Job: j, mirrored: make(chan struct{}), pools: newPoolKeeper(j)}
	ctx, w.cancel = context.WithCancel(ctx)
	w.background.Go(func() {
		// The mirrors are part of a node's configuration, so a pool that came first might be made twice.
		err := w.addMirrors(ctx)
		if err == nil {
			close(w.mirrored)
			err = w.pools.keep(ctx)
		}
		if ctx.Err() == nil {
			failed(err)
		}
	})
	return w
}

// Stop ends the work, and returns what the provider last said of pools that lack nodes.
func (w *Work) Stop() (poolMessages string) {
	w.cancel()
	w.background.Wait()
	return w.pools.messages()
}

// Finish does the rest through the cluster's API, and returns once all of it works. An
// error with a fail.Kind is one that another cluster would meet too.
func (w *Work) Finish(ctx context.Context, admin kube.Target) (err error) {
	if !w.Settings.Equipped() {
		return nil
	}
	w.target = admin
	if w.api, err = kube.Connect(admin); err != nil {
		return err
	}
	defer w.api.Close()

	parts, partsCtx := errgroup.WithContext(ctx)
	for _, pool := range w.Settings.AddedPools() {
		parts.Go(func() error { return w.awaitNodePool(partsCtx, pool) })
	}
	parts.Go(func() error { return w.addUsers(partsCtx) })
	parts.Go(func() error { return w.addOperators(partsCtx) })
	if err := parts.Wait(); err != nil {
		return err
	}
	if err := w.applyManifests(ctx); err != nil {
		return err
	}
	return w.checkUserRoles(ctx)
}

// addOperators first makes sure that the nodes can pull the images.
func (w *Work) addOperators(ctx context.Context) error {
	if err := w.addPullSecret(ctx); err != nil {
		return err
	}
	select {
	case <-w.mirrored:
	case <-ctx.Done():
		return fmt.Errorf("%w: still waiting for the mirrors", context.Cause(ctx))
	}
	parts, ctx := errgroup.WithContext(ctx)
	for _, catalog := range w.Settings.Catalogs {
		parts.Go(func() error { return w.addCatalog(ctx, catalog) })
	}
	parts.Go(func() error { return w.addPackages(ctx) })
	return parts.Wait()
}

func (w *Work) addMirrors(ctx context.Context) error {
	if len(w.Settings.Mirrors) == 0 {
		return nil
	}
	return w.begin("mirrors").complete(ctx, func() error { return w.Provider.EnsureMirrors(ctx, w.ClusterID, w.Settings.Mirrors) })
}

// Run is Start, Finish and Stop, for a cluster that can be logged in to already.
func (j Job) Run(ctx context.Context, admin kube.Target) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := j.Start(ctx, stop)
	defer w.Stop()
	return w.Finish(ctx, admin)
}

// AddNodePools is Run for the node pools alone.
func (j Job) AddNodePools(ctx context.Context, admin kube.Target) error {
	s := j.Settings
	j.Content, j.Settings = Content{}, spec.Cluster{
		NodePools: s.NodePools, MachineType: s.MachineType, FallbackMachineTypes: s.FallbackMachineTypes, DiskSize: s.DiskSize,
	}
	return j.Run(ctx, admin)
}
