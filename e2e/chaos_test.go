package e2e

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/testbed"
)

// chaosShare is the part of the cases that runs. ROSEBED_THOROUGH, which CI
// sets, runs them all.
func chaosShare() float64 {
	if os.Getenv("ROSEBED_THOROUGH") != "" {
		return 1
	}
	return 0.08
}

var chaosCommands = []string{"up", "run", "down"}

// chaosWorld is ready for the command, on clusters that leave all they can.
func chaosWorld(t *testing.T, command string) world {
	scenario := testbed.NewMachine(t).Write("leaky.yaml", `format: 1
base: quick
leftovers: [load-balancer, classic-load-balancer, target-group, vpc-endpoint, volume, snapshot, security-group, instance]
`)
	w := newWorld(t, sandbox.Options{Scenario: scenario})
	if command == "down" {
		w.up("ci", "--ready", "none")
		testbed.Eventually(t, "the install", func() bool { return w.live()[0].State == "ready" })
	}
	return w
}

// chaosPoint is the nth call of an operation. Calls made side by side have no
// fixed order among all calls, but each operation's count is fixed.
type chaosPoint struct {
	operation string
	n         int
}

func chaosPoints(t *testing.T, command string) (points []chaosPoint) {
	w := chaosWorld(t, command)
	before := len(w.box.Calls())
	w.OK(command, "ci")
	counts := map[string]int{}
	for _, call := range w.box.Calls()[before:] {
		counts[call.Service+":"+call.Operation]++
	}
	for _, operation := range slices.Sorted(maps.Keys(counts)) {
		// Only polls come more often, and those after the first few are alike.
		for n := range min(counts[operation], 9) {
			points = append(points, chaosPoint{operation, n + 1})
		}
	}
	return points
}

func TestNothingIsLeftWhicheverCallFails(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(2027, 1))
	for _, command := range chaosCommands {
		for _, point := range chaosPoints(t, command) {
			for _, fate := range []string{"refused", "reply lost", "killed"} {
				byReap := random.IntN(2) == 0
				if random.Float64() >= chaosShare() {
					continue
				}
				t.Run(fmt.Sprint(command, " ", point, " ", fate), func(t *testing.T) {
					t.Parallel()
					w := chaosWorld(t, command)
					chaosAt(w, command, point, fate)
					chaosCleanUp(w, byReap)
				})
			}
		}
	}
}

func chaosAt(w world, command string, point chaosPoint, fate string) {
	var mu sync.Mutex
	var process *testbed.Process
	seen := 0
	mu.Lock()
	w.box.SetHook(func(_ context.Context, call sandbox.Call) sandbox.Action {
		mu.Lock()
		defer mu.Unlock()
		if !call.Is(point.operation) {
			return sandbox.Pass
		}
		switch seen++; {
		case seen != point.n:
			return sandbox.Pass
		case fate == "refused":
			return sandbox.Deny
		case fate == "killed":
			process.Signal(os.Kill)
		}
		return sandbox.DropAfter
	})
	process = w.Start(command, "ci")
	mu.Unlock()
	process.Wait()
	w.box.SetHook(nil)
}

func TestNothingIsLeftAfterAKillAtAnyMoment(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(2027, 2))
	for _, command := range chaosCommands {
		for i := range int(40 * chaosShare()) {
			after := time.Duration(random.Int64N(int64(600 * time.Millisecond)))
			t.Run(fmt.Sprint(command, " ", after), func(t *testing.T) {
				t.Parallel()
				w := chaosWorld(t, command)
				process := w.Start(command, "ci")
				time.Sleep(after)
				process.Signal(os.Kill).Wait()
				chaosCleanUp(w, i%2 == 0)
			})
		}
	}
}

// chaosCleanUp cleans up from a machine without local state, and wants nothing left
// but an OIDC config that nothing of ours ever pointed to, which reap must report.
func chaosCleanUp(w world, byReap bool) {
	w.t.Helper()
	there := w.elsewhere()
	// This call also lets those of a killed process arrive.
	there.OK("list")
	if byReap {
		for _, c := range w.live() {
			w.box.OCM.SetProperty(c.ID, "rosebed_expires", "2020-01-01T00:00:00Z")
		}
		there.OK("reap", "--apply", "--grace", "0s")
	} else {
		there.OK("down", "ci")
	}

	left := w.box.Inventory()
	cutOff := w.box.Count("iam:Create*") == 0 || w.box.Count("POST /oidc_configs") > 1
	if len(left) == 1 && left[0].Kind == "oidc-config" && cutOff {
		if r := there.OK("reap", "--grace", "0s"); !strings.Contains(r.Stdout+r.Stderr, left[0].ID) {
			w.t.Fatalf("reap does not report the config %s:\n%s%s", left[0].ID, r.Stdout, r.Stderr)
		}
		return
	}
	w.wantEmpty()
}
