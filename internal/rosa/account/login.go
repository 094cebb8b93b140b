package account

import (
	"context"
	"encoding/json"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/rosa/ocm"
	"github.com/rosebed/rosebed/internal/text"
)

// shortestLogin is the least that the reaper's login must last. Nobody watches a reaper, and a login with
// any end at all is a browser's or a device's, which lasts hours.
const shortestLogin = 30 * 24 * time.Hour

// lastingLogin returns this run's OCM login as the reaper's secret holds it, which is in the
// form of ocm.json. It refuses one with which the reaper would soon stop, or could not do its work.
func (a *Account) lastingLogin(ctx context.Context) (string, error) {
	login := a.OCM.Credentials()
	// An access token would have ended before the first pass.
	login.AccessToken = ""
	if !login.Renewable() {
		return "", fail.Denied.Errorf("the reaper needs an OCM login that lasts, and the one in %s cannot be renewed", login.Source).
			WithRemedy("%s", ocm.LastingLoginRemedy)
	}
	if login.HidesItsEnd() {
		return "", fail.Denied.Errorf("the reaper needs an OCM login that lasts, and the one in %s does not say when it ends", login.Source).
			WithRemedy("%s", ocm.LastingLoginRemedy)
	}
	if ends := a.OCM.LoginEnds(); !ends.IsZero() && time.Until(ends) < shortestLogin {
		return "", fail.Denied.Errorf("the reaper needs an OCM login that lasts, and the one in %s ends in %s",
			login.Source, text.Duration(time.Until(ends).Round(time.Minute))).WithRemedy("%s", ocm.LastingLoginRemedy)
	}
	switch lacks, err := a.OCM.Lacks(ctx, ocm.DeleteAllClusters, a.Scope.Organization); {
	case lacks:
		return "", fail.Denied.Errorf("the reaper must delete any owner's clusters, and the OCM login in %s may not", login.Source).
			WithRemedy("%s", ocm.DeleteAllClusters.Remedy())
	case err != nil && !fail.IsPermanent(err):
		return "", err
	}
	encoded, err := json.Marshal(login)
	return string(encoded), err
}

func (a *Account) storeLogin(ctx context.Context, s stack, login string) error {
	_, err := reply(a.secrets.PutSecretValue(ctx, &secretsmanager.PutSecretValueInput{
		SecretId: sdk.String(s.resources[loginResource]), SecretString: &login,
	}))
	return err
}

// readSecret returns nothing for a secret that has no value yet.
func readSecret(ctx context.Context, secrets *secretsmanager.Client, arn string) (string, error) {
	out, err := reply(secrets.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &arn}))
	if refusalOf(err).Code == "ResourceNotFoundException" {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return sdk.ToString(out.SecretString), nil
}
