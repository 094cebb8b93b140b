# How to tell the kinds of object apart. What their states mean is in ../rules/builtin.
#
#   names       what `oc get` takes for it, besides the kind and its plural
#   columns     headings that its table has, and no kind's above it; one list for each layout
#   row         the cells of a row that has lost its header, with a group for each heading
#   rowMark     what every such row has in its first three cells, which spares other lines the expression
#   have, want  the headings that count what is ready and what is wanted
#   conditions  types of condition that give it away in a fragment
#   keys        keys that its description has, since that of a built-in kind does not name it
#   byWords     its rows are told by their words, in rows.go, when it has these columns
#   silent      it says nothing about health

- kind: Event
  names: [ev]
  columns: [[LAST SEEN, TYPE, REASON, OBJECT]]
  byWords: true
- kind: ClusterOperator
  names: [co]
  columns: [[AVAILABLE, PROGRESSING, DEGRADED], [AVAILABLE, PROGRESSING, FAILING]]
  conditions: [Upgradeable, EvaluationConditionsDetected]
  byWords: true
- kind: ClusterVersion
  columns: [[VERSION, AVAILABLE, PROGRESSING, SINCE]]
  conditions: [RetrievedUpdates, ReleaseAccepted]
  byWords: true
- kind: Node
  names: ["no"]
  columns: [[STATUS, ROLES, AGE, VERSION]]
  conditions: [MemoryPressure, DiskPressure]
  byWords: true
- kind: Event
  columns: [[TYPE, REASON, MESSAGE]]
- kind: Node
  columns: [[STATUS, ROLES], [STATUS, AGE, VERSION]]

- kind: Pod
  keys: [Node, Containers]
  names: [po]
  columns: [[STATUS, RESTARTS]]
  rowMark: /
  row:
    - (?:(?P<NAMESPACE>[a-z0-9-]+)\s+)?(?P<NAME>[a-z0-9<][\w./<>*-]+)
    - (?P<READY>\d+/\d+)
    - (?P<STATUS>[A-Z][\w:/]+)
    - '(?P<RESTARTS>\d+(?: \(\S+ ago\))?)(?:\s+(?P<AGE>\d\w+|<invalid>))?'
  conditions: [PodScheduled, ContainersReady]
- kind: CertificateSigningRequest
  keys: [Requesting User]
  names: [csr]
  columns: [[REQUESTOR, CONDITION]]
  rowMark: csr-
  row:
    - (?P<NAME>csr-\w+)
    - (?P<AGE>\d\w+)
    - (?:\S+/\S+\s+)?(?P<REQUESTOR>system:\S+)
    - (?:(?:<none>|\d\w+)\s+)?(?P<CONDITION>[A-Z][\w,]+)
- kind: HostedCluster
  names: [hc, hcs, hostedcontrolplane, hcp]
  columns: [[KUBECONFIG, AVAILABLE], [KUBECONFIG, PROGRESS]]
  conditions: [KubeAPIServerAvailable, EtcdAvailable, ClusterVersionSucceeding, IgnitionEndpointAvailable,
    ValidHostedControlPlaneConfiguration, ValidOIDCConfiguration, ValidAWSIdentityProvider, SupportedHostedCluster]
- kind: NodePool
  names: [np, nps]
  columns: [[DESIRED NODES], [CLUSTER, AUTOREPAIR]]
  have: CURRENT NODES
  want: DESIRED NODES
  conditions: [AllMachinesReady, AllNodesHealthy, AutorepairEnabled, ReachedIgnitionEndpoint, ValidMachineConfig, ValidGeneratedPayload]
- kind: Machine
  columns: [[PHASE, TYPE, REGION], [PROVIDERID, PHASE], [STATE, TYPE, REGION]]
  conditions: [InstanceExists, MachineCreation, MachineCreated, Drainable]
- kind: MachineConfigPool
  names: [mcp]
  columns: [[UPDATED, UPDATING, DEGRADED]]
  have: READYMACHINECOUNT
  want: MACHINECOUNT
  conditions: [NodeDegraded, RenderDegraded]

- kind: ClusterServiceVersion
  names: [csv, csvs]
  columns: [[DISPLAY, PHASE], [REPLACES, PHASE]]
  rowMark: .
  row:
    - (?P<NAME>[a-z][a-z0-9./-]*\.v?\d+\.\d[\w.+-]*)
    - (?:\S+\s+){1,12}?(?P<PHASE>Succeeded|Failed|Pending|Installing|InstallReady|Replacing|Deleting)\b
- kind: Subscription
  names: [sub, subs]
  columns: [[PACKAGE, SOURCE]]
  conditions: [CatalogSourcesUnhealthy, ResolutionFailed, InstallPlanPending, InstallPlanFailed, InstallPlanMissing,
    BundleUnpackFailed, BundleUnpacking]
- kind: InstallPlan
  names: [ip]
  columns: [[CSV, APPROVAL]]
  conditions: [BundleLookupFailed, BundleLookupPending, BundleLookupNotPersisted, Installed]
- kind: CatalogSource
  names: [catsrc]
  columns: [[TYPE, PUBLISHER]]

- kind: DaemonSet
  keys: [Node-Selector, Pods Status]
  names: [ds]
  columns: [[DESIRED, READY, NODE SELECTOR]]
  have: READY
  want: DESIRED
- kind: DeploymentConfig
  names: [dc]
  columns: [[REVISION, DESIRED, CURRENT]]
  have: CURRENT
  want: DESIRED
- kind: MachineSet
  columns: [[DESIRED, CURRENT, READY, AVAILABLE]]
  have: READY
  want: DESIRED
- kind: Deployment
  keys: [StrategyType]
  names: [deploy]
  columns: [[UP-TO-DATE, AVAILABLE]]
  have: AVAILABLE
  want: DESIRED
  conditions: [ReplicaFailure]
- kind: ReplicaSet
  keys: [Replicas, Pods Status, Controlled By]
  names: [rs, replicationcontroller, rc]
  columns: [[DESIRED, CURRENT, READY]]
  have: READY
  want: DESIRED
- kind: StatefulSet
  keys: [Update Strategy, Pods Status]
  names: [sts]
  have: CURRENT
  want: DESIRED
- kind: Job
  keys: [Parallelism]
  columns: [[COMPLETIONS]]
  have: COMPLETIONS
- kind: PersistentVolume
  keys: [Reclaim Policy]
  names: [pv]
  columns: [[RECLAIM POLICY, STATUS]]
- kind: PersistentVolumeClaim
  keys: [StorageClass, Volume]
  names: [pvc]
  columns: [[STATUS, VOLUME]]
- kind: Namespace
  names: [ns, project]
  columns: [[DISPLAY NAME, STATUS]]
- kind: Service
  keys: [Session Affinity]
  names: [svc]
  columns: [[CLUSTER-IP]]

# The tables of `rosa list` and `ocm list`.
- kind: OCMCluster
  columns: [[ID, NAME, STATE]]
- kind: MachinePool
  columns: [[ID, AUTOSCALING, REPLICAS]]

- {silent: true, kind: Route, columns: [[HOST/PORT]]}
- {silent: true, kind: Ingress, names: [ing], columns: [[HOSTS, ADDRESS]]}
- {silent: true, kind: Endpoints, names: [ep, endpointslice], columns: [[ENDPOINTS]]}
- {silent: true, kind: ConfigMap, names: [cm], columns: [[DATA]]}
- {silent: true, kind: Secret}
- {silent: true, kind: ServiceAccount, names: [sa], columns: [[SECRETS]]}
- {silent: true, kind: StorageClass, names: [sc], columns: [[PROVISIONER]]}
- {silent: true, kind: PackageManifest, columns: [[CATALOG]]}
- {silent: true, kind: OperatorGroup, names: [og]}
- {silent: true, kind: CustomResourceDefinition, names: [crd], columns: [[CREATED AT]]}
- {silent: true, kind: CronJob, names: [cj], columns: [[SCHEDULE, SUSPEND]]}
- {silent: true, kind: ImageStream, names: [is], columns: [[TAGS, UPDATED]]}
- {silent: true, kind: BuildConfig, names: [bc], columns: [[FROM, LATEST]]}
- {silent: true, kind: MachineConfig, names: [mc], columns: [[IGNITIONVERSION]]}
- {silent: true, kind: HorizontalPodAutoscaler, names: [hpa], columns: [[MINPODS]]}
- {silent: true, kind: PodDisruptionBudget, names: [pdb], columns: [[ALLOWED DISRUPTIONS]]}
- {silent: true, kind: Metrics, columns: [[CPU(cores)]]}
- {silent: true, kind: Infrastructure}
- {silent: true, kind: RoleBinding, names: [clusterrolebinding, role, clusterrole], columns: [[ROLE, AGE]]}
- {silent: true, kind: Config}
