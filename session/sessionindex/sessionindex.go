// Package sessionindex makes the short ids by which sessions are known.
//
// An index has about 30 bits, so two sessions can get the same one. The caller must then try another.
//
// This package is not part of the promised API.
package sessionindex

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"
)

const length = 6

// New returns a random index.
func New() string {
	for {
		if index := strings.ToLower(rand.Text()[:length]); isUsable(index) {
			return index
		}
	}
}

// ForKey returns the index for one attempt to start a session under a caller's idempotency key, and whether it can be
// used. Every server derives the same one.
func ForKey(callerID, key string, attempt int) (index string, ok bool) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", callerID, attempt, key))
	index = strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:length])
	return index, isUsable(index)
}

// isUsable reports whether an index starts with a letter, so that no client takes it for a number, and is not a reserved word.
func isUsable(index string) bool { return index[0] >= 'a' && index != "latest" }
