// Package dedupe makes a hook that is registered in several files act once on each event. Start at [IsDuplicate].
//
// A client may read Lockstep's hooks from a project's settings, a person's own, another client's and the plugin, and it
// starts a process for each. Those processes agree through one small file in the home. The file is a cache: if it is
// lost or damaged, the worst result is that an event is handled twice. The package must never make all of them skip one.
//
// This package is not part of the promised API.
package dedupe

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

const (
	fileName = "hook-claims.json"
	// maxAge is longer than a stop hook may run, since some clients run an event's hooks one after another.
	maxAge      = 15 * time.Minute
	maxClaims   = 32
	lockTimeout = time.Second
)

// claim says which registrations have been called for the latest event with some content. The first of them acted.
type claim struct {
	Event   string    `json:"event"`
	Origins []string  `json:"origins"`
	Time    time.Time `json:"time"`
}

// IsDuplicate reports whether another registration has already taken this event. origin names the caller's
// registration, and event is any value whose JSON is the same for all of them.
//
// Two events can have the same content, as when an agent repeats a denied command. Each registration is called once
// for each, so one that comes a second time shows that a new event has begun.
func IsDuplicate(ctx context.Context, home, origin string, event any) bool {
	content, err := json.Marshal(event)
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(home, fileName+".lock"), flock.SetPermissions(0o600))
	if locked, _ := lock.TryLockContext(ctx, time.Millisecond); !locked {
		return false
	}
	defer lock.Close()
	file, err := os.OpenFile(filepath.Join(home, fileName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return false
	}
	defer file.Close()

	var claims []claim
	if json.NewDecoder(file).Decode(&claims) != nil {
		claims = nil
	}
	digest := sha256.Sum256(content)
	claims, isDuplicate := addCall(claims, fmt.Sprintf("%x", digest[:12]), origin, time.Now())
	// The file is not truncated, which would make some file systems flush it. The decoder stops at the end of the list.
	data, _ := json.Marshal(claims)
	_, err = file.WriteAt(data, 0)
	return isDuplicate && err == nil
}

// addCall returns the claims after one more call, with the latest last.
func addCall(claims []claim, event, origin string, now time.Time) (_ []claim, isDuplicate bool) {
	claims = slices.DeleteFunc(claims, func(c claim) bool { return now.Sub(c.Time).Abs() > maxAge })
	i := slices.IndexFunc(claims, func(c claim) bool { return c.Event == event })
	if i >= 0 && !slices.Contains(claims[i].Origins, origin) {
		claims[i].Origins = append(claims[i].Origins, origin)
		return claims, true
	}
	if i >= 0 {
		claims = slices.Delete(claims, i, i+1)
	}
	claims = append(claims, claim{Event: event, Origins: []string{origin}, Time: now})
	return claims[max(0, len(claims)-maxClaims):], false
}
