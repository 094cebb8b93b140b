package e2e

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/sandbox"
)

// BenchmarkEquipment plays the recorded installs at ten times their speed, and gives the times of life.
// All ways run at once, each in a sandbox of its own, for about five minutes.
func BenchmarkEquipment(b *testing.B) {
	const speed = 10
	parts := [][]string{
		{"--mirrors", "{source: registry.example.com/acme, mirrors: [quay.io/acme-ci]}"},
		{"--node-pools", "{name: gpu, machine-type: g5.2xlarge}"},
		{"--users", "50"},
		{"--catalogs", "{name: acme, image: quay.io/acme-ci/index:pr-12}"},
		{"--packages", "acme-operator"},
		{"--packages", "openshift-pipelines-operator-rh"},
	}
	// Each way is a series of `up` commands for one cluster.
	inSequence := [][]string{nil}
	for i := range parts {
		inSequence = append(inSequence, slices.Concat(append(parts[:i+1:i+1], []string{"--settle", "0s"})...))
	}
	var running sync.WaitGroup
	var reporting sync.Mutex
	for _, way := range []struct {
		name, scenario string
		ups            [][]string
	}{
		{"bare", "recorded-4.19", [][]string{nil}},
		{"bare", "recorded-4.20", [][]string{nil}},
		{"equipped", "recorded-4.19", [][]string{slices.Concat(parts...)}},
		{"equipped", "recorded-4.20", [][]string{slices.Concat(parts...)}},
		{"in-sequence", "recorded-4.19", inSequence},
		{"in-sequence", "recorded-4.20", inSequence},
		{"bare", "no-capacity", [][]string{nil}},
		{"bare", "slow-install", [][]string{nil}},
		{"one-user", "quick", [][]string{{"--users", "1"}}},
		{"fifty-users", "quick", [][]string{{"--users", "50"}}},
	} {
		w := newWorld(b, sandbox.Options{Scenario: way.scenario, Speed: speed})
		running.Go(func() {
			for _, args := range way.ups {
				if r := w.Run(append([]string{"up", "ci"}, args...)...); r.Code != 0 {
					b.Errorf("%s on %s exited %d:\n%s", way.name, way.scenario, r.Code, r)
					return
				}
			}
			took := speed * time.Since(w.box.OCM.Clusters()[0].Created)
			reporting.Lock()
			defer reporting.Unlock()
			b.ReportMetric(took.Seconds(), way.name+"/"+way.scenario+"-s")
		})
	}
	running.Wait()
	b.ReportMetric(0, "ns/op")
}
