package cli

import "github.com/spf13/cobra"

func (a *app) poolCommand() *cobra.Command {
	return &cobra.Command{Use: "pool", Short: "Keep clusters warm, so that a job gets one in a second"}
}
