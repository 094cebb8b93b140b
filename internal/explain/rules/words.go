package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/redact"
	"github.com/rosebed/rosebed/internal/text"
)

// This file holds what all rules share for reading and writing text.

// Clean makes text from the input fit to show: one line of bounded length,
// without credentials or anything that a terminal would obey.
func Clean(s string) string {
	const longest = 1500
	s = redact.String(strings.ToValidUTF8(s[:min(len(s), 8*longest)], "\uFFFD"))
	if !isPlainLine(s) {
		s = text.Line(s)
	}
	if len(s) > longest {
		s = ansi.Truncate(s, longest, "…")
	}
	return s
}

// isPlainLine reports whether s is printable ASCII with single spaces between its words, as nearly all is that a report shows.
func isPlainLine(s string) bool {
	isUnusual := func(r rune) bool { return r < ' ' || r > '~' }
	return !strings.ContainsFunc(s, isUnusual) && !strings.Contains(s, "  ") && strings.TrimSpace(s) == s
}

// CleanWhole is Clean for a page, which has room for every line.
func CleanWhole(s string) string {
	lines := strings.Split(redact.String(strings.ToValidUTF8(s, "\uFFFD")), "\n")
	for i, line := range lines {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		lines[i] = line[:indent] + text.Line(line)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// clock words a moment for a title: "at 10:36:44" or "5m00s ago".
func clock(preposition string, t time.Time) string {
	if facts.IsAge(t) {
		return text.Duration(facts.Listed.Sub(t)) + " ago"
	}
	return preposition + " " + t.Format(time.TimeOnly)
}

// someNames lists the first few names and counts the rest.
func someNames(names []string) string {
	const few = 4
	if len(names) > few+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

func hasAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(p string) bool { return strings.Contains(s, p) })
}
