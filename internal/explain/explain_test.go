package explain_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/rosebed/rosebed/internal/explain"
	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/explain/report"
	"github.com/rosebed/rosebed/internal/explain/rules"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	expect.NoError(t, err)
	return string(data)
}

func collapse(s string) string { return strings.Join(strings.Fields(s), " ") }

func inputs(contents ...string) (in explain.Input) {
	for _, content := range contents {
		in.Files = append(in.Files, explain.File{Name: "input", Data: []byte(content)})
	}
	return in
}

func ofText(t testing.TB, contents ...string) *report.Report {
	t.Helper()
	r, err := explain.Explain(t.Context(), inputs(contents...))
	if err != nil {
		t.Fatalf("%v, for %.500q", err, contents)
	}
	return r
}

func ofPaths(t testing.TB, paths ...string) *report.Report {
	t.Helper()
	r, err := explain.Explain(t.Context(), explain.Input{Paths: paths})
	expect.NoError(t, err)
	return r
}

func asJSON(t testing.TB, r *report.Report) string {
	t.Helper()
	data, err := json.MarshalIndent(r, "", " ")
	expect.NoError(t, err)
	return string(data)
}

func onScreen(t testing.TB, r *report.Report, width int, all bool) string {
	t.Helper()
	var b bytes.Buffer
	expect.NoError(t, r.WriteText(&b, report.Screen{Width: width, All: all, Paint: func(_ ansi.Style, s string) string { return s }}))
	return b.String()
}

func finding(t testing.TB, r *report.Report, code string) rules.Finding {
	t.Helper()
	i := slices.IndexFunc(r.Findings, func(f rules.Finding) bool { return f.Code == code })
	if i < 0 {
		t.Fatalf("no finding %s in:\n%s", code, onScreen(t, r, 100, true))
	}
	return r.Findings[i]
}

// offsets lists each milestone as seconds after the first, with ~ if estimated.
func offsets(run report.Run) string {
	var parts []string
	for _, m := range run.Milestones {
		parts = append(parts, fmt.Sprintf("%s%.0f", map[bool]string{true: "~"}[m.Estimated], m.At.Sub(run.Milestones[0].At).Seconds()))
	}
	return strings.Join(parts, " ")
}

func TestTaskLog(t *testing.T) {
	r := ofText(t, fixture(t, "task.log"))
	expect.Same(t, "milestones", offsets(r.Runs[0]), "0 340 400 425 445 460 520 ~700 ~980 ~1150")
	expect.Same(t, "screen", onScreen(t, r, 80, false), `✓ HEALTHY  ci-lark (4.19.3) was ready after ~20m40s

  certificate        5m40s  ━━━━━━━━━━━━━━
  etcd               1m00s                ━━━
  API server           25s                   ━
  ignition             20s                    ━
  release payload      15s                     ━
  control plane      1m00s                      ━━
  login             ~3m00s                        ╍╍╍╍╍╍╍╍
  workers           ~4m40s                                ╍╍╍╍╍╍╍╍╍╍╍╍
  operators         ~2m50s                                            ╍╍╍╍╍╍╍╍

  Longest wait     operator monitoring, ~7m30s
  Lost to polling  ~1m30s after the last operator was Available

· 4 calls to the API failed after a good login

--all shows every finding in full.
`)
}

func TestHowTheTaskEnds(t *testing.T) {
	log := fixture(t, "task.log")
	upTo := func(s string) string {
		before, _, _ := strings.Cut(log, s)
		return before
	}
	const again = "Waiting for cluster to be reported as healthy... Trying again in 60s\n"
	firstTable := upTo(again)[strings.Index(log, "NAME "):]
	for _, c := range []struct {
		name, log string
		verdict   facts.Outcome
		top       string
	}{
		{"at its deadline", upTo("NAME ") + strings.Repeat(firstTable+again, 59), facts.Failed, "workers-missing"},
		{"cut off before its deadline", upTo("NAME ") + strings.Repeat(firstTable+again, 30), facts.Incomplete, "workers-missing"},
		{"at login", upTo("Waiting for cluster") + "ERROR: Failed to login the cluster.\n", facts.Failed, "login-failed"},
		{"after its dots", upTo("Waiting for cluster") + "......ERROR: API server is not ready\n", facts.Failed, "login-failed"},
		{"in OCM", upTo("2026-03-02 09:06:40") + "ERR: There was an error installing cluster 'ci-lark'\n", facts.Failed, "install-error"},
		{
			"with a code", upTo("INFO: Track") + "ERR: There was an error installing cluster 'ci-lark'\nName: ci-lark\n" +
				"ID: 2lark000000000000000000000000001\n" +
				"State: error\nProvisioning Error Code: OCM5005\nProvisioning Error Message: No such subnet\n", facts.Failed, "subnets",
		},
		{
			"before the create", upTo("INFO: Creating") + "ERR: Failed to create cluster: The billing_account_id cannot be empty\n",
			facts.Failed, "billing-account",
		},
		{"with only its tail", log[len(upTo("NAME ")):], facts.Healthy, ""},
		{"as rosa alone prints it", upTo("INFO: Check if")[strings.Index(log, "0001-"):], facts.Healthy, ""},
		{"with another program's errors", log + "ERR: the tests failed\nERROR: Failed to login the cluster.\n", facts.Healthy, ""},
	} {
		for _, form := range []string{c.log, collapse(c.log)} {
			r := ofText(t, form)
			top, _ := r.Top()
			expect.Same(t, c.name, []string{string(r.Verdict), top.Code, fmt.Sprint(len(r.Runs))}, []string{string(c.verdict), c.top, "1"})
		}
	}
}

func TestRunsAreCompared(t *testing.T) {
	log := fixture(t, "task.log")
	other := func(name, created string) string {
		return strings.NewReplacer("lark", name, "09:00:00", created).Replace(log)
	}
	r := ofText(t, log, other("hawk", "08:59:00")+other("kite", "08:56:00"), log)
	expect.Same(t, "runs", len(r.Runs), 3)
	c := r.Comparison[0]
	expect.Same(t, "the first phase", fmt.Sprint(c.Phase, c.Runs, c.MedianSeconds, c.WorstSeconds, " ", c.WorstCluster),
		"certificate3 400 580 ci-kite")
	words := collapse(onScreen(t, r, 80, false))
	expect.Contains(t, words, "ci-lark ci-hawk ci-kite median worst", "certificate 5m40s 6m40s 9m40s 6m40s 9m40s")
}

func TestOwnLog(t *testing.T) {
	r := ofText(t, fixture(t, "rosebed.log"))
	expect.Same(t, "summary", r.Summary, "ci-wren (4.20.8) was ready after 19m30s, on attempt 2")
	expect.Same(t, "outcomes", []facts.Outcome{r.Runs[0].Outcome, r.Runs[1].Outcome, r.Verdict},
		[]facts.Outcome{facts.Failed, facts.Healthy, facts.Healthy})
	expect.Same(t, "milestones", offsets(r.Runs[1]), "0 340 530 600 ~960 1170")
	expect.Same(t, "longest wait", fmt.Sprint(r.Runs[1].LongestWait.Name, r.Runs[1].LongestWait.Seconds), "operator monitoring570")
	top, _ := r.Top()
	expect.Contains(t, top.String(), "no capacity for the machine type (OCM3052); the cluster was replaced\n", "(input 09:08:00)\nTry again")
}

func TestAReplacedClustersDumpIsNotItsReplacements(t *testing.T) {
	dir := tree(t, map[string]string{
		"rosebed.log":                       fixture(t, "rosebed.log"),
		"must-gather/ocm/status.json":       `{"kind":"ClusterStatus","id":"2wren1","state":"error","provision_error_code":"OCM3052"}`,
		"must-gather/clusteroperators.json": `{"kind":"ClusterOperator","metadata":{"name":"dns"}}`,
	})
	r := ofPaths(t, dir)
	expect.Same(t, "answer", fmt.Sprint(r.Verdict, len(r.Runs), r.Operators.Total, " ", r.Runs[0].ErrorCode), "healthy2 0 OCM3052")
}

func TestTextFromTheInputStaysText(t *testing.T) {
	const secret = "sha256~AAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	r := ofText(t, `{"kind":"ClusterOperator","metadata":{"name":"a\u001b[2Jb"},"status":{"conditions":[
		{"type":"Available","status":"False","message":"\u001b]0;title\u0007one\r\ntwo\u202e\u009b token `+secret+`"}]}}`)
	var page bytes.Buffer
	expect.NoError(t, r.WriteHTML(&page))
	for _, out := range []string{onScreen(t, r, 80, true), asJSON(t, r), page.String()} {
		expect.Contains(t, collapse(out), "Operator ab is", "one two")
		if strings.ContainsAny(out, "\x1b\x07\r\u202e\u009b") || strings.Contains(out, secret) {
			t.Errorf("not clean:\n%q", out)
		}
	}
}

func TestASymptomStandsBelowItsCause(t *testing.T) {
	r := ofText(t, "console 4.19.3 False False False 1h no route\ningress 4.19.3 True False True 1h no router\n"+
		"storage 4.19.3 True False True 1h no driver\n")
	var page bytes.Buffer
	expect.NoError(t, r.WriteHTML(&page))
	for _, out := range []string{onScreen(t, r, 80, false), page.String()} {
		expect.Same(t, "order", regexp.MustCompile(`Operator \w+`).FindAllString(out, 3), []string{
			"Operator ingress", "Operator console", "Operator storage",
		})
	}
}

type brokenReader struct{}

func (brokenReader) Read([]byte) (int, error) { panic("oops") }

func TestAPanicIsAnErrorAndAWaitCanBeCancelled(t *testing.T) {
	_, err := explain.Explain(t.Context(), explain.Input{Paths: []string{"-"}, Stdin: brokenReader{}})
	expect.Contains(t, fmt.Sprint(err), "a bug in explain: oops")

	silent, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		fmt.Fprint(w, "a first line\n")
		cancel()
	}()
	_, err = explain.Explain(ctx, explain.Input{Paths: []string{"-"}, Stdin: silent})
	expect.Same(t, "cancelled", errors.Is(err, context.Canceled), true)
}

func TestTheScreenFitsItsWidth(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join("rules", "testdata", "*"))
	for _, r := range []*report.Report{ofPaths(t, paths...), ofPaths(t, "testdata"), ofPaths(t, "testdata/task.log")} {
		for _, width := range []int{60, 80, 160} {
			for line := range strings.Lines(onScreen(t, r, width, false) + onScreen(t, r, width, true)) {
				if ansi.StringWidth(line) > width {
					t.Errorf("wider than %d: %s", width, line)
				}
			}
		}
	}
}

// `get events` gives only the last time of a warning, however long it has gone on.
func TestABackOffInATableIsNotTakenForNew(t *testing.T) {
	for scheduled, want := range map[string]facts.Outcome{"20m": facts.Failed, "30s": facts.Incomplete} {
		r := ofText(t, "LAST SEEN   TYPE   REASON   OBJECT   MESSAGE\n"+scheduled+"   Normal   Scheduled   pod/web   Assigned\n"+
			"5s   Warning   BackOff   pod/web   Back-off restarting failed container\n")
		expect.Same(t, "scheduled "+scheduled+" ago", r.Verdict, want)
		finding(t, r, "crash-loop")
	}
}
