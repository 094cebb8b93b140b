package e2e

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/sandbox/openapitest"
	"github.com/rosebed/rosebed/internal/testbed"
)

const (
	registryAuth = "YWNtZStjaTpub3QtYS1yZWFsLXBhc3N3b3Jk"
	pullSecret   = `{"auths": {"quay.io/acme-ci": {"auth": "` + registryAuth + `"}}}`

	everyPart = `
node-pools: [{name: gpu, machine-type: g5.2xlarge, labels: {tier: gpu}, taints: [nvidia.com/gpu:NoSchedule]}]
users: [dev, {name: viewer, cluster-role: view}]
pull-secret: pull-secret.json
mirrors: [{source: registry.example.com/acme, mirrors: [quay.io/acme-ci]}]
catalogs: [{name: acme, image: quay.io/acme-ci/index:pr-12}]
packages: [{name: acme-operator, starting-csv: acme-operator.v1.0.0}, openshift-pipelines-operator-rh]
manifests: [deploy]
`
	pipelineManifest = `
{apiVersion: tekton.dev/v1, kind: Pipeline, metadata: {name: build, namespace: tests}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: tests}}
`
)

// encodedSecret matches the data of the two Secrets that equipment writes.
var encodedSecret = regexp.MustCompile(`(seed|\.dockerconfigjson)\\?": ?\\?"[A-Za-z0-9+/]{20}`)

// withSettings returns a machine that reads these settings after the sandbox's own, and has the files that they may name.
func (w world) withSettings(settings string) *testbed.Machine {
	w.t.Helper()
	env := w.box.Env()
	own := env[slices.IndexFunc(env, func(pair string) bool { return strings.HasPrefix(pair, "ROSEBED_CONFIG=") })]
	w.Write("pull-secret.json", pullSecret)
	w.Write("deploy/pipeline.yaml", pipelineManifest)
	return w.With("ROSEBED_CONFIG=" + w.Write("equipped.yaml", settings+"\n"+slurp(w.t, strings.TrimPrefix(own, "ROSEBED_CONFIG="))))
}

// getThrough reads a path of the API with a kubeconfig, and returns the HTTP status.
func getThrough(t testing.TB, kubeconfig, path string, into any) int {
	t.Helper()
	target, err := kube.LoadKubeconfig(kubeconfig, "")
	if err != nil {
		t.Fatal(err)
	}
	api, err := kube.Connect(target)
	if err != nil {
		t.Fatal(err)
	}
	defer api.Close()
	if err := api.Get(t.Context(), path, nil, into); err != nil {
		return kube.StatusCode(err)
	}
	return 200
}

func whoami(t testing.TB, kubeconfig string) string {
	t.Helper()
	var user struct{ Metadata struct{ Name string } }
	getThrough(t, kubeconfig, "/apis/user.openshift.io/v1/users/~", &user)
	return user.Metadata.Name
}

func nodesOf(t testing.TB, kubeconfig string) []corev1.Node {
	t.Helper()
	var nodes corev1.NodeList
	getThrough(t, kubeconfig, "/api/v1/nodes", &nodes)
	return nodes.Items
}

// wantEveryPart checks through the cluster's API that it has what everyPart asks for.
func wantEveryPart(t *testing.T, kubeconfig string) {
	t.Helper()
	const olm = "/apis/operators.coreos.com/v1alpha1/namespaces/"
	for path, want := range map[string]string{
		"/api/v1/namespaces/kube-system/secrets/global-pull-secret":                               "dockerconfigjson",
		olm + "acme-operator/clusterserviceversions/acme-operator.v1.0.0":                         "Succeeded",
		olm + "openshift-operators/clusterserviceversions/openshift-pipelines-operator-rh.v1.1.0": "Succeeded",
		"/apis/tekton.dev/v1/namespaces/tests/pipelines/build":                                    "build",
	} {
		var object json.RawMessage
		if code := getThrough(t, kubeconfig, path, &object); !strings.Contains(string(object), want) {
			t.Errorf("%s is %d %s, want %q", path, code, object, want)
		}
	}
	nodes := nodesOf(t, kubeconfig)
	gpus := slices.DeleteFunc(slices.Clone(nodes), func(n corev1.Node) bool { return n.Labels["tier"] != "gpu" || len(n.Spec.Taints) != 1 })
	if len(nodes) != 4 || len(gpus) != 1 || gpus[0].Labels[corev1.LabelInstanceTypeStable] != "g5.2xlarge" {
		t.Errorf("%d nodes, of which these are the pool's: %v", len(nodes), gpus)
	}
	dev, viewer := kubeconfig+".users/dev.kubeconfig", kubeconfig+".users/viewer.kubeconfig"
	got := []string{whoami(t, kubeconfig), whoami(t, dev), whoami(t, viewer)}
	if !slices.Equal(got, []string{"cluster-admin", "dev", "viewer"}) {
		t.Errorf("the kubeconfigs act as %q", got)
	}
	var pods json.RawMessage
	asDev, asViewer := getThrough(t, dev, "/api/v1/pods", &pods), getThrough(t, viewer, "/api/v1/pods", &pods)
	if asDev != 403 || asViewer != 200 {
		t.Errorf("listing pods gives dev %d and viewer %d", asDev, asViewer)
	}
}

func TestEquipmentIsThereWhenUpReturns(t *testing.T) {
	t.Parallel()
	for _, plane := range []string{"embedded", "real"} {
		t.Run(plane, func(t *testing.T) {
			t.Parallel()
			options := sandbox.Options{Scenario: "quick", ControlPlane: plane}
			if plane == "real" {
				testbed.Program(t, "kube-apiserver")
				options.Speed = 20
			}
			w := newWorld(t, options)
			m := w.withSettings(everyPart)
			result := m.OK("up", "ci", "-o", "json", "--trace", "trace", "--artifacts", "artifacts",
				"--health-timeout=10m", "--timeout=10m")
			var up upResult
			result.JSON(&up)
			for _, part := range []string{"node pool gpu", "users", "mirrors", "pull secret", "catalog acme", "manifests"} {
				result.Expect(0, "part: "+part+" took ")
			}
			if plane == "real" {
				// No controller fills a real server's view role.
				if got := whoami(t, up.Kubeconfig+".users/viewer.kubeconfig"); got != "viewer" {
					t.Errorf("the viewer's kubeconfig acts as %q", got)
				}
				return
			}
			wantEveryPart(t, up.Kubeconfig)
			m.OK("explain", "artifacts").Expect(0, "node pool gpu")

			password := slurp(t, up.Kubeconfig+".users/dev.password")
			for name, text := range map[string]string{"stderr": result.Stderr, "the trace": slurp(t, m.Path("trace"))} {
				if strings.Contains(text, password) || strings.Contains(text, registryAuth) || encodedSecret.MatchString(text) {
					t.Errorf("%s shows a secret", name)
				}
			}
			other := w.elsewhere()
			other.OK("kubeconfig", "ci", "--user", "dev", "--kubeconfig", "dev", "--password-file", "login")
			if whoami(t, other.Path("dev")) != "dev" || !strings.Contains(slurp(t, other.Path("login")), password) {
				t.Error("another machine does not get the user's credentials")
			}
			other.Run("kubeconfig", "ci", "--user", "nobody").Expect(2, "dev, viewer")
			other.OK("kubeconfig", "ci", "--kubeconfig", "admin")
			if got := whoami(t, other.Path("admin")); got != "cluster-admin" {
				t.Errorf("another machine's kubeconfig acts as %q", got)
			}

			m.OK("down", "ci")
			w.wantEmpty()
			if _, err := os.Stat(up.Kubeconfig + ".users"); err == nil {
				t.Error("the users' files are left")
			}
		})
	}
}

func TestEquipmentResumesAfterAKill(t *testing.T) {
	t.Parallel()
	for _, moment := range []string{"adding the node pool", "part: users", "part: catalog"} {
		t.Run(moment, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sandbox.Options{Scenario: "quick", Speed: 100})
			m := w.withSettings(everyPart)
			m.Start("up", "ci").Await(moment).Signal(syscall.SIGKILL).Wait()
			wantEveryPart(t, upOn(m.With("ROSEBED_STATE_DIR="+t.TempDir()), "ci").Kubeconfig)
			if n := len(w.box.OCM.Clusters()); n != 1 {
				t.Errorf("%d clusters were made", n)
			}
			m.Run("up", "ci", "--node-pools", "{name: gpu, machine-type: g5.xlarge}").Expect(2, "the machine type g5.2xlarge")
		})
	}
}

func TestEquipmentOutlastsFlakyServices(t *testing.T) {
	t.Parallel()
	w := quickWorld(t, "ocm=flaky,rate=0.2,seed=3")
	wantEveryPart(t, upOn(w.withSettings(everyPart), "ci").Kubeconfig)
}

func TestEquipmentRequestsFollowTheOpenAPIDocument(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sandbox.Options{Scenario: "no-capacity", Wrap: openapitest.Load(t).Wrap(t)})
	m := w.withSettings(`
version: latest
channel: nightly
disk-size: 100Gi
min-replicas: 3
max-replicas: 6
node-pools: [{name: spot, machine-type: g5.xlarge, spot: true, min-replicas: 0, max-replicas: 2, taints: [a=b:NoSchedule]}]`)
	m.OK("up", "ci", "--users", "1", "--mirrors", "{source: a.example.com, mirrors: [b.example.com]}")
	m.OK("up", "ci", "--users", "3", "--mirrors", "{source: a.example.com, mirrors: [c.example.com]}")
	w.OK("up", "other", "--channel", "stable-4.19", "--ready", "none")
	for _, operation := range []string{
		"POST */node_pools", "DELETE */node_pools/{pool}", "POST */image_mirrors", "PATCH */image_mirrors/{mirror}", "POST */import",
	} {
		if w.box.Count(operation) == 0 {
			t.Errorf("no command sent %s, so it was not checked", operation)
		}
	}
}

func TestEveryExampleOfSettingsRuns(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(testbed.Root(), "examples", "settings")
	examples, _ := filepath.Glob(filepath.Join(dir, "*.yaml"))
	if len(examples) == 0 {
		t.Fatal("there are no examples")
	}
	for _, example := range examples {
		t.Run(filepath.Base(example), func(t *testing.T) {
			t.Parallel()
			w, settings := quickWorld(t), slurp(t, example)
			if err := os.CopyFS(w.Path("manifests"), os.DirFS(filepath.Join(dir, "manifests"))); err != nil {
				t.Fatal(err)
			}
			check := `test -s "$KUBECONFIG"`
			if strings.Contains(settings, "users:") {
				check += ` && ls "$ROSEBED_USERS_DIR"/*.kubeconfig`
			}
			w.withSettings(settings).OK("run", "--", "sh", "-c", check)
			w.wantEmpty()
		})
	}
}

func TestAFaultInTheSettingsCostsNoSecondInstall(t *testing.T) {
	t.Parallel()
	for settings, wants := range map[string][]string{
		"packages: [openshift-pipelines-operator]":                {"it is not in redhat-operators", "openshift-pipelines-operator-rh"},
		"packages: [{name: rhods-operator, channel: beta}]":       {"no channel beta", "stable, fast"},
		"packages: [{name: nfd, namespace: openshift-operators}]": {"nfd supports OwnNamespace", "a namespace of its own"},
		"catalogs: [{name: acme, image: a.invalid/index:1}]":      {"CatalogSource openshift-marketplace/acme", "cannot pull"},
		"manifests: [deploy]":                                     {"Pipeline build (deploy/pipeline.yaml, line 2)", "add the package"},
		"users: [{name: dev, cluster-role: veiw}]":                {"no ClusterRole veiw"},
	} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			w := quickWorld(t)
			w.withSettings(settings).Run("up", "ci").Expect(2, wants...)
			if n := len(w.box.OCM.Clusters()); n != 1 {
				t.Errorf("%d clusters were made", n)
			}
			w.wantEmpty()
		})
	}
}

func TestWhatCannotWorkIsRefusedBeforeTheCreate(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	for settings, want := range map[string]string{
		"version: latest-1\npull-secret: pull-secret.json":        "it needs OpenShift 4.20 or newer, and the version is 4.19.21",
		"node-pools: [{name: big, machine-type: p4d.24xlarge}]":   "96 vCPUs of EC2's quota L-417A185B, which allows 0",
		"node-pools: [{name: odd, machine-type: x2idn.16xlarge}]": "ROSA does not offer x2idn.16xlarge",
		"max-replicas: 4": "not a multiple of 3",
	} {
		w.withSettings(settings).Run("up", "ci").Expect(2, want)
	}
	w.wantEmpty()
	if len(w.box.OCM.Clusters()) > 0 {
		t.Error("a cluster was made")
	}
}

func TestAFailedUnpackIsTriedAgain(t *testing.T) {
	t.Parallel()
	for failures, code := range map[string]int{"2": 0, "3": 2} {
		scenario := testbed.NewMachine(t).Write("stall.yaml", "format: 1\nbase: quick\nequipment: {failedUnpacks: "+failures+"}")
		w := newWorld(t, sandbox.Options{Scenario: scenario})
		w.Run("up", "ci", "--packages", "nfd").Expect(code, "Subscription openshift-nfd/nfd has BundleUnpackFailed", "subscribing again")
	}
}

func TestWorkersMoveWhenEC2HasNoCapacity(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"m6i.xlarge":  {"--packages", "nfd"},
		"m6a.2xlarge": {"--machine-type", "m5.2xlarge", "--fallback-machine-types", "m6a.2xlarge", "--node-pools", "more"},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sandbox.Options{Scenario: "no-capacity"})
			var up upResult
			w.Run(append([]string{"up", "ci", "-o", "json"}, args...)...).Expect(0, "workers-0, workers-1, workers-2 move to "+want).JSON(&up)
			w.wantHealthy(up.Kubeconfig)
			nodes := nodesOf(t, up.Kubeconfig)
			isOther := func(n corev1.Node) bool { return n.Labels[corev1.LabelInstanceTypeStable] != want }
			if slices.ContainsFunc(nodes, isOther) || len(nodes) != w.count("instance") || len(w.box.OCM.Clusters()) != 1 {
				t.Errorf("%d clusters and %d instances, with the nodes %v", len(w.box.OCM.Clusters()), w.count("instance"), nodes)
			}
		})
	}
}

func TestNoCapacityAnywhereEndsTheJobEarly(t *testing.T) {
	t.Parallel()
	for scenario, args := range map[string][]string{"no-workers": nil, "no-capacity": {"--machine-type", "m5.2xlarge"}} {
		w := newWorld(t, sandbox.Options{Scenario: scenario})
		w.Run(append([]string{"up", "ci", "--health-timeout", "1h"}, args...)...).
			Expect(1, "EC2 has no capacity for m5.", "fallback-machine-types")
		w.wantEmpty()
		if len(w.box.OCM.Clusters()) != 1 {
			t.Errorf("%s: %d clusters were made", scenario, len(w.box.OCM.Clusters()))
		}
	}
}

func TestASlowInstallIsHandedOver(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sandbox.Options{Scenario: "slow-install", Speed: 200})
	// That is 36 minutes at this speed. The milestones at 27, 33 and 37 minutes carry it past ready.
	w.wantHealthy(w.up("ci", "--install-timeout", "10.8s").Kubeconfig)
	if n := len(w.box.OCM.Clusters()); n != 1 {
		t.Errorf("%d clusters were made", n)
	}
}

func TestVersionsAndTheirAliases(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	var offers []struct {
		Version string
		Aliases []string
	}
	w.OK("versions", "-o", "json").JSON(&offers)
	meanings := map[string]string{}
	for _, offer := range offers {
		for _, alias := range offer.Aliases {
			meanings[alias] = offer.Version
		}
	}
	for alias, want := range map[string]string{"latest": "4.20.8", "latest-1": "4.19.21", "next": "4.21.0-rc.2"} {
		made := w.up(alias, "--version", alias, "--ready", "none")
		again := w.up(alias, "--version", alias, "--ready", "none")
		if meanings[alias] != want || made.Version != want || again.ID != made.ID {
			t.Errorf("%s is listed as %s and made as %s, want %s", alias, meanings[alias], made.Version, want)
		}
	}
	w.Run("up", "latest-1", "--version", "latest").Expect(2, "version is 4.19.21")
	if got := w.up("channel", "--channel", "fast-4.18", "--ready", "none").Version; got != "4.18.30" {
		t.Errorf("the channel fast-4.18 gives %s", got)
	}
}

func TestADryRunShowsTheRequestAndMakesNothing(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	m := w.withSettings(everyPart + `
create-patch: {network: {host_prefix: 24}, proxy: {https_proxy: "http://me:proxy-password@proxy.example.com"}}`)
	var preview struct {
		HourlyCost float64
		Request    struct {
			Name    string
			Network struct {
				HostPrefix int `json:"host_prefix"`
			}
		}
	}
	result := m.OK("up", "ci", "--dry-run", "-o", "json")
	// Three m5.xlarge and a g5.2xlarge, with their disks and ROSA's fees.
	result.JSON(&preview)
	if preview.Request.Name != "ci" || preview.Request.Network.HostPrefix != 24 || int(preview.HourlyCost*10) != 30 {
		t.Errorf("got %+v", preview)
	}
	text := m.OK("run", "--dry-run", "--", "touch", "ran").Expect(0, "the node pool gpu", "an hour").Stdout + result.Stdout
	if _, err := os.Stat(m.Path("ran")); err == nil || strings.Contains(text, "proxy-password") || strings.Contains(text, registryAuth) {
		t.Errorf("the command ran, or this shows a secret:\n%s", text)
	}
	w.wantEmpty()
	if len(w.box.OCM.Clusters())+w.box.Count("POST /oidc_configs") > 0 {
		t.Error("something was made")
	}
	m.OK("up", "ci", "--ready", "none").Expect(0, "warning: with --ready none")
	w.OK("describe", "ci").Expect(0, "proxy.example.com", "Lease:")
	m.OK("up", "ci", "--ready", "none")
	w.Run("up", "ci", "--create-patch", "{network: {host_prefix: 25}}").Expect(2, "not made with this create-patch")
}

func TestAKubeconfigWorksWhenTheClusterCAIsAnothers(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux takes the system's roots from a variable")
	}
	oc := testbed.Program(t, "oc")
	w, other := quickWorld(t), quickWorld(t)
	m := w.With("SSL_CERT_FILE=" + w.box.Getenv("SANDBOX_CLUSTER_CA"))
	kubeconfig := upOn(m, "ci", "--users", "dev", "--cluster-ca", other.box.Getenv("SANDBOX_CLUSTER_CA")).Kubeconfig
	for path, user := range map[string]string{kubeconfig: "cluster-admin", kubeconfig + ".users/dev.kubeconfig": "dev"} {
		testbed.Start(t, m.Command(oc, "--kubeconfig", path, "whoami")).Wait().Expect(0, user)
		testbed.Start(t, m.Command(oc, "--kubeconfig", path, "whoami", "-t")).Wait().Expect(0, "sha256~")
	}
}

func TestListPricesEveryNodePool(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	args := []string{"ci", "--node-pools", "{name: gpu, machine-type: g5.2xlarge, disk-size: 100Gi}"}
	var preview struct{ HourlyCost float64 }
	w.OK(append([]string{"up", "--dry-run", "-o", "json"}, args...)...).JSON(&preview)
	w.up(args...)
	var listed []struct{ HourlyCost float64 }
	if w.OK("list", "-o", "json").JSON(&listed); math.Abs(listed[0].HourlyCost-preview.HourlyCost) > 0.001 {
		t.Errorf("list says $%.3f an hour, and the dry run $%.3f", listed[0].HourlyCost, preview.HourlyCost)
	}

	w.fault("GET /clusters/{id}/node_pools=403")
	w.OK("list").Prints("  unknown").Says("1 cluster, whose price is unknown")
	w.OK("list", "--hourly-cost", "2").Says("$2.00 an hour")
}
