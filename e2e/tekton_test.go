package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/sandbox/ocmsim"
	"github.com/rosebed/rosebed/internal/sandbox/sandboxtest"
	"github.com/rosebed/rosebed/internal/testbed"
	"github.com/rosebed/rosebed/internal/testbed/controlplane"
	"github.com/rosebed/rosebed/internal/testbed/ociregistry"
)

const tektonDeprovision = "collect-artifacts-deprovision-rosa"

// tektonPipeline is a namespace set up as for the catalog's tasks.
type tektonPipeline struct {
	*tektonNamespace
	sandbox  *sandbox.Server
	registry *ociregistry.Registry
	// common are the parameters that provision and deprovision share.
	common []string
	// sharedConfig is the OIDC config that the Secret names.
	sharedConfig string
}

func newTektonPipeline(t *testing.T, cp *controlplane.ControlPlane, namespace, scenario, rbac string) *tektonPipeline {
	s := sandboxtest.Start(t, sandbox.Options{Scenario: scenario})
	p := &tektonPipeline{sandbox: s, registry: ociregistry.Start(t)}
	p.sharedConfig, _ = s.OCM.PlantOIDCConfig(ocmsim.Owner, 0)
	// Credentials, the region and the subnets must come from the Secret alone.
	settings := testbed.NewMachine(t).Write("rosebed.yaml", "poll: 20ms\nsettle: 50ms\ncluster-ca: "+s.Getenv("SANDBOX_CLUSTER_CA"))
	env := []string{"ROSEBED_CONFIG=" + settings, "SSL_CERT_FILE=" + p.registry.CAFile}
	for _, key := range []string{"OCM_URL", "OCM_TOKEN_URL", "AWS_ENDPOINT_URL"} {
		env = append(env, key+"="+s.Getenv(key))
	}
	p.tektonNamespace = newTektonNamespace(t, cp, namespace, rbac, env...)
	credentials := fmt.Sprintf(`{"aws": {"region": %q, "access-key-id": %q, "access-key-secret": %q, "aws-account-id": "123456789012",
		"rosa-hcp": {"rosa-token": %q, "subnets-ids": %q, "aws-oidc-config-id": %q, "operator-roles-prefix": "team"}}}`,
		s.Getenv("AWS_REGION"), s.Getenv("AWS_ACCESS_KEY_ID"), s.Getenv("AWS_SECRET_ACCESS_KEY"), s.Getenv("ROSA_TOKEN"), strings.Join(s.Subnets(), ","), p.sharedConfig)
	cp.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: infra}, stringData: {qe: %q, oci-storage-dockerconfigjson: %q}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: %[1]s, name: robot}, stringData: {.dockerconfigjson: %[3]q}}`, namespace, credentials, p.registry.DockerConfig))
	p.common = []string{"konflux-test-infra-secret=infra", "cloud-credential-key=qe", "oci-container=" + p.registry.Tag, "cluster-name=kx-0123456789"}
	return p
}

func (p *tektonPipeline) provision(params ...string) (testbed.Result, map[string]string) {
	p.t.Helper()
	return p.task("rosa-hcp-provision", slices.Concat(p.common, []string{"ocp-version=4.20", "machine-type=m5.2xlarge"}, params)...)
}

func (p *tektonPipeline) deprovision(params ...string) testbed.Result {
	p.t.Helper()
	result, _ := p.task(tektonDeprovision, slices.Concat(p.common, params)...)
	return result
}

// wantOnly fails if the sandbox holds anything but the planted OIDC config and these kinds.
func (p *tektonPipeline) wantOnly(kinds ...string) {
	p.t.Helper()
	for _, item := range p.sandbox.Inventory() {
		if item.ID != p.sharedConfig && !slices.Contains(kinds, item.Kind) {
			p.t.Errorf("left behind: %+v", item)
		}
	}
}

func TestTektonTasks(t *testing.T) {
	t.Parallel()
	tektonNeedsPods(t)
	cp := controlplane.Start(t, filepath.Join(testbed.Root(), "deploy", "hub", "crds"))

	t.Run("own identity, failed tests", func(t *testing.T) {
		p := newTektonPipeline(t, cp, "own", "quick", "rbac.yaml")
		_, named := p.task("rosa-hcp-metadata")
		name := named["cluster-name"]
		if !regexp.MustCompile(`^kx-[0-9a-f]{10}$`).MatchString(name) {
			t.Fatalf("the name is %q", name)
		}
		p.common = append(p.common, "cluster-name="+name, "oci-credentials-secret=robot")
		p.registry.PushFolder(t, map[string]string{"unit-tests.log": "from an earlier task"})

		provisioned, results := p.provision("tags=env:staging,team:qe", "replicas=6")
		provisioned.Expect(0, "Version:", "4.20.")
		cluster := p.sandbox.OCM.Clusters()[0]
		if results["oidc-config-id"] != cluster.OIDCConfig || cluster.OIDCConfig == p.sharedConfig {
			t.Errorf("the results are %v, and the cluster is %+v", results, cluster)
		}
		if tags := tektonTags(t, p.sandbox, cluster.ID); tags["konflux-ci"] != "true" || tags["env"] != "staging" || tags["team"] != "qe" {
			t.Errorf("the cluster's tags are %v", tags)
		}
		secret := p.secret("rosebed-" + name)
		if len(secret.OwnerReferences) != 1 || secret.OwnerReferences[0].UID != tektonRunUID || len(secret.Data["console-url"]) == 0 {
			t.Errorf("the Secret is %+v", secret.ObjectMeta)
		}

		// The line is spliced into a traced script, and then piped to a shell once
		// oc points elsewhere. The pod's earlier context must survive both.
		line := results["ocp-login-command"]
		test := p.exec(p.pod().With("LINE="+line, "USER="+string(secret.Data["username"]), "PASSWORD="+string(secret.Data["password"])), "sh", "-c", `set -ex
oc config set-context earlier --user=someone
`+line+`
echo "$LINE" | sh
echo "$(oc get nodes -o name | wc -l) nodes"
oc config get-contexts earlier
set +x
oc login -u "$USER" -p "$PASSWORD"`).Expect(0, "6 nodes", "Login successful")

		gone := p.deprovision("test-name=e2e", "ocp-login-command="+line, "oidc-config-id="+results["oidc-config-id"], "pipeline-aggregate-status=Failed")
		gone.Expect(0, "nothing of it is left")
		p.wantOnly()
		if p.secret("rosebed-"+name) != nil {
			t.Error("the Secret outlived its cluster")
		}

		files := p.registry.Pull(t)
		tektonWantFiles(t, files, "unit-tests.log", "cluster-provision.log", "cluster-provision/junit.xml", "cluster-artifacts/.*/ocm/cluster.json", "cluster-artifacts/.*/clusteroperators")
		seen := fmt.Sprint(files, results, provisioned.Stdout, provisioned.Stderr, test.Stdout, test.Stderr, gone.Stdout, gone.Stderr)
		token := regexp.MustCompile(`token: (\S+)`).FindSubmatch(secret.Data["kubeconfig"])[1]
		for _, credential := range []string{string(token), string(secret.Data["password"]), p.sandbox.Getenv("ROSA_TOKEN"), p.sandbox.Getenv("AWS_SECRET_ACCESS_KEY")} {
			if strings.Contains(seen, credential) {
				t.Errorf("%.8s… is in a result, a log or an artifact", credential)
			}
		}
	})

	t.Run("shared identity, a retry, passed tests", func(t *testing.T) {
		p := newTektonPipeline(t, cp, "shared", "quick", "rbac.yaml")
		for range 2 {
			result, _ := p.provision("own-identity=false")
			result.Expect(0)
		}
		if clusters := p.sandbox.OCM.Clusters(); len(clusters) != 1 || clusters[0].OIDCConfig != p.sharedConfig {
			t.Errorf("the clusters are %+v", clusters)
		}
		p.deprovision("pipeline-aggregate-status=Succeeded").Expect(0)
		p.wantOnly("role", "oidc-provider")
		files := p.registry.Pull(t)
		tektonWantFiles(t, files, "cluster-provision.log", "cluster-provision-2.log")
		if strings.Contains(fmt.Sprint(files), "cluster-artifacts") || len(p.sandbox.Inventory()) < 9 {
			t.Errorf("nothing should be gathered, and the shared identity should stay: %v", p.sandbox.Inventory())
		}
	})

	t.Run("failed install", func(t *testing.T) {
		p := newTektonPipeline(t, cp, "failed", "quota-error", "rbac.yaml")
		result, results := p.provision()
		if result.Code == 0 || !strings.Contains(result.Stderr, "OCM3042") || len(results) != 2 {
			t.Errorf("want a failure that still writes both results, got %v and:\n%s", results, result.Stderr)
		}
		tektonWantFiles(t, p.registry.Pull(t), "cluster-provision.log", "cluster-provision/.*/ocm/install-log.json")
		p.deprovision("pipeline-aggregate-status=Failed").Expect(0)
		p.wantOnly()
	})

	t.Run("teardown outlasts the registry and the Secret", func(t *testing.T) {
		p := newTektonPipeline(t, cp, "outage", "quick", "rbac.yaml")
		cp.Apply(t, `{apiVersion: v1, kind: Secret, metadata: {namespace: outage, name: robot}, stringData: {.dockerconfigjson: "{}"}}`)
		result, _ := p.provision("oci-credentials-secret=robot")
		result.Expect(0, "the artifacts were not pushed")
		p.kubectl("delete", "rolebinding", "rosebed-tasks")
		p.deprovision("oci-container=not a tag").Expect(0, "no evidence was saved")
		p.wantOnly()
	})

	t.Run("claim and release", func(t *testing.T) { tektonClaims(t, cp) })

	t.Run("refusals create nothing", func(t *testing.T) {
		p := newTektonPipeline(t, cp, "refused", "quick", "")
		refused := func(params []string, causes ...string) {
			t.Helper()
			result, _ := p.provision(params...)
			result.Expect(2, causes...)
		}
		refused([]string{"cluster-name=--help", "replicas=3; echo hello", "oci-container=untagged"}, `name: "--help"`, "replicas", "oci-container")
		refused(nil, "deploy/tekton/rbac.yaml")
		p.kubectl("apply", "--validate=false", "-f", filepath.Join(testbed.Root(), "deploy", "tekton", "rbac.yaml"))
		p.kubectl("create", "secret", "generic", "rosebed-kx-0123456789", "--from-literal=mine=yes")
		refused(nil, "not ours")
		p.deprovision().Expect(0)
		if p.secret("rosebed-kx-0123456789") == nil || len(p.sandbox.OCM.Clusters()) > 0 {
			t.Error("another's Secret was deleted, or a cluster was made")
		}
	})
}

// tektonClaims claims from a hub, with no cloud credentials, by the tasks and then
// by the GitHub Action.
func tektonClaims(t *testing.T, cp *controlplane.ControlPlane) {
	w, registry := quickWorld(t), ociregistry.Start(t)
	n := newTektonNamespace(t, cp, "team", "rbac-pool.yaml", "SSL_CERT_FILE="+registry.CAFile)
	cp.Apply(t, slurp(t, filepath.Join(testbed.Root(), "deploy", "hub", "user-rbac.yaml")))
	cp.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: team, name: robot}, stringData: {.dockerconfigjson: %q}}
---
{apiVersion: rosebed.dev/v1alpha1, kind: ClusterPool, metadata: {namespace: default, name: ci}, spec: {size: 1, maxSize: 3, namespaces: [{name: team}]}}`, registry.DockerConfig))
	w.Start("pool", "serve", "--hub", cp.Kubeconfig, "--listen", "127.0.0.1:0")

	common := []string{"cluster-name=kx-0123456789", "oci-container=" + registry.Tag, "oci-credentials-secret=robot"}
	claimed, results := n.task("rosebed-claim", append(common, "pool=default/ci", "ttl=1h")...)
	claimed.Expect(0)
	if claim := n.kubectl("get", "clusterclaim", "kx-0123456789", "-o", "jsonpath={.spec.ttl} {.metadata.ownerReferences[0].uid}"); claim != "1h0m0s "+tektonRunUID {
		t.Errorf("the claim's ttl and owner are %q", claim)
	}
	n.exec(n.pod(), "sh", "-c", results["ocp-login-command"]+" && oc get clusteroperators").Expect(0, "monitoring")
	for range 2 {
		released, _ := n.task("rosebed-release", append(common, "pipeline-aggregate-status=Failed")...)
		released.Expect(0, "released")
	}
	tektonWantFiles(t, registry.Pull(t), "cluster-provision.log", "cluster-artifacts/.*/clusteroperators")

	newGithubJob(t, testbed.NewMachine(t), "pool=ci", "hub="+cp.Kubeconfig, "version=4.17").main().Wait().Expect(2, "not 4.17")
	job := newGithubJob(t, testbed.NewMachine(t), "pool=ci", "hub="+cp.Kubeconfig)
	job.main().Wait().Expect(0, "::add-mask::")
	w.wantHealthy(job.values("GITHUB_ENV")["KUBECONFIG"])
	job.post().Expect(0, "released")
	testbed.Eventually(t, "both claimed clusters to be deleted", func() bool { return len(w.box.OCM.Clusters())-len(w.live()) == 2 })
}

func tektonWantFiles(t *testing.T, files map[string]string, patterns ...string) {
	t.Helper()
	var names string
	for name := range files {
		names += name + "\n"
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(names) {
			t.Errorf("the artifact has no %s among:\n%s", pattern, names)
		}
	}
}

// tektonTags reads a cluster's tags as the catalog's cleanup script does.
func tektonTags(t *testing.T, s *sandbox.Server, id string) map[string]string {
	request, _ := http.NewRequest(http.MethodGet, s.URL+"/api/clusters_mgmt/v1/clusters/"+id, nil)
	request.Header.Set("Authorization", "Bearer "+s.Getenv("SANDBOX_ACCESS_TOKEN"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var cluster struct {
		AWS struct{ Tags map[string]string }
	}
	if err := json.NewDecoder(response.Body).Decode(&cluster); err != nil {
		t.Fatal(err)
	}
	return cluster.AWS.Tags
}
