package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/rosa/listing"
)

func (a *app) listCommand() *cobra.Command {
	var allOwners bool
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List our clusters, with their expiry and cost",
		Example: "  rosebed list\n  rosebed list --all-owners -o json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.settings(cmd)
			if err != nil {
				return err
			}
			sweeper, err := a.connector(s, "list").Sweeper(cmd.Context())
			if err != nil {
				return err
			}
			scope := sweeper.Scope
			if allOwners {
				scope = scope.ForAllOwners()
			}
			clusters, err := listing.Read(cmd.Context(), sweeper.OCM, scope)
			if err == nil {
				err = clusters.Price(cmd.Context(), sweeper.OCM, s.HourlyCost)
			}
			if err != nil {
				return err
			}
			err = a.print(clusters.Rows, clusters.Write)
			if a.format != formatJSON {
				fmt.Fprint(a.stderr, clusters.Summary())
			}
			if warning := clusters.Warning(); warning != nil {
				a.console.Complain(warning)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&allOwners, "all-owners", false, "list every owner's, in this OCM organisation and AWS account")
	return a.configure(a.withOutput(cmd), config.Account, config.Group{"hourly-cost"})
}
