package explain_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/rosebed/rosebed/internal/explain"
	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/explain/report"
	"github.com/rosebed/rosebed/internal/explain/rules"
	"github.com/rosebed/rosebed/internal/fail"
)

func eachLine(format string) func(string) string {
	return func(s string) string {
		var b strings.Builder
		for line := range strings.Lines(s) {
			fmt.Fprintf(&b, format+"\n", strings.TrimSuffix(line, "\n"))
		}
		return b.String()
	}
}

func packed(t testing.TB, s string, pack func(io.Writer) io.WriteCloser) string {
	var b bytes.Buffer
	w := pack(&b)
	_, err := io.WriteString(w, s)
	expect.NoError(t, err)
	expect.NoError(t, w.Close())
	return b.String()
}

func gzipped(t testing.TB, s string) string {
	return packed(t, s, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	type forms = map[string]func(string) string
	saved := forms{
		"CRLF":         eachLine("%s\r"),
		"BOM":          func(s string) string { return "\ufeff" + s },
		"no final end": strings.TrimSpace,
		"titled":       func(s string) string { return "Saved on Monday\n$ the command\n\n" + s },
		"fenced":       func(s string) string { return "```\n" + s + "```\n" },
		"gzip":         func(s string) string { return gzipped(t, s) },
		"UTF-16": func(s string) string {
			encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(eachLine("%s\r")(s))
			expect.NoError(t, err)
			return encoded
		},
	}
	logged := forms{
		"collapsed":          collapse,
		"below JSON":         func(s string) string { return `{"level":"info"}` + "\n[step] begins\n" + s },
		"empty rows":         eachLine("%s\n"),
		"colour":             eachLine("\x1b[0;36m%s\x1b[m"),
		"Tekton":             eachLine("[provision : step-up] %s"),
		"GitHub":             eachLine("2026-03-02T09:00:00.1234567Z %s"),
		"gh run view":        eachLine("e2e\tGet a cluster\t2026-03-02T09:00:00.1234567Z %s"),
		"Jenkins":            eachLine("09:00:00  %s"),
		"stamped, collapsed": func(s string) string { return collapse(eachLine("[2026-03-02T09:00:00.123Z] [e2e : up] %s")(s)) },
		"tabs":               func(s string) string { return regexp.MustCompile(`  +`).ReplaceAllString(s, "\t") },
	}
	dumped := forms{
		"collapsed": collapse,
		"indented":  eachLine("    %s"),
		"JSON": func(s string) string {
			data, err := yaml.YAMLToJSON([]byte(s))
			expect.NoError(t, err)
			return string(data)
		},
		"a bare list": func(s string) string { return s[strings.Index(s, "- api"):strings.Index(s, "kind: EventList")] },
		"documents": func(s string) string {
			return strings.NewReplacer("\n- ", "\n---\n", "\n  ", "\n").Replace(s[strings.Index(s, "\n- api"):strings.Index(s, "kind: EventList")])
		},
		"CR": func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"anchors": func(s string) string {
			return strings.Replace(strings.ReplaceAll(s, "kind: Pod", "kind: *pod"), "*pod", "&pod Pod", 1)
		},
		"times rewritten": func(s string) string {
			return regexp.MustCompile(`"(\S+)T09(\S+)Z"`).ReplaceAllString(s, "$1 11$2+02:00")
		},
	}
	for name, own := range map[string]forms{
		"task.log": logged, "rosebed.log": logged, "rollout.yaml": dumped,
		"../rules/testdata/workers-missing.error.txt": logged, "../rules/testdata/image-pull.error.txt": logged,
		"../rules/testdata/node-not-ready.error.txt": logged, "../rules/testdata/install-error.error.json": {"collapsed": collapse},
	} {
		clean := fixture(t, name)
		want := asJSON(t, ofText(t, clean))
		for _, all := range []forms{saved, own} {
			for form, change := range all {
				t.Run(filepath.Base(name)+"/"+form, func(t *testing.T) { expect.Same(t, "answer", asJSON(t, ofText(t, change(clean))), want) })
			}
		}
	}
}

func TestEveryFormOfAnEvent(t *testing.T) {
	for form, input := range map[string]string{
		"core/v1 with series": `{"kind":"Event","metadata":{"name":"e","namespace":"shop"},
			"involvedObject":{"kind":"Pod","name":"cart"},"type":"Warning","reason":"BackOff",
			"message":"Back-off","eventTime":"2026-03-02T09:00:00.000001Z","series":{"count":40,"lastObservedTime":"2026-03-02T09:30:00.000001Z"}}`,
		"events.k8s.io/v1": "apiVersion: events.k8s.io/v1\ndeprecatedCount: 40\ndeprecatedFirstTimestamp: \"2026-03-02T09:00:00Z\"\n" +
			"deprecatedLastTimestamp: \"2026-03-02T09:30:00Z\"\n" +
			"kind: Event\nmetadata:\n  name: e\nnote: |-\n  Back-off\n  uid: kept\nreason: BackOff\nregarding:\n  kind: Pod\n" +
			"  name: cart\ntype: Warning\n",
		"get events -o wide": "LAST SEEN   TYPE      REASON    OBJECT     SUBOBJECT   SOURCE            MESSAGE    FIRST SEEN   COUNT   NAME\n" +
			"1m          Warning   BackOff   pod/cart               kubelet, node-a   Back-off   30m          40      cart.1\n",
		"describe": "Name:  cart\nEvents:\n  Type     Reason   Age                 From     Message\n" +
			"  Warning  BackOff  1m (x40 over 30m)  kubelet  Back-off\n",
	} {
		f := finding(t, ofText(t, input), "crash-loop")
		expect.Same(t, form, fmt.Sprint(f.Severity, f.Evidence[0].Count, " ", f.Title), "error 40 A container of cart keeps crashing")
		if got := f.Evidence[0].Message; got != "Back-off" && got != "Back-off uid: kept" {
			t.Errorf("%s: the message is %q", form, got)
		}
	}
}

func tree(t testing.TB, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		create(t, filepath.Join(root, name), func(w io.Writer) { fmt.Fprint(w, content) })
	}
	return root
}

const crashingPod = `apiVersion: v1
kind: Pod
metadata:
  name: cart
  namespace: shop
spec:
  containers:
  - name: main
status:
  containerStatuses:
  - containerID: cri-o://1
    lastState:
      terminated:
        exitCode: 2
        reason: Error
    name: main
    restartCount: 7
    state:
      waiting:
        reason: CrashLoopBackOff
`

func TestDumpsAndTheirArchives(t *testing.T) {
	const operator = "apiVersion: config.openshift.io/v1\nkind: ClusterOperator\nmetadata:\n  name: dns\nstatus:\n  conditions:\n" +
		"  - status: \"True\"\n    type: Available\n"
	events := fixture(t, "rollout.yaml")
	root := tree(t, map[string]string{
		"image/timestamp": "2026-03-02 09:10:00.5 +0000 UTC m=+0.3\n",
		"image/namespaces/openshift-kube-scheduler/core/events.yaml":                   events,
		"image/cluster-scoped-resources/config.openshift.io/clusteroperators/dns.yaml": operator,
		"image/cluster-scoped-resources/config.openshift.io/clusteroperators.yaml":     "items:\n- " + strings.ReplaceAll(operator, "\n", "\n  "),
		"image/cluster-scoped-resources/config.openshift.io/nodes.yaml":                "kind: Node\nmetadata:\n  name: cluster\n",
		"image/namespaces/shop/pods/cart/cart.yaml":                                    crashingPod,
		"image/namespaces/shop/pods/cart/main/main/logs/previous.log":                  "starting\npanic: no database\n\tmain.go:12\n",
		"image/namespaces/shop/pods/cart/main/main/logs/current.log":                   fixture(t, "task.log"),
		"image/namespaces/shop/core/configmaps.yaml":                                   "kind: [broken",
		"image/namespaces/lost/core/events.yaml": "apiVersion: v1\nitems:\n- apiVersion: v1\n" +
			"  count: 1\n  message: 'cut",
		"extra/events.json.gz": gzipped(t, events),
		"extra/machines.json":  "",
		"extra/routes.json":    `{"items": [{"kind": "Route"`,
		"extra/etcd.db":        "\x00\x01",
	})
	archive := func(open func(io.Writer) (add func() error, closer io.Closer)) string {
		var b bytes.Buffer
		add, closer := open(&b)
		expect.NoError(t, add())
		expect.NoError(t, closer.Close())
		return b.String()
	}
	tarred := archive(func(w io.Writer) (func() error, io.Closer) {
		tw := tar.NewWriter(w)
		return func() error { return tw.AddFS(os.DirFS(root)) }, tw
	})
	zipped := archive(func(w io.Writer) (func() error, io.Closer) {
		zw := zip.NewWriter(w)
		return func() error { return zw.AddFS(os.DirFS(root)) }, zw
	})
	tarXZ := packed(t, tarred, func(w io.Writer) io.WriteCloser {
		xw, err := xz.NewWriter(w)
		expect.NoError(t, err)
		return xw
	})
	// Whole files lie before this cut, and the one that fails might lie after it.
	brokenOff := tarred[:strings.Index(tarred, "image/namespaces/shop/")+100]
	expect.Same(t, "an archive that breaks off", ofText(t, brokenOff).Verdict, facts.Incomplete)
	for form, r := range map[string]*report.Report{
		"folder": ofPaths(t, root), "tar.gz": ofText(t, gzipped(t, tarred)), "tar.xz": ofText(t, tarXZ),
		"zip": ofText(t, zipped), "zip on disk": ofPaths(t, filepath.Join(tree(t, map[string]string{"a.zip": zipped}), "a.zip")),
	} {
		t.Run(form, func(t *testing.T) {
			expect.Same(t, "counts", fmt.Sprint(r.Verdict, r.Events, r.Operators.Total, r.Nodes.Total, len(r.Runs)), "failed{11 2} 1 0 0")
			crash := finding(t, r, "crash-loop").Evidence
			expect.Contains(t, fmt.Sprint(crash), "[shop/cart: panic: no database", "restarted 7 times; last: Error, exit code 2")
			unread := finding(t, r, rules.CodeUnreadable).Evidence
			expect.Same(t, "damaged files", len(unread), 1)
			expect.Contains(t, unread[0].String(), "lost/core/events.yaml", "cut short")
		})
	}
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	bomb := "kind: Event\nreason: Laugh\nl0: &l0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("l%d: &l%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 10))
	}
	nested := fixture(t, "task.log")
	for range 8 {
		nested = gzipped(t, nested)
	}
	var claim bytes.Buffer
	zw := zip.NewWriter(&claim)
	_, err := zw.CreateRaw(&zip.FileHeader{Name: "a", Method: zip.Deflate, UncompressedSize64: 1 << 40})
	expect.NoError(t, err)
	expect.NoError(t, zw.Close())

	for input, want := range map[string]string{
		"":      "is empty",
		" \n\n": "is empty",
		"Dear diary,\nERROR: nothing happened.\n":                           "holds nothing",
		"No resources found in shop namespace.\n":                           "holds nothing",
		`{"kind":"EventList","items":[]}`:                                   "holds nothing",
		"apiVersion: v1\nitems: []\nkind: List\n":                           "holds nothing",
		"kind: ConfigMap\nmetadata:\n  name: a\n":                           "holds nothing",
		"LAST SEEN TYPE REASON OBJECT MESSAGE\n":                            "holds nothing",
		"\x89PNG\x00\x00":                                                   "is not text",
		"\x1f\x8b\x08":                                                      "cut short",
		`{"items":[{"kind":"Event",`:                                        "cut short",
		`{"items":[}`:                                                       "bad JSON at byte 10",
		"kind: Event\nreason: A\ncount: many\n":                             "bad YAML in the object at line 1",
		"apiVersion: v1 items: - kind: ClusterOperator metadata: name: dns": "lost its line ends",
		`{"items":` + strings.Repeat("[", 20_000):                           "max depth",
		"kind: Event\nmessage: " + strings.Repeat("[", 20_000):              "max depth",
		bomb:           "aliases",
		nested:         "layers",
		claim.String(): "200 times its size",
	} {
		_, err := explain.Explain(t.Context(), inputs(input))
		if !fail.IsPermanent(err) {
			t.Errorf("%.40q: got %v", input, err)
			continue
		}
		expect.Contains(t, err.Error(), "input: ", want, "explain reads provisioning logs")
	}
}

func TestDamageCostsOnlyItsOwnObject(t *testing.T) {
	events := fixture(t, "rollout.yaml")
	for _, c := range []struct {
		name, input, problem string
		events               int
	}{
		{"a bad item", strings.Replace(events, "reason: Unhealthy", "reason: 'Unhealthy", 1), "bad YAML in the object at line 123", 10},
		{"a cut", events[:len(events)-60], "cut short", 10},
		{"an ambiguous date", strings.Replace(events, "2026-03-02T09:00:30Z", "02/03/2026", 1), `the time "02/03/2026"`, 11},
	} {
		r := ofText(t, c.input)
		expect.Same(t, c.name, fmt.Sprint(r.Verdict, r.Events.Total), fmt.Sprint(facts.Incomplete, c.events))
		expect.Contains(t, finding(t, r, rules.CodeUnreadable).Evidence[0].Message, c.problem)
	}
}
