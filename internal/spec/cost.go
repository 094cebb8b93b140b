package spec

import "github.com/rosebed/rosebed/api/v1alpha1"

// List prices in US dollars an hour, on demand in us-east-1.
const (
	clusterFee       = 0.25
	workerFeePerVCPU = 0.171 / 4
	diskPerGiB       = 0.08 / 730
)

// VCPUs is the size of one of the first workers.
func (c Cluster) VCPUs() int {
	t, _ := FindMachineType(c.FirstPool().MachineType)
	return t.VCPUs
}

// VCPUsByQuota is what all of the cluster's workers take at the start, by the code of the EC2 quota.
func (c Cluster) VCPUsByQuota() map[string]int {
	needs := map[string]int{}
	for _, pool := range c.AllPools() {
		t, _ := FindMachineType(pool.MachineType)
		if quota := VCPUQuota(t.Name, pool.Spot); quota != "" && LeastNodes(pool) > 0 {
			needs[quota] += LeastNodes(pool) * t.VCPUs
		}
	}
	return needs
}

// HourlyCost estimates the cluster's list price: ROSA's fees, and the workers of all
// pools with their disks, before any scaling. It is 0 if a type's price is unknown.
func (c Cluster) HourlyCost() float64 { return HourlyCostOf(c.AllPools()) }

// HourlyCostOf is HourlyCost for a cluster that has these pools.
func HourlyCostOf(pools []v1alpha1.NodePool) float64 {
	total := clusterFee
	for _, pool := range pools {
		cost := NodePoolCost(pool)
		if cost == 0 && LeastNodes(pool) > 0 {
			return 0
		}
		total += cost
	}
	return total
}

// NodePoolCost is one pool's share of HourlyCost, or 0 if its type's price is unknown.
// Spot instances count at the on-demand price, which is the most that they cost.
func NodePoolCost(pool v1alpha1.NodePool) float64 {
	t, _ := FindMachineType(pool.MachineType)
	if t.HourlyPrice == 0 {
		return 0
	}
	node := t.HourlyPrice + float64(t.VCPUs)*workerFeePerVCPU + float64(DiskGiB(pool.DiskSize))*diskPerGiB
	return float64(LeastNodes(pool)) * node
}
