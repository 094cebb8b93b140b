package e2e

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/rosebed/rosebed/internal/testbed"
	"github.com/rosebed/rosebed/internal/testbed/controlplane"
)

// tektonNamespace stands in for Tekton and the kubelet in one namespace of a real
// API server. Each pod is a root folder of its own, entered through a user
// namespace, so that steps find their files at the very paths that they name.
type tektonNamespace struct {
	t     *testing.T
	cp    *controlplane.ControlPlane
	name  string
	token string
	// env is what the namespace's pods are given to find the sandbox.
	env []string
}

const (
	tektonRun, tektonRunUID = "run-1", "0b0e7d0c-58a1-4c3e-9f6b-6f1c2d3e4f50"
	// tektonEnter lends a root folder the host's programs, and runs a command in it.
	tektonEnter = `root=$1 lent=$2; shift 2
for d in $lent; do [ ! -d "$d" ] || { mkdir -p "$root$d" && mount --rbind "$d" "$root$d"; } || exit 99; done
exec unshare --root="$root" "$@"`
)

func tektonNeedsPods(t *testing.T) {
	t.Helper()
	if exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil {
		testbed.Missing(t, "Linux user namespaces and unshare")
	}
}

// newTektonNamespace applies a file of deploy/tekton for the ServiceAccount,
// unless rbac is empty.
func newTektonNamespace(t *testing.T, cp *controlplane.ControlPlane, name, rbac string, env ...string) *tektonNamespace {
	n := &tektonNamespace{t: t, cp: cp, name: name, env: env}
	n.kubectl("create", "namespace", name)
	n.kubectl("create", "serviceaccount", "pipeline")
	if rbac != "" {
		n.kubectl("apply", "--validate=false", "-f", filepath.Join(testbed.Root(), "deploy", "tekton", rbac))
	}
	n.token = strings.TrimSpace(n.kubectl("create", "token", "pipeline"))
	return n
}

func (n *tektonNamespace) kubectl(args ...string) string {
	n.t.Helper()
	m := testbed.NewMachine(n.t, "KUBECONFIG="+n.cp.Kubeconfig)
	return testbed.Start(n.t, m.Command(testbed.Program(n.t, "kubectl"), append([]string{"-n", n.name}, args...)...)).Wait().Expect(0).Stdout
}

// secret returns nil if there is none of that name.
func (n *tektonNamespace) secret(name string) *corev1.Secret {
	var secret corev1.Secret
	if err := n.cp.Client.Get(n.t.Context(), client.ObjectKey{Namespace: n.name, Name: name}, &secret); err != nil {
		if client.IgnoreNotFound(err) != nil {
			n.t.Fatal(err)
		}
		return nil
	}
	return &secret
}

// pod returns a machine whose home folder is the pod's root.
func (n *tektonNamespace) pod() *testbed.Machine {
	api, _ := url.Parse(n.cp.Config.Host)
	m := testbed.NewMachine(n.t, n.env...).With("HOME=/home", "KUBERNETES_SERVICE_HOST="+api.Hostname(), "KUBERNETES_SERVICE_PORT="+api.Port(),
		"PATH="+strings.Join([]string{filepath.Dir(testbed.Binary(n.t)), filepath.Dir(testbed.Program(n.t, "oc")), "/usr/bin", "/bin"}, ":"))
	for file, content := range map[string]string{"token": n.token, "namespace": n.name, "ca.crt": string(n.cp.Config.CAData)} {
		m.Write("var/run/secrets/kubernetes.io/serviceaccount/"+file, content)
	}
	for _, dir := range []string{"home", "workspace", "tekton/results"} {
		if err := os.MkdirAll(m.Path(dir), 0o700); err != nil {
			n.t.Fatal(err)
		}
	}
	return m
}

func (n *tektonNamespace) exec(pod *testbed.Machine, command ...string) testbed.Result {
	lent := "/bin /dev /etc /lib /lib64 /proc /usr " + os.TempDir() + " " + filepath.Dir(filepath.Dir(testbed.Program(n.t, "oc")))
	return testbed.Start(n.t, pod.Command("unshare", append([]string{"--map-root-user", "--mount", "sh", "-c", tektonEnter, "sh", pod.Home, lent}, command...)...)).Wait()
}

// task runs the one step of a shipped task with parameters given as NAME=VALUE,
// and returns the results that it wrote.
func (n *tektonNamespace) task(name string, params ...string) (testbed.Result, map[string]string) {
	n.t.Helper()
	var task struct {
		Spec struct {
			Params []struct {
				Name, Type string
				Default    any
			}
			Results []struct{ Name string }
			Volumes []corev1.Volume
			Steps   []corev1.Container
		}
	}
	source, err := os.ReadFile(filepath.Join(testbed.Root(), "deploy", "tekton", "tasks", name+".yaml"))
	if err := cmp.Or(err, yaml.Unmarshal(source, &task)); err != nil || len(task.Spec.Steps) != 1 {
		n.t.Fatalf("%s should have one step: %v", name, err)
	}
	given := map[string][]string{}
	for _, param := range params {
		key, value, _ := strings.Cut(param, "=")
		given[key] = append(given[key], value)
	}
	var variables []string
	arrays := map[string][]string{}
	for _, p := range task.Spec.Params {
		switch fallback, ok := p.Default.(string); {
		case p.Type == "array":
			arrays["$(params."+p.Name+"[*])"] = given[p.Name]
		case given[p.Name] != nil:
			variables = append(variables, "$(params."+p.Name+")", given[p.Name][len(given[p.Name])-1])
		case ok:
			variables = append(variables, "$(params."+p.Name+")", fallback)
		default:
			n.t.Fatalf("%s needs the parameter %s", name, p.Name)
		}
		delete(given, p.Name)
	}
	if len(given) > 0 {
		n.t.Fatalf("%s does not declare %v", name, given)
	}
	for _, r := range task.Spec.Results {
		variables = append(variables, "$(results."+r.Name+".path)", "/tekton/results/"+r.Name)
	}
	fill := strings.NewReplacer(variables...).Replace

	step, pod := task.Spec.Steps[0], n.pod()
	for _, mount := range step.VolumeMounts {
		for _, volume := range task.Spec.Volumes {
			if volume.Name != mount.Name {
				continue
			}
			if secret := n.secret(fill(volume.Secret.SecretName)); secret != nil {
				for key, value := range secret.Data {
					pod.Write(filepath.Join(mount.MountPath, key), string(value))
				}
			} else if volume.Secret.Optional == nil || !*volume.Secret.Optional {
				n.t.Fatalf("%s cannot mount %s", name, volume.Name)
			}
		}
	}
	labels := map[string]string{"metadata.labels['tekton.dev/pipelineRun']": tektonRun, "metadata.labels['tekton.dev/pipelineRunUID']": tektonRunUID}
	for _, variable := range step.Env {
		pod = pod.With(variable.Name + "=" + labels[variable.ValueFrom.FieldRef.FieldPath])
	}
	command := step.Command
	for _, arg := range step.Args {
		if items, ok := arrays[arg]; ok {
			command = append(command, items...)
		} else {
			command = append(command, fill(arg))
		}
	}
	result, results := n.exec(pod, command...), map[string]string{}
	for _, r := range task.Spec.Results {
		if value, err := os.ReadFile(pod.Path("tekton", "results", r.Name)); err == nil {
			results[r.Name] = string(value)
		}
	}
	return result, results
}
