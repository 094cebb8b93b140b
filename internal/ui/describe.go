package ui

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/text"
)

// Describe writes a flat struct. Each field stands under its `label` tag, unless it is
// blank or JSON omits it.
func Describe(w io.Writer, description any) error {
	var rows [][]string
	for field, value := range reflect.ValueOf(description).Fields() {
		if value.IsZero() && strings.Contains(field.Tag.Get("json"), ",omit") {
			continue
		}
		label := field.Tag.Get("label") + ":"
		for _, line := range describeValue(value.Interface()) {
			if line != "" {
				rows, label = append(rows, []string{label, line}), ""
			}
		}
	}
	return Table(w, rows)
}

func describeValue(value any) []string {
	switch v := value.(type) {
	case []string:
		return v
	case bool:
		if v {
			return []string{"Yes"}
		}
		return []string{"No"}
	case time.Time:
		return []string{v.UTC().Format(time.RFC3339)}
	}
	return []string{fmt.Sprint(value)}
}

// Expiry is a time with how far off it is.
func Expiry(at time.Time) string {
	if at.IsZero() {
		return "never"
	}
	return fmt.Sprintf("%s (%s)", at.UTC().Format(time.RFC3339), FromNow(at))
}

// FromNow says how far off an expiry is.
func FromNow(at time.Time) string {
	left := time.Until(at).Round(time.Second)
	if left < 0 {
		return "expired " + text.Duration(-left) + " ago"
	}
	return "in " + text.Duration(left)
}
