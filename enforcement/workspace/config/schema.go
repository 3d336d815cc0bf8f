package config

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/trace/verdict"
)

// read fills the config from the root of its YAML document.
func (c *Config) read(root *yamltree.Node) *Error {
	// A newer file may have keys that are unknown here, so say that first.
	for _, f := range root.Fields {
		if f.Key.Text == "version" && f.Value.Text != "1" {
			return errorAt(f.Value.Position, "this build reads version 1 of the config, not %q; upgrade Lockstep", f.Value.Text)
		}
	}
	var servers *yamltree.Node
	err := eachField(root, "the config", []string{"version", "commands", "network", "mcp", "fs", "secrets", "approvers", "paths", "findings", "planted_faults", "policy", "stop_budget"}, func(key, v *yamltree.Node) *Error {
		switch key.Text {
		case "commands":
			return eachField(v, "commands", nil, c.readCommand)
		case "network":
			return c.readNetwork(v)
		case "mcp":
			servers = v
		case "fs":
			return eachField(v, "fs", []string{"allow_ignored"}, c.readAllowIgnored)
		case "secrets":
			return c.readSecrets(v)
		case "approvers":
			return eachField(v, "approvers", nil, c.readApprover)
		case "paths":
			return c.readPaths(v)
		case "findings":
			return eachField(v, "findings", verdict.Codes(), c.readFindingLevel)
		case "planted_faults":
			return c.readPlantedFaults(v)
		case "policy":
			return c.readPolicy(v)
		case "stop_budget":
			return c.readStopBudget(v)
		}
		return nil
	})
	if err != nil || servers == nil {
		return err
	}
	return c.readServers(servers)
}

// eachField calls visit for each field of a mapping. If known is nil, any key is allowed. The argument
// what names the mapping in errors.
func eachField(v *yamltree.Node, what string, known []string, visit func(key, v *yamltree.Node) *Error) *Error {
	if v.Kind != yamltree.Mapping && v.Kind != yamltree.Null {
		return errorAt(v.Position, "%s must be a mapping, with one \"name: value\" on each line", what)
	}
	for _, f := range v.Fields {
		if f.Key.Text == "" {
			return errorAt(f.Key.Position, "a key must be a name")
		}
		if known != nil && !slices.Contains(known, f.Key.Text) {
			return errorAt(f.Key.Position, "%s has no key %q; %s", what, f.Key.Text, keyHint(f.Key.Text, known))
		}
		if err := visit(f.Key, f.Value); err != nil {
			return err
		}
	}
	return nil
}

// keyHint returns a hint for an unknown key: the known key that was probably meant, or else all of
// them.
func keyHint(key string, known []string) string {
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
	if names := suggest.Similar(key, known); len(names) > 0 {
		return "did you mean " + strconv.Quote(names[0]) + "?"
	}
	return "its keys are " + strings.Join(known, ", ")
}

// readWords reads a list of scalars; a lone one counts as a list of one.
func readWords(v *yamltree.Node, what string) ([]*yamltree.Node, *Error) {
	switch v.Kind {
	case yamltree.Scalar:
		return []*yamltree.Node{v}, nil
	case yamltree.Mapping:
		return nil, errorAt(v.Position, "%s must be a list, such as [a, b]", what)
	}
	for _, item := range v.Items {
		if err := checkWord(item, "each item of "+what); err != nil {
			return nil, err
		}
	}
	return v.Items, nil
}

// checkWord returns an error unless a node is a scalar that can be used as text.
func checkWord(v *yamltree.Node, what string) *Error {
	switch {
	case v.Kind == yamltree.List || v.Kind == yamltree.Mapping:
		return errorAt(v.Position, "%s must be text; put quotes around text that holds a colon or brackets", what)
	case v.Kind == yamltree.Null && v.Text == "":
		return errorAt(v.Position, "%s needs a value; write \"\" for an empty one", what)
	case strings.ContainsRune(v.Text, 0):
		return errorAt(v.Position, "%s holds a NUL character", what)
	}
	return nil
}

func (c *Config) readFindingLevel(code, v *yamltree.Node) *Error {
	if !slices.Contains([]verdict.Level{verdict.Block, verdict.Ask, verdict.Note}, verdict.Level(v.Text)) {
		return errorAt(v.Position, "the level of %s must be block, ask or note, not %q", code.Text, v.Text)
	}
	if c.Findings == nil {
		c.Findings = map[string]string{}
	}
	c.Findings[code.Text] = v.Text
	return nil
}

func (c *Config) readPlantedFaults(v *yamltree.Node) *Error {
	switch strings.ToLower(v.Text) {
	case "true", "on":
	case "false", "off":
		c.NoPlantedFaults = true
	default:
		return errorAt(v.Position, "planted_faults must be true or false, not %q", v.Text)
	}
	return nil
}

func (c *Config) readApprover(name, v *yamltree.Node) *Error {
	if strings.Contains(v.Text, "PRIVATE KEY") {
		return errorAt(v.Position, "the approver %q has a private key here. Remove it, and paste the line in the .pub file", name.Text)
	}
	key, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(v.Text))
	if err != nil || len(options) > 0 || strings.TrimSpace(string(rest)) != "" {
		return errorAt(v.Position, "the approver %q needs one SSH public key: the line in a .pub file, such as ssh-ed25519 AAAA…", name.Text)
	}
	line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
	for other, known := range c.Approvers {
		if known == line {
			return errorAt(v.Position, "the approvers %q and %q have the same key, so the record could not say who signed", other, name.Text)
		}
	}
	c.Approvers[name.Text] = line
	return nil
}

func (c *Config) readPaths(sets *yamltree.Node) *Error {
	var globs []*yamltree.Node
	err := eachField(sets, "paths", nil, func(key, v *yamltree.Node) *Error {
		name := strings.TrimPrefix(key.Text, "@")
		if name == "" || strings.ContainsAny(name, "/ \t") {
			return errorAt(key.Position, "a path set's name is one word, not %q", key.Text)
		}
		items, err := readWords(v, "the path set "+strconv.Quote(name))
		c.Paths[name] = []string{}
		for _, item := range items {
			c.Paths[name] = append(c.Paths[name], item.Text)
		}
		globs = append(globs, items...)
		return err
	})
	if err != nil {
		return err
	}
	// Check the plain globs first, so that a bad one is reported at its own position.
	for _, isSet := range []bool{false, true} {
		for _, glob := range globs {
			if strings.HasPrefix(glob.Text, "@") != isSet {
				continue
			}
			if _, err := scope.Expand([]string{glob.Text}, c.Paths); err != nil {
				return errorAt(glob.Position, "%s", sanitize(err.Error()))
			}
		}
	}
	return nil
}
