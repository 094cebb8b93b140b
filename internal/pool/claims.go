package pool

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rosebed/rosebed/api/v1alpha1"
)

// Expiry is when a bound claim ends, going by its spec, which its status may lag.
func Expiry(claim *v1alpha1.ClusterClaim) time.Time {
	if claim.Spec.TTL == nil && claim.Spec.Held {
		return claim.Status.ExtendableTo.Time
	}
	if claim.Spec.TTL == nil {
		return claim.Status.ExpiresAt.Time
	}
	// Stored times keep microseconds.
	return Earlier(claim.Status.BoundAt.Add(claim.Spec.TTL.Duration), claim.Status.ExtendableTo.Time).Truncate(time.Microsecond)
}

// PipelineRunKind is that of a Tekton run.
var PipelineRunKind = schema.FromAPIVersionAndKind("tekton.dev/v1", "PipelineRun")

// IsPipelineRun reports whether the owner of a claim is a Tekton run. A hub releases such a claim when its run ends.
func IsPipelineRun(owner metav1.OwnerReference) bool {
	return schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == PipelineRunKind.GroupKind()
}

// Earlier is the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Lifetime is how long a cluster must last to serve a claim.
func Lifetime(claim *v1alpha1.ClusterClaim, limits v1alpha1.Limits) time.Duration {
	if claim.Spec.TTL != nil {
		return claim.Spec.TTL.Duration
	}
	return limits.ClaimTTL
}

// Waiting reports whether a claim has neither got its cluster nor ended.
func Waiting(claim *v1alpha1.ClusterClaim) bool {
	return claim.Status.Phase != v1alpha1.ClaimBound && claim.Status.Phase != v1alpha1.ClaimEnded
}

// Hopeless reports whether a claim that waits for this reason will go on waiting
// until someone changes it or its pool.
func Hopeless(reason v1alpha1.Reason) bool {
	return slices.Contains([]v1alpha1.Reason{
		v1alpha1.ReasonPoolNotFound, v1alpha1.ReasonNotAllowed, v1alpha1.ReasonTTLTooLong, v1alpha1.ReasonOtherVersion,
		v1alpha1.ReasonOtherSettings, v1alpha1.ReasonInvalidClaim, v1alpha1.ReasonInvalid, v1alpha1.ReasonOverBudget,
	}, reason)
}

// LeaseOf is the id of the lease that a claim is. One that names none has its UID.
func LeaseOf(claim *v1alpha1.ClusterClaim) string { return cmp.Or(claim.Spec.Lease, string(claim.UID)) }

// The labels that a claim has by itself.
const (
	NamespaceLabel  = "namespace"
	RepositoryLabel = "repository"
)

// Asked is false for a notice whose job has not asked for its cluster yet.
func Asked(claim *v1alpha1.ClusterClaim) bool { return claim.Spec.NeedIn == nil || claim.Spec.Asked }

// Due is when a claim's job expects to want its cluster.
func Due(claim *v1alpha1.ClusterClaim) time.Time {
	if claim.Spec.NeedIn == nil {
		return claim.CreationTimestamp.Time
	}
	return claim.CreationTimestamp.Add(claim.Spec.NeedIn.Duration)
}

// AskedAt is when a claim's job began to wait. For a notice, that is now until the pool has seen it.
func AskedAt(claim *v1alpha1.ClusterClaim, now time.Time) time.Time {
	switch {
	case claim.Spec.NeedIn == nil:
		return claim.CreationTimestamp.Time
	case claim.Status.AskedAt != nil:
		return claim.Status.AskedAt.Time
	}
	return now
}

// Missed reports whether a claim that goes now does so without the cluster that it was owed.
// One that its pool could never have served was owed none.
func Missed(claim *v1alpha1.ClusterClaim) bool {
	reason := ReasonOf(claim.Status.Conditions)
	poolsFault := reason == v1alpha1.ReasonOverBudget || reason == v1alpha1.ReasonInvalid
	return Waiting(claim) && Asked(claim) && (!Hopeless(reason) || poolsFault)
}
