package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rosebed/rosebed/internal/testbed"
)

func goEnv(t testing.TB, name string) string {
	return strings.TrimSpace(testbed.Start(t, exec.Command("go", "env", name)).Wait().Expect(0).Stdout)
}

// runnerWithGo is m with Go on its PATH, and no rosebed.
func runnerWithGo(t testing.TB, m *testbed.Machine) *testbed.Machine {
	return m.With("PATH="+goEnv(t, "GOROOT")+"/bin:/usr/bin:/bin", "GOPROXY=off")
}

// tinyAction is the action's scripts beside a rosebed that only prints a text. It returns their folder.
func tinyAction(t *testing.T, prints string) string {
	m := testbed.NewMachine(t)
	waitMust(t, os.CopyFS(m.Path("action", "deploy", "github"), os.DirFS(filepath.Join(testbed.Root(), "deploy", "github"))))
	m.Write("action/go.mod", "module example.test/rosebed\n\ngo 1.26\n")
	m.Write("action/cmd/rosebed/main.go", fmt.Sprintf(`package main; func main() { println(%q) }`, prints))
	m.Write("go.work", "go 1.26\n")
	return m.Path("action")
}

func (j *githubJob) wantRosebedOnPath() {
	j.t.Helper()
	if _, err := os.Stat(filepath.Join(strings.TrimSpace(slurp(j.t, j.file("GITHUB_PATH"))), "rosebed")); err != nil {
		j.t.Errorf("later steps will not find rosebed: %v", err)
	}
}

func TestGithubActionBuildsUnderAnyGoSettings(t *testing.T) {
	t.Parallel()
	m := runnerWithGo(t, testbed.NewMachine(t))
	ownSettings := m.Write("go-settings", "GOARCH=s390x\nGOCACHE="+goEnv(t, "GOCACHE")+"\n")
	j := newGithubJob(t, m.With("GOENV="+ownSettings,
		"GOTOOLCHAIN=go1.21.0", "GOFLAGS=-mod=vendor -race", "GOOS=windows", "GO111MODULE=off", "GOEXPERIMENT=unknown"))
	j.source = tinyAction(t, "this build runs")
	j.main().Wait().Expect(0, "this build runs")
	j.wantRosebedOnPath()
}

func TestGithubActionKeepsABuildOnlyForItsCommit(t *testing.T) {
	t.Parallel()
	m := runnerWithGo(t, testbed.NewMachine(t, "GOCACHE="+goEnv(t, "GOCACHE")))
	first, second := strings.Repeat("a", 40), strings.Repeat("b", 40)
	for _, job := range []struct{ ref, source, runs string }{
		{first, "build one", "build one"},
		{first, "never built", "build one"},
		{second, "build two", "build two"},
		{"main", "build three", "build three"},
		{"main", "build four", "build four"},
	} {
		j := newGithubJob(t, m.With("GITHUB_ACTION_REF="+job.ref), "keep-build-in=kept builds")
		j.source = tinyAction(t, job.source)
		printed := j.main().Wait().Expect(0, job.runs).Stdout
		j.wantRosebedOnPath()
		if warned := strings.Contains(printed, "::warning::"); warned != (job.ref == "main") {
			t.Errorf("at %s the action printed %q", job.ref, printed)
		}
	}
}

// BenchmarkActionBuild times a warm claim through the Action on a runner that lacks rosebed and has compiled nothing:
// that of the first job, and that of one which finds the build kept. Go's modules are downloaded already.
func BenchmarkActionBuild(b *testing.B) {
	w := newPoolWorld(b, poolQuick, "size: 2")
	w.serve()
	w.until("two warm clusters", func(p poolState) bool { return p.Warm == 2 })
	runner := runnerWithGo(b, w.job).With("GOMODCACHE="+goEnv(b, "GOMODCACHE"), "GITHUB_ACTION_REF="+strings.Repeat("a", 40))
	for _, name := range []string{"first", "kept"} {
		job := newGithubJob(b, runner.With("GOCACHE="+b.TempDir()), "pool=ci", "keep-build-in=builds")
		b.ReportMetric(timed(func() { job.main().Wait().Expect(0) }).length().Seconds(), "s-"+name)
		job.post().Expect(0)
	}
	b.ReportMetric(0, "ns/op")
}
