package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rosebed/rosebed/api/v1alpha1"
)

// maxPlacements bounds the calls that it takes to find the one with the most room.
const maxPlacements = 50

// Placement is where a cluster of these settings is.
func (c Cluster) Placement() v1alpha1.Placement {
	return v1alpha1.Placement{Region: c.Region, Subnets: c.Subnets}
}

// At returns the settings of a cluster in one placement.
func (c Cluster) At(p v1alpha1.Placement) Cluster {
	c.Region, c.Subnets, c.Placements = p.Region, p.Subnets, nil
	return c
}

// Places lists where a cluster may go, and is never empty. Subnets that are given beside
// placements stand in for them, and a region keeps only those that are in it.
func (c Cluster) Places() []v1alpha1.Placement {
	var places []v1alpha1.Placement
	for _, p := range c.Placements {
		switch {
		case len(c.Subnets) > 0 && slices.Contains(p.Subnets, c.Subnets[0]):
			return []v1alpha1.Placement{{Region: cmp.Or(c.Region, p.Region), Subnets: c.Subnets}}
		case len(c.Subnets) == 0 && (c.Region == "" || c.Region == p.Region):
			places = append(places, p)
		}
	}
	return listOr(places, []v1alpha1.Placement{c.Placement()})
}

// WithoutBadRegions leaves out the region, and each placement, that cannot name a region of AWS.
func (c Cluster) WithoutBadRegions() Cluster {
	if !regionPattern().MatchString(c.Region) {
		c.Region = ""
	}
	isBad := func(p v1alpha1.Placement) bool { return !regionPattern().MatchString(p.Region) }
	c.Placements = slices.DeleteFunc(slices.Clone(c.Placements), isBad)
	return c
}

// placedOr is the part of Or that says where a cluster goes. Placements hide base's
// region and subnets.
func (c Cluster) placedOr(base Cluster) Cluster {
	if len(c.Placements) == 0 {
		c.Region, c.Subnets, c.Placements = cmp.Or(c.Region, base.Region), listOr(c.Subnets, base.Subnets), base.Placements
	}
	return c
}

// misplaced says why a cluster is in none of c's placements, or is empty.
func (c Cluster) misplaced(actual Cluster) string {
	if len(c.Placements) == 0 || len(c.Subnets) > 0 {
		return ""
	}
	var names []string
	for _, p := range c.Places() {
		anywhereInItsRegion := len(p.Subnets) == 0 && p.Region == actual.Region
		if p.Is(actual.Placement()) || anywhereInItsRegion {
			return ""
		}
		names = append(names, p.String())
	}
	return fmt.Sprintf("placement is %s, not one of %s", actual.Placement(), strings.Join(names, ", "))
}

func (k *checker) placements(placements []v1alpha1.Placement) {
	if len(placements) > maxPlacements {
		k.bad("placements", "there are more than %d", maxPlacements)
		return
	}
	for i, p := range placements {
		at := fmt.Sprintf("placements[%d]", i)
		k.require(at+".region", p.Region, regionPattern(), aRegion)
		k.subnets(at+".subnets", p.Subnets)
		if slices.ContainsFunc(placements[:i], p.Is) {
			k.bad(at, "%s is given twice", p)
		}
	}
}

func (k *checker) subnets(path string, ids []string) {
	for i, id := range ids {
		k.require(path, id, subnetPattern(), aSubnet)
		if slices.Index(ids, id) < i {
			k.bad(path, "%q is given twice", id)
		}
	}
}
