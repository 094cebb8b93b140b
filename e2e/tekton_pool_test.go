package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/sandbox/ocmsim"
	"github.com/rosebed/rosebed/internal/testbed"
	"github.com/rosebed/rosebed/internal/testbed/tekton"
)

// tektonHub is a hub on the cluster that runs the pipelines, with one account for all pools.
type tektonHub struct {
	*konflux
	account world
}

func (k *konflux) newHub(account world) tektonHub {
	waitMust(account.t, v1alpha1.AddToScheme(k.Client.Scheme()))
	k.Apply(account.t, slurp(account.t, shipped("hub", "user-rbac.yaml"))+"\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: pools}}")
	return tektonHub{k, account}
}

// newClaimant is a tenant whose pipeline claims from a pool of the hub.
func (h tektonHub) newClaimant(t testing.TB, poolName string) *tenant {
	n := h.newTenant(t, "from-pool.yaml", tekton.Extras{})
	testbed.Eventually(t, "the tenant to be given claim rights to grant", func() bool {
		return n.kubectl(n.kubeconfig, "apply", "--validate=false", "-f", shipped("tekton", "rbac-pool.yaml")).Code == 0
	})
	n.edit("pools/ci", "pools/"+poolName)
	n.pipeline = regexp.MustCompile(`taskRef: \{name: (.*)\}`).ReplaceAllString(n.pipeline, "taskRef: "+h.gitRef("${1}"))
	return n
}

func (k *konflux) testPools(t *testing.T) {
	h := k.newHub(quickWorld(t))
	// A cluster's name begins with that of its pool, which says how its install ends.
	h.account.Start("pool", "serve", "--hub", k.Kubeconfig, "--listen", "127.0.0.1:0",
		"--warm-up-command", `case $ROSEBED_CLUSTER_NAME in stu*) exec sleep 600;; bro*) exit 1;; esac`)

	t.Run("endings", func(t *testing.T) {
		testEndings(t, h.site)
		t.Run("a kept cluster", h.testKeptClaim)
		t.Run("notice", h.testNotice)
		t.Run("refusals", h.testRefusals)
	})
	testbed.Eventually(t, "the account to be empty", func() bool { return len(h.account.box.Inventory()) == 0 })
}

// gitRef refers to a shipped task as a Konflux tenant must.
func (k *konflux) gitRef(task string) string {
	return fmt.Sprintf("{resolver: git, params: [{name: url, value: %q}, {name: revision, value: %q}, {name: pathInRepo, value: %s}]}",
		k.tasksURL, k.tasksCommit, "deploy/tekton/tasks/"+task+".yaml")
}

// site has a pool of its own, without spares, so that it has clusters only while claims need them.
func (h tektonHub) site(t *testing.T, i install) site {
	// A cluster's name has room for six characters of its pool's.
	name := fmt.Sprint(i[:3], h.count.Add(1))
	n := h.newClaimant(t, name)
	h.Apply(t, hubPool(name, "{size: 0, namespaces: [{name: "+n.namespace+"}]}"))
	n.edit("        - {name: keep-on-failure, value", `        - {name: oci-container, value: $(params.oci-container)}
        - {name: oci-credentials-secret, value: registry-login}
        - {name: keep-on-failure, value`)
	if i == brokenInstall {
		n.giveProvision("{name: extra-args, value: [--timeout=15s]}")
	}

	ofPool := func(c ocmsim.Info) bool { return strings.HasPrefix(c.Name, name+"-") }
	wantNothingLeft := func() {
		testbed.Eventually(t, "the claims and their clusters to go", func() bool {
			var claims v1alpha1.ClusterClaimList
			waitMust(t, h.Client.List(t.Context(), &claims, client.InNamespace(n.namespace)))
			live := slices.ContainsFunc(claims.Items, func(c v1alpha1.ClusterClaim) bool { return c.Status.Phase != v1alpha1.ClaimEnded })
			return !live && !slices.ContainsFunc(h.account.live(), ofPool)
		})
	}
	return site{
		tenant: n, provision: "claim", wantNothingLeft: wantNothingLeft, wantNothingLeftInTheEnd: wantNothingLeft,
		awaitInstall: func() {
			testbed.Eventually(t, "a cluster", func() bool { return slices.ContainsFunc(h.account.box.OCM.Clusters(), ofPool) })
		},
	}
}

func (h tektonHub) testKeptClaim(t *testing.T) {
	t.Parallel()
	s := h.site(t, goodInstall)
	run := s.start("exit 1", "keep-on-failure=2h").wantEnd("Failed")
	run.delete()
	run.paste(testbed.NewMachine(t)).Expect(0, "monitoring", "released")
	s.wantNothingLeft()
}

func (h tektonHub) testNotice(t *testing.T) {
	t.Parallel()
	s := h.site(t, goodInstall)
	claim := regexp.MustCompile(`(?s)    - name: claim\n.*?value: (pools/\w+)}\n`).FindStringSubmatch(s.pipeline)
	s.edit(claim[0], fmt.Sprintf(`    - name: announce
      taskRef: %s
      params: [{name: cluster-name, value: $(tasks.metadata.results.cluster-name)}, {name: pool, value: %s}, {name: need-in, value: 10m}]
    - name: build
      runAfter: [announce]
      taskSpec: {steps: [{name: build, image: shell, script: 'until [ -e "$SHARED/built" ]; do sleep 0.1; done'}]}
%s      runAfter: [build]
`, h.gitRef("rosebed-announce"), claim[1], claim[0]))
	run := s.start("oc get nodes")
	// The pool has no spares, so this cluster is for the notice. It starts at once, as a new pool assumes that installs are slow.
	s.awaitInstall()
	s.shared.Write("built", "")
	run.wantEnd("Succeeded")
	s.wantNothingLeft()
}

func (h tektonHub) testRefusals(t *testing.T) {
	t.Parallel()
	s := h.site(t, goodInstall)
	s.start("exit 0", "keep-on-failure=70h").wantEnd("Failed").wantLog("maxClaimTTL")
	s.kubectl(s.kubeconfig, "delete", "rolebinding", "rosebed-claimant").Expect(0)
	s.start("exit 0").wantEnd("Failed").wantLog("clusterclaims", "rosebed-claimant")
}
