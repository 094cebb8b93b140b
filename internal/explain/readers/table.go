package readers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// table reads what `oc get` prints of any kind.
type table struct {
	columns []column
	// kind is nil if the headings do not tell it.
	kind    *kind
	command command
	rows    []*facts.Resource
	// wrapped means that each row takes two lines, and firstHalf is the first of them.
	wrapped   bool
	firstHalf string
}

// startTable reports whether line is the header of a table that it has begun to read.
func (t *textReader) startTable(line string) bool {
	columns, rest := parseHeader(line)
	if columns == nil {
		return false
	}
	t.endResourceTable()
	k, asked := kindWithColumns(headingsOf(columns)), t.command
	// A later table is that of a command which the text does not show.
	t.command.kind = ""
	if k != nil && k.ByWords {
		return false
	}
	t.endOperatorTable(false)
	t.table = &table{columns: columns, kind: k, command: asked}
	if rest != "" {
		t.collapsedRows(rest)
	}
	return true
}

// collapsedRows reads rows that have lost their line ends, which only a kind's row pattern can find.
func (t *textReader) collapsedRows(text string) {
	defer t.endResourceTable()
	switch k := t.table.kind; {
	case k.isSilent():
		return
	case k == nil || k.row == nil || !k.row.MatchString(text):
		t.unread("a table that has lost its line ends")
	default:
		for _, match := range k.row.FindAllStringSubmatch(text, -1) {
			row := cellsOf(k, match)
			if t.table.columns[0].heading != "NAMESPACE" {
				delete(row, "NAMESPACE")
			}
			t.addRow(t.table, row)
		}
	}
}

func cellsOf(k *kind, match []string) cells {
	row := cells{}
	for i, heading := range k.row.SubexpNames() {
		row[heading] = match[i]
	}
	return row
}

// tableRow reports whether line is a row of the table above it. If not, the table is over.
func (t *textReader) tableRow(line string) bool {
	if t.table == nil {
		return false
	}
	if isElision(line) {
		return true
	}
	line, isRow := t.table.unwrap(line)
	if !isRow {
		return true
	}
	row, whole := splitRow(t.table.columns, line)
	if whole {
		t.addRow(t.table, row)
		return true
	}
	if t.bareRow(line) {
		return true
	}
	isDamagedRow := looksLikeRow(line) || t.table.wrapped && strings.TrimSpace(line) != ""
	if isDamagedRow && !t.table.kind.isSilent() {
		t.unread(fmt.Sprintf("a row that is cut short or does not fit its header: %.80q", strings.TrimSpace(line)))
		return true
	}
	t.endResourceTable()
	return false
}

// isMaskedName reports whether w is an object's name, in which XX, * or <words> may hide a part.
func isMaskedName(w string) bool {
	for _, c := range []byte(w) {
		if !isLetter(c) && !isDigit(c) && strings.IndexByte("_./<>*-", c) < 0 {
			return false
		}
	}
	return len(w) > 1 && (isLower(w[0]) || isDigit(w[0]) || w[0] == '<') && !strings.ContainsAny(w[len(w)-1:], "./<-")
}

// unwrap joins the two lines into which a narrow terminal broke the header, and then each row.
// It reports whether line is the last piece of a row, which it then returns whole.
func (t *table) unwrap(line string) (whole string, isRow bool) {
	switch {
	case t.wrapped && t.firstHalf == "" && strings.TrimSpace(line) != "":
		t.firstHalf = line
		return "", false
	case t.wrapped:
		whole, t.firstHalf = t.firstHalf+" "+line, ""
		return whole, true
	case len(t.rows) == 0 && headingsAlone().MatchString(line):
		t.columns, _ = parseHeader(strings.Join(headingsOf(t.columns), "  ") + "  " + line)
		t.kind, t.wrapped = kindWithColumns(headingsOf(t.columns)), true
		return "", false
	}
	return line, true
}

var headingsAlone = pattern(`^\s*[A-Z][A-Z-]+(\s+[A-Z][A-Z-]+){0,10}\s*$`)

// bareRow reads a row that needs no header, such as grep leaves of a list of pods.
func (t *textReader) bareRow(line string) bool {
	if !t.asked {
		return false
	}
	k := kindOfBareRow(line)
	if k != nil {
		t.addRow(&table{kind: k, command: t.command}, cellsOf(k, k.row.FindStringSubmatch(line)))
	}
	return k != nil
}

// kindOfBareRow is the kind whose row pattern the line starts with, or nil.
func kindOfBareRow(line string) *kind {
	line = strings.TrimSpace(line)
	first, rest := word(line)
	mayBeRow := isMaskedName(first) && (strings.ContainsAny(first, "-./") || strings.Contains(line, "  "))
	if len(line) > longestRow || !mayBeRow {
		return nil
	}
	_, rest = word(rest)
	_, rest = word(rest)
	firstThreeCells := line[:len(line)-len(rest)]
	return findKind(func(k *kind) bool {
		return k.row != nil && strings.Contains(firstThreeCells, k.RowMark) && k.rowAtStart.MatchString(line)
	})
}

// tableKey is the same for two tables that answer the same question.
type tableKey struct {
	target   target
	command  command
	headings string
}

// endResourceTable lets a table replace an earlier one of the same command, as
// when a script polls: what it no longer lists is gone.
func (t *textReader) endResourceTable() {
	now := t.table
	if now != nil && looksLikeRow(now.firstHalf) {
		t.unread("a row that is cut short")
	}
	if t.table = nil; now == nil || len(now.rows) == 0 {
		return
	}
	key := tableKey{t.source.target, now.command, strings.Join(headingsOf(now.columns), " ")}
	// The kind is forgotten after a command's first table.
	key.command.kind = ""
	if before := t.lastTables[key]; before != nil && (now.command.text != "" || sharesARow(before, now)) {
		for _, row := range before.rows {
			delete(t.resources, row)
		}
	}
	t.lastTables[key] = now
}

func sharesARow(a, b *table) bool {
	listed := map[facts.Ref]bool{}
	for _, row := range a.rows {
		listed[row.Ref] = true
	}
	return slices.ContainsFunc(b.rows, func(row *facts.Resource) bool { return listed[row.Ref] })
}
