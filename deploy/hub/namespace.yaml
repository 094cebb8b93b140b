# Holds the cloud credentials and those of every pooled cluster. Give no claimant
# any right here.
apiVersion: v1
kind: Namespace
metadata:
  name: rosebed-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
