package readers

import (
	"bytes"
	"fmt"
	"iter"
	"unsafe"

	"go.yaml.in/yaml/v3"
)

// parseYAML parses a batch of objects, in their order.
func (b builder) parseYAML(batch []byte, objects []yamlObject, anchored bool) {
	// waiting holds the text of each object since the last event that was scanned.
	var waiting [][]byte
	// The scanner's texts are parts of the batch itself. None outlives its object,
	// because an event is copied when it is packed.
	whole := unsafe.String(unsafe.SliceData(batch), len(batch))
	var event object
	for i, o := range objects {
		end := len(batch)
		if i+1 < len(objects) {
			end = objects[i+1].start
		}
		if o.mayHoldFragment {
			b.addFragment(batch[o.start:end], o.line)
		}
		event = object{}
		switch {
		case anchored:
			waiting = append(waiting, batch[o.start:end])
		case !o.last && scanEvent(whole[o.start:end], &event):
			b.parseEach(waiting, objects[i-len(waiting):i])
			waiting = nil
			b.addEvent(&event)
		default:
			// What is kept is never longer than what was read.
			waiting = append(waiting, prune(batch[o.start:o.start:end], batch[o.start:end]))
		}
	}
	b.parseEach(waiting, objects[len(objects)-len(waiting):])
}

// fields yields each key of a mapping in block style, with its value.
func fields(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		text = bytes.TrimLeft(text, "\n")
		margin, start := indentOf(text), 0
		for n := 0; n < len(text); {
			n += bytes.IndexByte(text[n:], '\n') + 1
			valueGoesOn := n < len(text) && (indentOf(text[n:]) != margin || text[n+margin] == '-' || text[n+margin] == '\n')
			if valueGoesOn {
				continue
			}
			if !yield(text[start:n]) {
				return
			}
			start = n
		}
	}
}

// parseEach gives the library a document for each object, so that an error is
// traced to its object and costs no other.
func (b builder) parseEach(texts [][]byte, objects []yamlObject) {
	var stream []byte
	starts := make([]int, len(texts))
	for i, text := range texts {
		starts[i], stream = len(stream), append(append(stream, "---\n"...), text...)
	}
	var decoder *yaml.Decoder
	var aliases aliasCounter
	for i, o := range objects {
		if decoder == nil {
			decoder = yaml.NewDecoder(bytes.NewReader(stream[starts[i]:]))
		}
		var node yaml.Node
		switch err := decoder.Decode(&node); {
		case err != nil:
			decoder = nil
			b.failYAML(o, err)
			// What people leave out of YAML that they quote often breaks it, and leaves its status whole.
			if quoted := objectOf(parseOutline(string(texts[i]))); !o.last && quoted.hasStatus() {
				b.add(quoted, quoted.Kind)
			}
		case aliases.add(&node) > maxAliased:
			b.err = pastLimit("has YAML aliases that stand for more than %d values", maxAliased)
			return
		default:
			b.addNode(&node, o)
		}
	}
}

func (b builder) addNode(node *yaml.Node, o yamlObject) {
	var item struct {
		object `yaml:",inline"`
		// Items are those of a list in flow style, which was not split.
		Items []object `yaml:"items"`
	}
	err := node.Decode(&item)
	item.line = o.line
	switch kind := item.kind(o.listKind); {
	case o.last && !item.survivesCut(kind):
		// The splitter reports the cut.
	case err != nil && isCoreKind(kind):
		b.failYAML(o, err)
	case err != nil && kind == "" && b.addConditionNode(node):
	default:
		b.add(&item.object, kind)
		for i := range item.Items {
			b.add(&item.Items[i], item.Items[i].kind(item.Kind))
		}
	}
}

// libraryLine is a line number in the pruned text, which would mislead.
var libraryLine = pattern(`^yaml: |(unmarshal errors:\s*)?line \d+: `)

func (b builder) failYAML(o yamlObject, err error) {
	if !o.last {
		b.fail(fmt.Errorf("bad YAML in the object at line %d: %s", o.line, libraryLine().ReplaceAllString(err.Error(), "")))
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
