package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/rosa/doctor"
	"github.com/rosebed/rosebed/internal/sandbox"
)

func largeWorld(t testing.TB, scenario string) world {
	return newWorld(t, sandbox.Options{Scenario: scenario, Account: sandbox.AccountLarge})
}

// placementsOf spells some of a large account's networks as a setting.
func placementsOf(w world, networks ...int) string {
	var placements []v1alpha1.Placement
	for _, i := range networks {
		n := w.box.AWS.Networks()[i]
		placements = append(placements, v1alpha1.Placement{Region: n.Region, Subnets: n.Subnets})
	}
	data, err := json.Marshal(placements)
	waitMust(w.t, err)
	return string(data)
}

func TestAClusterGoesWhereThereIsRoom(t *testing.T) {
	t.Parallel()
	w := largeWorld(t, "quick")
	w.OK("doctor").Expect(0, "240 free in other sets")
	for _, n := range w.box.AWS.Networks()[:5] {
		w.box.AWS.FillSubnetTags(n.Subnets[0])
	}
	got := w.up("a")
	w.wantHealthy(got.Kubeconfig)
	if got.Region != "us-west-2" {
		t.Errorf("the cluster is in %s", got.Region)
	}
	w.Run("up", "a", "--placements", placementsOf(w, 0, 1)).Expect(2, "placement is us-west-2/")
	w.Run("up", "b", "--region", "us-east-1").Expect(2, "in us-east-1/subnet-", "tags")
	w.Run("up", "b", "--placements", placementsOf(w, 0), "--subnets", "subnet-0a").Expect(2, "not both")
	w.elsewhere().OK("down", "a")
	w.wantEmpty()
}

func TestAFailedInstallIsTriedInAnotherRegion(t *testing.T) {
	t.Parallel()
	w := largeWorld(t, "quota-error,quick")
	w.OK("run", "a", "--", "true").Expect(0, "in us-east-1, created", "in us-west-2, created")
	w.wantEmpty()
}

func TestAPlacementThatIsWrongIsPassedOver(t *testing.T) {
	t.Parallel()
	w := largeWorld(t, "quick")
	good := placementsOf(w, 4)
	w.OK("run", "a", "--placements", `[{region: us-east-1, subnets: [subnet-0a]}, `+good[1:], "--", "true").Expect(0, "in us-west-2, created")
	w.wantEmpty()
}

func TestDoctorLooksForTheReaperInEveryRegion(t *testing.T) {
	t.Parallel()
	w := largeWorld(t, "quick")
	scheduleReaper(t, w.box, w.With("ROSEBED_REGION=us-east-1"))
	if c := reaperCheck(w.Machine); c.Status != doctor.Warning || !strings.Contains(c.Detail, "us-west-2") {
		t.Errorf("with a reaper for one region: %+v", c)
	}
	scheduleReaper(t, w.box, w.Machine)
	if c := reaperCheck(w.Machine); c.Status != doctor.OK {
		t.Errorf("with a reaper for both: %+v", c)
	}
}
