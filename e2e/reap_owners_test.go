package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/rosa/doctor"
	"github.com/rosebed/rosebed/internal/rosa/sweep"
	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/sandbox/awssim"
	"github.com/rosebed/rosebed/internal/sandbox/ocmsim"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/testbed"
)

var reapAllOwners = slices.Concat(reapNow, []string{"--all-owners"})

func TestAnotherOwnersExpiredClusterIsNeverPassedOver(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	all := a.added(func() { a.plant(reapLife{name: "forgotten", scope: a.ownedBy("b"), ttl: time.Hour}) })

	r := a.Run("reap", "--apply").Expect(1, "Still running", `its owner is "b"`, "forgotten of b", "--all-owners")
	if said := r.Stdout + r.Stderr; strings.Contains(said, "Nothing of ours") || strings.Contains(said, "dead") {
		t.Errorf("reap says:\n%s", said)
	}
	a.holds(all)
	doctorFinds(t, a.Machine, 0, []string{"cleanup warning"})
	a.OK("list").Expect(0, "Other owners have 1 cluster", "expired and still billing: forgotten of b")
	var listed []struct{ Name, Owner string }
	if a.OK("list", "--all-owners", "-o", "json").JSON(&listed); len(listed) != 1 || listed[0].Owner != "b" {
		t.Errorf("list --all-owners gives %+v", listed)
	}

	a.OK(reapAllOwners...)
	a.holds()
}

func TestReapForAllOwnersTakesEveryLoginsAndNothingElse(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{Scenario: "leaky-uninstall"})
	staging := a.ownedBy("b")
	staging.Environment = "staging"
	spared := a.added(func() {
		a.plant(reapLife{name: "ci", scope: a.ownedBy("c"), user: ocmsim.Colleague, age: time.Hour})
		a.plant(reapLife{name: "staged", scope: staging, gone: true})
		a.OCM.Plant(ocmsim.Planted{Name: "by-hand", Resources: true, Age: 99 * time.Hour})
	})
	a.plant(reapLife{name: "ci", scope: a.ownedBy("b"), user: ocmsim.Colleague, gone: true, untagged: true})
	a.plant(reapLife{name: "expired", scope: a.ownedBy("b"), user: ocmsim.ServiceAccount, ttl: time.Hour})
	a.plantIdentity(reapLife{name: "never-created", scope: a.ownedBy("c"), user: ocmsim.Colleague})

	a.OK(reapAllOwners...)
	a.holds(spared)
	reapWithinPolicy(t, a.Server)
}

func TestOnlyItsOwnersReapDeletesAClusterFromBeforeLeases(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	theirs := a.added(func() { a.plant(reapLife{name: "theirs", scope: a.ownedBy("b"), ttl: time.Hour, beforeLeases: true}) })
	a.plant(reapLife{name: "ours", ttl: time.Hour, beforeLeases: true})
	a.Run(reapAllOwners...).Expect(1, "an earlier release made it", "--owner b")
	a.holds(theirs)
	a.OK(append(reapNow, "--owner", "b")...)
	a.holds()
}

func TestReapFailsOnAnExpiredClusterOfANewerRelease(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	all := a.added(func() {
		id, _ := a.plant(reapLife{name: "newer", ttl: time.Hour})
		a.OCM.SetProperty(id, spec.KeyFormat, "2")
	})
	a.Run(reapAllOwners...).Expect(1, "needs a newer rosebed")
	a.holds(all)
}

func TestReapSaysWhichRightItsLoginLacks(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	all := a.added(func() { a.plant(reapLife{name: "ci", ttl: time.Hour}) })
	a.as(ocmsim.Colleague).Run("down", "ci").Expect(2, "403", "OCM Cluster Editor")
	a.as(ocmsim.Colleague).Run(reapAllOwners...).Expect(1, "403", "OCM Cluster Editor")
	a.OCM.SetRights(ocmsim.Colleague, ocmsim.Rights{Provisioner: true})
	a.as(ocmsim.Colleague).Run(reapAllOwners...).Expect(1, "sees only the clusters that it made")
	a.holds(all)
}

// A cluster that has yet to make anything in AWS shows no sign of life to a login that cannot see it.
func TestALoginThatSeesOnlyItsOwnClustersSparesAnothersIdentity(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	a.OCM.SetRights(ocmsim.Colleague, ocmsim.Rights{Provisioner: true})
	hidden := a.added(func() { a.plant(reapLife{name: "installing", bare: true}) })
	a.plantIdentity(reapLife{name: "its-own", user: ocmsim.Colleague})
	a.as(ocmsim.Colleague).OK(reapNow...).Expect(0, "OCM Cluster Viewer")
	a.holds(hidden)
}

func TestDownFailsWhenAnotherLoginsClusterLeftSomething(t *testing.T) {
	t.Parallel()
	for _, untagged := range []bool{false, true} {
		a := newReapAccount(t, sandbox.Options{})
		all := a.added(func() { a.plant(reapLife{name: "ci", gone: true, untagged: untagged}) })
		a.as(ocmsim.Colleague).Run("down", "ci").Expect(1, "another OCM account created", "--all-owners")
		a.holds(all)
		a.as(ocmsim.Colleague).OK(reapAllOwners...)
		a.holds()
	}
}

func TestASnapshotOfAWSBackupHoldsNothingUp(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	id, _ := a.plant(reapLife{name: "ci", gone: true})
	backups := a.added(func() {
		tags := awssim.Tags{"kubernetes.io/cluster/" + id: "owned"}
		a.AWS.Plant(awssim.Resource{Kind: awssim.KindSnapshot, Protected: true, Tags: tags})
		tags["aws:backup:source-resource"] = "vol-1"
		a.AWS.Plant(awssim.Resource{Kind: awssim.KindSnapshot, Protected: true, Tags: tags})
	})
	reapSame(t, "kept", reapListed(a.OK(reapNow...), sweep.Kept), backups[:1])
	a.holds(backups)
	a.OK(reapNow...)
}

// reaperCheck is what doctor makes of the reaper's record.
func reaperCheck(m *testbed.Machine) doctor.Check {
	var report doctor.Report
	m.Run("doctor", "-o", "json").JSON(&report)
	return report.Checks[slices.IndexFunc(report.Checks, func(c doctor.Check) bool { return c.Name == "reaper" })]
}

// scheduleReaper leaves the record of a reaper that has run every hour, and then lets m make its latest pass.
func scheduleReaper(t testing.TB, box *sandbox.Server, m *testbed.Machine) {
	t.Helper()
	m.OK("reap", "--apply", "--all-owners", "--no-wait")
	ago := func(d time.Duration) string { return spec.Timestamp(time.Now().Add(-d)) }
	box.AWS.TagReaperRecord("rosebed_passes", ago(2*time.Hour)+" "+ago(time.Hour))
	m.OK("reap", "--apply", "--all-owners", "--no-wait")
}

func TestDoctorSaysWhetherAReaperCleansUpAfterThisLogin(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	want := func(m *testbed.Machine, status doctor.Status, detail string) {
		t.Helper()
		if c := reaperCheck(m); c.Status != status || !strings.Contains(c.Detail, detail) {
			t.Errorf("got %+v, want %s with %q", c, status, detail)
		}
	}
	a.OK("reap", "--all-owners")
	a.OK("reap", "--apply")
	want(a.Machine, doctor.Warning, "no reaper for all owners has run")
	a.OK(reapAllOwners...)
	want(a.Machine, doctor.Warning, "does not count as scheduled yet")

	scheduleReaper(t, a.Server, a.as(ocmsim.Colleague))
	want(a.as(ocmsim.Colleague), doctor.OK, "it runs every 1h")
	want(a.Machine, doctor.Warning, "cannot delete this login's clusters")

	scheduleReaper(t, a.Server, a.Machine)
	want(a.as(ocmsim.Colleague), doctor.OK, "it runs every 1h")
	want(a.With("ROSEBED_REGION=eu-west-1"), doctor.Warning, "in eu-west-1")
	a.holds()

	a.plant(reapLife{name: "ci", gone: true})
	if err := a.AddFault("iam:DeleteRole=deny"); err != nil {
		t.Fatal(err)
	}
	a.Run(reapAllOwners...).Expect(1, "Allow iam:DeleteRole")
	if c := reaperCheck(a.Machine); c.Status != doctor.Warning {
		t.Errorf("a reaper that fails counts: %+v", c)
	}
}

func TestARecordThatCannotBeWrittenOnlyWarns(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{Faults: []string{"iam:TagRole=deny"}})
	a.OK(reapAllOwners...).Expect(0, "left no record", "iam:TagRole")
}

// leavingGlobals is a sandbox whose uninstalls leave a bucket, a hosted zone and an instance profile.
func leavingGlobals(t *testing.T, faults ...string) world {
	scenario := testbed.NewMachine(t).Write("leaky.yaml", "format: 1\nbase: quick\nleftovers: [bucket, hosted-zone, instance-profile]\n")
	return newWorld(t, sandbox.Options{Scenario: scenario, Faults: faults})
}

func TestBucketsZonesAndProfilesAreSweptOnTheSameProof(t *testing.T) {
	t.Parallel()
	w := leavingGlobals(t)
	tags := awssim.Tags{"kubernetes.io/cluster/" + strings.Repeat("a", 32): "owned"}
	w.box.AWS.Plant(awssim.Resource{Kind: awssim.KindHostedZone, Name: "ci.hypershift.local", Tags: tags})
	w.box.AWS.Plant(awssim.Resource{Kind: awssim.KindBucket, Name: "ci-image-registry-us-east-1-x", Tags: tags})
	foreign := w.box.Inventory()

	w.OK("run", "ci", "--", "true").Expect(0, "1 bucket, 1 hosted zone, 1 instance profile")
	w.OK("run", "ci", "--no-wait", "--", "true")
	testbed.Eventually(t, "the uninstall", func() bool { return w.count("cluster") == 0 })
	w.OK(reapNow...)
	if left := w.box.Inventory(); !slices.Equal(left, foreign) {
		t.Errorf("the account holds %v, want %v", left, foreign)
	}
	reapWithinPolicy(t, w.box)
}

func TestACallThatTheFirstPolicyLackedOnlyWarns(t *testing.T) {
	t.Parallel()
	w := leavingGlobals(t, "s3=deny", "route53:DeleteHostedZone=deny", "iam:ListInstanceProfiles=400,code=InvalidAction",
		"ec2:GetInstanceMetadataDefaults=deny")
	calls := []string{"s3:ListAllMyBuckets", "route53:DeleteHostedZone", "iam:ListInstanceProfiles"}
	w.Run("run", "ci", "--", "true").Expect(0, calls...).Says("the warnings say what may be left")
	w.Run(reapNow...).Expect(0, calls...)
	if left := w.box.Inventory(); len(left) != 3 {
		t.Errorf("the account holds %v", left)
	}
}

func TestDeleteProtectionStopsDownAndReapButNotTheHandOff(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	scheduleReaper(t, a.Server, a.Machine)
	all := a.added(func() { a.plant(reapLife{name: "ci", ttl: time.Hour, protected: true}) })
	a.Run("down", "ci").Expect(2, "--enable-delete-protection=false")
	a.Run(reapAllOwners...).Expect(1, "--enable-delete-protection=false")
	a.holds(all)
	if c := reaperCheck(a.Machine); strings.Contains(c.Detail, "region") || strings.Contains(c.Detail, "login") {
		t.Errorf("a protected cluster is held against the reaper: %+v", c)
	}
}

func TestAReaperKeepsSearchingTheRegionsOfEarlierPasses(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	a.OK(reapAllOwners...)
	elsewhere := a.With("ROSEBED_REGION=eu-west-1")
	if err := a.AddFault("ocm:GET /clusters=deny,count=1"); err != nil {
		t.Fatal(err)
	}
	elsewhere.Run(reapAllOwners...).Expect(2, "listing clusters")
	// This cluster had a shared identity, so nothing leads to its region.
	a.OCM.Plant(ocmsim.Planted{Name: "ci", Tags: a.scope.Tags("ci"), Age: time.Hour, Resources: true, Gone: true})
	elsewhere.OK(reapAllOwners...)
	a.holds()
}

func TestAReaperKeepsARegionThroughAnOutageInIt(t *testing.T) {
	t.Parallel()
	var outage atomic.Bool
	a := newReapAccount(t, sandbox.Options{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			signedForRegion := strings.Contains(r.Header.Get("Authorization"), "/"+awssim.Region+"/ec2/")
			if outage.Load() && signedForRegion {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			next.ServeHTTP(w, r)
		})
	}})
	a.OK(reapAllOwners...)
	elsewhere := a.With("ROSEBED_REGION=eu-west-1")
	outage.Store(true)
	elsewhere.With("ROSEBED_RETRY_FOR=2s").Run(reapAllOwners...).Expect(1, awssim.Region)
	outage.Store(false)
	a.OCM.Plant(ocmsim.Planted{Name: "ci", Tags: a.scope.Tags("ci"), Age: time.Hour, Resources: true, Gone: true})
	elsewhere.OK(reapAllOwners...)
	a.holds()
}

func TestListShowsAnExpiryOfCenturiesAgo(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	id, _ := a.plant(reapLife{name: "ci", bare: true})
	a.OCM.SetProperty(id, spec.KeyExpires, "1066-10-14T00:00:00Z")
	a.OK("list").Prints("m ago").Says("expired and still billing: ci")
}

func TestReapSearchesTheRegionOfEveryPlacement(t *testing.T) {
	t.Parallel()
	a := newReapAccount(t, sandbox.Options{})
	a.OCM.Plant(ocmsim.Planted{Name: "ci", Tags: a.scope.Tags("ci"), Age: time.Hour, Resources: true, Gone: true})
	config := a.Write("placed.yaml", "placements: [{region: eu-west-1}, {region: us-east-1}]\ntime-scale: 250\n")
	a.With("AWS_REGION=eu-west-1", "ROSEBED_CONFIG="+config).OK(reapNow...)
	a.holds()
}
