package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/testbed"
)

// githubJob runs the steps of action.yml as the runner does.
type githubJob struct {
	*testbed.Machine
	t      *testing.T
	action struct {
		Inputs  map[string]struct{ Default string }
		Outputs map[string]struct{}
		Runs    struct {
			Main, Post string
			PostIf     string `json:"post-if"`
		}
	}
}

// newGithubJob takes the step's inputs as NAME=VALUE.
func newGithubJob(t *testing.T, m *testbed.Machine, inputs ...string) *githubJob {
	j := &githubJob{t: t}
	if err := yaml.Unmarshal([]byte(slurp(t, filepath.Join(testbed.Root(), "action.yml"))), &j.action); err != nil || j.action.Runs.PostIf != "always()" {
		t.Fatalf("action.yml must parse, and always run its post step: %v", err)
	}
	env := []string{"GITHUB_ACTIONS=true", "RUNNER_TEMP=" + t.TempDir()}
	for _, file := range []string{"GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_STATE", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"} {
		env = append(env, file+"="+m.Write(file, ""))
	}
	for name, input := range j.action.Inputs {
		env = append(env, "INPUT_"+strings.ToUpper(name)+"="+input.Default)
	}
	for _, input := range inputs {
		name, value, _ := strings.Cut(input, "=")
		if _, ok := j.action.Inputs[name]; !ok {
			t.Fatalf("the action has no input %s", name)
		}
		env = append(env, "INPUT_"+strings.ToUpper(name)+"="+value)
	}
	j.Machine = m.With(env...)
	return j
}

func (j *githubJob) node(m *testbed.Machine, script string) *testbed.Process {
	cmd := m.Command(testbed.Program(j.t, "node"), filepath.Join(testbed.Root(), script))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return testbed.Start(j.t, cmd)
}

func (j *githubJob) main() *testbed.Process { return j.node(j.Machine, j.action.Runs.Main) }

func (j *githubJob) post() testbed.Result {
	m := j.Machine
	for key, value := range j.values("GITHUB_STATE") {
		m = m.With("STATE_" + key + "=" + value)
	}
	return j.node(m, j.action.Runs.Post).Wait()
}

// values reads one of the runner's files, of KEY=VALUE and KEY<<DELIMITER entries.
func (j *githubJob) values(file string) map[string]string {
	values := map[string]string{}
	for rest := slurp(j.t, j.Path(file)); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if key, value, ok := strings.Cut(line, "="); ok {
			values[key] = value
		} else {
			key, delimiter, _ := strings.Cut(line, "<<")
			values[key], rest, _ = strings.Cut(rest, "\n"+delimiter+"\n")
		}
	}
	return values
}

func (j *githubJob) wantSummary(texts ...string) string {
	j.t.Helper()
	summary := slurp(j.t, j.Path("GITHUB_STEP_SUMMARY"))
	for _, text := range texts {
		if !strings.Contains(summary, text) {
			j.t.Errorf("the summary lacks %q:\n%s", text, summary)
		}
	}
	return summary
}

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
		all := log.Stdout + log.Stderr + summary + slurp(t, j.Path("GITHUB_OUTPUT"))
		if !strings.Contains(all, "::add-mask::"+secret+"\n") || strings.Count(all, secret) != 1 {
			t.Errorf("%.8s… should appear once, to be masked", secret)
		}
	}
	j.post().Expect(0)
	w.wantEmpty()
}

func TestGithubActionTearsDownACancelledJob(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sandbox.Options{Scenario: "stuck-install"})
	cancelled := newGithubJob(t, w.Machine)
	cancelled.main().Await("state: installing").Signal(os.Interrupt).Wait().Expect(130)
	cancelled.post().Expect(0)
	w.wantEmpty()

	for _, name := range []string{"", "chosen"} {
		killed := newGithubJob(t, w.elsewhere(), "name="+name)
		step := killed.main().Await("state: installing")
		if err := syscall.Kill(-step.Cmd.Process.Pid, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		if step.Wait(); len(w.live()) != 1 {
			t.Fatalf("the killed step should have left its cluster: %v", w.live())
		}
		killed.post().Expect(0)
		w.wantEmpty()
	}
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
		if j.post().Expect(0); len(w.live()) != job.live {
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

func TestGithubActionBuildsRosebedWhenItIsMissing(t *testing.T) {
	t.Parallel()
	testbed.Peer(t, "ROSEBED_THOROUGH")
	w := quickWorld(t)
	goEnv := testbed.Start(t, exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE")).Wait().Expect(0).Stdout
	paths := strings.Split(goEnv, "\n")
	j := newGithubJob(t, w.With("PATH="+paths[0]+"/bin:/usr/bin:/bin", "GOCACHE="+paths[1], "GOMODCACHE="+paths[2], "GOPROXY=off"), "ready=none")
	j.main().Wait().Expect(0)
	if _, err := os.Stat(filepath.Join(strings.TrimSpace(slurp(t, j.Path("GITHUB_PATH"))), "rosebed")); err != nil {
		t.Errorf("later steps will not find rosebed: %v", err)
	}
	j.post().Expect(0)
	w.wantEmpty()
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
	m.Write(".git/HEAD", "")
	m.Write("action.yml", slurp(t, filepath.Join(testbed.Root(), "action.yml")))
	m.Write("deploy/github/main.mjs", "")
	m.Write("deploy/github/post.mjs", "")
	for _, path := range append(own, examples...) {
		m.Write(".github/workflows/"+filepath.Base(path), strings.ReplaceAll(slurp(t, path), "rosebed/rosebed@main", "./"))
	}
	testbed.Start(t, m.Command(testbed.Program(t, "actionlint"))).Wait().Expect(0)
}
