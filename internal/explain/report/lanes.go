package report

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/explain/rules"
	"github.com/rosebed/rosebed/internal/health"
	"github.com/rosebed/rosebed/internal/timeline"
)

// lane is one row of the page's timeline.
type lane struct {
	Group string `json:"group"`
	Name  string `json:"name"`
	// Namespace and Run, which is a run's number, are for the filter.
	Namespace string `json:"namespace,omitempty"`
	Run       int    `json:"run,omitempty"`
	Bars      []bar  `json:"bars"`
}

// bar is a stretch of a lane. Times are Unix milliseconds.
type bar struct {
	From  int64  `json:"from"`
	To    int64  `json:"to"`
	Label string `json:"label"`
	// Short stands for Label in a narrow bar.
	Short     string `json:"short,omitempty"`
	Detail    string `json:"detail"`
	Tone      tone   `json:"tone"`
	Estimated bool   `json:"estimated,omitempty"`
}

// tone names a colour of the style sheet.
type tone string

const (
	toneBusy  tone = "busy"
	toneOther tone = "other"
	toneGood  tone = "good"
	toneWarn  tone = "warn"
	toneBad   tone = "bad"
	toneIdle  tone = "idle"
)

// alternate tells neighbours apart.
func alternate(i int) tone { return [...]tone{toneBusy, toneOther}[i%2] }

// chart collects lanes, in the order in which they are first drawn on.
type chart struct {
	lanes []*lane
	index map[laneKey]*lane
	// ages is true when the times shown are those of tables, which have no clock.
	ages bool
	// aligned is true when runs are drawn from a common start, so that those of
	// different days can be compared.
	aligned bool
	// several is true when there are runs to tell apart.
	several bool

	// run is the one being drawn, if any, and end the last moment that its files show.
	run *Run
	end time.Time
}

// laneKey is what tells lanes apart.
type laneKey struct {
	group, name, namespace string
	run                    int
}

const phasesGroup = "Phases"

func (c *chart) key(group, name, namespace string) laneKey {
	if c.run == nil {
		return laneKey{group, name, namespace, 0}
	}
	if c.several && group != phasesGroup {
		group += " · " + c.run.numbered()
	}
	return laneKey{group, name, namespace, c.run.number}
}

func (c *chart) draw(key laneKey, from, to time.Time, b bar) {
	fitsAxis := facts.IsAge(from) == c.ages && (!c.aligned || c.run != nil)
	if from.IsZero() || to.Before(from) || !fitsAxis {
		return
	}
	l := c.index[key]
	if l == nil {
		l = &lane{Group: rules.Clean(key.group), Name: rules.Clean(key.name), Namespace: rules.Clean(key.namespace), Run: key.run}
		c.index[key], c.lanes = l, append(c.lanes, l)
	}
	b.From, b.To = from.UnixMilli(), to.UnixMilli()
	if c.aligned {
		start := c.run.source.Start().UnixMilli()
		b.From, b.To = b.From-start, b.To-start
	}
	b.Label, b.Detail = rules.Clean(b.Label), rules.CleanWhole(b.Detail)
	l.Bars = append(l.Bars, b)
}

func (c *chart) axis() string {
	switch {
	case c.aligned:
		return "elapsed"
	case c.ages:
		return "ages"
	}
	return "clock"
}

// sortedLanes has the lanes of each group together, and the bars of each lane in order of time.
func (c *chart) sortedLanes() []*lane {
	place := map[string]int{}
	for i, l := range slices.Backward(c.lanes) {
		place[l.Group] = i
		slices.SortStableFunc(l.Bars, func(a, b bar) int { return cmp.Compare(a.From, b.From) })
	}
	slices.SortStableFunc(c.lanes, func(a, b *lane) int { return cmp.Compare(place[a.Group], place[b.Group]) })
	return c.lanes
}

func (r *Report) chart(clusters clusters) *chart {
	c := &chart{index: map[laneKey]*lane{}, lanes: []*lane{}, several: len(r.Runs) > 1, aligned: r.compared() && !clusters.hasStrayDump()}
	c.ages = facts.IsAge(lastMoment(r.facts))
	drawn := r.pageRuns()
	for _, run := range drawn {
		c.run = &run
		c.phases()
	}
	for _, run := range drawn {
		c.run = &run
		c.waits()
		if f := clusters.ofRun[run.number]; f != nil {
			c.dump(f, r.judgement, clusters)
		}
	}
	c.run = nil
	for _, f := range clusters.strays {
		c.dump(f, r.judgement, clusters)
	}
	return c
}

// dump draws what one cluster's events and objects say.
func (c *chart) dump(f *facts.Facts, j rules.Judgement, clusters clusters) {
	isOfOther := func(e *facts.Event) bool { return clusters.ofFile(e.File) != f }
	c.end = lastMoment(f)
	c.operators(f)
	c.rollouts(slices.DeleteFunc(slices.Clone(j.Installers), func(in *rules.Installer) bool { return isOfOther(in.Event) }))
	c.leaders(slices.DeleteFunc(slices.Clone(j.Terms), func(t rules.Term) bool { return isOfOther(t.Event) }))
}

func lastMoment(f *facts.Facts) time.Time {
	end := f.Taken
	if n := len(f.Log); n > 0 {
		end = facts.Later(end, f.Log[n-1].Last())
	}
	for _, o := range f.Operators {
		end = facts.Later(end, o.Seen)
	}
	for _, run := range f.Runs {
		end = facts.Later(end, run.End)
	}
	for _, cluster := range f.Clusters {
		end = facts.Later(end, lastMoment(cluster))
	}
	return end
}

// phases gives each of several runs a lane, and a single run a lane for each phase.
func (c *chart) phases() {
	run := c.run
	draw := func(p Span, t tone) {
		name, label := p.Name, p.length()
		if c.several {
			name, label = run.numbered(), p.Name
		}
		c.draw(c.key(phasesGroup, name, ""), p.Start, p.end(), bar{Label: label, Tone: t, Estimated: p.Estimated})
	}
	for _, p := range run.Phases {
		switch {
		case p.Open && run.Outcome == facts.Failed:
			draw(p, toneBad)
		case !c.several:
			draw(p, toneBusy)
		default:
			draw(p, alternate(1+slices.IndexFunc(timeline.Stages, func(s timeline.Stage) bool { return s.Phase == p.Name })))
		}
	}
	if run.PollingLoss != nil {
		draw(*run.PollingLoss, toneIdle)
	}
}

func (c *chart) waits() {
	run := c.run.source
	for _, w := range run.Waits {
		b := bar{Label: waitSpan(w).length(), Detail: w.Why, Tone: toneWarn, Estimated: w.Estimated}
		if w.Open && run.Outcome() == facts.Failed {
			b.Tone = toneBad
		}
		if name, ok := strings.CutPrefix(w.Subject, facts.OperatorSubject); ok {
			c.draw(c.key("Operators", name, ""), w.From, w.To, b)
		} else {
			c.draw(c.key("Other waits", name, ""), w.From, w.To, b)
		}
	}
}

var conditionChange = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(Available|Degraded|Progressing) (?:changed from \w+|set) to (True|False|Unknown)`)
})

// starting stands for the time from an operator's creation until it is Available.
const starting = "starting"

// troubles are the conditions that get a bar, worst first.
var troubles = []struct {
	condition, status, label string
	tone                     tone
}{
	{"Available", "False", "unavailable", toneBad},
	{"Degraded", "True", "Degraded", toneWarn},
	{"Progressing", "True", "Progressing", toneBusy},
	{starting, "True", starting, toneIdle},
}

// operators draws what their events tell of the past, and their status of the present.
func (c *chart) operators(f *facts.Facts) {
	changes := map[string][]health.Condition{}
	for _, e := range f.Events {
		if rest, ok := strings.CutPrefix(e.Message, "Status for clusteroperator/"); ok {
			name, what, _ := strings.Cut(rest, " changed: ")
			for _, to := range conditionChange().FindAllStringSubmatch(what, -1) {
				changes[name] = append(changes[name], health.Condition{Type: to[1], Status: to[2], Message: what, Since: e.Last})
			}
		}
	}
	for _, o := range f.Operators {
		// One that became Available within hours of its creation did so for the first time.
		if since := o.Condition("Available").Since; changes[o.Name] == nil && o.Available() && since.Sub(o.Created).Abs() < 2*time.Hour {
			changes[o.Name] = []health.Condition{{Type: starting, Status: "True", Since: o.Created}, {Type: starting, Since: since}}
		}
		changes[o.Name] = append(changes[o.Name], o.Conditions...)
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		// A run's waits tell the same story.
		if c.index[c.key("Operators", name, "")] == nil {
			c.operator(name, changes[name])
		}
	}
}

// operator draws the worst trouble of each moment.
func (c *chart) operator(name string, changes []health.Condition) {
	changes = slices.DeleteFunc(changes, func(change health.Condition) bool { return change.Since.IsZero() })
	slices.SortStableFunc(changes, func(a, b health.Condition) int { return a.Since.Compare(b.Since) })
	now := map[string]health.Condition{}
	var open bar
	var since time.Time
	end := func(at time.Time) {
		if open.Label != "" && (at.After(since) || at.Equal(c.end)) {
			c.draw(c.key("Operators", name, ""), since, at, open)
		}
	}
	for _, change := range changes {
		now[change.Type] = change
		var worst bar
		for _, t := range slices.Backward(troubles) {
			if now[t.condition].Status == t.status {
				worst = bar{Label: t.label, Detail: now[t.condition].Message, Tone: t.tone}
			}
		}
		if worst.Label != open.Label {
			end(change.Since)
			open, since = worst, change.Since
		}
	}
	end(c.end)
}

// rollouts draws each installer for as long as it worked, and then the revision
// that it installed until the next installer began.
func (c *chart) rollouts(installers []*rules.Installer) {
	tones := map[rules.Ending]tone{rules.Completed: toneBusy, rules.Failed: toneBad, rules.Superseded: toneIdle, rules.Running: toneBusy}
	for i, in := range installers {
		key, revision := c.key("Rollouts of "+in.What(), in.Node, in.Event.Namespace), strconv.Itoa(in.Revision)
		c.draw(key, in.Start, in.End, bar{
			Label: "installer " + revision, Short: revision, Detail: string(in.Ending) + ": " + in.Event.Message, Tone: tones[in.Ending],
		})
		if in.Ending != rules.Completed {
			continue
		}
		end := c.end
		if i+1 < len(installers) && installers[i+1].Operand == in.Operand && installers[i+1].Node == in.Node {
			end = facts.Later(in.End, installers[i+1].Start)
		}
		c.draw(key, in.End, end, bar{Label: "revision " + revision, Short: revision, Detail: in.Event.Message, Tone: toneGood})
	}
}

func (c *chart) leaders(terms []rules.Term) {
	holders := 0
	for i, t := range terms {
		end := c.end
		if i+1 < len(terms) && terms[i+1].Lease == t.Lease {
			end = terms[i+1].Event.Last
		}
		if i > 0 && terms[i-1].Holder != t.Holder {
			holders++
		}
		key := c.key("Leaders", t.Lease.Name+" · "+t.Lease.Namespace, t.Lease.Namespace)
		c.draw(key, t.Event.Last, end, bar{Label: t.Holder, Detail: t.Event.Message, Tone: alternate(holders)})
	}
}
