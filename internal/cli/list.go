package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/lifecycle"
	"github.com/rosebed/rosebed/internal/text"
)

// listed is a row of `list`.
type listed struct {
	Name        string    `json:"name"`
	ClusterName string    `json:"clusterName"`
	ID          string    `json:"id"`
	State       string    `json:"state"`
	Version     string    `json:"version"`
	Region      string    `json:"region"`
	Pool        string    `json:"pool"`
	CreatedAt   time.Time `json:"createdAt"`
	ExpiresAt   time.Time `json:"expiresAt,omitzero"`
	Expired     bool      `json:"expired"`
	HourlyCost  float64   `json:"hourlyCost"`
}

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List our clusters, with their expiry and cost",
		Example: "  rosebed list\n  rosebed list --owner nightly -o json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.settings(cmd)
			if err != nil {
				return err
			}
			m, err := a.manager(cmd.Context(), s, "list", a.progress())
			if err != nil {
				return err
			}
			clusters, err := m.OCM.Clusters(cmd.Context(), m.Scope)
			if err != nil {
				return err
			}
			rows := []listed{}
			for _, c := range clusters {
				marks := c.Marks()
				rows = append(rows, listed{
					marks.Name, c.Name, c.ID, string(c.State), c.VersionNumber(), c.Region.ID, marks.Pool,
					c.Created, marks.Expires, marks.Expired(time.Now()), hourlyCost(s, c),
				})
			}
			err = a.print(rows, func(w io.Writer) error { return a.writeList(w, rows, m.Scope.Owner) })
			if warning := lifecycle.ExpiredWarning(clusters); warning != "" {
				a.complain(fmt.Errorf("%s", warning))
			}
			return err
		},
	}
	return a.configure(a.withOutput(cmd), config.Account, config.Group{"hourly-cost"})
}

func (a *app) writeList(w io.Writer, rows []listed, owner string) error {
	if len(rows) == 0 {
		fmt.Fprintf(a.stderr, "The owner %s has no clusters.\n", owner)
		return nil
	}
	table := [][]string{{"NAME", "STATE", "VERSION", "REGION", "AGE", "EXPIRES", "COST"}}
	var hourly float64
	for _, r := range rows {
		age, expires := max(time.Since(r.CreatedAt), 0), "never"
		if !r.ExpiresAt.IsZero() {
			expires = fromNow(r.ExpiresAt)
		}
		hourly += r.HourlyCost
		table = append(table, []string{
			r.Name, r.State, cmp.Or(r.Version, "-"), r.Region, text.Duration(age.Round(time.Second)), expires,
			fmt.Sprintf("$%.2f", r.HourlyCost*age.Hours()),
		})
	}
	err := writeTable(w, table)
	fmt.Fprintf(a.stderr, "\n%s, at an estimated $%.2f an hour.\n", text.Count(len(rows), "cluster"), hourly)
	return err
}
