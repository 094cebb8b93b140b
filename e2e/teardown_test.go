package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/testbed"
)

func TestDeletingNeedsOCMAlone(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	w.up("a")
	b := w.up("b")
	w.fault("sts=403,code=ExpiredToken")
	w.OK("extend", "a", "--ttl", "8h")
	w.OK("down", "a").Expect(0, "left to the next sweep", "ExpiredToken")
	w.elsewhere().Run("down", "b").Expect(2, "--lease "+b.Lease)
	w.wantLive(b.ID)
	if r := downOn(w.elsewhere(), "b", "--lease", b.Lease); r.State != "removed" || r.Clusters[0] != b.ID {
		t.Errorf("down gave %+v", r)
	}

	w.box.ClearFaults()
	w.OK("reap", "--apply", "--grace", "0s")
	w.wantEmpty()
}

func TestAStoreThatIsLockedForGoodStopsNoDeletion(t *testing.T) {
	t.Parallel()
	w := newPoolWorld(t, poolQuick, "size: 0")
	w.up("a", "--ready", "none")
	// This process stands for one that was stopped while it had the store's lock.
	lock := flock.New(filepath.Join(w.storeDir(), "pools.lock"))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	w.OK("down", "a").Says("claims were not looked at")
	w.wantEmpty()
}

func TestNothingUnrelatedStopsATeardown(t *testing.T) {
	t.Parallel()
	for name, obstruct := range map[string]func(w world) *testbed.Machine{
		"a bad ttl":    func(w world) *testbed.Machine { return w.With("ROSEBED_TTL=100h") },
		"a missing CA": func(w world) *testbed.Machine { return w.With("ROSEBED_CLUSTER_CA=missing.pem") },
		"a bad switch": func(w world) *testbed.Machine { return w.With("ROSEBED_VERBOSE=maybe") },
		"a bad region": func(w world) *testbed.Machine { return w.With("ROSEBED_REGION=us east") },
		"bad durations": func(w world) *testbed.Machine {
			return w.With("ROSEBED_POLL=5", "ROSEBED_RETRY_FOR=long", "ROSEBED_REQUEST_TIMEOUT=0s", "ROSEBED_DOWN_TIMEOUT=soon")
		},
		"a bad placement": func(w world) *testbed.Machine { return w.With("ROSEBED_PLACEMENTS={region: us east}") },
		"a broken file that it does not use": func(w world) *testbed.Machine {
			w.Write("rosebed.yaml", "version: [")
			return w.Machine
		},
		"a hub that is down": func(w world) *testbed.Machine {
			return w.With("ROSEBED_HUB=" + w.Write("hub", `{"apiVersion": "v1", "kind": "Config", "current-context": "hub",
				"clusters": [{"name": "hub", "cluster": {"server": "https://127.0.0.1:1"}}], "users": [{"name": "job", "user": {"token": "none"}}],
				"contexts": [{"name": "hub", "context": {"cluster": "hub", "user": "job", "namespace": "ci"}}]}`))
		},
		"a damaged store": func(w world) *testbed.Machine {
			w.Write(".local/state/rosebed/pools/pools.db", strings.Repeat("damage", 2000))
			return w.Machine
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := quickWorld(t)
			w.up("a", "--ready", "none")
			obstruct(w).OK("down", "a")
			w.wantEmpty()
		})
	}
}

func TestATeardownNamesTheMistakesThatItIgnores(t *testing.T) {
	t.Parallel()
	quickWorld(t).OK("down", "a", "--poll", "soon").Says("ignored: poll:", "--poll")
}

func TestAResultThatCannotBePrintedLeavesNoCluster(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip(err)
	}
	w := quickWorld(t)
	testbed.Start(t, w.Command("sh", "-c", "exec rosebed up a >/dev/full")).Wait().Expect(1, "print the result")
	w.wantEmpty()
}

func TestReapFinishesThoughItsReaderHasGone(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.up(name, "--ready", "none")
	}
	for _, c := range w.live() {
		w.box.OCM.SetProperty(c.ID, "rosebed_expires", "2020-01-01T00:00:00Z")
	}
	testbed.Start(t, w.Command("sh", "-c", "rosebed reap --apply 2>&1 | head -c 1")).Wait()
	w.wantEmpty()
}

func TestASignalledJobTearsDownThoughItsLogIsFull(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	unread, full, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Close()
	cmd := w.Command(testbed.Binary(t), "run", "--artifacts", "out", "--", "sh", "-c", "yes >&2 & sleep 0.2; touch filled; wait")
	cmd.Stderr = full
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer full.Close()
	testbed.Eventually(t, "the job", func() bool { _, err := os.Stat(w.Path("filled")); return err == nil })
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 143 {
		t.Errorf("it ended with %s", cmd.ProcessState)
	}
	w.wantEmpty()
}

func TestUnderNohupAHangUpIsIgnored(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	job := testbed.Start(t, w.Command("nohup", append([]string{testbed.Binary(t), "run"}, untilReleased...)...)).Await("started\n")
	before := w.live()[0].Properties["rosebed_renewed_until"]
	job.Signal(syscall.SIGHUP)
	testbed.Eventually(t, "a later renewal", func() bool {
		return len(w.live()) == 0 || w.live()[0].Properties["rosebed_renewed_until"] != before
	})
	w.Write("release", "0")
	job.Wait().Expect(0)
	w.wantEmpty()
}

func TestUnderNohupAPoolsServerGoesOn(t *testing.T) {
	t.Parallel()
	w := newPoolWorld(t, poolQuick, "size: 0")
	server := testbed.Start(t, w.Command("nohup", testbed.Binary(t), "pool", "serve", "--listen", "127.0.0.1:0"))
	server.Await("serving; metrics").Signal(syscall.SIGHUP)
	w.job.OK("up", "a", "--pool", "ci", "--timeout", "2m")
	w.finish()
}

func TestAFullDiskIsFoundBeforeTheInstall(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	// A limit on the size of files fails a write as a full disk does, and lets empty files be made.
	testbed.Start(t, w.Command("sh", "-c", `trap "" XFSZ; ulimit -f 0; exec rosebed run -- true`)).Wait().Expect(2, "cannot write")
	if len(w.box.OCM.Clusters()) > 0 {
		t.Error("a cluster was made")
	}
}

func TestAFailedCleanUpIsShownThoughTheReplacementSucceeds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sandbox.Options{Scenario: "install-error,quick", Speed: 5000, Faults: []string{"iam:DeleteRole=deny"}})
	job := startJob(w.Machine, "a").Await("cleaning up after the replaced cluster a failed")
	w.box.ClearFaults()
	w.Write("release", "0")
	job.Wait().Expect(0)
	w.wantEmpty()
}

func TestAJobWhoseClusterBreaksIsNotBlamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sandbox.Options{Scenario: "degrades-later", Speed: 200})
	untilBroken := `while rosebed wait --kubeconfig "$KUBECONFIG" --settle 0s --timeout 3s >/dev/null 2>&1; do sleep 0.2; done; exit 1`
	w.Run("run", "--artifacts", "out", "--", "sh", "-c", untilBroken).Expect(1, "the cluster is unhealthy")
	if got := junitOutcomes(t, w.Path("out", "junit.xml")); got != "provision:ok test:error:infrastructure teardown:ok" {
		t.Errorf("JUnit says %s", got)
	}
	w.OK("explain", "out", "-o", "json").Prints(`"blame": "infrastructure"`)
}

func TestALeaseOfAnotherOwnerIsNotCalledAbsent(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	made := w.up("a", "--ready", "none", "--owner", "team")
	w.Run("down", "a", "--lease", made.Lease).Expect(2, `its owner is "team"`, "--owner team")
	w.wantLive(made.ID)
}
