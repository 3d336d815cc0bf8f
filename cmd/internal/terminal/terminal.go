// Package terminal is the input and output of a command: results on standard output, notes on standard error,
// questions to the user, and the files that flags name. Start at Terminal.
//
// Text that an agent wrote may hold escape sequences, so text for a person must go through Print, Notef or
// Sanitize. This package knows nothing about sessions.
package terminal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"

	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/clip"
)

// ErrAnswerNo is returned by a command that ran and whose answer is no, such as validate on an invalid model.
// The command has already printed why, so the program prints nothing more and exits with status 1.
var ErrAnswerNo = errors.New("no")

// Terminal is the standard streams of a command. They may be pipes or files.
type Terminal struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// JSON is the value of the --json flag.
	JSON bool
}

// Print writes a command's result to standard output: data under --json, and otherwise text.
func (t *Terminal) Print(data any, text string) error {
	if t.JSON {
		return t.PrintJSON(data)
	}
	_, err := fmt.Fprintln(t.Stdout, Sanitize(text))
	return err
}

// PrintAnswer prints a result as Print does, and then returns ErrAnswerNo unless yes is true.
func (t *Terminal) PrintAnswer(yes bool, data any, text string) error {
	if err := t.Print(data, text); err != nil {
		return err
	}
	if !yes {
		return ErrAnswerNo
	}
	return nil
}

// PrintJSON writes data to standard output as indented JSON.
func (t *Terminal) PrintJSON(data any) error {
	encoder := json.NewEncoder(t.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(data)
}

// Notef writes a line for the user to standard error, where it does not mix with the command's result.
func (t *Terminal) Notef(format string, args ...any) {
	_, _ = fmt.Fprintln(t.Stderr, Sanitize(fmt.Sprintf(format, args...)))
}

// WriteOutput writes content to the file that --out names, creating its folder if necessary.
// If path is empty, it writes to standard output. The content is not sanitized.
func (t *Terminal) WriteOutput(path string, content []byte) error {
	return t.StreamOutput(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// StreamOutput is [Terminal.WriteOutput] for content that is too large to hold. If write fails, an earlier file is kept.
func (t *Terminal) StreamOutput(path string, write func(io.Writer) error) error {
	if path == "" {
		return write(t.Stdout)
	}
	err := streamToFile(path, write)
	_, isPathError := errors.AsType[*os.PathError](err)
	_, isRenameError := errors.AsType[*os.LinkError](err)
	if isPathError || isRenameError {
		return fmt.Errorf("cannot write %s (%w); give --out the name of a file in a folder that you can write to", path, err)
	}
	return err
}

func streamToFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	mode := os.FileMode(0o644)
	existing, _ := os.Lstat(path)
	if existing != nil {
		mode = existing.Mode()
	}
	if !mode.IsRegular() { // A rename would replace the link, pipe or device itself.
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
		if err != nil {
			return err
		}
		err = write(file)
		return errors.Join(err, file.Close())
	}
	temp, err := atomicfile.Create(atomicfile.OS{}, path, mode)
	if err != nil {
		return err
	}
	defer temp.Discard()
	if err := write(temp.File); err != nil {
		return err
	}
	return temp.Commit()
}

// WriteFile writes a file that anyone may read, creating its folder if necessary.
func WriteFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}

// UsesColor reports whether standard output is a terminal at which colour is wanted.
func (t *Terminal) UsesColor() bool {
	_, isTerminal := Descriptor(t.Stdout)
	return isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Descriptor returns the file descriptor of a stream, and reports whether the stream is a terminal.
func Descriptor(stream any) (fd int, isTerminal bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// Sanitize replaces control characters other than newline and tab, so that an agent's text cannot move the cursor
// or reverse the direction of a line.
func Sanitize(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// OneLine collapses the white space in text, and truncates the result to about maxSize.
func OneLine(text string, maxSize int) string {
	return clip.Text(strings.Join(strings.Fields(text), " "), maxSize)
}

// Table aligns rows of cells in columns. It collapses the white space in each cell, so a row takes one line.
func Table(rows ...[]string) string {
	var text bytes.Buffer
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.Join(strings.Fields(cell), " ")
		}
		_, _ = fmt.Fprintln(columns, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	_ = columns.Flush()
	return strings.TrimRight(text.String(), "\n")
}

// ShortPath returns path relative to folder if it is inside that folder, and otherwise unchanged.
func ShortPath(folder, path string) string {
	if relative, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// DisplayPath is ShortPath for the working directory.
func DisplayPath(path string) string {
	workingDir, _ := os.Getwd() // If this fails, the path stays unchanged.
	return ShortPath(workingDir, path)
}
