package readers

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// batchSize is how much text one job parses.
const batchSize = 128 << 10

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
	open    bool
	// margin is the indentation of the whole document, and dash that of the
	// list's items, or -1 outside a list.
	margin, dash int
	// hasItems and kind describe the current document.
	hasItems, versioned bool
	kind                string
	// anchored means that an object may refer to an earlier one, so that the
	// rest must be parsed together and as it is.
	anchored bool
}

type yamlObject struct {
	start, line int
	listKind    string
	// last marks the item at which a list breaks off.
	last bool
}

func (r *reader) readYAML(s *source, in *bufio.Reader) error {
	y := &yamlSplitter{reader: r, source: s, margin: -1, dash: -1}
	err := eachLine(in, y.add)
	// kubectl prints a list's kind after its items.
	if n := len(y.objects); n > 0 && (err != nil || y.hasItems && y.versioned && y.kind == "") {
		y.objects[n-1].last = true
		err = cmp.Or(err, fmt.Errorf("is cut short at line %d", y.line))
	}
	y.flush()
	return err
}

var anchor = pattern(`^ *(- )*(\S+: +)?&[\w-]+( |$)`)

func (y *yamlSplitter) add(line []byte) error {
	y.line++
	indent := indentOf(line)
	body := line[indent:]
	switch {
	case len(body) == 0 || body[0] == '#' && indent <= max(y.margin, y.dash):
		return y.keep(body)
	case indent == 0 && (bytes.HasPrefix(body, []byte("---")) || string(body) == "..."):
		y.open, y.margin, y.dash, y.hasItems, y.versioned, y.kind = false, -1, -1, false, false, ""
		return nil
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
	if len(y.batch) >= batchSize && !y.anchored {
		y.flush()
	}
	o := yamlObject{start: len(y.batch), line: y.line}
	if y.dash >= 0 {
		o.listKind = y.kind
	}
	y.objects, y.open = append(y.objects, o), true
}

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
	if len(batch) >= batchSize {
		y.batch = make([]byte, 0, batchSize+batchSize/8)
	}
	p, file := y.source.part(), y.source.name
	y.reader.jobs <- func(strings *interner) { builder{p, file, strings}.parseYAML(batch, objects, anchored) }
}

// yamlItem is an object, or a list that is written in flow style.
type yamlItem struct {
	object `yaml:",inline"`
	Items  []object `yaml:"items"`
}

// parseYAML gives the library one document for each object.
func (b builder) parseYAML(batch []byte, objects []yamlObject, anchored bool) {
	stream := make([]byte, 0, len(batch)/2)
	starts := make([]int, len(objects))
	for i, o := range objects {
		text := batch[o.start:]
		if i+1 < len(objects) {
			text = batch[o.start:objects[i+1].start]
		}
		starts[i], stream = len(stream), append(stream, "---\n"...)
		if anchored {
			stream = append(stream, text...)
		} else {
			stream = prune(stream, text)
		}
	}

	var decoder *yaml.Decoder
	aliases := aliasCounter{}
	for i, o := range objects {
		if decoder == nil {
			decoder = yaml.NewDecoder(bytes.NewReader(stream[starts[i]:]))
		}
		var node yaml.Node
		if err := decoder.Decode(&node); err != nil {
			// A syntax error ends the decoder, and costs only its own object.
			decoder = nil
			b.failYAML(o, err)
			continue
		}
		if anchored && aliases.add(&node) > maxAliased {
			b.err = pastLimit("has YAML aliases that stand for more than %d values", maxAliased)
			return
		}
		var item yamlItem
		err := node.Decode(&item)
		switch kind := item.kind(o.listKind); {
		case o.last && item.Type != "Normal" && item.Type != "Warning":
			// What is missing would pass for a fault. An event's type is its last key.
		case err != nil && isOurKind(kind):
			b.failYAML(o, err)
		default:
			b.add(&item.object, kind)
			for i := range item.Items {
				b.add(&item.Items[i], item.Items[i].kind(item.Kind))
			}
		}
	}
}

// libraryLine is a line number in the pruned text, which would mislead.
var libraryLine = pattern(`^yaml: |(unmarshal errors:\s*)?line \d+: `)

func (b builder) failYAML(o yamlObject, err error) {
	if !o.last {
		b.fail(errors.New(fmt.Sprintf("bad YAML in the object at line %d: ", o.line) + libraryLine().ReplaceAllString(err.Error(), "")))
	}
}

// aliasCounter counts the values that aliases stand for, without expanding them.
type aliasCounter struct {
	sizes map[*yaml.Node]int
	total int
}

// add counts the aliases below n and returns the total so far.
func (c *aliasCounter) add(n *yaml.Node) int {
	if n.Alias != nil {
		c.total += c.size(n.Alias)
	}
	for _, child := range n.Content {
		c.add(child)
	}
	return c.total
}

func (c *aliasCounter) size(n *yaml.Node) int {
	if n.Alias != nil {
		return c.size(n.Alias)
	}
	if size, known := c.sizes[n]; known {
		return size
	}
	if c.sizes == nil {
		c.sizes = map[*yaml.Node]int{}
	}
	// A value that contains itself meets this figure.
	c.sizes[n] = maxAliased + 1
	size := 1
	for _, child := range n.Content {
		size = min(size+c.size(child), maxAliased+1)
	}
	c.sizes[n] = size
	return size
}
