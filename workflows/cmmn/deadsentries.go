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

// reachability computes what can happen in a case, beginning at its start. When unsure it assumes
// that something can happen, so a sentry that it reports as dead is certainly dead.
type reachability struct {
	defects map[*criterion]string // why a criterion cannot fire, whatever else happens
	fires   map[*criterion]bool   // the criteria that can fire
	created map[*node]bool        // the nodes that can get an instance
	entered map[*node]bool        // the nodes that can start
	pending []*criterion          // the criteria to examine again
}

// findDeadSentries warns of sentries that can never fire, and of required items that can never
// start.
func (r *reader) findDeadSentries() {
	search := &reachability{defects: map[*criterion]string{}, fires: map[*criterion]bool{}, created: map[*node]bool{}, entered: map[*node]bool{}}
	domains := r.finiteDomains()
	for _, c := range r.model.criteria {
		search.defects[c] = sentryDefect(c, domains)
	}
	search.markCreated(r.model.nodes[0])
	for ; len(search.pending) > 0; search.pending = search.pending[1:] {
		search.tryFire(search.pending[0])
	}
	for _, c := range r.model.criteria {
		// A sound sentry in a stage that never starts is not the cause, so it is not reported.
		if search.fires[c] || search.defects[c] == "" && !search.created[c.target] {
			continue
		}
		reason := search.defects[c]
		effect := "exit"
		if i := slices.IndexFunc(c.parts, func(p *onPart) bool { return !search.canOccur(p) }); reason == "" && i >= 0 {
			reason = fmt.Sprintf("it needs %s, which cannot happen before it fires", c.parts[i])
		}
		if !c.isExit {
			effect = "start"
		}
		id := c.sentry.Attr("id")
		r.Warnf(c.sentry, id, codeDeadSentry, "The sentry %s can never fire: %s. So it does not %s %s.", id, reason, effect, c.target.id)
	}
	for _, n := range r.model.nodes {
		if search.created[n] && !search.entered[n] && n.required != nil && whyNeverTrue(n.required, domains) == "" {
			r.Warnf(n.source, n.id, extension.CodeUnreachable, "%s is required and can never start, so %s cannot complete. Fix its entry criteria.", n.id, n.parent.id)
		}
	}
}

// markCreated records that n can get an instance, and queues the criteria that this affects.
func (s *reachability) markCreated(n *node) {
	s.created[n] = true
	if len(n.entry) == 0 {
		s.markEntered(n)
	}
	s.pending = append(s.pending, n.entry...)
	s.pending = append(s.pending, n.exit...)
	s.pending = append(s.pending, n.startCriteria...)
	s.queueListeners(n)
}

// markEntered records that n can start, and so that the items inside it can be created.
func (s *reachability) markEntered(n *node) {
	if s.entered[n] {
		return
	}
	s.entered[n] = true
	for _, inner := range n.children {
		s.markCreated(inner)
	}
	for _, item := range n.planningTable {
		for _, member := range item.planning.members {
			if n.isStage() {
				s.markCreated(member)
			}
		}
	}
	s.queueListeners(n)
}

// queueListeners queues the criteria that listen to n.
func (s *reachability) queueListeners(n *node) {
	for _, event := range itemEvents {
		for _, part := range n.listeners[event] {
			s.pending = append(s.pending, part.criterion)
		}
	}
}

// tryFire marks a criterion as able to fire if all of its on-parts can occur. If its item cannot be
// created yet, the criterion may instead start an enclosing stage.
func (s *reachability) tryFire(c *criterion) {
	if s.fires[c] || s.defects[c] != "" || slices.ContainsFunc(c.parts, func(p *onPart) bool { return !s.canOccur(p) }) {
		return
	}
	if !s.created[c.target] {
		for stage := c.target.parent; stage != nil; stage = stage.parent {
			if s.created[stage] && slices.Contains(stage.startCriteria, c) {
				s.markEntered(stage)
			}
		}
		return
	}
	s.fires[c] = true
	if !c.isExit {
		s.markEntered(c.target)
	}
}

// canOccur reports whether an on-part's event can happen, given what has been found so far.
func (s *reachability) canOccur(part *onPart) bool {
	switch {
	case part.source == nil:
		return true
	case slices.Contains([]transition{create, exit, parentTerminate, parentSuspend, parentResume}, part.event),
		part.source.lifecycle == eventLifecycle && part.event != occur:
		return s.created[part.source]
	}
	return s.entered[part.source]
}

// isEnd reports whether a transition ends an instance.
func isEnd(event transition) bool {
	return slices.Contains([]transition{complete, occur, terminate, exit, parentTerminate, closeCase}, event)
}

// sentryDefect returns why a sentry cannot fire, whatever the rest of the case does, or "".
func sentryDefect(c *criterion, domains map[string][]feel.Value) string {
	if len(c.parts) == 0 && c.ifPart == nil {
		return "it has no on-part and no if-part"
	}
	for i, part := range c.parts {
		if part.source == nil {
			continue
		}
		if reason := onPartDefect(part, domains); reason != "" {
			return reason
		}
		for _, other := range c.parts[:i] {
			if other.source == part.source && other.event != part.event && isEnd(other.event) && isEnd(part.event) && !canRecur(part.source) {
				return fmt.Sprintf("%s ends only once, so not by both %s and %s", part.source.id, other.event, part.event)
			}
		}
	}
	if c.ifPart != nil {
		return whyNeverTrue(c.ifPart, domains)
	}
	return ""
}

// onPartDefect returns why an on-part's event cannot happen, or "".
func onPartDefect(part *onPart, domains map[string][]feel.Value) string {
	source := part.source
	c := part.criterion
	_, instant := source.behaviour.(nonBlockingTask)
	byHand := slices.Contains([]transition{enable, manualStart, disable, reenable}, part.event)
	switch {
	case source.behaviour == nil:
		return fmt.Sprintf("%s is a plan fragment, which has no events", source.id)
	case !source.lifecycle.has(part.event):
		return fmt.Sprintf("%s is a %s, which has no event %s (its end is %s)", source.id, source.definition.Name, part.event, source.lifecycle.firstOf(complete, occur))
	case isEnd(part.event) && c.owner().isWithin(source):
		return fmt.Sprintf("at the event %s of %s, %s has ended", part.event, source.id, c.target.id)
	case part.exitCriterionID != "" && !slices.ContainsFunc(source.exit, func(other *criterion) bool { return other.id == part.exitCriterionID }):
		return fmt.Sprintf("%s has no exit criterion %s", source.id, part.exitCriterionID)
	case byHand && (source.manual == nil || whyNeverTrue(source.manual, domains) != ""):
		return fmt.Sprintf("%s starts by itself, so it has no event %s", source.id, part.event)
	case part.event == start && source.manual != nil && source.manual.Expression == nil && len(source.startCriteria) == 0:
		return fmt.Sprintf("%s is always started by hand, and that event is manualStart", source.id)
	case part.event == terminate && source.mustFinish:
		return fmt.Sprintf("%s is or holds a checkpoint or required work, so the agent cannot terminate it (leaving by an exit criterion is the event exit)", source.id)
	case instant && slices.Contains([]transition{suspend, resume, fault, reactivate, terminate}, part.event):
		return fmt.Sprintf("%s does not block, so it completes before any %s", source.id, part.event)
	}
	return ""
}

// canRecur reports whether a node can have more than one instance in a case.
func canRecur(n *node) bool {
	_, isTimer := n.behaviour.(timerListener)
	return isTimer || n.repetition != nil || n.plannedBy != nil || n.parent != nil && canRecur(n.parent)
}

// finiteDomains returns the possible values of each variable that has a known, finite set of them:
// one that is set only by outputs with a list of values, or by the options of checkpoints.
func (r *reader) finiteDomains() map[string][]feel.Value {
	domains := map[string][]feel.Value{}
	unbounded := map[string]bool{}
	add := func(variable string, values ...string) {
		unbounded[variable] = unbounded[variable] || len(values) == 0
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
	maps.DeleteFunc(domains, func(variable string, _ []feel.Value) bool { return unbounded[variable] || variable == clockVariable })
	return domains
}

// whyNeverTrue returns why a condition is never true, or "" if it may be. It tries every possible
// value, so it can decide only conditions that read at most one variable, with a finite domain.
func whyNeverTrue(c *condition, domains map[string][]feel.Value) string {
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
