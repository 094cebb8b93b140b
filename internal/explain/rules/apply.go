package rules

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/timeline"
)

// rule is one diagnosis. Each has a fixture in testdata, named for its code.
type rule struct {
	code   string
	remedy string
	// causes are the codes of rules that account for this one when they fire.
	// anyCause stands for every rule above.
	causes []string
	// blame is whose fault it is. Left empty, it is the infrastructure's.
	blame   timeline.Blame
	isUsers bool
	find    func(*scene) []hit
}

var anyCause = []string{"*"}

// hit is a rule's match. Those of one code and severity make one finding.
type hit struct {
	severity Severity
	title    string
	evidence []Evidence
	// more counts further matches like it, whose evidence would not be shown.
	more int
	// code and remedy, if set, replace the rule's.
	code, remedy string
	// apart keeps the hit a finding of its own.
	apart bool
	// causedBy is set by a rule that has traced the cause itself.
	causedBy string
	// ofReplaced marks a fault of an attempt that another followed.
	ofReplaced bool
	// blame, if set, replaces the rule's.
	blame timeline.Blame
	// explains are the codes of findings that this one stands above, wherever its rule does.
	explains []string
}

// table lists the rules with causes above their symptoms, which is the order of
// findings of equal severity.
func table(defined func(file string) []rule) []rule {
	return slices.Concat(
		leaseRules, installRules, defined("errors"), defined("machines"), clusterRules, staticPodRules, eventRules(),
		defined("pods"), defined("olm"), defined("general"), endingRules, contextRules,
	)
}

// The table with and without the rules of the builtin folder, which most runs have no use for.
var (
	wholeTable = sync.OnceValue(func() []rule { return table(func(file string) []rule { return rulesOf(builtin()[file]) }) })
	shortTable = sync.OnceValue(func() []rule { return table(func(string) []rule { return nil }) })
)

// Judgement is what the rules make of the facts.
type Judgement struct {
	Verdict facts.Outcome
	// Findings are worst first.
	Findings []Finding
	Noise    Noise
	// Unread rules out a healthy verdict.
	Unread []facts.Unread
	// Runs has a judgement of each run by itself.
	Runs map[*facts.Run]RunJudgement
	// Operators, from a dump or else a log, Nodes and Version are the cluster's
	// last state. Of several clusters, it is that of the first that fared worst.
	Operators  []*facts.Operator
	Nodes      []*facts.Node
	Version    *facts.Version
	Installers []*Installer
	Terms      []Term

	// inDoubt means that something is under way or unread, and not just that proof is lacking.
	inDoubt bool
}

// maxEvidence bounds the evidence of one finding.
const maxEvidence = 25

// judgeCluster runs every rule on the facts of one cluster.
func judgeCluster(f *facts.Facts, custom *Custom) Judgement {
	s := newScene(f, custom)
	rules := shortTable
	if len(s.matches) > 0 {
		rules = wholeTable
	}
	findings := []Finding{}
	for _, list := range [...][]rule{rulesOf(custom.all()), rules()} {
		for _, r := range list {
			findings = append(findings, r.apply(s, findings)...)
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	raiseCauses(findings)
	j := Judgement{
		Verdict: s.verdict(findings), Findings: findings, Noise: s.noise(), Unread: s.unread,
		Operators: s.operators, Nodes: f.Nodes, Version: f.Version, Installers: s.installers, Terms: s.terms,
	}
	if len(f.Operators) > 0 {
		// The scene lacks the operators that the user's rules excuse.
		j.Operators = f.Operators
	}
	j.Runs, j.inDoubt = s.judgeRuns(j), s.inDoubt()
	return j
}

// mostApart bounds the findings of one rule, so that the list stays one that a person can read.
const mostApart = 8

// apply joins the rule's hits into findings. Those above may be their causes.
func (r rule) apply(s *scene, above []Finding) []Finding {
	var found []Finding
	var hitCounts []int
	for _, h := range r.find(s) {
		code := cmp.Or(h.code, r.code)
		i := slices.IndexFunc(found, func(f Finding) bool { return f.Code == code && f.Severity == h.severity })
		if i < 0 || h.apart && len(found) < mostApart {
			i, hitCounts = len(found), append(hitCounts, 0)
			found = append(found, Finding{
				Code: code, Severity: h.severity, Title: Clean(h.title), Remedy: Clean(cmp.Or(h.remedy, r.remedy)),
				CausedBy: r.causeIn(above, h), ofReplaced: h.ofReplaced, isUsers: r.isUsers, explains: h.explains,
				blame: cmp.Or(h.blame, r.blame, timeline.BlameInfrastructure),
			})
		}
		hitCounts[i] += 1 + h.more
		for _, e := range h.evidence[:min(len(h.evidence), maxEvidence-len(found[i].Evidence))] {
			found[i].Evidence = append(found[i].Evidence, e.clean())
		}
	}
	for i, n := range hitCounts {
		if n > 1 {
			found[i].Title += fmt.Sprintf(" (and %d more like it)", n-1)
		}
	}
	return found
}

// raiseCauses moves each finding above those of its severity that it explains.
func raiseCauses(findings []Finding) {
	for i := range findings {
		cause, top := findings[i], i
		for j := range findings {
			symptom := &findings[j]
			mayBeSymptom := j != i && symptom.Severity <= cause.Severity && symptom.Code != cause.CausedBy
			if mayBeSymptom && slices.Contains(cause.explains, symptom.Code) {
				symptom.CausedBy = cmp.Or(symptom.CausedBy, cause.CausedBy, cause.Code)
				if symptom.Severity == cause.Severity {
					top = min(top, j)
				}
			}
		}
		copy(findings[top+1:i+1], findings[top:i])
		findings[top] = cause
	}
	// A finding that has just become a symptom passes its own on to its cause.
	for i, f := range findings {
		if j := slices.IndexFunc(findings[:i], func(above Finding) bool { return above.Code == f.CausedBy }); j >= 0 {
			findings[i].CausedBy = cmp.Or(findings[j].CausedBy, f.CausedBy)
		}
	}
}

// causeIn follows the causes of a hit to the first of them all.
func (r rule) causeIn(above []Finding, h hit) string {
	for _, f := range above {
		mayCause := slices.Equal(r.causes, anyCause) || slices.Contains(r.causes, f.Code)
		if f.Code == h.causedBy || mayCause && f.Severity >= max(h.severity, Warning) {
			return cmp.Or(f.CausedBy, f.Code)
		}
	}
	return ""
}

func (s *scene) verdict(findings []Finding) facts.Outcome {
	if len(findings) > 0 && findings[0].Severity == Error {
		return facts.Failed
	}
	isCut := func(r *facts.Run) bool { return !r.Replaced && r.Outcome() != facts.Healthy }
	if s.inDoubt() || !s.hasProof() || slices.ContainsFunc(s.Runs, isCut) {
		return facts.Incomplete
	}
	return facts.Healthy
}

func (s *scene) inDoubt() bool { return s.installUnderWay || s.workUnderWay || len(s.unread) > 0 }

// hasProof reports whether anything shows health. Events do only if they are
// all there, and no warning among them merely fell silent.
func (s *scene) hasProof() bool {
	byEvents := len(s.Log) > 0 && !s.history.onlyWarnings && !s.warningFellSilent
	return s.showsHealth || byEvents || len(s.Runs)+len(s.Operators)+len(s.Nodes) > 0 || s.Version != nil
}
