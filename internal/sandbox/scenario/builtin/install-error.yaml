format: 1
description: etcd never reaches quorum and OCM gives up, with a code that a new cluster may cure.
base: recorded-4.19
until: 390s
install:
  - at: 390s
    log: {EtcdAvailable: Waiting for etcd to reach quorum, ValidAWSIdentityProvider: All is well}
  - at: 15m
    state: error
    description: Cluster installation failed
    error: {code: OCM3999, message: The control plane did not become available. Read the install log and create the cluster again.}
