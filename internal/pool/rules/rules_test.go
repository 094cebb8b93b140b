package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/pool"
	"github.com/rosebed/rosebed/internal/retry"
)

var noon = time.Date(2026, time.October, 5, 12, 0, 0, 0, time.UTC)

// scene builds a situation for a pool of a fixed size.
type scene struct{ Situation }

func newScene(size, maxSize int) *scene {
	return &scene{Situation{
		Now: noon, InstallTime: 20 * time.Minute, Timing: TimingOf(retry.Default),
		Pool: &v1alpha1.ClusterPool{
			Spec:   v1alpha1.ClusterPoolSpec{Size: &size, MaxSize: &maxSize},
			Status: v1alpha1.ClusterPoolStatus{Settings: "current", Version: "4.19.2"},
		},
	}}
}

func (s *scene) cluster(name string, phase pool.Phase, age time.Duration) *pool.Cluster {
	c := &pool.Cluster{
		Usage: pool.Usage{Name: name, CreatedAt: s.Now.Add(-age), Accepted: true}, Phase: phase, Info: v1alpha1.ClusterInfo{Name: name},
		Recipe: pool.Recipe{ID: s.Pool.Status.Settings, Settings: v1alpha1.ClusterSettings{Version: s.Pool.Status.Version}},
	}
	c.ExpiresAt = pool.ExpiryOfNew(c.CreatedAt, s.Pool.Spec.Limits())
	if phase != pool.Installing {
		c.ReadyAt = c.CreatedAt.Add(s.InstallTime)
	}
	s.Clusters = append(s.Clusters, c)
	return c
}

func (s *scene) faulty(name string, fault pool.Fault, lasted time.Duration) {
	c := s.cluster(name, pool.Warm, 2*time.Hour)
	c.Fault, c.FaultSince = fault, s.Now.Add(-lasted)
}

func (s *scene) claim(name string) *v1alpha1.ClusterClaim {
	claim := &v1alpha1.ClusterClaim{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(s.Now)}}
	s.Claims = append(s.Claims, claim)
	return claim
}

func reserve(c *pool.Cluster, claim *v1alpha1.ClusterClaim) {
	c.Phase, c.Claim = pool.Claimed, &pool.Tenancy{Key: pool.KeyOf(claim), UID: claim.UID}
}

func (s *scene) deliver(c *pool.Cluster, claim *v1alpha1.ClusterClaim) {
	pool.MarkBound(s.Pool, claim, c, s.Now)
}

func (s *scene) bound(name string) *v1alpha1.ClusterClaim {
	claim, c := s.claim(name), s.cluster(name+"'s", pool.Warm, time.Hour)
	reserve(c, claim)
	s.deliver(c, claim)
	return claim
}

func (s *scene) pause(reason v1alpha1.Reason, left time.Duration) {
	s.Pool.Status.Pause = &v1alpha1.Pause{Reason: reason, Until: *pool.MicroTime(s.Now.Add(left))}
}

var verbs = strings.Fields("bind deliver wait extend report end forget create replace recover destroy remove " +
	"check watch mark install add-node-pools interrupt delete")

// spell prints actions.
type spell []Action

func (actions spell) String() string {
	var words []string
	for _, a := range actions {
		parts := []string{verbs[a.Verb]}
		if a.Claim != nil {
			parts = append(parts, a.Claim.Name)
		}
		if a.Cluster != nil {
			parts = append(parts, a.Cluster.Name)
		}
		parts = append(parts, string(a.Reason), string(a.Cause))
		if a.Place > 0 {
			parts = append(parts, fmt.Sprint("#", a.Place))
		}
		if !a.At.IsZero() {
			parts = append(parts, a.At.Format("15:04"))
		}
		words = append(words, strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " "))
	}
	return strings.Join(words, ", ")
}

func TestDecide(t *testing.T) {
	const minute, hour = time.Minute, time.Hour
	ttl := func(d time.Duration) *metav1.Duration { return &metav1.Duration{Duration: d} }
	for _, c := range []struct {
		name          string
		size, maxSize int
		arrange       func(*scene)
		want          string
	}{
		{"an empty pool fills", 2, 9, func(*scene) {}, "create, create"},
		{"first come, first served, and the pool refills", 2, 9, func(s *scene) {
			s.cluster("young", pool.Warm, hour)
			s.cluster("old", pool.Warm, 2*hour)
			s.claim("a")
			s.claim("b")
		}, "bind a old, bind b young, create, create"},
		{"a burst on size 0 is told places and times", 0, 3, func(s *scene) {
			s.cluster("late", pool.Installing, 5*minute)
			s.cluster("soon", pool.Installing, 15*minute)
			for _, name := range []string{"a", "b", "c", "d"} {
				s.claim(name)
			}
		}, "create, wait a Installing #1 12:05, wait b Installing #2 12:15, wait c Installing #3 12:20, wait d MaxSize #4"},
		{"maxConcurrent makes rounds", 0, 9, func(s *scene) {
			s.Pool.Spec.MaxConcurrent = new(1)
			s.claim("a")
			s.claim("b")
		}, "create, wait a Installing #1 12:20, wait b MaxConcurrent #2 12:40"},
		{"claimed and deleting clusters count towards maxSize", 2, 2, func(s *scene) {
			s.bound("a")
			s.cluster("x", pool.Deleting, hour)
		}, ""},
		{"a lowered maxSize trims spares and spares claims", 1, 1, func(s *scene) {
			s.bound("a")
			s.cluster("x", pool.Warm, hour)
		}, "destroy x surplus"},
		{"the install furthest from ready is trimmed", 2, 9, func(s *scene) {
			s.cluster("x", pool.Warm, hour)
			s.cluster("late", pool.Installing, minute)
			s.cluster("soon", pool.Installing, 15*minute)
		}, "destroy late surplus"},
		{"a released cluster is destroyed", 0, 9, func(s *scene) {
			s.bound("a")
			s.Claims = nil
		}, "destroy a's released"},
		{"half a handover is finished", 1, 9, func(s *scene) {
			s.cluster("older", pool.Warm, 2*hour)
			reserve(s.cluster("x", pool.Warm, hour), s.claim("a"))
		}, "deliver a x"},
		{"a second cluster for one claim is destroyed", 0, 9, func(s *scene) {
			reserve(s.cluster("x", pool.Warm, hour), s.bound("a"))
		}, "destroy x surplus"},
		{"a claim ends before its cluster is destroyed", 0, 9, func(s *scene) {
			s.bound("a")
			s.Now = s.Now.Add(4 * hour)
		}, "end a Expired"},
		{"an extension stops at maxClaimTTL", 0, 9, func(s *scene) { s.bound("a").Spec.TTL = ttl(99 * hour) }, "extend a 20:00"},
		{"too long a claim holds nobody up", 0, 9, func(s *scene) {
			s.cluster("x", pool.Warm, hour)
			s.claim("a").Spec.TTL = ttl(9 * hour)
			s.claim("b")
		}, "wait a TTLTooLong, bind b x"},
		{"a cluster that would expire under a claim makes room", 1, 1, func(s *scene) {
			s.cluster("x", pool.Warm, 25*hour)
			s.claim("a").Spec.TTL = ttl(8 * hour)
		}, "destroy x old, wait a MaxSize #1"},
		{"a claim for another version costs no cluster", 1, 9, func(s *scene) {
			s.cluster("x", pool.Warm, hour)
			s.Pool.Spec.Cluster.Version, s.claim("a").Spec.Version = "4.19", "4.18"
		}, "wait a OtherVersion"},
		{"a claim for the new version passes over the old", 1, 9, func(s *scene) {
			s.cluster("x", pool.Warm, hour)
			s.Pool.Spec.Cluster.Version = "4.20"
			s.claim("a").Spec.Version = "4.20"
		}, "create, wait a Installing #1 12:20"},
		{"or has it make room", 1, 1, func(s *scene) {
			s.cluster("x", pool.Warm, hour)
			s.Pool.Status.Version = "4.20.1"
			s.claim("a").Spec.Version = "4.20"
		}, "destroy x outdated, wait a MaxSize #1"},
		{"a minor version takes any patch", 0, 9, func(s *scene) {
			s.cluster("x", pool.Warm, hour).Recipe.Settings.Version = "4.19.1"
			s.claim("a").Spec.Version = "4.19"
		}, "bind a x"},
		{"namespaces are admitted and capped", 0, 9, func(s *scene) {
			s.Pool.Spec.Namespaces = []v1alpha1.NamespaceAccess{{Name: "team", MaxClaims: new(1)}}
			s.cluster("x", pool.Warm, 2*hour)
			s.cluster("y", pool.Warm, hour)
			s.claim("a").Namespace = "stranger"
			s.claim("b").Namespace = "team"
			s.claim("c").Namespace = "team"
			s.claim("d")
		}, "wait a NotAllowed, wait c NamespaceCap, bind b x, bind d y"},

		{"a broken cluster is skipped, and given time", 1, 9, func(s *scene) {
			s.faulty("x", pool.Broken, minute)
			s.claim("a")
		}, "create, wait a Installing #1 12:20"},
		{"one that stays broken goes, even at maxSize", 1, 1, func(s *scene) { s.faulty("x", pool.Broken, 5*minute) }, "destroy x unhealthy"},
		{"a probe that fails everywhere condemns none", 2, 9, func(s *scene) {
			s.faulty("x", pool.Unreachable, hour)
			s.faulty("y", pool.Unreachable, hour)
		}, ""},
		{"a probe that works elsewhere does", 2, 9, func(s *scene) {
			s.faulty("x", pool.Unreachable, hour)
			s.cluster("y", pool.Warm, hour)
		}, "destroy x unhealthy"},
		{"but not one that has only just begun to", 2, 9, func(s *scene) {
			s.faulty("x", pool.Unreachable, hour)
			s.faulty("y", "", minute)
		}, ""},
		{"a handover since shows that the probe works", 1, 9, func(s *scene) {
			s.faulty("x", pool.Unreachable, hour)
			s.bound("a")
			s.Clusters[1].Claim.BoundAt = s.Now
		}, "destroy x unhealthy"},
		{"one from before does not", 1, 9, func(s *scene) {
			s.faulty("x", pool.Unreachable, hour)
			s.bound("a")
			s.Clusters[1].Claim.BoundAt = s.Now.Add(-2 * hour)
		}, ""},
		{"the only cluster that a pool may have stays while unreachable", 1, 1, func(s *scene) { s.faulty("x", pool.Unreachable, hour) }, ""},
		{"until it keeps a claim waiting", 1, 1, func(s *scene) {
			s.faulty("x", pool.Unreachable, hour)
			s.claim("a")
		}, "destroy x unhealthy, wait a MaxSize #1"},
		{"an outage deletes nothing and stops no claim", 0, 9, func(s *scene) {
			s.pause(v1alpha1.ReasonOutage, minute)
			s.faulty("x", pool.Broken, hour)
			s.cluster("y", pool.Warm, 25*hour)
			s.cluster("z", pool.Warm, hour)
			s.claim("a")
		}, "bind a y"},
		{"an open breaker holds back", 2, 9, func(s *scene) {
			s.pause(v1alpha1.ReasonBreakerOpen, minute)
			s.claim("a")
		}, "wait a BreakerOpen #1"},
		{"and then lets one trial through", 3, 9, func(s *scene) { s.pause(v1alpha1.ReasonBreakerOpen, 0) }, "create"},
		{"and only one", 3, 9, func(s *scene) {
			s.pause(v1alpha1.ReasonBreakerOpen, 0)
			s.cluster("trial", pool.Installing, minute)
		}, ""},

		{"of many old clusters one is replaced", 2, 9, func(s *scene) {
			s.cluster("x", pool.Warm, 25*hour)
			s.cluster("y", pool.Warm, 26*hour)
		}, "replace"},
		{"and kept until its replacement is warm", 1, 9, func(s *scene) {
			s.cluster("x", pool.Warm, 25*hour)
			s.cluster("new", pool.Installing, minute).Replacement = true
		}, ""},
		{"an older patch goes once it is", 1, 9, func(s *scene) {
			s.cluster("new", pool.Warm, hour)
			s.cluster("x", pool.Warm, 2*hour).Recipe.Settings.Version = "4.19.1"
		}, "destroy x outdated"},
		{"without room one goes first", 2, 2, func(s *scene) {
			s.cluster("x", pool.Warm, hour).Recipe.Settings.Version = "4.19.1"
			s.cluster("y", pool.Warm, 2*hour).Recipe.Settings.Version = "4.19.1"
		}, "destroy y outdated"},
		{"only current settings are handed out", 0, 9, func(s *scene) {
			s.cluster("x", pool.Warm, 2*hour).Recipe.ID = "earlier"
			s.cluster("y", pool.Warm, hour)
			s.claim("a")
		}, "destroy x outdated, bind a y"},
		{"and none until the server has seen a change", 1, 9, func(s *scene) {
			s.cluster("x", pool.Warm, hour)
			s.Pool.Status.ResolvedFrom = "earlier"
			s.claim("a")
		}, ""},

		{"a namespace's cap is filled by priority", 0, 9, func(s *scene) {
			s.Pool.Spec.Namespaces = []v1alpha1.NamespaceAccess{{Name: "team", MaxClaims: new(1), MaxPriority: "high"}}
			s.cluster("x", pool.Warm, hour)
			s.claim("a").Namespace = "team"
			b := s.claim("b")
			b.Namespace, b.Spec.Priority = "team", "high"
		}, "wait a NamespaceCap, bind b x"},
		{"too high a priority is refused, not lowered", 1, 9, func(s *scene) {
			s.Pool.Spec.Namespaces = []v1alpha1.NamespaceAccess{{Name: "team"}}
			s.cluster("x", pool.Warm, hour)
			a := s.claim("a")
			a.Namespace, a.Spec.Priority = "team", "high"
		}, "wait a NotAllowed"},
		{"so are too many nodes for the namespace", 0, 9, func(s *scene) {
			s.Pool.Spec.ClaimNodePools = []v1alpha1.NodeAllowance{{MachineType: "g5.2xlarge"}}
			s.Pool.Spec.Namespaces = []v1alpha1.NamespaceAccess{{Name: "team", MaxClaimNodes: new(0)}}
			a := s.claim("a")
			a.Namespace, a.Spec.Cluster.NodePools = "team", []v1alpha1.NodePool{{Name: "gpu", MachineType: "g5.2xlarge"}}
		}, "wait a NotAllowed"},
		{"and a type that only stands in", 0, 9, func(s *scene) {
			s.Pool.Spec.ClaimNodePools = []v1alpha1.NodeAllowance{{MachineType: "g5.2xlarge"}}
			s.claim("a").Spec.Cluster.NodePools = []v1alpha1.NodePool{
				{Name: "gpu", MachineType: "g5.2xlarge", FallbackMachineTypes: []string{"g5.48xlarge"}},
			}
		}, "wait a NotAllowed"},
		{"a spare comes before a low claim", 1, 1, func(s *scene) { s.claim("a").Spec.Priority = "low" }, "create, wait a LowPriority #1"},

		{"a deleted pool leaves running jobs alone", 1, 9, func(s *scene) {
			s.bound("a")
			s.claim("b")
			s.cluster("x", pool.Warm, hour)
			s.Pool.DeletionTimestamp = &metav1.Time{Time: noon}
		}, "destroy x pool-deleted, end b PoolDeleted"},
		{"and goes when it is empty", 1, 9, func(s *scene) { s.Pool.DeletionTimestamp = &metav1.Time{Time: noon} }, "remove"},
		{"a claim may come before its pool", 1, 9, func(s *scene) {
			s.claim("a")
			s.Pool = nil
		}, "wait a PoolNotFound"},
	} {
		s := newScene(c.size, c.maxSize)
		c.arrange(s)
		if got := spell(Decide(s.Situation)).String(); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}
