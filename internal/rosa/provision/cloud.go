package provision

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/equip"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/gather"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/lifecycle"
	"github.com/rosebed/rosebed/internal/rosa/aws"
	"github.com/rosebed/rosebed/internal/rosa/ocm"
	"github.com/rosebed/rosebed/internal/rosa/sweep"
	"github.com/rosebed/rosebed/internal/spec"
)

// Cloud is a login to OCM and AWS. It is safe for concurrent use.
type Cloud struct {
	ocm.Registry
	// AWS is nil when its settings cannot be read. It may be used once Caller has succeeded.
	AWS   *aws.Client
	Scope spec.Scope
	// SharedConfig is the id of an OIDC config that must never be deleted.
	SharedConfig string

	connector Connector
	awsErr    error
	// caller holds nil until AWS has answered.
	caller *atomic.Pointer[aws.Caller]
	// leftSomething holds what LeftSomething returns.
	leftSomething *atomic.Bool
}

// Manager makes and removes the clusters of the cloud's scope.
func (c *Cloud) Manager() *lifecycle.Manager {
	s := c.connector.Settings
	return &lifecycle.Manager{
		Cloud: c, API: lifecycle.Kubernetes{}, Scope: c.Scope, Reach: c.connector.Reach(kube.Target{}),
		Retry: s.Retry, DownTimeout: s.DownTimeout, StateDir: s.StateDir, Report: c.connector.Report,
	}
}

// For returns the cloud that acts on a cluster under the owner, in the region and with
// the shared identity that it was made with, whatever this one's own are now.
func (c *Cloud) For(made spec.Scope, settings spec.Cluster) (*Cloud, error) {
	other := *c
	other.Scope.Owner = made.Owner
	// With other credentials the cluster would look gone, and be forgotten while it bills.
	if !other.Scope.Covers(made) {
		return nil, fmt.Errorf("it was made in AWS account %s and organisation %s at %s, and the credentials are now for %s and %s at %s",
			made.Account, made.Organization, made.Environment, c.Scope.Account, c.Scope.Organization, c.Scope.Environment)
	}
	other.Scope, other.SharedConfig = made, cmp.Or(settings.OIDCConfigID, c.SharedConfig)
	if c.AWS != nil && settings.Region != "" {
		other.AWS = c.AWS.InRegion(settings.Region)
	}
	return &other, nil
}

// Caller is whom the AWS credentials stand for. AWS is asked until it has answered once.
func (c *Cloud) Caller(ctx context.Context) (aws.Caller, error) {
	if c.awsErr != nil {
		return aws.Caller{}, c.awsErr
	}
	if known := c.caller.Load(); known != nil {
		return *known, nil
	}
	caller, err := c.AWS.Caller(ctx)
	if err == nil {
		c.caller.Store(&caller)
	}
	return caller, err
}

// Account implements lifecycle.Cloud.
func (c *Cloud) Account(ctx context.Context) (string, error) {
	caller, err := c.Caller(ctx)
	if err == nil && c.Scope.Account != "" && caller.Account != c.Scope.Account {
		err = fail.Denied.Errorf("the AWS credentials are for the account %s, and the cluster's is %s", caller.Account, c.Scope.Account)
	}
	return caller.Account, err
}

// Sweeper removes what our dead clusters left.
func (c *Cloud) Sweeper(ctx context.Context) (_ *sweep.Sweeper, err error) {
	s := &sweep.Sweeper{
		OCM: c.Client, AWS: c.AWS, Scope: c.Scope, Login: c.Login,
		SharedConfig: c.SharedConfig, Retry: c.connector.Settings.Retry, Report: c.connector.Report,
	}
	if s.Scope.Account, err = c.Account(ctx); err != nil {
		return nil, err
	}
	s.Caller, err = c.Caller(ctx)
	return s, err
}

// SweepCluster implements lifecycle.Cloud.
func (c *Cloud) SweepCluster(ctx context.Context, gone *cluster.Cluster) error {
	s, err := c.Sweeper(ctx)
	if err != nil {
		return err
	}
	s.OnLeft = c.noteLeft
	return s.Cluster(ctx, gone)
}

// SweepName implements lifecycle.Cloud.
func (c *Cloud) SweepName(ctx context.Context, of lifecycle.Leftovers) error {
	s, err := c.Sweeper(ctx)
	if err != nil {
		return err
	}
	s.Asked, s.Leases, s.OnLeft = of.Before, of.Leases, c.noteLeft
	return s.Name(ctx, of.Name, of.Gone...)
}

func (c *Cloud) noteLeft() { c.leftSomething.Store(true) }

// LeftSomething implements lifecycle.Cloud.
func (c *Cloud) LeftSomething() bool { return c.leftSomething.Load() }

// InstallLog implements lifecycle.Cloud.
func (c *Cloud) InstallLog(ctx context.Context, id string) (string, error) {
	return c.Client.Log(ctx, id, ocm.InstallLog)
}

// UninstallLog implements lifecycle.Cloud.
func (c *Cloud) UninstallLog(ctx context.Context, id string) (string, error) {
	return c.Client.Log(ctx, id, ocm.UninstallLog)
}

// ResolveVersion implements lifecycle.Cloud.
func (c *Cloud) ResolveVersion(ctx context.Context, settings spec.Cluster) (string, error) {
	version, err := c.Client.ResolveVersion(ctx, settings)
	return version.Number, err
}

// Equipper implements lifecycle.Cloud.
func (c *Cloud) Equipper() equip.Provider { return c.Client }

// EnsureAdmin implements lifecycle.Cloud.
func (c *Cloud) EnsureAdmin(ctx context.Context, id, user, password string) (added bool, err error) {
	return c.Client.EnsureAdmin(ctx, id, user, password)
}

// Describe implements lifecycle.Cloud.
func (c *Cloud) Describe(ctx context.Context, id string) (any, error) {
	found, err := c.Client.Cluster(ctx, id)
	if err != nil {
		return nil, err
	}
	return c.Client.Describe(ctx, found)
}

// Evidence implements lifecycle.Cloud.
func (c *Cloud) Evidence(id string) gather.Provider { return c.Client.Evidence(id) }
