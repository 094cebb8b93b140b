package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/rosa/aws"
	"github.com/rosebed/rosebed/internal/rosa/ocm"
	"github.com/rosebed/rosebed/internal/rosa/preflight"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/text"
)

const (
	noOCM     blocked = "an OCM login"
	noAWS     blocked = "an AWS login"
	noRegion  blocked = "a region"
	noSubnets blocked = "usable subnets"
)

func okf(format string, args ...any) (Check, error) {
	return Check{Status: OK, Detail: fmt.Sprintf(format, args...)}, nil
}

type ocmLogin struct {
	*ocm.Client
	account ocm.Account
}

func (e *exam) logInToOCM(ctx context.Context) (l ocmLogin, err error) {
	if l.Client, err = e.OCM(); err == nil {
		l.account, err = l.CurrentAccount(ctx)
	}
	return l, err
}

func (e *exam) ocmLogin(context.Context) (Check, error) {
	l, err := e.ocm()
	if ocm.IsForbidden(err) {
		// Nothing works without this call, so a refusal is more than an unknown.
		return Check{Status: Problem, Detail: err.Error(), Remedy: "Log in as a user or service account that may use OCM."}, nil
	} else if err != nil {
		return Check{}, err
	}
	who := fmt.Sprintf("%s, organisation %s, at %s", l.account.Username, l.account.Organization.ID, l.Environment())
	if l.Credentials().HidesItsEnd() {
		return Check{Status: Warning, Detail: who + "; the login does not say when it ends", Remedy: ocm.LastingLoginRemedy}, nil
	}
	if ends := l.LoginEnds(); !ends.IsZero() {
		return Check{
			Status: Warning,
			Detail: fmt.Sprintf("%s; the login ends in %s, and cannot delete a cluster after that", who, text.Duration(time.Until(ends))),
			Remedy: ocm.LastingLoginRemedy,
		}, nil
	}
	return okf("%s", who)
}

type awsLogin struct {
	*aws.Client
	caller aws.Caller
}

func (e *exam) logInToAWS(ctx context.Context) (l awsLogin, err error) {
	if l.Client, err = e.AWS(ctx); err == nil {
		l.caller, err = l.Caller(ctx)
	}
	return l, err
}

func (e *exam) awsLogin(context.Context) (Check, error) {
	l, err := e.aws()
	if err != nil {
		return Check{}, err
	}
	if err := preflight.CheckPartition(e.settings, l.Region()); err != nil {
		return Check{}, err
	}
	who := fmt.Sprintf("%s, in %s", l.caller.ARN, cmp.Or(l.Region(), "no region"))
	if preflight.InGovCloud(l.Region()) {
		return Check{Status: Warning, Detail: who + "; rosebed has not been tried in GovCloud", Remedy: "Prefer a commercial region."}, nil
	}
	return okf("%s", who)
}

// regionalLogin is the AWS login for a check that needs a region.
func (e *exam) regionalLogin() (awsLogin, error) {
	l, err := e.aws()
	switch {
	case err != nil:
		return l, noAWS
	case l.Region() == "":
		return l, noRegion
	}
	return l, nil
}

// bothLogins is for a check that needs OCM and AWS. It also returns the scope that the two logins make.
func (e *exam) bothLogins() (ocmLogin, awsLogin, spec.Scope, error) {
	o, err := e.ocm()
	if err != nil {
		return o, awsLogin{}, spec.Scope{}, noOCM
	}
	a, err := e.aws()
	if err != nil {
		return o, a, spec.Scope{}, noAWS
	}
	return o, a, spec.Scope{
		Owner: cmp.Or(e.Settings.Owner, spec.DefaultOwner(o.account.Username)), Organization: o.account.Organization.ID,
		Environment: o.Environment(), Account: a.caller.Account,
	}, nil
}

func (e *exam) billing(ctx context.Context) (Check, error) {
	o, _, scope, err := e.bothLogins()
	if err != nil {
		return Check{}, err
	}
	// Where the login may not read the billing, preflight trusts the account that is given. doctor calls it unknown.
	if _, err := o.Billing(ctx, scope.Organization); err != nil {
		return Check{}, err
	}
	payer, err := preflight.Billing(ctx, o.Client, scope, e.settings.BillingAccount)
	if err != nil {
		return Check{}, err
	}
	if payer != scope.Account && e.settings.BillingAccount == "" {
		return Check{
			Status: Warning,
			Detail: fmt.Sprintf("AWS account %s would pay, as the only one linked, though clusters run in %s", payer, scope.Account),
			Remedy: "If that is meant, say so with --billing-account.",
		}, nil
	}
	return okf("ROSA is enabled, and AWS account %s pays", payer)
}

func (e *exam) resolveVersion(ctx context.Context) (ocm.Version, error) {
	o, err := e.ocm()
	if err != nil {
		return ocm.Version{}, noOCM
	}
	return o.ResolveVersion(ctx, e.settings)
}

// endOfLifeNotice is how long before a version's end of life doctor warns.
const endOfLifeNotice = 60 * 24 * time.Hour

func (e *exam) checkVersion(context.Context) (Check, error) {
	v, err := e.version()
	if err != nil {
		return Check{}, err
	}
	return judgeVersion(v, time.Now()), nil
}

func judgeVersion(v ocm.Version, now time.Time) Check {
	const remedy = "Move to a newer --version: OCM stops offering one at its end of life."
	day := v.EndOfLife.Format(time.DateOnly)
	switch left := v.EndOfLife.Sub(now); {
	case v.EndOfLife.IsZero():
		return Check{Status: OK, Detail: v.Number + ", for which OCM gives no end of life"}
	case left < 0:
		return Check{Status: Warning, Detail: v.Number + " reached its end of life on " + day, Remedy: remedy}
	case left < endOfLifeNotice:
		return Check{Status: Warning, Detail: v.Number + " reaches its end of life on " + day, Remedy: remedy}
	}
	return Check{Status: OK, Detail: v.Number + ", supported until " + day}
}

func (e *exam) listOperators(ctx context.Context) ([]ocm.Operator, error) {
	o, err := e.ocm()
	if err != nil {
		return nil, noOCM
	}
	operators, err := o.Operators(ctx)
	if v, versionErr := e.version(); versionErr == nil {
		operators = slices.DeleteFunc(operators, func(op ocm.Operator) bool { return !op.NeededBy(v.Number) })
	}
	return operators, err
}

func (e *exam) accountRoles(ctx context.Context) (Check, error) {
	a, err := e.aws()
	if err != nil {
		return Check{}, noAWS
	}
	roles, err := preflight.FindAccountRoles(ctx, a.Client, e.settings)
	if err != nil {
		return Check{}, err
	}
	var names []string
	var errs []error
	for _, arn := range []string{roles.Installer, roles.Support, roles.Worker} {
		name := path.Base(arn)
		policies, err := a.AttachedPolicies(ctx, name)
		if err == nil && len(policies) == 0 {
			err = fail.Invalid.Errorf("%s has no policy attached", name).
				WithRemedy("Attach ROSA's managed policy, or delete the three roles and run `rosebed init`.")
		}
		names, errs = append(names, name), append(errs, err)
	}
	demands, err := roles.ReadDemands(ctx, a.Client)
	if err := errors.Join(append(errs, err)...); err != nil {
		return Check{}, err
	}
	detail := strings.Join(names, ", ")
	if demands.ExternalID != "" {
		detail += "; they demand an external id, which each create gives"
	}
	if demands.Boundary != "" {
		detail += "; operator roles get their permissions boundary, " + demands.Boundary + ", if IAM demands one"
	}
	return okf("%s", detail)
}

// identity checks that the roles of a shared identity trust its issuer.
func (e *exam) identity(ctx context.Context) (Check, error) {
	if !e.settings.SharedIdentity() {
		return okf("each cluster gets its own OIDC config, provider and operator roles")
	}
	o, a, _, err := e.bothLogins()
	if err != nil {
		return Check{}, err
	}
	config, err := o.OIDCConfig(ctx, e.settings.OIDCConfigID)
	if ocm.IsNotFound(err) {
		return Check{}, fail.Invalid.Errorf("OCM has no OIDC config %s", e.settings.OIDCConfigID)
	} else if err != nil {
		return Check{}, err
	}
	operators, err := e.operators()
	if err != nil {
		return Check{}, err
	}
	missing := 0
	var errs []error
	for _, op := range operators {
		name := spec.RoleName(e.settings.OperatorRolePrefix, op.Namespace, op.Name)
		switch role, err := a.GetRole(ctx, name); {
		case aws.IsNotFound(err):
			missing++
		case err != nil:
			return Check{}, err
		case !slices.Contains(role.Issuers(), config.IssuerURL):
			errs = append(errs, fail.Invalid.Errorf("%s does not trust %s", name, config.IssuerURL).
				WithRemedy("Choose another --operator-role-prefix."))
		}
	}
	if errs != nil {
		return Check{}, errors.Join(errs...)
	}
	if missing > 0 {
		return okf("shared: %s; `up` will add its %s", config.IssuerURL, text.Count(missing, "missing role"))
	}
	return okf("shared: %s, which its %s trust", config.IssuerURL, text.Count(len(operators), "role"))
}

func (e *exam) readNetwork(ctx context.Context) (preflight.Network, error) {
	a, err := e.aws()
	if err != nil {
		return preflight.Network{}, noAWS
	}
	first, err := preflight.CheckNetwork(ctx, a.Client, a.caller.Account, e.settings)
	for _, p := range e.Settings.Cluster.Places()[1:] {
		other, otherErr := preflight.CheckNetwork(ctx, a.InRegion(p.Region), a.caller.Account, e.settings.At(p))
		err = errors.Join(err, otherErr)
		if otherErr == nil {
			first.OtherRoom += preflight.SubnetSet(other.Subnets).Room() + other.OtherRoom
		}
	}
	return first, err
}

func (e *exam) subnets(context.Context) (Check, error) {
	n, err := e.network()
	if err != nil {
		// A full subnet is the subnet-tags check's to report.
		others := slices.DeleteFunc(fail.Problems(err), func(p fail.Problem) bool { return p.Kind == fail.NoRoom })
		if len(others) > 0 {
			return Check{}, fail.Join(others)
		}
	}
	var untagged []string
	for _, subnet := range n.Subnets {
		if key := preflight.MissingRoleTag(subnet); key != "" {
			untagged = append(untagged, subnet.ID+" lacks the tag "+key)
		}
	}
	if len(untagged) > 0 {
		return Check{
			Status: Warning, Detail: strings.Join(untagged, "; "),
			Remedy: "Add each with the value 1, by `aws ec2 create-tags`, so that load balancers can use those subnets.",
		}, nil
	}
	private := privateCount(n.Subnets)
	return okf("%d private and %d public, in %s, for %s", private, len(n.Subnets)-private,
		strings.Join(n.Zones, ", "), text.Count(n.Replicas, "worker"))
}

func privateCount(subnets []aws.Subnet) (n int) {
	for _, s := range subnets {
		if !s.Public {
			n++
		}
	}
	return n
}
