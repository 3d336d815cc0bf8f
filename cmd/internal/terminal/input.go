package terminal

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/internal/textio"
)

// Limits on the files that flags name.
const (
	// MaxExportBytes limits an exported record.
	MaxExportBytes = 1 << 30
	// MaxInputBytes limits variables, an expression, trace tokens, and one line of a simulation's moves.
	MaxInputBytes = 16 << 20
	// MaxSetupBytes limits a file of keys, and a config.
	MaxSetupBytes = 1 << 20
)

// IsInteractive reports whether standard input is a terminal, so that the user can be asked a question.
func (t *Terminal) IsInteractive() bool {
	_, isTerminal := Descriptor(t.Stdin)
	return isTerminal
}

// Confirm asks a question and reports whether the user answered yes. Any other answer counts as no.
func (t *Terminal) Confirm(question string) bool {
	_, _ = fmt.Fprintf(t.Stderr, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(t.Stdin).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// ReadPassphrase asks for the passphrase of an SSH key, without echoing it.
func (t *Terminal) ReadPassphrase() ([]byte, error) {
	fd, isTerminal := Descriptor(t.Stdin)
	if !isTerminal {
		return nil, errors.New("the key has a passphrase, and there is no terminal to ask at; add the key to ssh-agent")
	}
	_, _ = fmt.Fprint(t.Stderr, "Passphrase: ")
	defer t.Notef("")
	return term.ReadPassword(fd)
}

// ReadText reads at most limit bytes from a file, or from standard input if path is "-", and decodes them to UTF-8.
func (t *Terminal) ReadText(path string, limit int) ([]byte, error) {
	if path == "-" {
		data, err := textio.ReadAtMost(t.Stdin, limit)
		if err != nil {
			return nil, fmt.Errorf("read standard input: %w", err)
		}
		text, err := textio.Decode(data)
		if err != nil {
			return nil, fmt.Errorf("read standard input: %w", err)
		}
		return text, nil
	}
	text, err := textfile.Read(path, limit)
	return text, explainReadError(path, err)
}

// OpenText is [Terminal.ReadText] for a file that is too large to hold. Unless it fails, the caller must call closeFile.
func (t *Terminal) OpenText(path string, limit int) (text io.Reader, closeFile func(), err error) {
	if path == "-" {
		text, err = textio.NewReader(t.Stdin, limit)
		if err != nil {
			return nil, nil, fmt.Errorf("read standard input: %w", err)
		}
		return text, func() {}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, explainReadError(path, err)
	}
	text, err = textio.NewReader(file, limit)
	if info, _ := file.Stat(); info != nil && info.IsDir() {
		err = syscall.EISDIR
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, explainReadError(path, &os.PathError{Op: "read", Path: path, Err: err})
	}
	return text, func() { _ = file.Close() }, nil
}

func explainReadError(path string, err error) error {
	switch {
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("there is no file %s", path)
	case errors.Is(err, syscall.EISDIR):
		return fmt.Errorf("%s is a folder; name one file", path)
	}
	return err
}

// LineReader returns a function that reads the next line of standard input, and returns io.EOF after the last.
// At a terminal it offers line editing and history.
func (t *Terminal) LineReader() func() (string, error) {
	fd, stdinIsTerminal := Descriptor(t.Stdin)
	_, stderrIsTerminal := Descriptor(t.Stderr)
	if stdinIsTerminal && stderrIsTerminal {
		return t.lineEditor(fd)
	}
	lines := bufio.NewScanner(t.Stdin)
	lines.Buffer(nil, MaxInputBytes)
	return func() (string, error) {
		if !lines.Scan() {
			return "", cmp.Or(lines.Err(), io.EOF)
		}
		return strings.TrimPrefix(lines.Text(), "\ufeff"), nil
	}
}

// lineEditor is LineReader for a terminal. The terminal is in raw mode only while a line is being typed.
func (t *Terminal) lineEditor(fd int) func() (string, error) {
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{t.Stdin, t.Stderr}, "> ")
	return func() (string, error) {
		previousMode, err := term.MakeRaw(fd)
		if err == nil {
			defer func() { _ = term.Restore(fd, previousMode) }()
		}
		if width, height, err := term.GetSize(fd); err == nil && width > 0 {
			_ = editor.SetSize(width, height)
		}
		line, err := editor.ReadLine()
		if err != nil {
			_, _ = io.WriteString(t.Stderr, "\r\n")
		}
		return line, err
	}
}
