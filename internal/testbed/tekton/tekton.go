// Package tekton gives tests Tekton's real controllers, entrypoint and git resolver on a real
// API server. Only the kubelet is played: it runs each container as a process of this machine.
package tekton

import (
	"crypto/sha256"
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/rosebed/rosebed/internal/testbed"
	"github.com/rosebed/rosebed/internal/testbed/controlplane"
)

const (
	module    = "github.com/tektoncd/pipeline"
	namespace = "tekton-pipelines"
)

// Cluster is a control plane that runs PipelineRuns.
type Cluster struct {
	*controlplane.ControlPlane
	*Kubelet
}

// Start starts a cluster that lasts until the test ends, with further CRDs from the given
// files and folders. It skips the test if this machine cannot run one.
func Start(t testing.TB, crds ...string) *Cluster {
	t.Helper()
	if exec.Command("unshare", "--map-root-user", "--mount", "--pid", "--fork", "true").Run() != nil {
		testbed.Missing(t, "Linux user namespaces and unshare")
	}
	for _, program := range []string{"kube-apiserver", "oc", "git"} {
		testbed.Program(t, program)
	}
	programs, config := build(t)
	cp := controlplane.Start(t, append(crds, withoutWebhook(t, filepath.Join(config, "300-crds")))...)
	cp.RunControllers(t, "garbagecollector", "clusterrole-aggregation")
	cp.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}")
	for _, pattern := range []string{
		"config-*.yaml", "resolvers/config-feature-flags.yaml", "resolvers/git-resolver-config.yaml", "resolvers/resolver-cache-config.yaml",
	} {
		paths, _ := filepath.Glob(filepath.Join(config, pattern))
		for _, path := range paths {
			// One process stands for the controller and the resolvers, so one namespace does too.
			cp.Apply(t, strings.ReplaceAll(read(t, path), namespace+"-resolvers", namespace))
		}
	}

	m := testbed.NewMachine(t, "SYSTEM_NAMESPACE="+namespace)
	controller := testbed.Start(t, m.Command(filepath.Join(programs, "controller"), "-kubeconfig", cp.Kubeconfig))
	controller.Await("the controllers are running")
	return &Cluster{cp, startKubelet(t, cp, programs)}
}

// build returns the folder of the controller and the entrypoint, and that of Tekton's manifests.
// They come from a module of their own, which keeps Tekton's dependencies out of rosebed's.
func build(t testing.TB) (programs, config string) {
	source := filepath.Join(testbed.Root(), "deploy", "tekton", "validation")
	id := sha256.Sum256([]byte(source))
	programs = filepath.Join(os.TempDir(), fmt.Sprintf("rosebed-tekton-%d-%x", os.Getuid(), id[:4]))
	must(t, os.MkdirAll(programs, 0o700))
	lock := flock.New(filepath.Join(programs, "lock"))
	must(t, lock.Lock())
	defer lock.Close()

	// The race detector, which GOFLAGS may turn on, is for our code and would only slow Tekton's.
	run(t, source, "go", "build", "-race=false", "-buildvcs=false", "-ldflags=-s -w", "-o", programs, "./controller", module+"/cmd/entrypoint")
	return programs, filepath.Join(run(t, source, "go", "list", "-m", "-f", "{{.Dir}}", module), "config")
}

var conversion = regexp.MustCompile(`(?m)^  conversion:\n(    .*\n)+`)

// withoutWebhook copies CRDs without their conversion. Only the stored version is used, and the
// controllers set the defaults and check the objects that Tekton's webhook would.
func withoutWebhook(t testing.TB, crds string) string {
	dir := t.TempDir()
	paths, _ := filepath.Glob(filepath.Join(crds, "*.yaml"))
	for _, path := range paths {
		must(t, os.WriteFile(filepath.Join(dir, filepath.Base(path)), []byte(conversion.ReplaceAllString(read(t, path), "")), 0o600))
	}
	return dir
}

// ServeRepository serves one folder of this checkout as a git repository on loopback.
func ServeRepository(t testing.TB, folder string) (url, commit string) {
	root, git := t.TempDir(), testbed.Program(t, "git")
	repository := filepath.Join(root, "rosebed")
	must(t, os.CopyFS(filepath.Join(repository, folder), os.DirFS(filepath.Join(testbed.Root(), folder))))
	m := testbed.NewMachine(t, "GIT_CONFIG_NOSYSTEM=1")
	for _, command := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit -m tasks", "rev-parse HEAD"} {
		commit = testbed.Start(t, m.Command(git, append([]string{"-C", repository}, strings.Fields(command)...)...)).Wait().Expect(0).Stdout
	}
	server := httptest.NewServer(&cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
	})
	t.Cleanup(server.Close)
	return server.URL + "/rosebed", strings.TrimSpace(commit)
}

func run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
