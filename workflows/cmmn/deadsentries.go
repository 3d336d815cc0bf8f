package cmmn

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
)

// codeDeadSentry is the code of a sentry that can never fire.
const codeDeadSentry = "DEAD_SENTRY"

// reach finds what can happen in a case, from its start outwards. It errs towards "can", so a sentry that it calls dead is.
type reach struct {
	flaws   map[*criterion]string // why one cannot fire, whatever else happens
	fires   map[*criterion]bool
	created map[*node]bool
	entered map[*node]bool
	pending []*criterion
}

func (r *reader) findDeadSentries() {
	search := &reach{flaws: map[*criterion]string{}, fires: map[*criterion]bool{}, created: map[*node]bool{}, entered: map[*node]bool{}}
	domains := r.domains()
	for _, c := range r.model.criteria {
		search.flaws[c] = flaw(c, domains)
	}
	search.create(r.model.nodes[0])
	for ; len(search.pending) > 0; search.pending = search.pending[1:] {
		search.try(search.pending[0])
	}
	for _, c := range r.model.criteria {
		// One in a stage that never starts is not at fault.
		if search.fires[c] || search.flaws[c] == "" && !search.created[c.target] {
			continue
		}
		reason := search.flaws[c]
		effect := "exit"
		if i := slices.IndexFunc(c.parts, func(p *onPart) bool { return !search.occurs(p) }); reason == "" && i >= 0 {
			reason = fmt.Sprintf("it needs %s, which cannot happen before it fires", c.parts[i])
		}
		if !c.exits {
			effect = "start"
		}
		id := c.sentry.Attr("id")
		r.Warnf(c.sentry, id, codeDeadSentry, "The sentry %s can never fire: %s. So it does not %s %s.", id, reason, effect, c.target.id)
	}
	for _, n := range r.model.nodes {
		if search.created[n] && !search.entered[n] && n.required != nil && never(n.required, domains) == "" {
			r.Warnf(n.source, n.id, extension.CodeUnreachable, "%s is required and can never start, so %s cannot complete. Mend its entry criteria.", n.id, n.parent.id)
		}
	}
}

func (s *reach) create(n *node) {
	s.created[n] = true
	if len(n.entry) == 0 {
		s.enter(n)
	}
	s.pending = append(append(append(s.pending, n.entry...), n.exit...), n.openers...)
	s.wake(n)
}

func (s *reach) enter(n *node) {
	if s.entered[n] {
		return
	}
	s.entered[n] = true
	for _, inner := range n.children {
		s.create(inner)
	}
	for _, item := range n.table {
		for _, member := range item.planning.members {
			if n.isStage() {
				s.create(member)
			}
		}
	}
	s.wake(n)
}

func (s *reach) wake(n *node) {
	for _, event := range itemEvents {
		for _, part := range n.listeners[event] {
			s.pending = append(s.pending, part.criterion)
		}
	}
}

func (s *reach) try(c *criterion) {
	if s.fires[c] || s.flaws[c] != "" || slices.ContainsFunc(c.parts, func(p *onPart) bool { return !s.occurs(p) }) {
		return
	}
	if !s.created[c.target] {
		for stage := c.target.parent; stage != nil; stage = stage.parent {
			if s.created[stage] && slices.Contains(stage.openers, c) {
				s.enter(stage)
			}
		}
		return
	}
	s.fires[c] = true
	if !c.exits {
		s.enter(c.target)
	}
}

func (s *reach) occurs(part *onPart) bool {
	switch {
	case part.source == nil:
		return true
	case slices.Contains([]transition{create, exit, parentTerminate, parentSuspend, parentResume}, part.event),
		part.source.lifecycle == ofEvent && part.event != occur:
		return s.created[part.source]
	}
	return s.entered[part.source]
}

func isEnd(event transition) bool {
	return slices.Contains([]transition{complete, occur, terminate, exit, parentTerminate, closeCase}, event)
}

// flaw says why a sentry cannot fire, whatever the rest of the case does, or returns "".
func flaw(c *criterion, domains map[string][]feel.Value) string {
	if len(c.parts) == 0 && c.ifPart == nil {
		return "it has no on-part and no if-part"
	}
	for i, part := range c.parts {
		if part.source == nil {
			continue
		}
		if reason := partFlaw(part, domains); reason != "" {
			return reason
		}
		for _, other := range c.parts[:i] {
			if other.source == part.source && other.event != part.event && isEnd(other.event) && isEnd(part.event) && !recurs(part.source) {
				return fmt.Sprintf("%s ends only once, so not by both %s and %s", part.source.id, other.event, part.event)
			}
		}
	}
	if c.ifPart != nil {
		return never(c.ifPart, domains)
	}
	return ""
}

func partFlaw(part *onPart, domains map[string][]feel.Value) string {
	source := part.source
	c := part.criterion
	_, instant := source.behaviour.(passing)
	byHand := slices.Contains([]transition{enable, manualStart, disable, reenable}, part.event)
	switch {
	case source.behaviour == nil:
		return fmt.Sprintf("%s is a plan fragment, which has no events", source.id)
	case !source.lifecycle.has(part.event):
		return fmt.Sprintf("%s is a %s, which has no event %s (its end is %s)", source.id, source.definition.Name, part.event, source.lifecycle.pick(complete, occur))
	case isEnd(part.event) && c.anchor().within(source):
		return fmt.Sprintf("at the event %s of %s, %s has ended", part.event, source.id, c.target.id)
	case part.via != "" && !slices.ContainsFunc(source.exit, func(own *criterion) bool { return own.id == part.via }):
		return fmt.Sprintf("%s has no exit criterion %s", source.id, part.via)
	case byHand && (source.manual == nil || never(source.manual, domains) != ""):
		return fmt.Sprintf("%s starts by itself, so it has no event %s", source.id, part.event)
	case part.event == start && source.manual != nil && source.manual.Expression == nil && len(source.openers) == 0:
		return fmt.Sprintf("%s is always started by hand, and that event is manualStart", source.id)
	case part.event == terminate && source.binding:
		return fmt.Sprintf("%s is or holds a checkpoint or required work, so the agent cannot terminate it (leaving by an exit criterion is the event exit)", source.id)
	case instant && slices.Contains([]transition{suspend, resume, fault, reactivate, terminate}, part.event):
		return fmt.Sprintf("%s does not block, so it completes before any %s", source.id, part.event)
	}
	return ""
}

// recurs tells whether a node can have more than one instance in a case.
func recurs(n *node) bool {
	_, isTimer := n.behaviour.(timerListener)
	return isTimer || n.repetition != nil || n.plannedBy != nil || n.parent != nil && recurs(n.parent)
}

// domains are all the values of each variable that only outputs with a list of values, or checkpoints' options, can set.
func (r *reader) domains() map[string][]feel.Value {
	domains := map[string][]feel.Value{}
	open := map[string]bool{}
	add := func(variable string, values ...string) {
		open[variable] = open[variable] || len(values) == 0
		for _, value := range values {
			domains[variable] = append(domains[variable], feel.String(value))
		}
	}
	for _, input := range r.model.Definition.Inputs {
		add(input.Name)
	}
	for _, n := range r.model.nodes {
		switch b := n.behaviour.(type) {
		case callTask, decisionTask: // they may set any variable
			return nil
		case milestone:
			add(b.variable)
		case connectorTask:
			add(b.Result)
		case agentTask:
			for _, output := range n.activity.Outputs {
				if output.Type != "string" {
					output.Values = nil
				}
				add(output.Name, output.Values...)
			}
			for _, check := range n.activity.Checks {
				add(check.Result)
			}
		case humanTask:
			add(n.activity.Checkpoint.Comment)
			for _, option := range n.activity.Checkpoint.Options {
				add(n.activity.Checkpoint.Variable, option.ID)
				for _, set := range option.Sets {
					add(set.Name)
				}
			}
		}
	}
	maps.DeleteFunc(domains, func(variable string, _ []feel.Value) bool { return open[variable] || variable == theClock })
	return domains
}

// never says why a condition is never true, or returns "".
func never(c *condition, domains map[string][]feel.Value) string {
	if c.Expression == nil || len(c.reads) > 1 || len(c.reads) == 1 && domains[c.reads[0]] == nil {
		return ""
	}
	variable := ""
	reason := "its condition " + c.Text + " is never true"
	if len(c.reads) == 1 {
		variable = c.reads[0]
		reason += " for the values that " + variable + " can have"
	}
	for _, value := range append(slices.Clip(domains[variable]), feel.Value{}) {
		result, err := c.Expression.Eval(feel.Env{Variables: engine.Attrs{}.With(variable, value)})
		if holds, _ := result.Value.AsBool(); holds || err != nil {
			return ""
		}
	}
	return reason
}
