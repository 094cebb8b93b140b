package aws

import (
	"context"
	"fmt"
	"time"
)

// Kind is a kind of regional resource that a cluster can leave behind.
type Kind string

// The kinds, by their names in rosebed's output.
const (
	Instance            Kind = "instance"
	LoadBalancer        Kind = "load-balancer"
	ClassicLoadBalancer Kind = "classic-load-balancer"
	TargetGroup         Kind = "target-group"
	VPCEndpoint         Kind = "vpc-endpoint"
	Volume              Kind = "volume"
	Snapshot            Kind = "snapshot"
	SecurityGroup       Kind = "security-group"
)

// Kinds lists every Kind, each before those that cannot be deleted until it is.
var Kinds = []Kind{Instance, LoadBalancer, ClassicLoadBalancer, TargetGroup, VPCEndpoint, Volume, Snapshot, SecurityGroup}

// Resource is something of a Kind.
type Resource struct {
	Kind Kind
	// ID is what deletes it: an EC2 id, an ARN, or a classic load balancer's name.
	ID     string
	Region string
	Tags   map[string]string
	// Created is zero for target groups and security groups, which have no date.
	Created time.Time
	// AttachedTo lists the instances of a volume or the balancers of a target group.
	AttachedTo []string
}

// Query narrows a listing.
type Query struct {
	// TagKeys keeps what has a tag whose key matches one of these patterns, in
	// which a final * stands for anything. It must not be empty.
	TagKeys []string
	// VPCs, unless empty, spares reading the tags of balancers and target groups
	// in other VPCs.
	VPCs []string
}

// Resources lists one kind. What is already being deleted is left out.
func (c *Client) Resources(ctx context.Context, kind Kind, q Query) ([]Resource, error) {
	list, _, err := c.handlers(kind)
	if err != nil {
		return nil, err
	}
	found, err := list(ctx, q)
	if err != nil {
		return nil, err
	}
	for i := range found {
		found[i].Kind, found[i].Region = kind, c.region
	}
	return found, nil
}

// Delete deletes a resource, in its own region. Deleting what is gone succeeds;
// what must wait for something else is IsInUse.
func (c *Client) Delete(ctx context.Context, r Resource) error {
	_, remove, err := c.InRegion(r.Region).handlers(r.Kind)
	if err != nil {
		return err
	}
	return remove(ctx, r.ID)
}

func (c *Client) handlers(kind Kind) (list func(context.Context, Query) ([]Resource, error), remove func(context.Context, string) error, err error) {
	switch kind {
	case Instance:
		return c.instances, c.removeInstance, nil
	case LoadBalancer:
		return c.balancers, c.removeBalancer, nil
	case ClassicLoadBalancer:
		return c.classicBalancers, c.removeClassicBalancer, nil
	case TargetGroup:
		return c.targetGroups, c.removeTargetGroup, nil
	case VPCEndpoint:
		return c.endpoints, c.removeEndpoint, nil
	case Volume:
		return c.volumes, c.removeVolume, nil
	case Snapshot:
		return c.snapshots, c.removeSnapshot, nil
	case SecurityGroup:
		return c.securityGroups, c.removeSecurityGroup, nil
	}
	return nil, nil, fmt.Errorf("unknown kind of resource %q", kind)
}
