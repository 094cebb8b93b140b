package pool

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestBills(t *testing.T) {
	// at counts hours from the turn of the month.
	at := func(hours float64) time.Time {
		return time.Date(2026, time.November, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(hours * float64(time.Hour)))
	}
	usages := []Usage{
		{
			Accepted: true, CreatedAt: at(-3), ReadyAt: at(-2.5), RetiredAt: at(2), GoneAt: at(2.25), Cause: CauseReleased,
			Claim: &Tenancy{CreatedAt: at(1), BoundAt: at(1)},
		},
		{Accepted: true, CreatedAt: at(3), ReadyAt: at(3.5), Claim: &Tenancy{CreatedAt: at(3), BoundAt: at(3.5)}},
		{Accepted: true, CreatedAt: at(4), RetiredAt: at(5), GoneAt: at(5.25), Cause: CauseInstall},
		{CreatedAt: at(4), RetiredAt: at(5), GoneAt: at(6), Cause: CauseNoRoom},
	}
	for i := range usages {
		usages[i].Pool.Name, usages[i].HourlyCost = "ci", 2
	}
	want := []Bill{
		{Month: "2026-10", Pool: "ci", IdleHours: 2.5, OtherHours: 0.5, IdleDollars: 5, Dollars: 6},
		{Month: "2026-11", Pool: "ci", Claims: 2, HitRate: 0.5, MeanWaitSeconds: 900, ClaimedHours: 7.5, IdleHours: 2, OtherHours: 1, IdleDollars: 4, Dollars: 21},
	}
	if diff := cmp.Diff(want, Bills(usages, at(10))); diff != "" {
		t.Error(diff)
	}
}
