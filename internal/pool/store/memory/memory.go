// Package memory is a pool.Store for tests. It starts no goroutine, so it works inside
// testing/synctest.
package memory

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/pool"
)

// Store keeps everything in memory.
type Store struct {
	mu       sync.Mutex
	content  content
	watchers map[chan struct{}]bool
}

// content holds objects that are replaced and never changed, so a shallow copy is a backup.
type content struct {
	pools       []*v1alpha1.ClusterPool
	claims      []*v1alpha1.ClusterClaim
	clusters    []*pool.Cluster
	credentials map[types.UID]pool.Credentials
	history     []pool.Usage
	identity    pool.Identity
}

func (c content) clone() content {
	return content{
		pools: slices.Clone(c.pools), claims: slices.Clone(c.claims), clusters: slices.Clone(c.clusters),
		credentials: maps.Clone(c.credentials), history: slices.Clone(c.history), identity: c.identity,
	}
}

var _ pool.Store = (*Store)(nil)

// New returns an empty store.
func New() *Store {
	return &Store{content: content{credentials: map[types.UID]pool.Credentials{}}, watchers: map[chan struct{}]bool{}}
}

// Clone is a backup of the store.
func (s *Store) Clone() *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Store{content: s.content.clone(), watchers: map[chan struct{}]bool{}}
}

// Restore puts a backup in place of the store's content.
func (s *Store) Restore(backup *Store) {
	saved := backup.Clone().content
	_ = s.update(func() error { s.content = saved; return nil }) // It cannot fail.
}

func (s *Store) update(change func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := change(); err != nil {
		return err
	}
	for watcher := range s.watchers {
		select {
		case watcher <- struct{}{}:
		default:
		}
	}
	return nil
}

// Now implements pool.ClaimStore.
func (s *Store) Now() time.Time { return time.Now() }

// Changes implements pool.Store.
func (s *Store) Changes(ctx context.Context) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	watcher := make(chan struct{}, 1)
	s.watchers[watcher] = true
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, watcher)
	})
	return watcher
}

// Load implements pool.Store.
func (s *Store) Load(context.Context) (*pool.Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var snapshot pool.Snapshot
	for _, p := range s.content.pools {
		snapshot.Pools = append(snapshot.Pools, p.DeepCopy())
	}
	for _, claim := range s.content.claims {
		snapshot.Claims = append(snapshot.Claims, claim.DeepCopy())
	}
	for _, c := range s.content.clusters {
		snapshot.Clusters = append(snapshot.Clusters, c.DeepCopy())
	}
	return &snapshot, nil
}

// findCluster returns the index of the stored cluster, if c is of its revision.
func (s *Store) findCluster(c *pool.Cluster) (int, error) {
	switch i := slices.IndexFunc(s.content.clusters, func(stored *pool.Cluster) bool { return stored.Name == c.Name }); {
	case i < 0:
		return i, pool.ErrNotFound
	case s.content.clusters[i].Revision != c.Revision:
		return i, pool.ErrConflict
	default:
		return i, nil
	}
}

// PutCluster implements pool.Store.
func (s *Store) PutCluster(_ context.Context, c *pool.Cluster) error {
	return s.update(func() error {
		i, err := s.findCluster(c)
		if i < 0 && c.Revision == "" {
			i, err, s.content.clusters = len(s.content.clusters), nil, append(s.content.clusters, nil)
		}
		if err == nil {
			c.Revision = rand.Text()
			s.content.clusters[i] = c.DeepCopy()
		}
		return err
	})
}

// RemoveCluster implements pool.Store.
func (s *Store) RemoveCluster(_ context.Context, c *pool.Cluster) error {
	return s.update(func() error {
		i, err := s.findCluster(c)
		if err == nil {
			s.content.clusters, s.content.history = slices.Delete(s.content.clusters, i, i+1), append(s.content.history, c.DeepCopy().Usage)
		}
		return err
	})
}

// Remember implements pool.Store.
func (s *Store) Remember(_ context.Context, u pool.Usage) error {
	return s.update(func() error {
		if !slices.ContainsFunc(s.content.history, func(stored pool.Usage) bool { return stored.Name == u.Name }) {
			s.content.history = append(s.content.history, u)
		}
		return nil
	})
}

// History implements pool.Store.
func (s *Store) History(_ context.Context, since time.Time) ([]pool.Usage, error) {
	return slices.DeleteFunc(s.Clone().content.history, func(u pool.Usage) bool { return u.GoneAt.Before(since) }), nil
}

// Identity implements pool.Store.
func (s *Store) Identity(context.Context) (pool.Identity, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	identity := s.content.identity
	identity.TakenOver = slices.Clone(identity.TakenOver)
	return identity, nil
}

// PutIdentity implements pool.Store.
func (s *Store) PutIdentity(_ context.Context, identity *pool.Identity) error {
	return s.update(func() error {
		if identity.Revision != s.content.identity.Revision {
			return pool.ErrConflict
		}
		identity.Revision = rand.Text()
		s.content.identity = *identity
		return nil
	})
}
