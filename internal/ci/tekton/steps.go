package tekton

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rosebed/rosebed/internal/artifacts"
	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/equip"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/job"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/lease"
	"github.com/rosebed/rosebed/internal/lifecycle"
	"github.com/rosebed/rosebed/internal/pool/store"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/timeline"
)

// sideJobTimeout bounds a push or a look at a Secret, which must not hold up teardown.
const sideJobTimeout = 3 * time.Minute

// Step is a step of the provision or the deprovision task.
type Step struct {
	job.Host
	Settings *config.Settings
	Name     string
	// SecretName, unless empty, is the Secret that the file of cloud credentials is mounted from.
	SecretName string
	// SettingsSecretName, unless empty or "none", is the Secret whose keys are the files in settingsDir.
	SettingsSecretName string
	// OCIContainer, unless empty, is the tag that artifacts are added to.
	OCIContainer string
	// RegistryConfigs are the files that may hold the registry's login. The first is mounted
	// from the Secret RegistrySecretName, unless that is empty or "none".
	RegistryConfigs    []string
	RegistrySecretName string
	// These are the files of results, or empty.
	LoginResult, SecretResult, OIDCResult string
	Waiting                               lifecycle.Waiting
	// KeepFor, unless zero, is how long the cluster of a run that failed is kept.
	KeepFor time.Duration
}

// Status is a pipeline's aggregate status, as Tekton gives it to a finally task.
type Status string

// The statuses that matter. Tekton counts a task that was cancelled as failed.
const (
	Succeeded Status = "Succeeded"
	Failed    Status = "Failed"
)

// Check reports what is wrong with the step's own parameters, given the path of its cloud credentials.
func (s *Step) Check(credentials string) error {
	return errors.Join(spec.ValidateName(s.Name), cloudSecret.check(s.SecretName, credentials))
}

// checkRegistryLogin fails if the task names a Secret for the registry, and has got no login.
// The push would fail only at the end, and with a mere warning, and so lose the evidence.
func (s *Step) checkRegistryLogin() error {
	needsLogin := s.OCIContainer != "" && len(s.RegistryConfigs) > 0
	if !needsLogin || slices.ContainsFunc(s.RegistryConfigs, exists) {
		return nil
	}
	return registrySecret.check(s.RegistrySecretName, s.RegistryConfigs[0])
}

// WriteResult does nothing for a result that the task did not ask for.
func WriteResult(path, value string) error {
	if path == "" {
		return nil
	}
	return fail.Invalid.Wrap(os.WriteFile(path, []byte(value), 0o644))
}

// leaseID derives from the PipelineRun's UID, so that the teardown needs no result of the
// provision task. It is empty outside a PipelineRun.
func (s *Step) leaseID() string {
	run := store.PipelineRun()
	if run == nil {
		return ""
	}
	return fmt.Sprintf("%.10x", sha256.Sum256([]byte(string(run.UID)+"/"+s.Name)))
}

// Provision gets a detached lease, and keeps its login where later tasks can fetch it.
func (s *Step) Provision(ctx context.Context, publish func(job.Result) error) error {
	if err := errors.Join(job.CheckKeepFor(s.Settings, s.KeepFor), s.checkRegistryLogin()); err != nil {
		return fail.Invalid.Wrap(err)
	}
	artifact, err := s.artifact(ctx)
	if err != nil {
		return err
	}
	secrets, err := s.secrets()
	if err != nil {
		return err
	}
	// Tekton skips a finally task that takes a result which was never written:
	// https://github.com/tektoncd/pipeline/blob/3ee1745/pkg/reconciler/pipelinerun/resources/pipelinerunresolution.go
	err = errors.Join(WriteResult(s.LoginResult, noLoginCommand), WriteResult(s.SecretResult, ""), WriteResult(s.OIDCResult, ""))
	if s.Settings.Pool == "" {
		err = errors.Join(err, secrets.Check(ctx, s.Name))
	}
	if err != nil {
		return err
	}
	job.CoverTimeout(ctx, s.Host, s.Settings, s.Name, runTimeout)
	req := lease.RequestFor(s.Name, s.Settings)
	req.ID, req.Waiting, req.KeepFor = s.leaseID(), s.Waiting, s.KeepFor
	j, err := job.Begin(s.Host, s.Settings, req)
	if err != nil {
		return err
	}
	err = j.Up(ctx, loginSecret{s, secrets}, publish)
	if j.Lease.Kept {
		s.sayKept(ctx, j.Lease)
	}
	j.End()
	dir := s.Settings.Artifacts
	s.push(ctx, artifact,
		Entry{Name: "cluster-provision", Path: dir}, Entry{Name: "cluster-provision.log", Path: filepath.Join(dir, artifacts.LogFile)})
	return err
}

// loginSecret is the job.Destination of a pipeline.
type loginSecret struct {
	*Step
	secrets *Secrets
}

func (loginSecret) Reserve(*lease.Lease) error { return nil }

func (d loginSecret) Deliver(ctx context.Context, l *lease.Lease) (string, error) {
	if err := WriteResult(d.OIDCResult, l.OwnOIDCConfig); err != nil || l.Access.Target.Token == "" {
		return "", err
	}
	name, err := d.save(ctx, l)
	if err != nil {
		return "", err
	}
	line := LoginCommand(d.secrets.Namespace(), name)
	return "in the Secret " + name, errors.Join(WriteResult(d.LoginResult, line), WriteResult(d.SecretResult, name))
}

// save returns the name of the Secret that holds the login. A claim has one already.
func (d loginSecret) save(ctx context.Context, l *lease.Lease) (string, error) {
	if l.Source == lease.Pooled {
		return d.secrets.OfClaim(ctx, l.Name)
	}
	kubeconfig, err := kube.Kubeconfig(l.Name, l.Access.Target)
	if err != nil {
		return "", err
	}
	login := Login{Kubeconfig: kubeconfig, Username: l.Access.User, Password: l.Access.Password, ConsoleURL: l.ConsoleURL}
	if login.Users, err = equip.UserFiles(l.Name, l.Access.Target, l.Users); err != nil {
		return "", err
	}
	return d.secrets.Save(ctx, l.Name, login)
}

// Deprovision ends this run's lease, and first pushes evidence unless the pipeline has succeeded.
// Whatever goes wrong with the evidence, the cluster is removed, or kept as was asked.
func (s *Step) Deprovision(ctx context.Context, status Status) (lease.Removal, error) {
	broker := s.Broker(s.Settings, s.Name)
	ref := lease.Ref{Name: s.Name, ID: s.leaseID(), OrUnleased: true}
	teardown, err := broker.PrepareDown(ctx, ref)
	if other := (lease.OtherOwnerError{}); errors.As(err, &other) {
		// The provision task has settings that this one lacks. The lease's id proves that the cluster is this run's.
		s.Settings.Owner = other.Owner
		teardown, err = broker.PrepareDown(ctx, ref)
	}
	if err != nil {
		return lease.Removal{}, err
	}
	if status != Succeeded && s.OCIContainer != "" {
		s.warn("no evidence was saved", s.saveEvidence(ctx, broker, teardown.Lease))
	}
	l := teardown.Lease
	if hasCluster := l != nil && l.ID != ""; hasCluster && status == Failed && s.KeepFor > 0 {
		if err = s.keep(ctx, l); err == nil {
			return lease.Removal{Name: s.Name, State: lease.Kept, Clusters: []string{l.ID}, Note: s.Name + " is kept."}, nil
		}
		s.warn("the cluster cannot be kept", err)
	}
	removal, err := teardown.Run(ctx, s.Waiting)
	// A claim's Secret goes with the claim.
	if err == nil && removal.State != lease.Released {
		deleteSecret := func(ctx context.Context, secrets *Secrets) error { return secrets.Delete(ctx, s.Name) }
		s.warn("the Secret stays", s.withSecrets(ctx, deleteSecret))
	}
	return removal, err
}

func (s *Step) saveEvidence(ctx context.Context, broker *lease.Broker, l *lease.Lease) error {
	if l == nil {
		return errors.New("there is no cluster")
	}
	artifact, err := s.artifact(ctx)
	if err != nil {
		return err
	}
	source := artifacts.Cluster{Provider: l.Provider}
	if l.Source == lease.Pooled {
		if err := l.LogIn(ctx); err != nil {
			return err
		}
		source.Target = l.Access.Target
	} else {
		// A new login could keep a broken cluster billing for long.
		s.warn("only OCM's view is gathered", s.withSecrets(ctx, func(ctx context.Context, secrets *Secrets) error {
			_, kubeconfig, err := secrets.Read(ctx, s.Name)
			if err != nil || kubeconfig == nil {
				return err
			}
			target, err := kube.ParseKubeconfig(kubeconfig)
			source.Target = broker.Sources.Reach(target)
			return err
		}))
	}
	record, err := artifacts.New(s.Settings.Artifacts, s.Name)
	if err != nil {
		return err
	}
	record.Gather(ctx, source, s.Console.Report)
	err = record.Save()
	s.push(ctx, artifact, Entry{Name: "cluster-artifacts", Path: s.Settings.Artifacts})
	return err
}

func (s *Step) secrets() (*Secrets, error) {
	target, err := kube.InCluster()
	if err != nil {
		return nil, err
	}
	target.Retry = s.Settings.Retry
	return OpenSecrets(target, store.PipelineRun())
}

func (s *Step) withSecrets(ctx context.Context, use func(context.Context, *Secrets) error) error {
	secrets, err := s.secrets()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sideJobTimeout)
	defer cancel()
	return use(ctx, secrets)
}

// artifact is nil without an OCIContainer.
func (s *Step) artifact(ctx context.Context) (*Artifact, error) {
	if s.OCIContainer == "" {
		return nil, nil
	}
	artifact, err := OpenArtifact(ctx, s.OCIContainer, s.RegistryConfigs)
	return artifact, fail.Invalid.Wrap(err)
}

// push only warns of a failure, as a registry's outage should fail no pipeline.
func (s *Step) push(ctx context.Context, artifact *Artifact, entries ...Entry) {
	if artifact == nil || s.Settings.Artifacts == "" {
		return
	}
	// Konflux takes a junit.xml at any depth of the artifact for the pipeline's own:
	// https://github.com/konflux-ci/qe-tools/blob/15c51b9/pkg/testresults/results.go
	dir := s.Settings.Artifacts
	s.warn("the JUnit file keeps its name", os.Rename(filepath.Join(dir, "junit.xml"), filepath.Join(dir, "rosebed-junit.xml")))

	ctx, cancel := context.WithTimeout(ctx, sideJobTimeout)
	defer cancel()
	timeline.Reporter(s.Console.Report).Sendf(s.Name, timeline.KindStep, "pushing the artifacts to %s", artifact)
	s.warn("the artifacts were not pushed", artifact.Add(ctx, entries...))
}

func (s *Step) warn(consequence string, err error) {
	if err != nil {
		timeline.Reporter(s.Console.Report).Sendf(s.Name, timeline.KindWarning, "%s: %v", consequence, err)
	}
}
