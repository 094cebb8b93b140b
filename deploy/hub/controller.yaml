apiVersion: apps/v1
kind: Deployment
metadata:
  name: rosebed-hub
spec:
  # One leads, and the other stands by.
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: rosebed-hub}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rosebed-hub}
    spec:
      serviceAccountName: rosebed-hub
      # A Service called rosebed-hub would set ROSEBED_HUB_* variables.
      enableServiceLinks: false
      # No user id is named, since OpenShift assigns one. The image's own is not root.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: rosebed-hub}
      containers:
        - name: controller
          image: rosebed
          args: [pool, serve, --hub=in-cluster, "--listen=:8080"]
          # Files, unlike variables, follow the Secret when it is rotated.
          env:
            - {name: OCM_CONFIG, value: /credentials/ocm.json}
            - {name: AWS_SHARED_CREDENTIALS_FILE, value: /credentials/aws}
            # Without this, a missing key would fall back to the node's own role.
            - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
            - {name: ROSEBED_CONFIG, value: /settings/rosebed.yaml}
            - name: ROSEBED_HUB_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - {name: GOMEMLIMIT, value: 400MiB}
          ports:
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /credentials, readOnly: true}
            - {name: settings, mountPath: /settings, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: credentials, secret: {secretName: rosebed-credentials}}
        - {name: settings, configMap: {name: rosebed-settings}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rosebed-hub
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: rosebed-hub}
