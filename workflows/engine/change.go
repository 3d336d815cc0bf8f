package engine

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/feel"
)

// Claim is what an activity says about the change that it makes. The empty claim means that the change is not judged.
type Claim string

// The claims that an activity can make.
const (
	ClaimFix      Claim = "fix"
	ClaimFeature  Claim = "feature"
	ClaimRefactor Claim = "refactor"
	ClaimChange   Claim = "change" // the change is judged, but claims nothing
)

// ClaimNames lists the claims as a model writes them.
func ClaimNames() []string {
	return []string{string(ClaimFix), string(ClaimFeature), string(ClaimRefactor), string(ClaimChange)}
}

// JudgesChange reports whether any activity makes a claim about its change, so that the change is judged.
func (d *Definition) JudgesChange() bool {
	return slices.ContainsFunc(d.Activities, func(a *Activity) bool { return a.Prove != "" })
}

// Declares reports whether a variable is an input of the workflow or is set by one of its elements.
func (d *Definition) Declares(name string) bool {
	_, owned := d.Owners[name]
	return owned || slices.ContainsFunc(d.Inputs, func(input Variable) bool { return input.Name == name })
}

// ChangeSize is what the host has measured of a session's change. Expressions read it as [Change].
type ChangeSize struct {
	Files     int
	Lines     int
	CodeLines int
	Paths     []string
}

// Value returns the FEEL context {files, lines, code_lines, paths}.
func (c ChangeSize) Value() feel.Value {
	paths := make([]feel.Value, len(c.Paths))
	for i, path := range c.Paths {
		paths[i] = feel.String(path)
	}
	return Attrs{}.
		With("files", feel.Int(int64(c.Files))).
		With("lines", feel.Int(int64(c.Lines))).
		With("code_lines", feel.Int(int64(c.CodeLines))).
		With("paths", feel.List(paths...)).
		Value()
}

// WithChange returns the event with a value for the variable [Change], which is usually a [ChangeSize.Value].
// A machine reads it from a [CommandResult] that ends an activity, and from [CaseStarted] and [ChangeShared].
func (e Event) WithChange(change feel.Value) Event {
	e.Attrs = slices.Clip(e.Attrs).With(Change, change)
	return e
}

// Change returns the event's value for the variable [Change], and whether it has one.
func (e Event) Change() (feel.Value, bool) {
	change := e.Attrs.Get(Change)
	return change, change.Kind() == feel.KindContext
}

// EndsActivity reports whether the event ends an activity of the agent's, with or without an error.
// The wait may be nil.
func (e Event) EndsActivity(wait *Wait) bool {
	return e.Type == CommandResult && wait != nil && wait.Kind == WaitActivity
}
