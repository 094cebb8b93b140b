package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/rosebed/rosebed/internal/testbed"
)

// githubJob runs the steps of action.yml as https://github.com/actions/runner does. A post step gets
// the job's variables as they are by then, its inputs evaluated anew, and the state of its main step.
type githubJob struct {
	// Machine has the job's variables. A test changes them as a step between would.
	*testbed.Machine
	t testing.TB
	// source is where the runner has put the action's repository.
	source string
	// status is that of the job so far.
	status string
	inputs map[string]string
	action struct {
		Inputs  map[string]struct{ Default string }
		Outputs map[string]struct{}
		Runs    struct {
			Main, Post string
			PostIf     string `json:"post-if"`
		}
	}
	// temp is RUNNER_TEMP, which also holds the files that steps write to.
	temp string
}

// newGithubJob takes the step's inputs as NAME=VALUE.
func newGithubJob(t testing.TB, m *testbed.Machine, inputs ...string) *githubJob {
	j := &githubJob{t: t, source: testbed.Root(), status: "success", inputs: map[string]string{}, temp: t.TempDir()}
	if err := yaml.Unmarshal([]byte(slurp(t, filepath.Join(j.source, "action.yml"))), &j.action); err != nil {
		t.Fatal(err)
	}
	if j.action.Runs.PostIf != "always()" {
		t.Fatal("the post step must always run")
	}
	env := []string{"GITHUB_ACTIONS=true", "RUNNER_TEMP=" + j.temp}
	for _, file := range []string{"GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_STATE", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"} {
		waitMust(t, os.WriteFile(j.file(file), nil, 0o600))
		env = append(env, file+"="+j.file(file))
	}
	for name, input := range j.action.Inputs {
		j.inputs[name] = input.Default
	}
	for _, input := range inputs {
		name, value, _ := strings.Cut(input, "=")
		if _, ok := j.inputs[name]; !ok {
			t.Fatalf("the action has no input %s", name)
		}
		j.inputs[name] = value
	}
	j.Machine = m.With(env...)
	// When a job ends, the runner kills the processes that it left.
	t.Cleanup(j.killHolder)
	return j
}

func (j *githubJob) file(name string) string { return filepath.Join(j.temp, name) }

// step starts one of the action's scripts, under the programs in parents.
func (j *githubJob) step(m *testbed.Machine, script string, parents ...string) *testbed.Process {
	for name, value := range j.inputs {
		m = m.With("INPUT_" + strings.ToUpper(name) + "=" + strings.ReplaceAll(value, "${{ job.status }}", j.status))
	}
	command := slices.Concat(parents, []string{testbed.Program(j.t, "node"), filepath.Join(j.source, script)})
	return testbed.Start(j.t, m.Command(command[0], command[1:]...))
}

func (j *githubJob) main() *testbed.Process { return j.step(j.Machine, j.action.Runs.Main) }

func (j *githubJob) post() testbed.Result {
	m := j.Machine
	for key, value := range j.values("GITHUB_STATE") {
		m = m.With("STATE_" + key + "=" + value)
	}
	return j.step(m, j.action.Runs.Post).Wait()
}

// killHolder ends the rosebed that the main step left running, if it still runs in this job's folder.
func (j *githubJob) killHolder() {
	holder := j.values("GITHUB_STATE")["holder"]
	commandLine, _ := os.ReadFile("/proc/" + holder + "/cmdline")
	if id, err := strconv.Atoi(holder); err == nil && strings.Contains(string(commandLine), j.temp) {
		_ = syscall.Kill(id, syscall.SIGKILL)
	}
}

// values reads one of the runner's files, of KEY=VALUE and KEY<<DELIMITER entries.
func (j *githubJob) values(file string) map[string]string {
	values := map[string]string{}
	for rest := slurp(j.t, j.file(file)); rest != ""; {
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
	summary := slurp(j.t, j.file("GITHUB_STEP_SUMMARY"))
	for _, text := range texts {
		if !strings.Contains(summary, text) {
			j.t.Errorf("the summary lacks %q:\n%s", text, summary)
		}
	}
	return summary
}
