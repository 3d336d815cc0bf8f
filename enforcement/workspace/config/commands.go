package config

import (
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lockstep/lockstep/internal/yamltree"
)

// readCommand reads one entry of "commands", which may list several commands.
func (c *Config) readCommand(name, v *yamltree.Node) *Error {
	parts := []*yamltree.Node{v}
	if v.Kind == yamltree.List && len(v.Items) > 0 && v.Items[0].Kind == yamltree.Mapping {
		parts = v.Items
	}
	var commands []Command
	for _, part := range parts {
		command, err := readCommandPart(name, part)
		if err != nil {
			return err
		}
		commands = append(commands, command)
	}
	first := commands[0]
	if len(commands) > 1 {
		first.More = commands[1:]
	}
	c.Commands[name.Text] = first
	return nil
}

func readCommandPart(name, v *yamltree.Node) (Command, *Error) {
	what := "the command " + strconv.Quote(name.Text)
	command := Command{Timeout: DefaultTimeout}
	var err *Error
	if v.Kind != yamltree.Mapping {
		command.Argv, err = readArgv(what, v)
	} else {
		err = eachField(v, what, []string{"run", "timeout", "dir", "env", "results"}, func(key, v *yamltree.Node) (err *Error) {
			switch key.Text {
			case "run":
				command.Argv, err = readArgv(what, v)
			case "timeout":
				command.Timeout, err = readTimeout(v)
			case "dir":
				command.Dir, err = readDir(v)
			case "env":
				command.Env, err = readEnv(v)
			case "results":
				command.Results, err = readResults(v)
			}
			return err
		})
	}
	if err == nil && (len(command.Argv) == 0 || command.Argv[0] == "") {
		err = errorAt(name.Position, "%s has nothing to run; write a list such as [go, test, ./...]", what)
	}
	return command, err
}

func readResults(v *yamltree.Node) (string, *Error) {
	if err := checkWord(v, "results"); err != nil {
		return "", err
	}
	glob := path.Clean(strings.ReplaceAll(v.Text, `\`, "/"))
	if !fs.ValidPath(glob) || glob == "." || !doublestar.ValidatePattern(glob) {
		return "", errorAt(v.Position, "results must be the path of a JUnit XML or TAP file below the command's folder, such as build/*.xml, not %q", v.Text)
	}
	return glob, nil
}

func readArgv(what string, v *yamltree.Node) ([]string, *Error) {
	if v.Kind == yamltree.Scalar {
		return splitLine(what, v)
	}
	items, err := readWords(v, what)
	var argv []string
	for _, item := range items {
		argv = append(argv, item.Text)
	}
	// A path may hold a space; a bare program name that does is a missing comma.
	if len(argv) > 0 {
		if first, _, spaced := strings.Cut(argv[0], " "); spaced && !strings.ContainsAny(first, `/\`) {
			return nil, errorAt(items[0].Position, "%s needs a comma between its words; write %s", what, FlowList(append(strings.Fields(argv[0]), argv[1:]...)))
		}
	}
	return argv, err
}

// splitLine splits a command that is written as one line. It refuses a line with which a shell would
// do more than split it.
func splitLine(what string, v *yamltree.Node) ([]string, *Error) {
	line := strings.TrimSpace(v.Text)
	argv := strings.Fields(line)
	if len(argv) == 0 || !strings.ContainsAny(line, "|&;<>()$`\\\"'*?[]{}~#!\n\x00") && !strings.Contains(argv[0], "=") {
		return argv, nil
	}
	return nil, errorAt(v.Position, "%s is a line for a shell, and Lockstep runs none. Write a list with one item for each argument, or name the shell: %s",
		what, FlowList([]string{"sh", "-c", line}))
}

func readTimeout(v *yamltree.Node) (time.Duration, *Error) {
	d, err := time.ParseDuration(strings.ReplaceAll(v.Text, " ", ""))
	if err != nil || d <= 0 {
		return 0, errorAt(v.Position, "the timeout %q must be above zero and have a unit, such as 90s, 5m or 1h", v.Text)
	}
	return d, nil
}

func readDir(v *yamltree.Node) (string, *Error) {
	if err := checkWord(v, "dir"); err != nil {
		return "", err
	}
	dir := path.Clean(strings.ReplaceAll(v.Text, `\`, "/"))
	if path.IsAbs(dir) || strings.HasPrefix(dir+"/", "../") || len(dir) > 1 && dir[1] == ':' {
		return "", errorAt(v.Position, "dir must be a folder inside the workspace, written from its top, not %q", v.Text)
	}
	if dir == "." {
		return "", nil
	}
	return dir, nil
}

func readEnv(v *yamltree.Node) (map[string]string, *Error) {
	env := map[string]string{}
	return env, eachField(v, "env", nil, func(name, v *yamltree.Node) *Error {
		if strings.ContainsAny(name.Text, "=\x00") {
			return errorAt(name.Position, "%q is not a variable's name; write NAME: value", name.Text)
		}
		env[name.Text] = v.Text
		return checkWord(v, "the variable "+strconv.Quote(name.Text))
	})
}
