// Package expect holds the assertions that explain's tests share with those of its page, which are a module of their own.
package expect

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Same fails the test, and shows the difference, unless got equals want.
func Same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Contains fails the test for each of parts that s lacks.
func Contains(t testing.TB, s string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(s, part) {
			t.Errorf("want %q in:\n%s", part, s)
		}
	}
}

// NoError ends the test if there is an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
