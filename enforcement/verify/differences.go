package verify

import (
	"fmt"

	"github.com/lockstep/lockstep/enforcement/workspace/manifest"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// treeHistory gathers what a record says of its trees, so that a message can name the paths in which two differ.
type treeHistory struct {
	edits trace.EditsSinceChecks
	// commit is the last one that was checked out.
	commit string
	// last is the last tree that has a manifest. Final is that of the final checks, whose row comes before the last activity's.
	last, final manifest.Recorded
}

func (h *treeHistory) follow(row trace.StoredRow) {
	h.edits.Follow(row)
	if row.Type != engine.CommandResult && row.Type != engine.ChangeObserved {
		return
	}
	state := engine.WorkspaceStateOf(row.Attrs)
	if state.Commit != "" {
		h.commit = state.Commit
	}
	described := manifest.Of(row.Attrs)
	if described.Version == 0 {
		return
	}
	if row.Type == engine.CommandResult {
		h.last = manifest.Recorded{Tree: state.Tree, Manifest: described}
	} else if checks := trace.ObservationOf(row.Attrs).FinalChecks(); len(checks) > 0 {
		h.final = manifest.Recorded{Tree: checks[0].Tree, Manifest: described}
	}
}

// recorded returns all that the record says of a tree.
func (h *treeHistory) recorded(tree string) manifest.Recorded {
	recorded := manifest.Recorded{Tree: tree, Commit: h.commit}
	for _, described := range []manifest.Recorded{h.last, h.final} {
		if described.Tree == tree {
			recorded.Manifest = described.Manifest
		}
	}
	return recorded
}

// editedSince returns a clause that names what was edited after a check last ran, or "" if the record does not say.
func (h *treeHistory) editedSince(check string) string {
	paths := h.edits.Paths(check)
	if len(paths) == 0 {
		return ""
	}
	return " (edited since: " + suggest.Paths(paths) + ")"
}

// compareTrees is called if the tree under review does not have the recorded hash. It reports whether the
// two have the same files all the same, and otherwise names the paths that differ.
func (v *verifier) compareTrees(recorded, reviewed string) (sameFiles bool, detail string, err error) {
	comparison, err := v.Compare(v.trees.recorded(recorded))
	if err != nil {
		return false, "", err
	}
	if comparison.SameFiles {
		return true, fmt.Sprintf("%s, which has the same files as %s", recorded, reviewed), nil
	}
	detail = fmt.Sprintf("%s, and this is %s.", recorded, reviewed)
	if paths := comparison.String(); paths != "" {
		detail += " " + paths
	}
	detail += " Commit all that the checks saw, or run them again. Keep exports and reports in .lockstep/records, which does not count"
	if v.rulesEdited {
		detail += ". The session also changed a .gitignore or .gitattributes, and kept using the earlier rules; a new session takes the new ones"
	}
	return false, detail, nil
}

// whatACloneLacks is called if the tree under review has the recorded files. It says which of them would not reach a clone, or returns "".
func (v *verifier) whatACloneLacks(recorded string) (string, error) {
	if paths := v.trees.recorded(recorded).Manifest.Unreachable; len(paths) > 0 {
		return "the checks saw the files of " + suggest.Paths(paths) + ", which a clone lacks: a nested repository must be a submodule. " +
			"Add it with `git submodule add`, remove its .git, or have git ignore it; then run the checks again", nil
	}
	if v.LackedByCommit == nil {
		return "", nil
	}
	paths, err := v.LackedByCommit()
	if len(paths) == 0 {
		return "", err
	}
	return "a commit would not have " + suggest.Paths(paths) + " as the checks saw them. For a file marked skip-worktree or assume-unchanged, " +
		"remove the mark with `git update-index`. Otherwise move the files to where `git add` takes them, and run the checks again", err
}
