package examine

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/runner"
	"github.com/lockstep/lockstep/enforcement/workspace/scratch"
)

// EditedTests selects the tests that were added or edited since the base. It is nil if the diff declares none.
// Complete is false if a helper or data changed too, so that other tests may have begun to fail.
func (p Project) EditedTests(ctx context.Context, base, tree string) (selection *runner.Selection, complete bool) {
	entries, err := p.Store.Diff(ctx, base, tree)
	if err != nil {
		return nil, false
	}
	analysis := source.Analyze(p.Store.Read(entries, p.Config))
	var files []runner.File
	for _, change := range analysis.Tests {
		if change.New == nil {
			continue
		}
		i := slices.IndexFunc(files, func(f runner.File) bool { return f.Path == change.New.Path })
		if i < 0 {
			i = len(files)
			files = append(files, runner.File{Path: change.New.Path})
		}
		files[i].Names = append(files[i].Names, change.New.Name)
	}
	if len(files) == 0 {
		return nil, false
	}
	return &runner.Selection{Files: files}, len(analysis.Setup) == 0
}

// Regenerates reports whether running the commands on an earlier tree, in the copy, writes these paths
// as the checkout now has them. That distinguishes a formatter's or a generator's work from an edit
// that was made while it ran.
func (p Project) Regenerates(ctx context.Context, earlier string, commands []config.Command, paths []string) bool {
	files, err := p.Store.Trees.Files(ctx, earlier)
	if err != nil {
		return false
	}
	scratchCopy := lazyCopy{project: p}
	defer scratchCopy.close()
	pending := slices.Clone(paths)
	for _, command := range commands {
		if r := p.runInCopy(ctx, &scratchCopy, scratch.Tree{Files: files}, command, nil); r.Doubt != "" {
			return false
		}
		pending = slices.DeleteFunc(pending, func(path string) bool {
			wanted, _ := os.ReadFile(filepath.Join(p.Store.Workspace, path))
			written, _ := os.ReadFile(filepath.Join(scratchCopy.opened.Dir(), path))
			return bytes.Equal(wanted, written)
		})
		if len(pending) == 0 {
			return true
		}
	}
	return false
}
