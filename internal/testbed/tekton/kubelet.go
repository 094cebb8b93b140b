package tekton

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/rosebed/rosebed/internal/testbed"
	"github.com/rosebed/rosebed/internal/testbed/controlplane"
)

// Extras are what a namespace's containers get beside their spec, so that they find a sandbox.
type Extras struct {
	// Env is KEY=VALUE.
	Env []string
	// Folders of this machine appear at their own paths.
	Folders []string
}

// Kubelet runs every pod. Whatever image a container names, it gets this machine's
// programs with rosebed and oc, and Tekton's entrypoint.
type Kubelet struct {
	api   typedcorev1.CoreV1Interface
	caPEM []byte
	// dir holds a folder for each pod.
	dir string
	// image and env are what every container has.
	image []mount
	env   []string

	mu     sync.Mutex
	pods   map[types.UID]*pod
	extras map[string]Extras
}

func startKubelet(t testing.TB, cp *controlplane.ControlPlane, tektonPrograms string) *Kubelet {
	api, err := typedcorev1.NewForConfig(cp.Config)
	must(t, err)
	server, err := url.Parse(cp.Config.Host)
	must(t, err)
	rosebed, oc := filepath.Dir(testbed.Binary(t)), filepath.Dir(testbed.Program(t, "oc"))
	thisMachine := lend("/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/usr", rosebed, filepath.Dir(oc))
	k := &Kubelet{
		api: api, caPEM: cp.Config.CAData, dir: t.TempDir(), pods: map[types.UID]*pod{}, extras: map[string]Extras{},
		image: append(thisMachine, mount{tektonPrograms, "/ko-app"}),
		env: []string{
			"HOME=/home", "PATH=" + strings.Join([]string{rosebed, oc, "/usr/bin", "/bin"}, ":"), "AWS_EC2_METADATA_DISABLED=true",
			"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port(),
		},
	}

	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	see := func(object any) {
		latest := object.(*corev1.Pod)
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.pods[latest.UID] == nil {
			p := newPod(k, latest, k.extras[latest.Namespace])
			k.pods[latest.UID] = p
			running.Go(func() {
				if err := p.run(ctx); err != nil && ctx.Err() == nil && !apierrors.IsNotFound(err) {
					t.Errorf("the pod %s/%s: %v", latest.Namespace, latest.Name, err)
				}
			})
		}
		k.pods[latest.UID].see(latest)
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(api.RESTClient(), "pods", corev1.NamespaceAll, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: see, UpdateFunc: func(_, latest any) { see(latest) }},
	})
	running.Go(func() { informer.RunWithContext(ctx) })
	return k
}

// Equip sets what the namespace's later pods get.
func (k *Kubelet) Equip(namespace string, extras Extras) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.extras[namespace] = extras
}

// Log is what the namespace's pods whose names have a prefix have printed so far, deleted ones included.
func (k *Kubelet) Log(namespace, prefix string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	var log strings.Builder
	for _, p := range k.pods {
		if p.Namespace != namespace || !strings.HasPrefix(p.Name, prefix) {
			continue
		}
		if output, err := os.ReadFile(p.logFile()); !errors.Is(err, os.ErrNotExist) {
			log.WriteString("--- " + p.Name + "\n" + string(output))
		}
	}
	return log.String()
}
