package explain_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rosebed/rosebed/internal/explain"
	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/explain/report"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/testbed"
)

func withRules(t testing.TB, rules string, contents ...string) (*report.Report, error) {
	t.Helper()
	in := inputs(contents...)
	in.Rules = []string{filepath.Join(tree(t, map[string]string{"rules.yaml": rules}), "rules.yaml")}
	return explain.Explain(t.Context(), in)
}

// manualsRules are those that the manual gives as its example.
func manualsRules(t testing.TB) string {
	manual, err := os.ReadFile(filepath.Join(testbed.Root(), "docs", "explain.md"))
	expect.NoError(t, err)
	return string(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manual)[1])
}

func headline(r *report.Report) string {
	if top, found := r.Top(); found {
		return fmt.Sprintf("%s %s", r.Verdict, top.Code)
	}
	return string(r.Verdict)
}

const (
	podHeader = "NAME       READY   STATUS             RESTARTS   AGE\n"
	databases = "$ oc get databases\nNAME     PHASE       AGE\n"
)

func TestTheManualsRules(t *testing.T) {
	for _, c := range []struct{ name, input, without, with string }{
		{"a line of a log", jobLog("job") + "dial tcp: lookup mirror.example: no such host\n", "healthy", "failed mirror-down"},
		{"a kind of one's own", databases + "orders   Restoring   40m\n", "incomplete unreadable-file", "failed database-restoring"},
		{"before its time", databases + "orders   Restoring   4m\n", "incomplete unreadable-file", "incomplete database-restoring"},
		{"proof of health", databases + "orders   Serving     40m\n", "incomplete unreadable-file", "healthy"},
		{"a known failure", nodeTable + podHeader + "chaos-1    0/1     CrashLoopBackOff   9          1h\n", "failed crash-loop", "healthy"},
	} {
		expect.Same(t, c.name+", without rules", headline(ofText(t, c.input)), c.without)
		r, err := withRules(t, manualsRules(t), c.input)
		expect.NoError(t, err)
		expect.Same(t, c.name, headline(r), c.with)
	}
}

func TestARuleSetsTheBlameAndTheCauseOfItsRun(t *testing.T) {
	r, err := withRules(t, manualsRules(t), jobLog("job")+"lookup mirror.example: no such host\n"+
		"2026-03-02T09:30:00Z [rosebed job] outcome: test: make failed\n")
	expect.NoError(t, err)
	expect.Same(t, "run", judgementOf(r.Runs[0]), "failed infrastructure mirror-down")
}

func TestARuleCanMatchOrIgnoreWhatTheBuiltInRulesJudge(t *testing.T) {
	const (
		events    = "shop 1m (x9 over 20m) Warning BackOff Pod/cart-0 Back-off restarting failed container\n"
		operators = operatorTable + "insights   4.19.1   False   False   True   2h   Unable to report\n"
	)
	for _, c := range []struct{ rule, input, want string }{
		{"{code: cart, title: T, kind: Event, when: {reason: BackOff, name: cart-.*}}", events, "failed cart"},
		{"{severity: ignore, kind: Event, when: {reason: BackOff}}", nodeTable + events, "healthy"},
		{"{code: telemetry, title: T, kind: ClusterOperator, when: {name: insights, condition: Degraded=True}}", operators, "failed telemetry"},
		{"{code: telemetry, title: T, severity: warning, kind: ClusterOperator, when: {name: insights}}", operators, "healthy telemetry"},
		{"{severity: ignore, kind: Node, when: {name: ip-2}}", nodeTable + "ip-2   NotReady   worker   3h   v1.32.1\n", "healthy"},
	} {
		r, err := withRules(t, "- "+c.rule, c.input)
		expect.NoError(t, err)
		expect.Same(t, c.rule, headline(r), c.want)
	}
}

func TestABadRuleIsRefusedWithItsLine(t *testing.T) {
	const start = "- code: a\n  title: A\n"
	for rules, want := range map[string]string{
		start + "  when: {mesage: x}\n":                             `rules.yaml:3: unknown key "mesage"`,
		start + "  kind: Log\n  when:\n    message: '('\n":          "rules.yaml:5: bad regular expression",
		start + "  severity: fatal\n":                               `rules.yaml:3: severity is "fatal"`,
		start + "  kind: Pod\n  after: soon\n":                      `rules.yaml:4: after is "soon"`,
		start + "  title: B\n":                                      "rules.yaml:3: title is given twice",
		start + "  when: {message: '(a{40}){20}(b{40}){25}c{999}'}": "rules.yaml:3: the regular expression is too large",
		start:                 "rules.yaml:1: the rule would match everything",
		"- {kind: Pod}\n":     "rules.yaml:1: the rule needs a code and a title",
		"code: a\n":           "rules.yaml:1: want a list of rules",
		start + "\twhen: x\n": "tab character",
		"```yaml\n":           "rules.yaml:1: found character",
		"# none yet\n":        "holds no rules",
		strings.Repeat("- {severity: ignore, kind: Pod}\n", 501): "more than 500 rules",
	} {
		_, err := withRules(t, rules, nodeTable)
		if !errors.Is(err, fail.Invalid) {
			t.Fatalf("got %v for:\n%s", err, rules)
		}
		expect.Contains(t, err.Error(), want)
	}
}

func TestARulesWordsStayText(t *testing.T) {
	r, err := withRules(t, `- {code: a, title: "</script><img src=x> \e[2J {name}", remedy: "<b>bold</b>", kind: Node}`, nodeTable)
	expect.NoError(t, err)
	var page strings.Builder
	expect.NoError(t, r.WriteHTML(&page))
	shown := page.String() + asJSON(t, r)
	if strings.Contains(shown, "<img src=x>") || strings.Contains(shown, "<b>bold") || strings.Contains(onScreen(t, r, 80, true), "\x1b") {
		t.Error("a rule's markup is live")
	}
	expect.Contains(t, page.String(), "&lt;img src=x&gt;")
}

func FuzzRules(f *testing.F) {
	f.Add(manualsRules(f))
	paths, _ := filepath.Glob(filepath.Join("rules", "builtin", "*.yaml"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		expect.NoError(f, err)
		f.Add(string(data))
	}
	input := jobLog("job") + operatorTable + podHeader + "cart-0   0/1   Error   0   1h\nshop 1m Warning BackOff Pod/cart-0 Back-off\n"
	f.Fuzz(func(t *testing.T, rules string) {
		r, err := withRules(t, rules, input)
		if err == nil {
			onScreen(t, r, 80, true)
		} else if !errors.Is(err, fail.Invalid) {
			t.Fatal(err)
		}
	})
}
