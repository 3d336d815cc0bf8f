package enforcement

import (
	"slices"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

const mostPaths = 100

const adviseOnScope = "If you did not make these edits, or the work needs them, leave them as they are and call yield_checkpoint with these paths: the person decides. " +
	"Undo only an edit that you made yourself and do not need. Then call again. The person can also run `lockstep accept %s`."

// Tree returns the attributes with which a row moves the baseline that edits count from.
func Tree(tree, rules string) engine.Attrs {
	return engine.Attrs{}.WithString("tree", tree).WithString("rules", rules)
}

func (c *Case) noteTree(row trace.StoredRow) {
	if tree := row.Attrs.String("tree"); tree != "" {
		c.Baseline = tree
	}
	if row.Attrs.String("base") != "" {
		c.moveBase(row)
	}
	if rules := row.Attrs.String("rules"); rules != "" {
		c.Rules = rules
	}
	if text := row.Attrs.String("config_text"); text != "" || row.Attrs.String("machine") != "" && row.Attrs.String("config") == "" {
		c.Config = text
	}
}

// ScopeOf is an activity's edit scope. One with none may change anything.
func ScopeOf(activity *engine.Activity) scope.Scope {
	if s := activity.Scope; s != nil {
		return scope.Scope{Allow: s.Allow, HasAllow: s.Limited, Deny: s.Deny}
	}
	return scope.Scope{}
}

// Scopes are those of the open activities. Edits cannot be told apart by agent, so parallel activities share their union.
func (c *Case) Scopes() []scope.Scope {
	var scopes []scope.Scope
	var seen []*engine.Activity
	for wait := range c.State.Waits().Of(engine.WaitActivity) {
		if wait.Activity.Scope == nil {
			return nil
		}
		if !slices.Contains(seen, wait.Activity) {
			scopes = append(scopes, ScopeOf(wait.Activity))
			seen = append(seen, wait.Activity)
		}
	}
	return scopes
}

// withoutConfig leaves the config out: it is as a person trusted it, so a change to it is theirs.
func withoutConfig(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == config.Path })
}

// OutOfScope returns those of the paths that no open activity may change.
func (c *Case) OutOfScope(paths []string, cfg *config.Config) ([]string, error) {
	outside, err := scope.Outside(withoutConfig(Ungranted(paths, c.Granted)), cfg.PathSets(), c.Scopes()...)
	if err != nil {
		return nil, NotAvailable.Refuse("The edit scope cannot be checked: %v. Ask the person to mend %s, and to run `lockstep trust`.", err, config.Path)
	}
	return outside, nil
}

// CheckScope refuses to end an activity when a changed path is out of scope.
func (c *Case) CheckScope(wait *engine.Wait, changed []string, cfg *config.Config) error {
	outside, err := c.OutOfScope(changed, cfg)
	if len(outside) == 0 {
		return err
	}
	refusal := ScopeViolation.Refuse("%s may not change: %s. "+adviseOnScope, wait.ElementID, near.List(outside), c.Start.Session)
	refusal.Paths = outside[:min(len(outside), mostPaths)]
	return refusal
}

// CheckUnclaimed refuses to complete a session when paths have changed since its last activity ended.
func (c *Case) CheckUnclaimed(changed []string) error {
	changed = withoutConfig(Ungranted(changed, c.Granted))
	if len(changed) == 0 {
		return nil
	}
	refusal := ScopeViolation.Refuse("This choice completes the session, but no scope or check has seen the edits to: %s. "+adviseOnScope, near.List(changed), c.Start.Session)
	refusal.Paths = changed[:min(len(changed), mostPaths)]
	return refusal
}
