format: 1
description: A quick install whose ingress breaks for good after half an hour.
base: quick
install:
  - at: 30m
    operators:
      - names: [ingress]
        status: False False True
        reason: IngressUnavailable
        message: 'The "default" ingress controller reports Available=False: Deployment does not have minimum availability.'
    pods:
      - namespace: openshift-ingress
        name: router-default
        status: CrashLoopBackOff
        message: back-off 5m0s restarting failed container
        restarts: 7
        log: |
          loading the router's configuration
          error: the default certificate cannot be read
    events:
      - {namespace: openshift-ingress, object: Pod/router-default, warning: true, reason: BackOff, message: Back-off restarting failed container, count: 7}
  - {at: 33m, health: unhealthy}
