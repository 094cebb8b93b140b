package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/spec"
)

func (a *app) extendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "extend NAME --ttl DURATION",
		Short:   "Move the expiry of a cluster or a claim",
		Long:    "Make a cluster or a claim expire --ttl from now, which may also be sooner than\nbefore. A cluster cannot live longer than --max-ttl from its creation.",
		Example: "  rosebed extend pr-1234 --ttl 8h",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var noTTL error
			if cmd.Flags().Lookup("ttl").Value.String() == "" {
				noTTL = errors.New("ttl: say how long from now, such as --ttl 8h")
			}
			s, err := a.settings(cmd, spec.ValidateName(args[0]), noTTL)
			if err != nil {
				return err
			}
			src, err := a.openSource(cmd.Context(), s, args[0], false, a.progress())
			if err != nil {
				return err
			}
			defer src.close()
			result := struct {
				Name      string    `json:"name"`
				ExpiresAt time.Time `json:"expiresAt"`
			}{Name: args[0]}
			if result.ExpiresAt, err = src.extend(cmd.Context(), args[0], s.TTL); err != nil {
				return err
			}
			return a.print(result, sayLine(fmt.Sprintf("%s expires at %s.", result.Name, expiry(result.ExpiresAt))))
		},
	}
	a.configure(a.withOutput(cmd), config.Account, claimSettings, config.Group{"ttl", "max-ttl"})
	cmd.Flags().Lookup("ttl").DefValue = ""
	return cmd
}
