package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/rosebed/rosebed/internal/testbed"
	"github.com/rosebed/rosebed/internal/testbed/ociregistry"
	"github.com/rosebed/rosebed/internal/testbed/tekton"
)

const konfluxRunner = "konflux-integration-runner"

// konfluxRoles are the rights of a tenant's admin and of its pipelines, for the kinds that this cluster has:
// https://github.com/redhat-appstudio/infra-deployments/tree/e952b76/components/konflux-rbac
//
// There the admin's role is a fixed list, so only a hub's owner can let a tenant claim. Here it is aggregated, as
// Konflux's operator makes it: https://github.com/konflux-ci/konflux-ci/tree/e869bd0/operator/upstream-kustomizations/rbac/core
const konfluxRoles = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: konflux-admin},
  aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.konflux-ci.dev/aggregate-to-admin: "true"}}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole,
 metadata: {name: konflux-admin-rules, labels: {rbac.konflux-ci.dev/aggregate-to-admin: "true"}}, rules: [
  {apiGroups: [""], resources: [secrets, configmaps, serviceaccounts], verbs: [get, list, create, update, patch, delete]},
  {apiGroups: [""], resources: [pods, pods/log], verbs: [get, list, watch]},
  {apiGroups: [tekton.dev], resources: [pipelineruns], verbs: [get, list, watch, create, update, patch, delete]},
  {apiGroups: [tekton.dev], resources: [taskruns], verbs: [get, list, watch]},
  {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [get, list, watch]},
  {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [get, list, create, update, patch, delete]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: konflux-integration-runner}, rules: [
  {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, patch]},
  {apiGroups: [tekton.dev], resources: [pipelineruns, taskruns], verbs: [get, list, watch, create, update, patch]}]}`

// konflux is a cluster with Tekton, Konflux's roles, and a repository that holds the shipped tasks.
type konflux struct {
	*tekton.Cluster
	tasksURL, tasksCommit string
	// count numbers namespaces and runs.
	count atomic.Int32
}

func shipped(elem ...string) string {
	return filepath.Join(append([]string{testbed.Root(), "deploy"}, elem...)...)
}

func newKonflux(t testing.TB) *konflux {
	k := &konflux{Cluster: tekton.Start(t, shipped("hub", "crds"))}
	k.Apply(t, konfluxRoles)
	k.tasksURL, k.tasksCommit = tekton.ServeRepository(t, "deploy/tekton/tasks")
	return k
}

// tenant is a namespace, in which the test has a tenant admin's rights alone.
type tenant struct {
	*konflux
	t         testing.TB
	namespace string
	// kubeconfig and client are the tenant admin's.
	kubeconfig string
	client     client.Client
	// pipeline is the YAML of one, which runs as serviceAccount.
	pipeline, serviceAccount string
	// timeout is that of each whole run.
	timeout string
	// testAccount, unless empty, is the ServiceAccount of the task "test" alone.
	testAccount string
	registry    *ociregistry.Registry
	// shared is a machine whose home folder the namespace's pods see too.
	shared *testbed.Machine
}

// newTenant's pods get variables, and see folders of this machine.
func (k *konflux) newTenant(t testing.TB, example string, extras tekton.Extras) *tenant {
	n := &tenant{
		konflux: k, t: t, namespace: fmt.Sprint("tenant-", k.count.Add(1)), serviceAccount: konfluxRunner, timeout: "2h",
		pipeline: slurp(t, shipped("tekton", "examples", example)), registry: ociregistry.Start(t), shared: testbed.NewMachine(t),
	}
	k.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: %[1]s, name: %[2]s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %[1]s, name: %[2]s},
  subjects: [{kind: ServiceAccount, name: %[2]s}], roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %[1]s, name: admin},
  subjects: [{kind: User, name: %[1]s}], roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: konflux-admin}}`,
		n.namespace, konfluxRunner))
	n.kubeconfig = k.User(t, n.namespace)
	config, err := clientcmd.BuildConfigFromFlags("", n.kubeconfig)
	waitMust(t, err)
	config.QPS = -1
	n.client, err = client.New(config, client.Options{Mapper: k.Client.RESTMapper()})
	waitMust(t, err)
	testbed.Eventually(t, "the tenant's rights", func() bool {
		return n.client.List(t.Context(), &corev1.SecretList{}, client.InNamespace(n.namespace)) == nil
	})
	n.createSecret("registry-login", ".dockerconfigjson", n.registry.DockerConfig)

	extras.Env = append(extras.Env, "SSL_CERT_FILE="+n.registry.CAFile, "SHARED="+n.shared.Home)
	extras.Folders = append(extras.Folders, filepath.Dir(n.registry.CAFile), n.shared.Home)
	k.Equip(n.namespace, extras)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(k.Log(n.namespace, ""))
		}
	})
	return n
}

func (n *tenant) createSecret(name, key, value string) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: name}, StringData: map[string]string{key: value}}
	waitMust(n.t, n.client.Create(n.t.Context(), secret))
}

// secret returns nil if there is none of that name.
func (n *tenant) secret(name string) *corev1.Secret {
	var secret corev1.Secret
	err := n.client.Get(n.t.Context(), client.ObjectKey{Namespace: n.namespace, Name: name}, &secret)
	waitMust(n.t, client.IgnoreNotFound(err))
	if err != nil {
		return nil
	}
	return &secret
}

func (n *tenant) awaitNoSecret(name string) {
	testbed.Eventually(n.t, "the Secret "+name+" to go", func() bool { return n.secret(name) == nil })
}

// kubectl runs in the namespace, as the user of a kubeconfig.
func (n *tenant) kubectl(kubeconfig string, args ...string) testbed.Result {
	args = append([]string{"--kubeconfig", kubeconfig, "-n", n.namespace}, args...)
	return testbed.Start(n.t, n.shared.Command(testbed.Program(n.t, "kubectl"), args...)).Wait()
}

// edit changes the pipeline for later runs.
func (n *tenant) edit(old, replacement string) {
	n.t.Helper()
	if !strings.Contains(n.pipeline, old) {
		n.t.Fatalf("the pipeline has no %q", old)
	}
	n.pipeline = strings.ReplaceAll(n.pipeline, old, replacement)
}

// giveProvision adds parameters to the task that gets the cluster, each as a line of YAML.
func (n *tenant) giveProvision(params ...string) {
	const start = "      timeout: 1h25m\n      params:\n"
	for _, param := range params {
		n.edit(start, start+"        - "+param+"\n")
	}
}

// nameCluster gives every run's cluster one name.
func (n *tenant) nameCluster(name string) { n.edit("$(tasks.metadata.results.cluster-name)", name) }

// pipelineRun is one run of a tenant's pipeline.
type pipelineRun struct {
	*tenant
	name string
}

func (r pipelineRun) object(kind, name string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion("tekton.dev/v1")
	o.SetKind(kind)
	o.SetNamespace(r.namespace)
	o.SetName(name)
	return o
}

// start runs the pipeline with a script after the login of its test, and with parameters given as NAME=VALUE.
func (n *tenant) start(script string, params ...string) pipelineRun {
	r := pipelineRun{n, fmt.Sprint("run", n.count.Add(1))}
	const indent = "\n              "
	source := strings.Replace(n.pipeline, "oc get clusteroperators", strings.ReplaceAll(script, "\n", indent), 1)
	var pipeline unstructured.Unstructured
	waitMust(n.t, yaml.Unmarshal([]byte(source), &pipeline.Object))
	var given []any
	for _, param := range append(params, "tasks-url="+n.tasksURL, "tasks-commit="+n.tasksCommit, "oci-container="+n.registry.Tag) {
		name, value, _ := strings.Cut(param, "=")
		given = append(given, map[string]any{"name": name, "value": value})
	}
	run := r.object("PipelineRun", r.name)
	spec := map[string]any{
		"pipelineSpec": pipeline.Object["spec"], "params": given, "taskRunTemplate": map[string]any{"serviceAccountName": n.serviceAccount},
		"timeouts": map[string]any{"pipeline": n.timeout, "finally": "30m"},
	}
	if n.testAccount != "" {
		spec["taskRunSpecs"] = []any{map[string]any{"pipelineTaskName": "test", "serviceAccountName": n.testAccount}}
	}
	run.Object["spec"] = spec
	waitMust(n.t, n.client.Create(n.t.Context(), run))
	return r
}

// tektonStatus is that of a PipelineRun or a TaskRun.
type tektonStatus struct {
	Conditions []struct{ Status, Reason, Message string }
	Results    []struct{ Name, Value string }
}

func (s tektonStatus) ended() bool {
	return len(s.Conditions) > 0 && s.Conditions[0].Status != "Unknown"
}

func (r pipelineRun) status(kind, name string) (status tektonStatus) {
	o := r.object(kind, name)
	waitMust(r.t, client.IgnoreNotFound(r.client.Get(r.t.Context(), client.ObjectKeyFromObject(o), o)))
	data, err := yaml.Marshal(o.Object["status"])
	waitMust(r.t, err)
	waitMust(r.t, yaml.Unmarshal(data, &status))
	return status
}

// follow returns when the run ends, or sooner if reached holds. However busy the machine is, it gives up only on a run that falls silent.
func (r pipelineRun) follow(reached func() bool) {
	r.t.Helper()
	const interval = 250 * time.Millisecond
	for over := false; !over; {
		printed := len(r.log())
		testbed.Eventually(r.t, r.name+" to go on", func() bool {
			time.Sleep(interval)
			over = reached() || r.status("PipelineRun", r.name).ended()
			return over || len(r.log()) > printed
		})
	}
}

// wantEnd waits for the run to end, and checks Tekton's reason.
func (r pipelineRun) wantEnd(reason string) pipelineRun {
	r.t.Helper()
	r.follow(func() bool { return false })
	if end := r.status("PipelineRun", r.name).Conditions[0]; end.Reason != reason {
		r.t.Fatalf("%s ended as %s, not %s: %s", r.name, end.Reason, reason, end.Message)
	}
	return r
}

func (r pipelineRun) result(task, name string) string {
	results := r.status("TaskRun", r.name+"-"+task).Results
	if i := slices.IndexFunc(results, func(result struct{ Name, Value string }) bool { return result.Name == name }); i >= 0 {
		return results[i].Value
	}
	return ""
}

func (r pipelineRun) log() string { return r.Log(r.namespace, r.name+"-") }

func (r pipelineRun) wantLog(texts ...string) pipelineRun {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.log(), text) {
			r.t.Errorf("%s did not print %q", r.name, text)
		}
	}
	return r
}

// await waits until a pod of the run has printed a text.
func (r pipelineRun) await(text string) pipelineRun {
	r.t.Helper()
	r.follow(func() bool { return strings.Contains(r.log(), text) })
	return r.wantLog(text)
}

// cancel sets the run's spec.status. Konflux uses CancelledRunFinally.
func (r pipelineRun) cancel(how string) pipelineRun {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"status": %q}}`, how))
	waitMust(r.t, r.client.Patch(r.t.Context(), r.object("PipelineRun", r.name), patch))
	return r
}

// timeOut shortens a task's timeout while it runs, which no user could. So the test need not guess how long it takes to get there.
func (r pipelineRun) timeOut(task string) pipelineRun {
	patch := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"timeout": "1s"}}`))
	waitMust(r.t, r.Client.Patch(r.t.Context(), r.object("TaskRun", r.name+"-"+task), patch))
	return r
}

// delete returns once the garbage collector has ended the run's pods.
func (r pipelineRun) delete() {
	waitMust(r.t, r.client.Delete(r.t.Context(), r.object("PipelineRun", r.name)))
	testbed.Eventually(r.t, "the pods of "+r.name+" to go", func() bool {
		var pods corev1.PodList
		ofRun := client.MatchingLabels{"tekton.dev/pipelineRun": r.name}
		waitMust(r.t, r.client.List(r.t.Context(), &pods, client.InNamespace(r.namespace), ofRun))
		return len(pods.Items) == 0
	})
}

// paste runs, on a person's machine, the commands that the run printed for a cluster that it kept.
func (r pipelineRun) paste(m *testbed.Machine) testbed.Result {
	_, hints, _ := strings.Cut(r.log(), "The cluster is kept until")
	hints, _, _ = strings.Cut(hints, "\n\n")
	commands := regexp.MustCompile(`(?m)^  .*`).FindAllString(hints, -1)
	return testbed.Start(r.t, m.With("KUBECONFIG="+r.kubeconfig).Command("sh", "-ec", strings.Join(commands, "\n"))).Wait()
}

func (n *tenant) wantArtifacts(patterns ...string) map[string]string {
	n.t.Helper()
	files := n.registry.Pull(n.t)
	var names string
	for name := range files {
		names += name + "\n"
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(names) {
			n.t.Errorf("the artifact has no %s among:\n%s", pattern, names)
		}
	}
	if strings.Contains(names, "/junit.xml") {
		n.t.Errorf("Konflux would take a junit.xml for the pipeline's own:\n%s", names)
	}
	return files
}
