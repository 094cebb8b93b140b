package tekton

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// mount shows a folder of this machine at a path in a container.
type mount struct{ from, to string }

// lend mounts those of the folders that exist at their own paths.
func lend(folders ...string) (mounts []mount) {
	for _, folder := range folders {
		if _, err := os.Stat(folder); err == nil {
			mounts = append(mounts, mount{folder, folder})
		}
	}
	return mounts
}

// enter takes a root folder, pairs of folders to mount, "--" and a command.
const enter = `set -e; root=$1; shift
while [ "$1" != -- ]; do mkdir -p "$root$2"; mount --rbind "$1" "$root$2"; shift 2; done
exec unshare --root="$root" "$@"`

// runContainer runs a container to its end in a root folder of its own, so that it finds its files
// at the very paths that it names.
func (p *pod) runContainer(ctx context.Context, c corev1.Container) (status corev1.ContainerStatus, err error) {
	root := filepath.Join(p.dir, "containers", c.Name)
	message := filepath.Join(root, c.TerminationMessagePath)
	for _, dir := range []string{"home", "tmp", "tekton"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(root, dir), 0o700))
	}
	log, logErr := os.OpenFile(p.logFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err := errors.Join(err, logErr); err != nil {
		return status, err
	}
	defer log.Close()

	args := []string{"-c", enter, "sh", root}
	for _, m := range p.mountsOf(c) {
		args = append(args, m.from, m.to)
	}
	cmd := exec.CommandContext(ctx, "sh", slices.Concat(args, []string{"--"}, c.Command, c.Args)...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.envOf(c), log, log, isolated()
	ended := &corev1.ContainerStateTerminated{StartedAt: metav1.Now()}
	if err := cmd.Start(); err != nil {
		return status, err
	}
	exited := make(chan struct{})
	go p.stopOnDeletion(cmd.Process, exited)
	_ = cmd.Wait() // The exit code is read from ProcessState.
	close(exited)

	// Most containers leave no message.
	text, _ := os.ReadFile(message)
	ended.ExitCode, ended.Message, ended.FinishedAt = int32(cmd.ProcessState.ExitCode()), string(text), metav1.Now()
	p.step.Store(&Step{Began: commandStart(text), Ended: ended.FinishedAt.Time})
	return corev1.ContainerStatus{Name: c.Name, State: corev1.ContainerState{Terminated: ended}}, nil
}

// stopOnDeletion sends SIGTERM when the pod is deleted, and SIGKILL once its grace period is over.
func (p *pod) stopOnDeletion(process *os.Process, exited <-chan struct{}) {
	select {
	case <-exited:
		return
	case <-p.deleted:
		_ = process.Signal(syscall.SIGTERM) // It may have ended.
	}
	select {
	case <-exited:
	case <-time.After(p.grace):
		_ = process.Kill()
	}
}

func (p *pod) mountsOf(c corev1.Container) []mount {
	volumes := []mount{{p.volume(accountVolume), "/var/run/secrets/kubernetes.io/serviceaccount"}}
	for _, m := range c.VolumeMounts {
		volumes = append(volumes, mount{p.volume(m.Name), m.MountPath})
	}
	return slices.Concat(p.kubelet.image, lend(p.extras.Folders...), volumes)
}

func (p *pod) envOf(c corev1.Container) []string {
	env := slices.Concat(p.kubelet.env, p.extras.Env)
	for _, variable := range c.Env {
		value := variable.Value
		if variable.ValueFrom != nil {
			value = fieldOf(p.Pod, variable.ValueFrom.FieldRef.FieldPath)
		}
		env = append(env, variable.Name+"="+value)
	}
	return env
}

// fieldOf is the downward API for a label or an annotation, such as metadata.labels['team'].
func fieldOf(pod *corev1.Pod, path string) string {
	field, key, _ := strings.Cut(strings.TrimSuffix(path, "']"), "['")
	if field == "metadata.labels" {
		return pod.Labels[key]
	}
	return pod.Annotations[key]
}
