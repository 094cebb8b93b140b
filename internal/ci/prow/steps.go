package prow

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/equip"
	"github.com/rosebed/rosebed/internal/job"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/lease"
	"github.com/rosebed/rosebed/internal/lifecycle"
	"github.com/rosebed/rosebed/internal/text"
)

// Step is the provision or the deprovision step.
type Step struct {
	*Job
	job.Host
	Settings *config.Settings
	// KeepFor, unless zero, is how long the cluster is kept if the job fails.
	KeepFor time.Duration
}

// Provision gets a detached lease, and leaves its files in SHARED_DIR.
func (s Step) Provision(ctx context.Context, publish func(job.Result) error) error {
	problems := []error{job.CheckKeepFor(s.Settings, s.KeepFor)}
	if s.Settings.Pool == "" {
		problems = append(problems, s.checkProfile())
	}
	if err := config.Invalid(problems...); err != nil {
		return err
	}
	job.CoverTimeout(ctx, s.Host, s.Settings, s.Ref.Name, jobTimeout)
	req := lease.RequestFor(s.Ref.Name, s.Settings)
	// The deprovision step runs whatever happens to this one, and does the waiting.
	req.ID, req.KeepFor, req.Waiting = s.Ref.ID, s.KeepFor, lifecycle.NoWait
	req.Holder = strings.TrimSpace(os.Getenv("JOB_NAME") + " build " + os.Getenv("BUILD_ID"))
	j, err := job.Begin(s.Host, s.Settings, req)
	if err != nil {
		return err
	}
	defer j.End()
	return j.Up(ctx, sharedFiles{s.sharedDir}, publish)
}

// Deprovision ends this run's lease and no other, unless a failed job's is to be kept.
func (s Step) Deprovision(ctx context.Context) (lease.Removal, error) {
	ending := job.Ending{Ref: s.Ref, Waiting: lifecycle.HandOff}
	if s.hasFailed() {
		ending.KeepFor = s.KeepFor
	}
	return job.Finish(ctx, s.Host, s.Settings, ending)
}

// sharedFiles is the job.Destination of a Prow job. The folder becomes a Secret, so it
// takes no subfolders, and at most 1 MB for all steps together.
type sharedFiles struct{ dir string }

func (sharedFiles) Reserve(*lease.Lease) error { return nil }

func (d sharedFiles) Deliver(_ context.Context, l *lease.Lease) (string, error) {
	err := errors.Join(
		d.write("cluster-name", l.Name), d.write("cluster-id", l.ID), d.write("cluster-type", "rosa"),
		d.write("cluster-config", clusterConfig(l)), d.write("api.url", l.APIURL), d.write("console.url", l.ConsoleURL),
	)
	if err != nil || l.Access.Target.Token == "" {
		return "", err
	}
	login := text.ShellWords("oc", "login", l.APIURL, "-u", l.Access.User, "-p", l.Access.Password)
	kubeconfig, kubeconfigErr := kube.Kubeconfig(l.Name, l.Access.Target)
	if err := errors.Join(kubeconfigErr, d.write("api.login", login), d.addUsers(l.Users)); err != nil {
		return "", err
	}
	// This file is last, since ci-operator passes the folder on as soon as it appears.
	path := filepath.Join(d.dir, "kubeconfig")
	return path, kube.WriteKubeconfig(path, kubeconfig)
}

// write leaves no file for what is not known yet.
func (d sharedFiles) write(name, line string) error {
	if line == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(d.dir, name), []byte(line+"\n"), 0o600)
}

// addUsers adds to the script that test steps source, which earlier steps may have begun.
func (d sharedFiles) addUsers(users []equip.User) error {
	if len(users) == 0 {
		return nil
	}
	var logins []string
	for _, user := range users {
		logins = append(logins, user.Name+":"+user.Password)
	}
	earlier, _ := os.ReadFile(filepath.Join(d.dir, "runtime_env")) // There may be none.
	return d.write("runtime_env", strings.TrimLeft(string(earlier)+"\nexport USERS="+text.ShellWords(strings.Join(logins, ",")), "\n"))
}

// clusterConfig is the part of the stock steps' record that says what the cluster is.
func clusterConfig(l *lease.Lease) string {
	type version struct {
		Number string `json:"raw_id"`
		Minor  string `json:"major_version"`
	}
	parts := strings.SplitN(l.Version, ".", 3)
	encoded, _ := json.Marshal(struct { // It holds only strings.
		Name       string  `json:"name"`
		STS        bool    `json:"sts"`
		Hypershift bool    `json:"hypershift"`
		Region     string  `json:"region"`
		Version    version `json:"version"`
	}{l.Name, true, true, l.Region, version{l.Version, strings.Join(parts[:min(len(parts), 2)], ".")}})
	return string(encoded)
}
