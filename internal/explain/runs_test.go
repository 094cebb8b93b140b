package explain_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/explain/report"
)

// jobLog is rosebed's log of a good install, and then the entries given.
func jobLog(name string, later ...string) string {
	var log strings.Builder
	entries := append([]string{"cluster: id" + name + " version 4.19.3 in us-east-1, created", "ready: available"}, later...)
	for minute, entry := range entries {
		fmt.Fprintf(&log, "2026-03-02T09:%02d:00Z [rosebed %s] %s\n", minute, name, entry)
	}
	return log.String()
}

// firstReleaseJUnit has the only record that the first release kept of a failed command.
const firstReleaseJUnit = `<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="rosebed job" tests="2" failures="1" errors="0" time="31">
  <testcase name="provision" classname="rosebed.infrastructure" time="10"></testcase>
  <testcase name="test" classname="rosebed.test" time="21">
    <failure type="test" message="sh exited with code 1">sh exited with code 1</failure>
  </testcase>
</testsuite>
`

func judgementOf(run report.Run) string {
	cause := "-"
	if run.Cause != nil {
		cause = run.Cause.Code
	}
	return fmt.Sprintf("%s %s %s", run.Verdict, run.Blame, cause)
}

func TestAJobIsJudgedAndBlamed(t *testing.T) {
	const log, operators, junit = "rosebed.log", "gather/clusteroperators.yaml", "junit.xml"
	well, broken := operatorYAML("dns", "True"), operatorYAML("dns", "False")
	for _, c := range []struct {
		name  string
		files map[string]string
		want  string
	}{
		{"passed", map[string]string{log: jobLog("job", "outcome: none: make exited with code 0")}, "healthy none -"},
		{"the test failed", map[string]string{log: jobLog("job", "outcome: test: make failed"), operators: well}, "failed test command-failed"},
		{
			"the cluster broke", map[string]string{log: jobLog("job", "outcome: infrastructure: make failed"), operators: broken},
			"failed infrastructure operator-unhealthy",
		},
		{"nothing was seen", map[string]string{log: jobLog("job", "outcome: unknown: make failed")}, "failed unknown command-failed"},
		{
			"only the dump knows", map[string]string{log: jobLog("job", "outcome: unknown: make failed"), operators: broken},
			"failed infrastructure operator-unhealthy",
		},
		{"the cluster was deleted", map[string]string{log: jobLog("job", "lost: the cluster was deleted")}, "failed infrastructure lease-lost"},
		{
			"the limit passed", map[string]string{log: jobLog("job", "expired: the lease ended", "outcome: infrastructure: make was stopped")},
			"failed infrastructure lease-expired",
		},
		{"the first release, no dump", map[string]string{log: jobLog("job"), junit: firstReleaseJUnit}, "failed unknown command-failed"},
		{
			"the first release, a healthy dump", map[string]string{log: jobLog("job"), junit: firstReleaseJUnit, operators: well},
			"failed test command-failed",
		},
		{
			"the first release, a broken dump", map[string]string{log: jobLog("job"), junit: firstReleaseJUnit, operators: broken},
			"failed infrastructure operator-unhealthy",
		},
	} {
		expect.Same(t, c.name, judgementOf(ofPaths(t, tree(t, c.files)).Runs[0]), c.want)
	}
}

func TestALostClusterAndTheFailedCommandAreBothNamed(t *testing.T) {
	r := ofText(t, jobLog("job", "lost: the cluster was deleted", "outcome: infrastructure: make exited with code 2"))
	expect.Contains(t, onScreen(t, r, 100, false), "FAILED", "the cluster was deleted", "command failed", "the infrastructure")
}

func TestEachRunKeepsItsVerdictAndCausesAreRanked(t *testing.T) {
	files, want := map[string]string{}, map[string]string{}
	job := func(name, ending, dnsAvailable, judgement string) {
		files[name+"/rosebed.log"] = jobLog(name, ending)
		files[name+"/gather/clusteroperators.yaml"] = operatorYAML("dns", dnsAvailable)
		want[name] = judgement
	}
	job("monday", "outcome: test: make failed", "True", "failed test command-failed")
	for _, day := range []string{"tuesday", "thursday", "friday"} {
		job(day, "outcome: infrastructure: make failed", "False", "failed infrastructure operator-unhealthy")
	}
	// These are read last, and must not hide the others.
	for _, day := range []string{"wednesday", "weekend-a", "weekend-b"} {
		job(day, "outcome: none: make passed", "True", "healthy none -")
	}
	root := tree(t, files)
	var folders []string
	for name := range maps.Keys(want) {
		folders = append(folders, filepath.Join(root, name))
	}
	for _, r := range []*report.Report{ofPaths(t, root), ofPaths(t, folders...)} {
		got, screen := map[string]string{}, onScreen(t, r, 100, false)
		for _, run := range r.Runs {
			got[run.Cluster] = judgementOf(run)
			expect.Contains(t, screen, run.Cluster)
		}
		expect.Same(t, "runs", got, want)
		expect.Same(t, "summary", r.Summary, "7 runs: 4 failed, 3 healthy")
		var causes []string
		for _, c := range r.Causes {
			causes = append(causes, fmt.Sprint(c.Code, " ", c.Runs))
		}
		expect.Same(t, "causes", causes, []string{"operator-unhealthy 3", "command-failed 1"})
	}
}

func TestTheCommandsFailureIsTracedPastTheOperatorToItsPod(t *testing.T) {
	const pods = "$ oc get pods -n openshift-dns\n" + podHeader + "dns-1      0/1     CrashLoopBackOff   9          1h\n"
	r := ofPaths(t, tree(t, map[string]string{
		"rosebed.log": jobLog("job", "outcome: infrastructure: make failed"), "pods.txt": pods,
		"clusteroperators.yaml": operatorYAML("dns", "False"),
	}))
	expect.Same(t, "cause", finding(t, r, "command-failed").CausedBy, "crash-loop")
}
