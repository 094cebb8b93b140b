package explain_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/explain/report"
	"github.com/rosebed/rosebed/internal/explain/rules"
	"github.com/rosebed/rosebed/internal/testbed"
)

func TestRecordedLogs(t *testing.T) {
	for _, c := range []struct {
		version, exact string
		estimates      []float64
		end, lost      float64
		tables, blips  int
	}{
		{"4.17", "0 333 382 408 427 443 514", []float64{700, 970, 1275}, 1425, 146, 11, 2},
		{"4.19", "0 344 399 430 449 463 528", []float64{695, 1000}, 1240, 0, 9, 1},
		{"4.20", "0 382 498 539 541 570 595", []float64{745, 1010, 1205}, 1410, 205, 12, 0},
	} {
		r := ofPaths(t, testbed.Shared(t, "samples", "recorded", "provision-"+c.version+".txt"))
		run := r.Runs[0]
		exact, estimates, _ := strings.Cut(offsets(run), " ~")
		expect.Same(t, c.version, fmt.Sprint(r.Verdict, len(r.Runs), " ", exact, run.OperatorTables, r.Operators.Total),
			fmt.Sprint(facts.Healthy, 1, " ", c.exact, c.tables, 21))
		got := append(strings.Split(estimates, " ~"), fmt.Sprint(run.Total.Seconds))
		expect.Same(t, "estimates", len(got), len(c.estimates)+1)
		for i, want := range append(c.estimates, c.end) {
			if seconds, _ := strconv.ParseFloat(got[i], 64); math.Abs(seconds-want) > 10 {
				t.Errorf("%s: estimated %v, want about %v", c.version, seconds, want)
			}
		}
		if lost := run.PollingLoss; (lost == nil) != (c.lost == 0) || lost != nil && lost.Seconds != c.lost {
			t.Errorf("%s: lost %+v, want %v", c.version, lost, c.lost)
		}
		if expect.Same(t, "longest wait", run.LongestWait.Name, "operator monitoring"); c.blips > 0 {
			expect.Same(t, "failed calls", len(finding(t, r, "api-outage").Evidence), c.blips)
		}
	}
}

func TestRecordedEvents(t *testing.T) {
	r := ofPaths(t, testbed.Shared(t, "samples", "recorded", "events-kube-controller-manager.txt"))
	expect.Same(t, "events", fmt.Sprint(r.Verdict, r.Events, r.Noise.Warnings), "healthy{205 17} 14")
	expect.Same(t, "faults", []rules.Severity{r.Findings[1].Severity, r.Findings[2].Severity}, []rules.Severity{rules.Warning, rules.Info})
	first := r.Findings[0].String()
	expect.Contains(t, first, "Revision 3 of kube-controller-manager failed on master-1, since recovered", `"client-ca" not found`)
	expect.Contains(t, r.Findings[1].Title, "master-2 was not ready at 10:36:44")
	expect.Contains(t, r.Findings[2].Title, "revision 6 on all 3 nodes by 10:43:45")
}

// known words the report as the samples' index words its facts.
func known(r *report.Report) map[string]string {
	list := func(names []string) string {
		if len(names) == 0 {
			return "none"
		}
		return strings.Join(names, ",")
	}
	status := map[bool]string{true: "True", false: "False"}
	events, warnings := fmt.Sprint(r.Events.Total), fmt.Sprint(r.Events.Warnings)
	m := map[string]string{
		"events": events, "event_rows": events, "warnings": warnings, "warning_rows": warnings,
		"operators": fmt.Sprint(r.Operators.Total), "unavailable": list(r.Operators.Unavailable),
		"degraded": list(r.Operators.Degraded), "progressing": list(r.Operators.Progressing),
		"nodes": fmt.Sprint(r.Nodes.Total), "not_ready": list(r.Nodes.NotReady), "unschedulable": list(r.Nodes.Unschedulable),
		"version": "", "state": "", "history_state": "",
	}
	if v := r.Version; v != nil {
		m["version"], m["history_state"], m["started"], m["completed"] = v.Version, v.State, v.Started.Format(time.RFC3339), "no"
		m["Available"], m["Failing"], m["Progressing"] = status[v.Available], status[v.Failing], status[v.Progressing]
		if !v.Completed.IsZero() {
			m["completed"] = v.Completed.Format(time.RFC3339)
		}
	}
	for _, run := range r.Runs {
		m["version"], m["state"], m["provision_error_code"] = run.Version, run.State, list(strings.Fields(run.ErrorCode))
	}
	return m
}

func TestPublicSamples(t *testing.T) {
	// first holds what must head the answer. Any other sample must be healthy.
	first := map[string]string{
		"clusteroperators-4.14-degraded.yaml":           "Node ip-10-0-12-74.ec2.internal is not ready",
		"clusteroperators-4.16-pdb-blocks-drain.yaml":   "Operator machine-config is Degraded",
		"clusteroperators-table-hcp-ingress-broken.txt": "Operator ingress is Degraded",
		"clusterversion-4.14-degraded.yaml":             "etcd, kube-apiserver are degraded",
		"events-failed-mount.json":                      "/var/lib/collectd is not a directory",
		"events-image-pull-fail.json":                   "noimage.com/no-such-image",
		"events-table-crashloop.txt":                    "keeps crashing",
		"nodes-4.16-pdb-blocks-drain.yaml":              "d9vz2 is not ready",
		"ocm-classic-status-error-kms.json":             "KMS key cannot be used (OCM3055)",
		"ocm-hcp-node-pools.json":                       "2 node pools, for 5 workers",
		"ocm-versions.json":                             "100 versions, 60 for hosted control planes\nthe default is 4.16.6",
	}
	index, err := os.ReadFile(testbed.Shared(t, "samples", "public", "SOURCES.tsv"))
	expect.NoError(t, err)
	for _, row := range strings.Split(strings.TrimRight(string(index), "\n"), "\n")[1:] {
		cells := strings.Split(row, "\t")
		t.Run(cells[0], func(t *testing.T) {
			r := ofPaths(t, testbed.Shared(t, "samples", "public", cells[0]))
			got := known(r)
			for fact := range strings.SplitSeq(cells[5], "; ") {
				if key, want, _ := strings.Cut(fact, "="); got[key] != "" || key == "version" || key == "state" {
					expect.Same(t, key, got[key], want)
				}
			}
			if want, ok := first[cells[0]]; ok {
				expect.Contains(t, r.Findings[0].String(), want)
			} else if cells[0] == "events-insights-compact.json" {
				expect.Same(t, "the verdict on warnings alone", r.Verdict, facts.Incomplete)
			} else if top, found := r.Top(); found || r.Verdict != facts.Healthy {
				t.Errorf("%s: %+v", r.Verdict, top)
			}
		})
	}
}

// One namespace's events come without the operators' word that all is well.
func TestNoNamespaceOfAHealthyInstallFails(t *testing.T) {
	paths, _ := filepath.Glob(testbed.Shared(t, "samples", "public", "must-gather-aws-healthy", "*", "namespaces", "*", "core", "events.yaml"))
	expect.Same(t, "files", len(paths), 56)
	for _, path := range paths {
		if r := ofPaths(t, path); r.Verdict != facts.Healthy {
			t.Errorf("%s: %s", path, r.Findings[0])
		}
	}
}

func TestSamplesShapedLikePublicReports(t *testing.T) {
	index, err := os.ReadFile(testbed.Shared(t, "samples", "unexplained", "EXPECTED.tsv"))
	expect.NoError(t, err)
	for _, row := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		name, verdict, words := cells[0], facts.Outcome(cells[1]), cells[2]
		r := ofPaths(t, testbed.Shared(t, "samples", "unexplained", name))
		top, found := r.Top()
		namesTheCause := words == "" && !found || found && regexp.MustCompile(words).MatchString(top.Title+" "+top.Evidence[0].String())
		if r.Verdict != verdict || !namesTheCause {
			t.Errorf("%s: want %s and %s, got:\n%s", name, verdict, words, onScreen(t, r, 100, false))
		}
	}
}
