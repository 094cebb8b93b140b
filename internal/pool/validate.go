package pool

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/text"
)

const (
	// largestPool is far above the quota of any account.
	largestPool = 1000
	// longestLife bounds what the clusters of a dead server can bill before reap
	// may delete them.
	longestLife = 30 * 24 * time.Hour
)

// Validate reports everything that is wrong with a pool, one problem a line.
func Validate(p *v1alpha1.ClusterPool) error {
	var errs []error
	bad := func(format string, args ...any) { errs = append(errs, fmt.Errorf(format, args...)) }
	within := func(field string, n *int, least int) {
		if n != nil && (*n < least || *n > largestPool) {
			bad("spec.%s: %d is not between %d and %d", field, *n, least, largestPool)
		}
	}
	positive := func(field string, d *metav1.Duration) {
		if d != nil && (d.Duration <= 0 || d.Duration > longestLife) {
			bad("spec.%s: %s is not above zero and at most %s", field, text.Duration(d.Duration), text.Duration(longestLife))
		}
	}

	if len(validation.IsDNS1123Subdomain(p.Name)) > 0 {
		bad("metadata.name: %q must be lower-case letters, digits, hyphens and dots, such as ci", p.Name)
	}
	s, limits := &p.Spec, p.Spec.Limits()
	if (s.Size == nil) == (s.TargetWait == nil) {
		bad("spec: give either size, such as `size: 3`, or targetWait, such as `targetWait: 2m`")
	}
	within("size", s.Size, 0)
	within("maxSize", s.MaxSize, 0)
	within("maxConcurrent", s.MaxConcurrent, 1)
	if s.Size != nil && *s.Size > limits.MaxSize {
		bad("spec.size: %d is more than maxSize, %d", *s.Size, limits.MaxSize)
	}
	positive("targetWait", s.TargetWait)
	positive("maxAge", s.MaxAge)
	positive("claimTTL", s.ClaimTTL)
	positive("maxClaimTTL", s.MaxClaimTTL)
	if limits.ClaimTTL > limits.MaxClaimTTL {
		bad("spec.claimTTL: %s is more than maxClaimTTL, %s", text.Duration(limits.ClaimTTL), text.Duration(limits.MaxClaimTTL))
	}
	for i, n := range s.Namespaces {
		if len(validation.IsDNS1123Label(n.Name)) > 0 {
			bad("spec.namespaces: %q is not the name of a namespace", n.Name)
		}
		if slices.ContainsFunc(s.Namespaces[:i], func(other v1alpha1.NamespaceAccess) bool { return other.Name == n.Name }) {
			bad("spec.namespaces: %q is listed twice", n.Name)
		}
		within("namespaces.maxClaims", n.MaxClaims, 1)
	}
	if err := spec.Cluster(s.Cluster).Validate(); err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			bad("spec.cluster: %s", line)
		}
	}
	return errors.Join(errs...)
}
