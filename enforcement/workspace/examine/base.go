package examine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/scratch"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/digest"
	"github.com/lockstep/lockstep/internal/filestamp"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

const (
	// cacheFormat is part of each cache key, so that a build which reads results differently finds none of an older one's.
	cacheFormat = "2"
	// maxCachedRuns limits the full runs that are kept for one project.
	maxCachedRuns = 24
)

// PrepareBase runs a command on the base while the agent reads and plans, unless its result is cached.
func (p Project) PrepareBase(ctx context.Context, base string, command config.Command) {
	scratchCopy := lazyCopy{project: p}
	defer scratchCopy.close()
	files, err := p.Store.Trees.Files(ctx, base)
	if err != nil {
		return // examining the change will say so
	}
	for _, part := range command.Parts() {
		if ctx.Err() == nil && loadRun(p.sessionPath(base, part)) == nil {
			p.baseRun(ctx, &scratchCopy, base, scratch.Tree{Files: files}, part)
		}
	}
}

// PrepareFallback is [Project.PrepareBase] for a linter or a build. A failure is relied on only if the
// installed dependencies change later, since it may have been caused by the agent's own run of the tool.
func (p Project) PrepareFallback(ctx context.Context, base string, command config.Command) {
	p.PrepareBase(ctx, base, command)
	for _, part := range command.Parts() {
		if r := loadRun(p.sessionPath(base, part)); r != nil && r.isTotalFailure() {
			r.Provisional = true
			saveRun(p.sessionPath(base, part), r)
		}
	}
}

// HasResultsOnBase reports whether a command gave results by test when [Project.PrepareBase] ran it.
func (p Project) HasResultsOnBase(base string, command config.Command) bool {
	return slices.ContainsFunc(command.Parts(), func(part config.Command) bool {
		r := loadRun(p.sessionPath(base, part))
		return r != nil && len(r.Report.Tests) > 0
	})
}

// sessionPath returns the file that holds this session's run of a command on the base.
func (p Project) sessionPath(base string, command config.Command) string {
	return filepath.Join(p.Store.Folder, "runs", digest.Of(p.runKey(base), command, cacheFormat))
}

// baseRun returns a command's full run on the base. The session keeps the first one that it gets,
// since a dependency that the agent installs later must not turn what it breaks into an old failure.
func (p Project) baseRun(ctx context.Context, scratchCopy *lazyCopy, base string, tree scratch.Tree, command config.Command) *run {
	sessionFile := p.sessionPath(base, command)
	saved := loadRun(sessionFile)
	if saved != nil && !(saved.isTotalFailure() && (saved.Provisional || p.dependenciesChanged())) {
		return saved
	}
	cacheFile := p.cachePath(base, command)
	r := loadRun(cacheFile)
	if r == nil {
		p.reportProgress("Running %s on the base", strings.Join(command.Argv, " "))
		untouched := p.checkoutIs(ctx, base)
		r = p.runInCopy(ctx, scratchCopy, tree, command, nil)
		r.Genuine = untouched && p.checkoutIs(ctx, base)
		if r.Doubt != "" || ctx.Err() != nil {
			return r
		}
		// A run in which nothing worked may have lacked something that the next session has.
		if !r.isTotalFailure() {
			saveRun(cacheFile, r)
		}
	}
	if p.dependenciesChanged() && !r.passed() {
		if saved != nil && r.failsOnlyAs(saved) {
			return saved
		}
		r.Doubt = "the installed dependencies changed before the base was run"
		return r
	}
	saveRun(sessionFile, r)
	return r
}

// isTotalFailure reports whether the command failed without a single passing test.
func (r *run) isTotalFailure() bool { return !r.passed() && len(r.withStatus(testresults.Passed)) == 0 }

// failsOnlyAs reports whether a failed run has no complaint that an earlier one lacks.
func (r *run) failsOnlyAs(earlier *run) bool {
	if r.Ended != earlier.Ended || !r.isTotalFailure() {
		return false
	}
	if len(testresults.Diagnostics(r.Output)) == 0 {
		return len(newLines(r.Output, earlier.Output)) == 0
	}
	return len(newDiagnostics(r.Output, earlier.Output)) == 0
}

func (p Project) checkoutIs(ctx context.Context, tree string) bool {
	now, err := p.Store.Trees.Hash(ctx)
	return err == nil && now == tree
}

// cacheRun caches a full run in the checkout, whose tree is often the next session's base, and evicts
// the oldest runs.
func (p Project) cacheRun(tree string, command config.Command, r run) {
	r.Genuine = true
	saveRun(p.cachePath(tree, command), &r)
	folder := filepath.Dir(p.cachePath(tree, command))
	entries, _ := os.ReadDir(folder)
	if len(entries) <= maxCachedRuns {
		return
	}
	age := func(entry os.DirEntry) int64 {
		info, err := entry.Info()
		if err != nil {
			return 0
		}
		return info.ModTime().UnixNano()
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return cmp.Compare(age(a), age(b)) })
	for _, oldest := range entries[:len(entries)-maxCachedRuns] {
		_ = atomicfile.Remove(filepath.Join(folder, oldest.Name()))
	}
}

func loadRun(path string) *run {
	encoded, err := os.ReadFile(path)
	r := new(run)
	if err != nil {
		return nil
	}
	if err := json.Unmarshal(encoded, r); err != nil {
		return nil
	}
	return r
}

func saveRun(path string, r *run) {
	if encoded, err := json.Marshal(r); err == nil {
		_ = atomicfile.WriteCache(path, encoded) // Without it, the command is only run again.
	}
}

// cachePath returns the file that caches a run for all sessions of the project.
func (p Project) cachePath(tree string, command config.Command) string {
	key := digest.Of(p.runKey(tree), command, toolchainIdentity(command), p.dependencies(), cacheFormat)
	return filepath.Join(scratch.Folder(p.Copies, p.Store.Workspace), "runs", key)
}

var toolchainVariable = lazyregexp.New(`^(GO|CGO_|NODE_|PYTHON|PYTEST_|VIRTUAL_ENV=|CARGO_|RUST|JAVA_|CI=|TZ=|LANG=|LC_)`)

// toolchainIdentity identifies the programs that a command may start, and the variables that steer them.
func toolchainIdentity(command config.Command) (identity []string) {
	for _, name := range []string{command.Argv[0], "go", "node", "python3", "python", "pytest", "cargo", "java"} {
		program := fspath.LookPath(name, os.Getenv("PATH"), "")
		identity = append(identity, program+fmt.Sprint(filestamp.Of(os.Stat(program))))
	}
	for _, pair := range os.Environ() {
		if toolchainVariable().MatchString(pair) {
			identity = append(identity, pair)
		}
	}
	slices.Sort(identity)
	return identity
}

// dependencies identifies what is installed in the workspace, by the files that package managers update.
func (p Project) dependencies() string {
	folders := []string{p.Store.Workspace}
	if p.Store.Trees.InGit() {
		repo, _ := p.Store.Trees.Repository()
		folders = append(folders, repo.WorkTree)
	}
	for _, command := range p.Config.Commands {
		for _, part := range command.Parts() {
			folders = append(folders, filepath.Join(p.Store.Workspace, part.Dir))
		}
	}
	slices.Sort(folders)
	var identity []string
	for _, folder := range slices.Compact(folders) {
		identity = append(identity, installedIn(folder)...)
	}
	return digest.Of(identity)
}

func installedIn(folder string) (identity []string) {
	for _, name := range []string{".env", ".env.test", ".env.local", "node_modules/.package-lock.json", "node_modules/.modules.yaml", "node_modules/.yarn-state.yml", "node_modules/.yarn-integrity"} {
		identity = append(identity, fmt.Sprint(filestamp.Of(os.Stat(filepath.Join(folder, name)))))
	}
	for _, pattern := range []string{"node_modules/[^.]*", "*env/lib/*/site-packages/*.dist-info", "*env/Lib/site-packages/*.dist-info"} {
		names, _ := fs.Glob(os.DirFS(folder), pattern)
		identity = append(identity, names...)
	}
	return identity
}

// dependenciesChanged reports whether the installed dependencies have changed since its first call in
// this session, which records them.
func (p Project) dependenciesChanged() bool {
	path := filepath.Join(p.Store.Folder, "runs", "dependencies")
	first, err := os.ReadFile(path)
	if err != nil {
		_ = atomicfile.WriteCache(path, []byte(p.dependencies()))
		return false
	}
	return string(first) != p.dependencies()
}

// RecordDependencies records what is installed when the session begins.
func (p Project) RecordDependencies() { p.dependenciesChanged() }
