package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/text"
	"github.com/rosebed/rosebed/internal/ui"
)

// jobSettings are those of `up` and `run`.
var jobSettings = []config.Group{
	config.Account, config.Cluster, config.Readiness, config.Install, claimSettings,
	{"ttl", "max-ttl", "kubeconfig", "artifacts", "hourly-cost"},
}

func (a *app) upCommand() *cobra.Command {
	var j job
	cmd := &cobra.Command{
		Use:   "up [NAME]",
		Short: "Create or adopt a cluster, wait for health, write a kubeconfig",
		Long: `Create the cluster NAME, or adopt ours of that name, wait until it is ready and
write a kubeconfig. With --pool, claim a warm cluster instead.

A failed or interrupted up removes what it made. A cluster that is up bills
until ` + "`rosebed down NAME`, or until `rosebed reap --apply` finds it expired.",
		Example: `  rosebed up pr-1234 --version 4.19 --kubeconfig kubeconfig
  rosebed up pr-1234 --ready none   # start the install; a later up waits for it
  rosebed up pr-1234 --pool ci      # claim a warm cluster`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			surviveClosedPipes()
			j.name = nameOrNew(args)
			s, err := a.settings(cmd, spec.ValidateName(j.name))
			if err != nil {
				return err
			}
			run, err := a.beginJob(s, j)
			if err != nil {
				return err
			}
			defer run.end()
			h, err := run.up(cmd.Context())
			if err != nil {
				return err
			}
			a.summarize(h)
			return a.print(h, h.write)
		},
	}
	cmd.Flags().BoolVar(&j.keep, "keep", false, "leave what was made if up fails or is interrupted")
	cmd.Flags().BoolVar(&j.noWait, "no-wait", false, "after a failure, return once deletion is accepted")
	return a.configure(a.withOutput(cmd), jobSettings...)
}

func nameOrNew(args []string) string {
	if len(args) == 0 {
		return spec.NewName()
	}
	return args[0]
}

// summarize closes the progress with the phases and the cost so far.
func (a *app) summarize(h *handover) {
	a.pause()
	ui.Summary(a.stderr, h.Milestones)
	if h.hourly > 0 {
		ui.Cost(a.stderr, h.hourly, max(time.Since(h.since), 0))
	}
	fmt.Fprintln(a.stderr)
}

func (h *handover) write(w io.Writer) error {
	const pending = "(not yet)"
	return writeTable(w, [][]string{
		{"Name:", h.Name},
		{"ID:", h.ID},
		{"Version:", h.Version},
		{"Region:", h.Region},
		{"API:", cmp.Or(h.APIURL, pending)},
		{"Console:", cmp.Or(h.ConsoleURL, pending)},
		{"Expires:", expiry(h.ExpiresAt)},
		{"Kubeconfig:", cmp.Or(h.Kubeconfig, pending)},
	})
}

// expiry is a time with how far off it is.
func expiry(at time.Time) string {
	if at.IsZero() {
		return "never"
	}
	return fmt.Sprintf("%s (%s)", spec.Timestamp(at), fromNow(at))
}

func fromNow(at time.Time) string {
	left := time.Until(at).Round(time.Second)
	if left < 0 {
		return "expired " + text.Duration(-left) + " ago"
	}
	return "in " + text.Duration(left)
}
