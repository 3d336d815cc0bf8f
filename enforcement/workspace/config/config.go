// Package config parses the text of .lockstep/config.yaml. Start reading at [Config] and [Parse];
// schema.go has a function for each key. It must never do I/O or decide whether a config is trusted.
//
// This package is not part of the promised API.
package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/internal/textio"
)

const (
	// Path is where a workspace keeps its config.
	Path = ".lockstep/config.yaml"
	// DefaultTimeout applies to a command that states no timeout.
	DefaultTimeout = 10 * time.Minute
	// MaxBytes limits the size of a config.
	MaxBytes = 256 << 10
)

// Config is a workspace's configuration.
type Config struct {
	// Digest is "sha256:" and the hash of the text as UTF-8, with no byte order
	// mark and with LF line ends, so that every checkout of a file agrees.
	Digest string
	// Text is what was hashed.
	Text      string
	Commands  map[string]Command
	Network   []string            // network.allow: a host, or host:port, in lower case
	Approvers map[string]string   // a name to "ssh-ed25519 AAAA…"
	Paths     map[string][]string // a set's name, without @, to its globs
	// Headers are network.headers: by host, then by name. A value may hold ${NAME}.
	Headers map[string]map[string]string
	// Servers are the MCP servers that workflows may call.
	Servers map[string]Server
	// Secrets are the names of the environment variables that the config lists or refers to.
	Secrets []string
	// AllowIgnored is fs.allow_ignored: globs for the files that fs connectors may use although git ignores them.
	AllowIgnored []string
	// Findings maps a finding's code to the level that replaces its default.
	Findings map[string]string
	// NoPlantedFaults turns off the runs that show whether tests notice a fault in the changed code.
	NoPlantedFaults bool

	// policy and stopBudget are zero if the config leaves them to their defaults.
	policy     Policy
	stopBudget time.Duration
}

// PathSets returns the config's path sets. It returns nil for a nil config.
func (c *Config) PathSets() scope.Sets {
	if c == nil {
		return nil
	}
	return c.Paths
}

// Command is the program, arguments and options that a check's name stands for.
type Command struct {
	Argv    []string
	Timeout time.Duration
	Dir     string // relative to the workspace's root, with slashes; empty for the root
	Env     map[string]string
	// Results is a glob, relative to Dir, for the JUnit XML or TAP files that the command writes.
	Results string
	// More holds the further commands of a name that stands for several, such as one for each project.
	More []Command
}

// Parts lists each command that the name stands for, in order.
func (c Command) Parts() []Command {
	more := c.More
	c.More = nil
	return append([]Command{c}, more...)
}

// Error is a mistake in a config, with its position.
type Error struct {
	File         string
	Line, Column int
	Message      string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
}

// Digest returns the digest that [Parse] would report for data, even if data is not a valid config.
func Digest(data []byte) string {
	text, err := textio.Decode(data)
	if err != nil {
		text = data // Parse rejects such a file, so this digest is never a trusted one
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

// Parse parses a config. Its errors are of type [*Error], and use file as the file's name.
func Parse(file string, data []byte) (*Config, error) {
	decoded, decodeErr := textio.Decode(data)
	if invalid, ok := errors.AsType[*textio.EncodingError](decodeErr); ok {
		return nil, &Error{File: file, Line: invalid.Line, Column: invalid.Column, Message: invalid.Sentence()}
	}
	text := string(decoded)
	c := &Config{Digest: Digest(data), Text: text, Commands: map[string]Command{}, Approvers: map[string]string{}, Paths: map[string][]string{}}
	root, err := readYAML(text)
	if err != nil {
		err.File = file
		return nil, err
	}
	if err := c.read(root); err != nil {
		err.File = file
		err.Message += noBreakSpaceHint(text, err.Line)
		return nil, err
	}
	return c, nil
}

// noBreakSpaceHint returns a hint if a line has a no-break space, which YAML treats as part of the
// adjacent word.
func noBreakSpaceHint(text string, line int) string {
	if lines := strings.Split(text, "\n"); line < 1 || line > len(lines) || !strings.ContainsRune(lines[line-1], '\u00a0') {
		return ""
	}
	return fmt.Sprintf("; line %d has a no-break space, so type that space again", line)
}
