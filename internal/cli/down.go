package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/lifecycle"
	"github.com/rosebed/rosebed/internal/spec"
)

const noWaitHelp = "return once deletion is accepted, and leave the rest to reap"

// removal is the result of `down`.
type removal struct {
	Name string `json:"name"`
	// State is "removed", "deleting", "released" or "absent".
	State    string   `json:"state"`
	Clusters []string `json:"clusters"`
}

func (a *app) downCommand() *cobra.Command {
	var noWait bool
	cmd := &cobra.Command{
		Use:   "down NAME",
		Short: "Delete a cluster and all made for it, or release a claim",
		Long: `Delete the cluster NAME and, once OCM says that it is gone, everything that was
made for it. For a claim, release it: the pool deletes the cluster.

It needs no local state, and succeeds when there is nothing to remove.`,
		Example: `  rosebed down pr-1234
  rosebed down pr-1234 --no-wait`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			surviveClosedPipes()
			name := args[0]
			s, err := a.settings(cmd, spec.ValidateName(name))
			if err != nil {
				return err
			}
			src, err := a.openForRemoval(cmd.Context(), s, name)
			if err != nil {
				return err
			}
			defer src.close()
			ids, err := src.down(cmd.Context(), name, noWait)
			if err != nil {
				return err
			}
			forgetKubeconfigs(s, name, ids)
			r, sentence := describeRemoval(src, name, ids, noWait)
			return a.print(r, sayLine(sentence))
		},
	}
	cmd.Flags().BoolVar(&noWait, "no-wait", false, noWaitHelp)
	return a.configure(a.withOutput(cmd), config.Account, claimSettings, config.Group{"down-timeout"})
}

// openForRemoval is openSource with a login that outlasts a signal for a moment,
// so that a job that is cancelled just then still sends its DELETE.
func (a *app) openForRemoval(ctx context.Context, s *config.Settings, name string) (source, error) {
	late, cancel := lifecycle.Linger(ctx, 4*time.Second)
	defer cancel()
	return a.openSource(late, s, name, false, a.progress())
}

func describeRemoval(src source, name string, ids []string, noWait bool) (removal, string) {
	r := removal{Name: name, Clusters: append([]string{}, ids...)}
	var sentence string
	switch _, own := src.(*direct); {
	case !own:
		r.State, sentence = "released", " is released; its pool deletes the cluster."
	case len(ids) == 0:
		r.State, sentence = "absent", " has no cluster, and nothing of it is left."
	case noWait:
		r.State, sentence = "deleting", " is being deleted; `rosebed reap --apply` removes its roles afterwards."
	default:
		r.State, sentence = "removed", " is removed, and nothing of it is left."
	}
	return r, name + sentence
}
