package rules

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/timeline"
)

// normalTrouble are the reasons of events that tell of a problem, though their type is Normal.
// The kubelet's "Back-off pulling image" is the only one of a failed pull that goes on repeating.
var normalTrouble = []string{"BackOff", "RequirementsNotMet", "FailedBinding"}

// aboutEndedPods are the words of warnings about a pod that has already ended.
var aboutEndedPods = []string{schedulerSkips, `" not registered`}

// track is one problem of one object or container.
type track struct {
	// events are in order of last occurrence. There are none if only a pod's status shows the problem.
	events []*facts.Event
	// count is the sum of their counts.
	count int
	// current is the pod's own status, if that shows the problem too.
	current *facts.Event
	// crashed is the container that the status says is crashing, or nil.
	crashed *facts.Container
}

func (t *track) latest() *facts.Event { return t.events[len(t.events)-1] }

func (t *track) last() time.Time { return t.latest().Last }

func (t *track) first() time.Time {
	if len(t.events) == 0 {
		return t.current.First
	}
	return slices.MinFunc(t.events, func(a, b *facts.Event) int { return a.First.Compare(b.First) }).First
}

// most is the greatest count of any one of the events.
func (t *track) most() int32 {
	return slices.MaxFunc(t.events, func(a, b *facts.Event) int { return cmp.Compare(a.Count, b.Count) }).Count
}

func (t *track) lasted() time.Duration { return t.last().Sub(t.first()) }

type trackKey struct {
	problem int
	facts.Ref
	// detail is the container, or for a warning without a rule its reason.
	detail string
}

func eventRules() (rules []rule) {
	for i, p := range problems {
		rules = append(rules, rule{
			code: p.code, remedy: p.remedy, causes: p.causes, blame: timeline.BlameUnknown,
			find: func(s *scene) []hit { return s.findProblem(i) },
		})
	}
	return rules
}

func problemOf(e *facts.Event) int {
	return slices.IndexFunc(problems, func(p problem) bool {
		return p.takesAnyWarning() || slices.Contains(p.reasons, e.Reason) && (p.words == nil || hasAny(e.Message, p.words...))
	})
}

// trackProblems groups the warnings that no earlier rule accounts for, and what
// pods' statuses say.
func (s *scene) trackProblems() [][]*track {
	tracks := make([][]*track, len(problems))
	// The index holds hashes, which take a fifth of the memory of the keys.
	index, seed := map[uint64]*track{}, maphash.MakeSeed()
	trackOf := func(e *facts.Event) *track {
		k := trackKey{problemOf(e), e.Ref, e.Container}
		if problems[k.problem].takesAnyWarning() {
			k.detail = e.Reason
		}
		own, ofWholePod := maphash.Comparable(seed, k), maphash.Comparable(seed, trackKey{k.problem, k.Ref, ""})
		t := cmp.Or(index[ofWholePod], index[own])
		if t == nil {
			t = new(track)
			index[own], tracks[k.problem] = t, append(tracks[k.problem], t)
		}
		return t
	}
	for _, e := range s.Events {
		isTrouble := e.Warning || slices.Contains(normalTrouble, e.Reason)
		if !isTrouble || s.reported[e] || s.duringSwap(e) || hasAny(e.Message, aboutEndedPods...) {
			continue
		}
		failedToStart := e.Reason == "Failed" && !hasAny(e.Message, "ImagePull", "pull image")
		if failedToStart || strings.HasPrefix(e.Message, "Liveness probe failed") {
			s.lastFailures[e.Ref] = e
		}
		t := trackOf(e)
		t.events, t.count = append(t.events, e), t.count+int(e.Count)
	}
	for _, pod := range s.Pods {
		status := func(container, reason, message string) *track {
			e := &facts.Event{
				Ref: podRef(pod), Container: container,
				Reason: reason, Message: strings.TrimSuffix(reason+": "+message, ": "), File: pod.File, First: pod.Seen, Last: pod.Seen,
			}
			t := trackOf(e)
			t.current = e
			return t
		}
		if c := pod.Condition("PodScheduled"); c.Reason == "Unschedulable" {
			status("", c.Reason, c.Message)
		}
		for _, c := range pod.Containers {
			if c.Reason != "" && !problems[problemOf(&facts.Event{Reason: c.Reason, Message: c.Reason})].takesAnyWarning() {
				status(c.Key[strings.LastIndexByte(c.Key, '/')+1:], c.Reason, c.Message).crashed = &c
			}
		}
	}
	return tracks
}

func (s *scene) findProblem(i int) (hits []hit) {
	if s.tracks == nil {
		s.tracks = s.trackProblems()
	}
	tracks := s.tracks[i]
	// A finding shows only the first of its hits, so the rest are merely counted in the last that is kept.
	type rank struct {
		severity Severity
		explains int
	}
	kept := map[rank][]int{}
	slices.SortStableFunc(tracks, func(a, b *track) int { return cmp.Compare(b.count, a.count) })
	for _, t := range tracks {
		severity, outcome := s.outcomeOf(problems[i], t)
		if severity == noise {
			continue
		}
		e := t.clearest()
		// The operators answer for OpenShift's own pods, unless a pod's status says otherwise.
		isLeftToOperators := s.operatorsWell && isPlatform(e) && t.current == nil
		if isLeftToOperators || s.installing() {
			severity = min(severity, Warning)
		}
		for _, e := range t.events {
			s.reported[e] = true
		}
		if hasStatus := s.history.pods[e.Ref] != nil; hasStatus && (t.current != nil || severity == Error) {
			s.explained[e.Ref] = true
		}
		h := hit{severity: severity, title: fmt.Sprintf(problems[i].title, cmp.Or(e.Name, "an object")) + outcome}
		s.addDetails(&h, problems[i], t, e)
		r := rank{severity, len(h.explains)}
		if places := kept[r]; len(places) == maxEvidence {
			hits[places[maxEvidence-1]].more++
		} else {
			kept[r], hits = append(places, len(hits)), append(hits, h)
		}
	}
	// The finding takes its title and its place from the first.
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(len(b.explains), len(a.explains)) })
	return hits
}

// addDetails gives the hit of a track its evidence, of which e is the clearest, its symptoms and its blame.
func (s *scene) addDetails(h *hit, p problem, t *track, e *facts.Event) {
	h.evidence, h.explains = []Evidence{fromEvent(e)}, s.explainedBy(e)
	if isPlatform(e) {
		h.blame = timeline.BlameInfrastructure
	}
	if why := s.lastFailures[e.Ref]; why != nil && p.cycles && !why.Last.Before(t.first().Add(-longSilence)) {
		h.evidence, s.reported[why] = append([]Evidence{fromEvent(why)}, h.evidence...), true
	}
	if c := t.crashed; c != nil && c.LastExit != "" {
		s.addLastExit(h, t.current, c)
	}
}

// addLastExit shows how a crashing container last ended, and puts first what says why.
func (s *scene) addLastExit(h *hit, pod *facts.Event, c *facts.Container) {
	ofPod := func(file, message string) []Evidence {
		return []Evidence{{File: file, Object: pod.Path(), Message: message}}
	}
	exit := ofPod(pod.File, fmt.Sprintf("restarted %d times; last: %s", c.Restarts, c.LastExit))
	switch words, wroteLog := s.LastWords[c.Key]; {
	case strings.HasPrefix(c.LastExit, "OOMKilled"):
		h.title, h.remedy = h.title+", for lack of memory", "Raise the container's memory limit, or find what makes it grow."
		h.evidence = slices.Concat(exit, h.evidence)
	case c.LastMessage != "":
		h.evidence = slices.Concat(ofPod(pod.File, c.LastMessage), h.evidence, exit)
	case wroteLog:
		h.evidence = slices.Concat(ofPod(words.File, words.Text), h.evidence, exit)
	default:
		h.evidence = slices.Concat(h.evidence, exit)
	}
}

// networkPods are the starts of the names of those without which a node is not Ready.
var networkPods = []string{"ovnkube-", "sdn-", "ovs-", "multus-", "calico-node-", "cilium-"}

// explainedBy lists the findings that a failure of this pod is the cause of.
func (s *scene) explainedBy(e *facts.Event) []string {
	if slices.ContainsFunc(networkPods, func(start string) bool { return strings.HasPrefix(e.Name, start) }) {
		return []string{codeNode, codeOperator, "pod-network"}
	}
	name := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(e.Namespace, "openshift-"), "cluster-"), "-operator")
	if o := s.operator(name); o != nil && !o.Well() && isPlatform(e) && s.operatorCauses()[o] == "" {
		return []string{codeOperator}
	}
	return nil
}

// clearest is the event that says most. The kubelet follows a cause with
// several that only name the state.
func (t *track) clearest() *facts.Event {
	if len(t.events) == 0 {
		return t.current
	}
	weight := func(e *facts.Event) int {
		if e.Message == "" || hasAny(e.Message, "Error: ErrImage", "Error: ImagePull", "Back-off pulling", "Unable to attach or mount") {
			return 0
		}
		return 1
	}
	return slices.MaxFunc(t.events, func(a, b *facts.Event) int { return cmp.Or(cmp.Compare(weight(a), weight(b)), a.Last.Compare(b.Last)) })
}

// isPlatform reports whether e is about OpenShift's own pods, which fail and
// retry all through an install.
func isPlatform(e *facts.Event) bool { return strings.HasPrefix(e.Namespace, "openshift-") }

// uncounted reports whether the events are rows of a table that gives neither
// their number nor their first time.
func (t *track) uncounted() bool { return facts.IsAge(t.last()) && t.most() == 1 }
