// Package testassert has the assertions that the tests of several packages share. Only tests import it.
package testassert

import (
	"strings"
	"testing"
	"time"
)

// Timeout is the longest that a test waits. It only keeps a broken test from hanging.
const Timeout = 2 * time.Minute

// Eventually polls until the condition is true, and fails the test after [Timeout].
func Eventually(tb testing.TB, what string, condition func() bool) {
	tb.Helper()
	deadline := time.Now().Add(Timeout)
	for !condition() {
		if time.Now().After(deadline) {
			tb.Fatalf("timed out waiting for %s", what)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// ErrorContains fails the test unless the text of err contains every part.
func ErrorContains(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			tb.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}
