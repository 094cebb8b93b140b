apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: rosebed-claim
  labels:
    app.kubernetes.io/part-of: rosebed
spec:
  description: >-
    Claims a warm cluster from a pool on this Kubernetes cluster. It needs no cloud credentials. The claim is
    released with its PipelineRun at the latest.
  params:
    - name: cluster-name
      type: string
      description: The claim's name.
    - name: pool
      type: string
      description: The pool, as NAME or NAMESPACE/NAME.
    - name: ttl
      type: string
      description: How long the claim may last. By default it lasts until the run ends, within the pool's maxClaimTTL.
      default: ""
    - name: priority
      type: string
      description: The claim's place in the queue. One of low, normal and high.
      default: ""
    - name: label
      type: string
      description: Whom the claim's cost is charged to, such as team=a,repository=acme/api.
      default: ""
    - name: node-pools
      type: string
      description: "Nodes to add, such as {name: gpu, machine-type: g5.2xlarge}. The pool's claimNodePools must allow them."
      default: ""
    - name: oci-container
      type: string
      description: The tag to add artifacts to. If it is empty, none are kept.
      default: ""
    - name: oci-credentials-secret
      type: string
      description: The Secret with the registry's credentials.
      default: none
    - name: oci-credentials-secret-key
      type: string
      description: The key of that Secret which holds them, as a Docker configuration.
      default: .dockerconfigjson
    - name: keep-on-failure
      type: string
      description: The release task's, so that a time which the pool does not allow is refused at the start.
      default: "0"
    - name: extra-args
      type: array
      description: More flags for rosebed, such as --timeout=30m.
      default: []
    - name: image
      type: string
      description: Your build of the rosebed image, best named by its digest.
      default: image-not-set.invalid/give-your-rosebed-image-as-the-parameter-image
  results:
    - name: ocp-login-command
      description: A line of shell that points oc at the cluster. It holds no secret.
    - name: login-secret
      description: The name of the Secret with the cluster's kubeconfig and console login.
  volumes:
    - name: oci-credentials
      secret:
        secretName: $(params.oci-credentials-secret)
        optional: true
  steps:
    - name: claim
      image: $(params.image)
      command: [rosebed]
      args:
        - tekton
        - provision
        - --hub=in-cluster
        - --pool=$(params.pool)
        - --ttl=$(params.ttl)
        - --priority=$(params.priority)
        - --label=$(params.label)
        - --node-pools=$(params.node-pools)
        - --login-result=$(results.ocp-login-command.path)
        - --secret-result=$(results.login-secret.path)
        - --keep-on-failure=$(params.keep-on-failure)
        - --artifacts=/workspace/cluster-provision
        - --state-dir=/workspace/state
        - --oci-container=$(params.oci-container)
        - --registry-config=/credentials/oci/$(params.oci-credentials-secret-key)
        - --registry-secret-name=$(params.oci-credentials-secret)
        - $(params.extra-args[*])
        - --
        - $(params.cluster-name)
      env:
        - name: ROSEBED_PIPELINE_RUN
          valueFrom: {fieldRef: {fieldPath: "metadata.labels['tekton.dev/pipelineRun']"}}
        - name: ROSEBED_PIPELINE_RUN_UID
          valueFrom: {fieldRef: {fieldPath: "metadata.labels['tekton.dev/pipelineRunUID']"}}
      volumeMounts:
        - {name: oci-credentials, mountPath: /credentials/oci, readOnly: true}
      securityContext:
        allowPrivilegeEscalation: false
        runAsNonRoot: true
        capabilities: {drop: [ALL]}
