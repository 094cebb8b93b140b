package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// programs holds the paths of what a real control plane runs.
type programs struct{ etcd, apiServer string }

func findPrograms() (programs, error) {
	etcd, etcdErr := findProgram("etcd")
	apiServer, apiErr := findProgram("kube-apiserver")
	return programs{etcd, apiServer}, errors.Join(etcdErr, apiErr)
}

func findProgram(name string) (string, error) {
	for _, candidate := range []string{filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("a real control plane needs %s in KUBEBUILDER_ASSETS or PATH", name)
}

// watchdog waits for its standard input to close, which happens however the
// sandbox ends, then removes the folder and kills its own process group. A
// parent-death signal would do neither on macOS.
const watchdog = `read _; rm -rf "$1"; kill -KILL 0`

// processes is a group of programs, and their folder, that cannot outlive the
// sandbox.
type processes struct {
	dir     string
	leader  *exec.Cmd
	leash   io.Closer
	running sync.WaitGroup
	// ended receives the first program to end, with its last words.
	ended chan error
}

func startProcesses() (*processes, error) {
	dir, err := os.MkdirTemp("", "rosebed-control-plane-")
	if err != nil {
		return nil, err
	}
	p := &processes{dir: dir, leader: exec.Command("/bin/sh", "-c", watchdog, "rosebed-watchdog", dir), ended: make(chan error, 1)}
	p.leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if p.leash, err = p.leader.StdinPipe(); err == nil {
		err = p.leader.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return p, nil
}

// run starts a program in the folder, with no environment that could
// reconfigure it or show it the user's credentials.
func (p *processes) run(program string, args ...string) error {
	output, err := os.Create(filepath.Join(p.dir, filepath.Base(program)+".log"))
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, []string{}, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.leader.Process.Pid}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.running.Go(func() {
		_ = cmd.Wait() // Any end is a failure, and ProcessState tells it.
		log, _ := os.ReadFile(output.Name())
		lines := strings.Split(strings.TrimSpace(string(log)), "\n")
		select {
		case p.ended <- fmt.Errorf("%s ended (%s): %s", filepath.Base(program), cmd.ProcessState, lines[len(lines)-1]):
		default:
		}
	})
	return nil
}

func (p *processes) stop() {
	p.leash.Close()
	_ = p.leader.Wait() // It kills itself with the rest.
	p.running.Wait()
	// A program may have written a file while the watchdog was removing them.
	_ = os.RemoveAll(p.dir)
}
