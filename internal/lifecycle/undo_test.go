package lifecycle

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/rosebed/rosebed/internal/retry"
)

func TestAWreckIsPolledSlowlyUntilItIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := (&Manager{Retry: retry.Default}).newWrecks(t.Context())
		defer w.stop()
		paused := func() time.Duration {
			start := time.Now()
			w.pause(t.Context())
			return time.Since(start)
		}
		beside := paused()
		if err := w.wait(); err != nil {
			t.Fatal(err)
		}
		if alone := paused(); beside != time.Minute || alone != retry.Default.Poll {
			t.Errorf("it pauses for %s beside an install, and %s alone", beside, alone)
		}
	})
}
