// Package retry paces repeated calls to outside services.
package retry

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// Policy is how patient rosebed is with a service.
type Policy struct {
	// Poll is the interval between looks at something that is changing. Retry
	// delays scale with it, from a tenth of it to four times it.
	Poll time.Duration
	// For is how long a failing call is retried.
	For time.Duration
	// Request is the deadline of each single request.
	Request time.Duration
}

// Default outlasts an outage of several minutes.
var Default = Policy{Poll: 5 * time.Second, For: 10 * time.Minute, Request: 30 * time.Second}

// Delay is the jittered pause after the given failed attempt, counted from 1.
func (p Policy) Delay(attempt int) time.Duration {
	d := min(p.Poll/10<<min(max(attempt-1, 0), 6), 4*p.Poll)
	return d/2 + rand.N(d/2+1)
}

type transient struct {
	error
	after time.Duration
}

func (t transient) Unwrap() error { return t.error }

// Again marks err as worth another try, no sooner than after.
func Again(err error, after time.Duration) error { return transient{err, after} }

// Do calls f until it returns anything not marked by Again, ctx ends or the
// policy's time is up. It returns f's last error without the mark, so that
// nested calls do not multiply.
func (p Policy) Do(ctx context.Context, f func() error) error {
	deadline := time.Now().Add(p.For)
	for attempt := 1; ; attempt++ {
		err := f()
		var t transient
		if !errors.As(err, &t) {
			return err
		}
		delay := t.after + p.Delay(attempt)
		if time.Now().Add(delay).After(deadline) {
			return t.error
		}
		if cause := Sleep(ctx, delay); cause != nil {
			return interrupted{cause, t.error}
		}
	}
}

// interrupted keeps the last failure beside the reason that retries stopped.
type interrupted struct{ cause, last error }

func (i interrupted) Error() string   { return i.cause.Error() + "; last error: " + i.last.Error() }
func (i interrupted) Unwrap() []error { return []error{i.cause, i.last} }

// Sleep pauses for d, or returns the cause of ctx's end.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-timer.C:
		return nil
	}
}
