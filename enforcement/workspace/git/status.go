package git

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxListingBytes limits git's output for a list of uncommitted files.
const maxListingBytes = 64 << 20

// Uncommitted is a file whose content is in no commit.
type Uncommitted struct {
	// Path is relative to the top of the repository.
	Path string
	// HeadID is the file's blob in the commit that is checked out. It is "" if that lacks the file.
	HeadID string
	// IsTracked is false for a file that git has not been told of.
	IsTracked bool
	// IsStaged and IsUnstaged say whether the index differs from the commit, and whether the file differs from the index.
	IsStaged, IsUnstaged bool
}

// list runs a query in dir whose output is separated by NUL characters.
func list(ctx context.Context, dir string, args ...string) ([]string, error) {
	out, truncated, err := Query(ctx, dir, maxListingBytes, args...)
	if truncated {
		return nil, errors.New("git lists too many files")
	}
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// Status lists the uncommitted files that match the pathspecs, which are relative to dir. It leaves out deleted files,
// ignored files and submodules, and lists untracked files only if asked to.
func Status(ctx context.Context, dir string, withUntracked bool, pathspecs []string) ([]Uncommitted, error) {
	untracked := "--untracked-files=no"
	if withUntracked {
		untracked = "--untracked-files=all"
	}
	entries, err := list(ctx, dir, slices.Concat([]string{"status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=all", untracked, "--"}, pathspecs)...)
	var files []Uncommitted
	for _, entry := range entries {
		switch entry[0] {
		case '?':
			files = append(files, Uncommitted{Path: entry[2:]})
		case '1': // 1 XY submodule modeHead modeIndex modeFile idHead idIndex path
			fields := strings.SplitN(entry, " ", 9)
			staged := fields[1][0]
			unstaged := fields[1][1]
			file := Uncommitted{Path: fields[8], HeadID: fields[6], IsTracked: true, IsStaged: staged != '.' && staged != 'D', IsUnstaged: unstaged != '.' && unstaged != 'D'}
			if strings.Trim(file.HeadID, "0") == "" {
				file.HeadID = ""
			}
			if file.IsStaged || file.IsUnstaged {
				files = append(files, file)
			}
		case 'u': // u XY submodule, four modes, idBase idOurs idTheirs path
			fields := strings.SplitN(entry, " ", 11)
			files = append(files, Uncommitted{Path: fields[10], HeadID: fields[8], IsTracked: true, IsUnstaged: true})
		}
	}
	return files, err
}

// Others lists, relative to the top of the repository, the untracked or else the ignored files below dir that match the
// pathspecs. A folder in which nothing is tracked is one entry, which ends in a slash.
func Others(ctx context.Context, dir string, ignored bool, pathspecs []string) ([]string, error) {
	args := []string{"ls-files", "-z", "--full-name", "--others", "--directory", "--no-empty-directory", "--exclude-standard"}
	if ignored {
		args = append(args, "--ignored")
	}
	return list(ctx, dir, slices.Concat(args, []string{"--"}, pathspecs)...)
}

// IsRevision reports whether a name is that of a commit or a tree, in the repository that holds dir.
func IsRevision(ctx context.Context, dir, name string) bool {
	_, err := run(ctx, dir, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{tree}")
	return err == nil
}

// BlobsAtHead returns the ids of those of the paths that the checked-out commit has. The paths are relative to top.
func BlobsAtHead(ctx context.Context, top string, paths []string) map[string]string {
	var input strings.Builder
	for _, path := range paths {
		input.WriteString("HEAD:" + strings.ReplaceAll(path, "\n", "?") + "\n")
	}
	out, _ := runWith(ctx, environment(true), top, input.String(), "cat-file", "--batch-check=%(objectname)") // After an error, there are none.
	ids := map[string]string{}
	for i, line := range strings.Split(out, "\n") {
		if i < len(paths) && line != "" && !strings.Contains(line, " ") {
			ids[paths[i]] = line
		}
	}
	return ids
}

// IsTracked reports whether a pathspec, which is relative to dir, matches any file of the index.
func IsTracked(ctx context.Context, dir, pathspec string) bool {
	files, _ := list(ctx, dir, "ls-files", "-z", "--", pathspec)
	return len(files) > 0
}

// StashTimes returns the second in which each stash was made, starting with stash@{0}. After an error, there are none.
func StashTimes(ctx context.Context, dir string) []time.Time {
	entries, _ := list(ctx, dir, "log", "--walk-reflogs", "--no-show-signature", "-z", "--format=%ct", "refs/stash", "--")
	var times []time.Time
	for _, entry := range entries {
		times = append(times, unixTime(entry))
	}
	return times
}

// LocalCommitTimes returns, by path from the top of the repository, the second in which each file was last committed in
// this checkout. It leaves out commits that were pulled, and those from before a time.
func LocalCommitTimes(ctx context.Context, top string, since time.Time) map[string]time.Time {
	// No path starts with a slash, so that marks a commit.
	entries, _ := list(ctx, top, "log", "--walk-reflogs", "--no-show-signature", "--grep-reflog=^commit", "--since=@"+strconv.FormatInt(since.Unix(), 10),
		"-z", "--format=/%ct", "--name-only", "--no-renames", "HEAD", "--")
	times := map[string]time.Time{}
	var committed time.Time
	for _, entry := range entries {
		entry = strings.TrimPrefix(entry, "\n")
		if seconds, isCommit := strings.CutPrefix(entry, "/"); isCommit {
			committed = unixTime(seconds)
		} else if committed.After(times[entry]) {
			times[entry] = committed
		}
	}
	return times
}

func unixTime(text string) time.Time {
	seconds, _ := strconv.ParseInt(text, 10, 64)
	return time.Unix(seconds, 0)
}
