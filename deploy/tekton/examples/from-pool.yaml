apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: e2e-from-pool
spec:
  description: Tests on a warm cluster. No pod of the run holds cloud credentials.
  tasks:
    - name: metadata
      taskRef: {name: rosa-hcp-metadata}
    - name: claim
      taskRef: {name: rosebed-claim}
      params:
        - {name: cluster-name, value: $(tasks.metadata.results.cluster-name)}
        - {name: pool, value: pools/ci}
    - name: test
      params:
        - {name: ocp-login-command, value: $(tasks.claim.results.ocp-login-command)}
      taskSpec:
        params:
          - {name: ocp-login-command, type: string}
        steps:
          - name: test
            image: quay.io/openshift/origin-cli:latest
            script: |
              #!/bin/sh
              set -e
              $(params.ocp-login-command)
              oc get clusteroperators
  finally:
    - name: release
      taskRef: {name: rosebed-release}
      params:
        - {name: cluster-name, value: $(tasks.metadata.results.cluster-name)}
        - {name: pipeline-aggregate-status, value: $(tasks.status)}
