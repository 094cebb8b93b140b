package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/pool"
	"github.com/rosebed/rosebed/internal/redact"
	"github.com/rosebed/rosebed/internal/retry"
)

// leaseName is the Lease, in the controller's namespace, that the leader holds.
const leaseName = "rosebed-hub"

// term is one spell as the leader.
type term struct {
	// cached reads from informers, after they have seen its own writes.
	cached    client.Client
	informers []cache.Informer
	recorder  events.EventRecorder
}

// Lead calls run whenever this process is the leader, with a context that ends
// when it no longer is. A process that loses the lease stands by again. Lead
// returns when ctx ends, or when run does of its own accord.
func (s *Store) Lead(ctx context.Context, run func(context.Context) error) error {
	if err := s.checkInstallation(ctx); err != nil {
		return err
	}
	for {
		lost, err := s.leadOnce(ctx, run)
		if err != nil || lost == nil || ctx.Err() != nil {
			return err
		}
		s.Warn(fmt.Sprintf("standing by again: %v", lost))
		_ = retry.Sleep(ctx, s.Target.Retry.Poll/5) // The next turn sees ctx end.
	}
}

// checkInstallation names missing CRDs or rights, for want of which the election
// and the informers would only keep trying.
func (s *Store) checkInstallation(ctx context.Context) error {
	err := s.Target.Retry.Do(ctx, func() error {
		_, err := s.load(ctx, s.live)
		if err = s.translate("read the pools", err); err == nil {
			err = s.translate("read the lease", s.live.Get(ctx, client.ObjectKey{Namespace: s.Home, Name: leaseName}, new(coordinationv1.Lease)))
		}
		if errors.Is(err, pool.ErrNotFound) {
			// A first server outside the cluster may have only the CRDs. One inside has its
			// namespace, and no right to make it.
			_ = s.live.Create(ctx, &corev1.Namespace{ObjectMeta: named(pool.Key{Name: s.Home})})
			return nil
		}
		if err != nil && !fail.IsPermanent(err) {
			return retry.Again(err, 0)
		}
		return err
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// leadOnce returns why the term was lost, if it was, and run's error.
func (s *Store) leadOnce(ctx context.Context, run func(context.Context) error) (lost, failed error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m, err := s.newManager()
	if err != nil {
		return nil, err
	}
	// A manager that loses its lease returns at once, but two runs must not overlap.
	var running sync.Mutex
	err = m.Add(manager.RunnableFunc(func(ctx context.Context) error {
		running.Lock()
		defer running.Unlock()
		t, err := newTerm(ctx, m)
		if err != nil || ctx.Err() != nil {
			return err
		}
		s.term.Store(t)
		defer s.term.Store(nil)
		defer stop()
		failed = run(ctx)
		return nil
	}))
	if err == nil {
		err = m.Start(ctx)
	}
	stop()
	running.Lock()
	defer running.Unlock()
	return err, failed
}

func (s *Store) newManager() (manager.Manager, error) {
	options := s.options
	options.Cache = &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}
	m, err := manager.New(s.config, manager.Options{
		Scheme:         options.Scheme,
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return options.Mapper, nil },
		Client:         options,
		Cache: cache.Options{
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject: map[client.Object]cache.ByObject{
				&corev1.Secret{}: {Namespaces: map[string]cache.Config{s.Home: {}}, Label: recordLabels.AsSelector()},
			},
		},
		Metrics:                       metricsserver.Options{BindAddress: "0"},
		LeaderElection:                true,
		LeaderElectionID:              leaseName,
		LeaderElectionNamespace:       s.Home,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return nil, err
	}
	return m, builder.ControllerManagedBy(m).For(&v1alpha1.ClusterClaim{}).WithOptions(controller.Options{
		SkipNameValidation:      new(true),
		MaxConcurrentReconciles: 8,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 5*time.Second),
	}).Complete(reconcile.AsReconciler(m.GetClient(), releaser{s}))
}

// newTerm returns once the cache is full.
func newTerm(ctx context.Context, m manager.Manager) (*term, error) {
	t := &term{cached: m.GetClient(), recorder: m.GetEventRecorder("rosebed.dev/hub")}
	for _, kind := range []client.Object{&v1alpha1.ClusterPool{}, &v1alpha1.ClusterClaim{}, &corev1.Secret{}} {
		informer, err := m.GetCache().GetInformer(ctx, kind)
		if err != nil {
			return nil, err
		}
		t.informers = append(t.informers, informer)
	}
	return t, nil
}

// signal merges notices that its reader has not taken yet.
type signal chan struct{}

func (c signal) send() {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Changes implements pool.Store for the leader, and signals until its term ends.
func (s *Store) Changes(context.Context) <-chan struct{} {
	changes := make(signal, 1)
	if t := s.term.Load(); t != nil {
		for _, informer := range t.informers {
			// This fails only once the term is over.
			_, _ = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
				AddFunc:    func(any) { changes.send() },
				UpdateFunc: func(_, _ any) { changes.send() },
				DeleteFunc: func(any) { changes.send() },
			})
		}
	}
	return changes
}

// Notify records e as a Kubernetes Event on its claim, or else on its pool.
func (s *Store) Notify(e pool.Event) {
	var about runtime.Object
	switch {
	case e.Claim != nil:
		about = e.Claim
	case e.Pool != nil:
		about = e.Pool
	}
	if t := s.term.Load(); t != nil && about != nil {
		kind := corev1.EventTypeNormal
		if e.Warning {
			kind = corev1.EventTypeWarning
		}
		// The API refuses a note of more than 1 KiB.
		t.recorder.Eventf(about, nil, kind, e.Reason, e.Reason, "%.250s", redact.String(e.Message))
	}
}
