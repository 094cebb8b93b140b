package readers

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/health"
	"github.com/rosebed/rosebed/internal/timeline"
)

// builder turns objects into the facts of one part.
type builder struct {
	*part
	file  string
	texts *interner
}

func (b builder) fail(err error) { b.err = cmp.Or(b.err, err) }

// suspect notes a whole object that was not understood, and may tell of a fault.
func (b builder) suspect(reason string) {
	b.suspects = append(b.suspects, facts.Unread{File: b.file, Lines: 1, Reason: reason})
}

func (b builder) add(o *object, kind string) {
	if kind == "Event" {
		b.addEvent(o)
		return
	}
	if hasEventFields := o.Involved != (reference{}) || o.Regarding != (reference{}); hasEventFields {
		reason := fmt.Sprintf("an event whose kind is spelt %.40q", kind)
		b.Unread = append(b.Unread, facts.Unread{File: b.file, Line: o.line, Lines: max(o.lines, 1), Reason: reason})
		return
	}
	for _, c := range o.Status.Conditions {
		if c.isCut() {
			b.Unread = append(b.Unread, facts.Unread{File: b.file, Line: o.line, Lines: 1, Reason: "a condition lacks its type"})
			o.Status.Reason, o.Status.Message = cmp.Or(o.Status.Reason, c.Reason), cmp.Or(o.Status.Message, c.Message)
		}
	}
	if o.holdsAnothersStatus(kind) {
		reason := fmt.Sprintf("%.100s seems to hold part of another object's status", strings.TrimSpace(kind+" "+o.Metadata.Name))
		b.Unread = append(b.Unread, facts.Unread{File: b.file, Line: o.line, Lines: max(o.lines, 1), Reason: reason})
	}
	common := b.common(o)
	if common.Name == "" && len(common.Conditions) == 0 && !o.hasStatus() {
		return
	}
	if kind == "" {
		kind = o.guessKind(common.Conditions)
	}
	if common.Name == "" && (kind == "ClusterOperator" || kind == "Node") {
		common.Name = "(unnamed)"
	}
	switch kind {
	case "ClusterOperator":
		b.Operators = append(b.Operators, &facts.Operator{Object: common})
	case "Node":
		// OpenShift's config.openshift.io has a Node too, which is a setting.
		if o.Metadata.Name == "cluster" && len(common.Conditions) == 0 {
			return
		}
		common.ControlPlane = o.Metadata.Labels.Master != nil || o.Metadata.Labels.ControlPlane != nil
		b.Nodes = append(b.Nodes, &facts.Node{
			Object: common, Unschedulable: o.Spec.Unschedulable, UpdateError: o.Metadata.Annotations.UpdateError,
		})
	case "ClusterVersion":
		v := &facts.Version{Object: common}
		for _, h := range o.Status.History {
			v.History = append(v.History, facts.Update{
				Version: h.Version, State: h.State, Started: b.time(h.Started), Completed: b.time(h.Completed),
			})
		}
		b.Version = versionThatCounts(v, b.Version)
	default:
		if r := b.resourceOf(o, kind, common); r != nil {
			b.Resources = append(b.Resources, r)
		}
		if kind == "HostedCluster" && common.Name != "" && len(common.Conditions) > 0 {
			b.addHostedCluster(common)
		}
	}
}

func (b builder) common(o *object) facts.Object {
	common := facts.Object{File: b.file, UID: o.Metadata.UID, Created: b.time(o.Metadata.Created)}
	common.Name, common.Seen = o.Metadata.Name, common.Created
	conditions := slices.Concat(o.Status.Conditions, o.Status.Provider.Conditions)
	for _, lookup := range o.Status.BundleLookups {
		conditions = append(conditions, lookup.Conditions...)
	}
	for _, c := range conditions {
		if c.Type == "" {
			common.Seen = facts.Later(common.Seen, b.time(c.Since))
			continue
		}
		since := b.time(c.Since)
		common.Conditions = append(common.Conditions, health.Condition{
			Type: c.Type, Status: conditionStatus(c.Status), Reason: c.Reason, Message: c.Message, Since: since,
		})
		common.Seen = facts.Later(common.Seen, facts.Later(since, b.time(c.Heartbeat)))
	}
	return common
}

// conditionStatus is True, False or Unknown in the API's letter case, or else empty.
func conditionStatus(s string) string {
	for _, known := range [...]string{"True", "False", "Unknown"} {
		if len(s) == len(known) && strings.EqualFold(s, known) {
			return known
		}
	}
	return ""
}

// addHostedCluster words each condition as OCM's log does.
func (b builder) addHostedCluster(hosted facts.Object) {
	run := &facts.Run{File: b.file, Cluster: hosted.Name}
	run.AddMilestone(timeline.Milestone{Name: timeline.Created, At: hosted.Created})
	for _, c := range hosted.Conditions {
		addCondition(run, timeline.Condition{
			At: c.Since, Resource: "hostedclusters", Name: hosted.Name, Text: cmp.Or(c.Message, c.Type+" "+c.Reason),
		})
	}
	if available := hosted.Condition("Available"); available.Status == "True" {
		run.AddMilestone(timeline.Milestone{Name: timeline.ControlPlaneAvailable, At: available.Since})
		run.Status, run.StatusFile = facts.Status{State: facts.StateReady}, b.file
	}
	b.Runs = append(b.Runs, run)
}

var idSeed = maphash.MakeSeed()

func (b builder) addEvent(o *object) {
	about := cmp.Or(o.Involved, o.Regarding)
	if o.Reason == "" && o.Message == "" && o.Note == "" && about.Name == "" {
		return
	}
	_, container, _ := strings.Cut(strings.TrimSuffix(about.FieldPath, "}"), "{")
	e := &facts.Event{
		Ref:       facts.Ref{Namespace: cmp.Or(o.Metadata.Namespace, o.Namespace), Kind: strings.ToLower(about.Kind), Name: about.Name},
		Container: container, Reason: o.Reason, Message: cmp.Or(o.Message, o.Note),
		File: b.file, Count: max(o.Series.Count, o.Count, o.OldCount, 1), Warning: strings.EqualFold(strings.TrimSpace(o.Type), "Warning"),
	}
	e.First = b.time(cmp.Or(o.First, o.OldFirst, o.EventTime, o.Last, o.Metadata.Created))
	e.Last = facts.Later(e.First, b.time(cmp.Or(o.Series.Last, o.Last, o.OldLast)))
	if e.First.IsZero() {
		e.First = e.Last
	}
	id := maphash.Comparable(idSeed, [...]string{e.Namespace, o.Metadata.Name, o.Metadata.UID})
	if o.Metadata.Name == "" {
		id = maphash.Comparable(idSeed, [...]string{e.Namespace, e.Name, e.Reason, e.Message, o.First, o.Last, o.EventTime})
	}
	b.keepEvent(id, e)
}

// timeLayouts are the API's spelling, and those of YAML libraries that rewrite
// it. A time without a zone is UTC, as YAML defines.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateTime,
	"2006-01-02 15:04:05 -0700 MST",
}

func (b builder) time(s string) time.Time {
	if s == "" {
		return time.Time{}
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, s); err == nil {
			return t.UTC()
		}
	}
	b.fail(fmt.Errorf("the time %.40q is not like 2006-01-02T15:04:05Z", s))
	return time.Time{}
}

// interner makes equal strings share their memory. It copies those that are new
// to it, so that none keeps the line that it was cut from.
type interner map[string]string

func (m *interner) of(s string) string {
	if known, ok := (*m)[s]; ok {
		return known
	}
	// Starting afresh keeps the table small when few strings repeat.
	if *m == nil || len(*m) > 1<<14 {
		*m = interner{}
	}
	s = strings.Clone(s)
	(*m)[s] = s
	return s
}
