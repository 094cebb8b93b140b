package cli

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/spec"
)

func (a *app) describeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "describe NAME",
		Short:   "Show all that is known of a cluster or a claim",
		Long:    "Show all that is known of a cluster or a claim. NAME may also be the name or id\nof any cluster that the OCM login can see.",
		Example: "  rosebed describe pr-1234\n  rosebed describe pr-1234 -o json | jq -r .consoleURL",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.settings(cmd)
			if err != nil {
				return err
			}
			src, err := a.openSource(cmd.Context(), s, args[0], false, a.progress())
			if err != nil {
				return err
			}
			defer src.close()
			return src.describe(cmd.Context(), args[0])
		},
	}
	return a.configure(a.withOutput(cmd), config.Account, claimSettings)
}

// printDescription prints a flat struct. As text, each field stands under its
// `label` tag, and an empty one that JSON omits is omitted too.
func (a *app) printDescription(description any) error {
	return a.print(description, func(w io.Writer) error {
		var rows [][]string
		for field, value := range reflect.ValueOf(description).Fields() {
			if value.IsZero() && strings.Contains(field.Tag.Get("json"), ",omit") {
				continue
			}
			label := field.Tag.Get("label") + ":"
			for _, line := range describeValue(value.Interface()) {
				rows, label = append(rows, []string{label, line}), ""
			}
		}
		return writeTable(w, rows)
	})
}

func describeValue(value any) []string {
	switch v := value.(type) {
	case []string:
		if len(v) == 0 {
			return []string{""}
		}
		return v
	case bool:
		if v {
			return []string{"Yes"}
		}
		return []string{"No"}
	case time.Time:
		return []string{spec.Timestamp(v)}
	}
	return []string{fmt.Sprint(value)}
}
