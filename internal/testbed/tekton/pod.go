package tekton

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

// accountVolume holds the ServiceAccount's token. The tests' API server adds no such volume itself.
const accountVolume = "service-account"

// pod is one pod's life on the kubelet.
type pod struct {
	// Pod is as it was first seen.
	*corev1.Pod
	kubelet *Kubelet
	api     typedcorev1.PodInterface
	extras  Extras
	dir     string

	// deleted is closed once the pod is being deleted, and grace is then how long its containers have.
	deleted chan struct{}
	grace   time.Duration
	once    sync.Once

	// step is that of the container which ended last.
	step atomic.Pointer[Step]
}

func newPod(k *Kubelet, first *corev1.Pod, extras Extras) *pod {
	return &pod{
		Pod: first, kubelet: k, api: k.api.Pods(first.Namespace), extras: extras,
		dir: filepath.Join(k.dir, string(first.UID)), deleted: make(chan struct{}),
	}
}

func (p *pod) logFile() string { return filepath.Join(p.dir, "log") }

func (p *pod) volume(name string) string { return filepath.Join(p.dir, "volumes", name) }

// see keeps the downward API's files up to date, by which Tekton starts the first step, and notices a deletion.
func (p *pod) see(latest *corev1.Pod) {
	for _, volume := range latest.Spec.Volumes {
		if volume.DownwardAPI == nil {
			continue
		}
		for _, item := range volume.DownwardAPI.Items {
			// A file that cannot be written leaves the step waiting, which the test then reports.
			_ = writeFiles(p.volume(volume.Name), map[string][]byte{item.Path: []byte(fieldOf(latest, item.FieldRef.FieldPath))})
		}
	}
	if latest.DeletionTimestamp != nil {
		p.once.Do(func() {
			p.grace = time.Duration(*latest.DeletionGracePeriodSeconds) * time.Second
			close(p.deleted)
		})
	}
}

// run lasts until the pod has been deleted.
func (p *pod) run(ctx context.Context) error {
	// Only a pod that has a node is given time to end.
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: p.Name}, Target: corev1.ObjectReference{Name: "node"}}
	if err := p.api.Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
		return err
	}
	// A pod that lacks a Secret which it needs stays pending.
	if err := p.fillVolumes(ctx); err == nil {
		if err := p.runContainers(ctx); err != nil {
			return err
		}
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-p.deleted:
		return p.api.Delete(ctx, p.Name, *metav1.NewDeleteOptions(0))
	}
}

func (p *pod) fillVolumes(ctx context.Context) error {
	account := p.kubelet.api.ServiceAccounts(p.Namespace)
	token, err := account.CreateToken(ctx, p.Spec.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	volumes := map[string]map[string][]byte{
		accountVolume: {"token": []byte(token.Status.Token), "namespace": []byte(p.Namespace), "ca.crt": p.kubelet.caPEM},
	}
	for _, volume := range p.Spec.Volumes {
		volumes[volume.Name] = nil
		if volume.Secret == nil {
			continue
		}
		secret, err := p.kubelet.api.Secrets(p.Namespace).Get(ctx, volume.Secret.SecretName, metav1.GetOptions{})
		optional := volume.Secret.Optional != nil && *volume.Secret.Optional
		if err == nil {
			volumes[volume.Name] = secret.Data
		} else if !apierrors.IsNotFound(err) || !optional {
			return err
		}
	}
	for name, files := range volumes {
		if err := writeFiles(p.volume(name), files); err != nil {
			return err
		}
	}
	return nil
}

func writeFiles(dir string, files map[string][]byte) error {
	err := os.MkdirAll(dir, 0o700)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return err
}

// runContainers runs the init containers in turn, and then the others side by side.
func (p *pod) runContainers(ctx context.Context) error {
	status := corev1.PodStatus{Phase: corev1.PodRunning, StartTime: new(metav1.Now())}
	for _, c := range p.Spec.InitContainers {
		ended, err := p.runContainer(ctx, c)
		if err != nil {
			return err
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, ended)
		if failed(ended) {
			status.Phase = corev1.PodFailed
			return p.report(ctx, status)
		}
	}
	for _, c := range p.Spec.Containers {
		running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{Name: c.Name, Ready: true, State: running})
	}
	if err := p.report(ctx, status); err != nil {
		return err
	}

	var containers sync.WaitGroup
	errs := make([]error, len(p.Spec.Containers))
	for i, c := range p.Spec.Containers {
		containers.Go(func() { status.ContainerStatuses[i], errs[i] = p.runContainer(ctx, c) })
	}
	containers.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	status.Phase = corev1.PodSucceeded
	if slices.ContainsFunc(status.ContainerStatuses, failed) {
		status.Phase = corev1.PodFailed
	}
	return p.report(ctx, status)
}

func failed(ended corev1.ContainerStatus) bool { return ended.State.Terminated.ExitCode != 0 }

func (p *pod) report(ctx context.Context, status corev1.PodStatus) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		latest, err := p.api.Get(ctx, p.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		status.QOSClass = latest.Status.QOSClass
		latest.Status = status
		_, err = p.api.UpdateStatus(ctx, latest, metav1.UpdateOptions{})
		return err
	})
}
