package tekton

import (
	"encoding/json"
	"time"
)

// Step is when a step's own command ran, without the time that Tekton took to start it.
type Step struct{ Began, Ended time.Time }

// Step is that of a TaskRun which has one step, and has ended.
func (k *Kubelet) Step(namespace, taskRun string) Step {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range k.pods {
		if p.Namespace == namespace && p.Labels["tekton.dev/taskRun"] == taskRun {
			return *p.step.Load()
		}
	}
	panic("the TaskRun " + taskRun + " has had no pod")
}

// commandStart reads the time that Tekton's entrypoint notes in a container's last message. It is zero for other containers.
func commandStart(message []byte) time.Time {
	var results []struct{ Key, Value string }
	_ = json.Unmarshal(message, &results) // Other containers leave no message.
	for _, result := range results {
		if began, err := time.Parse(time.RFC3339, result.Value); err == nil && result.Key == "StartedAt" {
			return began
		}
	}
	return time.Time{}
}
