// Package pool keeps clusters warm and hands each to one claim.
//
// Decide holds the rules, as a pure function. An Engine carries its actions out
// against a Store and a Cloud, and a Client is the claimant's side, which touches
// only the Store.
package pool

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/health"
	"github.com/rosebed/rosebed/internal/spec"
)

// Key names a pool or a claim. On a single machine Namespace is empty.
type Key struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (k Key) String() string {
	if k.Namespace == "" {
		return k.Name
	}
	return k.Namespace + "/" + k.Name
}

// KeyOf is the key of a pool or a claim.
func KeyOf(object interface {
	GetNamespace() string
	GetName() string
},
) Key {
	return Key{object.GetNamespace(), object.GetName()}
}

// AskedBy is the key of the pool that a claim asks.
func AskedBy(claim *v1alpha1.ClusterClaim) Key {
	return Key{cmp.Or(claim.Spec.PoolNamespace, claim.Namespace), claim.Spec.Pool}
}

// Phase is where a cluster is in its life, which runs one way.
type Phase string

// The phases of a cluster.
const (
	Installing Phase = "installing"
	Warm       Phase = "warm"
	Claimed    Phase = "claimed"
	Deleting   Phase = "deleting"
)

// Fault is what a check found wrong with a cluster.
type Fault string

// The faults, of which Unreachable alone may be the checker's own.
const (
	// Broken means that the cluster answered, and is not healthy.
	Broken Fault = "broken"
	// Unreachable means that the check got no usable answer.
	Unreachable Fault = "unreachable"
	// Lost means that OCM no longer has a working cluster of this name.
	Lost Fault = "lost"
)

// Cause is why a cluster was deleted.
type Cause string

// The causes of deletion. The last five are failures.
const (
	CauseReleased    Cause = "released"
	CauseSurplus     Cause = "surplus"
	CauseOld         Cause = "old"
	CauseOutdated    Cause = "outdated"
	CausePoolDeleted Cause = "pool-deleted"
	CauseUnhealthy   Cause = "unhealthy"
	CauseInstall     Cause = "install-failed"
	CauseWarmUp      Cause = "warm-up-failed"
	CauseRefused     Cause = "refused"
	CauseNoRoom      Cause = "no-room"
)

// Cluster is the pool's record of one cluster. It is stored before the cloud is
// asked for the cluster and removed after the cluster is gone, so that a crash
// at any point leaves nothing unaccounted for. It holds credentials.
type Cluster struct {
	Usage
	// Revision is set by the store, which refuses a write of a stale one.
	Revision string `json:"-"`
	Phase    Phase  `json:"phase"`
	// Recipe is what the cluster is made from.
	Recipe Recipe `json:"recipe"`
	// Replacement marks a cluster that was started to take a stale one's place.
	Replacement bool `json:"replacement,omitempty"`
	// ExpiresAt is when reap may delete the cluster. No claim outlasts it.
	ExpiresAt time.Time `json:"expiresAt"`

	Info        v1alpha1.ClusterInfo `json:"info,omitzero"`
	Credentials Credentials          `json:"credentials,omitzero"`

	// Fault is empty while the cluster passes its checks. FaultSince is when it
	// last changed, either way.
	Fault      Fault     `json:"fault,omitempty"`
	FaultSince time.Time `json:"faultSince,omitzero"`
	// Stuck is true once a deletion has failed. It is tried again and again.
	Stuck bool `json:"stuck,omitempty"`
	// Message explains Fault, or why the install or the deletion is not over.
	Message string `json:"message,omitempty"`
}

// interrupted reports whether the cluster's install waits for an outage to end.
func (c *Cluster) interrupted() bool { return c.Phase == Installing && c.Message != "" }

// Recipe is a pool's cluster settings, completed by the server.
type Recipe struct {
	// Settings name an exact version.
	Settings v1alpha1.ClusterSettings `json:"settings"`
	// ID changes with the settings as given, and not with the patch that a minor
	// version resolves to.
	ID string `json:"id"`
	// Scope is the owner, organisation and account under which it is made.
	Scope spec.Scope `json:"scope"`
	// Rule is what healthy means for the cluster, to whoever checks it.
	Rule health.Rule `json:"rule"`
}

// Credentials let a claimant into its cluster.
type Credentials struct {
	Kubeconfig []byte `json:"kubeconfig,omitempty"`
	// Username and Password are for the console and `oc login`.
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
}

// Usage is the life of one cluster. It outlives the cluster in the store's
// history, from which demand and cost are worked out, and holds no secret.
type Usage struct {
	Name string `json:"name"`
	Pool Key    `json:"pool"`
	// HourlyCost is an estimate in US dollars.
	HourlyCost float64   `json:"hourlyCost,omitempty"`
	CreatedAt  time.Time `json:"createdAt"`
	// Accepted is true once OCM has the cluster, which is when it starts to bill.
	Accepted bool      `json:"accepted,omitempty"`
	ReadyAt  time.Time `json:"readyAt,omitzero"`
	// RetiredAt is when its deletion was decided, and GoneAt when that was over.
	RetiredAt time.Time `json:"retiredAt,omitzero"`
	GoneAt    time.Time `json:"goneAt,omitzero"`
	Cause     Cause     `json:"cause,omitempty"`
	// Claim is set once, when the cluster is given to a claim.
	Claim *Tenancy `json:"claim,omitempty"`
}

// Tenancy is a cluster's record of the one claim that it serves.
type Tenancy struct {
	Key
	UID       types.UID `json:"uid"`
	CreatedAt time.Time `json:"createdAt"`
	BoundAt   time.Time `json:"boundAt"`
	// TargetWait is that of the Bind.
	TargetWait time.Duration `json:"targetWait,omitempty"`
}

// ExpiryOfNew is the expiry of a cluster that is started now: late enough for
// the longest claim to begin at its greatest age.
func ExpiryOfNew(now time.Time, limits v1alpha1.Limits) time.Time {
	return now.Add(limits.MaxAge + limits.MaxClaimTTL)
}

// slack absorbs the Kubernetes API's rounding of a claim's creation to the second.
const slack = time.Second

// Wait is how long the claim waited for its cluster.
func (t *Tenancy) Wait() time.Duration { return max(t.BoundAt.Sub(t.CreatedAt), 0) }

// Hit reports whether the cluster was warm when its claim was made.
func (u *Usage) Hit() bool { return u.Claim != nil && u.ReadyAt.Before(u.Claim.CreatedAt.Add(slack)) }
