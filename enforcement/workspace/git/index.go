package git

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sort"
	"strconv"
	"strings"
)

// File is an entry of an index or a tree.
type File struct {
	Path string
	Mode uint32
	ID   string // raw bytes
}

func newFile(path, mode, id string) File {
	bits, _ := strconv.ParseUint(mode, 8, 32)
	raw, _ := hex.DecodeString(id)
	return File{Path: path, Mode: uint32(bits), ID: string(raw)}
}

// Index is the sorted list of paths that a repository tracks. A record is parsed only when it is
// looked up, since most never are. It has a letter for the entry's flags, its mode, id and stage, a tab, and its path.
type Index struct{ records []string }

// ListIndex returns the text that ParseIndex reads, for the paths below prefix.
func (r Repo) ListIndex(ctx context.Context, prefix string) (string, error) {
	return r.listFiles(ctx, prefix, "-v")
}

func (r Repo) listFiles(ctx context.Context, prefix string, options ...string) (string, error) {
	if prefix != "" {
		options = append(options, "--", prefix)
	}
	return r.run(ctx, append([]string{"ls-files", "-z", "--stage"}, options...)...)
}

// ParseIndex reads the result of ListIndex.
func ParseIndex(listing string) Index { return Index{splitRecords(listing)} }

func (x Index) path(i int) string {
	return x.records[i][strings.IndexByte(x.records[i], '\t')+1:]
}

func (x Index) search(path string) int {
	return sort.Search(len(x.records), func(i int) bool { return x.path(i) >= path })
}

func (x Index) file(i int) File {
	mode, rest, _ := strings.Cut(x.records[i][len("H "):], " ")
	id, _, _ := strings.Cut(rest, " ")
	return newFile(x.path(i), mode, id)
}

// Lookup returns the entry for a path.
func (x Index) Lookup(path string) (File, bool) {
	if i := x.search(path); i < len(x.records) && x.path(i) == path {
		return x.file(i), true
	}
	return File{}, false
}

// Has reports whether a path is tracked.
func (x Index) Has(path string) bool {
	i := x.search(path)
	return i < len(x.records) && x.path(i) == path
}

// Names lists the names of the tracked files and folders directly in a folder, which is empty or ends in a slash.
func (x Index) Names(folder string) []string {
	var names []string
	for i := x.search(folder); i < len(x.records) && strings.HasPrefix(x.path(i), folder); {
		name, _, isFolder := strings.Cut(x.path(i)[len(folder):], "/")
		names = append(names, name)
		if isFolder {
			i = x.search(folder + name + "0") // "0" is the character after "/"
		} else {
			i++
		}
	}
	return names
}

// SkipWorktree lists the entries that have the skip-worktree flag, which a sparse checkout also sets.
func (x Index) SkipWorktree() []File { return x.tagged("Ss") }

// AssumeUnchanged lists the entries that have the assume-unchanged flag.
func (x Index) AssumeUnchanged() []File { return x.tagged("hs") }

func (x Index) tagged(letters string) []File {
	var files []File
	for i, record := range x.records {
		if strings.IndexByte(letters, record[0]) >= 0 {
			files = append(files, x.file(i))
		}
	}
	return files
}

// HasPrefix reports whether any tracked path starts with prefix.
func (x Index) HasPrefix(prefix string) bool {
	i := x.search(prefix)
	return i < len(x.records) && strings.HasPrefix(x.path(i), prefix)
}

// IndexVersion returns a text that changes whenever the index does.
func (r Repo) IndexVersion() string {
	f, err := os.Open(filepath.Join(r.GitDir, "index"))
	if err != nil {
		return "none"
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "none"
	}
	const checksumLength = 32
	checksum, _ := io.ReadAll(io.NewSectionReader(f, max(0, info.Size()-checksumLength), checksumLength))
	return fmt.Sprintf("%d %d %x", info.Size(), info.ModTime().UnixNano(), checksum)
}

// CachedFile is an index entry with the file's stat data from when git last hashed it.
type CachedFile struct {
	File
	Modified, Changed int64 // mtime and ctime in nanoseconds; zero if they cannot be relied on
	Size              uint32
}

// CachedFiles returns the index's stat data for the paths below prefix. It saves reading every file of
// a large repository again.
func (r Repo) CachedFiles(ctx context.Context, prefix string) (map[string]CachedFile, error) {
	var indexWritten int64
	if info, err := os.Stat(filepath.Join(r.GitDir, "index")); err == nil {
		indexWritten = info.ModTime().UnixNano()
	}
	out, err := r.listFiles(ctx, prefix, "-t", "--debug")
	if err != nil {
		return nil, err
	}
	files := make(map[string]CachedFile, strings.Count(out, "\x00"))
	for {
		record, rest, ok := strings.Cut(out, "\x00")
		head, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(head) // tag, mode, id, stage
		if !ok || len(fields) != 4 {
			return files, nil
		}
		file := CachedFile{File: newFile(path, fields[1], fields[2])}
		for strings.HasPrefix(rest, "  ") {
			var line string
			line, rest, _ = strings.Cut(rest[2:], "\n")
			file.parseStatLine(line)
		}
		// A file that is as new as the index may have changed again within the same clock tick.
		if fields[3] != "0" || file.Size == 0 || max(file.Modified, file.Changed) >= indexWritten {
			file.Modified = 0
			file.Changed = 0
		}
		files[path] = file
		out = rest
	}
}

// parseStatLine reads one line of the output of "git ls-files --debug".
func (f *CachedFile) parseStatLine(line string) {
	line, _, _ = strings.Cut(line, "\t")
	key, value, _ := strings.Cut(line, ": ")
	seconds, nanoseconds, _ := strings.Cut(value, ":")
	number := func(text string) int64 {
		n, _ := strconv.ParseInt(text, 10, 64)
		return n
	}
	switch key {
	case "ctime":
		f.Changed = number(seconds)*1e9 + number(nanoseconds)
	case "mtime":
		f.Modified = number(seconds)*1e9 + number(nanoseconds)
	case "size":
		f.Size = uint32(number(value))
	}
}
