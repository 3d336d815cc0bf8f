package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/session/connector"
)

const (
	noRepository   = "NO_REPOSITORY"
	defaultCommits = 20
	maxCommits     = 500
	// Uncommitted changes in submodules are ignored, because git would examine them under the submodule's own config.
	ignoreSubmoduleChanges = "--ignore-submodules=dirty"
)

type gitPaths struct {
	Paths []string `json:"paths,omitempty" jsonschema:"Only these files and folders, from the top of the workspace"`
}

type change struct {
	Path string `json:"path"`
	// Status is the two letters of git status --short.
	Status string `json:"status"`
}

type statusResult struct {
	Branch    string   `json:"branch,omitempty"`
	Commit    string   `json:"commit,omitempty"`
	Clean     bool     `json:"clean"`
	Changes   []change `json:"changes"`
	Truncated bool     `json:"truncated,omitempty"`
}

type diffInput struct {
	From   string `json:"from,omitempty" jsonschema:"The older revision; by default, HEAD"`
	To     string `json:"to,omitempty" jsonschema:"The newer revision; by default, the tracked files as they are now"`
	Staged bool   `json:"staged,omitempty" jsonschema:"Compare with what is staged, in place of to"`
	Stat   bool   `json:"stat,omitempty" jsonschema:"Only count the changed lines of each file"`
	gitPaths
}

type diffResult struct {
	Diff      string `json:"diff"`
	Truncated bool   `json:"truncated,omitempty"`
}

type logInput struct {
	From  string `json:"from,omitempty" jsonschema:"Leave out this revision and all before it"`
	To    string `json:"to,omitempty" jsonschema:"The newest revision; by default, HEAD"`
	Limit uint16 `json:"limit,omitempty" jsonschema:"The most commits to return: 20 by default, and up to 500"`
	gitPaths
}

type commit struct {
	Commit  string `json:"commit"`
	Author  string `json:"author"`
	Date    string `json:"date"`
	Subject string `json:"subject"`
	Body    string `json:"body,omitempty"`
}

type logResult struct {
	Commits   []commit `json:"commits"`
	Truncated bool     `json:"truncated,omitempty"`
}

func gitOperations() []*connector.Operation {
	return []*connector.Operation{
		readOnly(connector.New("git:status", "Show what has changed in the workspace. Returns branch, commit, clean and changes, each with path and status.", gitStatus)),
		readOnly(connector.New("git:diff", "Compare two revisions, or one with the workspace's tracked files. Returns diff.", gitDiff)),
		readOnly(connector.New("git:log", "List commits, the newest first. Returns commits, each with commit, author, date, subject and body.", gitLog)),
	}
}

// gitRunner runs a series of git commands. After the first error, which it keeps in err, it runs no more.
type gitRunner struct {
	ctx  context.Context
	call connector.Call
	err  error
}

func (a *gitRunner) run(args ...string) (out string, cut bool) {
	a.err = cmp.Or(a.err, requireWorkspace(a.call))
	if a.err != nil {
		return "", false
	}
	out, cut, err := git.Query(a.ctx, a.call.Workspace, maxTextBytes, args...)
	if errors.Is(err, git.ErrNoRepository) {
		a.err = connector.Errorf(noRepository, "The workspace is %v.", err)
	} else if err != nil {
		a.err = connector.Errorf(connector.Failed, "%.2000v", err)
	}
	return out, cut
}

// runOnPaths runs a command on the given paths or else on the workspace, which may be one folder of its repository.
func (a *gitRunner) runOnPaths(in gitPaths, args ...string) (out string, cut bool) {
	args = append(args, "--")
	for _, name := range in.Paths {
		if a.err == nil && !filepath.IsLocal(name) {
			a.err = connector.Errorf(connector.Forbidden, "%.200q is not a path from the top of the workspace, and within it.", name)
		}
	}
	args = append(args, in.Paths...)
	if len(in.Paths) == 0 {
		if a.prefix() != "" { // At the top of a repository, a path would hide merges and empty commits from a log
			args = append(args, ".")
		}
	}
	return a.run(args...)
}

// prefix returns the workspace's path within its repository.
func (a *gitRunner) prefix() string {
	prefix, _ := a.run("rev-parse", "--show-prefix")
	return strings.TrimSuffix(prefix, "\n")
}

// commit resolves a revision to a commit id, so that a caller's text never reaches git as an option, a range or a
// file.
func (a *gitRunner) commit(revision string) string {
	if a.err != nil {
		return ""
	}
	id, _ := a.run("rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
	if a.err != nil && connector.ErrorOf(a.err).Code == connector.Failed || strings.HasPrefix(id, "^") {
		a.err = connector.Errorf(notFound, "The repository has no commit %.200q. Name one revision; a range is from and to.", revision)
	}
	return strings.TrimSpace(id)
}

// splitRecords splits NUL-terminated output. It drops a last record that was truncated.
func splitRecords(out string) []string {
	all := strings.Split(out, "\x00")
	return all[:len(all)-1]
}

func gitStatus(ctx context.Context, call connector.Call, in gitPaths) (statusResult, error) {
	a := &gitRunner{ctx: ctx, call: call}
	prefix := a.prefix()
	out, cut := a.runOnPaths(in, "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "-z", "--no-renames", "--untracked-files=all", ignoreSubmoduleChanges)
	result := statusResult{Changes: []change{}, Truncated: cut}
	for _, record := range splitRecords(out) {
		kind, rest, _ := strings.Cut(record, " ")
		key, value, _ := strings.Cut(rest, " ")
		switch before := map[string]int{"1": 7, "u": 9}[kind]; { // the fields before the path
		case kind == "#" && key == "branch.oid" && value != "(initial)":
			result.Commit = value
		case kind == "#" && key == "branch.head" && value != "(detached)":
			result.Branch = value
		case kind == "?":
			result.Changes = append(result.Changes, change{strings.TrimPrefix(rest, prefix), "??"})
		case before > 0:
			fields := strings.SplitN(rest, " ", before+1)
			result.Changes = append(result.Changes, change{strings.TrimPrefix(fields[len(fields)-1], prefix), strings.ReplaceAll(key, ".", " ")})
		}
	}
	result.Clean = len(result.Changes) == 0
	return result, a.err
}

func gitDiff(ctx context.Context, call connector.Call, in diffInput) (result diffResult, err error) {
	a := &gitRunner{ctx: ctx, call: call}
	args := []string{"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--relative", "--submodule=short", ignoreSubmoduleChanges, "--src-prefix=a/", "--dst-prefix=b/"}
	if in.Stat {
		args = append(args, "--numstat")
	}
	from := a.commit(cmp.Or(in.From, "HEAD"))
	switch {
	case in.Staged && in.To != "":
		return result, connector.Errorf(connector.InvalidArgument, "git:diff takes staged or to, and not both.")
	case in.Staged:
		args = append(args, "--cached", from)
	case in.To != "":
		args = append(args, from, a.commit(in.To))
	default:
		args = append(args, from)
	}
	result.Diff, result.Truncated = a.runOnPaths(in.gitPaths, args...)
	return result, a.err
}

func gitLog(ctx context.Context, call connector.Call, in logInput) (logResult, error) {
	a := &gitRunner{ctx: ctx, call: call}
	limit := min(cmp.Or(int(in.Limit), defaultCommits), maxCommits)
	args := []string{"log", "-z", "--encoding=UTF-8", "--format=tformat:%H%n%an%n%aI%n%s%n%b", fmt.Sprint("--max-count=", limit+1), a.commit(cmp.Or(in.To, "HEAD"))}
	if in.From != "" {
		args = append(args, "^"+a.commit(in.From))
	}
	out, cut := a.runOnPaths(in.gitPaths, args...)
	found := splitRecords(out)
	result := logResult{Commits: []commit{}, Truncated: cut || len(found) > limit}
	for _, record := range found[:min(len(found), limit)] {
		if f := strings.SplitN(record, "\n", 5); len(f) == 5 {
			result.Commits = append(result.Commits, commit{Commit: f[0], Author: f[1], Date: f[2], Subject: f[3], Body: strings.TrimSpace(f[4])})
		}
	}
	return result, a.err
}
