package source

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/yamltree"
)

func (r *reader) activity(file string, value *yamltree.Node, folder string) *Activity {
	f := r.open(file, value, "an activity")
	defer f.close()
	f.find("$schema")
	name := path.Base(file)
	a := &Activity{Place: f.Place, Folder: folder, Prefix: cmp.Or(f.word("artifactPrefix"), strings.TrimSuffix(name, strings.TrimLeft(name, "0123456789"))),
		ID: f.need("id"), Version: f.word("version"), Name: f.word("name"), Description: f.text("description"), Optional: f.is("required", false),
		Outcomes: f.texts("outcome"), Rules: r.rules(f, folder), Techniques: f.texts("techniques"), Steps: r.steps(f, folder)}
	for _, item := range f.list("decisions") {
		a.Transitions = append(a.Transitions, r.decision(r.open(file, item, "a decision"))...)
	}
	for _, item := range f.list("transitions") {
		t := r.open(file, item, "a transition")
		a.Transitions = append(a.Transitions, Transition{t.Place, t.need("to"), r.condition(t, "condition"), t.is("isDefault", true)})
		t.close()
	}
	for _, item := range f.list("triggers") {
		t := r.open(file, item, "a trigger")
		a.Triggers = append(a.Triggers, Trigger{t.Place, t.need("workflow"), t.text("description"), t.texts("passContext")})
		t.close()
	}
	return a
}

func (r *reader) decision(f *fields) (transitions []Transition) {
	defer f.close()
	id := f.word("id")
	f.find("name")
	for _, item := range f.list("branches") {
		b := r.open(f.File, item, "a branch")
		name := cmp.Or(b.word("id"), b.word("label"))
		t := Transition{b.Place, b.word("transitionTo"), r.condition(b, "condition"), b.is("isDefault", true)}
		b.find("label")
		if t.To != "" {
			transitions = append(transitions, t)
		} else if t.When != nil {
			r.Lose(b.Place, "The branch %s of the decision %s has no transitionTo, so it was left out: the activity's transitions decide.", name, id)
		}
		b.close()
	}
	return transitions
}

func (r *reader) steps(owner *fields, folder string) (steps []*Step) {
	for _, item := range owner.list("steps") {
		f := r.open(owner.File, item, "a step")
		s := &Step{Place: f.Place, ID: f.word("id"), Optional: f.is("required", false), When: r.condition(f, "condition")}
		switch kind := f.word("kind"); kind {
		case "checkpoint":
			r.checkpoint(f, s, folder)
		case "loop":
			r.loop(f, s, folder)
		case "technique", "action", "":
			r.work(f, s)
		default:
			r.Lose(f.Place, "The step %s is of the kind %.60q, which Lockstep does not know. The agent is given only its name.", s.ID, kind)
		}
		if when := f.text("when"); when.Text != "" {
			if condition, ok := ParseWhen(when.Text); ok {
				s.When = All(s.When, condition)
			} else {
				s.Prose = when
			}
		}
		if s.ID == "" {
			f.need("id")
		}
		f.close()
		steps = append(steps, s)
	}
	return steps
}

func (r *reader) work(f *fields, s *Step) {
	if value := f.get("technique"); value != nil && value.Kind == yamltree.Mapping {
		t := r.open(f.File, value, "a technique")
		s.Technique, s.Inputs, s.Outputs = Text{t.Place, t.need("name")}, t.bindings("inputs"), map[string]string{}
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
		action := Action{a.Place, a.need("action"), a.word("target"), a.text("message"), a.text("description"), a.find("value"), r.condition(a, "condition")}
		if action.Verb == "set" {
			a.need("target")
		}
		s.Actions = append(s.Actions, action)
		a.close()
	}
}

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
	f.need("message")
	c := &Checkpoint{Message: f.text("message"), Default: f.word("defaultOption"), AutoAdvanceMs: f.count("autoAdvanceMs")}
	for _, item := range f.list("options") {
		option := r.option(r.open(f.File, item, "an option"))
		if slices.ContainsFunc(c.Options, func(o Option) bool { return o.ID == option.ID }) {
			r.Fault(option.Place, "Another option has the id %s too. Rename one.", option.ID)
		}
		c.Options = append(c.Options, option)
	}
	if c.Default != "" && !slices.ContainsFunc(c.Options, func(o Option) bool { return o.ID == c.Default }) {
		r.Lose(f.text("defaultOption").Place, "The default %.60q is not an option, and was left out.", c.Default)
		c.Default = ""
	}
	if c.Default == "" && c.AutoAdvanceMs > 0 {
		r.Lose(f.text("autoAdvanceMs").Place, "The timer has no option to take, and was left out.")
		c.AutoAdvanceMs = 0
	}
	if f.is("blocking", false) && c.AutoAdvanceMs == 0 {
		r.Lose(f.text("blocking").Place, "The checkpoint %s has no timer, so it waits for an answer although it is not blocking.", s.ID)
	}
	s.Checkpoint = c
}

func (r *reader) option(f *fields) Option {
	defer f.close()
	option := Option{Place: f.Place, ID: f.need("id"), Label: f.word("label"), Description: f.text("description")}
	if value := f.get("effect"); value != nil {
		effect := r.open(f.File, value, "an effect")
		option.Sets, option.To, option.Skips = effect.bindings("setVariable"), effect.text("transitionTo"), effect.texts("skipActivities")
		effect.close()
	}
	return option
}

func (r *reader) loop(f *fields, s *Step, folder string) {
	l := &Loop{Name: f.word("name"), Max: f.count("maxIterations"), Break: r.condition(f, "breakCondition"), Steps: r.steps(f, folder)}
	switch kind := f.need("loopType"); kind {
	case "forEach":
		l.Item, l.Over = cmp.Or(f.word("variable"), "item"), strings.Trim(f.need("over"), "{}")
	case "while", "doWhile":
		// Here condition is the test for another round, where on any other step it is a gate.
		l.AtLeastOnce, l.While = kind == "doWhile", r.condition(f, "continueWhile")
		if l.While == nil {
			l.While = s.When
			s.When = nil
		}
		if l.While == nil && l.Break == nil && l.Max == 0 {
			r.Fault(f.Place, "Nothing ends this loop. Give it a condition or maxIterations.")
		}
	case "":
	default:
		r.Fault(f.text("loopType").Place, "loopType is forEach, while or doWhile, not %.60q.", kind)
	}
	s.Loop = l
}
