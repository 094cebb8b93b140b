package hub

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/pool"
)

// PipelineRun is the owner by which a claim is released with that run.
func PipelineRun(name, uid string) *metav1.OwnerReference {
	apiVersion, kind := pool.PipelineRunKind.ToAPIVersionAndKind()
	return &metav1.OwnerReference{APIVersion: apiVersion, Kind: kind, Name: name, UID: types.UID(uid)}
}

// ownerCheckInterval is how often a claim's PipelineRun is looked at. Tekton may not be
// installed, so it cannot be watched.
const ownerCheckInterval = 30 * time.Second

// Tidy does what only Kubernetes needs at the end of a claim; the engine sees to its
// cluster. Unless again is zero, it is to be called again after that time.
func (s *Store) Tidy(ctx context.Context, claim *v1alpha1.ClusterClaim) (again time.Duration, err error) {
	switch {
	case claim.DeletionTimestamp != nil:
		// An earlier release of rosebed gave claims a finalizer, since it deleted their Secrets itself.
		return 0, client.IgnoreNotFound(s.setFinalizer(ctx, claim, controllerutil.RemoveFinalizer))
	case claim.Status.Phase == v1alpha1.ClaimEnded:
		return 0, nil
	}
	return s.followOwner(ctx, claim)
}

// followOwner releases a claim once its PipelineRun has finished. Kubernetes
// does that when the run is deleted, but finished runs are kept for days, and a
// cancelled one skips its finally tasks.
func (s *Store) followOwner(ctx context.Context, claim *v1alpha1.ClusterClaim) (time.Duration, error) {
	var again time.Duration
	for _, owner := range claim.OwnerReferences {
		if !pool.IsPipelineRun(owner) {
			continue
		}
		run := new(unstructured.Unstructured)
		run.SetGroupVersionKind(pool.PipelineRunKind)
		if err := s.live.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: owner.Name}, run); client.IgnoreNotFound(err) != nil {
			return 0, err
		}
		if completed, _, _ := unstructured.NestedString(run.Object, "status", "completionTime"); completed != "" && run.GetUID() == owner.UID {
			return 0, s.DeleteClaim(ctx, claim)
		}
		again = s.Target.Retry.Scale(ownerCheckInterval)
	}
	return again, nil
}
