package hub

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rosebed/rosebed/internal/pool"
)

// These are for the tests that need package leader, which imports this one.

func (s *Store) Live() client.Client   { return s.live }
func (s *Store) Writer() client.Client { return s.writer() }
func (s *Store) Leads() bool           { return s.term.Load() != nil }

func (s *Store) LoadLive(ctx context.Context) (*pool.Snapshot, error) { return s.load(ctx, s.live) }

func (s *Store) LoadCached(ctx context.Context) (*pool.Snapshot, error) {
	return s.load(ctx, s.term.Load().Cached)
}

func (s *Store) IsCurrent(ctx context.Context, cached *pool.Snapshot) bool {
	return s.isCurrent(ctx, cached)
}
