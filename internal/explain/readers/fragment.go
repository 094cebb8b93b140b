package readers

import (
	"bytes"
	"slices"
	"strings"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// This file finds a fragment of another object, or of other output, that was pasted right
// below an object in YAML. Its lines would pass for more of that object, and be pruned unread.

// addFragment lists as unread what follows the end of an object, and reads it if it shows a state.
func (b builder) addFragment(object []byte, firstLine int) {
	start, found := findFragment(object)
	if !found {
		return
	}
	const reason = "these lines seem to be no part of the object above them; save them in a file of their own"
	fragment := objectOf(parseOutline(string(object[start:])))
	fragment.line = firstLine + bytes.Count(object[:start], []byte("\n"))
	fragment.lines = bytes.Count(object[start:], []byte("\n"))
	b.Unread = append(b.Unread, facts.Unread{File: b.file, Line: fragment.line, Lines: fragment.lines, Reason: reason})
	if fragment.hasStatus() {
		b.add(fragment, fragment.Kind)
	}
}

// holdsAnothersStatus finds a fragment that fits so well that it was parsed as the object's own.
func (o *object) holdsAnothersStatus(kind string) bool {
	s, statusOfType := &o.Status, map[string]string{}
	for _, c := range s.Conditions {
		if above, listed := statusOfType[c.Type]; listed && c.Type != "" && above != c.Status {
			return true
		}
		statusOfType[c.Type] = c.Status
	}
	if troubleWords.anyIn(o.Reason) {
		// Only an event has a reason outside its status.
		return true
	}
	switch kind {
	case "ClusterOperator", "ClusterVersion", "Node":
		// These are judged by their conditions alone.
		return len(s.Containers) > 0 || s.Connection.State != "" || s.Phase == "Failed" || troubleWords.anyIn(s.Reason)
	case "List", "ConfigMap", "Secret":
		// These have no status.
		return o.hasStatus()
	}
	return false
}

// findFragment gives the offset of the first line that does not belong to the object, unless one of its own keys follows.
func findFragment(object []byte) (start int, found bool) {
	walk, offset := yamlWalk{open: []yamlBlock{{wanted: wantedKeys()}}, textAt: -1}, 0
	for line := range bytes.Lines(object) {
		switch belongs := walk.add(string(line[:len(line)-1])); {
		case !belongs && !found:
			start, found = offset, true
		case belongs && isLetter(line[0]) && !startsWithStateKey(string(line)):
			found = false
		}
		offset += len(line)
	}
	return start, found
}

// yamlWalk follows the nesting of YAML in block style, line by line.
type yamlWalk struct {
	// open has the mappings and lists that the last line lies in, the outermost first.
	open []yamlBlock
	// next is the block that the last line has begun and left empty, if it has.
	next *yamlBlock
	// textAt is the column of the key whose text may go on in deeper lines, or -1.
	textAt int
}

// yamlBlock is a mapping or a list.
type yamlBlock struct {
	column int
	isList bool
	// wanted is nil for a block that is not read.
	wanted keys
	// keys are those seen so far. For a list, they are the first of each item.
	keys []string
}

// add reports whether the line goes on from those above it.
func (w *yamlWalk) add(line string) bool {
	column := indentOf(line)
	body := line[column:]
	if body == "" || body[0] == '#' || w.textAt >= 0 && column > w.textAt {
		return true
	}
	item, isItem := strings.CutPrefix(body+" ", "- ")
	isFirst := w.next != nil && (column > w.next.column || column == w.next.column && isItem)
	if isFirst {
		w.open = append(w.open, yamlBlock{column: column, isList: isItem, wanted: w.next.wanted})
	}
	w.next, w.textAt = nil, -1
	for last := w.last(); len(w.open) > 1 && (last.column > column || last.column == column && last.isList && !isItem); last = w.last() {
		w.open = w.open[:len(w.open)-1]
	}
	block := w.last()
	if block.column != column || block.isList != isItem {
		return false
	}
	if !isItem {
		return w.addKey(line, column, isFirst)
	}
	key, _, _ := strings.Cut(strings.TrimSpace(item), ":")
	isConditionOutOfPlace := !isFirst && block.isUnlikeItems(key)
	block.keys = append(block.keys, key)
	w.open = append(w.open, yamlBlock{column: column + 2 + indentOf(item), wanted: block.wanted})
	return w.addKey(line, min(w.last().column, len(line)), true) && !isConditionOutOfPlace
}

func (w *yamlWalk) last() *yamlBlock { return &w.open[len(w.open)-1] }

// addKey takes a line of the innermost mapping. Its first line always belongs to it, since no object ends with an empty one.
func (w *yamlWalk) addKey(line string, column int, isFirst bool) bool {
	mapping, body := w.last(), line[column:]
	key, value, isKey := splitKey([]byte(body))
	if !isKey {
		// This is a text, a key in quotes, or flow style. Words that follow a key's line are none of these.
		if w.textAt = column; isFirst {
			w.textAt = column - 1
		}
		return isFirst || body == "" || !isLetter(body[0]) && !isDigit(body[0])
	}
	if len(value) == 0 || value[0] == '&' || value[0] == '#' {
		w.next = &yamlBlock{column: column, wanted: mapping.wanted[string(key)]}
	} else if mayGoOn(line, string(value)) {
		w.textAt = column
	}
	belongs := isFirst || !startsWithStateKey(body) || mapping.reads(string(key))
	mapping.keys = append(mapping.keys, string(key))
	return belongs
}

// mayGoOn reports whether the lines below a key may hold more of its value. Plain text is folded only where its line is full.
func mayGoOn(line, value string) bool {
	const fullLine = 60
	return isBlockStyle(value) || hasOpenQuote(value) || value == "{" || value == "[" || strings.HasSuffix(value, ",") || len(line) >= fullLine
}

// stateKeys hold the state of an object or of a container.
var stateKeys = []string{
	"status", "conditions", "containerstatuses", "initcontainerstatuses", "state", "laststate", "waiting", "connectionstate",
	"bundlelookups", "phase", "reason", "message", "error",
}

// startsWithStateKey reports whether the line opens a state, or gives one that tells of trouble.
func startsWithStateKey(line string) bool {
	key, value, _ := strings.Cut(line, ":")
	isTrouble := func() bool {
		return strings.TrimSpace(value) == "" || troubleWords.anyIn(line) || failureWords.anyIn(line)
	}
	return slices.Contains(stateKeys, strings.ToLower(key)) && isTrouble()
}

// reads reports whether a key that comes next in the mapping is read as the object's own.
func (b *yamlBlock) reads(key string) bool {
	const enoughToShowOrder = 3
	_, isWanted := b.wanted[key]
	// kubectl prints keys in alphabetical order.
	breaksOrder := len(b.keys) >= enoughToShowOrder && slices.IsSorted(b.keys) && key < b.keys[len(b.keys)-1]
	return isWanted && !breaksOrder && !slices.Contains(b.keys, key)
}

// isUnlikeItems reports whether an item that starts with key is a condition, in a list of other things.
func (b *yamlBlock) isUnlikeItems(key string) bool {
	isOfCondition := func(key string) bool { return slices.Contains(conditionKeys, strings.ToLower(key)) }
	return isOfCondition(key) && !slices.ContainsFunc(b.keys, isOfCondition)
}
