package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/place"
)

// ToolUse is what one of the agent's own tools is about to do. Its paths are absolute.
type ToolUse struct {
	Edits []string
	// ShellWrites are the files or folders that a shell command would write or remove.
	ShellWrites []string
	// PersonsCommand is the one of the person's commands that it would run, if any.
	PersonsCommand string
}

// PersonsToRun is why an agent may not run one of the person's commands.
func PersonsToRun(command string) string {
	return fmt.Sprintf("`lockstep %s` is the person's to run, not yours. Ask them to run it in their own terminal.", command)
}

// WhyNotUse says why an agent that works in those folders may not use a tool, or is "".
func (h Hooks) WhyNotUse(ctx context.Context, folders []string, use ToolUse) string {
	writes := slices.Concat(use.Edits, use.ShellWrites)
	if len(writes) == 0 && use.PersonsCommand == "" {
		return ""
	}
	return h.eachOpen(ctx, slices.Concat(folders, writes), false, func(w watch) string {
		if use.PersonsCommand != "" {
			return PersonsToRun(use.PersonsCommand)
		}
		for i, path := range writes {
			if reason := w.whyNotWrite(path, i >= len(use.Edits)); reason != "" {
				return reason
			}
		}
		return ""
	})
}

func (w watch) whyNotWrite(path string, byShell bool) string {
	dir := w.dir
	index := w.Session
	if place.Holds(w.local.home.Dir, path) || byShell && place.Holds(path, w.local.home.Dir) {
		return "That is Lockstep's own home, which only the server writes to."
	}
	relative, inside := place.Within(dir, path)
	switch lower := strings.ToLower(relative); {
	case !inside || relative == "." || strings.HasPrefix(relative+"/", ".lockstep/notes/") || strings.HasPrefix(relative+"/", ".lockstep/records/"):
		return ""
	case lower == config.Path || lower == ".lockstep":
		return w.whyNotConfig(byShell && lower == config.Path)
	}
	if w.CheckpointID == "" && len(w.Scopes) == 0 {
		return ""
	}
	trees, watched := w.watches(relative)
	switch {
	case !watched:
		return ""
	case w.CheckpointID != "":
		return fmt.Sprintf("Lockstep session %s waits for the person's answer to %s, and nothing may be edited until then. "+
			"Call present_checkpoint; if the session is abandoned, call end_session.", index, w.CheckpointID)
	}
	cfg, _ := w.local.config(dir)
	if outside, _ := scope.Outside(enforcement.Ungranted([]string{relative}, w.Granted), cfg.PathSets(), w.Scopes...); len(outside) == 0 {
		return ""
	}
	advice := "Leave it as it is"
	if w.mayBeUndoing(trees, path, relative) {
		if byShell {
			return ""
		}
		advice = "If you changed it yourself, put it back with a shell command"
	}
	return fmt.Sprintf("%s is outside the edit scope of %s in Lockstep session %s. %s; if the work needs it, call yield_checkpoint with it in paths, and the person decides.",
		relative, w.ActivityID, index, advice)
}

// whyNotConfig lets a shell put back a config that is no longer the trusted one, as UNTRUSTED asks.
// Nothing is gained by writing anything else there.
func (w watch) whyNotConfig(byShell bool) string {
	advice := "Ask them."
	_, err := workspace.Load(w.local.home.Dir, w.dir)
	if untrusted, ok := errors.AsType[*workspace.UntrustedError](err); ok && untrusted.Reason != workspace.ConfigNew {
		if byShell {
			return ""
		}
		advice = "If you have changed it, put it back with a shell command."
	}
	return fmt.Sprintf("%s says which checks run, so only the person edits it. %s", config.Path, advice)
}

// watches tells whether an edit to a path would count: one that git ignores does not.
func (w watch) watches(relative string) (*tree.Hasher, bool) {
	if w.Baseline == "" {
		return nil, true
	}
	trees, err := tree.Resume(w.ctx, w.dir, w.treesFolder, w.Rules)
	if err != nil {
		return nil, false
	}
	watched, err := trees.Watches(w.ctx, relative)
	return trees, watched && err == nil
}

// mayBeUndoing lets a shell touch a file that is out of scope already, which is how an agent puts it back.
// A folder is let through too, since the command may mean only files in it that are in scope.
func (w watch) mayBeUndoing(trees *tree.Hasher, path, relative string) bool {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return true
	}
	tree, err := trees.Hash(w.ctx)
	if err != nil {
		return true
	}
	changed, err := trees.Changed(w.ctx, w.Baseline, tree)
	return err != nil || slices.Contains(changed, relative)
}
