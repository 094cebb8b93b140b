apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: rosa-hcp-provision
  labels:
    app.kubernetes.io/part-of: rosebed
spec:
  description: >-
    Creates a ROSA HCP cluster and waits until it is healthy. Its kubeconfig and console login go into a
    Secret that belongs to the PipelineRun. If it fails, it gathers evidence and removes what it made.
  params:
    - name: ocp-version
      type: string
      description: The OpenShift version. "4.19" means its newest patch.
    - name: cluster-name
      type: string
      description: The cluster's name.
    - name: machine-type
      type: string
      description: The workers' EC2 instance type.
    - name: replicas
      type: string
      description: The number of workers.
      default: "3"
    - name: konflux-test-infra-secret
      type: string
      description: The Secret with the AWS and ROSA credentials.
    - name: cloud-credential-key
      type: string
      description: The key of that Secret which holds them, as JSON.
    - name: oci-container
      type: string
      description: The tag to add artifacts to. If it is empty, none are kept.
      default: ""
    - name: oci-credentials-secret
      type: string
      description: The Secret with the registry's credentials. Without it, the key oci-storage-dockerconfigjson of konflux-test-infra-secret is used.
      default: none
    - name: oci-credentials-secret-key
      type: string
      description: The key of that Secret which holds them, as a Docker configuration.
      default: .dockerconfigjson
    - name: tags
      type: string
      description: AWS tags, as key:value,key:value.
      default: ""
    - name: own-identity
      type: string
      description: Whether the cluster gets an OIDC config and operator roles of its own. With "false" it uses the shared ones that the Secret names.
      default: "true"
    - name: settings-secret
      type: string
      description: A Secret whose keys are files in /settings, for extra-args such as --config, --pull-secret and --manifests.
      default: none
    - name: keep-on-failure
      type: string
      description: How long to keep a cluster whose install failed, such as 2h. Give the deprovision task the same.
      default: "0"
    - name: extra-args
      type: array
      description: More flags for rosebed, such as --ready=stable.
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
    - name: oidc-config-id
      description: The id of the cluster's own OIDC config, or empty. Teardown does not need it.
  volumes:
    - name: konflux-test-infra
      secret:
        secretName: $(params.konflux-test-infra-secret)
        # The step says at once that it is missing. The pod would wait until its timeout.
        optional: true
    - name: oci-credentials
      secret:
        secretName: $(params.oci-credentials-secret)
        optional: true
    - name: settings
      secret:
        secretName: $(params.settings-secret)
        optional: true
  steps:
    - name: provision
      image: $(params.image)
      command: [rosebed]
      args:
        - tekton
        - provision
        - --version=$(params.ocp-version)
        - --machine-type=$(params.machine-type)
        - --replicas=$(params.replicas)
        - --own-identity=$(params.own-identity)
        # The catalog's cleanup script strips the subnet tags of clusters without this tag.
        - --tags=konflux-ci:true
        - --tags=$(params.tags)
        - --login-result=$(results.ocp-login-command.path)
        - --secret-result=$(results.login-secret.path)
        - --oidc-config-result=$(results.oidc-config-id.path)
        - --keep-on-failure=$(params.keep-on-failure)
        - --artifacts=/workspace/cluster-provision
        - --state-dir=/workspace/state
        - --oci-container=$(params.oci-container)
        - --registry-config=/credentials/oci/$(params.oci-credentials-secret-key)
        - --registry-config=/credentials/konflux/oci-storage-dockerconfigjson
        - --registry-secret-name=$(params.oci-credentials-secret)
        - --konflux-secret=/credentials/konflux/$(params.cloud-credential-key)
        - --konflux-secret-name=$(params.konflux-test-infra-secret)
        - --settings-secret-name=$(params.settings-secret)
        - $(params.extra-args[*])
        - --
        - $(params.cluster-name)
      env:
        - name: ROSEBED_PIPELINE_RUN
          valueFrom: {fieldRef: {fieldPath: "metadata.labels['tekton.dev/pipelineRun']"}}
        - name: ROSEBED_PIPELINE_RUN_UID
          valueFrom: {fieldRef: {fieldPath: "metadata.labels['tekton.dev/pipelineRunUID']"}}
      volumeMounts:
        - {name: konflux-test-infra, mountPath: /credentials/konflux, readOnly: true}
        - {name: oci-credentials, mountPath: /credentials/oci, readOnly: true}
        - {name: settings, mountPath: /settings, readOnly: true}
      securityContext:
        allowPrivilegeEscalation: false
        runAsNonRoot: true
        capabilities: {drop: [ALL]}
