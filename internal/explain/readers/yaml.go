package readers

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// yamlSplitter cuts a YAML stream into its objects, which are the items of a
// list or whole documents, by indentation alone. The library would hold a whole
// list in memory, many times over, and parse it on one core.
type yamlSplitter struct {
	reader *reader
	source *source
	line   int

	// batch holds objects, each moved to the left margin.
	batch   []byte
	objects []yamlObject
	// open means that the next lines belong to the last of objects.
	open bool
	// margin is the indentation of the whole document, and dash that of the
	// list's items, or -1 outside a list.
	margin, dash int
	// These describe the current document: it is a list, it has an apiVersion, and its kind.
	hasItems, versioned bool
	kind                string
	// anchored means that an object may refer to an earlier one, so that the
	// rest must be parsed together and as it is.
	anchored bool
	// above is the item before the open one.
	above []byte
	// cut names the first list that breaks off.
	cut error
}

type yamlObject struct {
	start, line int
	listKind    string
	// last marks the item at which a list breaks off.
	last bool
	// mayHoldFragment marks the object that ends a document, in a file that a person may have put together.
	mayHoldFragment bool
}

// finish ends a stream whose reading ended with err.
func (y *yamlSplitter) finish(err error) error {
	if n := len(y.objects); n > 0 && err != nil {
		y.objects[n-1].last = true
	}
	y.endDocument()
	y.flush()
	return cmp.Or(err, y.cut)
}

func (y *yamlSplitter) endDocument() {
	// kubectl prints a list's kind after its items.
	endsInList, lacksKind := y.dash >= 0, y.versioned && y.kind == ""
	if n := len(y.objects); n > 0 && endsInList && (lacksKind || y.lacksItsEnd()) {
		y.objects[n-1].last = true
		y.cut = cmp.Or(y.cut, fmt.Errorf("is cut short at line %d", y.line))
	}
	if y.open && (y.source.asked || y.source.isLoose) {
		y.objects[len(y.objects)-1].mayHoldFragment = true
	}
	y.open, y.margin, y.dash, y.hasItems, y.versioned, y.kind = false, -1, -1, false, false, ""
}

// lacksItsEnd reports whether the open item stops short of the status or type that
// the item above it has. Nothing else shows a cut in a list that ends with its items.
func (y *yamlSplitter) lacksItsEnd() bool {
	above, keys := fieldNames(y.above), fieldNames(y.lastObject())
	isEnd := func(key string) bool { return key == "status" || key == "type" }
	end := slices.IndexFunc(above, isEnd)
	return end > 0 && len(keys) > 0 && slices.Contains(above[:end], keys[len(keys)-1]) && !slices.ContainsFunc(keys, isEnd)
}

func fieldNames(mapping []byte) (keys []string) {
	for field := range fields(mapping) {
		if key, _, ok := splitKey(field[:bytes.IndexByte(field, '\n')]); ok {
			keys = append(keys, string(key))
		}
	}
	return keys
}

var anchor = pattern(`^ *(- )*(\S+: +)?&[\w-]+( |$)`)

func (y *yamlSplitter) add(line []byte) error {
	y.line++
	indent := indentOf(line)
	body := line[indent:]
	switch {
	case len(body) == 0, body[0] == '#' && indent <= max(y.margin, y.dash):
		return y.keep(body)
	case indent == 0 && endsDocument(body):
		y.endDocument()
		return nil
	case y.versioned && indent == y.margin && bytes.HasPrefix(body, []byte(firstYAMLKey)):
		// A loop over kubectl prints no "---" between its objects.
		y.endDocument()
		fallthrough
	case y.margin < 0:
		y.margin, y.hasItems = indent, body[0] == '-'
	}
	y.anchored = y.anchored || bytes.IndexByte(body, '&') >= 0 && anchor().Match(line)

	isItem := body[0] == '-' && (len(body) == 1 || body[1] == ' ')
	if isItem && y.hasItems && !y.open && y.dash < 0 {
		y.dash = indent
	}
	switch {
	case isItem && indent == y.dash:
		y.begin()
		return y.keep(body[min(2, len(body)):])
	case y.dash >= 0 && indent > y.dash:
		return y.keep(line[min(indent, y.dash+2):])
	case indent <= y.margin && y.topKey(body):
		return nil
	}
	if !y.open {
		y.begin()
	}
	return y.keep(line[min(indent, y.margin):])
}

// endsDocument knows YAML's own marks, and the fence of a block of Markdown.
func endsDocument(line []byte) bool {
	return bytes.HasPrefix(line, []byte("---")) || string(line) == "..." || string(line) == "```"
}

// topKey notes a key of the document itself, and reports whether it opens a list.
func (y *yamlSplitter) topKey(body []byte) bool {
	if y.dash >= 0 {
		y.open, y.dash = false, -1
	}
	key, value, _ := splitKey(body)
	switch string(key) {
	case "apiVersion":
		y.versioned = true
	case "kind":
		y.kind = strings.Trim(string(value), `"' `)
	case "items":
		if len(value) == 0 {
			y.open, y.hasItems = false, true
			return true
		}
	}
	return false
}

func (y *yamlSplitter) begin() {
	if y.above = nil; y.open {
		y.above = y.lastObject()
	}
	if len(y.batch) >= batchSize && !y.anchored {
		// The batch is about to be overwritten.
		y.above = bytes.Clone(y.above)
		y.flush()
	}
	if y.batch == nil {
		y.batch = y.reader.newBatch()
	}
	o := yamlObject{start: len(y.batch), line: y.line}
	if y.dash >= 0 {
		o.listKind = y.kind
	}
	y.objects, y.open = append(y.objects, o), true
}

func (y *yamlSplitter) lastObject() []byte { return y.batch[y.objects[len(y.objects)-1].start:] }

func (y *yamlSplitter) keep(line []byte) error {
	if y.open {
		y.batch = append(append(y.batch, line...), '\n')
	}
	if len(y.batch) > maxObject {
		return errObjectSize
	}
	return nil
}

func (y *yamlSplitter) flush() {
	batch, objects, anchored := y.batch, y.objects, y.anchored
	if len(objects) == 0 {
		return
	}
	y.batch, y.objects = nil, nil
	p, file := y.source.part(), y.source.name
	y.reader.jobs <- func(texts *interner) {
		builder{p, file, texts}.parseYAML(batch, objects, anchored)
		y.reader.reuse(batch)
	}
}
