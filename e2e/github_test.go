package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/sandbox/ocmsim"
	"github.com/rosebed/rosebed/internal/testbed"
)

func TestGithubActionGivesAClusterAndTakesItBack(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	j := newGithubJob(t, w.Machine, "version=4.20", "machine-type=m5.2xlarge", "artifacts=evidence")
	log := j.main().Wait().Expect(0)
	outputs := j.values("GITHUB_OUTPUT")
	for name := range j.action.Outputs {
		if outputs[name] == "" {
			t.Errorf("no output %s in %v", name, outputs)
		}
	}
	if !strings.HasPrefix(outputs["version"], "4.20.") || slurp(t, j.Path("evidence", "junit.xml")) == "" {
		t.Errorf("the inputs did not reach rosebed: %v", outputs)
	}
	kubeconfig := j.values("GITHUB_ENV")["KUBECONFIG"]
	w.wantHealthy(kubeconfig)

	summary := j.wantSummary(outputs["name"], "PHASE", "control plane", "operators")
	_, token, _ := strings.Cut(slurp(t, kubeconfig), "token: ")
	for _, secret := range []string{strings.TrimSpace(token), w.box.Getenv("ROSA_TOKEN")} {
		all := log.Stdout + log.Stderr + summary + slurp(t, j.file("GITHUB_OUTPUT"))
		if !strings.Contains(all, "::add-mask::"+secret+"\n") || strings.Count(all, secret) != 1 {
			t.Errorf("%.8s… should appear once, to be masked", secret)
		}
	}
	j.post().Expect(0)
	w.wantEmpty()
}

func TestGithubActionGivesLaterStepsTheTestUsers(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	j := newGithubJob(t, w.With("ROSEBED_USERS=dev"))
	log := j.main().Wait().Expect(0)
	dir := j.values("GITHUB_ENV")["ROSEBED_USERS_DIR"]
	if whoami(t, dir+"/dev.kubeconfig") != "dev" || !strings.Contains(log.Stdout+log.Stderr, "::add-mask::"+slurp(t, dir+"/dev.password")) {
		t.Errorf("%s has no working kubeconfig, or the password is not masked", dir)
	}
	j.post().Expect(0)
	w.wantEmpty()
}

func TestGithubActionsKubeconfigIsOpenToDockerActions(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	j := newGithubJob(t, w.Machine)
	j.main().Wait().Expect(0)
	kubeconfig := j.values("GITHUB_ENV")["KUBECONFIG"]
	unguessable := filepath.Dir(kubeconfig)
	unlistable := filepath.Dir(unguessable)
	if filepath.Dir(unlistable) != j.temp {
		t.Fatalf("%s is not under RUNNER_TEMP", kubeconfig)
	}
	for path, forOthers := range map[string]os.FileMode{kubeconfig: 0o4, unguessable: 0o5, unlistable: 0o1} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o7 != forOthers {
			t.Errorf("other users should have the rights %o on %s: %v, %v", forOthers, path, info.Mode(), err)
		}
	}

	arguments := testbed.Start(t, j.Command(testbed.Program(t, "ps"), "-ww", "-o", "args=", "-p", j.values("GITHUB_STATE")["holder"]))
	if shown := arguments.Wait().Expect(0, "github up").Stdout; strings.Contains(shown, filepath.Base(unguessable)) {
		t.Errorf("any user of the machine can see where the kubeconfig is: %s", shown)
	}

	private := newGithubJob(t, w.With("ROSEBED_KUBECONFIG=mine"))
	private.main().Wait().Expect(0)
	if info, err := os.Stat(w.Path("mine")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("a file that the user named should stay private: %v, %v", info, err)
	}
}

func TestGithubActionTearsDownWhateverLaterStepsDid(t *testing.T) {
	t.Parallel()
	for name, laterStep := range map[string]func(w world) []string{
		"configure-aws-credentials cleaned up": func(world) []string {
			return []string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_SESSION_TOKEN=", "AWS_REGION=", "AWS_DEFAULT_REGION="}
		},
		"another login and owner": func(w world) []string {
			return []string{"ROSA_TOKEN=" + w.box.OCM.Token(ocmsim.Stranger), "ROSEBED_OWNER=other", "AWS_PROFILE=none", "HOME=/nowhere"}
		},
		"a checkout replaced the settings": func(w world) []string {
			w.Write("ci.yaml", "owner: [")
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := quickWorld(t)
			w.Write("ci.yaml", slurp(t, w.box.Getenv("ROSEBED_CONFIG"))+"owner: team\n")
			j := newGithubJob(t, w.Machine, "config=ci.yaml")
			j.main().Wait().Expect(0)
			j.Machine = j.With(laterStep(w)...)
			j.post().Expect(0, "nothing of it is left")
			w.wantEmpty()
		})
	}
}

func TestGithubActionDeletesItsClusterOnceTheAWSSessionHasEnded(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	j := newGithubJob(t, w.Machine)
	j.main().Wait().Expect(0)
	w.fault("aws=403,code=ExpiredToken")
	j.post().Expect(0, "rosebed reap --apply")
	if len(w.live()) > 0 {
		t.Errorf("still billing: %v", w.live())
	}
}

// The runner cancels a step with SIGINT, then SIGTERM, and then SIGKILL, each to the step's own process.
func TestGithubActionTearsDownACancelledJob(t *testing.T) {
	t.Parallel()
	for name, cancel := range map[string]func(*githubJob, *testbed.Process){
		"in time": func(_ *githubJob, step *testbed.Process) { step.Signal(os.Interrupt).Wait().Expect(130) },
		"killed during its rollback": func(_ *githubJob, step *testbed.Process) {
			step.Signal(os.Interrupt).Signal(syscall.SIGTERM).Signal(os.Kill).Wait()
		},
		"killed with all its processes": func(j *githubJob, step *testbed.Process) {
			j.killHolder()
			step.Signal(os.Kill).Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sandbox.Options{Scenario: "stuck-install"})
			j := newGithubJob(t, w.Machine, "name=chosen", "keep-on-failure=1h")
			cancel(j, j.main().Await("state: installing"))
			j.status = "cancelled"
			j.post().Expect(0)
			w.wantEmpty()
		})
	}
}

func TestGithubActionsLeaseLapsesWithItsRunner(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	w := quickWorld(t)
	j := newGithubJob(t, w.Machine, "name=lost")
	worker := w.Write("Runner.Worker", "#!/bin/sh\n\"$@\" && echo the tests run && read -r never\n")
	waitMust(t, os.Chmod(worker, 0o700))
	waitMust(t, syscall.Mkfifo(w.Path("idle"), 0o600))
	running := j.step(j.Machine, j.action.Runs.Main, "/bin/sh", "-c", `exec "$@" <>idle`, "sh", worker).Await("the tests run")

	renewals := w.box.Count("PATCH /clusters/{id}")
	testbed.Eventually(t, "two renewals", func() bool { return w.box.Count("PATCH /clusters/{id}") >= renewals+2 })
	w.elsewhere().Run("down", "lost").Expect(2, "is in use")

	running.Signal(os.Kill).Wait()
	testbed.Eventually(t, "a reap to take the cluster", func() bool {
		w.OK("reap", "--apply")
		return len(w.live()) == 0
	})
}

func TestGithubActionKeepsAFailedJobsCluster(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	newGithubJob(t, w.Machine, "keep-on-failure=2 hours").main().Wait().Expect(2, "keep-on-failure")
	passed := newGithubJob(t, w.Machine, "keep-on-failure=2h")
	passed.main().Wait().Expect(0)
	passed.post().Expect(0)
	w.wantEmpty()

	failed := newGithubJob(t, w.Machine, "keep-on-failure=2h")
	failed.main().Wait().Expect(0)
	failed.status = "failure"
	failed.post().Expect(0, "The cluster is kept until")
	if lease := w.live()[0].Properties; lease["rosebed_hold"] != "" {
		t.Errorf("the lease is still held, and so will lapse: %v", lease)
	}
	pasteHints(w.elsewhere(), failed.wantSummary("is kept"))
	w.wantEmpty()
}

// pasteHints runs the commands that are printed for a kept cluster, as a user would.
func pasteHints(m *testbed.Machine, printed string) {
	hints := regexp.MustCompile(`(?m)^ +(export KUBECONFIG=.*|rosebed down .*)$`).FindAllString(printed, -1)
	script := strings.Join(hints, `; test -s "$KUBECONFIG"; echo reached;`)
	m.Shell(script).Expect(0, "reached")
}

func TestGithubActionWithAPool(t *testing.T) {
	t.Parallel()
	w := newPoolWorld(t, poolQuick, "size: 1")
	claims := func() int { return len(w.until("its status", func(poolState) bool { return true }).Claims) }
	queued := newGithubJob(t, w.job, "pool=ci", "ready=none")
	queued.main().Wait().Expect(0)
	before := claims()
	queued.post().Expect(0, "is released")
	if before != 1 || claims() != 0 {
		t.Errorf("the pool had %d claims, and has %d after the post step", before, claims())
	}

	w.serve()
	failed := newGithubJob(t, w.job, "pool=ci", "keep-on-failure=1h")
	failed.main().Wait().Expect(0)
	failed.status = "failure"
	pasteHints(w.job, failed.post().Expect(0, "The cluster is kept until").Stdout)
	w.finish()
}

func TestGithubActionGivesNoticeForALaterStep(t *testing.T) {
	t.Parallel()
	w := newPoolWorld(t, poolQuick, "size: 0")
	w.serve()
	early := newGithubJob(t, w.job, "name=pr-1", "pool=ci", "ready=none", "need-in=10m", "priority=high", "label=team=red")
	early.main().Wait().Expect(0)
	testbed.Eventually(t, "a cluster for the notice", func() bool { return len(w.box.OCM.Clusters()) > 0 })

	later := newGithubJob(t, w.job, "name=pr-1", "pool=ci")
	later.main().Wait().Expect(0)
	w.wantHealthy(later.values("GITHUB_ENV")["KUBECONFIG"])
	if announced, taken := early.values("GITHUB_OUTPUT")["lease"], later.values("GITHUB_OUTPUT")["lease"]; announced != taken {
		t.Errorf("the notice was the lease %s, and the later step got %s", announced, taken)
	}
	later.post().Expect(0, "is released")
	early.post().Expect(0)
	w.job.OK("pool", "cost", "--by", "team,priority").Expect(0, "red", "high")
	w.finish()
}

func TestGithubActionSummarizesAFailure(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sandbox.Options{Scenario: "quota-error"})
	j := newGithubJob(t, w.Machine)
	if result := j.main().Wait(); result.Code == 0 || len(j.values("GITHUB_ENV")) > 0 {
		t.Errorf("the step should fail and set nothing:\n%s", result.Stderr)
	}
	j.wantSummary("got no cluster", "OCM3042")
	j.post().Expect(0)
	w.wantEmpty()
}

func TestGithubActionDeletesOnlyWhatItsJobHolds(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	for _, job := range []struct {
		inputs     []string
		code, live int
	}{
		{[]string{"teardown=later"}, 2, 0},
		{[]string{"name=--help"}, 2, 0},
		{[]string{"name=shared", "ready=none", "teardown=never"}, 0, 1},
		{[]string{"name=shared"}, 2, 1},
		{[]string{"name=shared", "adopt=true", "teardown=no-wait"}, 0, 0},
	} {
		j := newGithubJob(t, w.elsewhere(), job.inputs...)
		j.main().Wait().Expect(job.code)
		j.post().Expect(0)
		if len(w.live()) != job.live {
			t.Errorf("after a job with %v the clusters are %v", job.inputs, w.live())
		}
	}
}

func TestGithubActionReportsAFailedTeardown(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sandbox.Options{Scenario: "stuck-uninstall"})
	j := newGithubJob(t, w.With("ROSEBED_DOWN_TIMEOUT=100ms"), "ready=none")
	j.main().Wait().Expect(0)
	j.post().Expect(0, "::error title=rosebed::", "may still be billing")
}

// The action's source is a small program here, since building all of rosebed for other settings takes minutes.
func TestGithubExamplesRunOnlyPinnedCode(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob(filepath.Join(testbed.Root(), "deploy", "github", "examples", "*"))
	commit := regexp.MustCompile(`^[0-9a-f]{40}$`)
	for _, file := range append(files, filepath.Join(testbed.Root(), "docs", "github-actions.md")) {
		fetched := regexp.MustCompile(`(?:uses: |repository: )([^@\s]+)(?:@|\s+ref: )?(\S*)`).FindAllStringSubmatch(slurp(t, file), -1)
		if len(fetched) == 0 {
			t.Errorf("%s uses no action", file)
		}
		for _, code := range fetched {
			if !commit.MatchString(strings.Trim(code[2], `"`)) || code[1] == "rosebed/rosebed" {
				t.Errorf("%s gives cloud keys to code that may change, or that nobody has published: %s", file, code[0])
			}
		}
	}
}

func TestGithubWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	own, _ := filepath.Glob(filepath.Join(testbed.Root(), ".github", "workflows", "*"))
	examples, _ := filepath.Glob(filepath.Join(testbed.Root(), "deploy", "github", "examples", "*"))
	if len(own) == 0 || len(examples) == 0 {
		t.Fatal("the workflows are missing")
	}
	// actionlint checks inputs and outputs only against an action in the repository.
	m := testbed.NewMachine(t)
	ownAction := regexp.MustCompile(`your-org/rosebed@\w+`)
	m.Write(".git/HEAD", "")
	m.Write("action.yml", slurp(t, filepath.Join(testbed.Root(), "action.yml")))
	m.Write("deploy/github/main.mjs", "")
	m.Write("deploy/github/post.mjs", "")
	for _, path := range append(own, examples...) {
		m.Write(".github/workflows/"+filepath.Base(path), ownAction.ReplaceAllString(slurp(t, path), "./"))
	}
	testbed.Start(t, m.Command(testbed.Program(t, "actionlint"))).Wait().Expect(0)
}
