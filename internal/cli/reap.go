package cli

import "github.com/spf13/cobra"

func (a *app) reapCommand() *cobra.Command {
	return &cobra.Command{Use: "reap", Short: "List or delete expired clusters and what dead ones left"}
}
