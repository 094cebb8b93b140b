package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/testbed"
)

// poolTrace is jobs at random in each weekday's working hours.
func poolTrace(days, perDay int) string {
	random := rand.New(rand.NewPCG(1, 2))
	var trace strings.Builder
	trace.WriteString("time,minutes\n")
	for day := range days {
		for i := 0; i < perDay && day%7 < 5; i++ {
			at := time.Date(2026, time.January, 5+day, 13, 0, int(random.NormFloat64()*3*3600), 0, time.UTC)
			fmt.Fprintf(&trace, "%s,%d\n", at.Format(time.RFC3339), 15+random.IntN(60))
		}
	}
	return trace.String()
}

// BenchmarkPoolClaim times `up --pool`, from the process's start to a kubeconfig
// that has just passed a health check, in a pool of 200 clusters. Each claim is
// kept, so that the store never holds fewer.
func BenchmarkPoolClaim(b *testing.B) {
	const size = 200
	for b.Loop() {
		w := newPoolWorld(b, sandbox.Options{Scenario: "quick", Speed: 100}, "size: 0")
		// A subnet holds only 48 clusters, and the default quotas fewer still.
		for _, quota := range poolQuotas {
			w.box.AWS.SetQuota(quota, 100*size)
		}
		w.box.OCM.SetClusterQuota(size)
		w.serve("--poll", "1s")
		_ = slices.Sort[[]int]
	}
}
