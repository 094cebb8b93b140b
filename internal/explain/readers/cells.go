package readers

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/health"
)

// This file says what the cells of a row tell of their object.

// cells is a row, by heading.
type cells map[string]string

func (c cells) first(headings ...string) string {
	for _, h := range headings {
		if value := c[h]; value != "" && value != "<none>" {
			return value
		}
	}
	return ""
}

func (t *textReader) addRow(from *table, row cells) {
	prefix, name, prefixed := strings.Cut(cmp.Or(row["NAME"], row["ID"]), "/")
	k, kindName := from.kind, prefix
	if !prefixed {
		name, kindName = prefix, from.command.kind
	}
	// Another API's kind may have the same name, so the headings decide first.
	if named := kindNamed(kindName); k == nil || named != nil && named.Kind != k.Kind && len(named.Columns) == 0 {
		k = named
	}
	r := &facts.Resource{
		Ref:    facts.Ref{Namespace: cmp.Or(row["NAMESPACE"], from.command.namespace), Kind: kindName, Name: name},
		State:  row.first("STATUS", "PHASE", "STATE", "CONDITION", "PROGRESS", "HEALTH", "CURRENT STATE"),
		Reason: row.first("REASON"), Message: row.first("MESSAGE"), File: t.file, Line: t.lineNumber, Lines: 1, Seen: facts.Listed,
	}
	if age, ok := parseAge(row["AGE"]); ok {
		r.Created = facts.Listed.Add(-age)
	}
	for _, c := range from.columns {
		if status := conditionStatus(row[c.heading]); status != "" {
			r.Conditions = append(r.Conditions, health.Condition{Type: titled(c.heading), Status: status, Message: r.Message})
		}
	}
	r.Have, r.Want, r.Counted = countsOf(k, row)
	if k != nil {
		r.Kind, r.Known = k.Kind, true
	} else {
		r.State = cmp.Or(failingCell(from.columns, row), r.State)
	}
	switch hasOnlyNameAndAge := len(from.columns) == 2 && row["AGE"] != ""; {
	case k.isSilent(), hasOnlyNameAndAge:
		return
	case r.Kind == facts.KindEvent:
		t.addEventCells(r, row)
		return
	case r.Kind == "Pod":
		podFromRow(r, row["RESTARTS"])
	case r.Kind == "Service" && row["EXTERNAL-IP"] == "<pending>":
		r.State = "Pending"
	case r.Kind == "CertificateSigningRequest":
		r.Message = row["REQUESTOR"]
	}
	from.rows = append(from.rows, r)
	t.keep(r)
}

var failureWord = pattern(`^(?:\w*(?:Failed|Failure|Error|BackOff)|Degraded|Unhealthy)$`)

// failingCell finds a failure in any column, for a kind whose columns are not known.
func failingCell(columns []column, row cells) string {
	for _, c := range columns {
		if failureWord().MatchString(row[c.heading]) {
			return row[c.heading]
		}
	}
	return ""
}

func titled(heading string) string { return heading[:1] + strings.ToLower(heading[1:]) }

// countsOf reads "2/3" in a column of what is ready, or else the kind's two columns.
func countsOf(k *kind, row cells) (have, want int, counted bool) {
	ready, wanted := row.first("READY", "REPLICAS"), ""
	if k != nil && !strings.Contains(ready, "/") {
		ready, wanted = row[k.Have], row[k.Want]
		if wanted == "" && row["AUTOSCALING"] == "True" {
			// An autoscaled NodePool shows no desired count.
			wanted = ready
		}
	}
	if before, after, ok := strings.Cut(ready, "/"); ok {
		// An autoscaled pool wants a range, of which the start must be met.
		ready = before
		wanted, _, _ = strings.Cut(after, "-")
	}
	have, _ = strconv.Atoi(ready) // An empty cell is none.
	want, err := strconv.Atoi(wanted)
	return have, want, err == nil
}

var recentRestarts = pattern(`^(\d+) \((\S+) ago\)`)

// podFromRow makes the status of a pod from the one word that a table gives.
func podFromRow(r *facts.Resource, restarts string) {
	// A container that crashes every few minutes is mostly listed as Running.
	const often, lately = 5, 10 * time.Minute
	if m := recentRestarts().FindStringSubmatch(restarts); m != nil && (r.State == "Running" || r.State == "Error") {
		if ago, _ := parseAge(m[2]); number(m[1]) >= often && ago < lately {
			r.State, r.Message = "CrashLoopBackOff", "listed as "+r.State+", with "+restarts+" restarts"
		}
	}
	r.Pod = &facts.Pod{Object: facts.Object{File: r.File, Created: r.Created, Seen: r.Seen}, Namespace: r.Namespace, Phase: r.State}
	r.Pod.Name = r.Name
	r.Pod.Containers = []facts.Container{{
		Key: r.Namespace + "/" + r.Name + "/", Reason: strings.TrimPrefix(r.State, "Init:"), Message: r.Message,
	}}
	if r.State == "Running" && !r.Short() || r.State == "Completed" {
		r.Pod.Conditions = []health.Condition{{Type: "Ready", Status: "True"}}
	}
}

// addEventCells reads an event from a table of kubectl before 1.14, or of custom columns.
func (t *textReader) addEventCells(r *facts.Resource, row cells) {
	last, _ := parseAge(row.first("LAST SEEN", "LASTSEEN", "AGE"))
	first, _ := parseAge(row.first("FIRST SEEN", "FIRSTSEEN"))
	// An event is named for its object, and then a dot.
	name, _, _ := strings.Cut(r.Name, ".1")
	about := facts.Ref{Namespace: r.Namespace, Kind: strings.ToLower(row["KIND"]), Name: name}
	t.addEventRow(about, row["TYPE"], r.Reason, r.Message, occurrences{last, max(first, last), max(number(row["COUNT"]), 1)})
}
