package engine

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/feel"
)

// Variables that the engine provides. A workflow's own variable of the same name hides one.
const (
	NotesFolder = "notes_folder" // where the agent keeps its artifacts
	CaughtError = "error"        // {code, message} of the error that was caught last
	Change      = "change"       // what the host measured when an activity last ended: see [ChangeSize]
)

// Definition is what a workflow declares, in any notation. It is never modified after it is read.
type Definition struct {
	ID          string
	Title       string
	Description string
	Version     string
	Strict      bool
	Rules       []string
	Inputs      []Variable
	// Activities holds the agent's activities and the checkpoints, in the model's order, followed
	// by those of called workflows. An id may therefore appear twice: use [Wait.Activity] to find
	// the activity of a wait.
	Activities []*Activity
	// Connectors holds the tasks that the host carries out, in called workflows too.
	Connectors []*Connector
	// Owners maps each declared variable to an element that sets it, in called workflows too.
	Owners map[string]string
	// Elements holds the elements of this workflow, without those of called workflows, in the
	// model's order.
	Elements []Element
	// Conditions holds every condition that steers the workflow, or one that it calls.
	Conditions []Guard
	// Undeclared holds the variables that the workflow reads and that nothing declares. A
	// variable's Type is set if the way it is used implies one.
	Undeclared []Variable
	// ReadsChange is true if an expression reads an entry of [Change] and no variable of the
	// workflow hides that name.
	ReadsChange bool
}

// NeedsEvidence reports whether the workflow depends on the workspace, through a check, an edit
// scope, a claim or the measured change.
func (d *Definition) NeedsEvidence() bool {
	return d.ReadsChange || d.JudgesChange() ||
		slices.ContainsFunc(d.Activities, func(a *Activity) bool { return len(a.Checks) > 0 || a.Scope != nil })
}

// Element is a part of a model that a case can pass through. A case has passed it when a derived
// row names it or, for a flow, lists it under "flows".
type Element struct {
	ID   string `json:"id"`
	Kind string `json:"kind"` // the notation's own word, such as "userTask"
	Name string `json:"name,omitempty"`
	Line int    `json:"line"`
	Flow bool   `json:"flow,omitempty"`
}

// Variable is a declared input or output.
type Variable struct {
	Name        string
	Type        string // a FEEL kind, or "" for any
	Values      []string
	Required    bool
	Default     *feel.Expression
	Description string
}

// Activity is a piece of the agent's work, or a checkpoint.
type Activity struct {
	ID           string
	Name         string
	Instructions Template
	Rules        []string
	Steps        []StepDefinition
	Outputs      []Variable
	Checks       []Check
	Prove        Claim // "" if the change is not judged
	Scope        *Scope
	Resources    []string
	Checkpoint   *Checkpoint // nil for the agent's work
	Transitions  []Transition
}

// StepDefinition is one step of an activity. The engine leaves the step out if When is false.
type StepDefinition struct {
	ID        string
	Text      Template
	Technique string
	When      *feel.Expression
}

// Check names a command of the workspace, and what is expected of it.
type Check struct {
	Name       string
	ExpectFail bool
	Match      string // a regular expression that the output must hold
	Result     string // if set, this variable gets the verdict, and a failure does not block
	Optional   bool   // the workspace need not define the command
}

// Scope limits the files that an activity may change.
type Scope struct {
	Limited bool // the model has an allow list; if that is empty, nothing may change
	Allow   []string
	Deny    []string
}

// Checkpoint is a question for a person.
type Checkpoint struct {
	Variable      string // gets the option's id
	Comment       string // gets the free text
	When          *feel.Expression
	Assurance     Assurance // the weakest level that is accepted
	Approver      string
	Default       string
	AutoAdvanceMs int64
	Options       []OptionDefinition
}

// OptionDefinition is a possible answer to a checkpoint, with the variables that it sets.
type OptionDefinition struct {
	ID    string
	Label Template
	Sets  []Assignment
	// Waives is the code of a finding that this answer accepts in advance, or "".
	Waives string
}

// NoFailingTest is the code of the one finding that an option may waive. The others are about edits, which a person has to see first.
const NoFailingTest = "NO_FAILING_TEST"

// Assignment sets a variable to the value of an expression.
type Assignment struct {
	Name  string
	Value *feel.Expression
}

// Assurance says where an answer came from.
type Assurance string

// The levels of assurance, weakest first.
const (
	Auto       Assurance = "auto"
	Relayed    Assurance = "relayed"
	Elicited   Assurance = "elicited"
	Identified Assurance = "identified"
)

// Transition is a path from an activity to the next activity, checkpoint or end.
type Transition struct {
	To      string
	Guards  []Guard  // the conditions along the path
	Default bool     // the path takes a default flow
	Via     []string // the elements that it passes
	Joins   bool     // a sentry on the path also waits for other events
}

// Guard is the condition of one flow.
type Guard struct {
	ElementID  string
	Text       string
	Expression *feel.Expression
}

// Condition returns all of the transition's guards as one FEEL expression.
func (t Transition) Condition() string {
	if len(t.Guards) == 1 {
		return t.Guards[0].Text
	}
	texts := make([]string, len(t.Guards))
	for i, guard := range t.Guards {
		texts[i] = "(" + guard.Text + ")"
	}
	return strings.Join(texts, " and ")
}

// Template is text with {{ expressions }} in it.
type Template []TemplatePart

// TemplatePart is literal text, or an expression with its source.
type TemplatePart struct {
	Text       string
	Expression *feel.Expression
}

// Dynamic reports whether the template holds an expression, so that its text depends on the case.
func (t Template) Dynamic() bool {
	return len(t) > 1 || len(t) == 1 && t[0].Expression != nil
}

// Fill returns the text with each expression replaced by its value, and a null by nothing. Braces
// inside a value are not expanded again.
func (t Template) Fill(env feel.Env) (string, error) {
	if len(t) == 1 && t[0].Expression == nil {
		return t[0].Text, nil
	}
	var text strings.Builder
	for _, part := range t {
		if part.Expression == nil {
			text.WriteString(part.Text)
			continue
		}
		result, err := part.Expression.Eval(env)
		if err != nil {
			return "", err
		}
		if result.Value.Kind() != feel.KindNull {
			text.WriteString(result.Value.Text())
		}
	}
	return strings.TrimSpace(text.String()), nil
}
