package hub_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/pool"
	"github.com/rosebed/rosebed/internal/pool/pooltest"
	"github.com/rosebed/rosebed/internal/pool/store/hub"
	"github.com/rosebed/rosebed/internal/pool/store/hub/leader"
	"github.com/rosebed/rosebed/internal/retry"
	"github.com/rosebed/rosebed/internal/testbed"
	"github.com/rosebed/rosebed/internal/testbed/controlplane"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hubs makes stores on one control plane, each with a namespace of its own.
type hubs struct {
	*controlplane.ControlPlane
	made int
}

// lead returns a store that leads until the test ends. Pools and claims are seen
// from every namespace, so they are then removed.
func (h *hubs) lead(t *testing.T) (*hub.Store, string) {
	h.made++
	target, err := kube.LoadKubeconfig(h.Kubeconfig, "")
	must(t, err)
	target.Namespace, target.Retry = fmt.Sprint("hub-", h.made), retry.Default
	h.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", target.Namespace))
	s, err := hub.Open(hub.Options{Target: target, Home: target.Namespace, Warn: func(message string) { t.Log(message) }})
	must(t, err)

	ctx, stop := context.WithCancel(context.Background())
	var leading sync.WaitGroup
	leading.Go(func() {
		if err := (&leader.Leader{Store: s}).Lead(ctx, func(ctx context.Context) error { <-ctx.Done(); return nil }); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		defer leading.Wait()
		defer stop()
		for _, kind := range []client.Object{&v1alpha1.ClusterPool{}, &v1alpha1.ClusterClaim{}} {
			must(t, s.Live().DeleteAllOf(ctx, kind, client.InNamespace(target.Namespace)))
		}
		snapshot, err := s.LoadLive(ctx)
		must(t, err)
		for _, p := range snapshot.Pools {
			must(t, s.RemovePool(ctx, p))
		}
	})
	testbed.Eventually(t, "the election", func() bool { return s.Leads() })
	return s, target.Namespace
}

func (h *hubs) bed(t *testing.T) (*pooltest.Bed, *hub.Store) {
	s, namespace := h.lead(t)
	return pooltest.NewBed(t, s, namespace), s
}

func TestStore(t *testing.T) {
	h := &hubs{ControlPlane: controlplane.Start(t, filepath.Join(testbed.Root(), "deploy", "hub", "crds"))}

	pooltest.Contract(t, func(t *testing.T) (pool.Store, string) { return h.lead(t) })

	t.Run("a repeated delivery makes one Secret and touches no other", func(t *testing.T) {
		b, s := h.bed(t)
		h.Apply(t, "{apiVersion: v1, kind: Secret, metadata: {name: job, namespace: "+b.Namespace+"}, stringData: {kubeconfig: mine}}")
		claim := b.Claim("job")
		for range 2 {
			must(t, s.Deliver(t.Context(), claim, pool.Credentials{Kubeconfig: []byte("theirs")}))
		}
		contents := func() (all []string) {
			var secrets corev1.SecretList
			must(t, s.Live().List(t.Context(), &secrets, client.InNamespace(b.Namespace)))
			for _, secret := range secrets.Items {
				all = append(all, string(secret.Data["kubeconfig"]))
			}
			return all
		}
		if got := fmt.Sprint(contents()); got != "[mine theirs]" {
			t.Errorf("the Secrets hold %s", got)
		}
		must(t, s.DeleteClaim(t.Context(), claim))
		h.RunControllers(t, "garbagecollector")
		testbed.Eventually(t, "the claim's Secret to go", func() bool { return fmt.Sprint(contents()) == "[mine]" })
	})

	t.Run("the leader's cache shows each of its own writes", func(t *testing.T) {
		_, s := h.bed(t)
		wantCached := func(want ...pool.Phase) {
			snapshot, err := s.LoadCached(t.Context())
			must(t, err)
			if !slices.EqualFunc(snapshot.Clusters, want, func(c *pool.Cluster, phase pool.Phase) bool { return c.Phase == phase }) {
				t.Fatalf("the cache holds %+v, want %v", snapshot.Clusters, want)
			}
		}
		c := &pool.Cluster{Usage: pool.Usage{Name: "ci-1"}}
		for _, c.Phase = range []pool.Phase{pool.Installing, pool.Warm, pool.Deleting} {
			must(t, s.PutCluster(t.Context(), c))
			wantCached(c.Phase)
		}
		must(t, s.RemoveCluster(t.Context(), c))
		wantCached()
	})

	t.Run("a cache that lacks something is trusted only if that is gone", func(t *testing.T) {
		b, s := h.bed(t)
		p, claim := &v1alpha1.ClusterPool{ObjectMeta: metav1.ObjectMeta{Name: "ci"}}, b.Claim("job")
		claim.Status.Phase = v1alpha1.ClaimBound
		c := &pool.Cluster{Phase: pool.Claimed, Usage: pool.Usage{Pool: pool.KeyOf(p), Claim: pool.TenancyOf(claim, time.Now())}}
		pools, claims, clusters := []*v1alpha1.ClusterPool{p}, []*v1alpha1.ClusterClaim{claim}, []*pool.Cluster{c}
		wantCurrent := func(want bool, what string, cached pool.Snapshot) {
			if s.IsCurrent(t.Context(), &cached) != want {
				t.Errorf("a cache %s is trusted: %t", what, !want)
			}
		}
		wantCurrent(true, "that is whole", pool.Snapshot{Pools: pools, Claims: claims, Clusters: clusters})
		wantCurrent(false, "whose pools lag", pool.Snapshot{Claims: claims, Clusters: clusters})
		wantCurrent(false, "whose clusters lag", pool.Snapshot{Pools: pools, Claims: claims})
		withoutClaim := pool.Snapshot{Pools: pools, Clusters: clusters}
		wantCurrent(false, "whose claims lag", withoutClaim)
		must(t, s.DeleteClaim(t.Context(), claim))
		wantCurrent(true, "without a released claim", withoutClaim)
		b.Claim("job")
		wantCurrent(true, "without a claim whose name was taken again", withoutClaim)
	})

	t.Run("a namespace that refuses the Secret is undeliverable", func(t *testing.T) {
		b, s := h.bed(t)
		claim := b.Claim("job")
		h.Apply(t, "{apiVersion: v1, kind: ResourceQuota, metadata: {name: none, namespace: "+b.Namespace+
			"}, spec: {hard: {secrets: 0}}, status: {hard: {secrets: 0}, used: {secrets: 0}}}")
		tries := 0
		testbed.Eventually(t, "the quota to apply", func() bool {
			tries++
			return errors.Is(s.Deliver(t.Context(), claim, pool.Credentials{Username: fmt.Sprint(tries)}), pool.ErrUndeliverable)
		})
	})

	t.Run("history goes on in another page, and is dropped when old", func(t *testing.T) {
		_, s := h.bed(t)
		now := time.Now()
		must(t, s.Remember(t.Context(), pool.Usage{Name: "old", GoneAt: now.Add(-pool.Retention - 48*time.Hour)}))
		for i := range 3 {
			must(t, s.Remember(t.Context(), pool.Usage{Name: fmt.Sprint(i), GoneAt: now, Cause: pool.Cause(strings.Repeat("x", 400<<10))}))
		}
		if history, err := s.History(t.Context(), time.Time{}); len(history) != 3 || err != nil {
			t.Errorf("got %d entries, %v", len(history), err)
		}
	})

	t.Run("a record of another format stops the engine", func(t *testing.T) {
		b, s := h.bed(t)
		must(t, s.Writer().Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: "cluster-x", Labels: map[string]string{"rosebed.dev/record": "cluster"}},
			StringData: map[string]string{"cluster.v2.json": "{}"},
		}))
		if _, err := s.Load(t.Context()); !fail.IsPermanent(err) || !strings.Contains(err.Error(), "cluster-x") {
			t.Errorf("got %v", err)
		}
		must(t, s.Live().Delete(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: "cluster-x"}}))
	})
}
