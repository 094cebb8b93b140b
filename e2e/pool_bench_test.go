package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/pool"
	"github.com/rosebed/rosebed/internal/pool/claim"
	"github.com/rosebed/rosebed/internal/pool/pooltest"
	"github.com/rosebed/rosebed/internal/pool/store/local"
	"github.com/rosebed/rosebed/internal/retry"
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

// An organisation is pools that keep spares between them, on a large account.
type organisation struct{ pools, spares int }

var smallOrganisation, largeOrganisation = organisation{pools: 3, spares: 20}, organisation{pools: 30, spares: 200}

const organisationMaxSize = 12

// account is one whose installs take under a second.
func (organisation) account(b *testing.B, latency time.Duration) world {
	w := newWorld(b, sandbox.Options{Scenario: "quick", Speed: 100, Account: sandbox.AccountLarge, Latency: latency})
	// The sandbox's timeouts are for one install at a time.
	w.Machine = w.With("ROSEBED_TIMEOUT=75m", "ROSEBED_INSTALL_TIMEOUT=45m", "ROSEBED_HEALTH_TIMEOUT=25m", "ROSEBED_DOWN_TIMEOUT=45m",
		"ROSEBED_POLL=500ms", "ROSEBED_TIME_SCALE=20")
	return w
}

// pool names the pool that the nth job asks.
func (o organisation) pool(n int) string { return fmt.Sprint("team-", n%o.pools) }

// manifest has each pool as format writes it, given its name and its sizes.
func (o organisation) manifest(format func(name, spec string) string) (manifest string) {
	for i := range o.pools {
		manifest += format(o.pool(i), fmt.Sprintf("size: %d, maxSize: %d, maxConcurrent: 1", (o.spares+i)/o.pools, organisationMaxSize))
	}
	return manifest
}

// awaitFull returns once the pools have all their spares. It gives up only on pools that stop filling.
func (o organisation) awaitFull(b *testing.B, warm func() int) {
	for have := warm(); have < o.spares; have = warm() {
		testbed.Eventually(b, "more warm clusters", func() bool {
			time.Sleep(time.Second)
			return warm() > have
		})
	}
}

// onOneMachine returns the pools, full, and their server.
func (o organisation) onOneMachine(b *testing.B, account world) (poolWorld, *testbed.Process) {
	w := poolWorld{world: account, job: testbed.NewMachine(b, "HOME="+account.Home)}
	w.job.OK("pool", "apply", "-f", w.Write("pools.yaml", o.manifest(namedPool)))
	server := w.serve()
	o.awaitFull(b, w.countWarm)
	return w, server
}

func (w poolWorld) countWarm() int {
	snapshot, err := local.Open(w.storeDir()).Load(w.t.Context())
	waitMust(w.t, err)
	return pool.Count(nil, snapshot.Clusters).Warm
}

// BenchmarkPoolOrganisation makes 500 claims at once, while the server is killed again and again. The claimants
// are this process's goroutines, which use the store's file and the clusters as `up` does.
func BenchmarkPoolOrganisation(b *testing.B) {
	const claims, killEvery = 500, 25
	for b.Loop() {
		o := largeOrganisation
		w, server := o.onOneMachine(b, o.account(b, 0))
		got, store := make(chan string), local.Open(w.storeDir())
		direct := &claim.Direct{Store: store, API: pool.Kubernetes{}, Served: func() bool { return true }}
		client := &claim.Client{Store: store, Retry: retry.Default, Direct: direct}
		for i := range claims {
			go func() {
				request := claim.Request{Pool: pool.Key{Name: o.pool(i)}}
				request.Priority = []v1alpha1.Priority{"", "high", "", "low"}[i/o.pools%4]
				id, err := claimOnce(b.Context(), client, fmt.Sprint("job-", i), request)
				if err != nil {
					b.Errorf("job %d: %v", i, err)
				}
				got <- id
			}()
		}
		holders := map[string]bool{}
		for n := 1; n <= claims; n++ {
			holders[<-got] = true
			if n%killEvery == 0 {
				server.Signal(os.Kill).Wait()
				server = w.serve()
			}
		}
		if len(holders) != claims {
			b.Errorf("%d claims got %d clusters", claims, len(holders))
		}
		// The pools drain side by side, and are then awaited.
		for i := range o.pools {
			waitMust(b, store.DeletePool(b.Context(), pool.Key{Name: o.pool(i)}))
		}
		for i := range o.pools {
			w.OK("pool", "delete", o.pool(i))
		}
		w.wantEmptyAfterKills()
		history, err := store.History(b.Context(), time.Time{})
		waitMust(b, err)
		pooltest.CheckHistory(b, history, organisationMaxSize)
		b.ReportMetric(float64(len(w.box.OCM.Clusters())), "clusters")
	}
}

// claimOnce gets a cluster, releases it and returns its id.
func claimOnce(ctx context.Context, client *claim.Client, name string, request claim.Request) (string, error) {
	held, _, err := client.Open(ctx, pool.Key{Name: name}, request)
	if err == nil {
		held, err = client.Detach(ctx, held, 0)
	}
	if err == nil {
		held, err = client.Await(ctx, held, func(*v1alpha1.ClusterClaim) bool { return true })
	}
	if err != nil {
		return "", err
	}
	return held.Status.Cluster.ID, client.Release(ctx, held)
}

// BenchmarkPoolStorm has 100 processes claim at once while the server is killed
// ten times.
func BenchmarkPoolStorm(b *testing.B) {
	for b.Loop() {
		poolStorm(b, 100, 20)
	}
}

// BenchmarkPoolPlan replays every policy, through the binary.
func BenchmarkPoolPlan(b *testing.B) {
	for _, c := range []struct{ days, perDay, maxSize int }{
		{42, 140, 0}, {365, 140, 0}, {42, 1400, 0}, {42, 1400, 20}, {365, 1400, 0}, {365, 1400, 20}, {365, 1400, 150},
	} {
		b.Run(fmt.Sprintf("%d-days-%d-a-weekday-cap-%d", c.days, c.perDay, c.maxSize), func(b *testing.B) {
			m := testbed.NewMachine(b)
			trace := m.Write("jobs.csv", poolTrace(c.days, c.perDay))
			for b.Loop() {
				plan := m.Start("pool", "plan", trace, "--html", "plan.html", "--max-size", fmt.Sprint(c.maxSize))
				b.ReportMetric(plan.PeakMiB(), "peak-MiB")
				state := plan.Wait().Expect(0).Cmd.ProcessState
				b.ReportMetric((state.UserTime() + state.SystemTime()).Seconds(), "cpu-s")
			}
		})
	}
}
