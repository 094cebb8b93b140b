package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rosebed/rosebed/internal/fail"
)

// tokenSecret is where the cluster's token controller puts the lasting token.
// The namespace is our own, since ROSA's webhooks guard the system's.
const tokenSecret = "/api/v1/namespaces/rosebed/secrets/admin-token"

// adminObjects make a cluster-admin ServiceAccount and ask for its token. A
// token Secret never expires, whereas the server may cap a TokenRequest.
var adminObjects = []struct{ path, document string }{
	{"/api/v1/namespaces", `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "rosebed"}}`},
	{"/api/v1/namespaces/rosebed/serviceaccounts", `{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "admin"}}`},
	{"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", `{
		"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "rosebed-admin"},
		"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
		"subjects": [{"kind": "ServiceAccount", "namespace": "rosebed", "name": "admin"}]}`},
	{"/api/v1/namespaces/rosebed/secrets", `{
		"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token",
		"metadata": {"name": "admin-token", "annotations": {"kubernetes.io/service-account.name": "admin"}}}`},
}

// MintToken uses t's admin rights to get a token that lasts as long as the
// cluster, and returns it once it works. It only ever creates what is missing,
// so every caller gets the same token and none revokes another's. Like Login,
// it keeps trying until ctx ends.
func MintToken(ctx context.Context, t Target, waiting func(why string)) (string, error) {
	c, err := Connect(t)
	if err != nil {
		return "", err
	}
	defer c.Close()

	minted := t
	err = c.persist(ctx, waiting, func() (err error) {
		if minted.Token, err = c.mint(ctx); err != nil {
			return err
		}
		return checkOnce(ctx, minted)
	})
	if err != nil {
		return "", fmt.Errorf("get a lasting token from %s: %w", t.Server, err)
	}
	return minted.Token, nil
}

func (c *Client) mint(ctx context.Context) (string, error) {
	for _, o := range adminObjects {
		if err := c.post(ctx, o.path, o.document, new(json.RawMessage)); err != nil && !apierrors.IsAlreadyExists(err) {
			return "", err
		}
	}
	var secret struct {
		Data struct{ Token []byte }
	}
	if err := c.Get(ctx, tokenSecret, nil, &secret); err != nil {
		return "", err
	}
	if len(secret.Data.Token) == 0 {
		return "", errors.New("the cluster has not issued the token yet")
	}
	return string(secret.Data.Token), nil
}

// Check asks once whether t has admin rights. If not, the error wraps
// ErrRejected or ErrUnreachable.
func Check(ctx context.Context, t Target) error {
	switch err := checkOnce(ctx, t); {
	case err == nil || fail.IsPermanent(err):
		return err
	case rejected(err):
		return fmt.Errorf("%w: %s", ErrRejected, Reason(err))
	default:
		return fmt.Errorf("%w: %s", ErrUnreachable, Reason(err))
	}
}

func checkOnce(ctx context.Context, t Target) error {
	c, err := Connect(t)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.checkAdmin(ctx)
}

func (c *Client) checkAdmin(ctx context.Context) error {
	var review struct {
		Status struct{ Allowed bool }
	}
	err := c.post(ctx, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", `{
		"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
		"spec": {"resourceAttributes": {"verb": "*", "group": "*", "resource": "*"}}}`, &review)
	if err == nil && !review.Status.Allowed {
		return errNotAdmin
	}
	return err
}
