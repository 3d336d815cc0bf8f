package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/techniques"
)

// variable is what is known about one variable. workflow-server lets the agent set any variable at
// any time. In Lockstep each activity lists those that it may set, so the importer works out who
// sets and reads each.
type variable struct {
	source.Variable
	declared       bool
	isTested       bool // a condition or a loop depends on it
	isInterpolated bool // the engine puts it in a text
	affectsRoute   bool // a transition depends on it
	inQuestion     bool // a question shows it to a person
	mayBeUnset     bool // a condition asks whether it is set at all
	shownToAgent   bool // a technique or a step reads it, so the agent has to see it
	setByAgent     bool // a technique or an action declares that the agent sets it
	setInProse     bool // only a technique's prose says so
	askedOfAgent   bool // the result has a step that asks the agent for it
	setByEngine    bool // an option or an action gives it a value
	automatic      bool // a loop's item, or the notes folder
}

func (v *variable) hasSetter() bool {
	return v.setByAgent || v.setInProse || v.setByEngine || v.automatic
}

// isNeeded reports whether the agent must supply the variable when a technique declares it as an
// output.
func (v *variable) isNeeded() bool { return (v.isTested || v.inQuestion) && !v.mayBeUnset }

// isInput reports whether a session may be started with the variable. Inputs are also what the
// agent is shown.
func (v *variable) isInput() bool {
	switch {
	case v.automatic:
		return false
	case v.declared: // a number may be a count, which the agent adds to
		return v.Required || v.shownToAgent || v.Type == "number" || !v.hasSetter()
	}
	return !v.hasSetter() && !v.askedOfAgent && (v.isTested || v.isInterpolated)
}

// lockstepPath returns a path with Lockstep's name for its variable, which differs only for the
// notes folder.
func lockstepPath(path string) string {
	if source.Root(path) == techniques.PlanningFolder {
		return engine.NotesFolder + strings.TrimPrefix(path, techniques.PlanningFolder)
	}
	return path
}

// variable returns the variable that a path starts at, and creates it on first use.
func (c *converter) variable(path string) *variable {
	name := source.Root(lockstepPath(path))
	if c.variables[name] == nil {
		c.variables[name] = &variable{Variable: source.Variable{Name: name}, automatic: name == engine.NotesFolder}
		c.order = append(c.order, c.variables[name])
	}
	return c.variables[name]
}

// typeNames maps the source's types to Lockstep's.
var typeNames = map[string]string{"string": "string", "number": "number", "boolean": "boolean", "array": "list", "object": "context"}

// analyseVariables works out who sets and reads each variable, before any activity is converted.
func (c *converter) analyseVariables() {
	for _, declaration := range c.workflow.Variables {
		v := c.variable(declaration.Name)
		switch {
		case !source.IsPath(declaration.Name) || strings.Contains(declaration.Name, "."):
			c.AddLoss(declaration.Place, "%.60q cannot be a variable's name, and was left out.", declaration.Name)
			continue
		case v.declared:
			c.AddLoss(declaration.Place, "The variable %s is declared on line %d already. This declaration was left out.", v.Name, v.Line)
			continue
		case typeNames[declaration.Type] == "" && declaration.Type != "":
			c.AddLoss(declaration.Place, "Lockstep has no type %.60q, so %s takes any value.", declaration.Type, v.Name)
		case v.automatic && declaration.Default != nil && declaration.Default.Text != "":
			c.AddLoss(declaration.Place, "The default of %s was left out: it is the session's notes folder.", declaration.Name)
		}
		declaration.Name = v.Name
		declaration.Type = typeNames[declaration.Type]
		declaration.Description = c.markdown.Prose(source.Text{Place: declaration.Place, Text: declaration.Description})
		v.Variable = declaration
		v.declared = true
	}
	for _, a := range c.workflow.Activities {
		for _, transition := range a.Transitions {
			for _, name := range c.analyseCondition(transition.Place, transition.When).Reads() {
				c.variable(name).affectsRoute = true
			}
		}
		source.Walk(a.Steps, c.analyseControl)
	}
	for _, a := range c.workflow.Activities {
		source.Walk(a.Steps, func(s *source.Step) { c.analyseTechnique(a, s) })
	}
}

// analyseCondition marks the variables that a condition reads, and infers the types of the
// undeclared ones. It returns the condition.
func (c *converter) analyseCondition(at source.Place, condition *source.Condition) *source.Condition {
	for _, test := range condition.Tests() {
		v := c.variable(test.Path)
		v.isTested = true
		v.mayBeUnset = v.mayBeUnset || test.Value == "null" && test.Path == v.Name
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

// analyseControl marks the variables that a step's conditions, actions, options and loop read or
// set.
func (c *converter) analyseControl(s *source.Step) {
	c.analyseCondition(s.Place, s.When)
	for _, action := range s.Actions {
		c.analyseCondition(action.Place, action.When)
		if action.Verb == "set" {
			v := c.variable(action.Target)
			v.setByEngine = v.setByEngine || action.Value != nil
			v.setByAgent = v.setByAgent || action.Value == nil
		}
	}
	if s.Checkpoint != nil {
		for _, option := range s.Checkpoint.Options {
			for _, set := range option.Sets {
				c.variable(set.Name).setByEngine = true
			}
			for _, skipped := range option.Skips {
				if c.skips[skipped.Text] == nil && c.entries[skipped.Text] != nil {
					c.skips[skipped.Text] = c.newFlag("skip_" + skipped.Text)
					c.skips[skipped.Text].setByEngine = true
				}
			}
		}
	}
	if loop := s.Loop; loop != nil {
		c.analyseCondition(s.Place, source.All(loop.While, loop.Break))
		if source.IsPath(loop.Over) {
			c.analyseCondition(s.Place, &source.Condition{Path: loop.Over, Value: "[]"})
		}
		if loop.Over != "" {
			c.variable(loop.Item).automatic = true
		}
	}
}

// analyseTechnique loads a step's technique, and marks the variables that it reads or sets.
func (c *converter) analyseTechnique(a *source.Activity, s *source.Step) {
	if s.Technique.Text == "" || calledBy(s) != "" {
		return
	}
	t := c.markdown.Technique(s.Technique.Text, a.Folder, a.ID)
	c.techniques[s] = t
	if t == nil {
		for _, name := range s.Outputs {
			c.variable(name).setByAgent = true
		}
		return
	}
	for _, output := range t.Outputs {
		c.variable(c.outputVariable(s, output.Name)).setByAgent = true
	}
	for _, name := range slices.Concat(t.MaySet, t.Delegated) {
		if v := c.variable(c.outputVariable(s, name)); !v.Required && (v.declared || v.isTested) {
			v.setInProse = true
		}
	}
	for _, name := range t.Inputs {
		c.variable(name).shownToAgent = true
	}
	for _, name := range t.Mentions {
		if !slices.ContainsFunc(t.Outputs, func(o techniques.Output) bool { return o.Name == name }) {
			c.variable(name).shownToAgent = true
		}
	}
}

// outputVariable returns the variable that a technique's output is stored in. The step may name it
// under outputs, or through an input that has the output's name.
func (c *converter) outputVariable(s *source.Step, output string) string {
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

// newFlag creates a boolean variable that the source does not have, with an unused name.
func (c *converter) newFlag(name string) *variable {
	name = strings.ReplaceAll(toID(name), "-", "_")
	v := c.variable(uniqueName(name, "_", func(name string) bool { return c.variables[name] != nil }))
	v.Type = "boolean"
	v.isTested = true
	return v
}

// isTrue returns the condition that v is true.
func isTrue(v *variable) *source.Condition {
	return &source.Condition{Operator: "==", Path: v.Name, Value: "true"}
}

// reportUnsetVariables reports a loss for each variable that a condition reads and that only the
// session's start can set.
func (c *converter) reportUnsetVariables() {
	for _, v := range c.order {
		if v.isTested && !v.hasSetter() && !v.askedOfAgent && !v.Required {
			c.AddLoss(v.Place, "No step sets %s, which a condition reads. It keeps the value that the session starts with.", v.Name)
		}
	}
}
