package explain_test

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/rosebed/rosebed/internal/explain"
	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/fail"
)

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// describeFields prints fields as `oc describe` does for a kind that it has no printer of its own for.
func describeFields(b *strings.Builder, value any, indent string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			describeFields(b, item, indent)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			label := strings.ToUpper(key[:1]) + wordStart.ReplaceAllString(key, "$1 $2")[1:] + ":"
			switch field := value[key].(type) {
			case []any, map[string]any:
				fmt.Fprintf(b, "%s%s\n", indent, label)
				describeFields(b, field, indent+"  ")
			default:
				fmt.Fprintf(b, "%s%-24s %v\n", indent, label, field)
			}
		}
	}
}

// formsOf gives an object, with the fields that are given in YAML, in each form that oc prints.
func formsOf(t *testing.T, kind, fields string) map[string]string {
	var rest map[string]any
	expect.NoError(t, yaml.Unmarshal([]byte(fields), &rest))
	var description strings.Builder
	fmt.Fprintf(&description, "Name:         lark\nNamespace:    shop\nLabels:       <none>\nKind:         %s\n", kind)
	describeFields(&description, rest, "")

	object := map[string]any{"apiVersion": "example.com/v1", "kind": kind, "metadata": map[string]any{"name": "lark", "namespace": "shop"}}
	maps.Copy(object, rest)
	asYAML, err := yaml.Marshal(object)
	expect.NoError(t, err)
	asJSON, err := yaml.YAMLToJSON(asYAML)
	expect.NoError(t, err)
	return map[string]string{
		"description": description.String() + "Events:  <none>\n",
		"YAML":        string(asYAML),
		"YAML list":   "apiVersion: v1\nitems:\n" + listItem(string(asYAML)) + "kind: List\n",
		"JSON":        string(asJSON),
	}
}

func TestEveryKindInEveryForm(t *testing.T) {
	conditions := func(list string) string { return "status: {conditions: [" + list + "]}" }
	const (
		hostedHeader = "NAME   VERSION   KUBECONFIG   PROGRESS    AVAILABLE   PROGRESSING   MESSAGE\n"
		poolHeader   = "NAME   CLUSTER   DESIRED NODES   CURRENT NODES   AUTOSCALING   AUTOREPAIR   MESSAGE\n"
		csvHeader    = "NAME          DISPLAY         VERSION   REPLACES   PHASE\n"
		csrHeader    = "NAME        AGE   SIGNERNAME                      REQUESTOR       CONDITION\n"
		available    = `{type: Available, status: "True"}`
	)
	for _, c := range []struct{ kind, fields, table, want string }{
		{
			"Pod", "status: {phase: Running, containerStatuses: [{name: main, ready: true, state: {running: {startedAt: x}}}]}",
			podHeader + "lark       1/1     Running            0          1h\n", "healthy",
		},
		{
			"Pod", "status: {phase: Pending, containerStatuses: [{name: main, state: {waiting: {reason: ImagePullBackOff}}}]}",
			podHeader + "lark       0/1     ImagePullBackOff   0          1h\n", "failed image-pull",
		},
		{
			"CertificateSigningRequest", conditions(`{type: Approved, status: "True"}`),
			csrHeader + "csr-lark    3m    kubernetes.io/kubelet-serving   system:node:a   Approved,Issued\n", "healthy",
		},
		{
			"CertificateSigningRequest", conditions(`{type: Denied, status: "True"}`),
			csrHeader + "csr-lark    3m    kubernetes.io/kubelet-serving   system:node:a   Denied\n", "failed csr-denied",
		},
		{
			"HostedCluster", "status: {version: {history: [{state: Completed}]}, conditions: [" + available + "]}",
			hostedHeader + "lark   4.19.3    lark-admin   Completed   True        False         All is well\n", "healthy",
		},
		{
			"HostedCluster", "status: {version: {history: [{state: Partial}]}, conditions: [" + available + "]}",
			hostedHeader + "lark             lark-admin   Partial     True        False\n", "incomplete hosted-cluster-partial",
		},
		{
			"HostedCluster", conditions(`{type: ValidConfiguration, status: "False", message: the CIDR is invalid}`),
			hostedHeader + "lark                          Partial     False       False         the CIDR is invalid\n",
			"failed hosted-cluster-invalid",
		},
		{
			"NodePool", "{spec: {replicas: 2}, status: {replicas: 2}}",
			poolHeader + "lark   lark      2               2               False         False\n", "healthy",
		},
		{
			"NodePool", "{spec: {replicas: 2}, status: {replicas: 1}}",
			poolHeader + "lark   lark      2               1               False         False\n", "incomplete node-pool-short",
		},
		{
			"NodePool", conditions(`{type: AllMachinesReady, status: "False", message: "failed: VcpuLimitExceeded"}`),
			poolHeader + "lark   lark      2                               False         False        failed: VcpuLimitExceeded\n",
			"failed aws-quota",
		},
		{"Subscription", "status: {state: AtLatestKnown}", "", "healthy"},
		{"Subscription", conditions(`{type: ResolutionFailed, status: "True", message: no such package}`), "", "failed olm-resolution"},
		{"InstallPlan", "status: {phase: Complete}", "", "healthy"},
		{"InstallPlan", "status: {phase: Failed}", "", "failed install-plan-failed"},
		{
			"InstallPlan", "status: {phase: RequiresApproval}",
			"NAME   CSV           APPROVAL   APPROVED\nlark   lark.v1.0.0   Manual     false\n", "incomplete approval-needed",
		},
		{
			"ClusterServiceVersion", "status: {phase: Succeeded}",
			csvHeader + "lark.v1.0.0   Lark Operator   1.0.0                Succeeded\n", "healthy",
		},
		{
			"ClusterServiceVersion", "status: {phase: Failed}", csvHeader + "lark.v1.0.0   Lark Operator   1.0.0                Failed\n",
			"failed csv-failed",
		},
		{"CatalogSource", "status: {connectionState: {lastObservedState: READY}}", "", "healthy"},
		{"CatalogSource", "status: {connectionState: {lastObservedState: TRANSIENT_FAILURE}}", "", "failed catalog-unreachable"},
		{"Database", conditions(`{type: Ready, status: "True"}`), "NAME   READY   AGE\nlark   True    1h\n", "healthy"},
		{"Database", "status: {phase: Failed}", "NAME   SYNC     AGE\nlark   Failed   1h\n", "failed object-failing"},
		{"Database", "status: {phase: Sideways}", "NAME   PHASE      AGE\nlark   Sideways   1h\n", "incomplete unreadable-file"},
	} {
		forms := formsOf(t, c.kind, c.fields)
		if c.table != "" {
			forms["table"] = c.table
		}
		for form, input := range forms {
			what := fmt.Sprintf("%s as %s:\n%s", c.kind, form, input)
			expect.Same(t, what, headline(ofText(t, input)), c.want)
			expect.Same(t, "below healthy nodes, "+what, headline(ofText(t, "$ oc get nodes\n"+nodeTable+"$ ./show.sh\n"+input)), c.want)
		}
	}
}

// Each case of pastes.txt is "=== NAME | VERDICT CODE | words of the first finding", and then the input.
func TestWhatPeoplePaste(t *testing.T) {
	for _, c := range strings.Split("\n"+fixture(t, "pastes.txt"), "\n=== ")[1:] {
		head, input, _ := strings.Cut(c, "\n")
		cells := strings.Split(head, " | ")
		t.Run(cells[0], func(t *testing.T) {
			r := ofText(t, input+"\n")
			if got := headline(r); got != cells[1] {
				t.Fatalf("want %s, got %s:\n%s", cells[1], got, onScreen(t, r, 140, true))
			}
			if len(cells) > 2 {
				expect.Contains(t, r.Findings[0].String(), cells[2])
			}
		})
	}
}

func TestAFileOfErrorsAloneIsRefusedButRulesOutHealth(t *testing.T) {
	const build = "make: step two failed\n"
	if _, err := explain.Explain(t.Context(), inputs(build)); !errors.Is(err, fail.Invalid) {
		t.Errorf("got %v", err)
	}
	expect.Same(t, "beside nodes", headline(ofText(t, nodeTable, build)), "incomplete unreadable-file")
}
