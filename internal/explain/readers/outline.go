package readers

import (
	"slices"
	"strings"
)

// An outline is text of indented keys and values: what `oc describe` prints, and
// YAML as people quote it, with its head cut off and lines left out. No parser of
// YAML takes either.

// node is a key of an outline, or a line below one that has no key.
type node struct {
	// label is the key as it was written, and key the same in lower case without spaces.
	label, key, value string
	indent            int
	// startsItem marks the first key of an item of a YAML list.
	startsItem bool
	children   []*node
}

// child finds a key below n, and is an empty node if there is none.
func (n *node) child(keys ...string) *node {
	for _, key := range keys {
		i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key })
		if i < 0 {
			return &node{}
		}
		n = n.children[i]
	}
	return n
}

// text is the value of a key below n.
func (n *node) text(keys ...string) string {
	value := n.child(keys...).value
	if value == "<none>" || value == "<nil>" || value == "null" {
		return ""
	}
	return strings.Trim(unquote(value), `"`)
}

// items divides the keys below n into the items of a list. A description marks no
// item's start, so there a key that comes again does.
func (n *node) items() (items []*node) {
	for _, c := range n.children {
		if len(items) == 0 || c.startsItem || c.key != "" && items[len(items)-1].child(c.key).key != "" {
			items = append(items, &node{})
		}
		last := items[len(items)-1]
		last.children = append(last.children, c)
	}
	return items
}

// outline gathers the lines of one object.
type outline struct {
	root  node
	open  []*node
	lines []string
	// line is the number of its first line, and margin that line's indentation.
	line, margin int
	afterBlank   bool
	// flatItems is the indentation that the keys of its conditions have lost, if they have.
	flatItems int
	// ofRows means that it is only a table of conditions, of which the key above was not copied.
	ofRows bool
}

// longestOutline bounds the lines that are held. An InstallPlan has thousands.
const longestOutline = 50_000

var (
	keyLine = pattern(`^([A-Za-z][\w./()-]*(?: [\w./()-]+){0,7}):(?:\s+(.*))?$`)
	// textKeys hold free text, which may look like keys where it goes on below them.
	textKeys = []string{"message", "errormessage", "provisioningerrormessage"}
	// afterText are the keys that follow such text at the margin.
	afterText = []string{"name", "events", "status", "reason", "type", "spec", "kind", "metadata", "phase", "ip", "ips", "lasttransitiontime"}
)

// startsOutline reports whether an object, or a quoted part of its status, may start with the line.
func startsOutline(line string) bool {
	line, isItem := strings.CutPrefix(strings.TrimSpace(line), "- ")
	key, rest, hasColon := strings.Cut(line, ":")
	if !hasColon {
		return false
	}
	value := withoutBlanks(rest)
	hasValue := value != rest
	switch key {
	case "Name", "ID", "apiVersion", "kind", "API Version", "Kind":
		return hasValue && !strings.ContainsAny(value, " \t")
	case "metadata", "conditions", "Conditions", "Containers", "containerStatuses", "state", "lastState",
		"connectionState", "Connection State", "bundleLookups", "Bundle Lookups":
		return rest == ""
	case "lastTransitionTime", "Last Transition Time", "lastUpdateTime", "lastProbeTime", "lastHeartbeatTime":
		return true
	case "containerID", "Container ID":
		return hasValue
	case "State", "Status":
		isUnwell := slices.Contains([]string{"Waiting", "Terminated", "Pending", "Failed"}, value)
		return hasValue && isUnwell || key == "Status" && rest == ""
	case "type", "message", "reason", "status":
		return isItem && hasValue || key == "status" && rest == ""
	}
	return false
}

func parseKey(line string) *node {
	body := strings.TrimLeft(line, " \t")
	n := &node{indent: len(line) - len(body)}
	if rest, isItem := strings.CutPrefix(body, "- "); isItem {
		body, n.indent, n.startsItem = strings.TrimLeft(rest, " "), n.indent+2, true
	}
	n.value = strings.TrimSpace(body)
	const longestKey = 80
	if m := keyLine().FindStringSubmatch(n.value[:min(len(n.value), longestKey)]); m != nil {
		n.label, n.key = m[1], strings.ToLower(strings.ReplaceAll(m[1], " ", ""))
		n.value = strings.TrimSpace(n.value[len(m[1])+1:])
	}
	return n
}

// add reports whether the line belongs to the outline.
func (o *outline) add(line string) bool {
	if strings.TrimSpace(line) == "" || isElision(line) {
		o.afterBlank = true
		return true
	}
	if body := strings.TrimSpace(line); o.ofRows {
		if !strings.HasPrefix(body, "----") && !conditionRow().MatchString(body) {
			return false
		}
		line = " " + body
	}
	n, last := parseKey(line), &node{}
	if len(o.open) > 0 {
		last = o.open[len(o.open)-1]
	} else {
		o.margin = n.indent
	}
	o.indentIntoItem(n, last)
	atMargin := n.indent <= o.margin
	// A description prints a message's later lines at the margin.
	breaksOut := atMargin && !o.afterBlank && !n.startsItem && last.indent > o.margin && !slices.Contains(afterText, n.key)
	// A paste that has lost its indentation shows only by its quotes or its keys where a text goes on.
	endsText := n.startsItem || slices.Contains(afterText, n.key) || slices.Contains(conditionKeys, n.key)
	isFlatText := !endsText && (hasOpenQuote(last.value) || o.flatItems > 0 && !o.afterBlank)
	switch {
	case len(o.lines) >= longestOutline, o.startsAnother(n):
		return false
	case slices.Contains(textKeys, last.key) && (n.indent > last.indent && !n.startsItem || breaksOut || isFlatText):
		if len(last.value) < longestRow {
			last.value = strings.TrimSpace(last.value + " " + strings.TrimSpace(line))
		}
	case atMargin && n.key == "" && !n.startsItem:
		return false
	default:
		o.place(n)
	}
	o.lines, o.afterBlank = append(o.lines, line), false
	return true
}

// conditionKeys are those of a condition.
var conditionKeys = []string{
	"lastheartbeattime", "lastprobetime", "lasttransitiontime", "lastupdatetime", "message", "observedgeneration", "reason", "status", "type",
}

// indentIntoItem mends a list of conditions that has lost its indentation, which
// shows by a condition's second key standing no deeper than its dash.
func (o *outline) indentIntoItem(n, last *node) {
	if !n.startsItem && slices.Contains(conditionKeys, n.key) {
		if last.startsItem && slices.Contains(conditionKeys, last.key) && n.indent < last.indent {
			o.flatItems = last.indent
		}
		n.indent = max(n.indent, o.flatItems)
	}
}

func hasOpenQuote(value string) bool {
	return value != "" && (value[0] == '\'' || value[0] == '"') && value[len(value)-1] != value[0]
}

func (o *outline) startsAnother(n *node) bool {
	isFirstKey := n.label == "Name" || n.label == "apiVersion" || n.label == "kind"
	return isFirstKey && n.indent <= o.margin && o.root.child(n.key).key != ""
}

func (o *outline) place(n *node) {
	for len(o.open) > 0 && o.open[len(o.open)-1].indent >= n.indent {
		o.open = o.open[:len(o.open)-1]
	}
	parent := &o.root
	if len(o.open) > 0 {
		parent = o.open[len(o.open)-1]
	}
	parent.children, o.open = append(parent.children, n), append(o.open, n)
}

func parseOutline(text string) *node {
	var o outline
	for line := range strings.Lines(text) {
		o.add(strings.TrimSuffix(line, "\n"))
	}
	return &o.root
}
