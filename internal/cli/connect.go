package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/job"
	"github.com/rosebed/rosebed/internal/rosa/provision"
	"github.com/rosebed/rosebed/internal/timeline"
	"github.com/rosebed/rosebed/internal/trace"
)

// configure gives cmd the groups' settings as flags.
func (a *app) configure(cmd *cobra.Command, groups ...config.Group) *cobra.Command {
	cmd.Flags().SortFlags = false
	config.Bind(cmd.Flags(), groups...)
	return cmd
}

// settings loads cmd's settings, and reports the command's own problems together
// with theirs.
func (a *app) settings(cmd *cobra.Command, problems ...error) (*config.Settings, error) {
	s, err := config.Load(cmd.Flags(), problems...)
	if err != nil {
		return nil, err
	}
	a.console.SetVerbose(s.Verbose)
	return s, a.openTrace(s)
}

// teardownSettings is settings for a command that must delete a cluster if it can.
func (a *app) teardownSettings(cmd *cobra.Command, problems ...error) (*config.Settings, error) {
	surviveClosedPipes()
	s, ignored, err := config.LoadForTeardown(cmd.Flags(), problems...)
	for _, mistake := range ignored {
		a.console.Complain(fmt.Errorf("ignored: %w", mistake))
	}
	if err == nil {
		a.console.SetVerbose(s.Verbose)
		if traceErr := a.openTrace(s); traceErr != nil {
			a.console.Complain(traceErr)
		}
	}
	return s, err
}

func (a *app) openTrace(s *config.Settings) (err error) {
	if s.Trace != "" && a.tracer == nil {
		if a.tracer, err = trace.Open(s.Trace); err != nil {
			return fail.Invalid.Errorf("trace: %w", err)
		}
	}
	return nil
}

// traced wraps a transport in the recorder of --trace, if there is one.
func (a *app) traced(next http.RoundTripper) http.RoundTripper {
	if a.tracer == nil {
		return next
	}
	return a.tracer.Wrap(next)
}

func (a *app) closeTrace() {
	if a.tracer != nil {
		_ = a.tracer.Close()
	}
}

// progress shows entries on stderr.
func (a *app) progress() timeline.Reporter { return a.console.Report }

func (a *app) pause() { a.console.Pause() }

func (a *app) host() job.Host {
	return job.Host{Console: a.console, WrapTransport: a.traced, Abandon: a.abandon}
}

// connector makes clients whose warnings are shown under name.
func (a *app) connector(s *config.Settings, name string) provision.Connector {
	return provision.Connector{Settings: s, WrapTransport: a.traced, Report: a.progress(), Name: name}
}
