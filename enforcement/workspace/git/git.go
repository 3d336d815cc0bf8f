// Package git runs the git program to read a repository. Start reading at [Find]
// and [Repo]. It must never write to the repository, reach the network, or run a
// program that the repository's current configuration names. The only programs that it runs besides git
// are the filters in the [Settings] that it is given.
//
// This package is not part of the promised API.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// ErrNoRepository means that a folder is not in a repository, or that git is not installed.
var ErrNoRepository = errors.New("not in a git repository, or git is not on the PATH")

// Repo locates a repository.
type Repo struct {
	WorkTree  string
	GitDir    string // holds the index
	CommonDir string // holds the objects; differs from GitDir in a linked worktree
	SHA256    bool
}

// Find returns the repository that contains dir, and dir's path from the repository's root, which is
// empty or ends in a slash. The path dir must have no symbolic links in it.
func Find(ctx context.Context, dir string) (repo Repo, prefix string, err error) {
	out, err := run(ctx, dir, "rev-parse", "--show-cdup")
	gitIsMissing := errors.Is(err, exec.ErrNotFound) || errors.Is(err, exec.ErrDot)
	if gitIsMissing || err != nil && strings.Contains(err.Error(), "not a git repository") {
		return Repo{}, "", ErrNoRepository
	}
	if err != nil {
		return Repo{}, "", err
	}
	if _, err := CheckVersion(ctx); err != nil {
		return Repo{}, "", err
	}
	top := filepath.Join(dir, strings.TrimSuffix(out, "\n"))
	prefix, err = run(ctx, dir, "rev-parse", "--show-prefix")
	if err != nil {
		return Repo{}, "", err
	}
	repo, err = locate(ctx, top)
	return repo, strings.TrimSuffix(prefix, "\n"), err
}

// Nested returns the repository whose .git is in dir itself.
func Nested(ctx context.Context, dir string) (Repo, error) {
	return locate(ctx, dir, "--git-dir=.git", "--work-tree=.")
}

// locate asks git for the folders and the object format of the repository whose work tree is top.
func locate(ctx context.Context, top string, options ...string) (Repo, error) {
	out, err := run(ctx, top, append(options, "rev-parse", "--show-object-format", "--absolute-git-dir")...)
	if err != nil {
		return Repo{}, err
	}
	format, gitDir, _ := strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
	repo := Repo{WorkTree: top, GitDir: gitDir, CommonDir: gitDir, SHA256: format == "sha256"}
	if common := readPathFile(filepath.Join(gitDir, "commondir")); common != "" {
		repo.CommonDir = absolute(gitDir, common)
	}
	return repo, nil
}

func absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// Head returns the commit that is checked out and its tree, in hex.
func (r Repo) Head(ctx context.Context) (commit, tree string, err error) {
	out, err := r.run(ctx, "rev-parse", "HEAD", "HEAD^{tree}", "--")
	ids := strings.Fields(out)
	if err != nil || len(ids) < 2 {
		return "", "", errors.Join(errors.New("nothing is checked out"), err)
	}
	return ids[0], ids[1], nil
}

// Files lists the files that a revision has below prefix. Their paths are relative to prefix.
func (r Repo) Files(ctx context.Context, rev, prefix string) ([]File, error) {
	tree, err := r.run(ctx, "rev-parse", "--verify", "--end-of-options", rev+"^{tree}")
	if err != nil {
		return nil, fmt.Errorf("the repository has no revision %q (a shallow clone may have to fetch it): %w", rev, err)
	}
	out, err := r.run(ctx, "ls-tree", "-r", "-z", "--full-tree", strings.TrimSpace(tree)+":"+prefix)
	if err != nil {
		return nil, fmt.Errorf("revision %q has no folder %q: %w", rev, prefix, err)
	}
	var files []File
	for record := range strings.SplitSeq(out, "\x00") {
		head, path, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(head); len(fields) == 3 {
			files = append(files, newFile(path, fields[0], fields[2]))
		}
	}
	return files, nil
}

func (r Repo) run(ctx context.Context, args ...string) (string, error) {
	return run(ctx, r.WorkTree, append([]string{"--git-dir=" + r.GitDir, "--work-tree=" + r.WorkTree}, args...)...)
}

func run(ctx context.Context, dir string, args ...string) (string, error) {
	return runWith(ctx, environment(true), dir, "", args...)
}

// safetyOptions returns the options that keep git from running the repository's hooks and file system
// monitor.
func safetyOptions() []string {
	return []string{"-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull}
}

// runWith runs git with an environment and standard input, and returns its standard output.
func runWith(ctx context.Context, env []string, dir, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append(safetyOptions(), args...)...)
	var stdout strings.Builder
	var stderr bytes.Buffer
	cmd.Dir = dir
	cmd.Env = env
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = 5 * time.Second
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		return "", fmt.Errorf("git failed in %s (%w): %s", dir, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), nil
}

// environment returns the environment for git. It drops the GIT_* variables that would point
// git at another repository, as they do inside a git hook. If keepConfig is true, it keeps
// the GIT_CONFIG_* variables, which carry the person's settings.
func environment(keepConfig bool) []string {
	var env []string
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		var keep bool
		switch {
		case strings.HasPrefix(name, "GIT_CONFIG_"):
			keep = keepConfig
		case strings.HasPrefix(name, "GIT_"):
			keep = name == "GIT_EXEC_PATH"
		default:
			keep = !strings.HasPrefix(name, "LOCKSTEP_")
		}
		if keep {
			env = append(env, pair)
		}
	}
	return append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_TERMINAL_PROMPT=0", "GIT_LITERAL_PATHSPECS=1")
}
