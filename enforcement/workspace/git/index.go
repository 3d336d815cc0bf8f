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

// Index is the paths that a repository tracks, in order. Records are parsed
// only when asked for, since most never are.
type Index struct{ records []string }

// ListIndex returns the text that ParseIndex reads, for the paths below prefix.
func (r Repo) ListIndex(ctx context.Context, prefix string) (string, error) {
	return r.listFiles(ctx, prefix)
}

func (r Repo) listFiles(ctx context.Context, prefix string, options ...string) (string, error) {
	if prefix != "" {
		options = append(options, "--", prefix)
	}
	return r.run(ctx, append([]string{"ls-files", "-z", "--stage"}, options...)...)
}

// ParseIndex reads the result of ListIndex.
func ParseIndex(listing string) Index {
	records := strings.Split(listing, "\x00")
	return Index{records[:len(records)-1]}
}

func (x Index) path(i int) string {
	return x.records[i][strings.IndexByte(x.records[i], '\t')+1:]
}

func (x Index) search(path string) int {
	return sort.Search(len(x.records), func(i int) bool { return x.path(i) >= path })
}

func (x Index) file(i int) File {
	mode, rest, _ := strings.Cut(x.records[i], " ")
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

// HasPrefix reports whether a tracked path starts so.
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

// Seen is what git noted about a tracked file when it last hashed it.
type Seen struct {
	File
	Modified, Changed int64 // nanoseconds; zero where the note cannot be relied on
	Size              uint32
	SkipWorktree      bool
}

// SeenFiles returns git's notes on the paths below prefix, which save reading
// every file of a large repository once more.
func (r Repo) SeenFiles(ctx context.Context, prefix string) (map[string]Seen, error) {
	var written int64
	if info, err := os.Stat(filepath.Join(r.GitDir, "index")); err == nil {
		written = info.ModTime().UnixNano()
	}
	out, err := r.listFiles(ctx, prefix, "-t", "--debug")
	if err != nil {
		return nil, err
	}
	seen := make(map[string]Seen, strings.Count(out, "\x00"))
	for {
		record, rest, ok := strings.Cut(out, "\x00")
		head, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(head) // tag, mode, id, stage
		if !ok || len(fields) != 4 {
			return seen, nil
		}
		s := Seen{File: newFile(path, fields[1], fields[2]), SkipWorktree: fields[0] == "S"}
		for strings.HasPrefix(rest, "  ") {
			var line string
			line, rest, _ = strings.Cut(rest[2:], "\n")
			s.note(line)
		}
		// A file as young as the index may have changed again within one tick.
		if fields[3] != "0" || s.Size == 0 || max(s.Modified, s.Changed) >= written {
			s.Modified = 0
			s.Changed = 0
		}
		seen[path] = s
		out = rest
	}
}

func (s *Seen) note(line string) {
	line, _, _ = strings.Cut(line, "\t")
	key, value, _ := strings.Cut(line, ": ")
	first, second, _ := strings.Cut(value, ":")
	number := func(text string) int64 { n, _ := strconv.ParseInt(text, 10, 64); return n }
	switch key {
	case "ctime":
		s.Changed = number(first)*1e9 + number(second)
	case "mtime":
		s.Modified = number(first)*1e9 + number(second)
	case "size":
		s.Size = uint32(number(first))
	}
}
