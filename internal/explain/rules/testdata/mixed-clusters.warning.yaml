apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata:
  name: dns
  uid: a
status:
  conditions:
  - type: Available
    status: "True"
---
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata:
  name: dns
  uid: b
status:
  conditions:
  - type: Available
    status: "True"
