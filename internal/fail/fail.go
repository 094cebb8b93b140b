// Package fail tells errors that a retry cannot cure from those that it might.
// The first kind ends retries and replacements, and exits 2.
package fail

import (
	"errors"
	"fmt"
)

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks err as bad usage, settings, credentials or input. It returns
// nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

// Permanentf is Permanent(fmt.Errorf(format, args...)).
func Permanentf(format string, args ...any) error {
	return permanent{fmt.Errorf(format, args...)}
}

// IsPermanent reports whether err, or an error that it wraps, was marked.
func IsPermanent(err error) bool {
	return errors.As(err, new(permanent))
}

// ErrNoRoom is wrapped by errors that mean a quota is full. A direct `up` gives
// up on it; a pool waits for room.
var ErrNoRoom = errors.New("no room in the account's quotas")
