package readers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// Rows are recognised by their words and not by their columns, so that a table
// reads the same when it is aligned, prefixed, filtered by grep or collapsed.

// tableState is what is known of the table being read.
type tableState struct {
	// headed means that a header was seen; the next four describe it.
	headed, namespaced, wide, ofOperators, ofNodes bool

	operators []operatorRow
	// loose holds the operators of tables that are part of no run, by name.
	loose map[string]*facts.Operator
	// repeats counts equal rows of events, which are separate events.
	repeats map[uint64]int
	// described is the last object that a describe command printed, and
	// inCluster says that it was rosa's.
	described facts.Ref
	inCluster bool
}

var headings = []string{
	"NAME", "NAMESPACE", "VERSION", "AVAILABLE", "PROGRESSING", "DEGRADED", "FAILING", "SINCE", "MESSAGE", "STATUS", "ROLES", "AGE",
	"LAST", "FIRST", "SEEN", "TYPE", "REASON", "OBJECT", "SUBOBJECT", "SOURCE", "COUNT",
}

// header reads the headings of a table, and its rows if they share the line.
func (t *textReader) header(text, _ string) {
	var found []string
	for first, rest := word(text); slices.Contains(headings, first); first, rest = word(rest) {
		found, text = append(found, first), rest
	}
	s := &t.tables
	// "NAMESPACE" and "LAST SEEN" each start a record, as does a wide table's "NAME".
	isLoneHeading := len(found) == 1
	continuesHeader := isLoneHeading || len(found) > 0 && found[0] == "LAST"
	s.namespaced = slices.Contains(found, "NAMESPACE") || s.namespaced && continuesHeader
	s.wide = slices.Contains(found, "FIRST") || s.wide && isLoneHeading
	s.headed, s.ofOperators = true, slices.Contains(found, "DEGRADED") && slices.Contains(found, "AVAILABLE")
	s.ofNodes = slices.Contains(found, "ROLES")
	t.rows(text, true)
}

// brokenRow is the start of a row of operators or nodes that shows no health.
var brokenRow = pattern(`^[a-z][a-z0-9./-]*\s+(?:\d+\.\d+\.\S+(?:\s+(?:True|False|Unknown)|\s+[TFU][a-z]*$)|` +
	`(?:True|False|Unknown|NotReady)\b|Not[A-Za-z]*$|Fa[ls]*$)`)

// checkRow is given what is no whole row. If it is part of one, the table must
// not pass for a list of all. A run's log has its own ending to say so.
func (t *textReader) checkRow(text string) {
	if t.isBrokenRow(text) {
		t.fail(fmt.Errorf("has a row that is cut short or lacks a column: %.80q", text))
	}
}

func (t *textReader) isBrokenRow(text string) bool {
	return (t.tables.ofOperators || t.tables.ofNodes) && !t.isRunLog() && brokenRow().MatchString(text)
}

var rowMarks = listOf("True", "False", "Unknown", " v1.", "\tv1.", "Normal", "Warning")

func mayHoldRow(text string) bool {
	return rowMarks.anyIn(text)
}

// wholeRow reads a line that is one row, whatever its message may quote.
func (t *textReader) wholeRow(line string) bool {
	const fixedCells = 160
	head := line[:min(len(line), fixedCells)]
	if len(line) > longestRow || !mayHoldRow(head) {
		return false
	}
	if holdsOtherRecords := strings.Contains(head, "[rosebed ") || strings.Contains(line, "Trying again in"); holdsOtherRecords {
		return false
	}
	words := strings.Fields(line)
	// A namespace may come before the row's own cells.
	for i := range min(len(words), 2) {
		if n, _ := t.rowAt(words, i); n > 0 {
			t.readRows(line, words, false)
			return true
		}
	}
	return false
}

// rows reads a line, or with collapsed a whole table.
func (t *textReader) rows(text string, collapsed bool) {
	if t.tables.ofOperators || t.tables.ofNodes || mayHoldRow(text) {
		t.readRows(text, strings.Fields(text), collapsed)
	}
}

func (t *textReader) readRows(text string, words []string, collapsed bool) {
	if !t.tables.headed && !t.asked {
		return
	}
	if collapsed {
		words = slices.DeleteFunc(words, t.isPrefixWord)
	}
	var finish func(message string)
	from := 0
	// end gives the words before a row to the row above, as its message.
	end := func(to int, next string) {
		tail := words[from:to]
		var bare []string
		isLineWithoutRow := !collapsed && finish == nil && next == ""
		if t.tables.ofOperators && (collapsed || isLineWithoutRow) {
			tail, bare = t.cutBareOperators(tail, next, collapsed)
		}
		if finish != nil {
			message := strings.Join(tail, " ")
			if t.tables.wide && !collapsed {
				message = text
			}
			finish(message)
		} else if isLineWithoutRow && len(bare) == 0 && len(t.tables.operators) > 0 {
			// The table is over, so a lone word is no longer an operator.
			t.tables.ofOperators = false
		}
		for _, name := range bare {
			t.tables.operators = append(t.tables.operators, operatorRow{name: t.texts.of(name)})
		}
	}
	for i := 0; i < len(words) && (collapsed || finish == nil); i++ {
		if n, f := t.rowAt(words, i); n > 0 {
			if collapsed && t.tables.namespaced && i > from {
				// The word before the row is its namespace.
				end(i-1, words[i])
			} else {
				end(i, shortName(words[i]))
			}
			finish, from, t.lastRow = f, i+n, t.lineNumber
			i += n - 1
		}
	}
	if finish == nil {
		t.checkRow(text)
	}
	end(len(words), "")
}

// rowAt looks for the fixed cells of a row at words[i]. It returns how many
// words they take, and a function that records the row given its message.
func (t *textReader) rowAt(words []string, i int) (int, func(message string)) {
	switch next := words[min(i+1, len(words)-1)]; {
	case isEventType(words[i]), isEventType(next), strings.HasPrefix(next, "(x"):
		return t.eventRow(words, i)
	case i+4 < len(words) && strings.HasPrefix(words[i+4], "v1."):
		return t.nodeRow(words, i)
	case conditionStatus(next) != "", isVersion(next):
		return t.statusRow(words, i)
	}
	return 0, nil
}
