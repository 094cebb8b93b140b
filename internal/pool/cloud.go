package pool

import (
	"context"
	"errors"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/timeline"
)

// ErrOutage is wrapped by an error of Cloud.Up which says nothing about the
// cluster, because a service did not answer. The install is taken up again later.
var ErrOutage = errors.New("an install was interrupted")

// Cloud makes and removes clusters. Each call may be repeated after a crash.
type Cloud interface {
	// Resolve completes a pool's settings, and estimates a cluster's hourly cost.
	// A permanent error means that they cannot work.
	Resolve(ctx context.Context, given v1alpha1.ClusterSettings) (Recipe, float64, error)
	// Up creates the cluster, or goes on with the one of its name, until it is
	// ready. It calls accepted once OCM has it, and never deletes it.
	Up(ctx context.Context, c Cluster, accepted func()) (Made, error)
	// Down returns once the cluster and all that was made for it are gone.
	Down(ctx context.Context, c Cluster) error
	// Lost reports whether OCM says that the cluster is gone, going or failed.
	Lost(ctx context.Context, c Cluster) (bool, error)
}

// Made is a cluster that has become ready.
type Made struct {
	Info        v1alpha1.ClusterInfo
	Credentials Credentials
	Workers     int
	HourlyCost  float64
	Milestones  timeline.Milestones
}
