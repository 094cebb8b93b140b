format: 1
description: The install fails on an AWS quota, which no retry can cure.
base: recorded-4.19
until: 360s
install:
  - at: 360s
    log: {nodepools/Ready: "VcpuLimitExceeded: You have requested more vCPU capacity than your current vCPU limit allows"}
  - at: 7m
    state: error
    description: Cluster installation failed
    error: {code: OCM3042, message: "The EC2 vCPU quota in {region} is too low for this cluster. Raise it or remove instances."}
