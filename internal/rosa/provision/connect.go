// Package provision is ROSA HCP as a lifecycle.Cloud: it logs in to OCM and AWS, and
// makes and sweeps what a cluster needs there.
package provision

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/lifecycle"
	"github.com/rosebed/rosebed/internal/rosa/aws"
	"github.com/rosebed/rosebed/internal/rosa/ocm"
	"github.com/rosebed/rosebed/internal/rosa/sweep"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/timeline"
)

// Connector makes clients from the settings.
type Connector struct {
	Settings *config.Settings
	// WrapTransport, if set, sees every request.
	WrapTransport func(http.RoundTripper) http.RoundTripper
	Report        timeline.Reporter
	// Name stands in a warning that concerns no one cluster.
	Name string
	// Login, unless nil, replaces the OCM credentials of the settings and the environment.
	Login *ocm.Credentials
}

func (k Connector) warn(message string) { k.Report.Sendf(k.Name, timeline.KindWarning, "%s", message) }

// OCM calls nothing yet.
func (k Connector) OCM() (*ocm.Client, error) {
	if k.Login == nil {
		found, err := ocm.LoadCredentials(k.Settings.Credentials.OCMToken, k.Settings.KonfluxSecret)
		if err != nil {
			return nil, noLogin{err}
		}
		k.Login = &found
	}
	return ocm.New(ocm.Config{Credentials: *k.Login, Retry: k.Settings.Retry, WrapTransport: k.WrapTransport, Warn: k.warn}), nil
}

type noLogin struct{ error }

func (n noLogin) Unwrap() []error { return []error{n.error, lifecycle.ErrNoLogin} }

// AWS calls nothing yet.
func (k Connector) AWS(ctx context.Context) (*aws.Client, error) {
	s := k.Settings
	if s.Credentials.NoAWS != nil {
		return nil, fail.Invalid.Wrap(s.Credentials.NoAWS)
	}
	return aws.New(ctx, aws.Config{
		Region: s.Cluster.Places()[0].Region, Retry: s.Retry, WrapTransport: k.WrapTransport, Warn: k.warn,
		AccessKeyID: s.Credentials.AWSAccessKeyID, SecretAccessKey: s.Credentials.AWSSecretAccessKey,
	})
}

// Reach completes t with how the settings say that clusters are reached.
func (k Connector) Reach(t kube.Target) kube.Target {
	t.Retry, t.WrapTransport = k.Settings.Retry, k.WrapTransport
	if t.CA == nil {
		t.CA = k.Settings.ClusterCA
	}
	return t
}

// awsPatience is how long after OCM's answer Connect waits for that of AWS.
const awsPatience = 2 * time.Second

// Connect logs in to OCM, and settles what is ours. A deletion needs no more, so if AWS
// fails or is slow, the scope has no account until Cloud.Account has succeeded.
func (k Connector) Connect(ctx context.Context) (*Cloud, error) {
	o, ocmErr := k.OCM()
	a, awsErr := k.AWS(ctx)
	if ocmErr != nil {
		return nil, errors.Join(ocmErr, awsErr)
	}
	c := &Cloud{
		Registry: ocm.Registry{Client: o}, AWS: a, SharedConfig: k.Settings.Cluster.OIDCConfigID,
		connector: k, awsErr: awsErr, caller: new(atomic.Pointer[aws.Caller]), leftSomething: new(atomic.Bool),
	}
	asking, stopAsking := context.WithCancel(ctx)
	defer stopAsking()
	account := make(chan string, 1)
	go func() {
		caller, _ := c.Caller(asking) // Whatever needs AWS asks again, and gets the error.
		account <- caller.Account
	}()
	login, err := o.CurrentAccount(ctx)
	if err != nil {
		return nil, err
	}
	c.Login = login.ID
	c.Scope = spec.Scope{
		Owner: cmp.Or(k.Settings.Owner, spec.DefaultOwner(login.Username)), Organization: login.Organization.ID, Environment: o.Environment(),
	}
	select {
	case c.Scope.Account = <-account:
	case <-time.After(awsPatience):
	}
	return c, nil
}

// Sweeper is Connect for a command that can do nothing without AWS.
func (k Connector) Sweeper(ctx context.Context) (*sweep.Sweeper, error) {
	c, err := k.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return c.Sweeper(ctx)
}

// SweeperFor is Sweeper with another OCM login.
func (k Connector) SweeperFor(ctx context.Context, login ocm.Credentials) (*sweep.Sweeper, error) {
	k.Login = &login
	return k.Sweeper(ctx)
}

// Manager is Connect for callers that need not know of ROSA.
func (k Connector) Manager(ctx context.Context) (*lifecycle.Manager, error) {
	c, err := k.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return c.Manager(), nil
}
