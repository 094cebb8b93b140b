name: rosebed
description: Get a healthy ROSA HCP cluster for the job, and tear it down however the job ends.
branding: {icon: cloud, color: red}

# An input that is left empty takes its value from the ROSEBED_* variables or
# the settings file, which can also set what has no input here.
inputs:
  name:
    description: The name of the cluster or claim. The default is a random one.
  version:
    description: OpenShift version, in quotes. "4.19" means its newest patch.
  region:
    description: AWS region.
  subnets:
    description: Ids of the subnets to install into, separated by commas.
  machine-type:
    description: The workers' EC2 instance type.
  replicas:
    description: Number of workers.
  node-pools:
    description: "More workers, such as {name: gpu, machine-type: g5.2xlarge}. A pool must allow them in claimNodePools."
  ready:
    description: What to wait for. One of none, api, nodes, available and stable.
  ttl:
    description: The longest that the job may keep the cluster. Without it, the cluster lasts as long as the job.
  pool:
    description: Claim a warm cluster from this pool.
  priority:
    description: The claim's place in the pool's queue. One of low, normal and high.
  need-in:
    description: With ready set to none, tell the pool that the cluster is needed this long from now. A later step of the same name takes it.
  label:
    description: Whom the claim's cost is charged to, such as team=a. Separate several by commas or lines.
  hub:
    description: Path of the kubeconfig of the Kubernetes cluster that keeps the pool, or in-cluster.
  config:
    description: Path of a settings file.
  artifacts:
    description: Folder for the timeline, the report, JUnit and the evidence of a failed install.
  adopt:
    description: Whether to go on with our cluster or claim of that name, if there is one.
    default: "false"
  teardown:
    description: >-
      auto is no-wait while a scheduled reaper runs, and else wait. wait removes everything before the job ends.
      no-wait ends once the deletion is accepted, and leaves the roles to reap. never leaves the cluster to a later job.
    default: auto
  keep-on-failure:
    description: How long to keep the cluster of a job that has failed, such as 2h.
  job-status:
    description: Leave this out. It tells the post step whether the job has failed.
    default: ${{ job.status }}
  rosebed:
    description: Path of the rosebed binary. The default is the one on PATH, or else one built from the action's source with Go.
  keep-build-in:
    description: >-
      A folder, such as one that actions/cache restores, in which the action keeps the binary that it builds.
      A later job whose `uses` names the same commit runs that binary, and builds nothing.

outputs:
  name:
    description: The name of the cluster or claim.
  lease:
    description: The id of the lease, for `rosebed down --lease` in a later job.
  id:
    description: The cluster's id in OCM.
  version:
    description: The OpenShift version that was installed.
  api-url:
    description: The address of the cluster's API.
  console-url:
    description: The address of its web console.
  kubeconfig:
    description: Path of the kubeconfig, which KUBECONFIG also names in later steps.

runs:
  using: node24
  main: deploy/github/main.mjs
  post: deploy/github/post.mjs
  post-if: always()
