// Package enforcement holds the seven layers that every call passes, as
// functions of the call and the [Case].
//
//	Layer 1, seals:       is the session, or the handle, the one that we made?
//	Layer 2, gate:        has the person answered?
//	Evidence:             outputs, edit scopes, checks and approvals
//	Layer 3, transitions: is the agent where it says it is?
//	Layer 4, conditions:  is its reason for going there true?
//	Layer 5, steps:       does it account for each step?
//	Layer 6, activities:  does its history agree with ours?
//	Layer 7, trace:       record all of it, and hand back proof
//
// Layers 1 and 2 and the evidence refuse a call; layers 3 to 6 warn, and in
// strict mode refuse. Nothing in this package stores anything or reads a clock.
// What needs the disk is gathered by package workspace and handed in.
//
// A program that embeds Lockstep is promised [Refusal] and [Finding]. docs/tools.md lists each code with its layer.
package enforcement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/trace"
)

// Refuse makes a refusal.
func (c Code) Refuse(format string, args ...any) *Refusal {
	return &Refusal{Code: c.Name, Message: fmt.Sprintf(format, args...)}
}

// Warn makes a warning.
func (c Code) Warn(format string, args ...any) trace.Warning {
	return trace.Warning{Code: c.Name, Layer: c.Layer, Message: fmt.Sprintf(format, args...)}
}

// Unknown refuses a name, and offers those near it.
func Unknown(what, name string, known []string, advice string) *Refusal {
	refusal := NotFound.Refuse("There is no %s %s.%s %s", what, quote(name), near.Hint(name, known), advice)
	refusal.Message, refusal.Near = strings.TrimSpace(refusal.Message), near.Names(name, known)
	return refusal
}

// Strict turns the first warning that strict mode does not let through into a refusal under its own code.
func Strict(warnings []trace.Warning) error {
	i := slices.IndexFunc(warnings, func(w trace.Warning) bool { return w.Layer != 7 && w.Code != VersionDrift.Name })
	if i < 0 {
		return nil
	}
	return &Refusal{Code: warnings[i].Code,
		Message: warnings[i].Message + " Strict mode refuses such a call: put it right, and call again with the same handle."}
}

// Clip shortens text to at most limit bytes, on a character's boundary.
func Clip(text string, limit int) string { return clip.Text(text, limit) }

// quote shows the agent's own text in a message.
func quote(text string) string { return fmt.Sprintf("%q", Clip(text, 80)) }
