package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/policy/shell"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
)

const homeReason = "That is Lockstep's own home, which only the server writes to."

// ToolUse is what one of the client's own tools is about to do. Its paths are absolute.
type ToolUse struct {
	// Edits are the files that an editing tool would write or delete.
	Edits []string
	// ShellWrites are the files or folders that a shell command would write or remove.
	ShellWrites []string
	// ReservedCommand is the lockstep subcommand that a shell command would run, if only a person may run it.
	ReservedCommand string
	// GitCalls are the git commands in a shell command that skip hooks or can discard work.
	GitCalls []shell.GitCall
	// MayWriteOthers is true if the tool could write files that it does not name, as most programs can.
	MayWriteOthers bool
}

// ShellUse returns what a shell command line would do if it were run in dir.
func ShellUse(line, dir string, system shell.System) ToolUse {
	script := shell.Parse(line, dir, system)
	return ToolUse{
		ShellWrites:     script.Writes(),
		GitCalls:        script.GitCalls(),
		MayWriteOthers:  !onlyReads(line, script),
		ReservedCommand: findSubcommand(line, reservedDuringSession, system),
	}
}

// Paths returns every path that the tool would write.
func (u ToolUse) Paths() []string { return slices.Concat(u.Edits, u.ShellWrites) }

// IsAlwaysAllowed reports whether no session could object to the use, so that the caller need not look for any.
func (u ToolUse) IsAlwaysAllowed() bool {
	return len(u.Edits) == 0 && len(u.ShellWrites) == 0 && u.ReservedCommand == "" && len(u.GitCalls) == 0
}

// Home says how an absolute path lies to Lockstep's home.
type Home interface {
	// IsInHome reports whether a path is Lockstep's home or lies in it.
	IsInHome(path string) bool
	// ContainsHome reports whether Lockstep's home lies in a path.
	ContainsHome(path string) bool
}

// Files answers questions about one session's workspace and Lockstep's home. Some answers need git, so [WhyNotUse] asks
// only for those that its decision depends on. A path is absolute, and a relative path is from the workspace, with slashes.
type Files interface {
	Home
	// Relative returns a path relative to the workspace, and whether it lies in the workspace.
	Relative(path string) (relative string, isInside bool)
	// ConfigChanged reports whether a person has trusted the workspace's config, and it has changed since.
	ConfigChanged() bool
	// PathSets returns the named sets of globs that scopes may refer to.
	PathSets() scope.Sets
	// CountsAsEdit reports whether the session would notice a write to a path. It does not notice what git ignores.
	CountsAsEdit(relative string) bool
	// IsFolder reports whether a path is an existing folder.
	IsFolder(path string) bool
	// MayHaveChanged reports whether a file differs from the session's baseline, or that cannot be determined.
	MayHaveChanged(relative string) bool
}

// WhyNotUse returns why an open session forbids a use of a tool, or "" if it allows it.
func WhyNotUse(use ToolUse, session Session, files Files) string {
	if use.ReservedCommand != "" {
		return ReservedReason(use.ReservedCommand)
	}
	for i, path := range use.Paths() {
		byShell := i >= len(use.Edits)
		if reason := whyNotWrite(path, byShell, session, files); reason != "" {
			return reason
		}
	}
	return ""
}

func whyNotWrite(path string, byShell bool, session Session, files Files) string {
	if files.IsInHome(path) || byShell && files.ContainsHome(path) {
		return homeReason
	}
	relative, isInside := files.Relative(path)
	if !isInside || isAlwaysWritable(relative) {
		return ""
	}
	if lower := strings.ToLower(relative); lower == config.Path || lower == ".lockstep" {
		return whyNotWriteConfig(byShell && lower == config.Path, files)
	}
	if !session.WaitsForPerson() && isInScope(relative, session, files) || !files.CountsAsEdit(relative) {
		return ""
	}
	if session.WaitsForPerson() {
		return fmt.Sprintf("Lockstep session %s waits for the person's answer to %s, and nothing may be edited until then. "+
			"Call present_checkpoint; if the session is abandoned, call end_session.", session.Index, session.CheckpointID)
	}
	advice := "Leave it as it is"
	// A write to a file that has changed already may be restoring it. A command on a folder may mean only the files in
	// it that are in scope.
	if files.IsFolder(path) || files.MayHaveChanged(relative) {
		if byShell {
			return ""
		}
		advice = "If you changed it yourself, put it back with a shell command"
	}
	return fmt.Sprintf("%s is outside the edit scope of %s in Lockstep session %s. %s; if the work needs it, call yield_checkpoint with it in paths, and the person decides.",
		relative, session.ActivityID, session.Index, advice)
}

// isInScope reports whether the session's scopes, or a person, allow an edit to a path.
func isInScope(relative string, session Session, files Files) bool {
	if len(session.Scopes) == 0 {
		return true
	}
	outside, _ := scope.Outside(enforcement.Ungranted([]string{relative}, session.Granted), files.PathSets(), session.Scopes...)
	return len(outside) == 0
}

// WhyNotTouchLockstep returns why a session of another chat forbids a use of a tool, or "". Such a session leaves a chat's
// work alone, but no agent may speak for the person or write to the home while it is open.
func WhyNotTouchLockstep(use ToolUse, files Files) string {
	if use.ReservedCommand != "" {
		return ReservedReason(use.ReservedCommand)
	}
	return WhyNotWriteHome(use, files)
}

// WhyNotWriteHome returns a reason if a use of a tool would change Lockstep's home, or else "".
func WhyNotWriteHome(use ToolUse, home Home) string {
	if slices.ContainsFunc(use.Paths(), home.IsInHome) || slices.ContainsFunc(use.ShellWrites, home.ContainsHome) {
		return homeReason
	}
	return ""
}

// isAlwaysWritable reports whether a path is the workspace itself, or lies in a folder that no scope covers.
func isAlwaysWritable(relative string) bool {
	return relative == "." || strings.HasPrefix(relative+"/", ".lockstep/notes/") || strings.HasPrefix(relative+"/", ".lockstep/records/")
}

// whyNotWriteConfig forbids writes to the config, but lets a shell command restore one that has changed, as the refusal
// UNTRUSTED asks. An agent gains nothing by writing anything else there, since that would not be trusted either.
func whyNotWriteConfig(byShell bool, files Files) string {
	advice := "Ask them."
	if files.ConfigChanged() {
		if byShell {
			return ""
		}
		advice = "If you have changed it, put it back with a shell command."
	}
	return fmt.Sprintf("%s says which checks run, so only the person edits it. %s", config.Path, advice)
}
