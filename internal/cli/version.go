package cli

import (
	"fmt"
	"io"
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
			return a.print(v, func(w io.Writer) error {
				_, err := fmt.Fprintf(w, "rosebed %s (%s, %s)\n", v.Version, v.Go, v.Platform)
				return err
			})
		},
	})
}
