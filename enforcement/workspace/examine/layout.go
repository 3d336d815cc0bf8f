package examine

import (
	"context"
	"errors"
	"slices"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/runner"
	"github.com/lockstep/lockstep/enforcement/workspace/scratch"
	"github.com/lockstep/lockstep/internal/digest"
)

// checkoutLacksFiles reports whether the session has narrowed a sparse checkout, or emptied a
// submodule. The checks then run in the copy, which has those files, so that no test is lost or escaped.
func (p Project) checkoutLacksFiles() bool { return len(p.Store.Layout.Removed) > 0 }

// runWithRemovedFiles is [Project.RunInCheckout] for a checkout that lacks files.
func (p Project) runWithRemovedFiles(ctx context.Context, command config.Command, match string, selection *runner.Selection) (runner.Result, error) {
	files, err := p.Store.CurrentFiles(ctx)
	if err != nil {
		return runner.Result{}, err
	}
	copied, err := scratch.Open(ctx, p.Copies, p.Store)
	if err != nil {
		return runner.Result{}, err
	}
	defer copied.Close()
	if err := copied.Sync(ctx, scratch.Tree{Files: files}); err != nil {
		return runner.Result{}, errors.Join(errCannotRestore, err)
	}
	command, environ, err := copied.Command(command, false, p.Config.Secrets)
	if err != nil {
		return runner.Result{}, err
	}
	return p.runCommand(ctx, runner.Spec{Dir: copied.Dir(), Command: command, Environ: environ, Match: match, Select: selection})
}

var errCannotRestore = errors.New("files that the session took off the disk cannot be restored in Lockstep's copy; widen the sparse checkout again")

// runKey identifies the files that a run on a tree sees. Widening a sparse checkout, or checking out a
// submodule, changes them although the tree's hash stays the same.
func (p Project) runKey(tree string) string {
	layout := p.Store.Layout
	unseen := slices.DeleteFunc(slices.Clone(layout.Absent), func(path string) bool { return layout.Removed[path] })
	if len(unseen) == 0 {
		return tree
	}
	return digest.Of(tree, unseen)
}
