package pool

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rosebed/rosebed/api/v1alpha1"
)

func TestAClaimLastsAsLongAsItsPipelineRunMay(t *testing.T) {
	now, p := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC), &v1alpha1.ClusterPool{}
	for name, test := range map[string]struct {
		ownerKind string
		ttl       *metav1.Duration
		want      time.Duration
	}{
		"a run's claim":            {"PipelineRun", nil, 8 * time.Hour},
		"a run's claim with a ttl": {"PipelineRun", &metav1.Duration{Duration: time.Hour}, time.Hour},
		"another owner's claim":    {"ConfigMap", nil, 4 * time.Hour},
	} {
		claim := &v1alpha1.ClusterClaim{Spec: v1alpha1.ClusterClaimSpec{TTL: test.ttl}}
		claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "tekton.dev/v1", Kind: test.ownerKind}}
		c := &Cluster{ExpiresAt: now.Add(24 * time.Hour)}
		c.SetAside(p, claim, 0, now)
		MarkBound(p, claim, c, now)
		if got := Expiry(claim).Sub(now); got != test.want {
			t.Errorf("%s lasts %s, want %s", name, got, test.want)
		}
	}
}
