package tekton

import (
	"context"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/pool/store"
)

// runTimeout is the job.TimeoutReader of a PipelineRun.
func runTimeout(ctx context.Context, api *kube.Client, namespace string) (time.Duration, error) {
	owner := store.PipelineRun()
	if owner == nil {
		return 0, nil
	}
	var run struct {
		Spec struct {
			Timeouts struct{ Pipeline, Tasks, Finally metav1.Duration }
		}
	}
	err := api.Get(ctx, path.Join("/apis", owner.APIVersion, "namespaces", namespace, "pipelineruns", owner.Name), nil, &run)
	// A run that has no limit as a whole may still have limits for its parts.
	limits := run.Spec.Timeouts
	return max(limits.Pipeline.Duration, limits.Tasks.Duration+limits.Finally.Duration), err
}
