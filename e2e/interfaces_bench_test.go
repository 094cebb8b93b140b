package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/sandbox/ocmsim"
	"github.com/rosebed/rosebed/internal/testbed"
)

// callLatency is added to every call of OCM and AWS.
const callLatency = 50 * time.Millisecond

// samples are the times of one thing.
type samples []time.Duration

func (s samples) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2].Seconds() }

func (s samples) worst() float64 { return slices.Max(s).Seconds() }

// BenchmarkOnDemand plays three jobs through each interface, in accounts of two sizes. It gives the median
// times that rosebed adds to an install: before the create, after the settle time, and before the deletion.
func BenchmarkOnDemand(b *testing.B) {
	const jobs, settle = 3, 2 * time.Second
	pace := []string{"ROSEBED_SETTLE=" + settle.String(), "ROSEBED_POLL=200ms", "ROSEBED_TIME_SCALE=25"}
	k := newKonflux(b)
	for _, clusters := range []int{10, 1000} {
		w := newWorld(b, sandbox.Options{Scenario: "quick", Speed: 25, Latency: callLatency})
		w.populate(clusters)
		tenant := k.onDemandIn(w, "konflux.yaml", pace...).withCredentials("").tenant
		for _, way := range append(interfacesOn(w.With(pace...)), jobInterface{"tekton", throughTekton(tenant, "provision", "deprovision")}) {
			b.Run(fmt.Sprintf("%d-clusters/%s", clusters, way.name), func(b *testing.B) {
				var toCreate, afterSettle, toDelete samples
				for i := range jobs {
					name := fmt.Sprint(way.name, i)
					acquire, release := way.play(b, name, "")
					all := w.box.OCM.Clusters()
					c := all[slices.IndexFunc(all, func(c ocmsim.Info) bool { return c.Name == name })]
					toCreate = append(toCreate, c.Created.Sub(acquire.began))
					afterSettle = append(afterSettle, acquire.ended.Sub(c.Healthy.Add(settle)))
					toDelete = append(toDelete, c.Deleted.Sub(release.began))
				}
				b.ReportMetric(toCreate.median(), "s-to-create")
				b.ReportMetric(afterSettle.median(), "s-after-settle")
				b.ReportMetric(toDelete.median(), "s-to-delete")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

// BenchmarkClaim times warm claims and their release through each interface, on one machine and on a hub.
func BenchmarkClaim(b *testing.B) {
	for _, o := range []organisation{smallOrganisation, largeOrganisation} {
		b.Run(fmt.Sprintf("machine/%d-clusters", o.spares), func(b *testing.B) {
			w, server := o.onOneMachine(b, o.account(b, callLatency))
			o.timeClaims(b, "", w.countWarm, interfacesOn(w.job))
			b.Run("status", func(b *testing.B) {
				for b.Loop() {
					w.job.OK("pool", "status")
				}
			})
			reportServer(b, server)
		})
		b.Run(fmt.Sprintf("hub/%d-clusters", o.spares), func(b *testing.B) {
			h := newKonflux(b).newHub(o.account(b, callLatency))
			tenant := h.newClaimant(b, o.pool(0))
			h.Apply(b, o.manifest(func(name, sizes string) string {
				return hubPool(name, fmt.Sprintf("{%s, namespaces: [{name: default}, {name: %s}]}", sizes, tenant.namespace))
			}))
			server := h.account.Start("pool", "serve", "--hub", h.Kubeconfig, "--listen", "127.0.0.1:0")
			warm := func() int { return warmOnHub(b, h.ControlPlane) }
			o.timeClaims(b, "pools/", warm,
				append(interfacesOn(hubJob(b, h.Kubeconfig)), jobInterface{"tekton", throughTekton(tenant, "claim", "release")}))
			reportServer(b, server)
		})
	}
}

// timeClaims makes ten claims in a row through each interface, while the server replaces their clusters.
func (o organisation) timeClaims(b *testing.B, poolPrefix string, warm func() int, ways []jobInterface) {
	const jobs = 10
	for _, way := range ways {
		o.awaitFull(b, warm)
		b.Run(way.name, func(b *testing.B) {
			var claims, releases samples
			for i := range jobs {
				acquire, release := way.play(b, fmt.Sprint(way.name, i), poolPrefix+o.pool(i))
				claims, releases = append(claims, acquire.length()), append(releases, release.length())
			}
			b.ReportMetric(claims.median(), "s-claim")
			b.ReportMetric(claims.worst(), "s-worst-claim")
			b.ReportMetric(releases.median(), "s-release")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// reportServer stops a pool's server, and gives the most memory that it held.
func reportServer(b *testing.B, server *testbed.Process) {
	b.Run("server", func(b *testing.B) {
		b.ReportMetric(server.Signal(syscall.SIGTERM).PeakMiB(), "peak-MiB")
		b.ReportMetric(0, "ns/op")
	})
}
