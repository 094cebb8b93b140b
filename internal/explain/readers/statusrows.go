package readers

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/health"
)

// This file reads the rows of operators, of the cluster version and of nodes.

// operatorRow is a row of `oc get clusteroperators`.
type operatorRow struct {
	name, message string
	// status is Available, Progressing and Degraded, or empty before there are any.
	status [3]string
	// age is the time since Available changed.
	age time.Duration
}

func (r operatorRow) well() bool { return r.status[0] == "True" && r.status[2] != "True" }

func (r operatorRow) operator(file string, listed time.Time) *facts.Operator {
	o := &facts.Operator{Object: facts.Object{File: file, Seen: listed}}
	if o.Name = r.name; r.status[0] != "" {
		o.Conditions = []health.Condition{
			{Type: "Available", Status: r.status[0], Message: r.message, Since: listed.Add(-r.age)},
			{Type: "Progressing", Status: r.status[1], Message: r.message},
			{Type: "Degraded", Status: r.status[2], Message: r.message},
		}
	}
	return o
}

// statusRow matches "NAME [VERSION] STATUS STATUS [STATUS] AGE": an operator,
// or with two statuses the cluster version.
func (t *textReader) statusRow(words []string, i int) (int, func(string)) {
	at, version := i+1, ""
	if at < len(words) && isVersion(words[at]) {
		at, version = at+1, words[at]
	}
	status, statuses := statusesAt(words[at:])
	at += statuses
	name := shortName(words[i])
	if statuses == 0 || at == len(words) || !isName(name) {
		return 0, nil
	}
	age, ok := parseAge(words[at])
	// omg prints "Unknown" as the age of an operator that has no conditions.
	switch isUndated := statuses == 3 && words[at] == "Unknown"; {
	case !ok && !isUndated:
		return 0, nil
	case name == "version" && statuses == 2:
		return at + 1 - i, func(message string) {
			t.addVersionRow(operatorRow{status: status, age: age}, strings.Clone(version), strings.Clone(message))
		}
	case statuses == 3 || t.tables.ofOperators:
		return at + 1 - i, func(message string) {
			t.tables.operators = append(t.tables.operators, operatorRow{t.texts.of(name), t.texts.of(message), status, age})
		}
	}
	return 0, nil
}

// statusesAt reads the statuses of conditions at the start of words, up to three, and counts them.
func statusesAt(words []string) (status [3]string, n int) {
	for ; n < min(len(status), len(words)); n++ {
		if status[n] = conditionStatus(words[n]); status[n] == "" {
			break
		}
	}
	return status, n
}

// rowObject says where the current row was found.
func (t *textReader) rowObject() facts.Object {
	return facts.Object{File: t.file, Seen: facts.Listed}
}

func (t *textReader) addVersionRow(row operatorRow, version, message string) {
	v := &facts.Version{Object: t.rowObject()}
	since := facts.Listed.Add(-row.age)
	v.Name, v.Conditions = "version", []health.Condition{
		{Type: "Available", Status: row.status[0], Message: message},
		{Type: "Progressing", Status: row.status[1], Message: message, Since: since},
	}
	// The table has no column for Failing, but shows its words.
	if strings.HasPrefix(message, "Unable to apply") || strings.HasPrefix(message, "Error while reconciling") {
		v.Conditions = append(v.Conditions, health.Condition{Type: "Failing", Status: "True", Message: message})
	}
	if version != "" {
		v.History = []facts.Update{{Version: version, State: "Completed"}}
	}
	t.Version = versionThatCounts(v, t.Version)
}

// otherOperators are, with facts.WorkerOperators, those that OpenShift ships.
var otherOperators = []string{
	"authentication", "baremetal", "cloud-controller-manager", "cloud-credential", "cluster-api", "cluster-autoscaler", "config-operator",
	"control-plane-machine-set", "csi-snapshot-controller", "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler",
	"machine-api", "machine-approver", "machine-config", "marketplace", "network", "olm", "openshift-apiserver",
	"openshift-controller-manager",
	"operator-lifecycle-manager", "operator-lifecycle-manager-catalog", "operator-lifecycle-manager-packageserver",
}

// cutBareOperators takes from the end of words the rows of operators that have no status
// yet, and so are only a name. In a collapsed table they must be told from the
// end of a message: they are known names, in the table's alphabetical order.
func (t *textReader) cutBareOperators(words []string, next string, collapsed bool) (rest, bare []string) {
	if n := len(words); !collapsed && n == 2 && isVersion(words[1]) {
		words = words[:1]
	}
	// The task prints this word after its last table.
	if !collapsed && len(words) == 1 && isName(shortName(words[0])) && words[0] != "healthy" {
		return nil, []string{shortName(words[0])}
	}
	for len(words) > 0 && (collapsed || len(bare) == 0 && len(words) <= 4) {
		name := shortName(words[len(words)-1])
		isKnown := slices.Contains(facts.WorkerOperators, name) || slices.Contains(otherOperators, name)
		if isInOrder := next == "" || name < next; !isKnown || !isInOrder {
			break
		}
		words, bare, next = words[:len(words)-1], append([]string{name}, bare...), name
	}
	return words, bare
}

// endOperatorTable passes on the operators that have been read. The file may end inside
// a run's table, which then must not stand for the whole.
func (t *textReader) endOperatorTable(atEOF bool) {
	rows := t.tables.operators
	t.tables.ofNodes = false
	if len(rows) == 0 {
		return
	}
	t.tables.operators, t.tables.ofOperators = rows[:0], false
	// A name that was taken for a row gives way to the real row.
	slices.SortStableFunc(rows, func(a, b operatorRow) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(b.status[0], a.status[0]))
	})
	rows = slices.CompactFunc(rows, func(a, b operatorRow) bool { return a.name == b.name })

	if t.inTask() {
		if isCut := atEOF && len(rows) < len(t.script.rows); !isCut {
			t.script.addTable(rows)
		}
		return
	}
	if t.tables.loose == nil {
		t.tables.loose = map[string]*facts.Operator{}
	}
	for _, row := range rows {
		t.tables.loose[row.name] = row.operator(t.file, facts.Listed)
	}
}

// passOnOperators gives the current part the operators of the tables that are part of no run.
func (t *textReader) passOnOperators() {
	t.Operators, t.tables.loose = append(t.Operators, sortedValues(t.tables.loose)...), nil
}

// nodeRow matches "NAME STATUS ROLES AGE VERSION".
func (t *textReader) nodeRow(words []string, i int) (int, func(string)) {
	state, cordoned := strings.CutSuffix(words[i+1], ",SchedulingDisabled")
	ready := map[string]string{"Ready": "True", "NotReady": "False", "Unknown": "Unknown"}[state]
	age, ok := parseAge(words[i+3])
	if ready == "" || !ok {
		return 0, nil
	}
	return 5, func(string) {
		n := &facts.Node{Object: t.rowObject(), Unschedulable: cordoned}
		n.Name, n.Created = strings.Clone(shortName(words[i])), facts.Listed.Add(-age)
		n.ControlPlane = strings.Contains(words[i+2], "master") || strings.Contains(words[i+2], "control-plane")
		n.Conditions = []health.Condition{{Type: "Ready", Status: ready, Message: strings.Clone(words[i+1])}}
		t.Nodes = append(t.Nodes, n)
	}
}
