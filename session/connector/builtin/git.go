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
	noRepository = "NO_REPOSITORY"
	usualCommits = 20
	mostCommits  = 500
	// A submodule's work is left out, since git would look at it under the submodule's own config.
	noSubmoduleWork = "--ignore-submodules=dirty"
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

// asking is a series of questions to git, which ends at the first error.
type asking struct {
	ctx  context.Context
	call connector.Call
	err  error
}

func (a *asking) ask(args ...string) (out string, cut bool) {
	a.err = cmp.Or(a.err, needWorkspace(a.call))
	if a.err != nil {
		return "", false
	}
	out, cut, err := git.Query(a.ctx, a.call.Workspace, mostText, args...)
	if errors.Is(err, git.ErrNoRepository) {
		a.err = connector.Errorf(noRepository, "The workspace is %v.", err)
	} else if err != nil {
		a.err = connector.Errorf(connector.Failed, "%.2000v", err)
	}
	return out, cut
}

// about keeps a command to the workspace, which may be one folder of its repository.
func (a *asking) about(in gitPaths, args ...string) (out string, cut bool) {
	args = append(args, "--")
	for _, name := range in.Paths {
		if a.err == nil && !filepath.IsLocal(name) {
			a.err = connector.Errorf(connector.Forbidden, "%.200q is not a path from the top of the workspace, and within it.", name)
		}
	}
	args = append(args, in.Paths...)
	if len(in.Paths) == 0 {
		if a.prefix() != "" { // at the top, a path would hide merges and empty commits from a log
			args = append(args, ".")
		}
	}
	return a.ask(args...)
}

func (a *asking) prefix() string {
	prefix, _ := a.ask("rev-parse", "--show-prefix")
	return strings.TrimSuffix(prefix, "\n")
}

// commit resolves a revision, so that no caller's text reaches git as an option, a range or a file.
func (a *asking) commit(revision string) string {
	if a.err != nil {
		return ""
	}
	id, _ := a.ask("rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
	if a.err != nil && connector.ErrorOf(a.err).Code == connector.Failed || strings.HasPrefix(id, "^") {
		a.err = connector.Errorf(notFound, "The repository has no commit %.200q. Name one revision; a range is from and to.", revision)
	}
	return strings.TrimSpace(id)
}

// records drops the last one if it was cut.
func records(out string) []string {
	all := strings.Split(out, "\x00")
	return all[:len(all)-1]
}

func gitStatus(ctx context.Context, call connector.Call, in gitPaths) (statusResult, error) {
	a := &asking{ctx: ctx, call: call}
	prefix := a.prefix()
	out, cut := a.about(in, "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "-z", "--no-renames", "--untracked-files=all", noSubmoduleWork)
	result := statusResult{Changes: []change{}, Truncated: cut}
	for _, record := range records(out) {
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
	a := &asking{ctx: ctx, call: call}
	args := []string{"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--relative", "--submodule=short", noSubmoduleWork, "--src-prefix=a/", "--dst-prefix=b/"}
	if in.Stat {
		args = append(args, "--numstat")
	}
	switch from := a.commit(cmp.Or(in.From, "HEAD")); {
	case in.Staged && in.To != "":
		return result, connector.Errorf(connector.InvalidArgument, "git:diff takes staged or to, and not both.")
	case in.Staged:
		args = append(args, "--cached", from)
	case in.To != "":
		args = append(args, from, a.commit(in.To))
	default:
		args = append(args, from)
	}
	result.Diff, result.Truncated = a.about(in.gitPaths, args...)
	return result, a.err
}

func gitLog(ctx context.Context, call connector.Call, in logInput) (logResult, error) {
	a := &asking{ctx: ctx, call: call}
	limit := min(cmp.Or(int(in.Limit), usualCommits), mostCommits)
	args := []string{"log", "-z", "--encoding=UTF-8", "--format=tformat:%H%n%an%n%aI%n%s%n%b", fmt.Sprint("--max-count=", limit+1), a.commit(cmp.Or(in.To, "HEAD"))}
	if in.From != "" {
		args = append(args, "^"+a.commit(in.From))
	}
	out, cut := a.about(in.gitPaths, args...)
	found := records(out)
	result := logResult{Commits: []commit{}, Truncated: cut || len(found) > limit}
	for _, record := range found[:min(len(found), limit)] {
		if f := strings.SplitN(record, "\n", 5); len(f) == 5 {
			result.Commits = append(result.Commits, commit{f[0], f[1], f[2], f[3], strings.TrimSpace(f[4])})
		}
	}
	return result, a.err
}
