package cli

import (
	"context"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/timeline"
)

// openClaims returns nil, and no error, when NAME is not a claim.
func (a *app) openClaims(_ context.Context, s *config.Settings, _ string, _ bool, _ timeline.Reporter) (source, error) {
	if s.Pool != "" {
		return nil, fail.Permanentf("pool: there is no pool %q", s.Pool)
	}
	return nil, nil
}
