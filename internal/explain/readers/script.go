package readers

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/timeline"
)

// script is a run as the rosa CLI prints it, alone or within the Konflux task.
type script struct {
	*facts.Run
	// seenIn gives, for each condition, the last snapshot of the log that had it.
	seenIn   map[timeline.Condition]int
	snapshot int
	polling
}

// currentRun is the run that the next lines belong to.
func (t *textReader) currentRun() *script {
	if t.script == nil {
		t.script = &script{Run: &facts.Run{File: t.file, Conditions: t.spareConditions}, seenIn: map[timeline.Condition]int{}}
	}
	return t.script
}

// runNamed is the current run, unless that is another cluster's.
func (t *textReader) runNamed(cluster string) *script {
	t.markRunLine()
	if s := t.script; s != nil && s.Cluster != "" && s.Cluster != cluster && s.ID != cluster {
		t.endScript()
	}
	s := t.currentRun()
	s.Cluster = cmp.Or(s.Cluster, strings.Clone(cluster))
	return s
}

// taskRun is the current run, now known to be the Konflux task's, which says when it is done.
func (t *textReader) taskRun() *script {
	t.markRunLine()
	s := t.currentRun()
	if !s.Polled {
		// A table above this line was the task's too, in a log that lost its head.
		s.Polled, t.tables.loose = true, nil
	}
	s.noteProgress()
	return s
}

// noteProgress turns an earlier error into a warning, since it did not end the run.
func (s *script) noteProgress() {
	if s.Program == installer {
		return
	}
	s.settleFailure()
	if s.Failure.Text != "" {
		s.Warnings, s.Failure, s.Ending, s.Errors = append(s.Warnings, s.Failure), facts.Note{}, "", nil
	}
	if s.Polled && s.Ending == "" {
		s.Ending = facts.Incomplete
	}
}

func (t *textReader) endScript() {
	s := t.script
	if s == nil {
		return
	}
	for i, c := range s.Conditions {
		// A log may be cut inside its last snapshot, so the one before counts too.
		missedBy := s.snapshot - s.seenIn[c.Condition]
		s.Conditions[i].Gone = missedBy > 1 || missedBy == 1 && s.Ending == facts.Failed
	}
	s.finishPolling()
	// A copy has no spare room, and leaves the original's memory to the next run.
	t.spareConditions = s.Conditions[:0]
	s.Conditions, s.Milestones = slices.Clone(s.Conditions), slices.Clone(s.Milestones)
	if n := len(t.Runs); n > manyRuns {
		forgetSettledOperators(t.Runs[n-1])
	}
	t.Runs, t.script = append(t.Runs, s.settleFailure()), nil
}

// settleFailure makes the first of a program's errors the one that the run failed with.
func (s *script) settleFailure() *facts.Run {
	if len(s.Errors) > 0 && s.Ending == facts.Failed {
		first := s.Errors[0]
		s.Failure = facts.Note{File: first.File, At: first.Seen, Text: strings.TrimSuffix(first.Message, ":")}
	}
	return s.Run
}

// manyRuns is the number of runs in one file past which their tables of operators
// would be most of the memory.
const manyRuns = 1000

// forgetSettledOperators is for a run that another follows. Of a healthy one, only
// the operators that had not settled are ever reported.
func forgetSettledOperators(run *facts.Run) {
	if run.Outcome() == facts.Healthy {
		run.Operators = slices.DeleteFunc(run.Operators, func(o *facts.Operator) bool { return o.Well() && !o.Progressing() })
	}
}

var (
	clusterNews = pattern(`^(Creating cluster|Cluster) '([\w-]+)'` +
		`(?: (is now ready|has been successfully installed|is successfully installed|has been created|is in (\w+) state))?`)
	taskSteps = []string{
		"Create ROSA with HCP", "Track the progress of the cluster", "ROSA with HCP cluster is ready",
		"Check if it's able to login to OCP", "Check if apiserver is ready",
	}
)

func (t *textReader) info(_, text string) {
	if strings.HasPrefix(text, "Log in to your Red Hat account") {
		t.endScript()
		t.taskRun()
		return
	}
	for _, step := range taskSteps {
		if strings.HasPrefix(text, step) {
			t.taskRun()
		}
	}
	if t.script != nil && strings.HasPrefix(text, "Operators [") && strings.Contains(text, "] are available") {
		t.taskSucceeded("", "")
	}
	m := clusterNews().FindStringSubmatch(text)
	if m == nil {
		return
	}
	switch opening, cluster, news, state := m[1], m[2], m[3], m[4]; {
	case state != "":
		t.runNamed(cluster).setState(facts.State(strings.Clone(state)))
	case news == "has been created", news == "" && opening == "Creating cluster":
		t.runNamed(cluster).noteProgress()
	case news != "":
		t.runNamed(cluster).setState(facts.StateReady)
	}
}

func (s *script) setState(state facts.State) {
	s.noteProgress()
	s.Status, s.StatusFile = facts.Status{State: state}, s.File
}

var installError = pattern(`^There was an error installing cluster '([\w-]+)'`)

// installFailure reports whether an error of rosa's says that OCM's install failed.
func (t *textReader) installFailure(text string) bool {
	m := installError().FindStringSubmatch(text)
	if m != nil {
		t.runNamed(m[1]).setState(facts.StateError)
	}
	return m != nil
}

// cliError reads an error of rosa's within a line, or within the Konflux task's
// log. Many programs write "ERR:", so outside a run only rosa's own words count.
func (t *textReader) cliError(_, text string) {
	if t.installFailure(text) || t.script != nil || strings.HasPrefix(text, "Failed to create cluster") {
		t.scriptError(text, "")
	}
}

func (t *textReader) scriptError(text, _ string) {
	if s := t.currentRun(); s.Ending != facts.Healthy && s.Failure.Text == "" {
		s.Ending, s.Failure = facts.Failed, facts.Note{File: t.file, Text: strings.Clone(text)}
	}
}

func (t *textReader) taskSucceeded(_, _ string) { t.taskRun().Ending = facts.Healthy }

func (t *textReader) outage(text, _ string) {
	if s := t.script; t.inTask() {
		s.Outages = append(s.Outages, facts.Note{File: t.file, At: s.now(), Text: t.texts.of(text)})
	}
}

// snapshotStart reads the dateless line that leads each printing of the whole log.
func (t *textReader) snapshotStart(text, _ string) {
	if fields := strings.Fields(text); len(fields) > 5 && fields[4] == "hostedclusters" {
		t.runNamed(fields[5]).snapshot++
	}
}

func (t *textReader) condition(text, _ string) {
	c, ok := timeline.ParseCondition(text)
	if !ok {
		return
	}
	c.Resource, c.Name, c.Text = t.texts.of(c.Resource), t.texts.of(c.Name), t.texts.of(c.Text)
	s := t.currentRun()
	if c.Resource == "hostedclusters" {
		s = t.runNamed(c.Name)
	}
	if _, seen := s.seenIn[c]; !seen {
		s.noteProgress()
		addCondition(s.Run, c)
	}
	s.seenIn[c] = s.snapshot
}

var payloadVersion = pattern(`^Payload loaded version="([^"]+)"`)

func addCondition(run *facts.Run, c timeline.Condition) {
	run.Conditions = append(run.Conditions, facts.Condition{Condition: c, File: run.File})
	run.End = facts.Later(run.End, c.At)
	if m, ok := c.Milestone(); ok {
		run.AddMilestone(m)
		if v := payloadVersion().FindStringSubmatch(c.Text); v != nil {
			run.Version = cmp.Or(run.Version, v[1])
		}
	}
}
