package evidence

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/suggest"
)

// maxUncommittable limits the paths that a snapshot lists for each cause. A message names one fewer, and shows that there are more.
const maxUncommittable = 13

// Uncommittable lists, by cause, the paths that a commit would not have as the checks see them.
type Uncommittable map[tree.Cause][]string

// uncommittableOf returns the first paths of each cause. Those in Lockstep's own folder are untracked only until "lockstep init" has been committed.
func uncommittableOf(inspection tree.Inspection) Uncommittable {
	found := Uncommittable{}
	for cause, paths := range inspection.Uncommittable {
		if cause == tree.Untracked {
			paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasPrefix(path, ".lockstep/") })
		}
		if len(paths) > 0 {
			found[cause] = paths[:min(len(paths), maxUncommittable)]
		}
	}
	return found
}

// isWithinLimits reports whether a [Machine] could have made the list.
func (u Uncommittable) isWithinLimits() bool {
	for _, paths := range u {
		if !isShortList(paths) {
			return false
		}
	}
	return true
}

func isShortList(paths []string) bool {
	return len(paths) <= maxUncommittable && len(strings.Join(paths, "")) <= maxUncommittable*maxPathBytes
}

// notice says how a commit would differ from what the checks see, and how to end each difference. It returns "" if there is none.
func (u Uncommittable) notice(session string) string {
	accept := "`lockstep accept " + session + "`"
	var sentences []string
	add := func(cause tree.Cause, format string, more ...any) {
		if paths := u[cause]; len(paths) > 0 {
			sentences = append(sentences, fmt.Sprintf(format, append([]any{suggest.Paths(paths)}, more...)...))
		}
	}
	for _, flag := range []tree.Cause{tree.SkipWorktree, tree.AssumeUnchanged} {
		add(flag, "Git hides the edits to %s: undo them, or run `git update-index --no-%s -- %s` so that they can be committed.", flag, shellWords(u[flag]))
	}
	add(tree.NewlyIgnored, "A new rule makes git ignore %s: delete what the checks do not need, or have the person run %s.", accept)
	add(tree.NoLongerIgnored, "Git no longer ignores %s: put the rule back, or have the person run %s.", accept)
	add(tree.InSubmodule, "The edits to %s are not committed in their submodule: commit them there, or undo them.")
	add(tree.NestedRepository, "A clone would lack the files of %s, since a nested repository must be a submodule: run `git submodule add`, remove its .git, or move it out.")
	add(tree.InEmptySubmodule, "No submodule is checked out around %s: move the files out of its folder.")
	add(tree.CaseClash, "Git takes %s for a tracked name in another letter case: rename it.")
	if len(sentences) == 0 {
		return ""
	}
	return "A commit would differ from what the checks see, and fail `lockstep verify`. " + strings.Join(sentences, " ")
}

// startNotice is the notice for a new session. It also names the untracked files, which later notices do not repeat.
func (u Uncommittable) startNotice(session string) string {
	notice := u.notice(session)
	if paths := u[tree.Untracked]; len(paths) > 0 {
		notice += fmt.Sprintf(" Untracked, and seen by the checks: %s. List any that will not be committed in .git/info/exclude now, or `lockstep verify` will miss it.", suggest.Paths(paths))
	}
	return strings.TrimSpace(notice)
}

// shellWords quotes paths as the arguments of a command.
func shellWords(paths []string) string {
	var words []string
	for _, path := range paths {
		// Quoting fails only for a NUL, which no path has.
		word, _ := syntax.Quote(path, syntax.LangBash)
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// commitNotice warns the agent, while that can still be fixed, that a commit would differ from the checked tree.
func (c *Collector) commitNotice(inspection *Inspection) string {
	session := c.Session.Start.Session
	notice := inspection.Uncommittable.notice(session)
	// What new attributes do to a file is not known without running the filters that they name.
	if i := slices.IndexFunc(inspection.Changed, isNamed(".gitattributes")); i >= 0 {
		notice += fmt.Sprintf(" %s changed, and this session still converts files by git's earlier rules. If the new ones convert a file that is here, "+
			"`lockstep verify` will fail, unless the person runs `lockstep accept %s` before the last check.", inspection.Changed[i], session)
	}
	return strings.TrimSpace(notice)
}

func isNamed(names ...string) func(file string) bool {
	return func(file string) bool { return slices.Contains(names, path.Base(file)) }
}

// RefuseUncommittable refuses, once in a session, to complete it if its last activity made a commit
// differ from the checked tree. A notice would come too late. Edits in a submodule are let through, since
// they verify once they are committed there.
func (c *Collector) RefuseUncommittable(inspection *Inspection) error {
	found := inspection.Uncommittable
	isEdited := func(path string) bool {
		return slices.ContainsFunc(inspection.Changed, func(changed string) bool { return strings.HasPrefix(changed+"/", path+"/") })
	}
	hidden := slices.Concat(found[tree.SkipWorktree], found[tree.AssumeUnchanged], found[tree.NewlyIgnored],
		found[tree.NestedRepository], found[tree.InEmptySubmodule], found[tree.CaseClash])
	rulesMatter := len(found[tree.NewlyIgnored])+len(found[tree.NoLongerIgnored]) > 0
	isNew := slices.ContainsFunc(hidden, isEdited) || rulesMatter && slices.ContainsFunc(inspection.Changed, isNamed(".gitignore"))
	if !isNew || c.Session.WarnedOfCommit {
		return nil
	}
	return enforcement.CommitDiffers.Refuse("%s Then call again. The same call also completes the session as it is.", found.notice(c.Session.Start.Session))
}
