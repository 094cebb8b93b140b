package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/cause"
	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/health"
	"github.com/rosebed/rosebed/internal/text"
	"github.com/rosebed/rosebed/internal/timeline"
)

// match is an object that a definition accepts, with the condition by which it does.
type match struct {
	*facts.Resource
	condition health.Condition
	// run is set for an error of a run's.
	run *facts.Run
}

// classify gives each object and error of f to the first rule that matches it.
func (s *scene) classify(f *facts.Facts) {
	s.matches, s.statuses = map[*definition][]match{}, map[facts.Ref]meaning{}
	for _, r := range f.Resources {
		if s.giveToUsersRule(r, nil) {
			continue
		}
		switch {
		case r.Kind == facts.KindError && namesACause(r.Message):
			s.quotedCauses = append(s.quotedCauses, r)
		case !s.giveToBuiltinRule(r, nil):
			s.unmatched = append(s.unmatched, r)
		}
	}
	for _, run := range f.Runs {
		for _, e := range run.Errors {
			if !s.giveToUsersRule(e, run) {
				s.giveToBuiltinRule(e, run)
			}
		}
	}
	if s.custom != nil {
		s.offerToUsersRules(f)
	}
}

func (s *scene) giveToBuiltinRule(r *facts.Resource, run *facts.Run) bool {
	for _, file := range builtinOrder {
		for _, d := range builtin()[file] {
			if s.give(d, r, run) {
				return true
			}
		}
	}
	return false
}

// give reports whether the definition matches r, and so takes it.
func (s *scene) give(d *definition, r *facts.Resource, run *facts.Run) bool {
	m, ok := d.match(r)
	if ok {
		m.run, s.showsHealth = run, s.showsHealth || d.meaning == meansHealthy
		s.matches[d] = append(s.matches[d], m)
		if about := (facts.Ref{Kind: strings.ToLower(r.Kind), Name: r.Name}); s.statuses[about] != meansError {
			s.statuses[about] = d.meaning
		}
	}
	return ok
}

// statusOf is what the status of an event's object means, if the input shows it. A table may lack the namespace.
func (s *scene) statusOf(about facts.Ref) meaning {
	if about.Kind == "" {
		return ""
	}
	return s.statuses[facts.Ref{Kind: about.Kind, Name: about.Name}]
}

// rulesOf makes rules of the definitions that are findings.
func rulesOf(definitions []*definition) (rules []rule) {
	for _, d := range definitions {
		if d.meaning.isFinding() {
			rules = append(rules, rule{
				code: d.code, remedy: d.remedy, blame: d.blame, isUsers: d.isUsers,
				find: func(s *scene) []hit { return s.findDefined(d) },
			})
		}
	}
	return rules
}

func (s *scene) findDefined(d *definition) (hits []hit) {
	for _, m := range s.matches[d] {
		if m.Pod != nil && !d.isUsers && s.explained[podRef(m.Pod)] {
			continue
		}
		h := hit{title: m.fill(d.title), evidence: []Evidence{m.evidence()}, explains: d.explains}
		age, isDated := s.age(m)
		isPending := d.meaning == meansPending || d.meaning == meansError && age < d.after
		isBuiltinOfObject := !d.isUsers && !isMessage(m.Kind)
		isOfInfrastructure := d.blame == timeline.BlameInfrastructure
		// OCM and the machine controllers pass on what the cloud told them.
		if c, ok := cause.InText(m.message()); ok && isBuiltinOfObject && isOfInfrastructure {
			h.code, h.title, h.remedy, isPending = c.Name, c.Title, c.Remedy, false
		} else if d.after > 0 && isDated && age >= time.Minute {
			h.title += ", for " + text.Duration(age.Truncate(time.Minute))
		}
		// A fragment that shows no kind may be of an operator, so the others' health does not excuse it.
		isExcused := d.minor && s.operatorsWell && m.Kind != ""
		switch {
		case d.meaning == meansInfo:
			h.severity = Info
		case d.meaning == meansWarning, isExcused:
			h.severity = Warning
		case m.run != nil && m.run.Replaced:
			h.severity, h.ofReplaced = Warning, true
		case isPending, isBuiltinOfObject && !isOfInfrastructure && s.installing():
			h.severity, s.workUnderWay = Warning, true
		default:
			h.severity = Error
		}
		hits = append(hits, h)
	}
	return hits
}

// age is how long the object has been as it is, at least.
func (s *scene) age(m match) (time.Duration, bool) {
	since := m.condition.Since
	if since.IsZero() {
		since = m.Created
	}
	switch {
	case since.IsZero():
		return 0, false
	case facts.IsAge(since):
		return facts.Listed.Sub(since), true
	}
	return facts.Later(m.Seen, s.Taken).Sub(since), true
}

func (m match) message() string {
	if m.condition.Type != "" {
		return m.condition.Message
	}
	return m.Message
}

// fill puts the object's words into a title.
func (m match) fill(title string) string {
	filled := strings.NewReplacer(
		"{kind}", cmp.Or(m.Kind, "Object"), "{name}", m.Name, "{namespace}", m.Namespace, "{state}", m.State,
		"{reason}", cmp.Or(m.condition.Reason, m.Reason), "{condition}", m.condition.Type+"="+m.condition.Status,
		"{have}", fmt.Sprint(m.Have), "{want}", fmt.Sprint(m.Want),
	).Replace(title)
	return strings.Join(strings.Fields(filled), " ")
}

func (m match) evidence() Evidence {
	if isMessage(m.Kind) {
		e := evidence(m.File, m.Seen, "", reasonFirst(strings.TrimSuffix(m.Message, ":")))
		if m.Kind == facts.KindEvent {
			e.Object = m.Path()
		}
		return e
	}
	parts := []string{m.State, m.Reason, m.Message}
	if c := m.condition; c.Type != "" {
		parts = []string{c.Type + "=" + c.Status, c.Reason, cmp.Or(c.Message, m.Message)}
	}
	if m.Short() {
		parts = append(parts, fmt.Sprintf("%d of %d ready", m.Have, m.Want))
	}
	message := strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), ": ")
	return evidence(m.File, m.condition.Since, m.Path(), cmp.Or(message, m.Kind))
}
