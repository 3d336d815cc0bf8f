// Package workflows reads, validates and runs workflows in BPMN, CMMN or Lockstep's YAML.
//
// [ReadBundle] gathers a model with the files that it uses, [Load] compiles it, and
// [Workflow.Start] and [State.Advance] run it. The engine is pure: it must never do I/O,
// read a clock or change a state, so the same events always give the same rows. It takes
// its caller's word for all that it is told. For checks, edit scopes, connectors, agents
// and a signed record, run the workflow through package session.
package workflows

import (
	"io/fs"

	core "github.com/lockstep/lockstep/internal/workflows"
	"github.com/lockstep/lockstep/internal/workflows/engine"
)

// Bundle is a model and the files that it uses. Their text is UTF-8 with LF line ends.
type Bundle struct {
	// Main is the model's name among the files.
	Main string `json:"main"`
	// Files holds each text by its slash-separated path from the model's folder.
	Files map[string]string `json:"files"`
}

// ReadBundle reads the model of that name in a folder, with its techniques and
// resources, the decisions that it uses, and the workflows near it that it calls.
func ReadBundle(folder fs.FS, name string) (Bundle, error) {
	bundle, err := core.ReadBundle(folder, name)
	return Bundle(bundle), err
}

// Digest is the SHA-256 of the bundle, in hex, as a record pins it.
func (b Bundle) Digest() string { return core.Bundle(b).Digest() }

type (
	// Problem is a fault in a model, found before it runs. Its fields are File,
	// Line, Column (0 where it is not known), Element, Severity, Code and Message.
	Problem = engine.Problem
	// Severity tells a problem that keeps a model from running from one that does not.
	Severity = engine.Severity
	// Problems is a slice of [Problem]. Its method Err gives those that keep the model from running, as an error, or nil.
	Problems = core.Problems
)

// The severities of a problem.
const (
	Error   = engine.Error
	Warning = engine.Warning
)

// Validate returns all of a bundle's problems, with those that take a search, such
// as deadlocks. The bundle's model may also be a DMN file, or an agent spec.
func Validate(bundle Bundle) Problems { return core.Validate(core.Bundle(bundle)) }

// Workflow is a compiled model. It is safe for concurrent use.
type Workflow struct{ compiled *core.Workflow }

// Load compiles the bundle's workflow of that id or, for "", the first that can run.
// When the model is at fault, the error is [Problems].
func Load(bundle Bundle, id string) (*Workflow, error) {
	compiled, err := core.Load(core.Bundle(bundle), id)
	if err != nil {
		return nil, err
	}
	return &Workflow{compiled}, nil
}

// ID is the name by which the workflow is started and called.
func (w *Workflow) ID() string { return w.compiled.ID() }
