package source

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/yamltree"
)

// activity reads one activity. The folder is that of the workflow that it was written for.
func (r *reader) activity(file string, value *yamltree.Node, folder string) *Activity {
	f := r.open(file, value, "an activity")
	defer f.close()
	f.find("$schema")
	name := path.Base(file)
	a := &Activity{Place: f.Place, Folder: folder, Prefix: cmp.Or(f.str("artifactPrefix"), strings.TrimSuffix(name, strings.TrimLeft(name, "0123456789"))),
		ID: f.require("id"), Version: f.str("version"), Name: f.str("name"), Description: f.text("description"), Optional: f.is("required", false),
		Outcomes: f.texts("outcome"), Rules: r.rules(f, folder), Techniques: f.texts("techniques"), Steps: r.steps(f, folder)}
	for _, item := range f.list("decisions") {
		a.Transitions = append(a.Transitions, r.decision(r.open(file, item, "a decision"))...)
	}
	for _, item := range f.list("transitions") {
		t := r.open(file, item, "a transition")
		a.Transitions = append(a.Transitions, Transition{Place: t.Place, To: t.require("to"), When: r.condition(t, "condition"), Default: t.is("isDefault", true)})
		t.close()
	}
	for _, item := range f.list("triggers") {
		t := r.open(file, item, "a trigger")
		a.Triggers = append(a.Triggers, Trigger{Place: t.Place, Workflow: t.require("workflow"), Description: t.text("description"), Context: t.texts("passContext")})
		t.close()
	}
	return a
}

// decision returns the branches of a decision as transitions.
func (r *reader) decision(f *fields) (transitions []Transition) {
	defer f.close()
	id := f.str("id")
	f.find("name")
	for _, item := range f.list("branches") {
		b := r.open(f.File, item, "a branch")
		name := cmp.Or(b.str("id"), b.str("label"))
		t := Transition{Place: b.Place, To: b.str("transitionTo"), When: r.condition(b, "condition"), Default: b.is("isDefault", true)}
		b.find("label")
		if t.To != "" {
			transitions = append(transitions, t)
		} else if t.When != nil {
			r.AddLoss(b.Place, "The branch %s of the decision %s has no transitionTo, so it was left out: the activity's transitions decide.", name, id)
		}
		b.close()
	}
	return transitions
}

// steps reads the steps of an activity or a loop.
func (r *reader) steps(owner *fields, folder string) (steps []*Step) {
	for _, item := range owner.list("steps") {
		f := r.open(owner.File, item, "a step")
		s := &Step{Place: f.Place, ID: f.str("id"), Optional: f.is("required", false), When: r.condition(f, "condition")}
		switch kind := f.str("kind"); kind {
		case "checkpoint":
			r.checkpoint(f, s, folder)
		case "loop":
			r.loop(f, s, folder)
		case "technique", "action", "":
			r.techniqueAndActions(f, s)
		default:
			r.AddLoss(f.Place, "The step %s is of the kind %.60q, which Lockstep does not know. The agent is given only its name.", s.ID, kind)
		}
		if when := f.text("when"); when.Text != "" {
			if condition, ok := ParseWhen(when.Text); ok {
				s.When = All(s.When, condition)
			} else {
				s.ProseCondition = when
			}
		}
		if s.ID == "" {
			f.require("id")
		}
		f.close()
		steps = append(steps, s)
	}
	return steps
}

// techniqueAndActions reads the technique and the actions of a step into s.
func (r *reader) techniqueAndActions(f *fields, s *Step) {
	if value := f.get("technique"); value != nil && value.Kind == yamltree.Mapping {
		t := r.open(f.File, value, "a technique")
		s.Technique = Text{Place: t.Place, Text: t.require("name")}
		s.Inputs = t.bindings("inputs")
		s.Outputs = map[string]string{}
		for _, output := range t.bindings("outputs") {
			s.Outputs[output.Name] = t.textOf(output.Value).Text
		}
		t.close()
	} else {
		s.Technique = f.text("technique")
	}
	s.ID = cmp.Or(s.ID, s.Technique.Text[strings.LastIndexAny(s.Technique.Text, ":/")+1:])
	for _, item := range f.list("actions") {
		a := r.open(f.File, item, "an action")
		action := Action{
			Place:       a.Place,
			Verb:        a.require("action"),
			Target:      a.str("target"),
			Message:     a.text("message"),
			Description: a.text("description"),
			Value:       a.find("value"),
			When:        r.condition(a, "condition"),
		}
		if action.Verb == "set" {
			a.require("target")
		}
		s.Actions = append(s.Actions, action)
		a.close()
	}
}

// checkpoint reads a checkpoint step into s, from the step itself or from the fragment that it
// refers to.
func (r *reader) checkpoint(f *fields, s *Step, folder string) {
	if ref := f.text("ref"); ref.Text != "" {
		fragments, name := r.fragment("checkpoints", ref, folder)
		if fragments == nil {
			s.Checkpoint = &Checkpoint{Message: Text{ref.Place, "Go on? The question " + ref.Text + " belongs here, and was not imported."}}
			return
		}
		f = r.open(fragments.File, fragments.get(name), "a checkpoint")
		defer f.close()
		s.When = All(s.When, r.condition(f, "condition"))
	}
	f.require("message")
	c := &Checkpoint{Message: f.text("message"), Default: f.str("defaultOption"), AutoAdvanceMs: f.count("autoAdvanceMs")}
	for _, item := range f.list("options") {
		option := r.option(r.open(f.File, item, "an option"))
		if slices.ContainsFunc(c.Options, func(o Option) bool { return o.ID == option.ID }) {
			r.AddError(option.Place, "Another option has the id %s too. Rename one.", option.ID)
		}
		c.Options = append(c.Options, option)
	}
	if c.Default != "" && !slices.ContainsFunc(c.Options, func(o Option) bool { return o.ID == c.Default }) {
		r.AddLoss(f.text("defaultOption").Place, "The default %.60q is not an option, and was left out.", c.Default)
		c.Default = ""
	}
	if c.Default == "" && c.AutoAdvanceMs > 0 {
		r.AddLoss(f.text("autoAdvanceMs").Place, "The timer has no option to take, and was left out.")
		c.AutoAdvanceMs = 0
	}
	if f.is("blocking", false) && c.AutoAdvanceMs == 0 {
		r.AddLoss(f.text("blocking").Place, "The checkpoint %s has no timer, so it waits for an answer although it is not blocking.", s.ID)
	}
	s.Checkpoint = c
}

func (r *reader) option(f *fields) Option {
	defer f.close()
	option := Option{Place: f.Place, ID: f.require("id"), Label: f.str("label"), Description: f.text("description")}
	if value := f.get("effect"); value != nil {
		effect := r.open(f.File, value, "an effect")
		option.Sets = effect.bindings("setVariable")
		option.To = effect.text("transitionTo")
		option.Skips = effect.texts("skipActivities")
		effect.close()
	}
	return option
}

// loop reads a loop step into s.
func (r *reader) loop(f *fields, s *Step, folder string) {
	l := &Loop{Name: f.str("name"), Max: f.count("maxIterations"), Break: r.condition(f, "breakCondition"), Steps: r.steps(f, folder)}
	switch kind := f.require("loopType"); kind {
	case "forEach":
		l.Item = cmp.Or(f.str("variable"), "item")
		l.Over = strings.Trim(f.require("over"), "{}")
	case "while", "doWhile":
		l.AtLeastOnce = kind == "doWhile"
		l.While = r.condition(f, "continueWhile")
		// On these loops, condition is the test for another round. On other steps it decides whether they run.
		if l.While == nil {
			l.While = s.When
			s.When = nil
		}
		if l.While == nil && l.Break == nil && l.Max == 0 {
			r.AddError(f.Place, "Nothing ends this loop. Give it a condition or maxIterations.")
		}
	case "":
	default:
		r.AddError(f.text("loopType").Place, "loopType is forEach, while or doWhile, not %.60q.", kind)
	}
	s.Loop = l
}
