package facts

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// PackedEvent is an Event in 48 bytes. It shares its object and its words with
// the events that have the same.
type PackedEvent struct {
	id      uint64
	subject *subject
	wording *wording
	// first and last are Unix microseconds, the finest time that the API keeps.
	first, last int64
	count       int32
	warning     bool
}

// subject is what an event is about, and where it was found.
type subject struct {
	*place
	name string
	// hash is that of its Ref.
	hash uint64
}

// place is what many subjects have in common.
type place struct{ namespace, kind, container, file string }

func (s *subject) ref() Ref { return Ref{s.namespace, s.kind, s.name} }

// wording is what an event says. A Normal event's message is kept without the name of
// its object, so that the same words about many objects are kept once. A warning's is
// kept whole, since every warning is unpacked, and then needs no copy.
type wording struct {
	reason, message string
	// nameAt is where the name belongs in message, or -1.
	nameAt int
}

// Packer packs events, and is safe for concurrent use. It remembers one subject
// and one wording for each hash, so that its own size is fixed: what it has
// forgotten is merely kept twice.
type Packer struct {
	subjects [1 << 16]atomic.Pointer[subject]
	wordings [1 << 15]atomic.Pointer[wording]
	places   [1 << 12]atomic.Pointer[place]
	// words are namespaces, kinds, containers and reasons, of which there are few.
	words [1 << 11]atomic.Pointer[string]
}

var seed = maphash.MakeSeed()

// Pack copies the texts that it keeps, which may thus be parts of a large buffer. The id is a
// hash of what identifies the event.
func (p *Packer) Pack(id uint64, e *Event) *PackedEvent {
	return &PackedEvent{
		id: id, subject: p.subject(e), wording: p.wording(e),
		first: e.First.UnixMicro(), last: e.Last.UnixMicro(), count: e.Count, warning: e.Warning,
	}
}

func (p *Packer) subject(e *Event) *subject {
	hash := maphash.Comparable(seed, e.Ref)
	slot := &p.subjects[(hash+maphash.String(seed, e.Container))%uint64(len(p.subjects))]
	where := place{e.Namespace, e.Kind, e.Container, e.File}
	if known := slot.Load(); known != nil && known.name == e.Name && *known.place == where {
		return known
	}
	s := &subject{p.place(where), strings.Clone(e.Name), hash}
	slot.Store(s)
	return s
}

func (p *Packer) place(wanted place) *place {
	slot := &p.places[maphash.Comparable(seed, wanted)%uint64(len(p.places))]
	if known := slot.Load(); known != nil && *known == wanted {
		return known
	}
	kept := &place{p.word(wanted.namespace), p.word(wanted.kind), p.word(wanted.container), wanted.file}
	slot.Store(kept)
	return kept
}

func (p *Packer) wording(e *Event) *wording {
	wanted := wording{e.Reason, e.Message, -1}
	if at := strings.Index(e.Message, e.Name); at >= 0 && !e.Warning {
		wanted.message, wanted.nameAt = e.Message[:at]+e.Message[at+len(e.Name):], at
	}
	slot := &p.wordings[maphash.Comparable(seed, wanted)%uint64(len(p.wordings))]
	if known := slot.Load(); known != nil && *known == wanted {
		return known
	}
	w := &wording{p.word(wanted.reason), strings.Clone(wanted.message), wanted.nameAt}
	slot.Store(w)
	return w
}

func (p *Packer) word(s string) string {
	slot := &p.words[maphash.String(seed, s)%uint64(len(p.words))]
	if known := slot.Load(); known != nil && *known == s {
		return *known
	}
	kept := strings.Clone(s)
	slot.Store(&kept)
	return kept
}

// Unpack makes the event anew.
func (p *PackedEvent) Unpack() *Event {
	message := p.wording.message
	if at := p.wording.nameAt; at >= 0 {
		message = message[:at] + p.subject.name + message[at:]
	}
	return &Event{
		Ref: p.subject.ref(), Container: p.subject.container, File: p.subject.file, Reason: p.wording.reason, Message: message,
		First: time.UnixMicro(p.first).UTC(), Last: p.Last(), Count: p.count, Warning: p.warning,
	}
}

// Last is when the event last occurred.
func (p *PackedEvent) Last() time.Time { return time.UnixMicro(p.last).UTC() }

// File is where the event was found.
func (p *PackedEvent) File() string { return p.subject.file }

// Reason is the event's reason.
func (p *PackedEvent) Reason() string { return p.wording.reason }

// Warning reports whether the event is one.
func (p *PackedEvent) Warning() bool { return p.warning }

// EventLog is a list of packed events.
type EventLog []*PackedEvent

// Settled has each event once, as its newest copy, in order of last occurrence.
// Events of the same moment keep their order.
func (l EventLog) Settled() EventLog {
	type entry struct {
		last int64
		at   int32
	}
	entries, entryOf := make([]entry, 0, len(l)), make(map[uint64]int32, len(l))
	for i, e := range l {
		if known, seen := entryOf[e.id]; !seen {
			entryOf[e.id], entries = int32(len(entries)), append(entries, entry{e.last, int32(i)})
		} else if e.last > entries[known].last {
			entries[known] = entry{e.last, int32(i)}
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.last != b.last {
			return cmp.Compare(a.last, b.last)
		}
		return cmp.Compare(a.at, b.at)
	})
	settled := make(EventLog, len(entries))
	for i, e := range entries {
		settled[i] = l[e.at]
	}
	return settled
}

// Warnings counts them.
func (l EventLog) Warnings() (n int) {
	for _, e := range l {
		if e.warning {
			n++
		}
	}
	return n
}
