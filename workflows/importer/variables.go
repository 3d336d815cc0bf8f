package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/texts"
)

// variable is all that is known of one. That server lets the agent set any variable at any
// time; here each activity lists those that it may, so who sets and reads each is worked out.
type variable struct {
	source.Variable
	declared  bool
	tested    bool // a condition or a loop depends on it
	filled    bool // the engine puts it in a text
	routes    bool // a transition depends on it
	quoted    bool // a question shows it to a person
	mayLack   bool // a condition asks whether it is set at all
	shown     bool // a technique or a step reads it, so the agent has to see it
	byAgent   bool // a technique or an action declares that the agent sets it
	inProse   bool // only a technique's prose says so
	asked     bool // the result has a step that asks the agent for it
	byEngine  bool // an option or an action gives it a value
	automatic bool // a loop's item, or the notes folder
}

func (v *variable) hasSetter() bool { return v.byAgent || v.inProse || v.byEngine || v.automatic }

// isNeeded tells whether the agent has to give it, where a technique promises it.
func (v *variable) isNeeded() bool { return (v.tested || v.quoted) && !v.mayLack }

// isInput tells whether a session may be started with it. Inputs are also what the agent is shown.
func (v *variable) isInput() bool {
	switch {
	case v.automatic:
		return false
	case v.declared: // a number may be a count, which the agent adds to
		return v.Required || v.shown || v.Type == "number" || !v.hasSetter()
	}
	return !v.hasSetter() && !v.asked && (v.tested || v.filled)
}

// renamed gives a path the name that its variable has here.
func renamed(path string) string {
	if source.Root(path) == texts.PlanningFolder {
		return engine.NotesFolder + strings.TrimPrefix(path, texts.PlanningFolder)
	}
	return path
}

// variable returns the one that a path starts at.
func (c *converter) variable(path string) *variable {
	name := source.Root(renamed(path))
	if c.variables[name] == nil {
		c.variables[name] = &variable{Variable: source.Variable{Name: name}, automatic: name == engine.NotesFolder}
		c.order = append(c.order, c.variables[name])
	}
	return c.variables[name]
}

var types = map[string]string{"string": "string", "number": "number", "boolean": "boolean", "array": "list", "object": "context"}

// survey learns who sets and reads each variable, before any activity is converted.
func (c *converter) survey() {
	for _, declaration := range c.workflow.Variables {
		v := c.variable(declaration.Name)
		switch {
		case !source.IsPath(declaration.Name) || strings.Contains(declaration.Name, "."):
			c.Lose(declaration.Place, "%.60q cannot be a variable's name, and was left out.", declaration.Name)
			continue
		case v.declared:
			c.Lose(declaration.Place, "The variable %s is declared on line %d already. This declaration was left out.", v.Name, v.Line)
			continue
		case types[declaration.Type] == "" && declaration.Type != "":
			c.Lose(declaration.Place, "Lockstep has no type %.60q, so %s takes any value.", declaration.Type, v.Name)
		case v.automatic && declaration.Default != nil && declaration.Default.Text != "":
			c.Lose(declaration.Place, "The default of %s was left out: it is the session's notes folder.", declaration.Name)
		}
		declaration.Name = v.Name
		declaration.Type = types[declaration.Type]
		declaration.Description = c.texts.Prose(source.Text{Place: declaration.Place, Text: declaration.Description})
		v.Variable = declaration
		v.declared = true
	}
	for _, a := range c.workflow.Activities {
		for _, transition := range a.Transitions {
			for _, name := range c.test(transition.Place, transition.When).Reads() {
				c.variable(name).routes = true
			}
		}
		source.Walk(a.Steps, c.surveyControl)
	}
	for _, a := range c.workflow.Activities {
		source.Walk(a.Steps, func(s *source.Step) { c.surveyTechnique(a, s) })
	}
}

// test notes what a condition reads, and the type that it shows an undeclared variable to have.
func (c *converter) test(at source.Place, condition *source.Condition) *source.Condition {
	for _, test := range condition.Tests() {
		v := c.variable(test.Path)
		v.tested = true
		v.mayLack = v.mayLack || test.Value == "null" && test.Path == v.Name
		if v.declared {
			continue
		}
		kind := typeOfLiteral(test.Value)
		if path, counted := strings.CutSuffix(test.Path, ".length"); path != source.Root(path) {
			kind = "context"
		} else if counted {
			kind = "list"
		}
		v.Type = cmp.Or(v.Type, kind)
		v.Place = cmp.Or(v.Place, at)
	}
	return condition
}

func (c *converter) surveyControl(s *source.Step) {
	c.test(s.Place, s.When)
	for _, action := range s.Actions {
		c.test(action.Place, action.When)
		if action.Verb == "set" {
			v := c.variable(action.Target)
			v.byEngine = v.byEngine || action.Value != nil
			v.byAgent = v.byAgent || action.Value == nil
		}
	}
	if s.Checkpoint != nil {
		for _, option := range s.Checkpoint.Options {
			for _, set := range option.Sets {
				c.variable(set.Name).byEngine = true
			}
			for _, skipped := range option.Skips {
				if c.skips[skipped.Text] == nil && c.entries[skipped.Text] != nil {
					c.skips[skipped.Text] = c.flag("skip_" + skipped.Text)
					c.skips[skipped.Text].byEngine = true
				}
			}
		}
	}
	if loop := s.Loop; loop != nil {
		c.test(s.Place, source.All(loop.While, loop.Break))
		if source.IsPath(loop.Over) {
			c.test(s.Place, &source.Condition{Path: loop.Over, Value: "[]"})
		}
		if loop.Over != "" {
			c.variable(loop.Item).automatic = true
		}
	}
}

func (c *converter) surveyTechnique(a *source.Activity, s *source.Step) {
	if s.Technique.Text == "" || calledBy(s) != "" {
		return
	}
	t := c.texts.Technique(s.Technique.Text, a.Folder, a.ID)
	c.techniques[s] = t
	if t == nil {
		for _, name := range s.Outputs {
			c.variable(name).byAgent = true
		}
		return
	}
	for _, output := range t.Outputs {
		c.variable(c.landing(s, output.Name)).byAgent = true
	}
	for _, name := range slices.Concat(t.MaySet, t.Delegated) {
		if v := c.variable(c.landing(s, name)); !v.Required && (v.declared || v.tested) {
			v.inProse = true
		}
	}
	for _, name := range t.Inputs {
		c.variable(name).shown = true
	}
	for _, name := range t.Mentions {
		if !slices.ContainsFunc(t.Outputs, func(o texts.Output) bool { return o.Name == name }) {
			c.variable(name).shown = true
		}
	}
}

// landing is the variable that a technique's output goes to. Besides a step's outputs, a technique
// may let its caller name that variable: through an input that has the output's own name.
func (c *converter) landing(s *source.Step, output string) string {
	if name := s.Outputs[output]; source.IsPath(name) {
		return name
	}
	for _, input := range s.Inputs {
		if v := c.variables[input.Value.Text]; input.Name == output && v != nil && v.declared {
			return v.Name
		}
	}
	return output
}

// flag makes a boolean variable that the source does not have.
func (c *converter) flag(name string) *variable {
	name = strings.ReplaceAll(idOf(name), "-", "_")
	v := c.variable(unused(name, "_", func(name string) bool { return c.variables[name] != nil }))
	v.Type = "boolean"
	v.tested = true
	return v
}

func isSet(v *variable) *source.Condition {
	return &source.Condition{Operator: "==", Path: v.Name, Value: "true"}
}

// listUnset lists the variables that a condition depends on, and that nothing but the start can set.
func (c *converter) listUnset() {
	for _, v := range c.order {
		if v.tested && !v.hasSetter() && !v.asked && !v.Required {
			c.Lose(v.Place, "No step sets %s, which a condition reads. It keeps the value that the session starts with.", v.Name)
		}
	}
}
