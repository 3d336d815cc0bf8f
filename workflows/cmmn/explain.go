package cmmn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxReasons bounds the required items that one explanation describes.
const maxReasons = 3

// WhyUnavailable implements [engine.Explainer]. It names the sentry, the rule or the state that
// prevents an item from being chosen.
func (s *state) WhyUnavailable(id string) string {
	r := newRun(*s, engine.Event{}) // never committed, so the state does not change
	if nodes := s.model.nodesByID[id]; len(nodes) > 0 {
		return r.whyNotAvailable(nodes[0])
	}
	verb, target, _ := strings.Cut(id, verbSeparator)
	if i := slices.IndexFunc(operations[:], func(op operation) bool { return op.verb == verb }); i >= 0 && len(s.model.nodesByID[target]) > 0 {
		return r.whyNotGranted(s.model.nodesByID[target][0], operations[i])
	}
	for _, n := range s.model.nodes {
		if n.definition.Attr("id") == id || n.name == id {
			return fmt.Sprintf("%.100q is not an activity_id: that item's is %s.", id, n.id)
		}
	}
	for _, in := range s.instances.all() {
		if reason := in.callee.WhyUnavailable(id); reason != "" {
			return reason
		}
	}
	return ""
}

// latestInstance returns the newest instance of a node that has not ended, or nil.
func (r *run) latestInstance(n *node) (newest *instance) {
	if n.parent == nil {
		return r.instance(rootKey)
	}
	if stage := r.latestInstance(n.parent); stage != nil {
		for in := range r.liveChildren(stage, n) {
			newest = in
		}
	}
	return newest
}

// whyNotAvailable explains why a node cannot be started or planned.
func (r *run) whyNotAvailable(n *node) string {
	if n.parent == nil {
		return r.whyNotStarted(r.instance(rootKey))
	}
	stage := r.latestInstance(n.parent)
	switch {
	case stage == nil || !stage.Entered:
		return fmt.Sprintf("%s lies in the stage %s, which is not active. %s", n.id, n.parent.id, r.whyNotAvailable(n.parent))
	case stage.Phase != active:
		return fmt.Sprintf("%s lies in %s, which is %s.", n.id, n.parent.id, stage.Phase)
	}
	if in := r.latestInstance(n); in != nil {
		return r.whyNotStarted(in)
	}
	slot := stage.slots.get(intKey(n.index))
	switch {
	case n.planning != nil && slot.Unmet > 0:
		rule := n.planning.rules[slot.Unmet-1]
		return fmt.Sprintf("%s is not offered: its applicability rule %s does not hold: %s.", n.id, rule.ElementID, rule.Text)
	case n.planning != nil && !r.isTableOpen(stage, n):
		return fmt.Sprintf("%s can be planned only while the human task %s is active.", n.id, n.planning.planners[0].id)
	case n.planning != nil:
		return fmt.Sprintf("%s is under way. It is offered again once its items are over.", n.id)
	case n.plannedBy != nil:
		return fmt.Sprintf("%s is planned as part of %s: choose that.", n.id, n.plannedBy.id)
	}
	ended := "has been terminated"
	if slot.Ended == complete || slot.Ended == occur {
		ended = "has completed"
	}
	switch {
	case n.repetition == nil:
		return fmt.Sprintf("%s %s, and has no repetition rule.", n.id, ended)
	case len(n.entry) == 0:
		return fmt.Sprintf("%s %s, and its repetition rule (%s) did not repeat it.", n.id, ended, cmp.Or(n.repetition.Text, "true"))
	}
	return fmt.Sprintf("%s %s. To repeat, it %s.", n.id, ended, r.describeEntryCriteria(stage, n))
}

// whyNotStarted explains why an existing instance cannot be chosen.
func (r *run) whyNotStarted(in *instance) string {
	n := in.node
	switch {
	case in.Phase == available && !in.Entered && len(n.entry) > 0:
		return fmt.Sprintf("%s %s.", n.id, r.describeEntryCriteria(r.instance(in.Parent), n))
	case in.Phase == available:
		return fmt.Sprintf("%s is a listener: it occurs when its event does, and cannot be chosen.", n.id)
	case in.Phase == active && n.isStage():
		return r.whyNotComplete(in)
	case in.Phase == active && n.isCheckpoint():
		return fmt.Sprintf("%s is a checkpoint that is open already, and the person answers it.", n.id)
	case in.Phase == active:
		return fmt.Sprintf("%s is active already.", n.id)
	case in.Phase == failed && in.Work != 0:
		return fmt.Sprintf("%s has failed, and a person must resolve its incident.", n.id)
	}
	return fmt.Sprintf("%s is %s.", n.id, in.Phase)
}

// describeEntryCriteria returns a phrase that says what each of a node's entry criteria still
// needs.
func (r *run) describeEntryCriteria(stage *instance, n *node) string {
	var sentries []string
	for _, c := range n.entry {
		var lacks []string
		for _, part := range c.parts {
			if _, heard := r.findMark(part, stage, stage.marksCountAfter(c)); !heard {
				lacks = append(lacks, part.String())
			}
		}
		if c.ifPart != nil {
			lacks = append(lacks, "the condition "+c.ifPart.Text)
		}
		sentries = append(sentries, fmt.Sprintf("the sentry %s, which needs %s", c.sentry.Attr("id"), cmp.Or(strings.Join(lacks, " and "), "an on-part")))
	}
	return "waits for " + strings.Join(sentries, ", or for ")
}

func (p *onPart) String() string {
	if p.item != nil {
		return fmt.Sprintf("the event %s of the case file item %s", p.event, p.item.name)
	}
	return fmt.Sprintf("the event %s of %s", p.event, p.source.id)
}

// whyNotComplete explains why a stage cannot be completed, by naming its busy and required
// children.
func (r *run) whyNotComplete(stage *instance) string {
	var busy, reasons []string
	for in := range r.liveChildren(stage, nil) {
		weight := in.tallyShare()
		switch {
		case weight.busy > 0:
			busy = append(busy, fmt.Sprintf("%s is %s", in.node.id, in.Phase))
			if in.node.isStage() && in.Phase == active && len(reasons) < maxReasons {
				reasons = append(reasons, r.whyNotComplete(in))
			}
		case weight.required > 0 && len(reasons) < maxReasons && in.Phase == enabled:
			reasons = append(reasons, fmt.Sprintf("%s is required, and has not been started.", in.node.id))
		case weight.required > 0 && len(reasons) < maxReasons:
			reasons = append(reasons, fmt.Sprintf("%s is required. %s", in.node.id, r.whyNotStarted(in)))
		}
	}
	lead := fmt.Sprintf("%s cannot be completed yet.", stage.node.id)
	if len(busy) > 0 {
		lead = fmt.Sprintf("%s cannot be completed while %s.", stage.node.id, suggest.List(busy))
	}
	return strings.Join(append([]string{lead}, reasons...), " ")
}

// whyNotGranted explains why an operation such as suspend is not offered for a node.
func (r *run) whyNotGranted(n *node, op operation) string {
	in := r.latestInstance(n)
	switch {
	case in == nil:
		return r.whyNotAvailable(n)
	case op.by == resume || op.by == reenable:
	case op.by != suspend && in.Required:
		return fmt.Sprintf("%s is required, so you cannot %s it.", n.id, op.verb)
	case (op.by == terminate || op.by == fault) && (n.mustFinish || n.parent == nil):
		return fmt.Sprintf("You cannot %s %s: that could skip a checkpoint or required work.", op.verb, n.id)
	case !n.allows(op.by):
		return fmt.Sprintf("The case does not let you %s %s: no sentry listens for that, and ls:operations does not grant it.", op.verb, n.id)
	}
	return fmt.Sprintf("You cannot %s %s while it is %s.", op.verb, n.id, in.Phase)
}
