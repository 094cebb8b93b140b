package readers

import (
	"bytes"
	"fmt"
	"iter"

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
// Neighbouring events share most of theirs: the kind, type, reason, object,
// namespace and times. It gives up on anything but sound YAML in block style.
func parseShared(texts [][]byte) ([]yaml.Node, bool) {
	var top, metadata fieldSet
	for _, text := range texts {
		for field := range fields(text) {
			if inner, ok := bytes.CutPrefix(field, []byte("metadata:\n")); ok && indentOf(inner) > 0 {
				for field := range fields(inner) {
					metadata.add(field)
				}
			} else {
				top.add(field)
			}
		}
		top.endMapping()
		metadata.endMapping()
	}
	nodes, ok := top.parse()
	inner, innerOK := metadata.parse()
	if !ok || !innerOK {
		return nil, false
	}
	key := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: "metadata"}
	for i := range nodes {
		if len(inner[i].Content) > 0 {
			nodes[i].Content = append(nodes[i].Content, key, &inner[i])
		}
	}
	return nodes, true
}

// fields yields each key of a mapping in block style, with its value.
func fields(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		text = bytes.TrimLeft(text, "\n")
		margin, start := indentOf(text), 0
		for n := 0; n < len(text); {
			n += bytes.IndexByte(text[n:], '\n') + 1
			if n < len(text) && (indentOf(text[n:]) != margin || text[n+margin] == '-' || text[n+margin] == '\n') {
				continue
			}
			if !yield(text[start:n]) {
				return
			}
			start = n
		}
	}
}

// fieldSet holds the text of each distinct field of many mappings.
type fieldSet struct {
	text  []byte
	index map[string]int
	// used lists the fields of each mapping in turn, and ends divides that list.
	used, ends []int
}

func (s *fieldSet) add(field []byte) {
	at, known := s.index[string(field)]
	if !known {
		if s.index == nil {
			s.index = make(map[string]int, 512)
		}
		at, s.text = len(s.index), append(s.text, field...)
		s.index[string(field)] = at
	}
	s.used = append(s.used, at)
}

func (s *fieldSet) endMapping() { s.ends = append(s.ends, len(s.used)) }

// parse returns the mappings, each with room for one more field.
func (s *fieldSet) parse() ([]yaml.Node, bool) {
	var parsed []*yaml.Node
	if len(s.index) > 0 {
		// As a tree of nodes, a mapping may repeat its keys.
		var document yaml.Node
		if yaml.Unmarshal(s.text, &document) != nil || len(document.Content) != 1 {
			return nil, false
		}
		all := document.Content[0]
		if parsed = all.Content; all.Kind != yaml.MappingNode || all.Style != 0 || len(parsed) != 2*len(s.index) {
			return nil, false
		}
	}
	mappings, start := make([]yaml.Node, len(s.ends)), 0
	for i, end := range s.ends {
		content := make([]*yaml.Node, 0, 2*(end-start+1))
		for _, at := range s.used[start:end] {
			content = append(content, parsed[2*at:2*at+2]...)
		}
		mappings[i], start = yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Content: content}, end
	}
	return mappings, true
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
