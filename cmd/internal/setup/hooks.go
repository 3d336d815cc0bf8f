package setup

import (
	"regexp"
	"runtime"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
)

// hookEvents are the arguments of "lockstep hook", in the order of a client's events.
var hookEvents = [3]string{"session-start", "pre-tool", "stop"}

// ignoreFailure makes a line of sh or PowerShell succeed. Copilot denies every tool while a pre-tool hook fails,
// which it does on any machine that shares the file and has no Lockstep at that path.
const ignoreFailure = "; exit 0"

type hook struct {
	Type    string `json:"type,omitempty"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
}

type hookGroup struct {
	Matcher string `json:"matcher,omitempty"`
	Hooks   []hook `json:"hooks"`
}

// registerHooks adds Lockstep's hooks to a client's settings, or updates them.
func (c client) registerHooks(d settings.Document, o Options) {
	version := settings.Path{"version"}
	if c.needsHooksVersion && d.Get(version) == nil {
		d.Set(version, 1)
	}
	for i, event := range hookEvents {
		list := settings.Path{"hooks", c.events[i]}
		h := hook{"command", c.hookCommand(runtime.GOOS, event, o), c.timeout}
		exists := updateHooks(d, list, event, h.Command)
		if exists {
			continue
		}
		switch {
		case c.hasUntypedHooks:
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

// updateHooks reports whether the list, or a group in it, has Lockstep's hook. It updates a hook that an earlier
// init wrote, and leaves one that the user has extended unchanged.
func updateHooks(d settings.Document, list settings.Path, event, command string) (found bool) {
	const word = `(?:'[^']*'|"[^"$]*"|\\.|[^\s'"\\;&|<>$])+`
	callsLockstep := hookPattern(event)
	writtenByInit := regexp.MustCompile(`^(?:& )?` + word + ` hook ` + event + `(?: --home ` + word + `)?(?:` + ignoreFailure + `)?$`)
	items, _ := d.Get(list).([]any)
	for i := range items {
		line, _ := d.Get(list.With(i, "command")).(string)
		if callsLockstep.MatchString(line) && writtenByInit.MatchString(line) {
			d.Set(list.With(i, "command"), command)
		}
		foundInGroup := updateHooks(d, list.With(i, "hooks"), event, command)
		found = found || foundInGroup || line == command || callsLockstep.MatchString(line)
	}
	return found
}

// hookPattern matches a command line that calls Lockstep's hook for an event.
func hookPattern(event string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)lockstepd?(?:\.exe)?['"]? hook ` + event + `\b`)
}

// hookCommand returns a command line for the client's shell. On Windows that is Git Bash for Claude Code, and
// PowerShell for the others. Plain paths need no quotes in either.
func (c client) hookCommand(system, event string, o Options) string {
	powerShell := system == "windows" && !c.usesBashOnWindows
	quote := func(path string) string {
		if system == "windows" {
			path = strings.ReplaceAll(path, `\`, "/")
		}
		switch {
		case isPlain(path, "._/:+-"):
			return path
		case powerShell: // PowerShell treats curly quotes as straight ones.
			return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(path) + "'"
		}
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	program := quote(o.Executable)
	if powerShell && program[0] == '\'' {
		program = "& " + program
	}
	line := program + " hook " + event + " --home " + quote(o.Home)
	if c.deniesOnHookErrors && event == "pre-tool" {
		line += ignoreFailure
	}
	return line
}
