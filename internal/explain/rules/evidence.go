package rules

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/text"
)

// Evidence is a place in the input.
type Evidence struct {
	File string    `json:"file"`
	At   time.Time `json:"at,omitzero"`
	// Estimated marks a time that was inferred.
	Estimated bool `json:"estimated,omitempty"`
	// Age stands in for At where a table gives no clock.
	Age     string `json:"age,omitempty"`
	Object  string `json:"object,omitempty"`
	Message string `json:"message"`
	// Count is how often an event occurred.
	Count int `json:"count,omitempty"`

	// uncut is the message as it was read.
	uncut string
}

// Whole is the message with its lines, however long it is.
func (e Evidence) Whole() string { return CleanWhole(cmp.Or(e.uncut, e.Message)) }

// Quotes reports whether the evidence is of the event's time, file and object. It does not compare messages.
func (e Evidence) Quotes(event *facts.Event) bool {
	other := fromEvent(event)
	isOfObject := e.Object == "" || e.Object == other.Object
	return isOfObject && e.File == other.File && e.At.Equal(other.At) && e.Age == other.Age
}

// When is the time of day or the age, if there is one.
func (e Evidence) When() string {
	switch {
	case e.Age != "":
		return e.Age + " ago"
	case e.At.IsZero():
		return ""
	case e.Estimated:
		return "~" + e.At.Format(time.TimeOnly)
	}
	return e.At.Format(time.TimeOnly)
}

func (e Evidence) String() string {
	message := e.Message
	if e.Object != "" {
		message = e.Object + ": " + message
	}
	return fmt.Sprintf("%s (%s)", message, strings.TrimSpace(e.File+" "+e.When()))
}

func (e Evidence) clean() Evidence {
	e.uncut = cmp.Or(e.uncut, e.Message)
	e.File, e.Object, e.Message = Clean(e.File), Clean(e.Object), Clean(e.Message)
	return e
}

func evidence(file string, at time.Time, object, message string) Evidence {
	e := Evidence{File: file, At: at, Object: object, Message: message}
	if facts.IsAge(at) {
		e.At = time.Time{}
		// A row that has no age of its own is dated by its table.
		if at.Before(facts.Listed) {
			e.Age = text.Duration(facts.Listed.Sub(at))
		}
	}
	return e
}

func fromNote(n facts.Note) Evidence { return evidence(n.File, n.At, "", reasonFirst(n.Text)) }

func fromEvent(e *facts.Event) Evidence {
	found := evidence(e.File, e.Last, e.Path(), e.Message)
	found.Count = int(e.Count)
	return found
}

// ocmReply is how OCM's Go client words a refusal, up to its reason.
var ocmReply = pattern(`^.*status is \d+, identifier is '\d+', code is '([\w-]+)'.*? operation identifier is '([^']*)': (.+)$`)

// reasonFirst moves the reason for a refusal of OCM's to the start, where one screen shows it.
func reasonFirst(message string) string {
	if !strings.Contains(message, "operation identifier is") {
		return message
	}
	return ocmReply().ReplaceAllString(message, "$3 ($1, operation $2)")
}
