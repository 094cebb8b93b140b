package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/rosebed/rosebed/internal/buildinfo"
)

func (a *app) versionCommand() *cobra.Command {
	return a.withOutput(&cobra.Command{
		Use:     "version",
		Short:   "Print rosebed's version",
		Example: "  rosebed version -o json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{buildinfo.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			return a.print(v, sayLine(fmt.Sprintf("rosebed %s (%s, %s)", v.Version, v.Go, v.Platform)))
		},
	})
}
