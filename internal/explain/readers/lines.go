package readers

import (
	"bufio"
	"bytes"
	"cmp"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// lineReader gives each line of a file to the reader of text or that of YAML,
// since people save the output of several commands in one file.
type lineReader struct {
	text *textReader
	yaml *yamlSplitter
	// inYAML means that the last line was YAML, after prefix bytes that CI added.
	inYAML bool
	prefix int
	// embedded means that text came first, so that more of it is no damage.
	embedded bool
}

func (r *reader) readText(s *source, in *bufio.Reader) error { return r.readLines(s, in, false) }

func (r *reader) readYAML(s *source, in *bufio.Reader) error { return r.readLines(s, in, true) }

// readLog reads the log in one of OCM's replies. It holds no YAML to hand to workers.
func readLog(s *source, content string) error {
	s.isLog = true
	return new(reader).readText(s, bufio.NewReader(strings.NewReader(content)))
}

func (r *reader) readLines(s *source, in *bufio.Reader, inYAML bool) error {
	l := lineReader{
		text: newTextReader(s, r.watch),
		yaml: &yamlSplitter{reader: r, source: s, line: s.titleLines, margin: -1, dash: -1}, inYAML: inYAML,
	}
	err := eachPiece(in, l.cut, l.add)
	l.text.finish()
	if l.inYAML {
		return l.yaml.finish(err)
	}
	return cmp.Or(err, l.yaml.finish(nil))
}

func (l *lineReader) add(raw []byte) error {
	if l.inYAML {
		if rest := raw[min(l.prefix, len(raw)):]; !l.endsYAML(raw, rest) {
			return l.yaml.add(rest)
		}
		l.yaml.endDocument()
		// The text that follows may turn to another cluster.
		l.yaml.flush()
		l.inYAML = false
	}
	line := string(raw)
	if strings.IndexByte(line, ansi.ESC) >= 0 {
		line = ansi.Strip(line)
	} else if l.admitsYAML() && strings.Contains(line, firstYAMLKey) {
		if prefix, rest := cutPrefix(line); strings.HasPrefix(rest, firstYAMLKey) {
			l.text.endOutput()
			l.text.endOperatorTable(false)
			l.inYAML, l.embedded, l.prefix = true, true, len(prefix)
			return l.yaml.add(raw[l.prefix:])
		}
	}
	l.yaml.line++
	l.text.lineNumber = l.yaml.line
	if err := l.text.offer(line); err != nil {
		return err
	}
	l.text.read(line)
	l.text.checkLooseLine(line)
	return nil
}

// admitsYAML reports whether YAML that starts here tells the cluster's state, and is no part of a description.
func (l *lineReader) admitsYAML() bool {
	return !l.yaml.source.isLog && l.text.isDump() && l.text.outline == nil
}

// firstYAMLKey starts all that kubectl prints as YAML.
const firstYAMLKey = "apiVersion: "

// commandOutput is a prompt, a traced command or the header of a table.
var commandOutput = pattern(`^([$+] |(NAME|NAMESPACE|LAST SEEN)\s)`)

// objectLine is what may stand at the margin of an object that kubectl prints.
var objectLine = pattern(`^(---|- |[a-z][A-Za-z]*:( |$))`)

// isProse reports whether a line at the margin is a command or a sentence, which no object has.
func isProse(line []byte) bool {
	_, _, isKey := splitKey(line)
	isWords := !isKey && bytes.Count(line, []byte(" ")) > 1 && !bytes.ContainsAny(line[:1], `"'#{}[]%`)
	return isWords || isUpper(line[0]) || !isKey && (isCommand(string(line)) || isSwitch(string(line)))
}

func (l *lineReader) endsYAML(raw, rest []byte) bool {
	switch {
	case len(rest) == 0:
		return false
	case l.prefix > 0 && raw[l.prefix-1] != ' ':
		// The line lacks the prefix that the YAML had.
		return true
	case rest[0] == ' ' || rest[0] == '-' && !l.embedded:
		return false
	}
	return commandOutput().Match(rest) || isProse(rest) || l.embedded && !objectLine().Match(rest)
}
