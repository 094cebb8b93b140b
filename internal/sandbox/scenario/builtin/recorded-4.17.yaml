# Times in the log are exact. Those of operators are good to about a minute;
# those of ready, the workers and health lie between what the run showed.
format: 1
description: A real 4.17 install. The API vanishes twice, and node-tuning never stops Progressing.
# The base gives the first step, the login and the uninstall.
base: recorded-4.19
until: 1s
install:
  - at: 245s
    state: installing
    log: {ValidAWSIdentityProvider: ValidAWSIdentityProvider StatusUnknown}
  - {at: 246s, log: {certificates/cluster-api-cert: Issuing certificate as Secret does not exist}}
  - at: 247s
    log:
      Available: &blocked 'ValidConfiguration condition is false: NamedCertificates get secret: Invalid value: "cluster-api-cert": Secret "cluster-api-cert" not found'
      ClusterVersionReleaseAccepted: Condition not found in the CVO.
      EtcdAvailable: The hosted control plane is not found
      IgnitionEndpointAvailable: Ignition server deployment not found
      ReconciliationActive: Reconciliation active on resource
      SupportedHostedCluster: HostedCluster is supported by operator configuration
      ValidConfiguration: 'NamedCertificates get secret: Invalid value: "cluster-api-cert": Secret "cluster-api-cert" not found'
      ValidReleaseImage: Release image is valid
  - {at: 248s, log: {Progressing: *blocked}}
  - at: 333s
    log: {certificates/cluster-api-cert: Certificate is up to date and has not expired, ValidConfiguration: Configuration passes validation}
    reword: {Available: Waiting for hosted control plane kubeconfig to be created, Progressing: HostedCluster is at expected version}
  - {at: 335s, log: {PlatformCredentialsFound: Required platform credentials are found}}
  - at: 338s
    log:
      EtcdAvailable: Waiting for etcd to reach quorum
      ExternalDNSReachable: "lookup api.{name}.sbox.p3.openshiftapps.com on 172.30.0.10:53: no such host"
      KubeAPIServerAvailable: Kube APIServer deployment not found
      ValidAWSKMSConfig: AWS KMS is not configured
      ValidHostedControlPlaneConfiguration: Configuration passes validation
  - {at: 339s, log: {Degraded: capi-provider deployment has 1 unavailable replicas}}
  - {at: 342s, log: {ValidOIDCConfiguration: OIDC configuration is valid, ReconciliationSucceeded: Reconciliation completed successfully}}
  - {at: 363s, log: {InfrastructureReady: All is well}}
  - {at: 367s, log: {ValidAWSIdentityProvider: WebIdentityErr}}
  - {at: 382s, log: {EtcdAvailable: EtcdAvailable QuorumAvailable}}
  - at: 408s
    log: {KubeAPIServerAvailable: Kube APIServer deployment is available}
    reword:
      Available: 'Get "https://{id}.elb.{region}.amazonaws.com:443/healthz": dial tcp: lookup {id}.elb.{region}.amazonaws.com on 172.30.0.10:53: no such host'
      Degraded: "[capi-provider deployment has 2 unavailable replicas, packageserver deployment has 3 unavailable replicas, router deployment has 2 unavailable replicas]"
  - {at: 427s, log: {IgnitionEndpointAvailable: Ignition server deployment is available, ValidAWSIdentityProvider: All is well}}
  - {at: 432s, api: up, log: {ExternalDNSReachable: All is well}}
  - at: 443s
    log:
      ClusterVersionProgressing: &unable "Unable to apply {version}: some cluster operators are not available"
      ClusterVersionReleaseAccepted: 'Payload loaded version="{version}" image="quay.io/openshift-release-dev/ocp-release:{version}-multi" architecture="Multi"'
    clusterVersion: {status: False True True, reason: ClusterOperatorsNotAvailable, message: *unable}
    operators:
      - names: [csi-snapshot-controller, kube-apiserver, kube-controller-manager, kube-scheduler, openshift-apiserver,
          openshift-controller-manager, operator-lifecycle-manager, operator-lifecycle-manager-catalog, operator-lifecycle-manager-packageserver]
        status: True False False
      - {names: [console, insights, kube-storage-version-migrator, monitoring, openshift-samples, service-ca], status: none}
      - {names: [network], status: True True False, message: DaemonSet "/openshift-multus/network-metrics-daemon" is waiting for other operators to become ready}
      - {names: [dns], status: False False True, message: DNS "default" is unavailable.}
      - {names: [image-registry], status: False True True, message: "Available: The deployment does not have available replicas"}
      - {names: [ingress], status: False True True, reason: IngressUnavailable, message: 'The "default" ingress controller reports Available=False: Deployment does not have minimum availability.'}
      - {names: [node-tuning], status: False True False, message: DaemonSet "tuned" has no available Pod(s)}
      - {names: [storage], status: False False False, message: Waiting for the DaemonSet to deploy the CSI Node Service}
    pods: [{namespace: openshift-ingress, name: router-default, status: Pending, message: no nodes available to schedule pods}]
    events: [{namespace: openshift-ingress, object: Pod/router-default, warning: true, reason: FailedScheduling, message: no nodes available to schedule pods}]
  - at: 479s
    log:
      ClusterVersionSucceeding: Cluster operators console, dns, image-registry, ingress, insights, kube-storage-version-migrator, monitoring, node-tuning, openshift-samples, service-ca, storage are not available
  - {at: 511s, log: {Degraded: The hosted cluster is not degraded}}
  - {at: 514s, log: {Available: The hosted control plane is available}}
  - {at: 610s, state: ready}
  - {at: 865s, api: down}
  - {at: 905s, api: up}
  - {at: 950s, workers: {joined: all}}
  - {at: 966s, operators: [{names: [node-tuning], status: True True False, message: Waiting for 1/3 Profiles to be applied}]}
  - {at: 970s, operators: [{names: [storage], status: True False False}]}
  - {at: 985s, api: down, workers: {joined: all, ready: 1}, health: unhealthy}
  - {at: 1000s, operators: [{names: [insights, kube-storage-version-migrator, service-ca], status: True False False}]}
  - {at: 1020s, api: up}
  - {at: 1026s, operators: [{names: [monitoring], status: Unknown True Unknown, reason: RollOutInProgress, message: Rolling out the stack.}]}
  - at: 1046s
    operators:
      - {names: [dns], status: True False False}
      - {names: [console], status: True True False, message: "SyncLoopRefreshProgressing: working toward version {version}, 1 replicas available"}
  - at: 1051s
    operators:
      - {names: [image-registry], status: True True False, message: "Progressing: The deployment has not completed"}
      - {names: [openshift-samples], status: False False False, reason: SampleUpsertsPending}
  - at: 1060s
    operators: [{names: [ingress, openshift-samples], status: True False False}]
    clusterVersion: {status: False True False, message: "Working towards {version}: waiting on monitoring"}
    pods: [{namespace: openshift-ingress, name: router-default, status: Running, log: router reloaded}]
  - at: 1090s
    workers: {ready: all}
    nodePoolMessage: ""
    operators:
      - {names: [console], status: True False False}
      - {names: [network], status: True True False, message: DaemonSet "/openshift-multus/network-metrics-daemon" is not available (awaiting 1 nodes)}
  - {at: 1150s, operators: [{names: [image-registry], status: True False False}]}
  - at: 1275s
    operators: [{names: [monitoring], status: True False False}]
    clusterVersion: {status: True False False, message: "Cluster version is {version}"}
  - {at: 1330s, operators: [{names: [network], status: True False False}]}
  - {at: 1390s, health: healthy}
