package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"

	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/internal/textio"
)

// print writes data as JSON under --json, and otherwise the text.
func (a *app) print(data any, text string) error {
	if a.json {
		return a.printJSON(data)
	}
	_, err := fmt.Fprintln(a.stdout, harmless(text))
	return err
}

func (a *app) printJSON(data any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(data)
}

// notef writes a line for the person, which is no part of the command's data.
func (a *app) notef(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, harmless(fmt.Sprintf(format, args...)))
}

// harmless keeps an agent's text from moving the cursor or turning a line around.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// table lines up rows of cells, each on one line.
func table(rows ...[]string) string {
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

func terminalOf(stream any) (int, bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// atTerminal tells whether a person can be asked.
func (a *app) atTerminal() bool {
	_, ok := terminalOf(a.stdin)
	return ok
}

func (a *app) inColour() bool {
	_, ok := terminalOf(a.stdout)
	return ok && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// confirm asks a question whose answer is no unless the person says yes.
func (a *app) confirm(question string) bool {
	_, _ = fmt.Fprintf(a.stderr, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// Limits on the files that flags name.
const (
	maxExportBytes = 1 << 30
	maxInputBytes  = 16 << 20 // variables, an expression, trace tokens, or a line of moves
	maxSetupBytes  = 1 << 20  // keys, or a config
)

// readText reads a file, or standard input for "-", however it was saved.
func (a *app) readText(path string, limit int) ([]byte, error) {
	if path == "-" {
		data, err := textio.ReadAtMost(a.stdin, limit)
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
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s", path)
	} else if errors.Is(err, syscall.EISDIR) {
		return nil, fmt.Errorf("%s is a folder; name one file", path)
	}
	return text, err
}
