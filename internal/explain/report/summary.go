package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/explain/rules"
	"github.com/rosebed/rosebed/internal/text"
	"github.com/rosebed/rosebed/internal/timeline"
)

// This file words the answer for people, on the screen and on the page alike.

func (r *Report) summary() string {
	_, hasFault := r.Top()
	final := r.finalRuns()
	switch {
	case len(final) > 1:
		return summaryOfRuns(final)
	case len(final) == 1 && final[0].failedInUse():
		return final[0].jobSummary()
	case len(final) == 1 && (r.Verdict == final[0].Outcome || !hasFault):
		return final[0].summary(len(r.Runs))
	case r.Verdict == facts.Incomplete:
		return r.whyIncomplete()
	case r.Verdict == facts.Failed:
		return r.extent()
	case r.Operators.Total > 0 && len(r.Operators.Unavailable)+len(r.Operators.Degraded) == 0:
		return "Every operator is Available, and none is Degraded"
	case r.Events.Total > 0:
		return "No failure stands at the end of these events"
	}
	return "Nothing in the input is failing"
}

func summaryOfRuns(runs []Run) string {
	counts := map[facts.Outcome]int{}
	for _, run := range runs {
		counts[run.Verdict]++
	}
	var parts []string
	for _, outcome := range []facts.Outcome{facts.Failed, facts.Incomplete, facts.Healthy} {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
		}
	}
	return fmt.Sprintf("%d runs: %s", len(runs), strings.Join(parts, ", "))
}

func (r *Report) whyIncomplete() string {
	top, found := r.Top()
	hasFault := found && top.Code != rules.CodeUnreadable
	showsWholeCluster := r.Operators.Total > 0 || len(r.Runs) > 0 || r.Version != nil
	switch {
	case top.Code == rules.CodeUnreadable && len(r.Unread) > 0:
		return "Part of the input is missing or was not understood, so it cannot be called healthy"
	case hasFault && len(r.facts.Resources) > 0:
		return "Something is not ready yet where the input ends"
	case hasFault && showsWholeCluster:
		return "The input ends before the cluster is healthy"
	}
	return "The input is too little for a verdict"
}

// extent says how much of a failed cluster is affected. The findings say why.
func (r *Report) extent() string {
	unhealthy := slices.Concat(r.Operators.Unavailable, r.Operators.Degraded)
	slices.Sort(unhealthy)
	switch {
	case len(unhealthy) > 0:
		return fmt.Sprintf("%d of %s unhealthy", len(slices.Compact(unhealthy)), text.Count(r.Operators.Total, "operator"))
	case len(r.Nodes.NotReady) > 0:
		return fmt.Sprintf("%d of %s not ready", len(r.Nodes.NotReady), text.Count(r.Nodes.Total, "node"))
	}
	return "A failure still stands where the input ends"
}

// count is text.Count with the digits grouped.
func count(n int, noun string) string {
	_, noun, _ = strings.Cut(text.Count(n, noun), " ")
	return message.NewPrinter(language.English).Sprintf("%d %s", n, noun)
}

// fact is a labelled line of the answer.
type fact struct{ Label, Text string }

// overview lists what is known besides phases and findings.
func (r *Report) overview() (lines []fact) {
	add := func(label, s string) { lines = append(lines, fact{label, s}) }
	if len(r.facts.Clusters) > 1 {
		// What follows is the state of one cluster.
		return nil
	}
	if len(r.Runs) > 0 {
		lines = r.Runs[len(r.Runs)-1].overview()
	}
	if v := r.Version; v != nil && v.Version != "" {
		s := v.Version
		if !v.Completed.IsZero() && !v.Started.IsZero() {
			s += ", rolled out in " + text.Duration(v.Completed.Sub(v.Started))
		} else if v.State != "Completed" {
			s += ", not yet rolled out"
		}
		add("Version", s)
	}
	if o := r.Operators; len(r.facts.Operators) > 0 {
		faults := []fault{{"unavailable", o.Unavailable}, {"Degraded", o.Degraded}, {"Progressing", o.Progressing}}
		add("Operators", tally(o.Total, "Available", faults...))
	}
	if n := r.Nodes; n.Total > 0 {
		add("Nodes", tally(n.Total, "Ready", fault{"not ready", n.NotReady}, fault{"cordoned", n.Unschedulable}))
	}
	if r.Events.Total > 0 {
		add("Events", count(r.Events.Total, "event")+", "+count(r.Events.Warnings, "warning"))
	}
	return lines
}

type fault struct {
	state string
	names []string
}

func tally(total int, well string, faults ...fault) string {
	var parts []string
	for _, f := range faults {
		if len(f.names) > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", len(f.names), f.state))
		}
	}
	if len(parts) == 0 {
		return fmt.Sprintf("%d, all %s", total, well)
	}
	return fmt.Sprintf("%d: %s", total, strings.Join(parts, ", "))
}

func (r Run) summary(attempts int) string {
	s := r.name()
	switch {
	case r.Outcome == facts.Failed && r.Cluster == "" && r.source.Program != "":
		s = r.source.Program + " ended with an error"
	case r.Outcome == facts.Failed:
		s += " failed"
	case r.Outcome == facts.Incomplete:
		s += " has no result"
	case r.source.Ending == "":
		s += " has a ready control plane"
	default:
		s += " was ready"
	}
	if r.Total != nil && r.source.Reached(timeline.Created) {
		s += " after " + r.Total.length()
	}
	if attempts > 1 {
		s += fmt.Sprintf(", on attempt %d", attempts)
	}
	return s
}

func (r Run) jobSummary() string {
	if r.source.Lost.Expired {
		return r.name() + " reached the limit of its lease while the job ran"
	}
	if r.source.Lost.Text != "" {
		return r.name() + " was lost while the job ran"
	}
	return r.name() + " was ready, and the job's command failed"
}

var blameWords = map[timeline.Blame]string{
	timeline.BlameInfrastructure: "the infrastructure",
	timeline.BlameTest:           "the test: the cluster was healthy",
	timeline.BlameUnknown:        "not known: nothing shows the cluster's health at the end",
}

func (r Run) overview() (lines []fact) {
	if r.Verdict == facts.Failed {
		lines = append(lines, fact{"Blame", blameWords[r.Blame]})
	}
	var parts []string
	for _, p := range r.Parts {
		parts = append(parts, p.Name+" "+p.length())
	}
	if len(parts) > 0 {
		lines = append(lines, fact{"Equipment", strings.Join(parts, ", ")})
	}
	if w := r.LongestWait; w != nil && w.duration() >= time.Second {
		lines = append(lines, fact{"Longest wait", w.Name + ", " + w.length()})
	}
	const label = "Lost to polling"
	if r.PollingLoss != nil {
		lines = append(lines, fact{label, r.PollingLoss.length() + " after the last operator was Available"})
	} else if r.source.Polled && r.Outcome == facts.Healthy {
		lines = append(lines, fact{label, "unknown: the log does not date the last operator"})
	}
	return lines
}
