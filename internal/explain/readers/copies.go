package readers

import (
	"slices"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/health"
)

// This file decides between two copies of one object. The newer counts. Where nothing
// shows which that is, as with the tables of two files or two clusters,
// a well copy never hides an unwell one.

// replaces decides between two copies of an operator, a node or the cluster version.
func replaces(next, old facts.Object, nextIsWell, oldIsWell bool) bool {
	// A row of a table has no date, and only its place in its file orders it.
	isOneRow := facts.IsAge(next.Seen) != facts.IsAge(old.Seen)
	areUnrelatedRows := facts.IsAge(next.Seen) && next.File != old.File
	// One cluster's health says nothing of another's, however much newer it is.
	haveNoOrder := isOneRow || areUnrelatedRows || areOfTwoClusters(next, old)
	switch {
	case (len(next.Conditions) == 0) != (len(old.Conditions) == 0):
		return len(old.Conditions) == 0
	case nextIsWell != oldIsWell && haveNoOrder:
		return oldIsWell
	}
	return !next.Seen.Before(old.Seen)
}

func areOfTwoClusters(a, b facts.Object) bool { return a.UID != "" && b.UID != "" && a.UID != b.UID }

func (m *merger) addOperator(o *facts.Operator) {
	old := m.operators[o.Name]
	if old == nil {
		m.operators[o.Name] = o
		return
	}
	if areOfTwoClusters(o.Object, old.Object) && len(m.Mixed) == 0 {
		m.Mixed = []facts.Note{{File: old.File, Text: o.Name + " has uid " + old.UID}, {File: o.File, Text: o.Name + " has uid " + o.UID}}
	}
	if replaces(o.Object, old.Object, o.Well(), old.Well()) {
		m.operators[o.Name] = o
	}
}

func (m *merger) addNode(n *facts.Node) {
	if old := m.nodes[n.Name]; old == nil || replaces(n.Object, old.Object, n.Ready(), old.Ready()) {
		m.nodes[n.Name] = n
	}
}

// versionThatCounts is given a nil old for the first copy.
func versionThatCounts(next, old *facts.Version) *facts.Version {
	if old == nil || replaces(next.Object, old.Object, next.Well(), old.Well()) {
		return next
	}
	return old
}

// addResource keeps the later of two copies, or of two that agree the one that says
// more. Only the rules know which state is the unwell one, so both stay if there is doubt.
func (m *merger) addResource(r *facts.Resource) {
	keepApart := func() { m.resourceAt[r.Ref], m.Resources = len(m.Resources), append(m.Resources, r) }
	i, known := m.resourceAt[r.Ref]
	if !known || r.Name == "" {
		keepApart()
		return
	}
	old := m.Resources[i]
	isRow, wasRow, agree := facts.IsAge(r.Seen), facts.IsAge(old.Seen), statesAgree(r, old)
	switch {
	case agree && isRow && !wasRow:
		old.Created = r.Created
	case agree && wasRow && !isRow:
		r.Created, m.Resources[i] = old.Created, r
	case r.File == old.File:
		m.Resources[i] = r
	case !agree && (isRow || wasRow):
		keepApart()
	case !r.Seen.Before(old.Seen):
		m.Resources[i] = r
	}
}

// statesAgree compares what both copies show. The tables of some kinds show no state.
func statesAgree(a, b *facts.Resource) bool {
	contradicts := func(c health.Condition) bool {
		return slices.ContainsFunc(b.Conditions, func(other health.Condition) bool { return other.Type == c.Type && other.Status != c.Status })
	}
	isRowWithoutState := func(r *facts.Resource) bool { return r.State == "" && facts.IsAge(r.Seen) }
	sameState := a.State == b.State || isRowWithoutState(a) || isRowWithoutState(b)
	sameCount := !a.Counted || !b.Counted || a.Short() == b.Short()
	return sameState && sameCount && !slices.ContainsFunc(a.Conditions, contradicts)
}
