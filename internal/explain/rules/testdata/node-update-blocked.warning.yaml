apiVersion: v1
kind: Node
metadata:
  name: worker-a
  annotations:
    machineconfiguration.openshift.io/reason: failed to drain node worker-a after 1 hour
status:
  conditions:
  - type: Ready
    status: "True"
