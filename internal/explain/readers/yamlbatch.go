package readers

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// parseYAML parses a batch of objects.
func (b builder) parseYAML(batch []byte, objects []yamlObject, anchored bool) {
	texts := make([][]byte, len(objects))
	for i, o := range objects {
		end := len(batch)
		if i+1 < len(objects) {
			end = objects[i+1].start
		}
		if texts[i] = batch[o.start:end]; !anchored {
			// What is kept is never longer than what was read.
			texts[i] = prune(batch[o.start:o.start:end], texts[i])
		}
	}
	if !anchored {
		if nodes, ok := parseShared(texts); ok {
			for i, o := range objects {
				b.addNode(&nodes[i], o)
			}
			return
		}
	}
	b.parseEach(texts, objects)
}

// parseShared has the library parse each distinct field of the objects once.
// Neighbouring events share most of theirs: the kind, type, reason, object and
// times. It gives up on anything but sound YAML in block style.
func parseShared(texts [][]byte) ([]yaml.Node, bool) {
	var distinct []byte
	index := make(map[string]int, 4*len(texts))
	fields, ends := make([]int, 0, 12*len(texts)), make([]int, len(texts))
	for i, text := range texts {
		for text = bytes.TrimLeft(text, "\n"); len(text) > 0; {
			field := text[:fieldLength(text)]
			at, known := index[string(field)]
			if !known {
				at, distinct = len(index), append(distinct, field...)
				index[string(field)] = at
			}
			fields, text = append(fields, at), text[len(field):]
		}
		ends[i] = len(fields)
	}

	// As a tree of nodes, a mapping may repeat its keys.
	var document yaml.Node
	if yaml.Unmarshal(distinct, &document) != nil || len(document.Content) != 1 {
		return nil, false
	}
	parsed := document.Content[0]
	if parsed.Kind != yaml.MappingNode || parsed.Style != 0 || len(parsed.Content) != 2*len(index) {
		return nil, false
	}
	content := make([]*yaml.Node, 0, 2*len(fields))
	for _, at := range fields {
		content = append(content, parsed.Content[2*at:2*at+2]...)
	}
	nodes, start := make([]yaml.Node, len(texts)), 0
	for i, end := range ends {
		nodes[i], start = yaml.Node{Kind: yaml.MappingNode, Content: content[2*start : 2*end]}, end
	}
	return nodes, true
}

// fieldLength is where the next line that starts with a key begins.
func fieldLength(text []byte) int {
	for n := 0; ; {
		n += bytes.IndexByte(text[n:], '\n') + 1
		if n == len(text) || text[n] != ' ' && text[n] != '-' && text[n] != '\n' {
			return n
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
	switch kind := item.kind(o.listKind); {
	case o.last && !isEventType(item.Type):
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
