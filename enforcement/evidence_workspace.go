package enforcement

import (
	"slices"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
)

const maxPaths = 100

const scopeAdvice = "If you did not make these edits, or the work needs them, leave them as they are and call yield_checkpoint with these paths: the person decides. " +
	"Undo only an edit that you made yourself and do not need. Then call again. The person can also run `lockstep accept %s`."

// BaselineAttrs returns the attributes with which a row moves [Session.Baseline].
func BaselineAttrs(tree, rules string) engine.Attrs {
	return engine.Attrs{}.WithString("tree", tree).WithString("rules", rules)
}

// applyWorkspace takes the baseline, the base, git's rules and a submitted config from a row that has them.
func (s *Session) applyWorkspace(workspace engine.WorkspaceState) {
	if workspace.Tree != "" {
		s.Baseline = workspace.Tree
	}
	if workspace.Base != "" {
		s.Base = Base{Tree: workspace.Base, Commit: workspace.Commit}
	}
	if workspace.Rules != "" {
		s.Rules = workspace.Rules
	}
	remoteHasNoConfig := workspace.Machine != "" && workspace.Config == ""
	if workspace.ConfigText != "" || remoteHasNoConfig {
		s.Config = workspace.ConfigText
	}
}

// ScopeOf returns an activity's edit scope. An activity without one may change anything.
func ScopeOf(activity *engine.Activity) scope.Scope {
	if s := activity.Scope; s != nil {
		return scope.Scope{Allow: s.Allow, HasAllow: s.Limited, Deny: s.Deny}
	}
	return scope.Scope{}
}

// Scopes returns the edit scopes of the open activities, or nil if any of them may change anything.
// Edits cannot be attributed to an agent, so parallel activities share the union of their scopes.
func (s *Session) Scopes() []scope.Scope {
	var scopes []scope.Scope
	var seen []*engine.Activity
	for wait := range s.State.Waits().Of(engine.WaitActivity) {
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

// withoutConfigFile drops the config from paths. A config is in use only once a person has trusted it,
// so a change to it is that person's.
func withoutConfigFile(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == config.Path })
}

// OutOfScope returns those of the paths that no open activity may change.
func (s *Session) OutOfScope(paths []string, cfg *config.Config) ([]string, error) {
	outside, err := scope.Outside(withoutConfigFile(Ungranted(paths, s.Granted)), cfg.PathSets(), s.Scopes()...)
	if err != nil {
		return nil, NotAvailable.Refuse("The edit scope cannot be checked: %v. Ask the person to fix %s, and to run `lockstep trust`.", err, config.Path)
	}
	return outside, nil
}

// CheckScope refuses to end an activity when a changed path is out of scope.
func (s *Session) CheckScope(wait *engine.Wait, changed []string, cfg *config.Config) error {
	outside, err := s.OutOfScope(changed, cfg)
	if len(outside) == 0 {
		return err
	}
	refusal := ScopeViolation.Refuse("%s may not change: %s. "+scopeAdvice, wait.ElementID, suggest.List(outside), s.Start.Session)
	refusal.Paths = outside[:min(len(outside), maxPaths)]
	return refusal
}

// CheckFinalEdits refuses to complete a session when paths have changed since its last activity ended.
func (s *Session) CheckFinalEdits(changed []string) error {
	changed = withoutConfigFile(Ungranted(changed, s.Granted))
	if len(changed) == 0 {
		return nil
	}
	refusal := ScopeViolation.Refuse("This choice completes the session, but no scope or check has seen the edits to: %s. "+scopeAdvice, suggest.List(changed), s.Start.Session)
	refusal.Paths = changed[:min(len(changed), maxPaths)]
	return refusal
}
