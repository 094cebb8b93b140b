package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/sandbox/awssim"
	"github.com/rosebed/rosebed/internal/sandbox/ocmsim"
	"github.com/rosebed/rosebed/internal/spec"
)

// BenchmarkUp plays each recorded install at 50 times its speed, which shortens
// rosebed's waits alike, with 50 ms added to every OCM and AWS call.
func BenchmarkUp(b *testing.B) {
	const speed = 50
	for _, version := range []string{"4.17", "4.19", "4.20"} {
		b.Run(version, func(b *testing.B) {
			for b.Loop() {
				w := newWorld(b, sandbox.Options{Speed: speed, Latency: 50 * time.Millisecond})
				start := time.Now()
				up := w.Start("up", "ci", "--version", version, "--settle", "10s")
				b.ReportMetric(up.PeakMiB(), "peak-MiB")
				up.Wait().Expect(0)
				cluster := w.live()[0]
				b.ReportMetric(time.Since(cluster.Healthy.Add(10*time.Second)).Seconds(), "s-after-settle")
				b.ReportMetric(cluster.Created.Sub(start).Seconds(), "s-to-create")
				ocm, aws := callsToCreate(w.box)
				b.ReportMetric(float64(ocm), "ocm-calls-to-create")
				b.ReportMetric(float64(aws), "aws-calls-to-create")
			}
		})
	}
}

// BenchmarkPolling counts OCM's requests over the recorded 4.19 install and its uninstall, at 20 times their speed:
// all of them, and those of the busiest minute after the create.
func BenchmarkPolling(b *testing.B) {
	const speed = 20
	for b.Loop() {
		w := newWorld(b, sandbox.Options{Scenario: "4.19", Speed: speed})
		w.up("ci", "--version", "4.19")
		upCalls, created := w.box.Count("ocm"), w.live()[0].Created
		w.OK("down", "ci")

		waiting := slices.DeleteFunc(w.box.Calls(), func(c sandbox.Call) bool { return !c.Is("ocm") || c.At.Before(created) })
		busiest, first := 0, 0
		for i, call := range waiting {
			for call.At.Sub(waiting[first].At) >= time.Minute/speed {
				first++
			}
			busiest = max(busiest, i-first+1)
		}
		b.ReportMetric(float64(upCalls), "up-ocm-calls")
		b.ReportMetric(float64(w.box.Count("ocm")-upCalls), "down-ocm-calls")
		b.ReportMetric(float64(busiest), "most-ocm-calls/min")
	}
}

// BenchmarkCancel times from a signal to the DELETE, with a command that ignores it.
func BenchmarkCancel(b *testing.B) {
	for b.Loop() {
		w := newWorld(b, sandbox.Options{Scenario: "quick", Speed: 100, Latency: 50 * time.Millisecond})
		run := w.Start("run", "--", "sh", "-c", `trap "" TERM; echo started; exec sleep 4`).Await("started\n")
		signalled := time.Now()
		run.Signal(syscall.SIGTERM).Wait().Expect(143)
		b.ReportMetric(w.box.OCM.Clusters()[0].Deleted.Sub(signalled).Seconds(), "s-to-delete")
	}
}

// BenchmarkThousandLives runs 1,000 jobs, 50 at a time, while a tenth of all OCM,
// SSO and AWS requests fail, some after taking effect.
func BenchmarkThousandLives(b *testing.B) {
	const lives, atOnce = 1000, 50
	for b.Loop() {
		w := newWorld(b, sandbox.Options{Scenario: "quick", Speed: 20, Faults: []string{"*=flaky,rate=0.1,seed=1"}})
		for _, quota := range []awssim.Quota{awssim.QuotaVCPUs, awssim.QuotaNLBs} {
			w.box.AWS.SetQuota(quota, 10_000)
		}
		// A subnet has tags for fewer than 50 clusters.
		vpcs := [][]string{w.box.Subnets(), w.box.AWS.AddVPC()}
		before := len(w.box.Inventory())
		var next, healthy, reported atomic.Int32
		var wg sync.WaitGroup
		for worker := range atOnce {
			wg.Go(func() {
				for n := next.Add(1); n <= lives; n = next.Add(1) {
					r := w.Run("run", fmt.Sprint("job", n), "--subnets", strings.Join(vpcs[worker%2], ","))
					reported.Add(int32(strings.Count(r.Stderr, "an unused OIDC config may be left")))
					if r.Code == 0 {
						healthy.Add(1)
					} else {
						b.Logf("job%d exited %d: %s", n, r.Code, r.Stderr[max(0, len(r.Stderr)-600):])
					}
				}
			})
		}
		wg.Wait()
		configs := w.count("oidc-config")
		b.ReportMetric(100*float64(healthy.Load())/lives, "%-healthy")
		b.ReportMetric(float64(len(w.box.Inventory())-before-configs), "leaked")
		b.ReportMetric(float64(configs), "cut-off-configs")
		b.ReportMetric(float64(reported.Load()), "config-warnings")
	}
}

// populate gives an empty account that many clusters of one owner. The one called ci is whole, and the rest are only in OCM.
func (w world) populate(clusters int) {
	w.up("ci")
	whole := w.live()[0]
	for i := range clusters - 1 {
		marks := maps.Clone(whole.Properties)
		marks[spec.KeyName] = fmt.Sprint("other", i)
		w.box.OCM.Plant(ocmsim.Planted{Name: marks[spec.KeyName], Properties: marks})
	}
}

// BenchmarkCommands times the short commands in accounts of two sizes, at 50 ms a call.
func BenchmarkCommands(b *testing.B) {
	for _, clusters := range []int{10, 1000} {
		w := newWorld(b, sandbox.Options{Scenario: "quick", Speed: 10, Latency: 50 * time.Millisecond})
		w.populate(clusters)
		for _, args := range [][]string{
			{"version"}, {"list"}, {"describe", "ci"}, {"logs", "ci"}, {"kubeconfig", "ci"},
			{"extend", "ci", "--ttl", "1h"}, {"doctor"}, {"down", "absent"},
		} {
			b.Run(fmt.Sprint(args[0], "/", clusters), func(b *testing.B) {
				for b.Loop() {
					p := w.Start(args...)
					b.ReportMetric(p.PeakMiB(), "peak-MiB")
					p.Wait().Expect(0)
				}
			})
		}
	}
}
