package hub

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/pool"
)

// cacheLag is how long the cache gets to show the leader's own writes.
const cacheLag = 500 * time.Millisecond

// Load implements pool.Store. The leader reads its cache, unless that lags or
// shows something that would make the engine destroy a cluster or end a claim.
// Anyone else gets as much as their rights allow.
func (s *Store) Load(ctx context.Context) (*pool.Snapshot, error) {
	t := s.term.Load()
	if t != nil {
		brief, cancel := context.WithTimeout(ctx, cacheLag)
		defer cancel()
		if snapshot, err := s.load(brief, t.Cached); err == nil && s.isCurrent(brief, snapshot) {
			return snapshot, nil
		}
	}
	snapshot, err := s.load(ctx, s.live)
	// Who may not read the records may still read all pools and claims, or else those of one namespace.
	for _, namespace := range []string{metav1.NamespaceAll, cmp.Or(s.focus, s.Target.Namespace)} {
		if t == nil && apierrors.IsForbidden(err) {
			snapshot, err = s.loadPublic(ctx, s.live, namespace)
		}
	}
	return snapshot, s.translate("read the pools", err)
}

// Focus names the namespace that Load reads for someone who may not read them
// all. The default is the target's. It must not be called beside Load.
func (s *Store) Focus(namespace string) { s.focus = namespace }

// load reads clusters after claims. A handover writes them in the other order,
// so a claim that shows as bound always has its cluster.
func (s *Store) load(ctx context.Context, from client.Reader) (*pool.Snapshot, error) {
	snapshot, err := s.loadPublic(ctx, from, metav1.NamespaceAll)
	if err != nil {
		return nil, err
	}
	// The Secrets are only read, so the cache need not copy them.
	var records corev1.SecretList
	err = from.List(ctx, &records, client.InNamespace(s.Home), client.MatchingLabels(recordLabels), client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	if snapshot.Clusters, err = s.records.read(records.Items); err != nil {
		return nil, err
	}
	snapshot.Partial = false
	return snapshot, nil
}

// loadPublic reads what holds no credentials: pools and claims.
func (s *Store) loadPublic(ctx context.Context, from client.Reader, namespace string) (*pool.Snapshot, error) {
	var pools v1alpha1.ClusterPoolList
	var claims v1alpha1.ClusterClaimList
	for _, list := range []client.ObjectList{&pools, &claims} {
		if err := from.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
	}
	snapshot := &pool.Snapshot{Partial: true}
	for i := range pools.Items {
		snapshot.Pools = append(snapshot.Pools, &pools.Items[i])
	}
	for i := range claims.Items {
		if claims.Items[i].DeletionTimestamp == nil {
			snapshot.Claims = append(snapshot.Claims, &claims.Items[i])
		}
	}
	s.order.sort(snapshot.Claims)
	return snapshot, nil
}

// isCurrent reports whether all that a cached snapshot lacks is really gone. Each kind has its own watch, so one may be
// behind the others. Every release leaves a cluster without its claim, so the hub is asked about just those claims.
func (s *Store) isCurrent(ctx context.Context, snapshot *pool.Snapshot) bool {
	if lacksPoolOrCluster(snapshot) {
		return false
	}
	for _, missing := range missingClaims(snapshot) {
		stored, err := s.Claim(ctx, missing.Key)
		if isGone := errors.Is(err, pool.ErrNotFound) || err == nil && stored.UID != missing.UID; !isGone {
			return false
		}
	}
	return true
}

// lacksPoolOrCluster reports whether a cluster is without its pool, or a bound claim without its cluster.
func lacksPoolOrCluster(s *pool.Snapshot) bool {
	pools, served := map[pool.Key]bool{}, map[types.UID]bool{}
	for _, p := range s.Pools {
		pools[pool.KeyOf(p)] = true
	}
	for _, c := range s.Clusters {
		if c.Phase != pool.Deleting && !pools[c.Pool] {
			return true
		}
		if c.Phase == pool.Claimed {
			served[c.Claim.UID] = true
		}
	}
	return slices.ContainsFunc(s.Claims, func(claim *v1alpha1.ClusterClaim) bool {
		return claim.Status.Phase == v1alpha1.ClaimBound && !served[claim.UID]
	})
}

// missingClaims are those that have a cluster, and are not in the snapshot.
func missingClaims(s *pool.Snapshot) (missing []*pool.Tenancy) {
	present := map[types.UID]bool{}
	for _, claim := range s.Claims {
		present[claim.UID] = true
	}
	for _, c := range s.Clusters {
		if c.Phase == pool.Claimed && !present[c.Claim.UID] {
			missing = append(missing, c.Claim)
		}
	}
	return missing
}

// arrivals orders the claims of one second, which their timestamps cannot, by
// the version at which each was first seen.
type arrivals struct {
	mu    sync.Mutex
	first map[types.UID]string
}

func (a *arrivals) sort(claims []*v1alpha1.ClusterClaim) {
	a.mu.Lock()
	defer a.mu.Unlock()
	first := make(map[types.UID]string, len(claims))
	for _, claim := range claims {
		first[claim.UID] = cmp.Or(a.first[claim.UID], claim.ResourceVersion)
	}
	a.first = first
	slices.SortFunc(claims, func(x, y *v1alpha1.ClusterClaim) int {
		// Versions are decimal numbers of any length.
		vx, vy := first[x.UID], first[y.UID]
		return cmp.Or(x.CreationTimestamp.Compare(y.CreationTimestamp.Time), cmp.Compare(len(vx), len(vy)), cmp.Compare(vx, vy))
	})
}
