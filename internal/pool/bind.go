package pool

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rosebed/rosebed/api/v1alpha1"
)

// situations divides a snapshot by pool, with what the store alone can tell.
func (s *Snapshot) situations(now time.Time) map[Key]*Situation {
	all := map[Key]*Situation{}
	of := func(key Key) *Situation {
		if all[key] == nil {
			all[key] = &Situation{Now: now, Key: key}
		}
		return all[key]
	}
	for _, p := range s.Pools {
		of(KeyOf(p)).Pool = p
	}
	for _, claim := range s.Claims {
		situation := of(AskedBy(claim))
		situation.Claims = append(situation.Claims, claim)
	}
	for _, c := range s.Clusters {
		situation := of(c.Pool)
		situation.Clusters = append(situation.Clusters, c)
	}
	return all
}

// bind carries out a Bind, for the engine and for a claimant alike. Its first
// write, to the cluster, decides: only one claim can win it. The rules finish a
// bind that stops before the second.
func bind(ctx context.Context, store Store, p *v1alpha1.ClusterPool, a Action, now time.Time) error {
	claim, c := a.Claim, a.Cluster
	if c.Phase == Warm {
		c.Phase = Claimed
		c.Claim = &Tenancy{Key: KeyOf(claim), UID: claim.UID, CreatedAt: claim.CreationTimestamp.Time, BoundAt: now, TargetWait: a.TargetWait}
		if err := store.PutCluster(ctx, c); err != nil {
			return err
		}
	}
	markBound(p, claim, c, now)
	if err := store.Deliver(ctx, claim, c.Credentials); err != nil {
		return fmt.Errorf("hand %s to %s: %w", c.Name, KeyOf(claim), err)
	}
	return nil
}

func markBound(p *v1alpha1.ClusterPool, claim *v1alpha1.ClusterClaim, c *Cluster, now time.Time) {
	limits, info := p.Spec.Limits(), c.Info
	claim.Status = v1alpha1.ClusterClaimStatus{
		Phase: v1alpha1.ClaimBound, Cluster: &info, Conditions: claim.Status.Conditions, BoundAt: microTime(now),
		ExpiresAt:    microTime(now.Add(lifetime(claim, limits))),
		ExtendableTo: microTime(earlier(now.Add(limits.MaxClaimTTL), c.ExpiresAt)),
	}
	claim.Status.ExpiresAt = microTime(Expiry(claim))
	message := "holds " + c.Name
	if p.Status.Settings != "" && c.Recipe.ID != p.Status.Settings {
		message += ", which was made before the pool's settings changed"
	}
	setReady(&claim.Status.Conditions, claim.Generation, v1alpha1.ReasonBound, message, now)
}

func markEnded(claim *v1alpha1.ClusterClaim, reason v1alpha1.Reason, message string, now time.Time) {
	claim.Status.Phase, claim.Status.Place, claim.Status.ExpectedAt = v1alpha1.ClaimEnded, 0, nil
	setReady(&claim.Status.Conditions, claim.Generation, reason, message, now)
}

// microTime is t as it will read back from a store.
func microTime(t time.Time) *metav1.MicroTime {
	return new(metav1.NewMicroTime(t.Truncate(time.Microsecond)))
}
