package spec

import (
	"cmp"
	"strconv"
	"strings"
)

// List prices in US dollars an hour, on demand in us-east-1.
const (
	clusterFee       = 0.25
	workerFeePerVCPU = 0.171 / 4
	// ec2PerVCPU is the m5 family's. Other families differ by up to a third.
	ec2PerVCPU = 0.048
	rootVolume = 0.033
)

// VCPUs is the size of one worker, read from its instance type's name. Sizes
// that the name does not tell, such as metal, count as 96.
func (c Cluster) VCPUs() int {
	_, size, _ := strings.Cut(cmp.Or(c.MachineType, Defaults.MachineType), ".")
	multiple, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(size, "metal-"), "xl"))
	if n, isXL := strings.CutSuffix(size, "xlarge"); isXL {
		multiple, _ = strconv.Atoi(cmp.Or(n, "1"))
	}
	if size == "large" {
		return 2
	}
	return 4 * cmp.Or(multiple, 24)
}

// HourlyCost estimates the cluster's list price: ROSA's fees, the workers and
// their root volumes. Three workers are assumed when Replicas is not given.
func (c Cluster) HourlyCost() float64 {
	worker := float64(c.VCPUs())*(workerFeePerVCPU+ec2PerVCPU) + rootVolume
	return clusterFee + float64(cmp.Or(c.Replicas, 3))*worker
}
