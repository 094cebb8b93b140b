package pool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/spec"
)

// A handover has three steps, for the engine and for a claimant alike. SetAside, once it is
// stored, decides: only one claim can win the cluster. Then the cluster gets the claim's marker,
// and then Deliver tells the claim. The rules finish a handover that stops halfway.

// SetAside gives a warm cluster to a claim.
func (c *Cluster) SetAside(p *v1alpha1.ClusterPool, claim *v1alpha1.ClusterClaim, targetWait time.Duration, now time.Time) {
	tenancy := TenancyOf(claim, now)
	tenancy.BoundAt, tenancy.TargetWait = now, targetWait
	tenancy.Limit = Earlier(now.Add(p.Spec.Limits().MaxClaimTTL), c.ExpiresAt)
	tenancy.NodePools = AddedNodePools(claim, c.Settings())
	for _, added := range WithNodePools(c.Settings(), tenancy.NodePools).AddedPools() {
		// Nobody watches how far a node pool scales, so a budget counts it at its largest.
		added.Replicas = new(MostNodes(added))
		tenancy.NodePoolsHourlyCost += spec.NodePoolCost(added)
	}
	c.Phase, c.Claim = Claimed, tenancy
}

// TenancyOf is what the history keeps of a claim, whether or not it is served.
func TenancyOf(claim *v1alpha1.ClusterClaim, now time.Time) *Tenancy {
	t := &Tenancy{
		Key: KeyOf(claim), UID: claim.UID, Lease: LeaseOf(claim), CreatedAt: claim.CreationTimestamp.Time,
		Priority: claim.Spec.Priority, Labels: maps.Clone(claim.Spec.Labels),
	}
	if claim.Namespace != "" {
		t.Labels = map[string]string{}
		maps.Copy(t.Labels, claim.Spec.Labels)
		t.Labels[NamespaceLabel] = claim.Namespace
	}
	if claim.Spec.NeedIn != nil {
		t.Notice, t.AskedAt = claim.Spec.NeedIn.Duration, AskedAt(claim, now)
	}
	return t
}

// Unserved is the history's entry for a claim that asked for a cluster and ends without one.
func Unserved(claim *v1alpha1.ClusterClaim, now time.Time) Usage {
	return Usage{
		Name: "claim-" + string(claim.UID), Pool: AskedBy(claim), Cause: CauseUnserved,
		CreatedAt: claim.CreationTimestamp.Time, GoneAt: now, Claim: TenancyOf(claim, now),
	}
}

// Deliver gives a claim the cluster that was set aside and marked for it.
func Deliver(ctx context.Context, store Store, p *v1alpha1.ClusterPool, claim *v1alpha1.ClusterClaim, c *Cluster, now time.Time) error {
	MarkBound(p, claim, c, now)
	if err := store.Deliver(ctx, claim, c.Credentials); err != nil {
		return fmt.Errorf("hand %s to %s: %w", c.Name, KeyOf(claim), err)
	}
	return nil
}

// MarkBound writes into a claim's status that it holds the cluster.
func MarkBound(p *v1alpha1.ClusterPool, claim *v1alpha1.ClusterClaim, c *Cluster, now time.Time) {
	limits, settings := p.Spec.Limits(), c.Settings()
	limit := c.Claim.Limit
	if limit.IsZero() {
		limit = Earlier(now.Add(limits.MaxClaimTTL), c.ExpiresAt)
	}
	settings.NodePools = slices.Concat(settings.NodePools, c.Claim.NodePools)
	claim.Status = v1alpha1.ClusterClaimStatus{
		Phase: v1alpha1.ClaimBound, Cluster: new(c.Info), Settings: v1alpha1.ClusterSettings(settings), Conditions: claim.Status.Conditions,
		AskedAt: claim.Status.AskedAt, BoundAt: MicroTime(now), ExpiresAt: MicroTime(now.Add(Lifetime(claim, limits))),
		ExtendableTo: MicroTime(limit),
	}
	if slices.ContainsFunc(claim.OwnerReferences, IsPipelineRun) {
		// The run may take longer than claimTTL, and nothing renews its claim. A ttl of the claim's own still wins.
		claim.Status.ExpiresAt = MicroTime(limit)
	}
	claim.Status.ExpiresAt = MicroTime(Expiry(claim))
	SetReady(&claim.Status.Conditions, claim.Generation, v1alpha1.ReasonBound, "holds "+c.Name, now)
	if len(c.Claim.NodePools) > 0 {
		MarkNodePools(claim, v1alpha1.ReasonNodePoolsAdding, "its node pools are being added", now)
	}
}

// MarkEnded writes into a claim's status why it has ended.
func MarkEnded(claim *v1alpha1.ClusterClaim, reason v1alpha1.Reason, message string, now time.Time) {
	claim.Status.Phase, claim.Status.Place, claim.Status.ExpectedAt = v1alpha1.ClaimEnded, 0, nil
	SetReady(&claim.Status.Conditions, claim.Generation, reason, message, now)
}

// MicroTime is t as it will read back from a store.
func MicroTime(t time.Time) *metav1.MicroTime {
	return new(metav1.NewMicroTime(t.Truncate(time.Microsecond)))
}
