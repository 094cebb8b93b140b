package explain_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/explain/facts"
)

// These tests put a failure beside something healthy, which must not hide it.

const crashingRow = "cart-0     0/1     CrashLoopBackOff   9          1h\n"

func TestOfTwoCopiesWithoutAnOrderTheUnwellOneCounts(t *testing.T) {
	const (
		deployments = "NAME   READY   UP-TO-DATE   AVAILABLE   AGE\n"
		deployment  = `{"kind":"Deployment","metadata":{"name":"cart"},"spec":{"replicas":2},"status":{"replicas":2,"readyReplicas":2}}`
	)
	ofCluster := func(uid, available, since string) string {
		return `{"kind":"ClusterOperator","metadata":{"name":"dns","uid":"` + uid + `"},"status":{"conditions":[` +
			`{"type":"Available","status":"` + available + `","lastTransitionTime":"` + since + `T09:00:00Z"}]}}`
	}
	for _, c := range []struct{ name, unwell, well, want string }{
		{"pods", podHeader + crashingRow, podHeader + "cart-0     1/1     Running            0          1h\n", "crash-loop"},
		{"operators", "dns 4.19.3 False False True 2h\n", "dns 4.19.3 True False False 2h\n", "operator-unhealthy"},
		{"nodes", "ip-1 NotReady worker 3h v1.32.1\n", "ip-1 Ready worker 3h v1.32.1\n", "node-not-ready"},
		{"versions", "version 4.19.3 True False 2h Unable to apply 4.19.4\n", "version 4.19.3 True False 2h\n", "cluster-version"},
		{"a row and an object", deployments + "cart   0/2     2            0           1h\n", deployment, "workload-short"},
		{"two clusters", ofCluster("a", "False", "2026-03-02"), ofCluster("b", "True", "2026-03-09"), "operator-unhealthy"},
	} {
		root := tree(t, map[string]string{"unwell.txt": c.unwell, "well.txt": c.well})
		unwell, well := filepath.Join(root, "unwell.txt"), filepath.Join(root, "well.txt")
		expect.Same(t, c.name+", the well copy last", headline(ofPaths(t, unwell, well)), "failed "+c.want)
		expect.Same(t, c.name+", the well copy first", headline(ofPaths(t, well, unwell)), "failed "+c.want)
	}
}

func TestLinesAboveADocumentAreRead(t *testing.T) {
	documents := []string{operatorYAML("etcd", "True"), `{"kind":"Event","reason":"Synced","type":"Normal"}`}
	for above, want := range map[string]string{
		"dns   4.19.3   False   False   True   2h\n":             "failed operator-unhealthy",
		"lark.v1.0.0   Lark   1.0.0   Pending\n":                 "incomplete csv-installing",
		"5m   Warning   BackOff   pod/a   Back-off restarting\n": "failed crash-loop",
		"What the cluster said on Monday\n":                      "healthy",
	} {
		for _, document := range documents {
			expect.Same(t, above+document, headline(ofText(t, above+document)), want)
		}
	}
	r := ofText(t, "A title\n\n"+operatorYAML("etcd", "True")+"---\nkind: [\n")
	line := strings.Count(operatorYAML("etcd", "True"), "\n") + 4
	expect.Contains(t, r.Unread[0].Reason, fmt.Sprint("at line ", line))
}

func TestAReplyThatIsNotUnderstoodRulesOutHealth(t *testing.T) {
	for _, reply := range []string{
		`{"kind":"AddOnInstallation","id":"logging","state":"failed"}`,
		`{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Forbidden","code":403}`,
		`{"kind":"Log","href":"/api/clusters_mgmt/v1/clusters/2lark/logs/install","content":"it went wrong\n"}`,
	} {
		expect.Same(t, reply, headline(ofText(t, nodeTable, reply)), "incomplete unreadable-file")
	}
}

func TestTroubleInAFolderOfLooseFilesRulesOutHealth(t *testing.T) {
	for _, trouble := range []string{
		crashingRow, "cart-0   0/1   Pending   0   1h\n", "dns 4.19.3 False False True 2h\n", "Error from server (Forbidden): no\n",
	} {
		r := ofPaths(t, tree(t, map[string]string{"nodes.txt": nodeTable, "notes.txt": trouble}))
		expect.Same(t, trouble, headline(r), "incomplete unreadable-file")
		expect.Contains(t, r.Findings[0].String(), "unless the file itself is named")

		besideRun := tree(t, map[string]string{"rosebed.log": jobLog("job"), "tests.log": trouble})
		expect.Same(t, "beside a run, "+trouble, ofPaths(t, besideRun).Verdict, facts.Healthy)
	}
	besideProse := tree(t, map[string]string{"nodes.txt": nodeTable, "notes.txt": "Monday\n"})
	expect.Same(t, "beside prose", headline(ofPaths(t, besideProse)), "healthy")
}

func TestTroubleBesideAGoodConditionCounts(t *testing.T) {
	const (
		failing = `"status":{"conditions":[{"type":"Available","status":"True"},{"type":"%s","status":"True","message":"no quorum"}]}}`
		limited = `"state":"ready","limited_support_reason_count":1`
	)
	for reply, want := range map[string]string{
		`{"kind":"ClusterOperator","metadata":{"name":"dns"},` + fmt.Sprintf(failing, "Failing"):              "failed operator-unhealthy",
		`{"kind":"HostedCluster","metadata":{"name":"lark"},` + fmt.Sprintf(failing, "ClusterVersionFailing"): "failed object-failing",
		`{"kind":"Cluster","id":"2lark","name":"lark","state":"ready","status":{` + limited + `}}`:            "failed limited-support",
		`{"kind":"ClusterStatus","id":"2lark",` + limited + `}`:                                               "failed limited-support",
	} {
		expect.Same(t, reply, headline(ofText(t, nodeTable, reply)), want)
	}
}
