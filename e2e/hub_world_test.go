package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/pool/store/hub"
	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/testbed"
	"github.com/rosebed/rosebed/internal/testbed/controlplane"
)

// acmGroup is that of Advanced Cluster Management, which has a kind called ClusterClaim too.
const acmGroup = "cluster.open-cluster-management.io"

// hubWorld is a sandbox, and a real API server on which deploy/hub is installed.
type hubWorld struct {
	world
	cp *controlplane.ControlPlane
	// controllerConfig is the kubeconfig of the shipped ServiceAccount.
	controllerConfig string
}

func newHubWorld(t testing.TB, opts sandbox.Options) *hubWorld {
	opts.Scenario = "quick"
	h := &hubWorld{cp: controlplane.Start(t)}
	h.world = newWorld(t, opts)
	waitMust(t, v1alpha1.AddToScheme(h.cp.Client.Scheme()))
	h.cp.Apply(t, hubLooseCRD("monitoring.coreos.com", "PodMonitor")+hubLooseCRD("monitoring.coreos.com", "PrometheusRule")+
		hubLooseCRD("tekton.dev", "PipelineRun")+hubLooseCRD(acmGroup, "ClusterClaim")+
		"{apiVersion: v1, kind: Namespace, metadata: {name: pools}}")
	established := func() { h.admin("", "wait", "crd", "--all", "--for=condition=Established", "--timeout=3m").Expect(0) }
	established()
	h.admin("", "apply", "-k", filepath.Join(testbed.Root(), "deploy", "hub"), "--warnings-as-errors").Expect(0)
	established()
	h.cp.RunControllers(t, "garbagecollector", "clusterrole-aggregation")
	h.controllerConfig = h.cp.User(t, "system:serviceaccount:rosebed-system:rosebed-hub")
	return h
}

// run runs a subtest on the same hub, from a machine of its own.
func (h *hubWorld) run(t *testing.T, name string, test func(*testing.T, *hubWorld)) {
	t.Run(name, func(t *testing.T) {
		own := *h
		own.world = world{testbed.NewMachine(t, h.box.Env()...), h.box, t}
		test(t, &own)
	})
}

// hubLooseCRD stands in for another project's CRD, and accepts any content.
func hubLooseCRD(group, kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: %[2]s, plural: %[3]s}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
`, group, kind, strings.ToLower(kind)+"s")
}

func (h *hubWorld) kubectl(kubeconfig, stdin string, args ...string) testbed.Result {
	cmd := h.Command(testbed.Program(h.t, "kubectl"), append([]string{"--kubeconfig", kubeconfig}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	return testbed.Start(h.t, cmd).Wait()
}

func (h *hubWorld) admin(stdin string, args ...string) testbed.Result {
	return h.kubectl(h.cp.Kubeconfig, stdin, args...)
}

// controller starts the Deployment's command, with the ServiceAccount's rights alone.
func (h *hubWorld) controller(env ...string) *testbed.Process {
	var deployment appsv1.Deployment
	waitMust(h.t, h.cp.Client.Get(context.Background(), client.ObjectKey{Namespace: hub.DefaultHome, Name: "rosebed-hub"}, &deployment))
	args := slices.Concat(deployment.Spec.Template.Spec.Containers[0].Args, []string{"--hub", h.controllerConfig, "--listen", "127.0.0.1:0"})
	return h.elsewhere(env...).Start(args...)
}

// user makes a namespace, and returns a kubeconfig for it that has one shipped role there.
func (h *hubWorld) user(namespace, role string) string {
	name := namespace + "-" + role
	h.cp.Apply(h.t, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[2]s, namespace: %[1]s},
  subjects: [{kind: User, name: %[3]s}], roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}}`,
		namespace, role, name))
	path := h.cp.User(h.t, name)
	config, err := clientcmd.LoadFromFile(path)
	waitMust(h.t, err)
	config.Contexts[config.CurrentContext].Namespace = namespace
	waitMust(h.t, clientcmd.WriteToFile(*config, path))
	return path
}

// hubJob is a machine that has a hub's kubeconfig and no cloud credentials.
func hubJob(t testing.TB, kubeconfig string) *testbed.Machine {
	return testbed.NewMachine(t, "ROSEBED_HUB="+kubeconfig)
}

func hubPool(name, spec string) string {
	const manifest = "{apiVersion: rosebed.dev/v1alpha1, kind: ClusterPool, metadata: {name: %s, namespace: pools}, spec: %s}\n---\n"
	return fmt.Sprintf(manifest, name, spec)
}

// awaitWarm waits until the pools hold n warm clusters between them.
func (h *hubWorld) awaitWarm(n int) {
	testbed.Eventually(h.t, fmt.Sprint(n, " warm clusters"), func() bool { return warmOnHub(h.t, h.cp) >= n })
}

func warmOnHub(t testing.TB, cp *controlplane.ControlPlane) (warm int) {
	var pools v1alpha1.ClusterPoolList
	waitMust(t, cp.Client.List(t.Context(), &pools))
	for _, p := range pools.Items {
		warm += p.Status.Warm
	}
	return warm
}

// wantNothingLeft waits until no pool, claim, record or Secret is left.
func (h *hubWorld) wantNothingLeft() {
	testbed.Eventually(h.t, "the hub to be empty", func() bool {
		var pools v1alpha1.ClusterPoolList
		var claims v1alpha1.ClusterClaimList
		var secrets corev1.SecretList
		for _, list := range []client.ObjectList{&pools, &claims, &secrets} {
			waitMust(h.t, h.cp.Client.List(context.Background(), list))
		}
		return len(pools.Items)+len(claims.Items)+len(secrets.Items) == 0
	})
}
