apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: rosa-hcp-metadata
  labels:
    app.kubernetes.io/part-of: rosebed
spec:
  description: >-
    Makes up a cluster name: kx- and ten hex digits.
  params:
    - name: image
      type: string
      description: The rosebed image.
      default: ghcr.io/rosebed/rosebed:latest
  results:
    - name: cluster-name
      description: The name.
  steps:
    - name: generate-cluster-name
      image: $(params.image)
      command: [rosebed]
      args: [tekton, name, --result=$(results.cluster-name.path)]
      securityContext:
        allowPrivilegeEscalation: false
        runAsNonRoot: true
        capabilities: {drop: [ALL]}
