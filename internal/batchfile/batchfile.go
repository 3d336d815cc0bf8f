// Package batchfile starts Windows batch files, such as gradlew.bat and npm.cmd, so that their arguments stay text.
//
// Windows runs a batch file through cmd.exe, which parses the command line by other rules than those that package exec
// quotes for. Start at [Adapt]. It must never pass on an argument that cmd.exe would change or run.
package batchfile

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode/utf16"
)

// MaxLineLength is the most characters that cmd.exe reads of a command line.
const MaxLineLength = 8191

// Command is like [exec.Command], followed by [Adapt].
func Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	Adapt(cmd)
	return cmd
}

// isBatchFile reports whether Windows would run a program through cmd.exe. It ignores dots and spaces at the end of a name.
func isBatchFile(program string) bool {
	extension := strings.ToLower(filepath.Ext(strings.TrimRight(program, ". ")))
	return extension == ".bat" || extension == ".cmd"
}

// commandLine returns the command line on which cmd.exe runs a script with arguments.
func commandLine(script string, args []string) (string, error) {
	command := `"` + script + `"`
	for _, arg := range args {
		// A quote would end the quoting that protects the rest, and a line break would end the command.
		if strings.ContainsAny(arg, "\"\r\n\x00") {
			return "", fmt.Errorf("the argument %.80q has a double quote or a line break", arg)
		}
		command += " " + quote(arg)
	}
	// Even in quotes, cmd.exe takes what lies between two percent signs for a variable.
	if strings.Count(command, "%") > 1 {
		return "", errors.New("the command has more than one percent sign")
	}
	// The options turn off the user's AutoRun commands and the expansion of !NAME!, and remove only the outer quotes.
	line := `cmd.exe /d /v:off /s /c "` + command + `"`
	if len(utf16.Encode([]rune(line))) > MaxLineLength {
		return "", fmt.Errorf("the command is longer than %d characters", MaxLineLength)
	}
	return line, nil
}

// quote leaves a plain word as it is, because a script may compare %1 with one.
func quote(arg string) string {
	const plain = `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:/\+@#`
	if arg != "" && strings.Trim(arg, plain) == "" {
		return arg
	}
	// The program that the script starts would take a backslash before the closing quote for an escape.
	backslashes := arg[len(strings.TrimRight(arg, `\`)):]
	return `"` + arg + backslashes + `"`
}
