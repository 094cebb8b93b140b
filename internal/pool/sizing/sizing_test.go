package sizing

import (
	"testing"
	"time"
)

const (
	install = 20 * time.Minute
	day     = 24 * time.Hour
)

var start = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

func TestANewPoolKeepsOneClusterForADay(t *testing.T) {
	s := New(start, install)
	if got := s.Target(start, time.Minute); got != (Target{1, 1}) {
		t.Errorf("at first: %v", got)
	}
	if got := s.Target(start, install); got != (Target{}) {
		t.Errorf("for a wait as long as an install: %v", got)
	}
	if got := s.Target(start.Add(day), time.Minute); got != (Target{}) {
		t.Errorf("after a day without claims: %v", got)
	}
}

func TestAFirstBurstBuysNoMoreThanItself(t *testing.T) {
	s := New(start, install)
	for range 15 {
		s.Arrived(start)
	}
	for after := time.Minute; after < 2*day; after += 5 * time.Minute {
		if got := s.Target(start.Add(after), 2*time.Minute); got.Keep > 15 {
			t.Fatalf("after %s: %v", after, got)
		}
	}
}

func TestANightlyBurstIsMetAndThenForgotten(t *testing.T) {
	s := New(start, install)
	night := func(n int) time.Time { return start.Add(time.Duration(n)*day + 2*time.Hour) }
	for n := range 21 {
		for range 10 {
			s.Arrived(night(n))
		}
	}
	for _, c := range []struct {
		name        string
		at          time.Time
		least, most int
	}{
		{"in the afternoon", night(21).Add(-10 * time.Hour), 0, 0},
		{"an install time before", night(21).Add(-install + 10*time.Minute), 10, 20},
		{"after a week without it", night(29).Add(-10 * time.Minute), 0, 0},
	} {
		if got := s.Target(c.at, time.Minute); got.Start < c.least || got.Start > c.most || got.Keep < got.Start {
			t.Errorf("%s: %v", c.name, got)
		}
	}
}

func TestWaitsSteerTheSizeWithinBounds(t *testing.T) {
	after := func(wait time.Duration) int {
		s, at := New(start, install), start
		for range 5000 {
			at = at.Add(2 * time.Minute)
			s.Arrived(at)
			s.Served(wait, time.Minute)
		}
		return s.Target(at, time.Minute).Start
	}
	// Ten claims come in each install time.
	if idle, late := after(0), after(3*time.Hour); idle >= 10 || late <= 10 || late > 25 {
		t.Errorf("with no waits the size is %d, and with endless ones %d", idle, late)
	}
}

func TestQuantile(t *testing.T) {
	// With a mean of 1 and a dispersion of 2, the count is n with a chance of 1/2ⁿ⁺¹.
	for p, want := range map[float64]int{0.4: 0, 0.6: 1, 0.8: 2, 0.99: 6} {
		if got := quantile(1, 2, p); got != want {
			t.Errorf("at %v: got %d, want %d", p, got, want)
		}
	}
	if got := quantile(5000, 2, 0.8413); got != 5100 {
		t.Errorf("one deviation above 5000: got %d", got)
	}
}
