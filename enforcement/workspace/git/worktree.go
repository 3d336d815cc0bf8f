package git

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/textfile"
)

// maxPathFileBytes limits a file in which git keeps the path of a folder.
const maxPathFileBytes = 64 << 10

// HasWorktreeAt reports whether dir is the top of one of the repository's linked worktrees.
func (r Repo) HasWorktreeAt(dir string) bool {
	gitDir, isLink := strings.CutPrefix(readPathFile(filepath.Join(dir, ".git")), "gitdir: ")
	if !isLink {
		return false
	}
	gitDir = absolute(dir, gitDir)
	common := readPathFile(filepath.Join(gitDir, "commondir"))
	if common == "" {
		return false
	}
	theirs, theirErr := os.Stat(absolute(gitDir, common))
	ours, ourErr := os.Stat(r.CommonDir)
	return theirErr == nil && ourErr == nil && os.SameFile(theirs, ours)
}

// readPathFile returns the line in one of git's small files, or "" if there is no such file.
func readPathFile(path string) string {
	if info, err := os.Stat(path); err != nil || !filekind.IsFile(info) {
		return ""
	}
	text, _ := textfile.ReadBytes(path, maxPathFileBytes)
	return strings.TrimRight(string(text), "\r\n")
}

// IsSparse reports whether the work tree is a sparse checkout.
func (r Repo) IsSparse(ctx context.Context) bool {
	out, _ := r.run(ctx, "config", "--type=bool", "core.sparseCheckout")
	return strings.TrimSpace(out) == "true"
}

// Ignored returns those of the paths that the repository's current rules ignore, tracked or not.
func (r Repo) Ignored(ctx context.Context, paths []string) (map[string]bool, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// This command refuses literal pathspecs. The leading "./" keeps a colon from having a meaning.
	env := append(environment(true), "GIT_LITERAL_PATHSPECS=0")
	input := "./" + strings.Join(paths, "\x00./") + "\x00"
	out, err := runWith(ctx, env, r.WorkTree, input, "--git-dir="+r.GitDir, "--work-tree="+r.WorkTree, "check-ignore", "--no-index", "-z", "--stdin")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil // none is ignored
	}
	ignored := map[string]bool{}
	for _, path := range splitRecords(out) {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	return ignored, err
}

// Untracked lists the paths below prefix that are neither tracked nor ignored by the current rules. A
// nested repository is one path, which ends in a slash.
func (r Repo) Untracked(ctx context.Context, prefix string) ([]string, error) {
	out, err := r.run(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--", "./"+prefix)
	return splitRecords(out), err
}

// splitRecords splits output in which each record ends with a NUL.
func splitRecords(out string) []string {
	records := strings.Split(out, "\x00")
	return records[:len(records)-1]
}

// DeclaredSubmodules returns the paths that .gitmodules names. A clone can check out no other nested repository.
func (r Repo) DeclaredSubmodules(ctx context.Context) map[string]bool {
	declared, err := r.run(ctx, "config", "--list", "-z", "--no-includes", "--file", ".gitmodules")
	if err != nil { // A sparse checkout may have the file only in the index.
		declared, _ = r.run(ctx, "config", "--list", "-z", "--no-includes", "--blob", ":.gitmodules")
	}
	paths := map[string]bool{}
	for _, record := range splitRecords(declared) {
		key, value, _ := strings.Cut(record, "\n")
		if strings.HasPrefix(key, "submodule.") && strings.HasSuffix(key, ".path") {
			paths[strings.TrimSuffix(value, "/")] = true
		}
	}
	return paths
}

// SubmodulesIgnoringUntracked returns the paths of the submodules whose untracked files "git status"
// is told not to show.
func (r Repo) SubmodulesIgnoringUntracked(ctx context.Context) map[string]bool {
	// Without a readable file, there are no settings from it.
	declared, _ := r.run(ctx, "config", "--list", "-z", "--no-includes", "--file", ".gitmodules")
	configured, _ := r.run(ctx, "config", "--list", "-z")
	settings := map[string]string{}
	for _, record := range splitRecords(declared + configured) {
		key, value, _ := strings.Cut(record, "\n")
		settings[key] = value
	}
	paths := map[string]bool{}
	for key, path := range settings {
		section, isPath := strings.CutSuffix(key, ".path")
		if !isPath || !strings.HasPrefix(section, "submodule.") {
			continue
		}
		ignore, isSet := settings[section+".ignore"]
		if !isSet {
			ignore = settings["diff.ignoresubmodules"]
		}
		paths[path] = ignore == "untracked" || ignore == "dirty" || ignore == "all"
	}
	return paths
}
