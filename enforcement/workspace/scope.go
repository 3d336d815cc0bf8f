package workspace

import (
	"slices"

	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
)

// Scope is the paths that an activity may edit. The zero value allows all.
//
// A glob is matched from the workspace's top: * stays within a name, ** crosses
// folders, {a,b} is either, and a folder's name stands for all that is in it.
// @name stands for the config's path set of that name, or the built-in @tests,
// @inline-tests, @docs, @manifests or @release.
type Scope struct {
	Allow []string
	// HasAllow says that there is an allow list, though it may be empty: the
	// activity is then read-only.
	HasAllow bool
	Deny     []string // outranks Allow
}

// Expand gives the scope in plain globs. The config may be nil. An unknown set
// or a malformed glob is an error.
func (s Scope) Expand(c *Config) (Scope, error) {
	var sets scope.Sets
	if c != nil {
		sets = c.Paths
	}
	allow, err := scope.Expand(s.Allow, sets)
	if err != nil {
		return Scope{}, err
	}
	deny, err := scope.Expand(s.Deny, sets)
	if err != nil {
		return Scope{}, err
	}
	return Scope{Allow: allow, HasAllow: s.HasAllow || len(s.Allow) > 0, Deny: deny}, nil
}

// OutOfScope gives the paths that none of the scopes allows, so parallel
// activities share their union. With no scopes, and for Lockstep's notes and
// records, nothing is out of scope.
func OutOfScope(paths []string, c *Config, scopes ...Scope) ([]string, error) {
	expanded := make([]Scope, len(scopes))
	for i, s := range scopes {
		var err error
		expanded[i], err = s.Expand(c)
		if err != nil {
			return nil, err
		}
	}
	var offending []string
	for _, path := range paths {
		allows := func(s Scope) bool {
			return (!s.HasAllow || scope.Matches(s.Allow, path)) && !scope.Matches(s.Deny, path)
		}
		if len(scopes) > 0 && !tree.LeftOut(path) && !slices.ContainsFunc(expanded, allows) {
			offending = append(offending, path)
		}
	}
	return offending, nil
}
