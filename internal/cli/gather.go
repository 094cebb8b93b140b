package cli

import "github.com/spf13/cobra"

func (a *app) gatherCommand() *cobra.Command {
	return &cobra.Command{Use: "gather DIR", Short: "Collect a cluster's state in must-gather layout"}
}
