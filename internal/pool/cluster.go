// Package pool holds what the parts of a warm pool share: the record of a cluster,
// and the interfaces of a store and a cloud.
//
// Imports run one way. Package rules decides, engine carries decisions out, claim is
// a claimant's side, and store keeps it all. Packages server, admin and status are
// what the pool commands call.
package pool

import (
	"cmp"
	"maps"
	"slices"
	"strings"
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

// ParseKey is the inverse of Key.String.
func ParseKey(s string) Key {
	if namespace, name, found := strings.Cut(s, "/"); found {
		return Key{namespace, name}
	}
	return Key{Name: s}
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
	// CauseYielded is for a spare that gave its room to another pool's claim.
	CauseYielded Cause = "yielded"
	// CauseUsed is for a cluster that turned out to have served a job which the store does not know.
	CauseUsed      Cause = "used"
	CauseUnhealthy Cause = "unhealthy"
	CauseInstall   Cause = "install-failed"
	CauseWarmUp    Cause = "warm-up-failed"
	CauseRefused   Cause = "refused"
	CauseNoRoom    Cause = "no-room"
)

// CauseUnserved marks an entry of the history that is no cluster, but a claim that got none.
const CauseUnserved Cause = "unserved"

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
	// Store is the id of the store that made the cluster, which its marks carry.
	Store string `json:"store,omitempty"`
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
	// Cleared is true once it is known that no job uses a cluster which is to be deleted.
	// InUseUntil is set instead if one may.
	Cleared    bool      `json:"cleared,omitempty"`
	InUseUntil time.Time `json:"inUseUntil,omitzero"`
	// Stuck is true once a deletion has failed. It is tried again and again.
	Stuck bool `json:"stuck,omitempty"`
	// Message explains Fault, or why the install or the deletion is not over.
	Message string `json:"message,omitempty"`
}

// DeepCopy returns a record that shares nothing with c.
func (c *Cluster) DeepCopy() *Cluster {
	copied, rule := *c, c.Recipe.Rule
	copied.Recipe.Settings = *c.Recipe.Settings.DeepCopy()
	copied.Recipe.Rule.NodePools, copied.Recipe.Rule.Operators = maps.Clone(rule.NodePools), slices.Clone(rule.Operators)
	copied.Credentials.Kubeconfig = slices.Clone(c.Credentials.Kubeconfig)
	if c.Claim != nil {
		copied.Claim = new(*c.Claim)
		copied.Claim.Labels, copied.Claim.NodePools = maps.Clone(c.Claim.Labels), nil
		for _, added := range c.Claim.NodePools {
			copied.Claim.NodePools = append(copied.Claim.NodePools, *added.DeepCopy())
		}
	}
	return &copied
}

// Interrupted reports whether the cluster's install waits for an outage to end.
func (c *Cluster) Interrupted() bool { return c.Phase == Installing && c.Message != "" }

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
	// Recovered is true of a cluster that was found by its marks, whose times say nothing about installs.
	Recovered bool `json:"recovered,omitempty"`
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
	// Lease is the id of the job's lease.
	Lease    string            `json:"lease,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Priority v1alpha1.Priority `json:"priority,omitempty"`
	// Notice is how long beforehand the claim was announced, and AskedAt when the job
	// then asked for its cluster. Both are zero for a claim without notice.
	Notice  time.Duration `json:"notice,omitempty"`
	AskedAt time.Time     `json:"askedAt,omitzero"`
	// Limit is the latest that the claim can end.
	Limit time.Time `json:"limit,omitzero"`
	// NodePools are those that the claim adds, and NodePoolsHourlyCost is their price from BoundAt on.
	NodePools           []v1alpha1.NodePool `json:"nodePools,omitempty"`
	NodePoolsHourlyCost float64             `json:"nodePoolsHourlyCost,omitempty"`
}

// ExpiryOfNew is the expiry of a cluster that is started now: late enough for
// the longest claim to begin at its greatest age.
func ExpiryOfNew(now time.Time, limits v1alpha1.Limits) time.Time {
	return now.Add(limits.MaxAge + limits.MaxClaimTTL)
}

// creationRounding is how far the Kubernetes API rounds down the time of a claim's creation.
const creationRounding = time.Second

func (t *Tenancy) asked() time.Time { return cmp.Or(t.AskedAt, t.CreatedAt) }

// Wait is how long the claim waited for its cluster.
func (t *Tenancy) Wait() time.Duration { return max(t.BoundAt.Sub(t.asked()), 0) }

// Hit reports whether the cluster was warm when its claim was made.
func (u *Usage) Hit() bool {
	return u.Claim != nil && u.ReadyAt.Before(u.Claim.asked().Add(creationRounding))
}

// Failure reports whether the cluster went because something was wrong.
func (c Cause) Failure() bool {
	return slices.Contains([]Cause{CauseUnhealthy, CauseInstall, CauseWarmUp, CauseRefused, CauseNoRoom}, c)
}

// Retire records that the cluster is to be deleted. It keeps its credentials until it is cleared.
func (c *Cluster) Retire(cause Cause, now time.Time) {
	c.Phase, c.Cause, c.RetiredAt = Deleting, cause, now
}

// RecordInstall records what an install made.
func (c *Cluster) RecordInstall(made Made) {
	c.Recipe.Rule.Replicas = made.Workers
	c.Recipe.Settings.MachineType = cmp.Or(made.MachineType, c.Recipe.Settings.MachineType)
	c.Info, c.Credentials, c.HourlyCost = made.Info, made.Credentials, cmp.Or(made.HourlyCost, c.HourlyCost)
}

// ByAge puts older clusters first.
func ByAge(a, b *Cluster) int { return a.CreatedAt.Compare(b.CreatedAt) }

// Tenancies picks the clusters that served a claim, one for each claim, in the
// order in which the claims were made.
func Tenancies(history []Usage) []Usage {
	served := slices.DeleteFunc(slices.Clone(history), func(u Usage) bool { return !u.Served() })
	slices.SortFunc(served, func(a, b Usage) int { return a.Claim.CreatedAt.Compare(b.Claim.CreatedAt) })
	return served
}

// Served reports whether a job got the cluster. One that was set aside for a claim which got another served none.
func (u *Usage) Served() bool { return u.Claim != nil && (u.Cause == "" || u.Cause == CauseReleased) }

// TypicalInstallTime is assumed until a pool has timed its own.
const TypicalInstallTime = 22 * time.Minute

// ShortestInstallTime is less than any real install takes.
const ShortestInstallTime = 10 * time.Minute
