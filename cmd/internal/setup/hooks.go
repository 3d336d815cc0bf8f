package setup

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// The arguments of "lockstep hook".
const (
	sessionStart = "session-start"
	preTool      = "pre-tool"
	postTool     = "post-tool"
	stop         = "stop"
	compact      = "compact"
	prompt       = "prompt"

	subagentStart = "subagent-start"
	subagentStop  = "subagent-stop"
)

// hookEvents lists the events in the order in which they are written.
var hookEvents = []string{sessionStart, preTool, postTool, stop, compact, prompt, subagentStart, subagentStop}

const (
	hookTimeout = 30 * time.Second
	// stopTimeout is longer, because that hook may run the project's tests.
	stopTimeout = 10 * time.Minute
	stopFlags   = " --timeout 10m"

	// ignoreFailure makes a line of sh or PowerShell succeed. Copilot and Gemini CLI deny every tool while a pre-tool
	// hook fails, which it would do for each teammate who has not installed Lockstep.
	ignoreFailure = "; exit 0"

	startSessionTool = ".*lockstep.*start_session"
)

// hookFormat describes one file of hooks.
type hookFormat struct {
	events map[string]string // The client's name for each event that it has.
	// tools matches the tools that pre-tool must see. It is set only if the client groups its hooks.
	tools string
	// origin tells this file's hooks from those of any other file that the same client reads. See "hook --from".
	origin string

	needsVersion      bool // The file must have "version": 1.
	isUntyped         bool // A hook has no "type" key.
	hasInlineMatchers bool // A hook that is in no group can have a matcher.
	usesMilliseconds  bool
	ignoresFailures   bool // The client goes on if a hook cannot be started.
}

type hook struct {
	Type    string `json:"type,omitempty"`
	Matcher string `json:"matcher,omitempty"`
	Command string `json:"command"`
	Timeout int64  `json:"timeout"`
}

type hookGroup struct {
	Matcher string `json:"matcher,omitempty"`
	Hooks   []hook `json:"hooks"`
}

// hooksEdit returns the edit that adds Lockstep's hooks to a file, or brings them up to date.
func (p *Plan) hooksEdit(file, summary string, f hookFormat) edit {
	add := func(d settings.Document) {
		if version := (settings.Path{"version"}); f.needsVersion && d.Get(version) == nil {
			d.Set(version, 1)
		}
		for _, event := range f.supported() {
			f.register(d, event, p.program)
		}
	}
	remove := func(d document) {
		for _, event := range f.supported() {
			for _, found := range slices.Backward(f.find(d, event)) {
				switch {
				case !found.isGenerated():
					p.note("%s has a %s hook of your own that calls Lockstep, which is left as it is.", file, event)
				case found.isAloneInGroup(d):
					d.prune(found.group)
				default:
					d.prune(found.path)
				}
			}
		}
		if f.needsVersion {
			d.deleteIfAlone("version")
		}
	}
	return p.settingsEdit(file, summary, add, remove)
}

func (f hookFormat) supported() []string {
	return slices.DeleteFunc(slices.Clone(hookEvents), func(event string) bool { return f.events[event] == "" })
}

func (f hookFormat) matcher(event string) string {
	switch event {
	case preTool:
		return f.tools
	case postTool:
		return startSessionTool
	}
	return ""
}

// hookFor returns an event's hook. Its command is valid in both sh and PowerShell, since a team shares the file.
func (f hookFormat) hookFor(event, program string) hook {
	h := hook{Type: "command", Command: program + " hook " + event}
	timeout := hookTimeout
	if event == stop {
		timeout = stopTimeout
		h.Command += stopFlags
	}
	if f.origin != "" {
		h.Command += " --from " + f.origin
	}
	if !f.ignoresFailures {
		h.Command += ignoreFailure
	}
	h.Timeout = int64(timeout.Seconds())
	if f.usesMilliseconds {
		h.Timeout = timeout.Milliseconds()
	}
	if f.isUntyped {
		h.Type = ""
	}
	if f.hasInlineMatchers {
		h.Matcher = f.matcher(event)
	}
	return h
}

// register adds an event's hook. It updates one that an earlier init wrote, and leaves one that the user has extended.
func (f hookFormat) register(d settings.Document, event, program string) {
	want := f.hookFor(event, program)
	isRegistered := false
	for _, found := range slices.Backward(f.find(d, event)) {
		hasOldMatcher := f.hasOldMatcher(d, found, event)
		switch {
		case !found.isGenerated():
		case hasOldMatcher && !found.isAloneInGroup(d): // A wider matcher would also apply to the user's hooks.
			d.Delete(found.path)
			continue
		default:
			if hasOldMatcher {
				d.Set(found.group.With("matcher"), f.matcher(event))
			}
			timeout, _ := d.Get(found.path.With("timeout")).(json.Number)
			if before, _ := timeout.Int64(); found.command != want.Command && before < want.Timeout {
				d.Set(found.path.With("timeout"), want.Timeout)
			}
			d.Set(found.path.With("command"), want.Command)
		}
		isRegistered = true
	}
	list := settings.Path{"hooks", f.events[event]}
	switch {
	case isRegistered:
	case f.tools == "":
		d.Append(list, want)
	default:
		d.Append(list, hookGroup{f.matcher(event), []hook{want}})
	}
}

// hasOldMatcher reports whether a hook's group matches only the first of the tools that it must match now.
func (f hookFormat) hasOldMatcher(d settings.Document, found foundHook, event string) bool {
	matcher, _ := d.Get(found.group.With("matcher")).(string)
	return found.group != nil && strings.HasPrefix(f.matcher(event), matcher+"|")
}

// foundHook is a hook whose command calls Lockstep.
type foundHook struct {
	path    settings.Path
	group   settings.Path // It is nil if the hook is in no group.
	command string
}

// find returns the hooks in a file that call Lockstep for an event.
func (f hookFormat) find(d settings.Document, event string) (found []foundHook) {
	consider := func(path, group settings.Path) {
		command, _ := d.Get(path.With("command")).(string)
		if call := hookCall().FindStringSubmatch(command); call != nil && call[1] == event {
			found = append(found, foundHook{path, group, command})
		}
	}
	list := settings.Path{"hooks", f.events[event]}
	items, _ := d.Get(list).([]any)
	for i := range items {
		consider(list.With(i), nil)
		members, _ := d.Get(list.With(i, "hooks")).([]any)
		for j := range members {
			consider(list.With(i, "hooks", j), list.With(i))
		}
	}
	return found
}

// isGenerated reports whether init, of this release or an earlier one, could have written the hook's command.
func (h foundHook) isGenerated() bool { return generatedCommand().MatchString(h.command) }

const shellWord = `(?:'[^']*'|"[^"$]*"|\\.|[^\s'"\\;&|<>$])+`

var (
	hookCall         = lazyregexp.New(`(?i)lockstepd?(?:\.exe)?['"]? hook ([a-z-]+)`)
	generatedCommand = lazyregexp.New(`^(?:& )?` + shellWord + ` hook [a-z-]+(?: --(?:home|timeout|from) ` + shellWord + `)*(?:` + ignoreFailure + `)?$`)
)

func (h foundHook) isAloneInGroup(d settings.Document) bool {
	members, _ := d.Get(h.group.With("hooks")).([]any)
	return h.group != nil && len(members) == 1
}
