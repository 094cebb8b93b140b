package explain_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rosebed/rosebed/internal/explain"
	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/explain/facts"
)

// These tests hide a failure where a reader could pass over it, or leave its evidence out.

var wellOperator = operatorYAML("etcd", "True")

// wholeObjects are healthy, and each ends in another way.
var wholeObjects = map[string]string{
	"conditions":         wellOperator + "  - lastTransitionTime: null\n    status: \"True\"\n    type: Upgradeable\n",
	"a list of no use":   wellOperator + "  extension: null\n  versions:\n  - name: operator\n    version: 4.19.3\n",
	"a list's metadata":  "apiVersion: v1\nitems:\n" + listItem(wellOperator) + "kind: List\nmetadata:\n  resourceVersion: \"\"\n",
	"a list's last item": "kind: List\napiVersion: v1\nitems:\n" + listItem(wellOperator+"  extension: null\n  versions: []\n"),
	"a document's mark":  wellOperator + "---\n",
	"a manifest":         wellOperator + "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n",
	"an event":           "apiVersion: v1\ninvolvedObject:\n  kind: Pod\n  name: web\nkind: Event\nreason: Started\ntype: Normal\n",
	"a pod": "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nstatus:\n  hostIP: 10.0.0.1\n  phase: Running\n" +
		"  podIPs:\n  - ip: 10.0.0.2\n  startTime: \"2026-03-02T09:00:00Z\"\n",
}

var brokenFragments = []string{
	"status:\n  conditions:\n  - message: no quorum\n    status: \"True\"\n    type: Degraded\n",
	"conditions:\n- message: no quorum\n  status: \"False\"\n  type: Available\n",
	"- lastTransitionTime: \"2026-03-02T09:00:00Z\"\n  status: \"False\"\n  type: Available\n",
	"- type: Degraded\n  status: \"True\"\n",
	"containerStatuses:\n- name: cart\n  state:\n    waiting:\n      reason: CrashLoopBackOff\n",
	"state:\n  waiting:\n    reason: ImagePullBackOff\n",
	"connectionState:\n  lastObservedState: TRANSIENT_FAILURE\n",
	"State:          Waiting\n  Reason:       CrashLoopBackOff\n",
	"reason: CrashLoopBackOff\n",
	"phase: Failed\n",
	operatorYAML("dns", "False"),
	crashingRow,
	"dns   4.19.3   False   False   True   2h\n",
	"Error from server (Forbidden): pods is forbidden\n",
	"error: the cluster is gone\n",
}

func TestAFragmentBelowAnObjectRulesOutHealth(t *testing.T) {
	t.Parallel()
	for ending, object := range wholeObjects {
		expect.Same(t, "alone, an object that ends with "+ending, headline(ofText(t, object)), "healthy")
		for _, fragment := range brokenFragments {
			for indent := range 9 {
				input := object + eachLine(strings.Repeat(" ", indent)+"%s")(fragment)
				if r, err := explain.Explain(t.Context(), inputs(input)); err == nil && r.Verdict == facts.Healthy {
					t.Errorf("healthy: below %s, at column %d: %q", ending, indent, fragment)
				}
			}
		}
	}
	r := ofText(t, wholeObjects["a list of no use"]+eachLine("    %s")(brokenFragments[5]))
	expect.Same(t, "a fragment that shows its state", headline(r), "failed image-pull")
	expect.Same(t, "its line", r.Unread[0].Line, 13)
}

func TestAnObjectsOwnLastLinesAreNoFragment(t *testing.T) {
	for _, end := range []string{
		"  ingress:\n  - conditions:\n    - status: \"True\"\n      type: Admitted\n  - conditions:\n    - status: \"True\"\n",
		"  plan:\n  - resource:\n      group: apps\n      kind: Deployment\n    status: Created\n",
		"  script: |\n    set -e\n    status:\n    error: none\n",
		"  summary: a sentence that is so long that kubectl folds it at the eightieth column\n    of its line\n",
		"  degradedMachineCount: 0\n  unavailableMachineCount: 0\n# The end.\n",
	} {
		expect.Same(t, end, headline(ofText(t, wellOperator+end)), "healthy")
	}
}

// states has, for each form of output, that of a broken cluster and that of a well one.
var states = map[string][2]string{
	"operators": {"dns 4.19.3 False False True 2h\n", "dns 4.19.3 True False False 2h\n"},
	"nodes":     {strings.Replace(nodeTable, "Ready   ", "NotReady", 1), nodeTable},
	"pods":      {podHeader + crashingRow, podHeader + "cart-0     1/1     Running            0          1h\n"},
	"YAML":      {operatorYAML("dns", "False"), operatorYAML("dns", "True")},
	"JSON": {
		`{"apiVersion":"v1","kind":"Database","metadata":{"name":"a"},"status":{"phase":"Failed"}}` + "\n",
		`{"apiVersion":"v1","kind":"Database","metadata":{"name":"a"},"status":{"phase":"Ready"}}` + "\n",
	},
	"a description": {"Name: a\nKind: Database\nStatus:\n  Phase: Failed\n", "Name: a\nKind: Database\nStatus:\n  Phase: Ready\n"},
	"events": {
		"5m   Warning   FailedMount   pod/a   secret not found\n",
		"1m   Normal   Started   pod/a   Started container main\n",
	},
}

func TestAWellClusterDoesNotHideTheOneAboveIt(t *testing.T) {
	t.Parallel()
	const get = "$ oc get it\n"
	for form, state := range states {
		broken, well := state[0], state[1]
		for _, next := range []string{
			"$ export KUBECONFIG=west\n" + get, "export KUBECONFIG=west\n" + get, "+ KUBECONFIG=west\n" + get, "$ unset KUBECONFIG\n" + get,
			"[me@host ~]$ export KUBECONFIG=west\n" + get, `PS C:\> $env:KUBECONFIG = "west"` + "\n" + get, "$ KUBECONFIG=west oc get it\n",
			"$ oc login https://api.west.example:6443\n" + get, "$ kubectl config use-context west\n" + get, "$ kubectx west\n" + get,
			"Switched to context \"west\".\n" + get, "$ ssh west\n" + get, "$ source west.env\n" + get, "$ cp west ~/.kube/config\n" + get,
			"$ set -x KUBECONFIG west\n" + get, "$ cd west && export A=1 KUBECONFIG=$(ls -t | head -1)\n" + get, "$ oc login\n" + get,
			"$ export KUBECONFIG=west; oc get it\n", "$ A=1 KUBECONFIG=west oc get it\n", "$ KUBECONFIG=west ./show.sh\n",
			"$ oc --context west get it\n", "$ oc get it --server=https://api.west.example:6443\n",
		} {
			expect.Same(t, form+", then "+next, ofText(t, "$ export KUBECONFIG=east\n"+get+broken+next+well).Verdict, facts.Failed)
			expect.Same(t, "with no first command, "+form+", then "+next, ofText(t, broken+next+well).Verdict, facts.Failed)
		}
		const east, west = "$ export KUBECONFIG=east\n" + get, "$ export KUBECONFIG=west\n" + get
		expect.Same(t, form+" of two well clusters", headline(ofText(t, east+well+west+well)), "healthy")
		expect.Same(t, form+" of a cluster that was mended", headline(ofText(t, east+broken+west+well+east+well)), "healthy")
		const once = "$ KUBECONFIG=west ./show.sh\n"
		expect.Same(t, form+" by a variable of one command", ofText(t, once+broken+get+well).Verdict, facts.Failed)
		const byVariable = "$ export KUBECONFIG=$PWD/kubeconfig\n" + get
		expect.Same(t, form+" by a variable", ofText(t, byVariable+broken+byVariable+well).Verdict, facts.Failed)
	}
	version := func(uid, failing, since string) string {
		return `{"kind":"ClusterVersion","metadata":{"name":"version","uid":"` + uid + `"},"status":{"conditions":[` +
			`{"type":"Available","status":"True"},{"type":"Failing","status":"` + failing + `","lastTransitionTime":"` + since + `T09:00:00Z"}]}}`
	}
	versions := version("a", "True", "2026-03-02") + version("b", "False", "2026-03-09")
	expect.Same(t, "no switch, but another uid", ofText(t, versions).Verdict, facts.Failed)
	script := "Name: a\nKind: Database\nSpec:\n  Script:\n    export KUBECONFIG=/etc/config\nStatus:\n  Phase: Failed\n"
	expect.Contains(t, ofText(t, script).Findings[0].Title, "Database a")
	pods := states["pods"]
	expect.Same(t, "another project", headline(ofText(t, get+pods[0]+"$ oc project other\n"+get+pods[1])), "failed crash-loop")
}

func TestWhatGatherCouldNotCollectRulesOutHealth(t *testing.T) {
	const incomplete = "incomplete unreadable-file"
	for what, want := range map[string]string{
		"pods":                                 incomplete,
		"clusteroperators.config.openshift.io": incomplete,
		"the resources of operators.coreos.com/v1alpha1": incomplete,
		"the resources of v1":                            incomplete,
		"the cluster's API":                              incomplete,
		"OCM's node-pools":                               incomplete,
		"something that a later release names":           incomplete,
		"":                                               incomplete,
		// No verdict rests on these.
		"secrets": "healthy",
		"the resources of metrics.k8s.io/v1beta1": "healthy",
		"the previous log of shop/cart/main":      "healthy",
		"logs, and objects' specs and data":       "healthy",
	} {
		root := tree(t, map[string]string{
			"cluster-scoped-resources/config.openshift.io/clusteroperators.yaml": wellOperator,
			"gather.json": fmt.Sprintf(`{"format": 1, "missing": [{"what": %q, "why": "out of time"}]}`, what),
			"timestamp":   "2026-03-02 09:00:00 +0000 UTC\n",
		})
		r := ofPaths(t, root)
		expect.Same(t, what, headline(r), want)
		if want == incomplete {
			expect.Same(t, "what is listed", r.Unread, []facts.Unread{{
				File: filepath.Join(root, "gather.json"), Lines: 1, Reason: "gather could not collect " + what + ": out of time",
			}})
		}
	}
	damaged := tree(t, map[string]string{"nodes.txt": nodeTable, "gather.json": `{"format": 1, "missing": [{"wh`})
	expect.Same(t, "a damaged list", headline(ofPaths(t, damaged)), incomplete)
}
