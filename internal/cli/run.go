package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/rosebed/rosebed/internal/artifacts"
	"github.com/rosebed/rosebed/internal/command"
	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/health"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/lifecycle"
	"github.com/rosebed/rosebed/internal/retry"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/timeline"
)

// noClusterCode is run's exit code when it could not get a cluster.
const noClusterCode = 125

type runOptions struct {
	command                        []string
	adopt, noWait, passCredentials bool
	keepOnFailure                  time.Duration
	emulation                      emulation
}

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run [NAME] [-- CMD...]",
		Short: "Get a cluster, run a command against it, and remove it",
		Long: `Get a cluster, run CMD with KUBECONFIG set, and remove the cluster whatever
happens. Without CMD, print the cluster's health: a smoke test of an account.

It exits with CMD's code, or 125 when it could not get a cluster.`,
		Example: `  rosebed run --sandbox
  rosebed run --version 4.19 --artifacts out -- make e2e
  rosebed run --pool ci --keep-on-failure 2h -- go test ./e2e/...`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			surviveClosedPipes()
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, o.command = args[:dash], args[dash:]
			}
			name := nameOrNew(args)
			stop, err := a.emulate(cmd, o.emulation)
			if err != nil {
				return err
			}
			defer stop()
			s, err := a.settings(cmd, spec.ValidateName(name), o.validate(args))
			if err == nil {
				err = o.check(s)
			}
			if err != nil {
				return err
			}
			defer spareKubeconfigPath(s)()
			run, err := a.beginJob(s, job{name: name, attached: true, fresh: !o.adopt, keepFailed: o.keepOnFailure > 0, noWait: o.noWait})
			if err != nil {
				return err
			}
			defer run.end()
			return run.through(cmd.Context(), o)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.adopt, "adopt", false, "use a cluster NAME that exists, and remove it afterwards")
	flags.DurationVar(&o.keepOnFailure, "keep-on-failure", 0, "after a failure, hold the cluster this long for debugging")
	flags.BoolVar(&o.noWait, "no-wait", false, noWaitHelp)
	flags.BoolVar(&o.passCredentials, "pass-credentials", false, "let CMD see the OCM and AWS variables")
	o.emulation.bind(flags)
	return a.configure(a.withOutput(cmd), jobSettings...)
}

func (o runOptions) validate(args []string) error {
	if len(args) > 1 {
		return fmt.Errorf("command: put -- before it, as in `rosebed run -- %s %s`", args[0], args[1])
	}
	if len(o.command) > 0 {
		return command.Check(o.command[0])
	}
	return nil
}

func (o runOptions) check(s *config.Settings) error {
	var problems []error
	if s.Ready == health.None {
		problems = append(problems, errors.New("ready: run needs a kubeconfig, so use api, nodes, available or stable"))
	}
	if o.keepOnFailure < 0 || o.keepOnFailure > s.MaxTTL {
		problems = append(problems, fmt.Errorf("keep-on-failure: %s is not between 0 and max-ttl, %s", o.keepOnFailure, s.MaxTTL))
	}
	return config.Invalid(problems...)
}

// through is the whole of `run`.
func (r *jobRun) through(ctx context.Context, o runOptions) error {
	h, err := r.up(ctx)
	if err != nil {
		switch {
		case h != nil && r.keepFailed && ctx.Err() == nil:
			r.hold(ctx, h, o.keepOnFailure)
		case h != nil && h.Source == string(lifecycle.Adopted):
			err = errors.Join(err, r.tearDown(ctx, h))
		}
		return exitError{noClusterCode, err}
	}

	start := time.Now()
	var child *command.Running
	if len(o.command) == 0 {
		err = r.printHealth(ctx, h)
	} else {
		child, err = r.execute(ctx, h, o)
	}
	r.record.Case(artifacts.Test, start, err)
	if err != nil && ctx.Err() == nil {
		r.gatherEvidence(ctx, h)
	}
	if err != nil && ctx.Err() == nil && r.keepFailed {
		r.hold(ctx, h, o.keepOnFailure)
		return err
	}

	downErr := r.tearDown(ctx, h)
	child.Stop()
	r.summarize(h)
	if len(o.command) == 0 {
		return errors.Join(err, downErr)
	}
	if downErr != nil {
		r.complain(downErr)
	}
	return err
}

// execute returns when CMD ends or, after a signal, when it has had a moment to:
// the cluster's deletion cannot wait for a slow command.
func (r *jobRun) execute(ctx context.Context, h *handover, o runOptions) (*command.Running, error) {
	r.pause()
	child, err := command.Start(command.Spec{
		Args: o.command, Stdin: r.stdin, Stdout: r.stdout, Stderr: r.stderr,
		PassCredentials: o.passCredentials, Forward: stopSignals,
		Env: []string{"KUBECONFIG=" + h.Kubeconfig, "ROSEBED_CLUSTER_NAME=" + h.Name, "ROSEBED_CLUSTER_ID=" + h.ID},
	})
	if err != nil {
		return nil, exitError{command.CannotStart, err}
	}
	code, err := child.Wait(ctx)
	if err == nil && code != 0 {
		err = exitError{code, fmt.Errorf("%s exited with code %d", o.command[0], code)}
	}
	return child, err
}

func (r *jobRun) tearDown(ctx context.Context, h *handover) (err error) {
	defer func(start time.Time) { r.record.Case(artifacts.Teardown, start, err) }(time.Now())
	ctx, cancel := lifecycle.Detach(ctx, r.abandon)
	defer cancel()
	ids, err := r.source.down(ctx, r.name, r.noWait)
	forgetKubeconfigs(r.settings, r.name, []string{h.ID})
	if err != nil {
		return fmt.Errorf("teardown failed: %s\nRun `rosebed down %s` to finish it", err.Error(), r.name)
	}
	_, sentence := describeRemoval(r.source, r.name, append(ids, h.ID), r.noWait)
	r.report.Sendf(r.name, timeline.KindStep, "%s", sentence)
	return nil
}

// hold keeps a failed job's cluster, and says how to reach it.
func (r *jobRun) hold(ctx context.Context, h *handover, d time.Duration) {
	if h.ocm != nil {
		// max-ttl counts from the creation, and the calls below take a moment too.
		d = min(d, time.Until(h.since.Add(r.settings.MaxTTL-r.settings.MaxTTL/1000)))
	}
	expires, err := r.source.extend(ctx, r.name, d)
	if err != nil {
		expires = h.ExpiresAt
		r.complain(fmt.Errorf("the expiry was not moved: %w", err))
	}
	reach := "export KUBECONFIG=$(rosebed kubeconfig " + r.name + ")"
	if h.access.Target.Token == "" {
		reach = "rosebed describe " + r.name + "; rosebed logs " + r.name
	}
	r.pause()
	fmt.Fprintf(r.stderr, `
The cluster is kept until %s. To look at it, and to remove it sooner:
  %s
  rosebed down %s

`, expiry(expires), reach, r.name)
}

// healthReport is the result of `run` without a command.
type healthReport struct {
	*handover
	Healthy bool             `json:"healthy"`
	Health  string           `json:"health"`
	Awaited []health.Awaited `json:"awaited"`
}

func (r *jobRun) printHealth(ctx context.Context, h *handover) error {
	rule := r.settings.Rule()
	rule.Replicas = h.replicas
	// The API has been seen to vanish for a minute after a good login.
	var verdict health.Verdict
	err := r.settings.Retry.Do(ctx, func() (err error) {
		if _, verdict, err = kube.Probe(ctx, r.reach(r.settings, h.access.Target), rule); err != nil {
			return retry.Again(err, 0)
		}
		return nil
	})
	if err != nil {
		return err
	}
	report := healthReport{h, verdict.Ready(), verdict.String(), append([]health.Awaited{}, verdict.Awaited...)}
	err = r.print(report, func(w io.Writer) error {
		return writeTable(w, [][]string{
			{"Cluster:", fmt.Sprintf("%s, OpenShift %s in %s", h.Name, h.Version, h.Region)},
			{"API:", h.APIURL},
			{"Health:", verdictWord(verdict) + ": " + verdict.String()},
		})
	})
	if err == nil && !verdict.Ready() {
		err = errors.New("the cluster is no longer healthy")
	}
	return err
}

func verdictWord(v health.Verdict) string {
	if v.Ready() {
		return "healthy"
	}
	return "unhealthy"
}
