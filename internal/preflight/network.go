package preflight

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/rosebed/rosebed/internal/aws"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/spec"
)

// MaxSubnetTags is AWS's limit. Each cluster, live or leaked, takes one.
const MaxSubnetTags = 50

// Network is where a cluster's workers go.
type Network struct {
	Subnets []aws.Subnet
	Zones   []string
	// Replicas is the number given, or the least that suits the subnets.
	Replicas int
}

// CheckNetwork holds the subnets of s, which has its defaults, to ROSA's rules.
// It returns the subnets that it read even when they break one.
func CheckNetwork(ctx context.Context, a *aws.Client, s spec.Cluster) (Network, error) {
	var missing []error
	if a.Region() == "" {
		missing = append(missing, errors.New("region: give --region, or set AWS_REGION"))
	}
	if len(s.Subnets) == 0 {
		missing = append(missing, errors.New("subnets: give the ids of a public and a private subnet; `rosa create network` makes them"))
	}
	if missing != nil {
		return Network{}, fail.Permanent(errors.Join(missing...))
	}
	subnets, err := a.Subnets(ctx, s.Subnets)
	if err != nil {
		return Network{}, err
	}
	return judgeNetwork(subnets, s)
}

func judgeNetwork(subnets []aws.Subnet, s spec.Cluster) (Network, error) {
	var errs []error
	bad := func(format string, args ...any) { errs = append(errs, fmt.Errorf("subnets: "+format, args...)) }
	machines, _ := netip.ParsePrefix(s.MachineCIDR) // Validate has read it.

	n := Network{Subnets: subnets}
	privateIn := map[string]string{}
	private := 0
	for _, subnet := range subnets {
		n.Zones = append(n.Zones, subnet.Zone)
		if subnet.VPC != subnets[0].VPC {
			bad("%s is in %s but %s is in %s; all must share a VPC", subnet.ID, subnet.VPC, subnets[0].ID, subnets[0].VPC)
		}
		if !machines.Contains(subnet.CIDR.Addr()) || subnet.CIDR.Bits() < machines.Bits() {
			bad("%s (%s) is outside machine-cidr %s; set that to the VPC's range", subnet.ID, subnet.CIDR, machines)
		}
		if len(subnet.Tags) >= MaxSubnetTags {
			bad("%s has %d tags, AWS's limit, and each cluster adds one: %w; run `rosebed reap`", subnet.ID, len(subnet.Tags), fail.ErrNoRoom)
		}
		roleTag := "kubernetes.io/role/elb"
		if !subnet.Public {
			roleTag = "kubernetes.io/role/internal-elb"
			if other, taken := privateIn[subnet.Zone]; taken {
				bad("%s and %s are both private and in %s; give one for each zone", other, subnet.ID, subnet.Zone)
			}
			privateIn[subnet.Zone] = subnet.ID
			private++
		}
		// Only the subnets that hold the cluster's own load balancer must be tagged.
		if _, tagged := subnet.Tags[roleTag]; !tagged && subnet.Public != spec.On(s.Private) {
			bad("%s lacks the tag %s; add it with `aws ec2 create-tags --resources %[1]s --tags Key=%[2]s,Value=1`", subnet.ID, roleTag)
		}
	}
	slices.Sort(n.Zones)
	n.Zones = slices.Compact(n.Zones)

	switch public := len(subnets) - private; {
	case private == 0:
		bad("all route to an internet gateway; workers need at least one private subnet")
	case public == 0 && !spec.On(s.Private):
		bad("none is public; add one, or give --private")
	case public > 0 && spec.On(s.Private):
		bad("a private cluster takes no public subnet, and %d given are public", public)
	}

	if n.Replicas = s.Replicas; n.Replicas == 0 {
		n.Replicas = max(private, 2)
	} else if private > 0 && n.Replicas%private != 0 {
		errs = append(errs, fmt.Errorf("replicas: %d is not a multiple of %d, the number of private subnets", n.Replicas, private))
	}
	return n, fail.Permanent(errors.Join(errs...))
}
