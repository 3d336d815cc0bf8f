package builtin

import (
	"context"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/session/connector"
)

const (
	maxEntries    = 1000
	maxMatches    = 200
	maxMatchBytes = 400
)

type listInput struct {
	Path string `json:"path,omitempty" jsonschema:"A folder; by default, the top of the workspace"`
	Glob string `json:"glob,omitempty" jsonschema:"List what matches at any depth, such as *.go or docs/**/*.md, less what git ignores"`
}

type entry struct {
	Path string `json:"path"`
	Type string `json:"type"`
	Size *int64 `json:"size,omitempty"`
}

type listResult struct {
	Entries   []entry `json:"entries"`
	Truncated bool    `json:"truncated,omitempty"`
}

type searchInput struct {
	Pattern    string `json:"pattern" jsonschema:"A regular expression, in RE2's syntax"`
	Path       string `json:"path,omitempty" jsonschema:"A folder or a file; by default, the whole workspace less what git ignores"`
	Glob       string `json:"glob,omitempty" jsonschema:"Only the files that match, such as *.go or docs/**/*.md"`
	Literal    bool   `json:"literal,omitempty" jsonschema:"Take the pattern as plain text"`
	IgnoreCase bool   `json:"ignore_case,omitempty" jsonschema:"Match capitals and small letters alike"`
}

type match struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

type searchResult struct {
	Matches   []match `json:"matches"`
	Truncated bool    `json:"truncated,omitempty"`
}

func list(ctx context.Context, r root, in listInput) (listResult, error) {
	result := listResult{Entries: []entry{}}
	err := r.walk(ctx, in.Path, in.Glob, in.Glob != "", func(name string, found fs.DirEntry) bool {
		result.Truncated = len(result.Entries) == maxEntries
		if !result.Truncated {
			result.Entries = append(result.Entries, entryOf(name, found))
		}
		return !result.Truncated
	})
	return result, err
}

func entryOf(name string, found fs.DirEntry) entry {
	switch info, err := found.Info(); {
	case found.IsDir():
		return entry{Path: name, Type: "folder"}
	case filekind.IsLink(found):
		return entry{Path: name, Type: "link"}
	case err == nil && filekind.IsFile(info):
		return entry{Path: name, Type: "file", Size: new(info.Size())}
	}
	return entry{Path: name, Type: "other"}
}

func search(ctx context.Context, r root, in searchInput) (searchResult, error) {
	result := searchResult{Matches: []match{}}
	if in.Literal {
		in.Pattern = regexp.QuoteMeta(in.Pattern)
	}
	if in.IgnoreCase {
		in.Pattern = "(?i)" + in.Pattern
	}
	pattern, err := regexp.Compile(in.Pattern)
	if err != nil {
		return result, connector.Errorf(connector.InvalidArgument, "The pattern is not a regular expression: %.300v. For plain text, set literal.", err)
	}
	err = r.walk(ctx, in.Path, in.Glob, true, func(name string, found fs.DirEntry) bool {
		if info, err := found.Info(); err == nil && filekind.IsFile(info) {
			result.addFrom(ctx, r, name, pattern)
		}
		return !result.Truncated
	})
	return result, err
}

// addFrom adds a file's matching lines. It skips a file that is not text or cannot be read.
func (s *searchResult) addFrom(ctx context.Context, r root, name string, pattern *regexp.Regexp) {
	lines, closer, err := r.openText(name)
	if err != nil {
		return
	}
	defer closer.Close()
	for number := 1; !s.Truncated && ctx.Err() == nil; number++ {
		line, _, err := readLine(lines)
		if err != nil {
			return
		}
		line = strings.TrimRight(line, "\r\n")
		if at := pattern.FindStringIndex(line); at != nil {
			if len(line) > maxMatchBytes {
				line, _ = truncate(strings.ToValidUTF8(line[max(0, at[0]-maxMatchBytes/4):], ""), maxMatchBytes)
			}
			s.Truncated = len(s.Matches) == maxMatches
			if !s.Truncated {
				s.Matches = append(s.Matches, match{name, number, line})
			}
		}
	}
}

// walk visits, in order, the entries of a folder that match the glob, until visit returns false. It follows no link
// below the folder.
func (r root) walk(ctx context.Context, requested, glob string, deep bool, visit func(string, fs.DirEntry) bool) error {
	top, err := r.resolve(requested)
	if err != nil {
		return err
	}
	if !doublestar.ValidatePattern(glob) {
		return connector.Errorf(connector.InvalidArgument, "%.200q is not a glob: a bracket or a brace is left open.", glob)
	}
	return fs.WalkDir(r.FS(), top, func(name string, found fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case name == top && (err != nil || found.IsDir()):
			return fileError(name, err)
		case err != nil:
			return fs.SkipDir // The folder cannot be read, and has already been visited.
		}
		skipped := name != top && (r.isProtected(name) || r.ignored.excludes(name, found.IsDir()) || found.IsDir() && r.isGitFolder(name))
		if !skipped && matchesGlob(glob, top, name) && !visit(name, found) {
			return fs.SkipAll
		}
		if found.IsDir() && (skipped || !deep) {
			return fs.SkipDir
		}
		return nil
	})
}

// matchesGlob reports whether name matches. As in git, a glob without a slash matches a file name at any depth.
func matchesGlob(glob, top, name string) bool {
	glob = strings.TrimPrefix(glob, "./")
	if !strings.Contains(glob, "/") {
		return glob == "" || doublestar.MatchUnvalidated(glob, path.Base(name))
	}
	return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob, strings.TrimPrefix(name, top+"/"))
}
