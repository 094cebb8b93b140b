package rules

import (
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// This file tells whether a problem still stands where the input ends, or what became of it.

const (
	// longSilence is a silence that shows a problem to be over. The kubelet retries,
	// and reports again, at least every five minutes.
	longSilence = 12 * time.Minute
	// manyRepeats is a number of repeats that no passing trouble reaches.
	manyRepeats = 20
	// fewRepeats is a number that a slow start may reach.
	fewRepeats = 5
)

// outcomeOf says how much a track matters, and words what became of it. A problem
// that stands has its full severity. One that is over is a warning if it ended
// without a recovery or was long in ending, and otherwise noise.
func (s *scene) outcomeOf(p problem, t *track) (Severity, string) {
	if t.current != nil {
		return Error, ""
	}
	e := t.latest()
	isMostlyNoise := p.patience > 0
	isShownUnwell := s.history.pods[e.Ref] != nil || s.statusOf(e.Ref) == meansError
	switch {
	case s.inStartUp(t.last()):
		return noise, ""
	case p.momentary:
		return p.worst, ""
	case isMostlyNoise && s.standsOnWorkload(p, t):
		// A container may fail its first few probes.
		if isFirstFew := !p.takesAnyWarning() && t.most() < fewRepeats && s.history.pods[e.Ref] == nil; isFirstFew {
			s.workUnderWay = true
			return Warning, ""
		}
		return Error, ""
	case t.lasted() < p.patience, isMostlyNoise && t.most() < manyRepeats:
		return noise, ""
	case s.recovered(p, t):
		return s.outcomeOfRecovered(p, t)
	case isShownUnwell && facts.IsAge(t.last()):
		return p.worst, ""
	}
	if end, over := s.ended(p, t); over {
		return s.outcomeOfEnded(p, t, end)
	}
	return s.severityOfStanding(p, t), ""
}

func (s *scene) outcomeOfRecovered(p problem, t *track) (Severity, string) {
	e := t.latest()
	isBetweenCrashes := p.cycles && t.count >= fewRepeats && s.history.now(e).Sub(t.last()) < 2*time.Minute
	switch {
	case isBetweenCrashes && !isPlatform(e):
		s.workUnderWay = true
		return Warning, ", though it runs just now"
	case t.lasted() < longSilence, t.count < manyRepeats:
		return noise, ""
	}
	return Warning, ", since recovered"
}

// outcomeOfEnded is for a problem that stopped at end with no sign of a recovery.
func (s *scene) outcomeOfEnded(p problem, t *track, end time.Time) (Severity, string) {
	lasted := end.Sub(t.first())
	wasLong := lasted >= 3*time.Minute && (p.reportedOnce || t.count >= 3)
	wasFrequent := lasted >= time.Minute && t.count >= manyRepeats/2
	fellSilent := facts.IsAge(t.last()) && !s.isGone(t.latest().Ref, t.last())
	s.warningFellSilent = s.warningFellSilent || fellSilent
	if wasLong || wasFrequent || fellSilent {
		return Warning, ", last seen " + clock("at", end)
	}
	return noise, ""
}

// severityOfStanding spares a problem that is so new that it may yet pass.
func (s *scene) severityOfStanding(p problem, t *track) Severity {
	e := t.latest()
	now, lasted := s.history.now(e), t.lasted()
	if p.reportedOnce {
		lasted = now.Sub(t.first())
	}
	isPlatformRetrying := isPlatform(e) && lasted < stuckAfter && !t.uncounted()
	hasJustBegun := now.Sub(s.onset(t)) < time.Minute && t.count < 3
	if !isPlatformRetrying && !hasJustBegun {
		return p.worst
	}
	// Any list of event objects ends with some of the platform's pods retrying.
	if isRoutine := isPlatform(e) && !facts.IsAge(t.last()); !isRoutine && !s.operatorsWell {
		s.workUnderWay = true
	}
	return Warning
}

// standsOnWorkload reports whether a warning that is mostly noise is the last word on one of the user's objects.
func (s *scene) standsOnWorkload(p problem, t *track) bool {
	e := t.latest()
	// In a list of objects the newest warning always looks present, so there it must have recurred.
	hasRecurred := p.takesAnyWarning() && t.most() >= 3
	isMerelyNewest := !facts.IsAge(t.last()) && !hasRecurred && s.history.pods[e.Ref] == nil && !s.history.onlyWarnings
	isWorkload := !isPlatform(e) && e.Kind != "node"
	if !isWorkload || isMerelyNewest || s.operatorsWell || s.recovered(p, t) || s.history.hasNormalSince(e.Ref, t.last()) {
		return false
	}
	_, over := s.ended(p, t)
	return !over || s.history.onlyWarnings && facts.IsAge(t.last())
}

// onset is when a problem may have begun. A table shows only the last of a
// warning's repeats, so it is as old as its object's other events, or of any age.
func (s *scene) onset(t *track) time.Time {
	e := t.latest()
	if !t.uncounted() {
		return t.first()
	}
	if !s.history.hasNormalSince(e.Ref, time.Time{}) {
		return time.Time{}
	}
	return s.history.began(e.Ref, t.first())
}

func (s *scene) recovered(p problem, t *track) bool {
	e := t.latest()
	if pod := s.history.pods[e.Ref]; pod != nil && (pod.Is("Ready", "True") || pod.Phase == "Succeeded") {
		return true
	}
	if s.statusOf(e.Ref) == meansHealthy && e.Kind != "pod" && len(p.clearedBy) > 0 {
		return true
	}
	cleared := s.history.latestOf(e.Ref, e.Container, p.clearedBy)
	if cleared == nil || cleared.Last.Before(t.last()) || !strings.Contains(cleared.Message, p.clearedWords) {
		return false
	}
	if p.cycles && s.history.now(e).Sub(t.last()) < longSilence {
		// A table's ages are too coarse to order two events of one minute.
		return t.count < manyRepeats && (!facts.IsAge(t.last()) || cleared.Last.After(t.last()))
	}
	return true
}

// ended reports whether, and when, a problem stopped because its pod went or its
// events did.
func (s *scene) ended(p problem, t *track) (time.Time, bool) {
	e, h := t.latest(), s.history
	if deleted, ok := h.deleted[e.Ref]; ok {
		if p.reportedOnce || deleted.Before(t.last()) {
			return deleted, true
		}
		return t.last(), true
	}
	// Retries slow down as a problem ages, so a young one is soon missed.
	silence := longSilence
	switch lasted := t.lasted(); {
	case p.reportedOnce:
		// The scheduler writes a long series down only every half hour.
		silence = max(longSilence, min(lasted, 35*time.Minute))
	case !t.uncounted():
		silence = min(longSilence, 3*time.Minute+2*lasted)
	}
	// Where a recovery would show, silence does not end a problem that is reported only once.
	silenceCounts := !p.reportedOnce || h.onlyWarnings && !s.Described
	return t.last(), s.isGone(e.Ref, t.last()) || silenceCounts && h.now(e).Sub(t.last()) > silence
}

// isGone reports whether a pod was deleted or stopped after its last warning.
func (s *scene) isGone(about facts.Ref, last time.Time) bool {
	h := s.history
	_, deleted := h.deleted[about]
	isUnlisted := about.Kind == "pod" && h.listed[about.Namespace] && h.pods[about] == nil
	killing := h.latest(about, "Killing")
	wasStopped := killing != nil && !killing.Last.Before(last) && strings.HasPrefix(killing.Message, "Stopping container")
	return deleted || isUnlisted || wasStopped
}
