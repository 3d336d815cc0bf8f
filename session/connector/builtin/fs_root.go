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

	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session/connector"
)

const notText = "NOT_TEXT"

var (
	errNoFile = errors.New("it is a folder or a device, not a file")
	errBinary = errors.New("it is not text")
)

type files struct{ home string }

// root is an open workspace. A path is first resolved, to find what it really refers to, and then opened through the
// [os.Root], so that a link that is swapped meanwhile still cannot lead outside.
type root struct {
	*os.Root
	// protected are the paths, relative to the root, that may be neither read nor written: the git folder and Lockstep's
	// home.
	protected []string
	ignored   *ignoredFiles
}

// inRoot adapts a function on a workspace to the signature of an operation.
func inRoot[In, Out any](f files, run func(context.Context, root, In) (Out, error)) func(context.Context, connector.Call, In) (Out, error) {
	return func(ctx context.Context, call connector.Call, in In) (none Out, err error) {
		if err := requireWorkspace(call); err != nil {
			return none, err
		}
		opened, err := os.OpenRoot(call.Workspace)
		if err != nil {
			return none, fileError("The workspace", err)
		}
		defer opened.Close()
		r := root{Root: opened, ignored: newIgnoredFiles(ctx, call)}
		for _, folder := range []string{f.home, r.gitFolder()} {
			if name, inside := fspath.Relative(call.Workspace, folder); inside {
				r.protected = append(r.protected, name)
			}
		}
		return run(ctx, r, in)
	}
}

// gitFolder returns the path of the git folder. If .git is a file, it returns the folder that the file names.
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

// resolve returns a path relative to the workspace, with all links resolved. It refuses a path that is outside,
// protected or ignored.
func (r root) resolve(requested string) (string, error) {
	name, inside := fspath.Relative(r.Name(), r.absolute(requested))
	switch {
	case !inside:
		return "", connector.Errorf(connector.Forbidden, "%.200q lies outside the workspace, or a link leads out of it.", requested)
	case r.isProtected(name) || r.isInGitFolder(name) || containsPath(filepath.ToSlash(requested), ".git") && !filepath.IsAbs(requested):
		return "", connector.Errorf(connector.Forbidden, "%.200q is git's own or the server's, and no connector reads or writes it.", requested)
	}
	info, err := r.Lstat(name)
	return name, r.ignored.requireAllowed(name, err == nil && info.IsDir())
}

func (r root) isProtected(name string) bool {
	return containsPath(name, ".git") || slices.ContainsFunc(r.protected, func(folder string) bool { return isWithin(folder, name) })
}

// SettingsPaths are the files and folders from which Lockstep or a coding agent's client reads commands to run.
var SettingsPaths = []string{".lockstep", ".claude", ".codex", ".cursor", ".gemini", ".vscode", ".mcp.json",
	".opencode", "opencode.json", "opencode.jsonc", ".github/hooks", ".github/copilot", ".github/mcp.json"}

// resolveForWrite is like resolve, and also refuses the SettingsPaths.
func (r root) resolveForWrite(requested string) (string, error) {
	name, err := r.resolve(requested)
	if err != nil {
		return "", err
	}
	for _, special := range SettingsPaths {
		if containsPath(name, special) || containsPath(filepath.ToSlash(requested), special) && !filepath.IsAbs(requested) || r.linksTo(special, name) {
			return "", connector.Errorf(connector.Forbidden, "%.200q is part of %s, where no connector writes: settings there can name commands to run.", requested, special)
		}
	}
	return name, nil
}

// linksTo reports whether special, or an entry directly inside it, is a link to name or to a folder that contains
// name.
func (r root) linksTo(special, name string) bool {
	candidates := []string{r.absolute(special)}
	entries, _ := os.ReadDir(candidates[0])
	for _, entry := range entries {
		if !entry.IsDir() && !entry.Type().IsRegular() {
			candidates = append(candidates, filepath.Join(candidates[0], entry.Name()))
		}
	}
	return slices.ContainsFunc(candidates, func(candidate string) bool {
		target, inside := fspath.Relative(r.Name(), candidate)
		return inside && isWithin(target, name)
	})
}

func isWithin(folder, name string) bool {
	return folder == "." || strings.HasPrefix(strings.ToLower(name)+"/", strings.ToLower(folder)+"/")
}

// containsPath reports whether the components of special appear, at any depth, in name.
func containsPath(name, special string) bool {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' })
	wanted := strings.Split(special, "/")
	for ; len(parts) >= len(wanted); parts = parts[1:] {
		if slices.EqualFunc(parts[:len(wanted)], wanted, isSpellingOf) {
			return true
		}
	}
	return false
}

// isSpellingOf reports whether any file system would treat part as name: in another case, with characters that HFS+
// ignores, or with NTFS's trailing dots, streams and short names.
func isSpellingOf(part, name string) bool {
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

// openText opens a regular file that holds text, and decodes it according to its byte order mark.
func (r root) openText(name string) (*bufio.Reader, io.Closer, error) {
	// O_NONBLOCK, so that a named pipe cannot hang the call.
	file, err := r.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	if info, err := file.Stat(); err != nil || !filekind.IsFile(info) {
		_ = file.Close()
		return nil, nil, errNoFile
	}
	lines := bufio.NewReaderSize(transform.NewReader(file, bomDecoder()), sniffLength)
	if start, _ := lines.Peek(sniffLength); isBinary(start) {
		_ = file.Close()
		return nil, nil, errBinary
	}
	return lines, file, nil
}

// fileError converts a file system error to a connector error with a code. It returns nil for nil.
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
