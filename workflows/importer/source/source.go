// Package source reads a workflow of m2ux/workflow-server from its YAML files. It translates
// nothing and ignores nothing: a key that it does not know goes into the [Report].
//
// Start with [Read]. source.go defines the result's types, and fields.go reads one mapping.
//
// This package is not part of the promised API.
package source

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/textio"
	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// Terminal stands for the end of the workflow where an activity's id is expected.
const Terminal = "__terminal__"

// Place is a line of a file, by its path from the folder that holds the workflows.
type Place struct {
	File string
	Line int
}

// Note is a message about a place.
type Note struct {
	Place
	Message string
}

// Report collects what could not be carried over, and the errors that prevent a workflow from being
// read at all.
type Report struct{ Losses, Errors []Note }

// AddLoss records something that the result lacks, or does in another way.
func (r *Report) AddLoss(at Place, format string, args ...any) {
	r.Losses = append(r.Losses, Note{at, fmt.Sprintf(format, args...)})
}

// AddError records a mistake that the author must fix before the import.
func (r *Report) AddError(at Place, format string, args ...any) {
	r.Errors = append(r.Errors, Note{at, fmt.Sprintf(format, args...)})
}

// Sorted sorts notes by place, and removes duplicates.
func Sorted(notes []Note) []Note {
	slices.SortFunc(notes, func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(notes)
}

// Text is prose or a reference, with its place.
type Text struct {
	Place
	Text string
}

// Workflow is workflow.yaml with its activities, of which the initial one is first.
type Workflow struct {
	Place
	Folder, ID, Version, Title, Author string
	ActivitiesFolder                   string
	Description                        Text
	Tags, Rules, Techniques            []Text
	Variables                          []Variable
	Activities                         []*Activity
}

// Variable is a declared variable. Default is nil if it has none.
type Variable struct {
	Place
	Name, Type, Description string
	Required                bool
	Default                 *yamltree.Node
}

// Activity is one file of activities/.
type Activity struct {
	Place
	// Folder is that of the workflow that it was written for, and Prefix the number that its file's name starts with.
	Folder, Prefix              string
	ID, Version, Name           string
	Description                 Text
	Optional                    bool
	Outcomes, Rules, Techniques []Text
	Steps                       []*Step
	// Transitions start with the branches of decisions.
	Transitions []Transition
	Triggers    []Trigger
}

// Step is an entry of steps. A checkpoint and a loop have that field; any other has a technique, actions or both.
type Step struct {
	Place
	ID       string
	Optional bool
	// When is the condition under which the step runs. ProseCondition is a `when` that is not an
	// expression, and applies too.
	When           *Condition
	ProseCondition Text
	Technique      Text
	Inputs         []Binding
	Outputs        map[string]string
	Actions        []Action
	Checkpoint     *Checkpoint
	Loop           *Loop
}

// Binding is a name with its value.
type Binding struct {
	Place
	Name  string
	Value *yamltree.Node
}

// Action is an entry of actions. Value is nil if it has none.
type Action struct {
	Place
	Verb, Target         string
	Message, Description Text
	Value                *yamltree.Node
	When                 *Condition
}

// Checkpoint is a question for a person.
type Checkpoint struct {
	Message       Text
	Options       []Option
	Default       string
	AutoAdvanceMs int
}

// Option is an answer, with its effect.
type Option struct {
	Place
	ID, Label   string
	Description Text
	Sets        []Binding
	To          Text
	Skips       []Text
}

// Loop is a loop step. Over is set if it iterates over a list.
type Loop struct {
	Name, Item, Over string
	While, Break     *Condition
	AtLeastOnce      bool
	Max              int
	Steps            []*Step
}

// Transition leads from an activity to the activity To, if When holds.
type Transition struct {
	Place
	To      string
	When    *Condition
	Default bool
}

// Trigger is a workflow that an activity may start.
type Trigger struct {
	Place
	Workflow    string
	Description Text
	Context     []Text
}

// Walk visits steps in order, those in loops too.
func Walk(steps []*Step, visit func(*Step)) {
	for _, step := range steps {
		visit(step)
		if step.Loop != nil {
			Walk(step.Loop.Steps, visit)
		}
	}
}

// IsFile reports whether there is a regular file of that name. Opening a pipe would wait forever.
func IsFile(library fs.FS, name string) bool {
	info, err := fs.Stat(library, name)
	return err == nil && filekind.IsFile(info)
}

// ReadFile returns a file's text as UTF-8 with LF line ends, or reports why it cannot.
func ReadFile(library fs.FS, name string, report *Report) (string, bool) {
	data, err := readLimited(library, name)
	if err != nil {
		report.AddError(Place{name, 1}, "The file cannot be read: %v.", err)
		return "", false
	}
	if len(data) > yamlform.MaxBytes {
		report.AddError(Place{name, 1}, "The file is larger than %d MiB. Split it.", yamlform.MaxBytes>>20)
		return "", false
	}
	text, err := textio.Decode(data)
	if invalid, ok := errors.AsType[*textio.EncodingError](err); ok {
		report.AddError(Place{name, invalid.Line}, "%s", invalid.Sentence())
	}
	return string(text), err == nil
}

// readLimited reads a file up to one byte beyond the size limit.
func readLimited(library fs.FS, name string) ([]byte, error) {
	file, err := library.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, yamlform.MaxBytes+1))
}
