// Package hub keeps pools on Kubernetes. Pools and claims are custom resources
// in any namespace. The record of each cluster, which holds its credentials, is
// a Secret in the controller's namespace, and history is ConfigMaps beside them.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/pool"
)

// DefaultHome is where deploy/hub installs the controller. It does not follow
// the kubeconfig's context: servers with different homes would all lead, and
// end each other's claims.
const DefaultHome = "rosebed-system"

// finalizer keeps a pool until its clusters are gone.
const finalizer = "rosebed.dev/cleanup"

var (
	poolKind  = schema.FromAPIVersionAndKind(v1alpha1.APIVersion, "ClusterPool")
	claimKind = schema.FromAPIVersionAndKind(v1alpha1.APIVersion, "ClusterClaim")
)

// Options configure a Store.
type Options struct {
	// Target is the hub. Its retry policy must be complete.
	Target kube.Target
	// Home is the controller's namespace, which holds the lease, the records and
	// the history. The default is DefaultHome.
	Home string
	// Owner, if set, owns the claims that this Store creates.
	Owner *metav1.OwnerReference
	// Warn hears of outages.
	Warn func(message string)
}

// Store is a pool.Store on the Kubernetes API.
type Store struct {
	Options
	config  *rest.Config
	options client.Options
	// live reads from the API itself, and watcher is the same without a deadline.
	live    client.Client
	watcher client.WithWatch

	// term is set while this process leads.
	term atomic.Pointer[Term]
	// outage is when a request last went unanswered.
	outage  atomic.Pointer[time.Time]
	order   arrivals
	records recordReader
	focus   string
	clock   cluster.Clock
}

var _ pool.Store = (*Store)(nil)

// Open prepares a Store. It sends nothing yet.
func Open(o Options) (*Store, error) {
	o.Home = cmp.Or(o.Home, DefaultHome)
	s := &Store{Options: o, config: o.Target.RESTConfig()}
	s.config.WarningHandler = rest.NoWarnings{}
	s.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return dateReader{next, &s.clock} })

	// A fixed mapping spares each claim the round trips of discovery.
	mapper := meta.NewDefaultRESTMapper(nil)
	core := corev1.SchemeGroupVersion
	for _, kind := range []schema.GroupVersionKind{
		poolKind, claimKind, pool.PipelineRunKind, core.WithKind("Secret"), core.WithKind("ConfigMap"),
		coordinationv1.SchemeGroupVersion.WithKind("Lease"),
	} {
		mapper.Add(kind, meta.RESTScopeNamespace)
	}
	mapper.Add(core.WithKind("Namespace"), meta.RESTScopeRoot)
	// The leader caches the Secrets of one namespace, and such a cache looks up the kind of the list itself:
	// https://github.com/kubernetes-sigs/controller-runtime/blob/v0.25.3/pkg/cache/multi_namespace_cache.go
	mapper.Add(core.WithKind("SecretList"), meta.RESTScopeNamespace)
	scheme := runtime.NewScheme()
	endless, err := rest.HTTPClientFor(s.config)
	if err = errors.Join(err, v1alpha1.AddToScheme(scheme), corev1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme)); err != nil {
		return nil, fail.Invalid.Errorf("the hub's credentials: %w", err)
	}
	s.options = client.Options{Scheme: scheme, Mapper: mapper, HTTPClient: endless}
	if s.watcher, err = client.NewWithWatch(s.config, s.options); err != nil {
		return nil, err
	}
	s.options.HTTPClient = &http.Client{Transport: endless.Transport, Timeout: o.Target.Retry.Request}
	s.live, err = client.New(s.config, s.options)
	return s, err
}

// dateReader sets a clock by the hub's replies.
type dateReader struct {
	next  http.RoundTripper
	clock *cluster.Clock
}

func (d dateReader) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	reply, err := d.next.RoundTrip(request)
	if err == nil {
		d.clock.Observe(sent, reply.Header)
	}
	return reply, err
}

// Now implements pool.ClaimStore.
func (s *Store) Now() time.Time { return s.clock.Now() }

// writer is the client for pools, claims and records. The leader's cache waits
// for what was written through it.
func (s *Store) writer() client.Client {
	if t := s.term.Load(); t != nil {
		return t.Cached
	}
	return s.live
}

// translate turns the API's errors into the store's.
func (s *Store) translate(what string, err error) error {
	if err == nil {
		return nil
	}
	noSuchKind := apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err)
	noSuchNamespace := apierrors.IsNotFound(err) && strings.HasPrefix(err.Error(), "namespaces ")
	unreachable := errors.As(err, new(*url.Error)) && !errors.Is(err, context.Canceled)
	switch {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		err = pool.ErrConflict
	case noSuchKind:
		err = s.asPermanent(fmt.Errorf("the hub does not serve %s; install it with `kubectl apply -k deploy/hub`", v1alpha1.APIVersion))
	case noSuchNamespace, kube.Refused(err), apierrors.IsInvalid(err):
		err = s.asPermanent(err)
	case apierrors.IsNotFound(err):
		err = pool.ErrNotFound
	case unreachable, kube.StatusCode(err) >= http.StatusTooManyRequests:
		err = fmt.Errorf("the hub at %s does not answer: %s", s.Target.Server, kube.Reason(err))
		if !s.recovering() && s.term.Load() == nil {
			s.Warn(err.Error())
		}
		s.outage.Store(new(time.Now()))
	}
	return fmt.Errorf("%s: %w", what, err)
}

// recovering reports whether the hub failed to answer a moment ago.
func (s *Store) recovering() bool {
	last := s.outage.Load()
	return last != nil && time.Since(*last) < s.Target.Retry.Request
}

// asPermanent marks a refusal as one that no retry will cure. But an API server that
// has just restarted refuses everyone until it has read its roles and CRDs, and
// one refused write must not stop a leader that serves many.
func (s *Store) asPermanent(err error) error {
	if s.recovering() || s.term.Load() != nil {
		return err
	}
	switch {
	case forbidsClaims(err):
		return fail.Denied.Errorf("%w", err).
			WithRemedy("Bind the ClusterRole rosebed-claimant in that namespace, as deploy/tekton/rbac-pool.yaml does for pipelines.")
	case kube.Refused(err):
		return fail.Denied.Wrap(err)
	}
	return fail.Invalid.Wrap(err)
}

func forbidsClaims(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsForbidden(err) && refusal.ErrStatus.Details != nil && refusal.ErrStatus.Details.Kind == "clusterclaims"
}

func named(key pool.Key) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}
}

func objectKey(key pool.Key) client.ObjectKey {
	return client.ObjectKey{Namespace: key.Namespace, Name: key.Name}
}
