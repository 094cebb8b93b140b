# Settings of the controller and the reaper. They fill in what a pool leaves out.

# The reaper deletes this owner's expired clusters, and no one else's.
owner: rosebed-hub
# region: us-east-1
# subnets: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
