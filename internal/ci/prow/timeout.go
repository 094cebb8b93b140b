package prow

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rosebed/rosebed/internal/kube"
)

// jobSpecAnnotation holds the job as Prow gave it to ci-operator. The variable JOB_SPEC has the step's timeout in place of the job's:
// https://github.com/openshift/ci-tools/blob/52352cd/pkg/steps/multi_stage/gen.go#L128
const jobSpecAnnotation = "ci.openshift.io/job-spec"

// jobTimeout is the job.TimeoutReader of a Prow job. A step may view its namespace, and so its own pod:
// https://github.com/openshift/ci-tools/blob/52352cd/pkg/steps/multi_stage/init.go#L296
func jobTimeout(ctx context.Context, api *kube.Client, namespace string) (time.Duration, error) {
	name, err := os.Hostname()
	if err != nil {
		return 0, err
	}
	var pod metav1.PartialObjectMetadata
	if err := api.Get(ctx, path.Join("/api/v1/namespaces", namespace, "pods", name), nil, &pod); err != nil {
		return 0, err
	}
	var spec struct {
		Decoration struct{ Timeout metav1.Duration } `json:"decoration_config"`
	}
	if err := json.Unmarshal([]byte(pod.Annotations[jobSpecAnnotation]), &spec); err != nil {
		return 0, fmt.Errorf("the annotation %s of the pod %s: %w", jobSpecAnnotation, name, err)
	}
	return spec.Decoration.Timeout.Duration, nil
}
