package readers

import (
	"strings"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// textReader reads logs and kubectl's tables. It trusts neither line ends,
// which may have been collapsed, nor line starts, where CI puts its prefixes:
// it finds records by the words that they start with.
type textReader struct {
	builder
	paste
	source *source
	watch  Watch
	// asked admits rows that have no header above them.
	asked bool
	// isLoose is that of the source.
	isLoose bool
	// prefix is what CI put before the current line.
	prefix string
	tables tableState
	script *script
	// spareConditions is empty, and has room for those of the next script.
	spareConditions []facts.Condition
	// own holds the current run of each NAME in rosebed's log.
	own map[string]*ownRun
}

// isDump reports whether YAML in this text tells the cluster's last state. In a
// run's log, or in a file that merely lay in a folder, it may be of any moment.
func (t *textReader) isDump() bool { return t.asked && !t.isRunLog() }

// isRunLog reports whether the text so far is the log of a run, by rosebed or by another program.
func (t *textReader) isRunLog() bool { return t.script != nil || t.own != nil }

func newTextReader(s *source, watch Watch) *textReader {
	t := &textReader{builder: builder{s.part(), s.name, new(interner)}, asked: s.asked, isLoose: s.isLoose, source: s, watch: watch}
	t.lastTables, t.resources = map[tableKey]*table{}, map[*facts.Resource]*part{}
	return t
}

// offer shows a line to the user's rules.
func (t *textReader) offer(line string) error {
	if t.watch == nil {
		return nil
	}
	found, err := t.watch(t.file, line)
	for _, text := range found {
		t.keep(&facts.Resource{Ref: facts.Ref{Kind: facts.KindLog}, File: t.file, Line: t.lineNumber, Message: strings.Clone(text), Known: true})
	}
	return err
}

func (t *textReader) finish() {
	t.endJSON()
	t.endOutput()
	t.endOperatorTable(true)
	t.endScript()
	for _, run := range t.own {
		run.finish()
	}
	t.passOnOperators()
	t.endPaste()
}

// splitRecords splits a line where a record starts, and reads each piece.
func (t *textReader) splitRecords(line string) {
	t.prefix, line = cutPrefix(line)
	if t.wholeRow(line) {
		return
	}
	kinds := recordKinds()
	var current *recordKind
	start := 0
	for i := 0; i < len(line); i++ {
		if c := line[i]; kinds[c] != nil && startsWord(line[:i]) {
			if kind := recordAt(kinds[c], line[i:], current); kind != nil {
				t.record(current, line[start:i])
				current, start = kind, i
				i += len(kind.start) - 1
			}
		}
	}
	t.record(current, line[start:])
}

// startsWord reports whether a word starts after before. The task shows a wait
// by dots, and prints its next line right behind them.
func startsWord(before string) bool {
	if strings.HasSuffix(before, "..") {
		return true
	}
	before = strings.TrimSuffix(before, ".")
	return before == "" || before[len(before)-1] <= ' '
}

func (t *textReader) record(kind *recordKind, text string) {
	if text = t.trimPrefixes(text); text == "" {
		return
	}
	if kind == nil {
		t.rows(text, false)
		return
	}
	t.endOperatorTable(false)
	if kind.read != nil {
		kind.read(t, text, strings.TrimSpace(text[min(len(text), len(kind.start)):]))
	}
}

// isOwnEntry reports whether s starts with a line of rosebed's log.
func isOwnEntry(s string) bool {
	if !hasShape(s, stampShape) {
		return false
	}
	_, rest := word(s)
	return strings.HasPrefix(rest, "[rosebed ")
}
