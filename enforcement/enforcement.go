// Package enforcement decides whether an agent's call is accepted. Every call
// passes seven layers, each a pure function of the call and the session's state,
// which is a [Session]. Start reading at session.go, and then follow the layers:
//
//	layer1_seals.go        Did this server issue the handle, and is it still unused?
//	layer2_gate.go         Has the person answered the open checkpoint?
//	evidence_*.go          Are the outputs, edits, checks and findings acceptable?
//	layer3_transitions.go  Is the agent where it says it is?
//	layer4_conditions.go   Is its reason for going there true?
//	layer5_steps.go        Does it account for each step?
//	layer6_activities.go   Does its account of the session agree with the record?
//	layer7_trace.go        Record the call, and issue a trace token.
//
// Layers 1 and 2 and the evidence rules refuse a call. Layers 3 to 6 warn, and
// refuse only in strict mode. This package must never store anything, read a
// clock or run a process. The packages under workspace gather the evidence that
// needs the disk, and package session passes it in.
//
// Only [Refusal] and [Finding] are part of the promised API. docs/reference/tools.md lists each code with its layer.
package enforcement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/trace"
)

// Refuse returns a refusal with this code and a formatted message.
func (c Code) Refuse(format string, args ...any) *Refusal {
	return &Refusal{Code: c.Name, Message: fmt.Sprintf(format, args...)}
}

// Warn returns a warning with this code and a formatted message.
func (c Code) Warn(format string, args ...any) trace.Warning {
	return trace.Warning{Code: c.Name, Layer: c.Layer, Message: fmt.Sprintf(format, args...)}
}

// RefuseUnknown returns the refusal for a name that does not exist, and suggests similar known names. The
// argument what is the kind of thing that was named, such as "workflow".
func RefuseUnknown(what, name string, known []string, advice string) *Refusal {
	refusal := NotFound.Refuse("There is no %s %s.%s %s", what, quote(name), suggest.Hint(name, known), advice)
	refusal.Message = strings.TrimSpace(refusal.Message)
	refusal.Near = suggest.Similar(name, known)
	return refusal
}

// ApplyStrictMode applies strict mode: it returns the first warning as a refusal with the same code, or nil.
// Layer 7's warnings and VERSION_DRIFT never refuse a call.
func ApplyStrictMode(warnings []trace.Warning) error {
	i := slices.IndexFunc(warnings, func(w trace.Warning) bool { return w.Layer != 7 && w.Code != VersionDrift.Name })
	if i < 0 {
		return nil
	}
	return &Refusal{Code: warnings[i].Code,
		Message: warnings[i].Message + " Strict mode refuses such a call: correct it, and call again with the same handle."}
}

// quote shortens and quotes text from the agent, for use in a message.
func quote(text string) string { return fmt.Sprintf("%q", clip.Text(text, 80)) }
