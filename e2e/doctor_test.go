package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/rosebed/rosebed/internal/rosa/doctor"
	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/sandbox/awssim"
	"github.com/rosebed/rosebed/internal/sandbox/ocmsim"
	"github.com/rosebed/rosebed/internal/testbed"
)

// doctorFinds runs doctor and checks which checks are not ok. It passes over the warning that no reaper runs.
func doctorFinds(t *testing.T, m *testbed.Machine, code int, want []string, args ...string) doctor.Report {
	t.Helper()
	var report doctor.Report
	m.Run(append([]string{"doctor", "-o", "json"}, args...)...).Expect(code).JSON(&report)
	var got []string
	for _, c := range report.Checks {
		warnsOfNoReaper := c.Name == "reaper" && c.Status == doctor.Warning
		if c.Status != doctor.OK && !warnsOfNoReaper {
			got = append(got, fmt.Sprint(c.Name, " ", c.Status))
		}
		if (c.Status == doctor.Problem || c.Status == doctor.Warning) && c.Remedy == "" {
			t.Errorf("%s has no remedy: %s", c.Name, c.Detail)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("checks (-want +got):\n%s\n%+v", diff, report.Checks)
	}
	return report
}

func TestDoctorSaysHowManyClustersFit(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	a.plant(reapLife{name: "live"})
	for _, step := range []struct {
		quota   awssim.Quota
		limit   int
		fit     int
		limiter string
	}{
		{awssim.QuotaRoles, 1000, 47, "subnet-tags"},
		{awssim.QuotaNLBs, 21, 20, "load-balancers"},
		{awssim.QuotaProviders, 11, 10, "oidc-providers"},
		{awssim.QuotaRoles, 5 + 8 + 5*8 + 7, 5, "iam-roles"},
		{awssim.QuotaVCPUs, 12 + 3*12 + 11, 3, "vcpus"},
	} {
		a.AWS.SetQuota(step.quota, step.limit)
		if room := doctorFinds(t, a.Machine, 0, nil).Room; *room.Clusters != step.fit || room.LimitedBy != step.limiter {
			t.Errorf("%d fit by %s, want %d by %s", *room.Clusters, room.LimitedBy, step.fit, step.limiter)
		}
	}
	a.OK("doctor", "--machine-type", "m5.2xlarge").Expect(0, "Room for 1 more cluster, limited by vcpus.")
	if n := a.changes(); n > 0 {
		t.Errorf("doctor made %d changes", n)
	}
	reapWithinPolicy(t, a.Server)
}

func TestDoctorReportsEveryProblemAtOnce(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	a.plant(reapLife{name: "forgotten", ttl: time.Hour})
	subnets := a.Subnets()
	a.OCM.SetBilling(false)
	a.AWS.RemoveRole(awssim.AccountRoles[1].Name(awssim.AccountRolePrefix))
	for _, public := range subnets[3:] {
		a.AWS.UntagSubnet(public, "kubernetes.io/role/elb")
	}
	a.AWS.FillSubnetTags(subnets[0])
	for _, quota := range []awssim.Quota{
		awssim.QuotaRoles, awssim.QuotaProviders, awssim.QuotaVCPUs, awssim.QuotaNLBs, awssim.QuotaClassicBalancers,
	} {
		a.AWS.SetQuota(quota, 1)
	}
	report := doctorFinds(t, a.Machine, 2, []string{
		"billing problem", "version problem", "account-roles problem", "subnets problem", "subnets problem", "cleanup warning",
		"subnet-tags problem", "iam-roles problem", "oidc-providers problem", "vcpus problem",
		"load-balancers problem", "classic-load-balancers warning",
	}, "--version", "4.2", "--replicas", "4")
	if *report.Room.Clusters != 0 {
		t.Errorf("room is %+v", report.Room)
	}
}

func TestDoctorCallsWhatItCannotCheckUnknown(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{
		Faults: []string{"servicequotas=deny", "iam:GetAccountSummary=deny", "ec2:DescribeSnapshots=deny", "ocm:GET *quota_cost=deny"},
	})
	denied := []string{
		"billing unknown", "cleanup unknown", "cluster-quota unknown", "iam-roles unknown", "oidc-providers unknown",
		"vcpus unknown", "load-balancers unknown", "classic-load-balancers unknown",
	}
	doctorFinds(t, a.Machine, 0, denied, "--billing-account", awssim.AccountID)
	a.OK("doctor").Expect(0, "Room for at most 48 more clusters", "Allow servicequotas:GetServiceQuota")

	a.ClearFaults()
	if err := a.AddFault("ocm:GET /versions=503"); err != nil {
		t.Fatal(err)
	}
	doctorFinds(t, a.Machine, 1, []string{"version unknown"})
}

func TestDoctorChecksASharedIdentity(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	one, other := a.plantIdentity(reapLife{name: "one"}), a.plantIdentity(reapLife{name: "other"})
	a.AWS.SetQuota(awssim.QuotaRoles, 1)
	doctorFinds(t, a.Machine, 0, nil, "--oidc-config-id", one.OIDCConfigID, "--operator-role-prefix", one.RolePrefix)
	doctorFinds(t, a.Machine, 2, slices.Repeat([]string{"identity problem"}, 8),
		"--oidc-config-id", one.OIDCConfigID, "--operator-role-prefix", other.RolePrefix)
	doctorFinds(t, a.Machine, 2, []string{"identity problem"}, "--oidc-config-id", "gone", "--operator-role-prefix", "shared")
}

func TestDoctorWithoutCredentials(t *testing.T) {
	t.Parallel()
	r := testbed.NewMachine(t).Run("doctor").Expect(2, "problem  ocm-login", "problem  aws-login",
		"AWS_PROFILE", "found 2 problems", "How many clusters fit is unknown.")
	if n := strings.Count(r.Stdout, "\nok "); n > 1 {
		t.Errorf("%d checks pass with no account:\n%s", n, r.Stdout)
	}
}

func TestDoctorOnlyWarnsOfOneUntaggedSubnet(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	a.AWS.UntagSubnet(a.Subnets()[3], "kubernetes.io/role/elb")
	doctorFinds(t, a.Machine, 0, []string{"subnets warning"})
}

// Each thing that a real account refuses is a problem for doctor, and stops `up` before it has made anything.
func TestDoctorAndUpKnowWhatAnAccountRefuses(t *testing.T) {
	t.Parallel()
	withSubnet := func(odd awssim.OddSubnet) func(*reapAccount) []string {
		return func(a *reapAccount) []string {
			return []string{"--subnets", strings.Join([]string{a.Subnets()[0], a.Subnets()[3], a.AWS.AddSubnet(odd)}, ",")}
		}
	}
	flags := func(args ...string) func(*reapAccount) []string { return func(*reapAccount) []string { return args } }
	for _, tc := range []struct {
		check, says string
		arrange     func(*reapAccount) []string
	}{
		{"ocm-role", "rosebed init", func(a *reapAccount) []string { a.OCM.SetOCMRole(""); return nil }},
		{"ocm-role", "no longer exists", func(a *reapAccount) []string { a.AWS.RemoveRole(awssim.OCMRoleName); return nil }},
		{"ocm-rights", "OCM Cluster Provisioner", func(a *reapAccount) []string {
			a.OCM.SetRights(ocmsim.Owner, ocmsim.Rights{Viewer: true})
			return nil
		}},
		{"balancer-role", "rosebed init", func(a *reapAccount) []string { a.AWS.RemoveRole(awssim.BalancerRoleName); return nil }},
		{"account-roles", "different external ids", func(a *reapAccount) []string {
			a.AWS.DemandExternalID(awssim.AccountRoles[0].Name(awssim.AccountRolePrefix), "one")
			a.AWS.DemandExternalID(awssim.AccountRoles[1].Name(awssim.AccountRolePrefix), "another")
			return nil
		}},
		{"machine-type", "does not offer m9i.xlarge", flags("--machine-type", "m9i.xlarge")},
		{"encryption", "needs a KMS key", flags("--etcd-encryption")},
		{"encryption", "needs a KMS key", flags("--fips")},
		{"encryption", "is not in us-east-1", flags("--etcd-kms-key-arn", "arn:aws:kms:eu-west-1:123456789012:key/1")},
		{"subnets", "has no private subnet", withSubnet(awssim.OddSubnet{Zone: "us-east-1b", Public: true})},
		{"subnets", "Local Zone", withSubnet(awssim.OddSubnet{Zone: "us-east-1-bos-1a"})},
		{"subnets", "shared VPC", withSubnet(awssim.OddSubnet{Zone: "us-east-1b", Owner: "210987654321"})},
		{"subnets", "gateway that is gone", withSubnet(awssim.OddSubnet{Zone: "us-east-1b", Blackhole: true})},
	} {
		t.Run(tc.check+" "+tc.says, func(t *testing.T) {
			t.Parallel()
			a := newReapAccount(t, sandbox.Options{})
			args := tc.arrange(a)
			report := doctorFinds(t, a.Machine, 2, []string{tc.check + " problem"}, args...)
			if !strings.Contains(fmt.Sprint(report.Checks), tc.says) {
				t.Errorf("doctor does not say %q: %+v", tc.says, report.Checks)
			}
			a.Run(append([]string{"up", "ci"}, args...)...).Expect(2, tc.says)
			if n := a.changes(); n > 0 {
				t.Errorf("%d changes were made", n)
			}
		})
	}
}

func TestDoctorRefusesAMisspeltMachineType(t *testing.T) {
	t.Parallel()
	newReapAccount(t, sandbox.Options{}).Run("doctor", "--machine-type", "m5.xlrage").Expect(2, "machine-type", "m5.xlrage")
}

func TestDoctorWarnsOfALoginThatSeesOnlyItsOwnClusters(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	a.OCM.SetRights(ocmsim.Owner, ocmsim.Rights{Provisioner: true})
	doctorFinds(t, a.Machine, 0, []string{"ocm-rights warning"})
}

func TestDoctorRefusesAPublicClusterInGovCloud(t *testing.T) {
	t.Parallel()
	newReapAccount(t, sandbox.Options{}).Run("doctor", "--region", "us-gov-west-1").Expect(2, "GovCloud")
}

func TestDoctorFitsEightyColumns(t *testing.T) {
	t.Parallel()
	for _, account := range []sandbox.Account{sandbox.AccountReady, sandbox.AccountEmpty} {
		r := newReapAccount(t, sandbox.Options{Account: account}).Run("doctor")
		if !strings.Contains(r.Stdout, "`rosebed init`") {
			t.Errorf("on the %s account no remedy is init:\n%s", account, r.Stdout)
		}
		wantEightyColumns(t, r.Stdout)
	}
}

func wantEightyColumns(t *testing.T, output string) {
	t.Helper()
	if output == "" {
		t.Error("nothing was printed")
	}
	for line := range strings.Lines(output) {
		if utf8.RuneCountInString(strings.TrimRight(line, "\n")) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestTheEndOfABrowserLoginIsKnown(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	m := a.With("ROSA_TOKEN="+a.OCM.BrowserToken(ocmsim.Owner, 20*time.Minute), "ROSEBED_INSTALL_TIMEOUT=30m")
	doctorFinds(t, m, 0, []string{"ocm-login warning"})
	m.Run("up", "ci").Expect(2, "the OCM login ends in", "service account")
	a.holds()
}

// withEncryptedLogin has a working access token, beside a refresh token that has the five parts of an encrypted one.
func withEncryptedLogin(m *testbed.Machine, box *sandbox.Server) *testbed.Machine {
	login := fmt.Sprintf(`{"access_token": %q, "refresh_token": "header.key.vector.ciphertext.tag"}`, box.Getenv("SANDBOX_ACCESS_TOKEN"))
	return m.With("ROSA_TOKEN=", "OCM_CONFIG="+m.Write("encrypted.json", login))
}

func TestAnEncryptedLoginIsNotTakenAsEndless(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	doctorFinds(t, withEncryptedLogin(a.Machine, a.Server), 0, []string{"ocm-login warning"})
}

func TestAWSsOwnTagsTakeNoRoomOfASubnet(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{Scenario: "quick"})
	for i := range 50 {
		a.AWS.TagSubnet(a.Subnets()[0], fmt.Sprint("aws:cloudformation:", i), "x")
	}
	if room := doctorFinds(t, a.Machine, 0, nil).Room; *room.Clusters != 48 {
		t.Errorf("room is %+v", room)
	}
	a.OK("run", "--", "true")
}
