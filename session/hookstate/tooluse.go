package hookstate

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
	// PersonsCommand is the lockstep command that it would run, if that is one that only a person may run.
	PersonsCommand string
}

// PersonsToRun returns the reason why an agent may not run a command that is only for a person.
func PersonsToRun(command string) string {
	return fmt.Sprintf("`lockstep %s` is the person's to run, not yours. Ask them to run it in their own terminal.", command)
}

// WhyNotUse returns why an agent that works in those folders may not use a tool, or "" if it may.
func (h Hooks) WhyNotUse(ctx context.Context, folders []string, use ToolUse) string {
	writes := slices.Concat(use.Edits, use.ShellWrites)
	if len(writes) == 0 && use.PersonsCommand == "" {
		return ""
	}
	for session := range h.Find(ctx, slices.Concat(folders, writes), false) {
		if use.PersonsCommand != "" {
			return PersonsToRun(use.PersonsCommand)
		}
		for i, path := range writes {
			byShell := i >= len(use.Edits)
			if reason := h.whyNotWrite(ctx, session, path, byShell); reason != "" {
				return reason
			}
		}
	}
	return ""
}

// whyNotWrite returns why a session forbids a write to a path, or "".
func (h Hooks) whyNotWrite(ctx context.Context, session OpenSession, path string, byShell bool) string {
	if place.Holds(h.Home.Dir, path) || byShell && place.Holds(path, h.Home.Dir) {
		return "That is Lockstep's own home, which only the server writes to."
	}
	relative, isInside := place.Within(session.Workspace, path)
	if !isInside || isAlwaysWritable(relative) {
		return ""
	}
	if lower := strings.ToLower(relative); lower == config.Path || lower == ".lockstep" {
		return h.whyNotWriteConfig(session.Workspace, byShell && lower == config.Path)
	}
	if session.CheckpointID == "" && len(session.Scopes) == 0 {
		return ""
	}
	trees, counts := h.countsAsEdit(ctx, session, relative)
	if !counts {
		return ""
	}
	if session.CheckpointID != "" {
		return fmt.Sprintf("Lockstep session %s waits for the person's answer to %s, and nothing may be edited until then. "+
			"Call present_checkpoint; if the session is abandoned, call end_session.", session.Session, session.CheckpointID)
	}
	cfg, _ := h.Machine.Config(session.Workspace)
	outside, _ := scope.Outside(enforcement.Ungranted([]string{relative}, session.Granted), cfg.PathSets(), session.Scopes...)
	if len(outside) == 0 {
		return ""
	}
	advice := "Leave it as it is"
	if mayBeUndoing(ctx, trees, session.Baseline, path, relative) {
		if byShell {
			return ""
		}
		advice = "If you changed it yourself, put it back with a shell command"
	}
	return fmt.Sprintf("%s is outside the edit scope of %s in Lockstep session %s. %s; if the work needs it, call yield_checkpoint with it in paths, and the person decides.",
		relative, session.ActivityID, session.Session, advice)
}

// isAlwaysWritable reports whether a path is the workspace itself, or in a folder that no scope covers.
func isAlwaysWritable(relative string) bool {
	return relative == "." || strings.HasPrefix(relative+"/", ".lockstep/notes/") || strings.HasPrefix(relative+"/", ".lockstep/records/")
}

// whyNotWriteConfig lets a shell command restore a config that is no longer the trusted one, as the refusal UNTRUSTED asks.
// An agent gains nothing by writing anything else there, since that would not be trusted either.
func (h Hooks) whyNotWriteConfig(folder string, byShell bool) string {
	advice := "Ask them."
	_, err := workspace.Load(h.Home.Dir, folder)
	if untrusted, ok := errors.AsType[*workspace.UntrustedError](err); ok && untrusted.Reason != workspace.ConfigNew {
		if byShell {
			return ""
		}
		advice = "If you have changed it, put it back with a shell command."
	}
	return fmt.Sprintf("%s says which checks run, so only the person edits it. %s", config.Path, advice)
}

// countsAsEdit reports whether a write to a path would count as an edit, which one that git ignores does not.
// It also returns the session's trees, if it has any.
func (h Hooks) countsAsEdit(ctx context.Context, session OpenSession, relative string) (*tree.Hasher, bool) {
	if session.Baseline == "" {
		return nil, true
	}
	trees, err := tree.Resume(ctx, session.Workspace, h.Machine.TreesFolder(session.Session), session.Rules)
	if err != nil {
		return nil, false
	}
	isWatched, err := trees.Watches(ctx, relative)
	return trees, isWatched && err == nil
}

// mayBeUndoing reports whether a file that is out of scope has been changed already, so that a write may be putting it back.
// It is true for a folder too, since the command may mean only the files in it that are in scope.
func mayBeUndoing(ctx context.Context, trees *tree.Hasher, baseline, path, relative string) bool {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return true
	}
	current, err := trees.Hash(ctx)
	if err != nil {
		return true
	}
	changed, err := trees.Changed(ctx, baseline, current)
	return err != nil || slices.Contains(changed, relative)
}
