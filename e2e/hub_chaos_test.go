package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/sandbox/awssim"
	"github.com/rosebed/rosebed/internal/testbed"
)

// TestHubChaos makes 200 claims from five namespaces while the leader is killed twice and
// the API server restarts.
func TestHubChaos(t *testing.T) {
	t.Parallel()
	if os.Getenv("ROSEBED_THOROUGH") == "" {
		t.Skip("takes two minutes; set ROSEBED_THOROUGH")
	}
	const namespaces, claims, atOnce = 5, 200, 20
	h := newHubWorld(t, sandbox.Options{})
	hubRaiseQuotas(h)
	var jobs []*testbed.Machine
	var access []string
	for i := range namespaces {
		jobs = append(jobs, hubJob(t, h.user(fmt.Sprint("team-", i), "rosebed-claimant")))
		access = append(access, fmt.Sprintf("{name: team-%d, maxClaims: 3}", i))
	}
	h.cp.Apply(t, hubPool("ci", fmt.Sprintf("{size: 5, maxSize: 25, namespaces: [%s]}", strings.Join(access, ", "))))
	const pace = "ROSEBED_POLL=200ms"
	leader := h.controller(pace).Await("serving")
	standby := h.controller(pace)

	var mu sync.Mutex
	holders := map[string]string{}
	var started, served atomic.Int32
	var running sync.WaitGroup
	for worker := range atOnce {
		running.Go(func() {
			for n := started.Add(1); int(n) <= claims; n = started.Add(1) {
				job, name := jobs[worker%namespaces], fmt.Sprint("job-", n)
				var got upResult
				up := job.Run("up", name, "--pool", "pools/ci", "-o", "json")
				if err := json.Unmarshal([]byte(up.Stdout), &got); up.Code != 0 || err != nil {
					t.Errorf("%s was lost: %s", name, up.Stderr)
				} else if check := job.Run("wait", "--ready", "api", "--kubeconfig", got.Kubeconfig, "--timeout", "1m"); check.Code != 0 {
					t.Errorf("%s got a cluster that does not work: %s", name, check.Stderr)
				}
				mu.Lock()
				if other, shared := holders[got.ID]; shared {
					t.Errorf("%s and %s both got %s", other, name, got.ID)
				}
				holders[got.ID] = name
				mu.Unlock()
				if down := job.Run("down", name); down.Code != 0 {
					t.Errorf("%s was not released: %s", name, down.Stderr)
				}
				served.Add(1)
			}
		})
	}
	defer running.Wait()
	after := func(share int) {
		testbed.Eventually(t, "more claims", func() bool { return int(served.Load()) >= claims*share/100 })
	}
	for _, share := range []int{20, 40} {
		after(share)
		leader.Signal(os.Kill).Wait()
		leader, standby = standby.Await("serving"), h.controller(pace)
	}
	after(60)
	// The outage lasts until the leader has lost its lease.
	h.cp.Restart(t, func() { leader.Await("standing by again") })
	running.Wait()

	waitMust(t, h.cp.Client.Delete(t.Context(), &v1alpha1.ClusterPool{ObjectMeta: metav1.ObjectMeta{Namespace: "pools", Name: "ci"}}))
	h.wantNothingLeft()
	h.wantEmptyAfterKills()
	if len(holders) != claims {
		t.Errorf("%d claims got %d clusters", claims, len(holders))
	}
	t.Logf("OIDC configs left: %d", h.count("oidc-config"))
}

func hubRaiseQuotas(h *hubWorld) {
	quotas := []awssim.Quota{awssim.QuotaRoles, awssim.QuotaProviders, awssim.QuotaVCPUs, awssim.QuotaNLBs, awssim.QuotaEndpoints}
	for _, quota := range quotas {
		h.box.AWS.SetQuota(quota, 100000)
	}
	h.box.OCM.SetClusterQuota(100000)
}
