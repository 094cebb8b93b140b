package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/explain/rules"
)

// lane is one row of the page's timeline.
type lane struct {
	Group string `json:"group"`
	Name  string `json:"name"`
	Bars  []bar  `json:"bars"`
}

// bar is a stretch of a lane. Times are Unix milliseconds.
type bar struct {
	From      int64  `json:"from"`
	To        int64  `json:"to"`
	Label     string `json:"label"`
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
	index map[[2]string]*lane
	// ages is true when the times shown are those of tables, which have no clock.
	ages bool
	// shift moves what is drawn, so that runs of different days can be compared.
	shift time.Duration
	end   time.Time
}

func (c *chart) draw(group, name string, from, to time.Time, b bar) {
	if from.IsZero() || to.Before(from) || facts.IsAge(from) != c.ages {
		return
	}
	l := c.index[[2]string{group, name}]
	if l == nil {
		l = &lane{Group: rules.Clean(group), Name: rules.Clean(name)}
		c.index[[2]string{group, name}], c.lanes = l, append(c.lanes, l)
	}
	b.From, b.To = from.Add(c.shift).UnixMilli(), to.Add(c.shift).UnixMilli()
	b.Label, b.Detail = rules.Clean(b.Label), rules.Clean(b.Detail)
	l.Bars = append(l.Bars, b)
}

// maxPageRuns bounds the runs that the page draws and tabulates.
const maxPageRuns = 40

func (r *Report) pageRuns() []Run { return r.Runs[:min(len(r.Runs), maxPageRuns)] }

func (r *Report) chart() *chart {
	f := r.facts
	c := &chart{index: map[[2]string]*lane{}, lanes: []*lane{}, end: f.Taken}
	for _, e := range f.Events {
		c.end = facts.Later(c.end, e.Last)
	}
	for _, o := range f.Operators {
		c.end = facts.Later(c.end, o.Seen)
	}
	for _, run := range f.Runs {
		c.end = facts.Later(c.end, run.End)
	}
	c.ages = facts.IsAge(c.end)

	for i, run := range r.pageRuns() {
		name := cmp.Or(run.Cluster, "install")
		if len(r.Runs) > 1 {
			name = fmt.Sprintf("%d. %s", i+1, run.name())
		}
		if r.aligned() {
			c.shift = -time.Duration(run.source.Start().UnixNano())
		}
		c.phases(name, run)
	}
	if r.aligned() {
		return c
	}
	for _, run := range r.pageRuns() {
		c.waits(run.source)
	}
	c.operators(f)
	c.rollouts(r.judgement.Installers)
	c.leaders(r.judgement.Terms)
	return c
}

// aligned reports whether the page draws runs from a common start.
func (r *Report) aligned() bool { return r.compared() && r.Events.Total+len(r.facts.Operators) == 0 }

func (c *chart) phases(name string, run Run) {
	for i, p := range run.Phases {
		b := bar{Label: p.Name, Tone: alternate(i), Estimated: p.Estimated}
		if p.Open && run.Outcome == facts.Failed {
			b.Tone = toneBad
		}
		c.draw("Phases", name, p.Start, p.end(), b)
	}
	if p := run.PollingLoss; p != nil {
		c.draw("Phases", name, p.Start, p.end(), bar{Label: p.Name, Tone: toneIdle, Estimated: true})
	}
}

func (c *chart) waits(run *facts.Run) {
	for _, w := range run.Waits {
		b := bar{Label: "awaited", Detail: w.Why, Tone: toneWarn, Estimated: w.Estimated}
		if w.Open && run.Outcome() == facts.Failed {
			b.Tone = toneBad
		}
		c.draw("Operators", strings.TrimPrefix(w.Subject, facts.OperatorSubject), w.From, w.To, b)
	}
}

var conditionChange = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(Available|Degraded|Progressing) (?:changed from \w+|set) to (True|False|Unknown)`)
})

// troubles are the conditions that get a bar, in the order of drawing.
var troubles = []struct {
	condition, status, label string
	tone                     tone
}{
	{"Progressing", "True", "Progressing", toneBusy},
	{"Degraded", "True", "Degraded", toneWarn},
	{"Available", "False", "unavailable", toneBad},
}

// operators draws what their events tell of the past, and their status of the present.
func (c *chart) operators(f *facts.Facts) {
	type change struct {
		condition, status string
		at                time.Time
		message           string
	}
	changes := map[string][]change{}
	for _, e := range f.Events {
		if rest, ok := strings.CutPrefix(e.Message, "Status for clusteroperator/"); ok {
			name, what, _ := strings.Cut(rest, " changed: ")
			for _, to := range conditionChange().FindAllStringSubmatch(what, -1) {
				changes[name] = append(changes[name], change{to[1], to[2], e.Last, what})
			}
		}
	}
	for _, o := range f.Operators {
		for _, now := range o.Conditions {
			changes[o.Name] = append(changes[o.Name], change{now.Type, now.Status, now.Since, now.Message})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		slices.SortStableFunc(changes[name], func(a, b change) int { return a.at.Compare(b.at) })
		for _, t := range troubles {
			var began change
			for _, ch := range append(changes[name], change{condition: t.condition, at: c.end}) {
				switch {
				case ch.condition != t.condition:
				case ch.status != t.status:
					c.draw("Operators", name, began.at, ch.at, bar{Label: t.label, Detail: began.message, Tone: t.tone})
					began = change{}
				case began.at.IsZero():
					began = ch
				}
			}
		}
	}
}

func (c *chart) rollouts(installers []*rules.Installer) {
	tones := map[rules.Ending]tone{rules.Completed: toneGood, rules.Failed: toneBad, rules.Superseded: toneIdle, rules.Running: toneBusy}
	for _, in := range installers {
		detail := fmt.Sprintf("revision %d, %s: %s", in.Revision, in.Ending, in.Event.Message)
		c.draw("Rollouts of "+in.What(), in.Node, in.Start, in.End, bar{Label: strconv.Itoa(in.Revision), Detail: detail, Tone: tones[in.Ending]})
	}
}

func (c *chart) leaders(terms []rules.Term) {
	for i, t := range terms {
		end := c.end
		if i+1 < len(terms) && terms[i+1].Lease == t.Lease {
			end = terms[i+1].Event.Last
		}
		c.draw("Leaders", t.Lease.Name+" · "+t.Lease.Namespace, t.Event.Last, end, bar{Label: t.Holder, Detail: t.Event.Message, Tone: alternate(i)})
	}
}
