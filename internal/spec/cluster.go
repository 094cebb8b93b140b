// Package spec holds a cluster's settings, its names, and the marks by which
// rosebed knows its own.
package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/rosebed/rosebed/api/v1alpha1"
)

// Cluster is a cluster's settings. A zero field was not given.
type Cluster v1alpha1.ClusterSettings

// Defaults are the settings of a cluster for which none is given.
var Defaults = Cluster{
	Channel:     "stable",
	MachineType: "m5.xlarge",
	ServiceCIDR: "172.30.0.0/16",
	MachineCIDR: "10.0.0.0/16",
	PodCIDR:     "10.128.0.0/14",
}

// Or fills what c does not give from base. Tags are merged, and c's way of naming
// the account roles, by prefix or by ARN, hides base's other way.
func (c Cluster) Or(base Cluster) Cluster {
	c.Region = cmp.Or(c.Region, base.Region)
	c.Version = cmp.Or(c.Version, base.Version)
	c.Channel = cmp.Or(c.Channel, base.Channel)
	c.MachineType = cmp.Or(c.MachineType, base.MachineType)
	c.Replicas = cmp.Or(c.Replicas, base.Replicas)
	c.BillingAccount = cmp.Or(c.BillingAccount, base.BillingAccount)
	c.Private = cmp.Or(c.Private, base.Private)
	c.FIPS = cmp.Or(c.FIPS, base.FIPS)
	c.EtcdEncryption = cmp.Or(c.EtcdEncryption, base.EtcdEncryption)
	c.EtcdKMSKeyARN = cmp.Or(c.EtcdKMSKeyARN, base.EtcdKMSKeyARN)
	c.MachineCIDR = cmp.Or(c.MachineCIDR, base.MachineCIDR)
	c.ServiceCIDR = cmp.Or(c.ServiceCIDR, base.ServiceCIDR)
	c.PodCIDR = cmp.Or(c.PodCIDR, base.PodCIDR)
	if len(c.Subnets) == 0 {
		c.Subnets = base.Subnets
	}
	if len(base.Tags) > 0 {
		tags := maps.Clone(base.Tags)
		maps.Copy(tags, c.Tags)
		c.Tags = tags
	}
	byPrefix, byARN := c.AccountRolePrefix != "", c.InstallerRoleARN+c.SupportRoleARN+c.WorkerRoleARN != ""
	if !byARN {
		c.AccountRolePrefix = cmp.Or(c.AccountRolePrefix, base.AccountRolePrefix)
	}
	if !byPrefix {
		c.InstallerRoleARN = cmp.Or(c.InstallerRoleARN, base.InstallerRoleARN)
		c.SupportRoleARN = cmp.Or(c.SupportRoleARN, base.SupportRoleARN)
		c.WorkerRoleARN = cmp.Or(c.WorkerRoleARN, base.WorkerRoleARN)
	}
	c.OIDCConfigID = cmp.Or(c.OIDCConfigID, base.OIDCConfigID)
	c.OperatorRolePrefix = cmp.Or(c.OperatorRolePrefix, base.OperatorRolePrefix)
	return c
}

// On reports whether a switch was given and is true.
func On(b *bool) bool { return b != nil && *b }

// SharedIdentity reports whether c names an identity that outlives the cluster.
func (c Cluster) SharedIdentity() bool { return c.OIDCConfigID != "" }

// MaxTags is how many tags a user may give. Installs have failed with more than
// 17, and rosebed adds three.
const MaxTags = 14

var (
	regionPattern  = regexp.MustCompile(`^[a-z]{2}(-[a-z]+)+-\d+$`)
	versionPattern = regexp.MustCompile(`^\d+\.\d+(\.\d+(-[0-9A-Za-z.-]+)?)?$`)
	machinePattern = regexp.MustCompile(`^[a-z][a-z0-9-]*\.[a-z0-9-]+$`)
	subnetPattern  = regexp.MustCompile(`^subnet-[0-9a-f]+$`)
	accountPattern = regexp.MustCompile(`^\d{12}$`)
	rolePattern    = regexp.MustCompile(`^arn:aws[a-z-]*:iam::\d{12}:role/[\w+=,.@/-]+$`)
	keyPattern     = regexp.MustCompile(`^arn:aws[a-z-]*:kms:[a-z0-9-]+:\d{12}:key/[\w-]+$`)
	prefixPattern  = regexp.MustCompile(`^[\w+=,.@-]+$`)
	idPattern      = regexp.MustCompile(`^[0-9a-z]+$`)
	tagPattern     = regexp.MustCompile(`^[\w.:/=+@-]+$`)
)

const tagCharacters = "letters, digits and _ . : / = + - @"

// Validate reports every invalid setting, one a line, by its flag's name.
func (c Cluster) Validate() error {
	var errs []error
	bad := func(format string, args ...any) { errs = append(errs, fmt.Errorf(format, args...)) }
	match := func(name, value string, pattern *regexp.Regexp, want string) {
		if value != "" && !pattern.MatchString(value) {
			bad("%s: %q is not %s", name, value, want)
		}
	}

	match("region", c.Region, regionPattern, "an AWS region, such as us-east-1")
	match("version", c.Version, versionPattern, "a version, such as 4.19 or 4.19.9")
	if channels := []string{"stable", "fast", "candidate", "eus", "nightly"}; c.Channel != "" && !slices.Contains(channels, c.Channel) {
		bad("channel: %q is not one of %s", c.Channel, strings.Join(channels, ", "))
	}
	match("machine-type", c.MachineType, machinePattern, "an EC2 instance type, such as m5.xlarge")
	if c.Replicas != 0 && (c.Replicas < 2 || c.Replicas > 500) {
		bad("replicas: %d is not between 2 and 500", c.Replicas)
	}
	for i, id := range c.Subnets {
		match("subnets", cmp.Or(id, " "), subnetPattern, "a subnet id, such as subnet-0a1b2c3d")
		if slices.Index(c.Subnets, id) < i {
			bad("subnets: %q is given twice", id)
		}
	}
	match("billing-account", c.BillingAccount, accountPattern, "an AWS account id of 12 digits")
	errs = append(errs, validateTags(c.Tags)...)

	match("account-role-prefix", c.AccountRolePrefix, prefixPattern, "made of letters, digits and _ + = , . @ -")
	const arn = "a role ARN, such as arn:aws:iam::123456789012:role/NAME"
	match("installer-role-arn", c.InstallerRoleARN, rolePattern, arn)
	match("support-role-arn", c.SupportRoleARN, rolePattern, arn)
	match("worker-role-arn", c.WorkerRoleARN, rolePattern, arn)
	if given := c.InstallerRoleARN != ""; given != (c.SupportRoleARN != "") || given != (c.WorkerRoleARN != "") {
		bad("installer-role-arn, support-role-arn, worker-role-arn: give all three or none")
	} else if given && c.AccountRolePrefix != "" {
		bad("account-role-prefix: give it or the three role ARNs, not both")
	}

	match("oidc-config-id", c.OIDCConfigID, idPattern, "an id from `rosa list oidc-config`")
	match("operator-role-prefix", c.OperatorRolePrefix, prefixPattern, "made of letters, digits and _ + = , . @ -")
	if len(c.OperatorRolePrefix) > maxRolePrefix {
		bad("operator-role-prefix: %q is longer than %d characters", c.OperatorRolePrefix, maxRolePrefix)
	}
	if (c.OIDCConfigID == "") != (c.OperatorRolePrefix == "") {
		bad("oidc-config-id, operator-role-prefix: give both for a shared identity, or neither")
	}

	match("etcd-kms-key-arn", c.EtcdKMSKeyARN, keyPattern, "the ARN of a KMS key")
	if c.EtcdEncryption != nil && !*c.EtcdEncryption && (On(c.FIPS) || c.EtcdKMSKeyARN != "") {
		bad("etcd-encryption: it cannot be off with fips or etcd-kms-key-arn")
	}
	return errors.Join(append(errs, c.Or(Defaults).validateRanges()...)...)
}

// reservedTag reports whether the key is one that rosebed, AWS or OCM sets.
func reservedTag(key string) bool {
	return slices.ContainsFunc([]string{markPrefix, "aws:", "red-hat-", "kubernetes.io/cluster/", "api.openshift.com/"},
		func(prefix string) bool { return strings.HasPrefix(strings.ToLower(key), prefix) })
}

// Again turns the settings that a cluster has into those that make its like: it
// drops the tags that were added, and the identity if that was the cluster's own.
func (c Cluster) Again(ownIdentity bool) Cluster {
	c.AccountRolePrefix, c.Tags = "", maps.Clone(c.Tags)
	maps.DeleteFunc(c.Tags, func(key, _ string) bool { return reservedTag(key) })
	if ownIdentity {
		c.OIDCConfigID, c.OperatorRolePrefix = "", ""
	}
	return c
}

func validateTags(tags map[string]string) (errs []error) {
	if len(tags) > MaxTags {
		errs = append(errs, fmt.Errorf("tags: %d are given, and at most %d fit beside rosebed's own", len(tags), MaxTags))
	}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		switch value := tags[key]; {
		case reservedTag(key):
			errs = append(errs, fmt.Errorf("tags: the key %q is reserved", key))
		case !tagPattern.MatchString(key) || len(key) > 128:
			errs = append(errs, fmt.Errorf("tags: the key %q must be 1 to 128 %s", key, tagCharacters))
		case !tagPattern.MatchString(value) || len(value) > 256:
			errs = append(errs, fmt.Errorf("tags: the value %q of %s must be 1 to 256 %s", value, key, tagCharacters))
		}
	}
	return errs
}

func (c Cluster) validateRanges() (errs []error) {
	names := []string{"machine-cidr", "service-cidr", "pod-cidr"}
	ranges := make([]netip.Prefix, len(names))
	for i, value := range []string{c.MachineCIDR, c.ServiceCIDR, c.PodCIDR} {
		prefix, err := netip.ParsePrefix(value)
		if err != nil || !prefix.Addr().Is4() || prefix != prefix.Masked() {
			errs = append(errs, fmt.Errorf("%s: %q is not an IPv4 network, such as 10.0.0.0/16", names[i], value))
			continue
		}
		ranges[i] = prefix
		for j, other := range ranges[:i] {
			if prefix.Overlaps(other) {
				errs = append(errs, fmt.Errorf("%s: %s overlaps %s %s", names[i], prefix, names[j], other))
			}
		}
	}
	return errs
}

// VersionMatches reports whether version is the one wanted, or a patch of the
// minor version wanted.
func VersionMatches(wanted, version string) bool {
	return version == wanted || strings.Count(wanted, ".") == 1 && strings.HasPrefix(version, wanted+".")
}

// Contradictions lists the settings that c gives and that actual does not have.
func (c Cluster) Contradictions(actual Cluster) []string {
	var found []string
	differ := func(name, given, has string) {
		if given != "" && given != has {
			found = append(found, fmt.Sprintf("%s is %s, not %s", name, cmp.Or(has, "unset"), given))
		}
	}
	flag := func(name string, given, has *bool) {
		if given != nil {
			differ(name, fmt.Sprint(*given), fmt.Sprint(On(has)))
		}
	}
	set := func(ids []string) string { return strings.Join(slices.Sorted(slices.Values(ids)), ",") }

	differ("region", c.Region, actual.Region)
	if !VersionMatches(c.Version, actual.Version) {
		differ("version", c.Version, actual.Version)
	}
	differ("channel", c.Channel, actual.Channel)
	differ("machine-type", c.MachineType, actual.MachineType)
	if c.Replicas != 0 {
		differ("replicas", fmt.Sprint(c.Replicas), fmt.Sprint(actual.Replicas))
	}
	differ("subnets", set(c.Subnets), set(actual.Subnets))
	differ("billing-account", c.BillingAccount, actual.BillingAccount)
	for _, key := range slices.Sorted(maps.Keys(c.Tags)) {
		differ("tag "+key, c.Tags[key], actual.Tags[key])
	}
	differ("account-role-prefix", c.AccountRolePrefix, actual.AccountRolePrefix)
	differ("installer-role-arn", c.InstallerRoleARN, actual.InstallerRoleARN)
	differ("support-role-arn", c.SupportRoleARN, actual.SupportRoleARN)
	differ("worker-role-arn", c.WorkerRoleARN, actual.WorkerRoleARN)
	differ("oidc-config-id", c.OIDCConfigID, actual.OIDCConfigID)
	differ("operator-role-prefix", c.OperatorRolePrefix, actual.OperatorRolePrefix)
	flag("private", c.Private, actual.Private)
	flag("fips", c.FIPS, actual.FIPS)
	flag("etcd-encryption", c.EtcdEncryption, actual.EtcdEncryption)
	differ("etcd-kms-key-arn", c.EtcdKMSKeyARN, actual.EtcdKMSKeyARN)
	differ("machine-cidr", c.MachineCIDR, actual.MachineCIDR)
	differ("service-cidr", c.ServiceCIDR, actual.ServiceCIDR)
	differ("pod-cidr", c.PodCIDR, actual.PodCIDR)
	return found
}
