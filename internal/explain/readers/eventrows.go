package readers

import (
	"cmp"
	"hash/maphash"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// occurrences is an event's age cell: "3m" or "3m (x12 over 58m)".
type occurrences struct {
	last, first time.Duration
	count       int32
}

// occurrencesAt reads the cell at the start of words, and says how many it takes.
func occurrencesAt(words []string) (occurrences, int) {
	if len(words) == 0 {
		return occurrences{}, 0
	}
	last, ok := parseAge(words[0])
	if !ok {
		return occurrences{}, 0
	}
	if len(words) > 3 && strings.HasPrefix(words[1], "(x") && words[2] == "over" {
		first, _ := parseAge(strings.TrimSuffix(words[3], ")"))
		return occurrences{last, max(first, last), max(number(words[1][2:]), 1)}, 4
	}
	return occurrences{last, last, 1}, 1
}

func isEventType(w string) bool { return w == "Normal" || w == "Warning" }

// eventRow matches "[NAMESPACE] AGE TYPE REASON KIND/NAME", as `get events` and
// `events` print it, or "TYPE REASON AGE SOURCE", as `describe` does.
func (t *textReader) eventRow(words []string, i int) (int, func(string)) {
	if i+2 < len(words) && isEventType(words[i]) {
		seen, n := occurrencesAt(words[i+2:])
		if n == 0 || i+2+n >= len(words) {
			return 0, nil
		}
		return n + 3, func(message string) {
			t.Described = true
			t.addEventRow(cmp.Or(t.tables.described, facts.Ref{Kind: "pod", Name: t.command.name}), words[i], words[i+1], message, seen)
		}
	}
	seen, n := occurrencesAt(words[i:])
	if n == 0 || i+n+2 >= len(words) || !isEventType(words[i+n]) {
		return 0, nil
	}
	kind, name, found := strings.Cut(words[i+n+2], "/")
	if !found && !t.tables.headed {
		return 0, nil
	}
	return n + 3, func(message string) {
		about := facts.Ref{Namespace: t.command.namespace, Kind: strings.ToLower(kind), Name: name}
		if i > 0 && isName(words[i-1]) && (t.tables.namespaced || !t.tables.headed) {
			about.Namespace = words[i-1]
		}
		if t.tables.wide {
			message = wideMessage(message, &seen)
		}
		t.addEventRow(about, words[i+n], words[i+n+1], message, seen)
	}
}

var columnGap = pattern(`\s{2,}|\t`)

// wideMessage reads the end of a row of `get events -o wide`: the message, when
// it was first seen, the count and the event's name.
func wideMessage(row string, seen *occurrences) string {
	cells := columnGap().Split(strings.TrimSpace(row), -1)
	n := len(cells)
	if n < 7 {
		return row
	}
	first, _ := parseAge(cells[n-3])
	seen.first, seen.count = max(first, seen.last), max(number(cells[n-2]), 1)
	return cells[n-4]
}

func (t *textReader) addEventRow(about facts.Ref, eventType, reason, message string, seen occurrences) {
	e := &facts.Event{
		Ref: about, Reason: reason, Message: message, File: t.file,
		First: facts.Listed.Add(-seen.first), Last: facts.Listed.Add(-seen.last), Count: seen.count, Warning: eventType == "Warning",
	}
	t.lastEventAbout = about
	if t.tables.repeats == nil {
		t.tables.repeats = map[uint64]int{}
	}
	content := maphash.Comparable(idSeed, struct {
		facts.Ref
		reason, message string
		seen            occurrences
	}{e.Ref, reason, message, seen})
	t.tables.repeats[content]++
	t.keepEvent(content+uint64(t.tables.repeats[content]), e)
}
