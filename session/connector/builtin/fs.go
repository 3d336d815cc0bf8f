package builtin

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/session/connector"
)

type readInput struct {
	Path     string `json:"path" jsonschema:"A text file, from the top of the workspace"`
	FromLine uint32 `json:"from_line,omitempty" jsonschema:"The first line to return, counted from 1"`
	Lines    uint32 `json:"lines,omitempty" jsonschema:"The most lines to return"`
}

type readResult struct {
	Text string `json:"text"`
	// NextLine is the line to continue from, if the file has more.
	NextLine  int  `json:"next_line,omitempty"`
	Truncated bool `json:"truncated,omitempty"`
}

type writeInput struct {
	Path string `json:"path" jsonschema:"The file, from the top of the workspace. Its folders are made"`
	Text string `json:"text" jsonschema:"All of its new content"`
}

type writeResult struct {
	Path  string `json:"path"`
	Bytes int    `json:"bytes"`
}

func (f files) operations() []*connector.Operation {
	return []*connector.Operation{
		readOnly(connector.New("fs:read", "Read a text file in the workspace. Returns text and, if there is more, next_line.", inRoot(f, read))),
		connector.New("fs:write", "Make or replace a text file in the workspace. Returns path and bytes.", inRoot(f, write)),
		readOnly(connector.New("fs:list", "List a folder of the workspace. Returns entries, each with path, type and size.", inRoot(f, list))),
		readOnly(connector.New("fs:search", "Find lines in the workspace's files. Returns matches, each with path, line and text.", inRoot(f, search))),
	}
}

func read(ctx context.Context, r root, in readInput) (result readResult, err error) {
	name, err := r.resolve(in.Path)
	if err != nil {
		return result, err
	}
	lines, closer, err := r.openText(name)
	if err != nil {
		return result, fileError(name, err)
	}
	defer closer.Close()
	var text strings.Builder
	first := max(1, int(in.FromLine))
	for number := 1; ctx.Err() == nil; number++ {
		line, cut, err := readLine(lines)
		if err != nil {
			result.Text = text.String()
			if errors.Is(err, io.EOF) {
				return result, nil
			}
			return result, fileError(name, err)
		}
		if number < first {
			continue
		}
		enough := in.Lines > 0 && number-first == int(in.Lines)
		if full := result.Truncated || text.Len()+len(line) > maxTextBytes; enough || full {
			return readResult{Text: text.String(), NextLine: number, Truncated: result.Truncated || !enough}, nil
		}
		text.WriteString(line)
		result.Truncated = cut
	}
	return result, ctx.Err()
}

// readLine returns the next line with its line ending. It truncates a line that is longer than maxTextBytes.
func readLine(lines *bufio.Reader) (line string, cut bool, err error) {
	var kept []byte
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = lines.ReadSlice('\n')
		if len(kept) <= maxTextBytes {
			kept = append(kept, piece...)
		}
	}
	if len(kept) > 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	line, cut = truncate(string(kept), maxTextBytes)
	return line, cut, err
}

func write(ctx context.Context, r root, in writeInput) (result writeResult, err error) {
	name, err := r.resolveForWrite(in.Path)
	if err != nil {
		return result, err
	}
	if err := r.requireNoHook(ctx, name); err != nil {
		return result, err
	}
	if err := r.requireRulesKept(name, in.Text); err != nil {
		return result, err
	}
	if err := r.requireSecretsKept(name, in.Text); err != nil {
		return result, err
	}
	return writeResult{Path: name, Bytes: len(in.Text)}, fileError(name, r.replace(name, in.Text))
}

// requireSecretsKept refuses to put a redacted line in the place of the line that it was read from, which would lose the secret.
func (r root) requireSecretsKept(name, text string) error {
	if !strings.Contains(text, redact.Marker) {
		return nil
	}
	old, closer, err := r.openText(name)
	if err != nil {
		return nil // There is no text to lose.
	}
	defer closer.Close()
	var redacted [][]string // the parts of each new line that has markers
	for line := range strings.Lines(text) {
		if parts := strings.Split(strings.TrimSpace(line), redact.Marker); len(parts) > 1 && strings.Join(parts, "") != "" {
			redacted = append(redacted, parts)
		}
	}
	for number := 1; ; number++ {
		line, _, err := readLine(old)
		if err != nil {
			return nil // The file has ended.
		}
		line = strings.TrimSpace(line)
		isOriginal := func(parts []string) bool {
			return strings.HasPrefix(line, parts[0]) && strings.HasSuffix(line, parts[len(parts)-1])
		}
		if !strings.Contains(line, redact.Marker) && slices.ContainsFunc(redacted, isOriginal) {
			return connector.Errorf(connector.Forbidden, "The text has %s where line %d of %.200q has a secret, which would be lost. A person must edit this file.", redact.Marker, number, name)
		}
	}
}

// replace writes a file atomically, so a crash leaves the old content or the new. It never writes through a hard link.
func (r root) replace(name, text string) error {
	old, err := r.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !filekind.IsFile(old):
		return errNoFile
	case old.Mode().Perm()&0o200 == 0:
		return fs.ErrPermission
	}
	if err := r.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	temp, err := atomicfile.Create(r.Root, name, 0o666)
	if err != nil {
		return err
	}
	if old != nil {
		_ = temp.File.Chmod(old.Mode().Perm()) // Some file systems have no modes.
	}
	return temp.WriteAndCommit([]byte(text))
}
