// Package scope decides which paths an activity may edit. Start reading at
// [Outside]. It must never do I/O.
//
// This package is not part of the promised API.
package scope

import (
	"slices"
	"strings"
)

// Scope is the set of paths that an activity may edit. The zero value allows all paths.
//
// A glob is matched from the workspace's root: * stays within one name, ** crosses
// folders, {a,b} matches either, and a folder's name matches everything in it.
// @name stands for the config's path set of that name, or for the built-in @tests,
// @inline-tests, @docs, @manifests or @release.
type Scope struct {
	Allow []string
	// HasAllow is true if there is an allow list. An empty one makes the activity read-only.
	HasAllow bool
	Deny     []string // takes precedence over Allow
}

// Expand returns the scope with each path set replaced by its globs. An unknown
// set or a malformed glob is an error.
func (s Scope) Expand(sets Sets) (Scope, error) {
	allow, err := Expand(s.Allow, sets)
	if err != nil {
		return Scope{}, err
	}
	deny, err := Expand(s.Deny, sets)
	if err != nil {
		return Scope{}, err
	}
	return Scope{Allow: allow, HasAllow: s.HasAllow || len(s.Allow) > 0, Deny: deny}, nil
}

// allows reports whether an expanded scope allows edits to the path.
func (s Scope) allows(path string) bool {
	return (!s.HasAllow || matchesAny(s.Allow, path)) && !matchesAny(s.Deny, path)
}

// Outside returns the paths that none of the scopes allows, so parallel activities
// share the union of their scopes. With no scopes, every path is allowed.
// Lockstep's notes and records are always allowed.
func Outside(paths []string, sets Sets, scopes ...Scope) ([]string, error) {
	if len(scopes) == 0 {
		return nil, nil
	}
	expanded := make([]Scope, len(scopes))
	for i, s := range scopes {
		var err error
		expanded[i], err = s.Expand(sets)
		if err != nil {
			return nil, err
		}
	}
	var outside []string
	for _, path := range paths {
		allowed := slices.ContainsFunc(expanded, func(s Scope) bool { return s.allows(path) })
		if !allowed && !IsNoteOrRecord(path) {
			outside = append(outside, path)
		}
	}
	return outside, nil
}

// IsNoteOrRecord reports whether a workspace path is in .lockstep/notes or
// .lockstep/records. Edit scopes and tree hashes both ignore those folders.
func IsNoteOrRecord(path string) bool {
	rest, ok := strings.CutPrefix(path, ".lockstep/")
	name, _, _ := strings.Cut(rest, "/")
	return ok && (name == "notes" || name == "records")
}
