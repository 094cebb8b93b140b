// Package facts holds what the inputs of explain say, before any judgement.
package facts

import (
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/health"
)

// Facts is all that was read. Each object is in it once, but for copies that disagree and have no order.
type Facts struct {
	// Clusters divides input about several clusters into the facts of each run, of each cluster
	// that a paste switches to, and of the rest. It is empty when nothing shows a second cluster.
	Clusters []*Facts
	Runs     []*Run
	// Log has every event. Events has those that rules look through: see EventLog.Fold.
	// Both are in order of last occurrence.
	Log    EventLog
	Events []*Event
	// Operators and Nodes are in order of name.
	Operators []*Operator
	Nodes     []*Node
	Version   *Version
	// Resources are the objects of all other kinds, and Pods those of them that are pods.
	Resources []*Resource
	Pods      []*Pod
	// LastWords are the last lines of crashed containers' logs, by Container.Key.
	LastWords map[string]Note
	// Pools, Notices and Catalogs come from OCM.
	Pools    []Pool
	Notices  []Note
	Catalogs []Catalog
	// Described means that events came from a description, which leaves none of an object's out.
	Described bool
	// Taken is when the dump was made, if it says so.
	Taken time.Time

	// Used counts the files that gave something.
	Used int
	// Unread is what looked like a cluster's output, and was damaged or not understood.
	Unread []Unread
	// Foreign names the files that were asked for and are nothing of a cluster's.
	Foreign []Note
	// Mixed names operators that appeared with two identities.
	Mixed []Note
}

// Note is a piece of text and where it was found.
type Note struct {
	File string
	At   time.Time
	Text string
}

// Unread is a stretch of a file that was not used.
type Unread struct {
	File string `json:"file"`
	// Line is where it starts, if that is known.
	Line int `json:"line,omitempty"`
	// Lines is its length. Damage of unknown extent counts as one line.
	Lines  int    `json:"lines"`
	Reason string `json:"reason"`
}

// Listed stands for the moment at which a kubectl table was printed. A table
// gives ages and no clock, so its times are set this far in the past, where no
// real time is.
var Listed = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC)

// IsAge reports whether t counts back from Listed.
func IsAge(t time.Time) bool { return !t.IsZero() && !t.After(Listed) }

// Later is the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Ref names a Kubernetes object.
type Ref struct{ Namespace, Kind, Name string }

// Path is "namespace/name", or as much of it as is known.
func (r Ref) Path() string { return strings.Trim(r.Namespace+"/"+r.Name, "/") }

// Event is a Kubernetes event of either API, or a row of a table of them.
type Event struct {
	// Ref is the object that the event is about, with Kind in lower case.
	Ref
	Container   string
	Reason      string
	Message     string
	File        string
	First, Last time.Time
	Count       int32
	// Folded counts the earlier events of the same gist that this one stands for too.
	Folded  int32
	Warning bool
}

// Object is what operators, nodes and the cluster version have in common.
type Object struct {
	health.Object
	File    string
	UID     string
	Created time.Time
	// Seen is the latest time in the object.
	Seen time.Time
}

// Is reports whether the condition has the status.
func (o *Object) Is(conditionType, status string) bool {
	return o.Condition(conditionType).Status == status
}

// Operator is a ClusterOperator.
type Operator struct{ Object }

// Available is false also when the condition is missing or Unknown.
func (o *Operator) Available() bool { return o.Is("Available", "True") }

// Degraded reports whether the operator says so. Early releases called the condition Failing.
func (o *Operator) Degraded() bool { return o.Is("Degraded", "True") || o.Is("Failing", "True") }

// Progressing reports whether the operator says so.
func (o *Operator) Progressing() bool { return o.Is("Progressing", "True") }

// Well means Available and not Degraded.
func (o *Operator) Well() bool { return o.Available() && !o.Degraded() }

// WorkerOperators are the operators of a hosted cluster that cannot become
// Available before a worker has joined.
var WorkerOperators = []string{
	"console", "dns", "image-registry", "ingress", "insights", "kube-storage-version-migrator",
	"monitoring", "node-tuning", "openshift-samples", "service-ca", "storage",
}

// Node is a Kubernetes node.
type Node struct {
	Object
	Unschedulable bool
	// UpdateError is why the machine config operator cannot update the node.
	UpdateError string
}

// Ready reports whether the node says so.
func (n *Node) Ready() bool { return n.Is("Ready", "True") }

// Version is the ClusterVersion.
type Version struct {
	Object
	// History has the newest entry first.
	History []Update
}

// Well means Available and not Failing.
func (v *Version) Well() bool { return v.Is("Available", "True") && !v.Is("Failing", "True") }

// Update is an install or an upgrade.
type Update struct {
	Version   string    `json:"version"`
	State     string    `json:"state"`
	Started   time.Time `json:"started,omitzero"`
	Completed time.Time `json:"completed,omitzero"`
}

// Pod is the status of a pod.
type Pod struct {
	Object
	Namespace  string
	Phase      string
	Containers []Container
}

// Container is the status of one container.
type Container struct {
	// Key is "namespace/pod/container".
	Key      string
	Restarts int32
	// Reason is why it is not running, with its Message.
	Reason, Message string
	// LastExit describes how it last ended, and LastMessage is what it said then.
	LastExit, LastMessage string
}

// Pool is one of OCM's node pools.
type Pool struct {
	File, ID string
	// Wanted is the least number of workers that it asks for.
	Wanted int
	// Reported is false when the reply has no status, and so no Current or Message.
	Reported bool
	Current  int
	Message  string
}

// Catalog sums up a list of OCM's versions.
type Catalog struct {
	File          string
	Versions, HCP int
	Default       string
}
