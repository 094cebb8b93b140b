package pool

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rosebed/rosebed/api/v1alpha1"
)

// Ready is the Ready condition of a pool or a claim, and empty if the server has
// not written one yet.
func Ready(conditions []metav1.Condition) metav1.Condition {
	if c := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); c != nil {
		return *c
	}
	return metav1.Condition{}
}

// setReady writes the Ready condition, whose time is that of the last change of reason.
func setReady(conditions *[]metav1.Condition, generation int64, reason v1alpha1.Reason, message string, now time.Time) {
	ready := metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: generation,
		Reason: string(reason), Message: message, LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
	}
	if reason == v1alpha1.ReasonBound || reason == v1alpha1.ReasonServing {
		ready.Status = metav1.ConditionTrue
	}
	if old := Ready(*conditions); old.Reason == ready.Reason {
		ready.LastTransitionTime = old.LastTransitionTime
	}
	*conditions = []metav1.Condition{ready}
}
