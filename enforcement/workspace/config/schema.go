package config

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/crypto/ssh"

	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/trace/verdict"
)

func (c *Config) read(root *value) *Error {
	// A newer file may have keys that are unknown here, so say that first.
	for _, f := range root.fields {
		if f.key.text == "version" && f.value.text != "1" {
			return f.value.errorf("this build reads version 1 of the config, not %q; upgrade Lockstep", f.value.text)
		}
	}
	var servers *value
	err := root.each("the config", []string{"version", "commands", "network", "mcp", "secrets", "approvers", "paths", "findings", "planted_faults"}, func(key, v *value) *Error {
		switch key.text {
		case "commands":
			return v.each("commands", nil, c.readCommand)
		case "network":
			return c.readNetwork(v)
		case "mcp":
			servers = v
		case "secrets":
			return c.readSecrets(v)
		case "approvers":
			return v.each("approvers", nil, c.readApprover)
		case "paths":
			return c.readPaths(v)
		case "findings":
			return v.each("findings", verdict.Codes(), c.readFindingLevel)
		case "planted_faults":
			return c.readPlantedFaults(v)
		}
		return nil
	})
	if err == nil && servers != nil {
		err = c.readServers(servers)
	}
	return err
}

// each visits a mapping's fields. With no known keys, any name will do.
func (v *value) each(what string, known []string, visit func(key, v *value) *Error) *Error {
	if v.kind != mapping && v.kind != null {
		return v.errorf("%s must be a mapping, with one \"name: value\" on each line", what)
	}
	for _, f := range v.fields {
		if known != nil && !slices.Contains(known, f.key.text) {
			return f.key.errorf("%s has no key %q; %s", what, f.key.text, suggest(f.key.text, known))
		}
		if err := visit(f.key, f.value); err != nil {
			return err
		}
	}
	return nil
}

func suggest(key string, known []string) string {
	key = strings.ToLower(key)
	switch key {
	case "cmd", "command", "argv", "args":
		if slices.Contains(known, "run") {
			key = "run"
		}
	case "cwd", "workdir":
		key = "dir"
	case "checks":
		key = "commands"
	}
	if names := near.Names(key, known); len(names) > 0 {
		return "did you mean " + strconv.Quote(names[0]) + "?"
	}
	return "its keys are " + strings.Join(known, ", ")
}

// words reads a list of scalars; a lone one counts as a list of one.
func (v *value) words(what string) ([]*value, *Error) {
	switch v.kind {
	case scalar:
		return []*value{v}, nil
	case mapping:
		return nil, v.errorf("%s must be a list, such as [a, b]", what)
	}
	for _, item := range v.items {
		if err := item.checkWord("each item of " + what); err != nil {
			return nil, err
		}
	}
	return v.items, nil
}

func (v *value) checkWord(what string) *Error {
	switch {
	case v.kind == list || v.kind == mapping:
		return v.errorf("%s must be text; put quotes round text that holds a colon or brackets", what)
	case v.kind == null && v.text == "":
		return v.errorf("%s needs a value; write \"\" for an empty one", what)
	case strings.ContainsRune(v.text, 0):
		return v.errorf("%s holds a NUL character", what)
	}
	return nil
}

func (c *Config) readCommand(name, v *value) *Error {
	parts := []*value{v}
	if v.kind == list && len(v.items) > 0 && v.items[0].kind == mapping {
		parts = v.items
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
	c.Commands[name.text] = first
	return nil
}

func readCommandPart(name, v *value) (Command, *Error) {
	what := "the command " + strconv.Quote(name.text)
	command := Command{Timeout: DefaultTimeout}
	var err *Error
	if v.kind != mapping {
		command.Argv, err = readArgv(what, v)
	} else {
		err = v.each(what, []string{"run", "timeout", "dir", "env", "results"}, func(key, v *value) (err *Error) {
			switch key.text {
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
		err = name.errorf("%s has nothing to run; write a list such as [go, test, ./...]", what)
	}
	return command, err
}

func readResults(v *value) (string, *Error) {
	if err := v.checkWord("results"); err != nil {
		return "", err
	}
	glob := path.Clean(strings.ReplaceAll(v.text, `\`, "/"))
	if !fs.ValidPath(glob) || glob == "." || !doublestar.ValidatePattern(glob) {
		return "", v.errorf("results must be the path of a JUnit XML or TAP file below the command's folder, such as build/*.xml, not %q", v.text)
	}
	return glob, nil
}

func (c *Config) readFindingLevel(code, v *value) *Error {
	if !slices.Contains([]verdict.Level{verdict.Block, verdict.Ask, verdict.Note}, verdict.Level(v.text)) {
		return v.errorf("the level of %s must be block, ask or note, not %q", code.text, v.text)
	}
	if c.Findings == nil {
		c.Findings = map[string]string{}
	}
	c.Findings[code.text] = v.text
	return nil
}

func (c *Config) readPlantedFaults(v *value) *Error {
	switch strings.ToLower(v.text) {
	case "true", "on":
	case "false", "off":
		c.NoPlantedFaults = true
	default:
		return v.errorf("planted_faults must be true or false, not %q", v.text)
	}
	return nil
}

func readArgv(what string, v *value) ([]string, *Error) {
	if v.kind == scalar {
		return splitLine(what, v)
	}
	items, err := v.words(what)
	var argv []string
	for _, item := range items {
		argv = append(argv, item.text)
	}
	// A path may hold a space; a bare program name that does is a missing comma.
	if len(argv) > 0 {
		if first, _, spaced := strings.Cut(argv[0], " "); spaced && !strings.ContainsAny(first, `/\`) {
			return nil, items[0].errorf("%s needs a comma between its words; write %s", what, FlowList(append(strings.Fields(argv[0]), argv[1:]...)))
		}
	}
	return argv, err
}

// splitLine accepts a command line only if a shell would do no more than split it.
func splitLine(what string, v *value) ([]string, *Error) {
	line := strings.TrimSpace(v.text)
	argv := strings.Fields(line)
	if len(argv) == 0 || !strings.ContainsAny(line, "|&;<>()$`\\\"'*?[]{}~#!\n\x00") && !strings.Contains(argv[0], "=") {
		return argv, nil
	}
	return nil, v.errorf("%s is a line for a shell, and Lockstep runs none. Write a list with one item for each argument, or name the shell: %s",
		what, FlowList([]string{"sh", "-c", line}))
}

func readTimeout(v *value) (time.Duration, *Error) {
	d, err := time.ParseDuration(strings.ReplaceAll(v.text, " ", ""))
	if err != nil || d <= 0 {
		return 0, v.errorf("the timeout %q must be above zero and have a unit, such as 90s, 5m or 1h", v.text)
	}
	return d, nil
}

func readDir(v *value) (string, *Error) {
	if err := v.checkWord("dir"); err != nil {
		return "", err
	}
	dir := path.Clean(strings.ReplaceAll(v.text, `\`, "/"))
	if path.IsAbs(dir) || strings.HasPrefix(dir+"/", "../") || len(dir) > 1 && dir[1] == ':' {
		return "", v.errorf("dir must be a folder inside the workspace, written from its top, not %q", v.text)
	} else if dir == "." {
		return "", nil
	}
	return dir, nil
}

func readEnv(v *value) (map[string]string, *Error) {
	env := map[string]string{}
	return env, v.each("env", nil, func(name, v *value) *Error {
		if strings.ContainsAny(name.text, "=\x00") {
			return name.errorf("%q is not a variable's name; write NAME: value", name.text)
		}
		env[name.text] = v.text
		return v.checkWord("the variable " + strconv.Quote(name.text))
	})
}

func (c *Config) readApprover(name, v *value) *Error {
	if strings.Contains(v.text, "PRIVATE KEY") {
		return v.errorf("the approver %q has a private key here. Remove it, and paste the line in the .pub file", name.text)
	}
	key, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(v.text))
	if err != nil || len(options) > 0 || strings.TrimSpace(string(rest)) != "" {
		return v.errorf("the approver %q needs one SSH public key: the line in a .pub file, such as ssh-ed25519 AAAA…", name.text)
	}
	line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
	for other, known := range c.Approvers {
		if known == line {
			return v.errorf("the approvers %q and %q have the same key, so the record could not say who signed", other, name.text)
		}
	}
	c.Approvers[name.text] = line
	return nil
}

func (c *Config) readPaths(sets *value) *Error {
	var globs []*value
	err := sets.each("paths", nil, func(key, v *value) *Error {
		name := strings.TrimPrefix(key.text, "@")
		if name == "" || strings.ContainsAny(name, "/ \t") {
			return key.errorf("a path set's name is one word, not %q", key.text)
		}
		items, err := v.words("the path set " + strconv.Quote(name))
		c.Paths[name] = []string{}
		for _, item := range items {
			c.Paths[name] = append(c.Paths[name], item.text)
		}
		globs = append(globs, items...)
		return err
	})
	if err != nil {
		return err
	}
	// Plain globs first, so that a bad one is reported where it stands.
	for _, isSet := range []bool{false, true} {
		for _, glob := range globs {
			if strings.HasPrefix(glob.text, "@") != isSet {
				continue
			}
			if _, err := scope.Expand([]string{glob.text}, c.Paths); err != nil {
				return glob.errorf("%s", Harmless(err.Error()))
			}
		}
	}
	return nil
}
