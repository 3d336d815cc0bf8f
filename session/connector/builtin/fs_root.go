package builtin

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/text/transform"

	"github.com/lockstep/lockstep/internal/place"
	"github.com/lockstep/lockstep/session/connector"
)

const notText = "NOT_TEXT"

var (
	errNoFile = errors.New("it is a folder or a device, and no file")
	errBinary = errors.New("it is not text")
)

type files struct{ home string }

// root is a workspace. A path is first resolved, to tell what it really names, and then
// opened through the [os.Root], so that a link which is swapped meanwhile still leads nowhere outside.
type root struct {
	*os.Root
	// closed are the places, from the top, that are neither read nor written: the repository's own folder, and the home.
	closed []string
}

func inRoot[In, Out any](f files, run func(context.Context, root, In) (Out, error)) func(context.Context, connector.Call, In) (Out, error) {
	return func(ctx context.Context, call connector.Call, in In) (none Out, err error) {
		if err := needWorkspace(call); err != nil {
			return none, err
		}
		opened, err := os.OpenRoot(call.Workspace)
		if err != nil {
			return none, fileError("The workspace", err)
		}
		defer opened.Close()
		r := root{Root: opened}
		for _, folder := range []string{f.home, r.gitFolder()} {
			if name, inside := place.Within(call.Workspace, folder); inside {
				r.closed = append(r.closed, name)
			}
		}
		return run(ctx, r, in)
	}
}

// gitFolder follows a .git that is a file.
func (r root) gitFolder() string {
	if lines, closer, err := r.openText(".git"); err == nil {
		defer closer.Close()
		line, _, _ := readLine(lines)
		return r.absolute(strings.TrimSpace(strings.TrimPrefix(line, "gitdir:")))
	}
	return r.absolute(".git")
}

func (r root) absolute(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.Name(), name)
}

// locate gives what a path names, from the top of the workspace and with no link in it.
func (r root) locate(asked string) (string, error) {
	name, inside := place.Within(r.Name(), r.absolute(asked))
	switch {
	case !inside:
		return "", connector.Errorf(connector.Forbidden, "%.200q lies outside the workspace, or a link leads out of it.", asked)
	case r.isClosed(name) || passesThrough(filepath.ToSlash(asked), ".git") && !filepath.IsAbs(asked):
		return "", connector.Errorf(connector.Forbidden, "%.200q is git's own or the server's, and no connector reads or writes it.", asked)
	}
	return name, nil
}

func (r root) isClosed(name string) bool {
	return passesThrough(name, ".git") || slices.ContainsFunc(r.closed, func(folder string) bool { return liesIn(folder, name) })
}

// settings are the places from which Lockstep or a coding agent's client takes commands to run.
var settings = []string{".lockstep", ".claude", ".codex", ".cursor", ".gemini", ".vscode", ".mcp.json",
	".github/hooks", ".github/copilot", ".github/mcp.json"}

func (r root) locateToWrite(asked string) (string, error) {
	name, err := r.locate(asked)
	if err != nil {
		return "", err
	}
	for _, own := range settings {
		if passesThrough(name, own) || passesThrough(filepath.ToSlash(asked), own) && !filepath.IsAbs(asked) || r.linksTo(own, name) {
			return "", connector.Errorf(connector.Forbidden, "%.200q is part of %s, where no connector writes: settings there can name commands to run.", asked, own)
		}
	}
	return name, nil
}

// linksTo tells whether a place, or something directly in it, is a link that leads to the name or a folder above it.
func (r root) linksTo(own, name string) bool {
	candidates := []string{r.absolute(own)}
	entries, _ := os.ReadDir(candidates[0])
	for _, entry := range entries {
		if !entry.IsDir() && !entry.Type().IsRegular() {
			candidates = append(candidates, filepath.Join(candidates[0], entry.Name()))
		}
	}
	return slices.ContainsFunc(candidates, func(candidate string) bool {
		target, inside := place.Within(r.Name(), candidate)
		return inside && liesIn(target, name)
	})
}

func liesIn(folder, name string) bool {
	return folder == "." || strings.HasPrefix(strings.ToLower(name)+"/", strings.ToLower(folder)+"/")
}

// passesThrough looks for a place's path at any depth of a name.
func passesThrough(name, own string) bool {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' })
	wanted := strings.Split(own, "/")
	for ; len(parts) >= len(wanted); parts = parts[1:] {
		if slices.EqualFunc(parts[:len(wanted)], wanted, spells) {
			return true
		}
	}
	return false
}

// spells knows every spelling that some file system takes for a name: in any case, with
// characters that HFS+ ignores, and with the trailing dots, streams and short names of NTFS.
func spells(part, name string) bool {
	part, _, _ = strings.Cut(part, ":")
	part = strings.TrimRight(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, part), ". ")
	stem, extension, _ := strings.Cut(strings.TrimPrefix(name, "."), ".")
	short, ending, _ := strings.Cut(part, ".")
	return strings.EqualFold(part, name) ||
		strings.EqualFold(strings.TrimRight(short, "0123456789"), stem[:min(len(stem), 6)]+"~") && strings.EqualFold(ending, extension[:min(len(extension), 3)])
}

func (r root) openText(name string) (*bufio.Reader, io.Closer, error) {
	// O_NONBLOCK, so that a named pipe cannot hang the call.
	file, err := r.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, nil, errNoFile
	}
	lines := bufio.NewReaderSize(transform.NewReader(file, byItsMark()), sniffed)
	if start, _ := lines.Peek(sniffed); isBinary(start) {
		_ = file.Close()
		return nil, nil, errBinary
	}
	return lines, file, nil
}

func fileError(name string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	code := connector.Failed
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		code = notFound
	case errors.Is(err, fs.ErrPermission):
		code = connector.Forbidden
	case errors.Is(err, errNoFile), errors.Is(err, errBinary):
		code = notText
	}
	return connector.Errorf(code, "%.200s: %v.", name, err)
}
