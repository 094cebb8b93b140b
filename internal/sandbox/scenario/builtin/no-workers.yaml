format: 1
description: OCM says ready and the API works, but no worker ever joins.
base: recorded-4.19
until: 606s
install:
  - at: 12m
    health: unhealthy
    nodePoolMessage: &capacity "InsufficientInstanceCapacity: There is no capacity for the requested instance type in {region}a"
    log: {nodepools/AllMachinesReady: *capacity}
