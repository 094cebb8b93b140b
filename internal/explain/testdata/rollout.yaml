apiVersion: v1
items:
- apiVersion: v1
  count: 1
  firstTimestamp: "2026-03-02T09:00:30Z"
  involvedObject:
    kind: Pod
    name: installer-1-cp-a
  kind: Event
  lastTimestamp: "2026-03-02T09:00:30Z"
  message: Started container installer
  metadata:
    creationTimestamp: "2026-03-02T09:00:30Z"
    name: installer-1-cp-a.0
    namespace: openshift-kube-scheduler
  reason: Started
  type: Normal
- apiVersion: v1
  count: 1
  firstTimestamp: "2026-03-02T09:01:02Z"
  involvedObject:
    kind: Pod
    name: installer-1-cp-a
  kind: Event
  lastTimestamp: "2026-03-02T09:01:02Z"
  message: 'Installing revision 1: secrets "serving-cert" not found'
  metadata:
    creationTimestamp: "2026-03-02T09:01:02Z"
    name: installer-1-cp-a.1
    namespace: openshift-kube-scheduler
  reason: StaticPodInstallerFailed
  type: Warning
- apiVersion: v1
  count: 1
  firstTimestamp: "2026-03-02T09:01:40Z"
  involvedObject:
    kind: Pod
    name: installer-2-cp-a
  kind: Event
  lastTimestamp: "2026-03-02T09:01:40Z"
  message: Started container installer
  metadata:
    creationTimestamp: "2026-03-02T09:01:40Z"
    name: installer-2-cp-a.2
    namespace: openshift-kube-scheduler
  reason: Started
  type: Normal
- apiVersion: v1
  count: 1
  firstTimestamp: "2026-03-02T09:02:20Z"
  involvedObject:
    kind: Pod
    name: installer-2-cp-a
  kind: Event
  lastTimestamp: "2026-03-02T09:02:20Z"
  message: Successfully installed revision 2
  metadata:
    creationTimestamp: "2026-03-02T09:02:20Z"
    name: installer-2-cp-a.3
    namespace: openshift-kube-scheduler
  reason: StaticPodInstallerCompleted
  type: Normal
- apiVersion: v1
  count: 1
  firstTimestamp: "2026-03-02T09:02:30Z"
  involvedObject:
    kind: Lease
    name: kube-scheduler
  kind: Event
  lastTimestamp: "2026-03-02T09:02:30Z"
  message: cp-a_0 became leader
  metadata:
    creationTimestamp: "2026-03-02T09:02:30Z"
    name: kube-scheduler.4
    namespace: openshift-kube-scheduler
  reason: LeaderElection
  type: Normal
- apiVersion: v1
  count: 1
  firstTimestamp: "2026-03-02T09:03:10Z"
  involvedObject:
    kind: Pod
    name: installer-2-cp-b
  kind: Event
  lastTimestamp: "2026-03-02T09:03:10Z"
  message: Started container installer
  metadata:
    creationTimestamp: "2026-03-02T09:03:10Z"
    name: installer-2-cp-b.5
    namespace: openshift-kube-scheduler
  reason: Started
  type: Normal
- apiVersion: v1
  count: 1
  firstTimestamp: "2026-03-02T09:03:50Z"
  involvedObject:
    kind: Pod
    name: installer-2-cp-b
  kind: Event
  lastTimestamp: "2026-03-02T09:03:50Z"
  message: Successfully installed revision 2
  metadata:
    creationTimestamp: "2026-03-02T09:03:50Z"
    name: installer-2-cp-b.6
    namespace: openshift-kube-scheduler
  reason: StaticPodInstallerCompleted
  type: Normal
- apiVersion: v1
  count: 1
  firstTimestamp: "2026-03-02T09:04:00Z"
  involvedObject:
    kind: Lease
    name: kube-scheduler
  kind: Event
  lastTimestamp: "2026-03-02T09:04:00Z"
  message: cp-b_1 became leader
  metadata:
    creationTimestamp: "2026-03-02T09:04:00Z"
    name: kube-scheduler.7
    namespace: openshift-kube-scheduler
  reason: LeaderElection
  type: Normal
- apiVersion: v1
  count: 4
  firstTimestamp: "2026-03-02T09:03:52Z"
  involvedObject:
    kind: Pod
    name: openshift-kube-scheduler-guard-cp-b
  kind: Event
  lastTimestamp: "2026-03-02T09:04:10Z"
  message: 'Readiness probe failed: connection refused'
  metadata:
    creationTimestamp: "2026-03-02T09:03:52Z"
    name: openshift-kube-scheduler-guard-cp-b.8
    namespace: openshift-kube-scheduler
  reason: Unhealthy
  type: Warning
- apiVersion: v1
  count: 1
  firstTimestamp: "2026-03-02T09:00:20Z"
  involvedObject:
    kind: Deployment
    name: scheduler-operator
  kind: Event
  lastTimestamp: "2026-03-02T09:00:20Z"
  message: 'Status for clusteroperator/kube-scheduler changed: Progressing changed from False to True'
  metadata:
    creationTimestamp: "2026-03-02T09:00:20Z"
    name: scheduler-operator.9
    namespace: openshift-kube-scheduler-operator
  reason: OperatorStatusChanged
  type: Normal
- apiVersion: v1
  count: 1
  firstTimestamp: "2026-03-02T09:04:15Z"
  involvedObject:
    kind: Deployment
    name: scheduler-operator
  kind: Event
  lastTimestamp: "2026-03-02T09:04:15Z"
  message: 'Status for clusteroperator/kube-scheduler changed: Progressing changed from True to False'
  metadata:
    creationTimestamp: "2026-03-02T09:04:15Z"
    name: scheduler-operator.a
    namespace: openshift-kube-scheduler-operator
  reason: OperatorStatusChanged
  type: Normal
kind: EventList
