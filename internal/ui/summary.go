package ui

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/text"
	"github.com/rosebed/rosebed/internal/timeline"
)

// Summary writes how long each phase took, beside its typical length.
func Summary(w io.Writer, milestones timeline.Milestones) {
	phases := milestones.Phases()
	if len(phases) == 0 {
		return
	}
	t := Detect(w)
	last := phases[len(phases)-1]
	total := last.End.Sub(phases[0].Start)
	const row = "  %-16s %8s %8s"
	fmt.Fprintln(w, "\n"+t.Paint(Faint, fmt.Sprintf(row, "PHASE", "TOOK", "TYPICAL")))
	var before time.Duration
	for _, p := range phases {
		took := text.Duration(p.Duration())
		if p.Estimated {
			took = "~" + took
		}
		line := fmt.Sprintf(row, p.Phase, took, text.Duration(p.Typical-before))
		if cells := int(40 * p.Duration() / max(total, 1)); cells > 0 && t.Live {
			line += "  " + t.Paint(Cyan, strings.Repeat("▇", cells))
		}
		fmt.Fprintln(w, line)
		before = p.Typical
	}
	fmt.Fprintln(w, t.Paint(Bold, fmt.Sprintf(row, "total", text.Duration(total), text.Duration(last.Typical))))
}

// Cost writes what a cluster has cost at an hourly price.
func Cost(w io.Writer, hourly float64, age time.Duration) {
	fmt.Fprintf(w, "  Estimated cost: $%.2f for %s, at $%.2f an hour\n", hourly*age.Hours(), text.Duration(age), hourly)
}
