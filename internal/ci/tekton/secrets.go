package tekton

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/equip"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/retry"
)

const (
	kubeconfigKey = "kubeconfig"
	// The label's value is the Secret's format version. A Secret without it is
	// not ours, whatever its name.
	formatLabel, format = "rosebed.dev/cluster-login", "v1"
)

// Login is what later tasks need to use a cluster.
type Login struct {
	Kubeconfig                     []byte
	Username, Password, ConsoleURL string
	// Users are the test users' files.
	Users []equip.File
}

// Secrets keeps clusters' logins in the pipeline's namespace.
type Secrets struct {
	target kube.Target
	client client.Client
	owner  *metav1.OwnerReference
}

// OpenSecrets sends nothing yet. The target's retry policy must be complete.
// Secrets are deleted with their owner, which may be nil.
func OpenSecrets(pipelineCluster kube.Target, owner *metav1.OwnerReference) (*Secrets, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config := pipelineCluster.RESTConfig()
	config.Timeout = pipelineCluster.Retry.Request
	c, err := client.New(config, client.Options{Scheme: scheme})
	return &Secrets{pipelineCluster, c, owner}, fail.Invalid.Wrap(err)
}

// Namespace is the pipeline's.
func (s *Secrets) Namespace() string { return s.target.Namespace }

// OfClaim names the Secret in which a pool has put a claim's login. It is empty while the claim waits.
func (s *Secrets) OfClaim(ctx context.Context, name string) (string, error) {
	var claim v1alpha1.ClusterClaim
	err := s.call(ctx, "read the claim "+name, func() error {
		return s.client.Get(ctx, client.ObjectKey{Namespace: s.Namespace(), Name: name}, &claim)
	})
	return claim.Status.Secret, err
}

// DisownClaim lets a claim outlive its PipelineRun.
func (s *Secrets) DisownClaim(ctx context.Context, name string) error {
	claim := &v1alpha1.ClusterClaim{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace(), Name: name}}
	return s.call(ctx, "change the claim "+name, func() error {
		return s.client.Patch(ctx, claim, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"ownerReferences": null}}`)))
	})
}

// Check fails now if Save would fail once there is a cluster.
func (s *Secrets) Check(ctx context.Context, cluster string) error {
	_, err := s.save(ctx, client.NewDryRunClient(s.client), cluster, Login{})
	return err
}

// Save creates the cluster's Secret, or replaces that of an earlier try, and returns its name.
func (s *Secrets) Save(ctx context.Context, cluster string, login Login) (string, error) {
	return s.save(ctx, s.client, cluster, login)
}

func (s *Secrets) save(ctx context.Context, writer client.Writer, cluster string, login Login) (name string, _ error) {
	err := s.call(ctx, "write the Secret of "+cluster, func() error {
		secret, err := s.find(ctx, cluster)
		if err != nil {
			return err
		}
		name = secret.Name
		secret.Data = map[string][]byte{
			kubeconfigKey: login.Kubeconfig, "username": []byte(login.Username),
			"password": []byte(login.Password), "console-url": []byte(login.ConsoleURL),
		}
		for _, file := range login.Users {
			// A Secret's key cannot hold an @.
			secret.Data[strings.ReplaceAll(file.Name, "@", "_")] = file.Data
		}
		if secret.UID == "" {
			return writer.Create(ctx, secret)
		}
		return writer.Update(ctx, secret)
	})
	return name, err
}

// Read returns the name of the cluster's Secret and the kubeconfig in it. Both are empty if there is none.
func (s *Secrets) Read(ctx context.Context, cluster string) (name string, kubeconfig []byte, _ error) {
	err := s.call(ctx, "read the Secret of "+cluster, func() error {
		secret, err := s.find(ctx, cluster)
		if err == nil && len(secret.Data) > 0 {
			name, kubeconfig = secret.Name, secret.Data[kubeconfigKey]
		}
		return err
	})
	return name, kubeconfig, err
}

// Delete succeeds when there is no Secret. Neither Konflux's role nor the shipped one
// may delete any, so under them it is emptied, and goes with its PipelineRun:
// https://github.com/redhat-appstudio/infra-deployments/blob/7d8e9cd/components/konflux-rbac/base/konflux-integration-runner.yaml
func (s *Secrets) Delete(ctx context.Context, cluster string) error {
	return s.call(ctx, "delete the Secret of "+cluster, func() error {
		secret, err := s.find(ctx, cluster)
		if err != nil || secret.UID == "" {
			return err
		}
		if err = s.client.Delete(ctx, secret, client.Preconditions{UID: &secret.UID}); apierrors.IsForbidden(err) {
			secret.Data = nil
			err = s.client.Update(ctx, secret)
		}
		return client.IgnoreNotFound(err)
	})
}

// find returns this run's Secret for a cluster, or a new one without a UID if there is none.
//
// Its name is rosebed-CLUSTER, with a suffix of this run's own if another has taken that. Another
// run's Secret is never reused: its tasks may still read it, and changing its owner takes the right to delete it.
func (s *Secrets) find(ctx context.Context, cluster string) (*corev1.Secret, error) {
	var owners []metav1.OwnerReference
	var run types.UID
	if s.owner != nil {
		owners, run = []metav1.OwnerReference{*s.owner}, s.owner.UID
	}
	names := []string{"rosebed-" + cluster, fmt.Sprintf("rosebed-%s-%.4x", cluster, sha256.Sum256([]byte(run)))}
	var free string
	for _, name := range names {
		var secret corev1.Secret
		switch err := s.client.Get(ctx, client.ObjectKey{Namespace: s.Namespace(), Name: name}, &secret); {
		case apierrors.IsNotFound(err):
			free = cmp.Or(free, name)
		case err != nil:
			return nil, err
		case secret.Labels[formatLabel] == format && slices.EqualFunc(secret.OwnerReferences, owners, sameUID):
			return &secret, nil
		}
	}
	if free == "" {
		return nil, fail.Invalid.Errorf("the Secrets %s and %s exist, and are not this run's, so they were left alone", names[0], names[1])
	}
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: s.Namespace(), Name: free, Labels: map[string]string{formatLabel: format}, OwnerReferences: owners,
	}}, nil
}

func sameUID(a, b metav1.OwnerReference) bool { return a.UID == b.UID }

func (s *Secrets) call(ctx context.Context, what string, request func() error) error {
	err := s.target.Retry.Do(ctx, func() error {
		err := request()
		raced := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
		if !fail.IsPermanent(err) && (raced || kube.Passing(err)) {
			return retry.Again(err, 0)
		}
		return err
	})
	switch {
	case err == nil:
		return nil
	case kube.Refused(err):
		return fail.Invalid.Errorf("%s: %w", what, err).WithRemedy(
			"In Konflux, run as konflux-integration-runner. Elsewhere, give the pipeline's ServiceAccount the Role in deploy/tekton/rbac.yaml.")
	}
	return fmt.Errorf("%s: %w", what, err)
}
