package readers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/text"
	"github.com/rosebed/rosebed/internal/timeline"
)

// polling follows the Konflux task's wait for health, which prints operator
// tables and no clock. The kube-apiserver operator becomes Available as the
// payload loads, so its age dates the first table; the sleeps and the growth of
// the ages date the rest, to within about a minute.
type polling struct {
	// clock is the time of the last table. It is zero if nothing anchors it.
	clock time.Time
	rows  []operatorRow
	// slept is the time slept since the last table, and waited that of the
	// whole wait, which gives up at deadline.
	slept, waited, deadline time.Duration
	awaiting                string
	waits                   map[string]*facts.Wait
}

func (p *polling) now() time.Time {
	if p.clock.IsZero() {
		return p.clock
	}
	return p.clock.Add(p.slept)
}

// poll reads the start of a wait, "Waiting for WHAT for 60m...", or one of its
// sleeps, "Waiting for WHAT... Trying again in 60s".
func (t *textReader) poll(line, _ string) {
	wait, next, hasDots := strings.Cut(strings.TrimPrefix(line, "Waiting for "), "...")
	awaited, limit, _ := strings.Cut(wait, " for ")
	pause, sleeps := strings.CutPrefix(next, " Trying again in ")
	pause, _ = word(pause)
	if deadline, ok := parseAge(limit); ok && hasDots {
		s := t.taskRun()
		s.awaiting, s.waited, s.deadline = t.texts.of(awaited), 0, deadline
	} else if sleep, ok := parseAge(strings.TrimRight(pause, ".")); ok && sleeps {
		s := t.taskRun()
		s.slept, s.waited = s.slept+sleep, s.waited+sleep
	}
}

// addTable copies the next operator table.
func (s *script) addTable(rows []operatorRow) {
	s.advance(rows)
	s.Tables, s.rows, s.slept = s.Tables+1, append(s.rows[:0], rows...), 0
	if s.clock.IsZero() {
		return
	}
	estimate := func(name timeline.Name, at time.Time) {
		s.AddMilestone(timeline.Milestone{Name: name, At: at, Estimated: true})
	}
	estimate(timeline.LoggedIn, s.clock)

	var firstOnWorker, last time.Time
	allAreWell := true
	for _, row := range rows {
		since := s.clock.Add(-row.age)
		s.await(row, since)
		if !row.well() {
			allAreWell = false
			continue
		}
		last = facts.Later(last, since)
		if slices.Contains(facts.WorkerOperators, row.name) && (firstOnWorker.IsZero() || since.Before(firstOnWorker)) {
			firstOnWorker = since
		}
	}
	estimate(timeline.NodesReady, firstOnWorker)
	if allAreWell {
		estimate(timeline.OperatorsAvailable, last)
	}
}

// advance moves the clock to a new table.
func (s *script) advance(rows []operatorRow) {
	if s.clock.IsZero() {
		loaded, ok := s.Milestones.Get(timeline.PayloadLoaded)
		if i := slices.IndexFunc(rows, func(r operatorRow) bool { return r.name == "kube-apiserver" }); ok && i >= 0 && rows[i].well() {
			s.clock = loaded.At.Add(rows[i].age)
		}
		return
	}
	// kubectl prints an age to the second for its first ten minutes.
	const exact, slack = 10 * time.Minute, 45 * time.Second
	step := s.slept
	for i, row := range rows[:min(len(rows), len(s.rows))] {
		old := s.rows[i]
		grown := row.age - old.age
		isExact := row.name == old.name && old.age > 0 && row.age < exact
		if matchesSleep := grown >= s.slept && grown < s.slept+slack; isExact && matchesSleep {
			step = grown
			break
		}
	}
	s.clock = s.clock.Add(step)
}

func (s *script) await(row operatorRow, since time.Time) {
	switch w := s.waits[row.name]; {
	case !row.well():
		if w == nil {
			if s.waits == nil {
				s.waits = map[string]*facts.Wait{}
			}
			w = &facts.Wait{Subject: facts.OperatorSubject + row.name, From: s.clock, Estimated: true, Open: true}
			s.waits[row.name], s.Waits = w, append(s.Waits, w)
		}
		w.To, w.Why = s.clock, row.message
	case w != nil:
		w.To, w.Open = facts.Later(w.To, since), false
		delete(s.waits, row.name)
	}
}

func (s *script) finishPolling() {
	at := s.clock
	if at.IsZero() {
		at = facts.Listed
	}
	for _, row := range s.rows {
		s.Operators = append(s.Operators, row.operator(s.File, at))
	}
	if s.now().After(s.End) {
		s.End, s.EndEstimated = s.now(), true
	}
	// At its deadline the task is killed without a word. Its checks take a little
	// time too, so the sleeps add up to slightly less.
	if s.Ending == facts.Incomplete && s.deadline > 0 && s.waited >= s.deadline/100*95 {
		s.Ending = facts.Failed
		s.Failure = facts.Note{File: s.File, Text: fmt.Sprintf("timed out after %s of waiting for %s", text.Duration(s.deadline), s.awaiting)}
	}
}
