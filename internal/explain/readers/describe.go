package readers

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// endOutline reads the outline as an object. What is none, such as rosa's
// description of a cluster, is read again as lines of a log.
func (t *textReader) endOutline() {
	out := t.outline
	if t.outline = nil; out == nil {
		return
	}
	o := objectOf(&out.root)
	o.line, o.lines = out.line, len(out.lines)
	o.Metadata.Name, o.Metadata.Namespace = cmp.Or(o.Metadata.Name, t.command.name), cmp.Or(o.Metadata.Namespace, t.command.namespace)
	if k := cmp.Or(kindWithKeys(&out.root), kindNamed(t.command.kind)); o.Kind == "" && k != nil {
		o.Kind = k.Kind
	}
	if isCluster := isRosaDescription(&out.root); isCluster || o.Kind == "" && !o.hasStatus() {
		for _, line := range out.lines {
			if !isCluster && !t.holdsRow(line) {
				t.strayLine(strings.TrimSpace(line))
			}
			t.splitRecords(line)
		}
		t.failedChecks(&out.root)
		t.rosaResources(out)
		t.tables.described = facts.Ref{Namespace: o.Metadata.Namespace, Kind: "pod", Name: o.Metadata.Name}
		return
	}
	if !o.hasStatus() {
		for _, line := range out.lines {
			t.troubleLine(strings.TrimSpace(line))
		}
	}
	before := len(t.Resources)
	t.add(o, o.Kind)
	for _, r := range t.Resources[before:] {
		t.keep(r)
		o.Kind = r.Kind
	}
	t.Resources = t.Resources[:before]
	t.tables.described = facts.Ref{Namespace: o.Metadata.Namespace, Kind: strings.ToLower(cmp.Or(o.Kind, "pod")), Name: o.Metadata.Name}
}

func (o *object) hasStatus() bool {
	s := &o.Status
	return s.Phase+s.State+s.Connection.State != "" || len(s.Conditions)+len(s.Containers)+len(s.InitContainers)+len(s.BundleLookups) > 0
}

// objectOf finds an object's fields in an outline, which may start at any depth of it.
func objectOf(root *node) *object {
	o := &object{Kind: root.text("kind")}
	o.Metadata.Name = cmp.Or(root.text("metadata", "name"), root.text("name"))
	o.Metadata.Namespace = cmp.Or(root.text("metadata", "namespace"), root.text("namespace"))
	o.Metadata.Created = timeOf(cmp.Or(root.text("metadata", "creationtimestamp"), root.text("creationtimestamp")))
	o.Metadata.Annotations.UpdateError = root.text("annotations", "machineconfiguration.openshift.io/reason")
	o.Spec.Unschedulable, o.Spec.Username = root.text("unschedulable") == "true", root.text("requestinguser")

	statusNode := root.child("status")
	if len(statusNode.children) == 0 {
		// The outline is the status itself, or a description that has none apart.
		statusNode = root
	}
	s := &o.Status
	s.Phase, s.State, s.ErrorMessage = statusNode.text("phase"), statusNode.text("state"), statusNode.text("errormessage")
	if summary, _ := word(root.text("status")); conditionStatus(summary) == "" {
		s.Phase = cmp.Or(summary, s.Phase)
	}
	s.Connection.State = cmp.Or(statusNode.text("connectionstate", "lastobservedstate"), statusNode.text("lastobservedstate"))
	s.Conditions = slices.Concat(conditionsIn(statusNode.child("conditions")), conditionsIn(statusNode.child("providerstatus", "conditions")))
	for _, lookup := range statusNode.child("bundlelookups").items() {
		s.Conditions = append(s.Conditions, conditionsIn(lookup.child("conditions"))...)
	}
	if len(s.Conditions) == 0 {
		s.Conditions = conditionsIn(statusNode)
	}
	if len(conditionsIn(statusNode)) == 0 {
		// A CSV's conditions are its earlier phases, and the last is its present one.
		phases := append(statusNode.child("conditions").items(), statusNode.items()...)
		for _, p := range phases {
			if p.text("phase")+p.text("reason")+p.text("message") != "" {
				s.Phase, s.Reason, s.Message = cmp.Or(p.text("phase"), s.Phase), p.text("reason"), p.text("message")
			}
		}
		if len(s.Conditions) > 0 {
			s.Reason, s.Message = statusNode.text("reason"), statusNode.text("message")
		}
	}
	s.History, s.Version.History = updatesIn(statusNode.child("history")), updatesIn(statusNode.child("version", "history"))
	for _, item := range statusNode.child("requirementstatus").items() {
		s.Requirements = append(s.Requirements, requirement{item.text("name"), item.text("status"), item.text("message")})
	}
	readReplicas(root, statusNode, o)
	readContainers(root, statusNode, o)
	if roles := root.text("roles"); roles != "" {
		o.Kind = "Node"
		if strings.Contains(roles, "master") || strings.Contains(roles, "control-plane") {
			o.Metadata.Labels.Master = &roles
		}
	}
	return o
}

// timeOf gives a time in the API's spelling, or nothing for one that is masked or cut.
func timeOf(s string) string {
	for _, layout := range []string{time.RFC3339, time.RFC1123Z} {
		if at, err := time.Parse(layout, strings.Trim(s, `"'`)); err == nil {
			return at.Format(time.RFC3339)
		}
	}
	return ""
}

// conditionsIn reads conditions as a list of keys, or as the table that the
// descriptions of built-in kinds have.
func conditionsIn(list *node) (found []condition) {
	for _, item := range list.items() {
		c := condition{
			Type: item.text("type"), Status: conditionStatus(strings.Trim(item.text("status"), `'`)), Reason: item.text("reason"),
			Message: item.text("message"), Since: timeOf(item.text("lasttransitiontime")),
		}
		c.Phase = item.text("phase")
		isWhole := c.Type != "" && c.Status != ""
		isSurelyCondition := list.key == "conditions" || c.Since != ""
		if isWhole || c.isCut() && isSurelyCondition {
			found = append(found, c)
		}
	}
	for _, row := range list.children {
		if m := conditionRow().FindStringSubmatch(row.value); row.key == "" && m != nil {
			found = append(found, condition{Type: m[1], Status: m[2], Since: timeOf(m[3]), Reason: m[4], Message: m[5]})
		}
	}
	return found
}

var conditionsHeader = pattern(`^Type\s+Status(\s+[A-Z]\w+)*$`)

// conditionRow is a type and a status, then for a node two times, then a reason and a message.
var conditionRow = pattern(`^(\w+)\s+(True|False|Unknown)(?:\s+\w+, .*? [+-]\d{4}\s+(\w+, .*? [+-]\d{4}))?\s*(\S*)\s*(.*)$`)

func updatesIn(list *node) (found []update) {
	for _, item := range list.items() {
		found = append(found, update{
			item.text("version"), item.text("state"), timeOf(item.text("startedtime")), timeOf(item.text("completiontime")),
		})
	}
	return found
}

var (
	describedReplicas = pattern(`^(\d+) desired .*?(\d+) available`)
	desiredReplicas   = pattern(`(\d+) desired`)
	runningPods       = pattern(`^(\d+) Running`)
)

func readReplicas(root, statusNode *node, o *object) {
	want, have, ready := root.text("spec", "replicas"), statusNode.text("replicas"), statusNode.text("readyreplicas")
	if m := describedReplicas().FindStringSubmatch(root.text("replicas")); m != nil {
		want, have, ready, o.Kind = m[1], m[2], m[2], "Deployment"
	}
	if running := runningPods().FindStringSubmatch(root.text("podsstatus")); running != nil {
		want, have, ready = root.text("desirednumberofnodesscheduled"), running[1], running[1]
		if m := desiredReplicas().FindStringSubmatch(root.text("replicas")); m != nil {
			want = m[1]
		}
	}
	if want != "" && have != "" {
		o.Spec.Replicas, o.Status.Replicas, o.Status.ReadyReplicas = new(int(number(want))), new(int(number(have))), int(number(ready))
	}
}

// readContainers reads them as a description lists them, as YAML does, or one alone.
func readContainers(root, statusNode *node, o *object) {
	read := func(nodes []*node) (found []containerStatus) {
		for _, n := range nodes {
			if n.child("state").key == "" {
				continue
			}
			c := containerStatus{Name: cmp.Or(n.text("name"), n.label), Restarts: number(n.text("restartcount"))}
			c.State.Waiting, c.State.Terminated = stateOf(n.child("state"), "waiting"), stateOf(n.child("state"), "terminated")
			c.LastState.Terminated = stateOf(n.child("laststate"), "terminated")
			if ready := conditionStatus(n.text("ready")); ready != "" {
				c.Ready = new(ready == "True")
			}
			found = append(found, c)
		}
		return found
	}
	s := &o.Status
	s.InitContainers = read(slices.Concat(root.child("initcontainers").children, statusNode.child("initcontainerstatuses").items()))
	s.Containers = read(slices.Concat(root.child("containers").children, statusNode.child("containerstatuses").items()))
	if len(s.Containers) == 0 {
		// Where lines were left out, a container's keys lie below any other.
		if s.Containers = read(root.withStoppedContainer()); len(s.Containers) > 0 {
			s.State = ""
		}
	}
}

// withStoppedContainer finds, at any depth, the nodes that hold the state of a container that does not run.
func (n *node) withStoppedContainer() (found []*node) {
	state := n.child("state")
	if stateOf(state, "waiting").Reason+stateOf(state, "terminated").Reason != "" {
		return []*node{n}
	}
	for _, c := range n.children {
		found = append(found, c.withStoppedContainer()...)
	}
	return found
}

func stateOf(state *node, name string) containerState {
	details := state.child(name)
	if strings.EqualFold(state.value, name) {
		details = state
	}
	return containerState{Reason: details.text("reason"), Message: details.text("message"), ExitCode: int(number(details.text("exitcode")))}
}
