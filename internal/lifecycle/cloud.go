package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/equip"
	"github.com/rosebed/rosebed/internal/gather"
	"github.com/rosebed/rosebed/internal/health"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/spec"
)

// Cloud is what a Manager needs of the provider, within one scope.
type Cloud interface {
	cluster.Registry

	// Account is the id of the AWS account that the credentials are for.
	Account(ctx context.Context) (string, error)
	// Draft begins a cluster. It calls nothing yet.
	Draft(Order) Draft
	// InstallLog and UninstallLog are snapshots, which are empty at first.
	InstallLog(ctx context.Context, id string) (string, error)
	UninstallLog(ctx context.Context, id string) (string, error)
	// ResolveVersion returns the exact version that the settings mean today.
	ResolveVersion(ctx context.Context, settings spec.Cluster) (string, error)
	// Equipper changes node pools, mirrors and users.
	Equipper() equip.Provider
	// EnsureAdmin adds the user with admin rights, and reports whether it was missing.
	EnsureAdmin(ctx context.Context, id, user, password string) (added bool, err error)
	// Describe returns a flat struct of all that is known of a cluster, for ui.Describe and JSON.
	Describe(ctx context.Context, id string) (any, error)
	// Evidence is the provider's view of a cluster.
	Evidence(id string) gather.Provider

	// SweepCluster deletes what one cluster left, once there is proof that it is gone.
	SweepCluster(ctx context.Context, gone *cluster.Cluster) error
	// SweepName deletes what a NAME's dead clusters and unused identities left.
	SweepName(ctx context.Context, of Leftovers) error
	// LeftSomething reports whether either sweep has warned of something that it left, or could not look for.
	LeftSomething() bool

	// ReapBeside reaps the owner's other clusters and leftovers until ctx ends, for the job NAME that has this lease.
	ReapBeside(ctx context.Context, name, lease string)
	// MakeRoom frees what the owner's dead and dying clusters take of the quotas, and reports whether there was any.
	MakeRoom(ctx context.Context, name, lease string) bool
	// HasReaperFor reports whether a scheduled reaper will clean up after a cluster that we have deleted.
	HasReaperFor(ctx context.Context, deleted *cluster.Cluster) bool
}

// ErrNoLogin is wrapped by the error of connecting to a Cloud without any credentials for it.
var ErrNoLogin = errors.New("no login")

// Order is what one attempt asks the provider for.
type Order struct {
	Name string
	// Lease is the id of the lease that it is for, if any.
	Lease string
	// Attempt is random. It is in the cluster's marks and in its roles' names.
	Attempt  string
	Settings spec.Cluster
	// Avoid are the placements in which earlier attempts failed.
	Avoid []v1alpha1.Placement
	// Password is that of the user AdminName.
	Password string
	// Lasts is how long the provider's login must go on working, or zero.
	Lasts time.Duration
}

// AdminName is the user that a new cluster has.
const AdminName = spec.AdminUser

// Draft is a cluster that is about to be created.
type Draft interface {
	// Prepare checks the account and makes what the cluster needs before it exists.
	Prepare(ctx context.Context) error
	// Placement is the one that Prepare chose, and empty unless that has succeeded.
	Placement() v1alpha1.Placement
	// Submit sends the create, and never repeats one that may have taken effect. Its
	// error may wrap ErrNameTaken, ErrDomainTaken or ErrUnanswered.
	Submit(ctx context.Context, clusterName string, marks spec.Marks) (*cluster.Cluster, error)
	// Preview makes the checks of Prepare and nothing else. It returns the request that Submit
	// would send, without secrets, and the settings with all that was looked up.
	Preview(ctx context.Context, marks spec.Marks) (json.RawMessage, spec.Cluster, error)
	// Discard removes what Prepare made, for a draft that became no cluster.
	Discard(ctx context.Context) error
}

// What Draft.Submit can find.
var (
	// ErrNameTaken means that a cluster of that name exists, perhaps out of sight.
	ErrNameTaken = errors.New("the name is taken")
	// ErrDomainTaken means that a cluster of another name has the domain that this name implies.
	ErrDomainTaken = errors.New("the domain is taken")
	// ErrUnanswered means that the create may have taken effect, or still may.
	ErrUnanswered = errors.New("the create was not answered")
)

// Leftovers selects what Cloud.SweepName deletes.
type Leftovers struct {
	Name string
	// Gone are clusters of that NAME of whose end there is proof.
	Gone []*cluster.Cluster
	// Leases, unless empty, spares what was made for any other lease.
	Leases []string
	// Before spares the identities that were made later.
	Before time.Time
}

// API is what a Manager needs of a cluster's own API.
type API interface {
	// Check asks once whether the target's token has admin rights.
	Check(ctx context.Context, t kube.Target) error
	// LogIn trades a password for a token that lasts as long as the cluster. It tries
	// until ctx ends, and tells waiting why it has to. With kube.ErrShortLived there is a token too.
	LogIn(ctx context.Context, t kube.Target, user, password string, waiting func(why string)) (string, error)
	// Trust is kube.Target.WithTrust.
	Trust(ctx context.Context, t kube.Target) kube.Target
	// Wait returns once the rule has held for the settle time.
	Wait(ctx context.Context, t kube.Target, rule health.Rule, settle time.Duration, observe func(health.Verdict)) (health.Verdict, error)
	// Probe judges the cluster once.
	Probe(ctx context.Context, t kube.Target, rule health.Rule) (health.Snapshot, health.Verdict, error)
	// Mark is cluster.Mark.
	Mark(ctx context.Context, t kube.Target, wanted cluster.Marker) (cluster.Marker, error)
}

// Kubernetes is the API of real clusters.
type Kubernetes struct{}

// Check implements API.
func (Kubernetes) Check(ctx context.Context, t kube.Target) error { return kube.Check(ctx, t) }

// LogIn implements API.
func (Kubernetes) LogIn(ctx context.Context, t kube.Target, user, password string, waiting func(string)) (token string, err error) {
	if t.Token, err = kube.Login(ctx, t, user, password, waiting); err != nil {
		return "", err
	}
	return kube.MintToken(ctx, t, waiting)
}

// Trust implements API.
func (Kubernetes) Trust(ctx context.Context, t kube.Target) kube.Target { return t.WithTrust(ctx) }

// Wait implements API.
func (Kubernetes) Wait(
	ctx context.Context, t kube.Target, rule health.Rule, settle time.Duration, observe func(health.Verdict),
) (health.Verdict, error) {
	return kube.Wait(ctx, t, rule, settle, observe)
}

// Probe implements API.
func (Kubernetes) Probe(ctx context.Context, t kube.Target, rule health.Rule) (health.Snapshot, health.Verdict, error) {
	return kube.Probe(ctx, t, rule)
}

// Mark implements API.
func (Kubernetes) Mark(ctx context.Context, t kube.Target, wanted cluster.Marker) (cluster.Marker, error) {
	return cluster.Mark(ctx, t, wanted)
}
