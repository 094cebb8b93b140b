# For pipelines that make their own clusters: provision and deprovision keep the
# login in a Secret, and the login command reads it. Secrets can be neither listed
# nor deleted: the teardown empties its own, which then goes with its PipelineRun.
# RBAC cannot limit the rest to a prefix of names, and each run's Secret has a new name.
# Konflux needs none of this: its konflux-integration-runner has enough rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rosebed-tasks
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, get, update]
  # Provision makes the cluster's lease as long as the run's timeout.
  - apiGroups: [tekton.dev]
    resources: [pipelineruns]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rosebed-tasks
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rosebed-tasks}
subjects:
  # The ServiceAccount of your PipelineRuns.
  - {kind: ServiceAccount, name: pipeline}
