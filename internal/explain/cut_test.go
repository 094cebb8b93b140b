package explain_test

import (
	"fmt"
	"testing"

	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/explain/rules"
)

const (
	operatorTable = "NAME   VERSION   AVAILABLE   PROGRESSING   DEGRADED   SINCE   MESSAGE\n" +
		"dns    4.19.1    True        False         False      10m\n"
	nodeTable = "NAME   STATUS   ROLES    AGE   VERSION\nip-1   Ready    worker   3h    v1.32.1\n"
)

func TestATableWithABrokenRowIsNotHealthy(t *testing.T) {
	for _, input := range []string{
		operatorTable + "ingress   4.19.1   False   Tr",
		operatorTable + "ingress   4.19.1   Fal",
		operatorTable + "ingress   False   True   True\nnetwork   4.19.1   True   False   False   3m\n",
		nodeTable + "ip-2   NotReady   wor",
	} {
		r := ofText(t, input)
		expect.Same(t, input, fmt.Sprint(r.Verdict), "incomplete")
		expect.Contains(t, finding(t, r, rules.CodeUnreadable).Evidence[0].Message, "a row that is cut short")
	}
	expect.Same(t, "beside a whole file", fmt.Sprint(ofText(t, operatorTable, nodeTable+"ip-2   NotReady").Verdict), "incomplete")
	expect.Same(t, "a note below", fmt.Sprint(ofText(t, operatorTable+"all is True here\n"+nodeTable+"cluster Ready\n").Verdict), "healthy")
}

func operatorYAML(name, available string) string {
	return "apiVersion: config.openshift.io/v1\nkind: ClusterOperator\nmetadata:\n  name: " + name +
		"\nstatus:\n  conditions:\n  - type: Available\n    status: \"" + available + "\"\n"
}

func listItem(object string) string { return "-" + eachLine("  %s")(object)[1:] }

func TestAListThatBreaksOffIsNotHealthy(t *testing.T) {
	whole := listItem(operatorYAML("dns", "True")) + listItem(operatorYAML("etcd", "True"))
	const kindFirst = "kind: ClusterOperatorList\napiVersion: config.openshift.io/v1\nitems:\n"
	for _, c := range []struct{ name, input, want string }{
		{"kind first, whole", kindFirst + whole, "healthy 2"},
		{
			"kind first, cut",
			kindFirst + whole + "- apiVersion: config.openshift.io/v1\n  kind: ClusterOperator\n  metadata:\n    name: ingress\n",
			"incomplete 2",
		},
		{"above another document", "apiVersion: v1\nitems:\n" + whole + "---\n" + operatorYAML("network", "True"), "incomplete 3"},
	} {
		r := ofText(t, c.input)
		expect.Same(t, c.name, fmt.Sprintf("%s %d", r.Verdict, r.Operators.Total), c.want)
	}
}

func TestTheOutputOfSeveralCommandsInOneFile(t *testing.T) {
	failing := operatorYAML("ingress", "False")
	list := "apiVersion: v1\nitems:\n" + listItem(failing) + "kind: List\nmetadata:\n  resourceVersion: \"\"\n"
	for name, input := range map[string]string{
		"objects without ---": failing + operatorYAML("dns", "True"),
		"a table, then YAML":  operatorTable + "$ oc get co ingress -o yaml\n" + failing,
		"YAML, then a table":  list + "$ oc get co dns\n" + operatorTable,
		"YAML between tables": nodeTable + list + operatorTable,
		"in CI's log":         eachLine("2026-03-02T09:00:00.1234567Z %s")(list + operatorTable),
		"in a step's log":     eachLine("[e2e : dump] %s")(operatorTable + list),
	} {
		r := ofText(t, input)
		expect.Same(t, name, fmt.Sprint(r.Verdict, r.Operators.Total, r.Operators.Unavailable, len(r.Findings)), "failed2 [ingress] 1")
	}
}
