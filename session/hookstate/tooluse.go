package hookstate

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/lockstep/lockstep/enforcement/policy"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/fspath"
)

// WhyNotUse returns why an agent that works in those folders may not use a tool, or "" if it may.
func (h Hooks) WhyNotUse(ctx context.Context, folders []string, use policy.ToolUse) string {
	if use.IsAlwaysAllowed() {
		return ""
	}
	for session := range h.Find(ctx, slices.Concat(folders, use.Paths()), false) {
		files := &sessionFiles{ctx: ctx, hooks: h, session: session}
		if reason := policy.WhyNotUse(use, session.forPolicy(), files); reason != "" {
			return reason
		}
	}
	return ""
}

// sessionFiles implements [policy.Files] on this machine's disk, for one call of a hook.
type sessionFiles struct {
	ctx     context.Context
	hooks   Hooks
	session OpenSession
	hasher  *tree.Hasher // set by the first call of trees
}

func (f *sessionFiles) IsInHome(path string) bool { return fspath.Contains(f.hooks.Home.Dir, path) }

func (f *sessionFiles) ContainsHome(path string) bool { return fspath.Contains(path, f.hooks.Home.Dir) }

func (f *sessionFiles) Relative(path string) (string, bool) {
	return fspath.Relative(f.session.Workspace, path)
}

func (f *sessionFiles) ConfigChanged() bool {
	_, err := workspace.Load(f.hooks.Home.Dir, f.session.Workspace)
	untrusted, isUntrusted := errors.AsType[*workspace.UntrustedError](err)
	return isUntrusted && untrusted.Reason != workspace.ConfigNew
}

func (f *sessionFiles) PathSets() scope.Sets {
	cfg, _ := f.hooks.Machine.Config(f.session.Workspace)
	return cfg.PathSets()
}

func (f *sessionFiles) IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (f *sessionFiles) CountsAsEdit(relative string) bool {
	if f.session.Baseline == "" {
		return true
	}
	trees, err := f.trees()
	if err != nil {
		return false
	}
	isWatched, err := trees.Watches(f.ctx, relative)
	return isWatched && err == nil
}

func (f *sessionFiles) MayHaveChanged(relative string) bool {
	if f.session.Baseline == "" {
		return true
	}
	trees, err := f.trees()
	if err != nil {
		return true
	}
	current, err := trees.Hash(f.ctx)
	if err != nil {
		return true
	}
	changed, err := trees.Changed(f.ctx, f.session.Baseline, current)
	return err != nil || slices.Contains(changed, relative)
}

// trees returns the hasher of the session's workspace.
func (f *sessionFiles) trees() (*tree.Hasher, error) {
	if f.hasher != nil {
		return f.hasher, nil
	}
	hasher, err := tree.Resume(f.ctx, f.session.Workspace, f.hooks.Machine.TreesFolder(f.session.Session), f.session.Rules)
	if err != nil {
		return nil, err
	}
	f.hasher = hasher
	return hasher, nil
}
