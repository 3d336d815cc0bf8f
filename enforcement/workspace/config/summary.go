package config

import (
	"encoding/json"
	"strings"
)

// summaryHeader begins a summary, and ends in the version of its format. The digest of the whole config follows it.
const summaryHeader = "# lockstep config summary 1 "

// summary is the part of a config that a team's server needs. It is written as JSON, which [Parse] reads as YAML.
type summary struct {
	Commands  map[string][]commandSummary `json:"commands,omitempty"`
	Paths     map[string][]string         `json:"paths,omitempty"`
	Approvers map[string]string           `json:"approvers,omitempty"`
	Findings  map[string]string           `json:"findings,omitempty"`
}

type commandSummary struct {
	Run []string          `json:"run"`
	Dir string            `json:"dir,omitempty"`
	Env map[string]string `json:"env,omitempty"`
}

// Summary returns the config's digest, commands, path sets, approvers and levels of findings, for [ParseSummary].
// It applies redact to each argument and variable, and leaves out all else that could hold a secret, such as comments and headers.
func (c *Config) Summary(redact func(string) string) string {
	s := summary{Commands: map[string][]commandSummary{}, Paths: c.Paths, Approvers: c.Approvers, Findings: c.Findings}
	for name, command := range c.Commands {
		for _, part := range command.Parts() {
			redacted := commandSummary{Dir: part.Dir, Env: map[string]string{}}
			for _, argument := range part.Argv {
				redacted.Run = append(redacted.Run, redact(argument))
			}
			for variable, value := range part.Env {
				redacted.Env[variable] = redact(value)
			}
			s.Commands[name] = append(s.Commands[name], redacted)
		}
	}
	document, _ := json.Marshal(s) // It is plain data.
	return summaryHeader + c.Digest + "\n" + string(document) + "\n"
}

// ParseSummary parses a result of [Config.Summary], or a whole config. Never run the commands of a summary.
func ParseSummary(text string) (*Config, error) {
	c, err := Parse(Path, []byte(text))
	if err != nil {
		return nil, err
	}
	firstLine, _, _ := strings.Cut(text, "\n")
	if digest, isSummary := strings.CutPrefix(firstLine, summaryHeader); isSummary {
		c.Digest = digest
	}
	return c, nil
}
