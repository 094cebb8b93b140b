package facts

import (
	"cmp"
	"hash/maphash"
	"iter"
	"math"
	"slices"
	"strings"
	"time"
)

// stepReasons are what every pod goes through, and so most of a cluster's events.
var stepReasons = []string{"Scheduled", "AddedInterface", "Pulling", "Pulled", "Created", "Started", "Killing"}

// soughtReasons are those of the Normal events that a rule or the timeline looks
// for among all events. Past manyEvents, an event of any other reason counts as a step.
var soughtReasons = []string{
	"SuccessfulDelete", "FailedScheduling", "NodeNotReady", "LeaderElection", "CreatedSCCRanges", "OperatorStatusChanged",
}

// isStep reports whether an event of the log is routine, and matters only for what it
// says of a warning about the same object. An installer pod's steps date a rollout.
func (l EventLog) isStep(p *PackedEvent) bool {
	switch {
	case p.warning, p.subject.kind == "node", strings.HasPrefix(p.subject.name, "installer-"):
		return false
	case len(l) > manyEvents:
		return !slices.Contains(soughtReasons, p.wording.reason)
	}
	return p.subject.kind == "pod" && slices.Contains(stepReasons, p.wording.reason)
}

// EachStep unpacks, one at a time, the events that Fold leaves out.
func (l EventLog) EachStep() iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		for _, p := range l {
			if l.isStep(p) && !yield(p.Unpack()) {
				return
			}
		}
	}
}

// manyEvents is the number of events past which more of them count as steps, and that of
// the others past which repeats are folded. Unpacked, so many take some 30 MiB.
const manyEvents = 100_000

// namingReasons are those of events whose message names another object, in which
// a digit matters.
var namingReasons = []string{"SuccessfulDelete", "LeaderElection"}

// Fold unpacks the events of a settled log that are not steps. Past manyEvents, those
// that say the same of one object, but for their numbers, become the last of them.
func (l EventLog) Fold() []*Event {
	listed := 0
	for _, p := range l {
		if !l.isStep(p) {
			listed++
		}
	}
	var events []*Event
	latest := map[uint64]*Event{}
	for _, p := range slices.Backward(l) {
		switch {
		case l.isStep(p):
			continue
		case listed <= manyEvents || slices.Contains(namingReasons, p.wording.reason):
			events = append(events, p.Unpack())
		default:
			gist := p.gist()
			if later := latest[gist]; later != nil {
				later.absorb(p)
				continue
			}
			latest[gist] = p.Unpack()
			events = append(events, latest[gist])
		}
	}
	slices.Reverse(events)
	return events
}

// gist is a hash of all but the event's times and the digits in its message.
func (p *PackedEvent) gist() uint64 {
	words := strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, p.wording.message)
	return maphash.Comparable(seed, struct {
		place
		name, reason, words string
		warning             bool
	}{*p.subject.place, p.subject.name, p.wording.reason, words, p.warning})
}

func (e *Event) absorb(earlier *PackedEvent) {
	e.Folded++
	e.Count = int32(min(int64(e.Count)+int64(earlier.count), math.MaxInt32))
	e.First = time.UnixMicro(min(e.First.UnixMicro(), earlier.first)).UTC()
}

// Steps finds the routine events of an object, which Fold leaves out.
type Steps struct {
	log EventLog
	// index is in order of pod, and then of time.
	index []stepEntry
}

// stepEntry has part of the hash of a step's pod, and its place in the log.
type stepEntry struct{ pod, at uint32 }

// Steps indexes a settled log.
func (l EventLog) Steps() Steps {
	s := Steps{log: l}
	for i, p := range l {
		if l.isStep(p) {
			s.index = append(s.index, stepEntry{uint32(p.subject.hash), uint32(i)})
		}
	}
	slices.SortFunc(s.index, func(a, b stepEntry) int {
		return cmp.Compare(uint64(a.pod)<<32|uint64(a.at), uint64(b.pod)<<32|uint64(b.at))
	})
	return s
}

// Of lists the pod's steps, oldest first. Of very many it gives the last.
func (s Steps) Of(pod Ref) (steps EventLog) {
	const most = 200
	hash := uint32(maphash.Comparable(seed, pod))
	end, _ := slices.BinarySearchFunc(s.index, uint64(hash)+1, func(e stepEntry, next uint64) int { return cmp.Compare(uint64(e.pod), next) })
	for i := end - 1; i >= 0 && s.index[i].pod == hash && len(steps) < most; i-- {
		if p := s.log[s.index[i].at]; p.subject.ref() == pod {
			steps = append(steps, p)
		}
	}
	slices.Reverse(steps)
	return steps
}
