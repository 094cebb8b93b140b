# Times in the log are exact. Those of operators are good to about a minute;
# those of ready, the workers and health lie between what the run showed.
format: 1
description: A real 4.20 install. Its log reports MultipleErrors, and ingress is Available while still Degraded.
# The base gives the first step, the login and the uninstall.
base: recorded-4.19
until: 1s
install:
  - at: 295s
    state: installing
    log: {ValidAWSIdentityProvider: ValidAWSIdentityProvider StatusUnknown}
  - {at: 296s, log: {certificates/cluster-api-cert: Issuing certificate as Secret does not exist}}
  - at: 298s
    log:
      Available: &blocked 'ValidConfiguration condition is false: NamedCertificates get secret: Invalid value: "cluster-api-cert": Secret "cluster-api-cert" not found'
      Progressing: *blocked
      ClusterVersionReleaseAccepted: Condition not found in the CVO.
      EtcdAvailable: The hosted control plane is not found
      IgnitionEndpointAvailable: Ignition server deployment not found
      ReconciliationActive: Reconciliation active on resource
      SupportedHostedCluster: HostedCluster is supported by operator configuration
      ValidConfiguration: 'NamedCertificates get secret: Invalid value: "cluster-api-cert": Secret "cluster-api-cert" not found'
      ValidReleaseImage: Release image is valid
  - {at: 382s, log: {certificates/cluster-api-cert: Certificate is up to date and has not expired}}
  - at: 388s
    log: {ValidConfiguration: Configuration passes validation, PlatformCredentialsFound: Required platform credentials are found}
    reword: {Available: Waiting for hosted control plane kubeconfig to be created, Progressing: HostedCluster is at expected version}
  - {at: 390s, log: {ValidOIDCConfiguration: OIDC configuration is valid, ReconciliationSucceeded: Reconciliation completed successfully}}
  - at: 391s
    log:
      Degraded: capi-provider deployment has 1 unavailable replicas
      EtcdAvailable: EtcdAvailable StatefulSetNotFound
      ExternalDNSReachable: &unresolved "lookup api.{name}.sbox.p3.openshiftapps.com on 172.30.0.10:53: no such host"
      KubeAPIServerAvailable: Kube APIServer deployment not found
      ValidAWSKMSConfig: AWS KMS is not configured
      ValidHostedControlPlaneConfiguration: Configuration passes validation
  - {at: 397s, log: {InfrastructureReady: All is well}}
  - {at: 420s, log: {ValidAWSIdentityProvider: WebIdentityErr}}
  - {at: 477s, log: {ValidAWSIdentityProvider: All is well}}
  - {at: 498s, log: {EtcdAvailable: EtcdAvailable QuorumAvailable}}
  - {at: 524s, log: {ExternalDNSReachable: *unresolved}}
  - {at: 529s, log: {ExternalDNSReachable: *unresolved}}
  - at: 539s
    log: {KubeAPIServerAvailable: Kube APIServer deployment is available}
    reword:
      Available: 'Get "https://{id}.elb.{region}.amazonaws.com:443/healthz": context deadline exceeded (Client.Timeout exceeded while awaiting headers)'
      Degraded: "[ignition-server deployment has 2 unavailable replicas, openshift-apiserver deployment has 3 unavailable replicas]"
  - {at: 541s, log: {IgnitionEndpointAvailable: Ignition server deployment is available}}
  - at: 570s
    log:
      ClusterVersionProgressing: &working "Working towards {version}: 378 of 671 done (56% complete)"
      ClusterVersionReleaseAccepted: 'Payload loaded version="{version}" image="quay.io/openshift-release-dev/ocp-release:{version}-multi" architecture="Multi"'
    clusterVersion: {status: False True False, message: *working}
    operators:
      - names: [csi-snapshot-controller, kube-apiserver, kube-controller-manager, kube-scheduler, openshift-apiserver,
          openshift-controller-manager, operator-lifecycle-manager, operator-lifecycle-manager-catalog, operator-lifecycle-manager-packageserver]
        status: True False False
      - {names: [console, insights, kube-storage-version-migrator, monitoring, openshift-samples, service-ca], status: none}
      - {names: [image-registry], status: False True True, message: "NodeCADaemonAvailable: The daemon set node-ca does not have available replicas"}
      - {names: [storage], status: False True False, message: Waiting for the DaemonSet to deploy the CSI Node Service}
      - {names: [dns], status: False False True, message: DNS "default" is unavailable.}
      - {names: [ingress], status: False True True, reason: IngressUnavailable, message: 'The "default" ingress controller reports Available=False: Deployment does not have minimum availability.'}
      - {names: [network], status: True True False, message: Deployment "/openshift-network-console/networking-console-plugin" is not available (awaiting 2 nodes)}
      - {names: [node-tuning], status: False True False, message: DaemonSet "tuned" has no available Pod(s)}
    pods: [{namespace: openshift-ingress, name: router-default, status: Pending, message: no nodes available to schedule pods}]
    events: [{namespace: openshift-ingress, object: Pod/router-default, warning: true, reason: FailedScheduling, message: no nodes available to schedule pods}]
  - {at: 577s, log: {ClusterVersionUpgradeable: An update is already in progress and the details are in the Progressing condition}}
  - {at: 578s, api: up, log: {ExternalDNSReachable: All is well}}
  - at: 585s
    reword: {ClusterVersionProgressing: &errors "Unable to apply {version}: an unknown error has occurred: MultipleErrors"}
    clusterVersion: {status: False True True, reason: MultipleErrors, message: *errors}
  - {at: 595s, log: {Available: The hosted control plane is available}}
  - {at: 655s, state: ready}
  - {at: 980s, workers: {joined: 1}}
  - at: 1008s
    workers: {joined: all}
    operators: [{names: [storage], status: True True False, message: Waiting for DaemonSet to deploy node pods}]
  - {at: 1031s, operators: [{names: [node-tuning], status: True True False, message: Waiting for 2/3 Profiles to be applied}]}
  - at: 1085s
    workers: {ready: all}
    nodePoolMessage: ""
    health: unhealthy
    operators: [{names: [node-tuning, storage], status: True False False}]
  - {at: 1097s, operators: [{names: [insights, kube-storage-version-migrator, service-ca], status: True False False}]}
  - {at: 1122s, operators: [{names: [monitoring], status: Unknown True Unknown, reason: RollOutInProgress, message: Rolling out the stack.}]}
  - at: 1150s
    operators:
      - {names: [console, dns, image-registry, network], status: True False False}
      - {names: [ingress], status: True False True, reason: IngressDegraded, message: 'The "default" ingress controller reports Degraded=True: Canary route is not admitted by the default ingress controller'}
    pods: [{namespace: openshift-ingress, name: router-default, status: Running, log: router reloaded}]
  - {at: 1157s, operators: [{names: [openshift-samples], status: True False False}]}
  - at: 1190s
    operators: [{names: [ingress], status: True False False}]
    clusterVersion: {status: False True False, message: "Working towards {version}: waiting on monitoring"}
  - at: 1205s
    operators: [{names: [monitoring], status: True False False}]
    clusterVersion: {status: True False False, message: "Cluster version is {version}"}
  - {at: 1380s, health: healthy}
