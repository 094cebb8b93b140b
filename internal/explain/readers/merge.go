package readers

import (
	"cmp"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// empty reports whether the part says nothing that stands on its own.
func (p *part) empty() bool {
	ofOCM := len(p.Pools) + len(p.Notices) + len(p.Catalogs)
	return len(p.Runs)+ofOCM+len(p.Unread) == 0 && !p.showsState()
}

// showsState reports whether the part has any of a cluster's objects or events.
func (p *part) showsState() bool {
	return len(p.Log)+len(p.Operators)+len(p.Nodes)+len(p.Resources) > 0 || p.Version != nil
}

// merger joins the parts of one cluster's files, less their runs.
type merger struct {
	facts.Facts
	operators map[string]*facts.Operator
	nodes     map[string]*facts.Node
	// resourceAt finds an object in Resources.
	resourceAt map[facts.Ref]int
}

func merge(sources []*source) *facts.Facts {
	m := &merger{
		operators: map[string]*facts.Operator{}, nodes: map[string]*facts.Node{},
		resourceAt: map[facts.Ref]int{},
	}
	m.LastWords = map[string]facts.Note{}
	for _, s := range sources {
		if errors.As(s.err, new(foreignError)) {
			m.Foreign = append(m.Foreign, facts.Note{File: s.name, Text: reasonFor(s.err)})
		} else if s.err != nil {
			m.Unread = append(m.Unread, facts.Unread{File: s.name, Lines: 1, Reason: reasonFor(s.err)})
		}
		m.addSource(s)
	}

	m.Operators, m.Nodes = sortedValues(m.operators), sortedValues(m.nodes)
	for _, r := range m.Resources {
		if r.Pod != nil {
			m.Pods = append(m.Pods, r.Pod)
		}
	}
	m.Log = withoutTabulated(m.Log.Settled())
	m.Events = m.Log.Fold()
	// A copy lets the merger's maps go, of which there is a set for each run.
	return new(m.Facts)
}

// reasonFor words an error to follow the name of its file.
func reasonFor(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return "is cut short"
	}
	return err.Error()
}

func sortedValues[T any](m map[string]T) []T {
	var values []T
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

func (m *merger) addSource(s *source) {
	used := false
	for _, p := range s.parts {
		m.addPart(p)
		used = used || !p.empty()
	}
	s.parts = nil
	if used {
		m.Used++
	}
}

func (m *merger) addPart(p *part) {
	m.Log = append(m.Log, p.Log...)
	for _, o := range p.Operators {
		m.addOperator(o)
	}
	for _, n := range p.Nodes {
		m.addNode(n)
	}
	for _, r := range p.Resources {
		m.addResource(r)
	}
	if p.Version != nil {
		m.Version = versionThatCounts(p.Version, m.Version)
	}
	for _, pool := range p.Pools {
		m.Pools = append(slices.DeleteFunc(m.Pools, func(old facts.Pool) bool { return old.ID == pool.ID }), pool)
	}
	for _, c := range p.Catalogs {
		if n := len(m.Catalogs); n == 0 || m.Catalogs[n-1].File != c.File {
			m.Catalogs = append(m.Catalogs, facts.Catalog{File: c.File})
		}
		sum := &m.Catalogs[len(m.Catalogs)-1]
		sum.Versions, sum.HCP, sum.Default = sum.Versions+c.Versions, sum.HCP+c.HCP, cmp.Or(sum.Default, c.Default)
	}
	m.Notices, m.Unread = append(m.Notices, p.Notices...), append(m.Unread, p.Unread...)
	m.Taken, m.Described = facts.Later(m.Taken, p.Taken), m.Described || p.Described
	maps.Copy(m.LastWords, p.LastWords)
}

// withoutTabulated drops the rows of event tables that were also read as objects.
func withoutTabulated(log facts.EventLog) facts.EventLog {
	isRow := func(p *facts.PackedEvent) bool { return facts.IsAge(p.Last()) }
	if !slices.ContainsFunc(log, isRow) || !slices.ContainsFunc(log, func(p *facts.PackedEvent) bool { return !isRow(p) }) {
		return log
	}
	keyOf := func(p *facts.PackedEvent) uint64 {
		e := p.Unpack()
		return maphash.Comparable(idSeed, [...]string{e.Name, e.Reason, strings.Join(strings.Fields(e.Message), " ")})
	}
	objects := map[uint64]bool{}
	for _, p := range log {
		if !isRow(p) {
			objects[keyOf(p)] = true
		}
	}
	return slices.DeleteFunc(log, func(p *facts.PackedEvent) bool { return isRow(p) && objects[keyOf(p)] })
}
