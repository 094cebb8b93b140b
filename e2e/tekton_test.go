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
	"time"

	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/sandbox/ocmsim"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/testbed"
	"github.com/rosebed/rosebed/internal/testbed/tekton"
)

// onDemand is a tenant with an account of its own.
type onDemand struct {
	*tenant
	account world
}

func (k *konflux) newOnDemand(t *testing.T, example, scenario string) onDemand {
	return k.onDemandIn(newWorld(t, sandbox.Options{Scenario: scenario}), example)
}

// onDemandIn gives the pods env too, which beats the variables here.
func (k *konflux) onDemandIn(w world, example string, env ...string) onDemand {
	// Credentials, the region and the subnets must come from the Secret alone.
	ca := w.box.Getenv("SANDBOX_CLUSTER_CA")
	extras := tekton.Extras{
		Env:     []string{"ROSEBED_POLL=50ms", "ROSEBED_SETTLE=50ms", "ROSEBED_TIME_SCALE=100", "ROSEBED_CLUSTER_CA=" + ca},
		Folders: []string{filepath.Dir(ca)},
	}
	for _, key := range []string{"OCM_URL", "OCM_TOKEN_URL", "AWS_ENDPOINT_URL"} {
		extras.Env = append(extras.Env, key+"="+w.box.Getenv(key))
	}
	extras.Env = append(extras.Env, env...)
	return onDemand{k.newTenant(w.t, example, extras), w}
}

// withCredentials creates the Secret of the examples. It names an OIDC config, which may be empty.
func (d onDemand) withCredentials(sharedConfig string) onDemand {
	box := d.account.box
	d.createSecret("konflux-test-infra", "aws-rosa", fmt.Sprintf(`{"aws": {
		"region": %q, "access-key-id": %q, "access-key-secret": %q, "aws-account-id": "123456789012",
		"rosa-hcp": {"rosa-token": %q, "subnets-ids": %q, "aws-oidc-config-id": %q, "operator-roles-prefix": "team"}}}`,
		box.Getenv("AWS_REGION"), box.Getenv("AWS_ACCESS_KEY_ID"), box.Getenv("AWS_SECRET_ACCESS_KEY"),
		box.Getenv("ROSA_TOKEN"), strings.Join(box.Subnets(), ","), sharedConfig))
	return d
}

func (k *konflux) onDemandSite(t *testing.T, i install) site {
	scenario := map[install]string{goodInstall: "quick", brokenInstall: "quota-error", stuckInstall: "stuck-install"}[i]
	d := k.newOnDemand(t, "konflux.yaml", scenario).withCredentials("")
	return site{
		tenant: d.tenant, provision: "provision", wantNothingLeft: d.account.wantEmpty,
		awaitInstall: func() {
			testbed.Eventually(t, "a cluster", func() bool { return len(d.account.box.OCM.Clusters()) > 0 })
		},
		wantNothingLeftInTheEnd: func() {
			d.account.OK("reap", "--apply")
			live := d.account.live()
			if len(live) != 1 {
				t.Fatal("something has deleted the cluster before its ttl")
			}
			d.account.OK("extend", live[0].Name, "--ttl", "1s")
			testbed.Eventually(t, "the ttl to end, and reap to empty the account", func() bool {
				d.account.OK("reap", "--apply")
				return len(d.account.box.Inventory()) == 0
			})
		},
	}
}

func TestTekton(t *testing.T) {
	t.Parallel()
	k := newKonflux(t)
	t.Run("on demand", func(t *testing.T) {
		testEndings(t, k.onDemandSite)
		for name, test := range map[string]func(*testing.T){
			"the catalog's interface":    k.testCatalogInterface,
			"a kept cluster":             k.testKeptCluster,
			"a kept install":             k.testKeptInstall,
			"a settings Secret":          k.testSettingsSecret,
			"a long run":                 k.testLongRun,
			"untrusted tests":            k.testUntrustedTests,
			"refusals":                   k.testRefusals,
			"without Konflux":            k.testWithoutKonflux,
			"teardown outlasts the rest": k.testTeardownOutlastsTheRest,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	})
	t.Run("from a pool", k.testPools)
}

// loginForms uses the login line as Konflux's own tasks do. Each form starts without a login.
const loginForms = `test "$(oc get nodes -o name | wc -l)" = 6
oc config set-context earlier --user=someone
export LINE='$(params.ocp-login-command)'
set -x
$(params.ocp-login-command)
oc config get-contexts earlier
echo "$LINE" | KUBECONFIG=/tmp/piped sh
oc --kubeconfig /tmp/piped get nodes
export KUBECONFIG="/tmp/two words/config:/tmp/other"
bash -uc 'bash -c "set -euo pipefail; $(params.ocp-login-command); oc get nodes"'
test "$(stat -c %a "/tmp/two words/config")" = 600
export KUBECONFIG=/tmp/evaluated
eval "$LINE"
oc get nodes
set +x
KUBECONFIG=/dev/null oc extract secret/rosebed-pr-1 --to="$SHARED"
test "$(oc --kubeconfig "$SHARED/dev_example.com.kubeconfig" whoami)" = dev@example.com
oc login -u "$(cat "$SHARED/username")" -p "$(cat "$SHARED/password")"
exit 1`

func (k *konflux) testCatalogInterface(t *testing.T) {
	d := k.newOnDemand(t, "konflux.yaml", "quick").withCredentials("")
	d.kubectl(d.kubeconfig, "apply", "-f", shipped("tekton", "rbac.yaml"), "-f", shipped("tekton", "tasks")).Expect(1, "forbidden")
	d.nameCluster("pr-1")
	d.giveProvision(`{name: replicas, value: "6"}`)
	d.giveProvision("{name: extra-args, value: [--users=dev@example.com]}")
	d.edit("        - {name: pipeline-aggregate-status", `        - {name: test-name, value: e2e}
        - {name: ocp-login-command, value: $(tasks.provision.results.ocp-login-command)}
        - {name: oidc-config-id, value: $(tasks.provision.results.oidc-config-id)}
        - {name: pipeline-aggregate-status`)
	d.registry.PushFolder(t, map[string]string{"unit-tests.log": "from an earlier task"})

	run := d.start(loginForms).wantEnd("Failed").wantLog("Login successful", "nothing of it is left")
	d.account.wantEmpty()
	if name := run.result("metadata", "cluster-name"); !regexp.MustCompile(`^kx-[0-9a-f]{10}$`).MatchString(name) {
		t.Errorf("the name that was made up is %q", name)
	}
	cluster := d.account.box.OCM.Clusters()[0]
	if got := run.result("provision", "oidc-config-id"); got != cluster.OIDCConfig {
		t.Errorf("the result is %q, and the cluster is %+v", got, cluster)
	}
	if secret := d.secret("rosebed-pr-1"); len(secret.Data) > 0 || strings.Contains(run.log(), "the Secret stays") {
		t.Errorf("the login outlived its cluster: %+v", secret.ObjectMeta)
	}

	files := d.wantArtifacts("unit-tests.log", "cluster-provision.log", "cluster-artifacts/.*/ocm/cluster.json")
	seen := fmt.Sprint(files, run.status("TaskRun", run.name+"-provision"), run.log())
	token := regexp.MustCompile(`token: (\S+)`).FindStringSubmatch(slurp(t, d.shared.Path("kubeconfig")))[1]
	for _, credential := range []string{
		token, slurp(t, d.shared.Path("password")), d.account.box.Getenv("ROSA_TOKEN"), d.account.box.Getenv("AWS_SECRET_ACCESS_KEY"),
	} {
		if strings.Contains(seen, credential) {
			t.Errorf("%.8s… is in a result, a log or an artifact", credential)
		}
	}
}

func (k *konflux) testKeptCluster(t *testing.T) {
	d := k.newOnDemand(t, "konflux.yaml", "quick").withCredentials("")
	d.giveProvision(`{name: tags, value: "env:staging,team:qe"}`)
	run := d.start("exit 1", "keep-on-failure=2h").wantEnd("Failed")
	kept := d.account.live()
	if len(kept) != 1 {
		t.Fatalf("the clusters are %+v", kept)
	}
	if tags := tektonTags(t, d.account.box, kept[0].ID); tags["konflux-ci"] != "true" || tags["env"] != "staging" || tags["team"] != "qe" {
		t.Errorf("the cluster's tags are %v", tags)
	}
	run.paste(d.account.Machine).Expect(0, "monitoring", "nothing of it is left")
	d.account.wantEmpty()

	d.start("exit 0", "keep-on-failure=2h").wantEnd("Succeeded")
	d.account.wantEmpty()
}

func (k *konflux) testKeptInstall(t *testing.T) {
	d := k.newOnDemand(t, "konflux.yaml", "quota-error").withCredentials("")
	run := d.start("exit 0", "keep-on-failure=2h").wantEnd("Failed").wantLog("OCM3042")
	d.wantArtifacts("cluster-provision/.*/ocm/install-log.json")
	run.paste(d.account.Machine).Expect(0, "is removed, and nothing of it is left")
	d.account.wantEmpty()
}

// testSettingsSecret gives the provision task an owner that the teardown is not told of.
func (k *konflux) testSettingsSecret(t *testing.T) {
	d := k.newOnDemand(t, "konflux.yaml", "quick").withCredentials("")
	d.createSecret("team-settings", "rosebed.yaml", "owner: team")
	d.giveProvision("{name: settings-secret, value: team-settings}", "{name: extra-args, value: [--config=/settings/rosebed.yaml]}")
	d.start("exit 0").wantEnd("Succeeded")
	d.account.wantEmpty()

	d.edit("/settings/rosebed.yaml", "/settings/rosebed.yml")
	d.start("exit 0").wantEnd("Failed").wantLog("the keys of the Secret team-settings: rosebed.yaml")
	d.edit("value: team-settings", "value: misspelt")
	d.start("exit 0").wantEnd("Failed").wantLog(`settings-secret: this namespace has no Secret "misspelt"`)
}

func (k *konflux) testLongRun(t *testing.T) {
	d := k.newOnDemand(t, "konflux.yaml", "quick").withCredentials("")
	d.timeout = "9h"
	d.start("exit 0").wantEnd("Succeeded")
	d.wantLatestTTL(9 * time.Hour)

	d.giveProvision("{name: extra-args, value: [--ttl=5h]}")
	d.start("exit 0").wantEnd("Succeeded")
	d.wantLatestTTL(5 * time.Hour)
}

func (d onDemand) wantLatestTTL(want time.Duration) {
	d.t.Helper()
	latest := slices.MaxFunc(d.account.box.OCM.Clusters(), func(a, b ocmsim.Info) int { return a.Created.Compare(b.Created) })
	if got := spec.ReadMarks(latest.Properties).Expires.Sub(latest.Created).Round(time.Hour); got != want {
		d.t.Errorf("the ttl is %s, not %s", got, want)
	}
}

// testUntrustedTests follows the manual's way to keep the namespace's Secrets from the tests.
func (k *konflux) testUntrustedTests(t *testing.T) {
	d := k.newOnDemand(t, "on-demand.yaml", "quick").withCredentials("").withShippedRole()
	d.testAccount = "tests"
	d.kubectl(k.Kubeconfig, "create", "serviceaccount", d.testAccount).Expect(0)
	d.edit("$(tasks.provision.results.ocp-login-command)", "$(tasks.provision.results.login-secret)")
	d.edit("{name: ocp-login-command,", "{name: login-secret,")
	d.edit("        steps:\n", "        volumes: [{name: login, secret: {secretName: $(params.login-secret)}}]\n        steps:\n")
	d.edit("            script: |\n", "            volumeMounts: [{name: login, mountPath: /login}]\n            script: |\n")
	d.edit("$(params.ocp-login-command)", "oc --kubeconfig /login/kubeconfig get nodes")
	d.start("oc get secret konflux-test-infra || true").wantEnd("Succeeded").wantLog(`cannot get resource "secrets"`)
	d.account.wantEmpty()
}

// withShippedRole follows the installation for a namespace that may hold Tasks and Roles.
func (d onDemand) withShippedRole() onDemand {
	d.serviceAccount = "pipeline"
	d.kubectl(d.Kubeconfig, "create", "serviceaccount", "pipeline").Expect(0)
	d.kubectl(d.Kubeconfig, "apply", "-f", shipped("tekton", "rbac.yaml"), "-f", shipped("tekton", "tasks")).Expect(0)
	return d
}

func (k *konflux) testRefusals(t *testing.T) {
	d := k.newOnDemand(t, "konflux.yaml", "quick")
	d.start("exit 0").wantEnd("Failed").wantLog(`this namespace has no Secret "konflux-test-infra"`)

	d.withCredentials("")
	d.edit("value: registry-login", "value: misspelt")
	d.start("exit 0").wantEnd("Failed").wantLog(`oci-credentials-secret: this namespace has no Secret "misspelt"`)
	d.edit("value: misspelt", "value: registry-login")

	d.kubectl(d.kubeconfig, "delete", "rolebinding", konfluxRunner).Expect(0)
	d.start("exit 0").wantEnd("Failed").wantLog(`cannot get resource "secrets"`, "deploy/tekton/rbac.yaml")

	d.edit("value: aws-rosa", "value: other")
	d.nameCluster("--help")
	d.giveProvision(`{name: replicas, value: "3; echo hello"}`)
	d.start("exit 0").wantEnd("Failed").wantLog(`has no key "other"; name one of aws-rosa`, `name: "--help"`, "replicas")
	if clusters := d.account.box.OCM.Clusters(); len(clusters) > 0 {
		t.Errorf("a run that was refused made %+v", clusters)
	}
	d.account.wantEmpty()
}

func (k *konflux) testWithoutKonflux(t *testing.T) {
	d := k.newOnDemand(t, "on-demand.yaml", "quick")
	sharedConfig, _ := d.account.box.OCM.PlantOIDCConfig(ocmsim.Owner, 0)
	d.withCredentials(sharedConfig).withShippedRole()
	d.timeout = "6h"
	d.createSecret("rosebed-pr-1", "mine", "yes")
	d.nameCluster("pr-1")
	d.giveProvision(`{name: own-identity, value: "false"}`)
	// A second provision task stands for a retry.
	provision := regexp.MustCompile(`(?s)    - name: provision\n.*?registry-login}\n`).FindString(d.pipeline)
	d.edit(provision, strings.Replace(provision, "name: provision\n", "name: first-try\n", 1)+provision+"      runAfter: [first-try]\n")

	run := d.start("oc get nodes").wantEnd("Succeeded")
	if clusters := d.account.box.OCM.Clusters(); len(clusters) != 1 || clusters[0].OIDCConfig != sharedConfig {
		t.Errorf("the clusters are %+v", clusters)
	}
	if len(d.account.live()) > 0 || d.account.count("role") < 8 || d.account.count("oidc-config") != 1 {
		t.Errorf("the cluster should go, and the shared identity stay: %v", d.account.box.Inventory())
	}
	d.wantLatestTTL(6 * time.Hour)
	login := d.secret(run.result("provision", "login-secret"))
	if login == nil || len(login.Data) > 0 || len(d.secret("rosebed-pr-1").Data["mine"]) == 0 {
		t.Error("the run's Secret should be emptied by a Role that may delete none, and another's left alone")
	}
	if files := d.wantArtifacts("cluster-provision.log", "cluster-provision-2.log"); strings.Contains(fmt.Sprint(files), "cluster-artifacts") {
		t.Error("a run that succeeded gathered evidence")
	}
}

func (k *konflux) testTeardownOutlastsTheRest(t *testing.T) {
	d := k.newOnDemand(t, "konflux.yaml", "quick").withCredentials("")
	run := d.start(longTest + "\nexit 1").await(loggedIn)
	d.kubectl(d.kubeconfig, "delete", "secret", "registry-login").Expect(0)
	d.kubectl(d.kubeconfig, "delete", "rolebinding", konfluxRunner).Expect(0)
	d.shared.Write("end", "")
	run.wantEnd("Failed").wantLog("the artifacts were not pushed", "only OCM's view is gathered")
	d.account.wantEmpty()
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
