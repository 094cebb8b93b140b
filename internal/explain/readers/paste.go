package readers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// paste is the state of reading a text that holds the output of any commands, one after another.
type paste struct {
	lineNumber int
	// command is the last one that the text shows, at commandLine.
	command     command
	commandLine int
	// project is the namespace that `oc project` has chosen for the commands that name none.
	project string
	// At most one of these three is being read.
	table   *table
	outline *outline
	json    *jsonBlock

	// lastTables has the last table of each command, and resources all that still stands, with the part that it belongs to.
	lastTables map[tableKey]*table
	resources  map[*facts.Resource]*part
	// runFrom and runTo are the first and last lines of a provisioning log.
	runFrom, runTo int
	// lastLine is the last line that says anything. lastRow is that of the last operator,
	// node or event in a table, and lastEventAbout is that event's object.
	lastLine, lastRow int
	lastEventAbout    facts.Ref

	tool toolState
	// looseErrorCount counts the errors that belong to no run, of which lastError is the last.
	looseErrorCount int
	lastError       *facts.Resource
	// levelledErrors are those in the installer's form, before anything shows the log to be its own.
	levelledErrors []*facts.Resource
	// errorSummary is what followed the last "Error: ", at errorLine.
	errorSummary facts.Note
	errorLine    int
}

// read takes the next line of text.
func (t *textReader) read(raw string) {
	// Web pages keep their columns with spaces that do not break.
	raw = strings.ReplaceAll(raw, "\u00a0", " ")
	prefix, line := cutPrefix(raw)
	if prefix != "" {
		// One space belongs to the prefix, and any more are the line's own.
		line = raw[min(len(strings.TrimRight(prefix, " \t"))+1, len(prefix)):]
	}
	if isMarkdownRow(strings.TrimLeft(line, "> ")) && strings.Trim(line, ">|-: ") == "" {
		// This is the rule below a table's header.
		return
	}
	if plain := withoutMarkdown(line); plain != line {
		raw, line = plain, plain
	}
	if t.readOutput(line) || raw == "" {
		return
	}
	body := strings.TrimSpace(line)
	isBrokenRow := t.isBrokenRow(body)
	t.splitRecords(raw)
	if !isBrokenRow && t.lastRow != t.lineNumber && !t.inTask() && !isOwnEntry(body) {
		t.strayLine(body)
	}
}

// withoutMarkdown takes a line out of a quotation, of backquotes, or of a table with bars.
func withoutMarkdown(line string) string {
	if quoted, ok := strings.CutPrefix(line, ">"); ok && !isCommand(line) {
		line = strings.TrimPrefix(quoted, " ")
	}
	if strings.HasPrefix(line, "`") && !strings.HasPrefix(line, "```") {
		line = strings.Trim(line, "`")
	}
	if isMarkdownRow(line) {
		line = strings.TrimSpace(markdownBar().ReplaceAllString(line, "\t"))
	}
	return line
}

var markdownBar = pattern(` *\| *`)

func isMarkdownRow(line string) bool {
	return strings.HasPrefix(line, "|") && strings.HasSuffix(strings.TrimSpace(line), "|") && strings.Count(line, "|") > 2
}

// readOutput reports whether the line was a command, or output that it could read.
func (t *textReader) readOutput(line string) bool {
	body := strings.TrimSpace(line)
	if body != "" && !isStackFrame(body) {
		t.lastLine = t.lineNumber
	}
	switch {
	case t.json != nil && t.jsonLine(line):
		return true
	case isOwnEntry(body), strings.HasPrefix(body, "```"), body == "----":
		t.endOutput()
		return !isOwnEntry(body)
	case t.inTask():
		return false
	case t.readCommand(line):
		return true
	case t.startTable(line):
		t.endOutline()
		return true
	case body == "Events:", t.table == nil && t.outline != nil && hasLogLevel(body):
		t.endOutline()
	case t.outline != nil && t.outline.add(line), t.tableRow(line):
		return true
	}
	t.endOutline()
	switch {
	case body == "":
		return true
	case (body == "{" || body == "[") && t.asked:
		t.json = &jsonBlock{line: t.lineNumber, indent: indentOf(line), text: []byte(body)}
	case t.isDump() && isObjectOnOneLine(body):
		t.json = &jsonBlock{line: t.lineNumber, text: []byte(body)}
		t.endJSON()
	case strings.HasPrefix(body, "Type") && conditionsHeader().MatchString(body):
		t.outline = &outline{line: t.lineNumber}
		t.outline.add("Conditions:")
		t.outline.ofRows = true
	case len(body) < longestRow && startsOutline(body):
		t.outline = &outline{line: t.lineNumber}
		t.outline.add(line)
	default:
		return t.toolLine(body) || t.bareRow(body) || t.loneState(body)
	}
	return true
}

// isStackFrame reports whether a line is one of the trace that a Go program prints below an error.
func isStackFrame(line string) bool {
	return line[0] == '/' && strings.Contains(line, ".go:") || strings.Contains(line, ".(*") || strings.HasPrefix(line, "goroutine ")
}

// inTask reports whether the Konflux task is at work. It prints nothing but what the readers of its lines know.
func (t *textReader) inTask() bool {
	return t.script != nil && t.script.Polled && t.script.Ending != facts.Healthy
}

// hasLogLevel tells a line of a log, which starts with its level, from a key.
func hasLogLevel(line string) bool {
	first, _ := word(line)
	return slices.Contains([]string{"INFO:", "WARN:", "ERR:", "ERROR:", "I:", "W:", "E:", "error:"}, first)
}

func (t *textReader) endOutput() {
	t.endResourceTable()
	t.endOutline()
	t.tool.open = nil
}

// holdsRow reports whether the line has a row of operators, nodes or events anywhere in it.
func (t *textReader) holdsRow(line string) bool {
	if !mayHoldRow(line) {
		return false
	}
	words := strings.Fields(line)
	for i := range words {
		if n, _ := t.rowAt(words, i); n > 0 {
			return true
		}
	}
	return false
}

// unread lists the current line as not understood.
func (t *textReader) unread(reason string) { t.Unread = t.withThisLine(t.Unread, reason) }

// withThisLine adds the current line to a list, or to the stretch of it that ends just above.
func (t *textReader) withThisLine(list []facts.Unread, reason string) []facts.Unread {
	const mostStretches = 100
	if n := len(list); n > 0 && (list[n-1].Line+list[n-1].Lines == t.lineNumber || n == mostStretches) {
		list[n-1].Lines++
		return list
	}
	return append(list, facts.Unread{File: t.file, Line: t.lineNumber, Lines: 1, Reason: reason})
}

func (t *textReader) note(text string) facts.Note {
	return facts.Note{File: t.file, Text: strings.Clone(text[:min(len(text), longestRow)])}
}

func (t *textReader) keep(r *facts.Resource) { t.resources[r] = t.part }

// markRunLine notes that the current line is one of a provisioning log.
func (t *textReader) markRunLine() {
	t.runFrom, t.runTo = cmp.Or(t.runFrom, t.lineNumber), t.lineNumber
}

// endPaste passes on what was read. What a job printed on its way to a good end
// was the state of some earlier moment, and is left out.
func (t *textReader) endPaste() {
	// An error may go on for a few lines, and a prompt or a summary may follow it.
	const lastLines = 4
	if e := t.lastError; e != nil && t.lastLine-e.Line < lastLines && !t.showsStateAfter(e.Line) {
		e.State = facts.StateLastWords
	}
	wentWell := len(t.Runs) > 0 && !slices.ContainsFunc(t.Runs, func(r *facts.Run) bool {
		return !r.Replaced && (r.Outcome() != facts.Healthy || r.Command.Failed)
	})
	isPast := func(line int) bool { return wentWell && t.runFrom <= line && line <= t.runTo }
	t.Unread = slices.DeleteFunc(t.Unread, func(u facts.Unread) bool { return isPast(u.Line) })
	for _, r := range slices.SortedFunc(maps.Keys(t.resources), compareResources) {
		if !isPast(r.Line) || r.Kind == facts.KindLog {
			p := t.resources[r]
			p.Resources = append(p.Resources, r)
		}
	}
}

func (t *textReader) showsStateAfter(line int) bool {
	for r := range t.resources {
		if r.Line > line && r.Kind != facts.KindLog {
			return true
		}
	}
	return t.lastRow > line || t.runTo > line
}

func compareResources(a, b *facts.Resource) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Path(), b.Path()), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Message, b.Message))
}
