package setup

import (
	"regexp"
	"runtime"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
)

// hookEvents are the arguments of "lockstep hook", in the order of a client's events.
var hookEvents = [3]string{"session-start", "pre-tool", "stop"}

// neverFails ends a line of sh or PowerShell. Copilot denies every tool while a pre-tool hook
// fails, as it does on any machine that shares the file and has no Lockstep at that path.
const neverFails = "; exit 0"

type hook struct {
	Type    string `json:"type,omitempty"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
}

type hookGroup struct {
	Matcher string `json:"matcher,omitempty"`
	Hooks   []hook `json:"hooks"`
}

func (c client) registerHooks(d settings.Document, o Options) {
	if version := (settings.Path{"version"}); (c.name == "cursor" || c.name == "vscode") && d.Get(version) == nil {
		d.Set(version, 1)
	}
	for i, event := range hookEvents {
		list := settings.Path{"hooks", c.events[i]}
		h := hook{"command", c.hookCommand(runtime.GOOS, event, o), c.timeout}
		switch {
		case updateHooks(d, list, event, h.Command):
		case c.name == "cursor":
			h.Type = ""
			d.Append(list, h)
		case c.matcher == "":
			d.Append(list, h)
		case event == "pre-tool":
			d.Append(list, hookGroup{c.matcher, []hook{h}})
		default:
			d.Append(list, hookGroup{Hooks: []hook{h}})
		}
	}
}

// updateHooks reports whether the list has Lockstep's hook. One that an earlier
// init wrote is brought up to date; one that a person has built on is left.
func updateHooks(d settings.Document, list settings.Path, event, command string) (found bool) {
	const word = `(?:'[^']*'|"[^"$]*"|\\.|[^\s'"\\;&|<>$])+`
	ours := callsHook(event)
	asWritten := regexp.MustCompile(`^(?:& )?` + word + ` hook ` + event + `(?: --home ` + word + `)?(?:` + neverFails + `)?$`)
	items, _ := d.Get(list).([]any)
	for i := range items {
		line, _ := d.Get(list.With(i, "command")).(string)
		if ours.MatchString(line) && asWritten.MatchString(line) {
			d.Set(list.With(i, "command"), command)
		}
		found = updateHooks(d, list.With(i, "hooks"), event, command) || found || line == command || ours.MatchString(line)
	}
	return found
}

func callsHook(event string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)lockstepd?(?:\.exe)?['"]? hook ` + event + `\b`)
}

// hookCommand is a line for the client's shell. On Windows that is Git's Bash for
// Claude Code and PowerShell for the rest; plain paths need no quotes in either.
func (c client) hookCommand(system, event string, o Options) string {
	powerShell := system == "windows" && c.name != "claude-code"
	quote := func(path string) string {
		if system == "windows" {
			path = strings.ReplaceAll(path, `\`, "/")
		}
		switch {
		case isPlain(path, "._/:+-"):
			return path
		case powerShell: // which takes curly quotes for straight ones
			return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(path) + "'"
		}
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	program := quote(o.Executable)
	if powerShell && program[0] == '\'' {
		program = "& " + program
	}
	line := program + " hook " + event + " --home " + quote(o.Home)
	if c.name == "vscode" && event == "pre-tool" {
		line += neverFails
	}
	return line
}
