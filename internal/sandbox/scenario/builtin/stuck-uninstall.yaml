format: 1
description: A quick install whose uninstall never ends.
base: quick
uninstall:
  - {at: 5s, log: {CloudResourcesDestroyed: "Remaining resources: loadbalancers,persistent-volumes"}}
  - {at: 10m, log: {AWSDefaultSecurityGroupDeleted: "DependencyViolation: the security group has a dependent object"}}
