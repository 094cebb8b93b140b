package v1alpha1

// ClusterSettings describes a cluster. A field left out is "not given": it takes
// its default when a cluster is created, and is not compared when one is adopted.
type ClusterSettings struct {
	// Region is the AWS region.
	Region string `json:"region,omitempty"`
	// Version is an OpenShift version such as "4.19.9", or "4.19" for its newest patch.
	Version string `json:"version,omitempty"`
	// Channel is the release channel group.
	Channel string `json:"channel,omitempty"`
	// MachineType is the workers' EC2 instance type.
	MachineType string `json:"machineType,omitempty"`
	// Replicas is the number of workers.
	Replicas int `json:"replicas,omitempty"`
	// Subnets are the ids of the subnets to install into.
	Subnets []string `json:"subnets,omitempty"`
	// BillingAccount is the AWS account that pays for ROSA.
	BillingAccount string `json:"billingAccount,omitempty"`
	// Tags are put on the cluster's AWS resources.
	Tags map[string]string `json:"tags,omitempty"`

	// AccountRolePrefix picks a set of account roles.
	AccountRolePrefix string `json:"accountRolePrefix,omitempty"`
	// InstallerRoleARN, with the other two ARNs, names the account roles outright.
	InstallerRoleARN string `json:"installerRoleARN,omitempty"`
	// SupportRoleARN is the support role.
	SupportRoleARN string `json:"supportRoleARN,omitempty"`
	// WorkerRoleARN is the worker role.
	WorkerRoleARN string `json:"workerRoleARN,omitempty"`

	// OIDCConfigID, with OperatorRolePrefix, names a shared identity that is never deleted.
	OIDCConfigID string `json:"oidcConfigID,omitempty"`
	// OperatorRolePrefix is the prefix of the shared operator roles.
	OperatorRolePrefix string `json:"operatorRolePrefix,omitempty"`

	// Private keeps the API and ingress off the internet.
	Private *bool `json:"private,omitempty"`
	// FIPS turns on FIPS-validated cryptography.
	FIPS *bool `json:"fips,omitempty"`
	// EtcdEncryption adds a layer of encryption to etcd.
	EtcdEncryption *bool `json:"etcdEncryption,omitempty"`
	// EtcdKMSKeyARN is the KMS key that EtcdEncryption uses.
	EtcdKMSKeyARN string `json:"etcdKMSKeyARN,omitempty"`

	// MachineCIDR is the range that holds the subnets.
	MachineCIDR string `json:"machineCIDR,omitempty"`
	// ServiceCIDR is the range of Service addresses.
	ServiceCIDR string `json:"serviceCIDR,omitempty"`
	// PodCIDR is the range of pod addresses.
	PodCIDR string `json:"podCIDR,omitempty"`
}
