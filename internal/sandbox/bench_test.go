package sandbox_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/sandbox/awssim"
	"github.com/rosebed/rosebed/internal/sandbox/ocmsim"
	"github.com/rosebed/rosebed/internal/sandbox/sandboxtest"
)

// BenchmarkThousandClusters is the emulator's own cost of 1,000 clusters that
// are all alive at once, each with its API, roles and resources.
func BenchmarkThousandClusters(b *testing.B) {
	const clusters, perVPC = 1000, 40
	for b.Loop() {
		s := sandboxtest.Start(b, sandbox.Options{})
		c := client{s, b, s.OCM.AccessToken(ocmsim.Owner)}
		s.AWS.SetQuota(awssim.QuotaVCPUs, 12*clusters)
		s.AWS.SetQuota(awssim.QuotaNLBs, clusters)
		var subnets, paths []string
		for i := range clusters {
			if i%perVPC == 0 {
				subnets = s.AWS.AddVPC()
			}
			name := fmt.Sprint("c", i)
			paths = append(paths, "/clusters/"+c.ocm("POST /clusters", c.body(name, c.identity(name), subnets)).is(201).field("id"))
		}
		c.await("/clusters?size=1&search=state = 'ready'", fmt.Sprintf(`"total":%d`, clusters))

		began := time.Now()
		c.ocm("GET /clusters?size=-1").is(200)
		b.ReportMetric(time.Since(began).Seconds(), "list-s")
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc+memory.StackInuse)/(1<<20), "MiB")

		for _, path := range paths {
			c.ocm("DELETE " + path).is(204)
		}
		c.await("/clusters?size=1", `"total":0`)
	}
}
