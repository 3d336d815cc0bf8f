package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Describe returns what trusting the config allows, for a person at a terminal. Nothing in the file
// can move the cursor, hide text or forge a line. A nil config stands for a workspace that has none.
func (c *Config) Describe() string {
	if c == nil {
		return "The workspace has no " + Path + ": no command is run, no host is reached and no key can approve.\n" +
			"Connectors may read and write the files that git does not ignore.\n"
	}
	var out strings.Builder
	section := func(title, none string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&out, "%s:\n  %s\n", title, strings.Join(lines, "\n  "))
		} else if none != "" {
			fmt.Fprintln(&out, none)
		}
	}
	var commands, hosts, approvers, paths []string
	for _, name := range slices.Sorted(maps.Keys(c.Commands)) {
		for _, command := range c.Commands[name].Parts() {
			commands = append(commands, fmt.Sprintf("%s: %s (for up to %s)", quoteWord(name), FlowList(command.Argv), command.Timeout))
			commands = append(commands, command.describeOptions()...)
		}
	}
	for _, host := range c.Network {
		hosts = append(hosts, sanitize(host))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Approvers)) {
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(c.Approvers[name])); err == nil {
			approvers = append(approvers, fmt.Sprintf("%s: %s %s", quoteWord(name), key.Type(), ssh.FingerprintSHA256(key)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Paths)) {
		paths = append(paths, "@"+quoteWord(name)+": "+FlowList(c.Paths[name]))
	}
	section("Commands that the server may run, as you and outside the client's sandbox", "No command may be run.", commands)
	if len(commands) > 0 && !c.NoPlantedFaults {
		fmt.Fprintln(&out, "To prove a change, they also run in a copy of the project, some with small faults planted in the changed code.")
		fmt.Fprintln(&out, "Those runs get a temporary home and no secrets; planted_faults: false turns them off.")
	}
	out.WriteString(c.DescribePolicy())
	section("Hosts that connectors and agents may reach", "No host may be reached.", hosts)
	section("Headers that are sent to them, with ${NAME} taken from the environment", "", c.describeHeaders())
	section("MCP servers whose tools workflows may call", "", c.describeServers())
	if len(c.AllowIgnored) > 0 {
		section("Files that connectors may read and write although git ignores them", "", []string{FlowList(c.AllowIgnored)})
	}
	section("Keys that may approve", "No key may approve.", approvers)
	section("Path sets for edit scopes", "", paths)
	section("Findings whose level is changed", "", c.describeFindings())
	return out.String()
}

func (c *Config) describeFindings() (lines []string) {
	for _, code := range slices.Sorted(maps.Keys(c.Findings)) {
		lines = append(lines, code+": "+c.Findings[code])
	}
	return lines
}

func (c Command) describeOptions() (lines []string) {
	if c.Dir != "" {
		lines = append(lines, "  in "+quoteWord(c.Dir))
	}
	if c.Results != "" {
		lines = append(lines, "  results in "+quoteWord(c.Results))
	}
	for _, variable := range slices.Sorted(maps.Keys(c.Env)) {
		lines = append(lines, "  with "+quoteWord(variable)+"="+quoteWord(c.Env[variable]))
	}
	return lines
}

func (c *Config) describeHeaders() (lines []string) {
	for _, host := range slices.Sorted(maps.Keys(c.Headers)) {
		for _, name := range slices.Sorted(maps.Keys(c.Headers[host])) {
			lines = append(lines, fmt.Sprintf("%s gets %s: %s", sanitize(host), name, quoteWord(c.Headers[host][name])))
		}
	}
	return lines
}

func (c *Config) describeServers() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(c.Servers)) {
		server := c.Servers[name]
		if server.URL != "" {
			lines = append(lines, quoteWord(name)+": "+quoteWord(server.URL))
		} else {
			lines = append(lines, quoteWord(name)+": "+FlowList(server.Command.Argv)+" (run as you)")
		}
		lines = append(lines, server.Command.describeOptions()...)
		if server.Tools != nil {
			lines = append(lines, "  only "+FlowList(server.Tools))
		}
	}
	return lines
}

// ShellLine returns the command as a POSIX shell line to run at the workspace's root. It leaves out
// More.
func (c Command) ShellLine() string {
	var words []string
	if c.Dir != "" {
		words = append(words, "cd", shellWord(c.Dir), "&&")
	}
	for _, variable := range slices.Sorted(maps.Keys(c.Env)) {
		words = append(words, variable+"="+shellWord(c.Env[variable]))
	}
	for _, argument := range c.Argv {
		words = append(words, shellWord(argument))
	}
	return sanitize(strings.Join(words, " "))
}

func shellWord(s string) string {
	if quoteWord(s) == s {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// FlowList formats words as a YAML list on one line.
func FlowList(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = quoteWord(w)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// quoteWord quotes any text that is not plain ASCII, so that a look-alike letter is visible too.
func quoteWord(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._/=+-"
	if s != "" && s != "-" && strings.Trim(s, plain) == "" {
		return s
	}
	return strconv.QuoteToASCII(s)
}

// sanitize escapes the characters that a terminal would act on or not show.
func sanitize(s string) string {
	var out strings.Builder
	for _, r := range s {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
