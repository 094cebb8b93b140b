format: 1
description: A quick install whose uninstall ends but leaves resources billing in AWS.
base: quick
uninstall:
  - {at: 5s, log: {CloudResourcesDestroyed: "Remaining resources: loadbalancers,persistent-volumes"}}
  - {at: 1m, gone: true}
leftovers: [load-balancer, classic-load-balancer, target-group, vpc-endpoint, volume, snapshot, security-group, instance]
