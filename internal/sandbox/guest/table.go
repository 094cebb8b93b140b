package guest

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
)

const rolePrefix = "node-role.kubernetes.io/"

func wantsTable(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "as=Table") }

// table is what kubectl and oc print.
func table(r *http.Request, res *resource, revision string, items ...object) *metav1.Table {
	tableVersion := metav1.SchemeGroupVersion.String()
	t := &metav1.Table{
		TypeMeta: metav1.TypeMeta{APIVersion: tableVersion, Kind: "Table"},
		ListMeta: metav1.ListMeta{ResourceVersion: revision},
		Rows:     []metav1.TableRow{},
	}
	for _, c := range cells(res.zero) {
		column := metav1.TableColumnDefinition{Name: c.column, Type: "string"}
		if c.column == "Name" {
			column.Format = "name"
		}
		t.ColumnDefinitions = append(t.ColumnDefinitions, column)
	}
	for _, obj := range items {
		row := metav1.TableRow{Object: runtime.RawExtension{Object: obj}}
		if r.URL.Query().Get("includeObject") != string(metav1.IncludeObject) {
			partial := meta.AsPartialObjectMetadata(obj)
			partial.TypeMeta = metav1.TypeMeta{APIVersion: tableVersion, Kind: "PartialObjectMetadata"}
			row.Object.Object = partial
		}
		for _, c := range cells(obj) {
			row.Cells = append(row.Cells, c.value)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

type cell struct{ column, value string }

// cells gives an object the columns that it has on a real cluster.
func cells(obj object) []cell {
	name, age := cell{"Name", obj.GetName()}, cell{"Age", since(obj.GetCreationTimestamp())}
	switch o := obj.(type) {
	case *configv1.ClusterOperator:
		return operatorCells(o)
	case *configv1.ClusterVersion:
		var version string
		if h := o.Status.History; len(h) > 0 && h[0].State == configv1.CompletedUpdate {
			version = h[0].Version
		}
		progressing := condition(o.Status.Conditions, configv1.OperatorProgressing)
		return []cell{
			name, {"Version", version}, {"Available", string(condition(o.Status.Conditions, configv1.OperatorAvailable).Status)},
			{"Progressing", string(progressing.Status)}, {"Since", since(progressing.LastTransitionTime)}, {"Status", progressing.Message},
		}
	case *corev1.Node:
		state := "NotReady"
		if c := o.Status.Conditions; len(c) > 0 && c[0].Status == corev1.ConditionTrue {
			state = "Ready"
		}
		return []cell{name, {"Status", state}, {"Roles", "worker"}, age, {"Version", o.Status.NodeInfo.KubeletVersion}}
	case *corev1.Pod:
		state, ready, restarts := string(o.Status.Phase), "0/1", int32(0)
		for _, c := range o.Status.ContainerStatuses {
			if restarts = c.RestartCount; c.Ready {
				ready = "1/1"
			} else {
				state = c.State.Waiting.Reason
			}
		}
		return []cell{name, {"Ready", ready}, {"Status", state}, {"Restarts", fmt.Sprint(restarts)}, age}
	case *corev1.Event:
		about := strings.ToLower(o.InvolvedObject.Kind) + "/" + o.InvolvedObject.Name
		return []cell{{"Last Seen", since(o.LastTimestamp)}, {"Type", o.Type}, {"Reason", o.Reason}, {"Object", about}, {"Message", o.Message}}
	case *corev1.Namespace:
		return []cell{name, {"Status", string(o.Status.Phase)}, age}
	case *corev1.Secret:
		return []cell{name, {"Type", string(o.Type)}, {"Data", strconv.Itoa(len(o.Data))}, age}
	case *rbacv1.ClusterRoleBinding:
		return []cell{name, {"Role", "ClusterRole/" + o.RoleRef.Name}, age}
	}
	return []cell{name, age}
}

func operatorCells(o *configv1.ClusterOperator) []cell {
	var version string
	if len(o.Status.Versions) > 0 {
		version = o.Status.Versions[0].Version
	}
	available := condition(o.Status.Conditions, configv1.OperatorAvailable)
	progressing := condition(o.Status.Conditions, configv1.OperatorProgressing)
	degraded := condition(o.Status.Conditions, configv1.OperatorDegraded)
	return []cell{
		{"Name", o.Name}, {"Version", version},
		{"Available", string(available.Status)}, {"Progressing", string(progressing.Status)}, {"Degraded", string(degraded.Status)},
		{"Since", since(available.LastTransitionTime)}, {"Message", cmp.Or(available.Message, degraded.Message, progressing.Message)},
	}
}

func since(t metav1.Time) string {
	if t.IsZero() {
		return ""
	}
	return duration.HumanDuration(time.Since(t.Time))
}
