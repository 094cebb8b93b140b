package facts

import (
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/health"
)

// Resource is the state of an object of any kind, whether a table, a description,
// YAML or JSON gave it. What the state means is left to the rules.
type Resource struct {
	// Ref has Kind as the API spells it, if the kind is known. Name may be empty.
	Ref
	File string
	// Line is where a text gave it, and Lines how many it took.
	Line, Lines int
	// Known means that explain knows the kind.
	Known bool
	// State is the phase, or whatever else the kind sums itself up by.
	State, Reason, Message string
	// Have of Want replicas or containers are ready, if Counted.
	Have, Want int
	Counted    bool
	Conditions []health.Condition
	// Created counts back from Listed if a table gave it. Seen is the latest time in the object.
	Created, Seen time.Time
	// Pod is set for a pod.
	Pod *Pod
}

// Short reports whether fewer are ready than are wanted.
func (r *Resource) Short() bool { return r.Have < r.Want }

// The kinds of Resource that are no object, but a Message.
const (
	// KindError is an error that a program printed. Its Name is the program's.
	KindError = "Error"
	// KindLog is a line of text that one of the user's rules asked for.
	KindLog = "Log"
	// KindEvent is an event, as rules see it.
	KindEvent = "Event"
)

// StateLastWords is the state of an error with which its file, or its program, ends.
const StateLastWords = "Last"

// IsKind reports whether name is kind, as the API or `oc get` spells it.
func IsKind(name, kind string) bool {
	name, _, _ = strings.Cut(name, ".")
	if len(name) < len(kind) || !strings.EqualFold(name[:len(kind)], kind) {
		return false
	}
	ending := name[len(kind):]
	return ending == "" || ending == "s" || ending == "es"
}
