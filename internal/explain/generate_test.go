package explain_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/explain/expect"
)

const managedFields = `    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:count: {}
        f:firstTimestamp: {}
        f:involvedObject: {}
        f:lastTimestamp: {}
        f:message: {}
        f:reason: {}
        f:reportingComponent: {}
        f:source:
          f:component: {}
          f:host: {}
        f:type: {}
      manager: kubelet
      operation: Update
      time: "2026-03-02T09:00:00Z"
`

const quotedImage = `"registry.example.com/team/%s@sha256:7d1f0c52a9be4c3f8e6b2a10d5c94e7f7d1f0c52a9be4c3f8e6b2a10d5c94e7f"`

// podLife is the events of one pod; one in eight is a warning.
var podLife = [][3]string{
	{"Normal", "Scheduled", "Successfully assigned %s to ip-10-0-1-17.ec2.internal"},
	{"Warning", "FailedMount", "'MountVolume.SetUp failed for volume \"tls\" : secret \"%s-tls\" not\n    found'"},
	{"Normal", "AddedInterface", "Add eth0 [10.128.2.14/23] to %s from ovn-kubernetes"},
	{"Normal", "Pulling", "Pulling image " + quotedImage},
	{"Normal", "Pulled", "Successfully pulled image " + quotedImage + "\n    in 2.41s (2.41s including waiting)"},
	{"Normal", "Created", "Created container %.6s"},
	{"Normal", "Started", "Started container %.6s"},
	{"Normal", "Killing", "Stopping container %.6s"},
}

// writeEvents writes events from..to of a cluster's three hours, as kubectl does.
func writeEvents(w io.Writer, namespace string, from, to int, managed string) {
	fmt.Fprint(w, "---\napiVersion: v1\nitems:\n")
	for i := from; i < to; i++ {
		n, step := i/len(podLife), podLife[i%len(podLife)]
		pod := fmt.Sprintf("worker-%x-%05d", n*2654435761%1000003, n)
		at := time.Date(2026, 3, 2, 9, 0, n*7919%10800+i%len(podLife), 0, time.UTC).Format(time.RFC3339)
		fmt.Fprintf(w, `- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "%[1]s"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{worker}
    kind: Pod
    name: %[2]s
    namespace: %[3]s
    resourceVersion: "%[4]d"
    uid: 3fa65509-2306-49d3-8d22-%012[5]x
  kind: Event
  lastTimestamp: "%[1]s"
  message: %[6]s
  metadata:
    creationTimestamp: "%[1]s"
%[7]s    name: %[2]s.%016[4]x
    namespace: %[3]s
    resourceVersion: "%[4]d"
    uid: 063c1414-9df9-4c4e-b5c6-%012[4]x
  reason: %[8]s
  reportingComponent: kubelet
  reportingInstance: ip-10-0-1-17.ec2.internal
  source:
    component: kubelet
    host: ip-10-0-1-17.ec2.internal
  type: %[9]s
`, at, pod, namespace, i, n, fmt.Sprintf(step[2], pod), managed, step[1], step[0])
	}
	fmt.Fprint(w, "kind: EventList\nmetadata:\n  resourceVersion: \"1\"\n")
}

// writeCrashes writes what `oc get events -A` lists of that many pods that crash, each with five events.
func writeCrashes(w io.Writer, pods int) {
	fmt.Fprint(w, "NAMESPACE   LAST SEEN   TYPE   REASON   OBJECT   MESSAGE\n")
	for n := range pods {
		fmt.Fprintf(w, `%[1]s   %[2]dm   Normal    Scheduled   pod/%[3]s   Successfully assigned %[1]s/%[3]s to ip-10-0-1-17.ec2.internal
%[1]s   %[2]dm   Normal    Pulled      pod/%[3]s   Container image "registry.example.com/team/app:1" already present on machine
%[1]s   %[2]dm   Normal    Created     pod/%[3]s   Created container main
%[1]s   %[2]dm   Normal    Started     pod/%[3]s   Started container main
%[1]s   %[2]dm   Warning   BackOff     pod/%[3]s   Back-off restarting failed container main in pod %[3]s_%[1]s(%[4]s-%012[5]x)
`, fmt.Sprintf("team-%02d", n%70), 1+n*7919%170, fmt.Sprintf("worker-%x-%05d", n*2654435761%1000003, n), "3fa65509-2306-49d3-8d22", n)
	}
}

// create makes a file, and the folders above it.
func create(t testing.TB, path string, write func(io.Writer)) string {
	t.Helper()
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	f, err := os.Create(path)
	expect.NoError(t, err)
	w := bufio.NewWriterSize(f, 1<<20)
	write(w)
	expect.NoError(t, w.Flush())
	expect.NoError(t, f.Close())
	return path
}

// mustGather makes a dump of events in that many namespaces.
func mustGather(t testing.TB, events, namespaces int, managed string) string {
	root := t.TempDir()
	for i := range namespaces {
		name := fmt.Sprintf("team-%02d", i)
		create(t, filepath.Join(root, "namespaces", name, "core", "events.yaml"), func(w io.Writer) {
			edge := func(i int) int { return events / len(podLife) * i / namespaces * len(podLife) }
			writeEvents(w, name, edge(i), edge(i+1), managed)
		})
	}
	return root
}
