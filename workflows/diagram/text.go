package diagram

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/layout"
)

// Text returns a workflow as text for a terminal: each element with what it asks, and the flows
// that leave it.
func Text(workflow *workflows.Workflow, marks Marks) (string, error) {
	_, process, err := read(workflow)
	if err != nil {
		return "", err
	}
	p := &textWriter{states: marks.states(), activities: map[string]*engine.Activity{}}
	for _, activity := range workflow.Activities {
		p.activities[activity.ID] = activity
	}
	p.line("", "%s (%s)", workflow.Title, strings.TrimSpace(workflow.ID()+" "+workflow.Version))
	p.paragraph("", workflow.Description)
	p.variables("", "input", workflow.Inputs)
	for _, rule := range workflow.Rules {
		p.paragraph("", "rule: "+rule)
	}
	if process.Item != nil {
		p.item(process, "")
	} else {
		p.scope(process, "")
	}
	return p.String(), nil
}

// textWriter builds the output of Text.
type textWriter struct {
	strings.Builder
	states     map[string]string
	activities map[string]*engine.Activity
}

// line writes one line. It replaces control characters, so that a model's text cannot move the
// cursor or reverse the line's direction.
func (p *textWriter) line(indent, format string, args ...any) {
	p.WriteString(indent + strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		}
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.TrimRight(fmt.Sprintf(format, args...), " ")) + "\n")
}

func (p *textWriter) paragraph(indent, text string) {
	for line := range strings.Lines(text) {
		p.line(indent, "%s", strings.TrimSuffix(line, "\n"))
	}
}

func (p *textWriter) variables(indent, word string, variables []engine.Variable) {
	for _, v := range variables {
		kind := cmp.Or(strings.Join(v.Values, " | "), v.Type, "any")
		if !v.Required {
			kind += ", optional"
		}
		p.line(indent, "%s: %s (%s) %s", word, v.Name, kind, v.Description)
	}
}

// templateSource returns a template as it was written.
func templateSource(template engine.Template) string {
	var text strings.Builder
	for _, part := range template {
		if part.Expression != nil {
			text.WriteString("{{" + part.Text + "}}")
		} else {
			text.WriteString(part.Text)
		}
	}
	return text.String()
}

// isInlined reports whether a node is a gateway or a generated script with one incoming flow. Such
// a node is shown as part of that flow, and not under its own heading.
func isInlined(n *layout.Node) bool {
	for range 4 { // more would nest too deep to read, and a cycle would never end
		if len(n.In) != 1 || len(n.Out) == 0 || len(n.Boundaries) > 0 ||
			n.Kind != "exclusiveGateway" && (n.Kind != "scriptTask" || !strings.Contains(n.ID, ".")) {
			return false
		}
		n = n.In[0].From
		if n.Kind != "exclusiveGateway" && n.Kind != "scriptTask" || len(n.In) != 1 {
			return true
		}
	}
	return false
}

// scope writes the elements of a process or subprocess, each with its outgoing flows.
func (p *textWriter) scope(scope *layout.Node, indent string) {
	for _, n := range scope.Children {
		if n.Host != nil || isInlined(n) || n.Kind == "endEvent" && n.Name == "" && n.Triggers == nil && p.states[n.ID] == "" {
			continue
		}
		p.element(n, indent, traits(n))
		p.flows(n, indent+"  ", "")
		for _, boundary := range n.Boundaries {
			p.flows(boundary, indent+"  ", "on "+describeTrigger(boundary))
		}
		p.scope(n, indent+"    ")
	}
}

// element writes a heading, and what the element asks of the agent or the person.
func (p *textWriter) element(n *layout.Node, indent string, traits []string) {
	p.line("", "")
	heading := n.ID
	if n.Name != "" {
		heading += ": " + n.Name
	}
	if state := p.states[n.ID]; state != "" {
		traits = append(traits, state)
	}
	p.line(indent, "%s [%s]", heading, strings.Join(traits, ", "))
	if activity := p.activities[n.ID]; activity != nil {
		p.activity(activity, indent+"  ")
	}
}

// kindOf returns an element's kind in Lockstep's terms, or else its XML tag as separate words.
func kindOf(n *layout.Node) string {
	kind := map[string]string{"task": "activity", "userTask": "checkpoint", "humanTask": "checkpoint", "businessRuleTask": "decision",
		"decisionTask": "decision", "subProcess": "group", "adHocSubProcess": "any order", "casePlanModel": "case"}[n.Kind]
	if kind == "" {
		for _, r := range n.Kind {
			if unicode.IsUpper(r) {
				kind += " "
			}
			kind += string(unicode.ToLower(r))
		}
	}
	return kind
}

// traits returns the words in brackets after an element's heading: its kind, its triggers and
// whether it repeats.
func traits(n *layout.Node) []string {
	traits := append([]string{strings.TrimSpace(kindOf(n) + " " + n.Element.Attr("calledElement"))}, n.Triggers...)
	for _, child := range n.Element.Children {
		if strings.HasSuffix(child.Name, "LoopCharacteristics") {
			traits = append(traits, "repeated")
		}
	}
	return traits
}

// activity writes an activity's instructions, rules, steps, outputs, checks, scope and options.
func (p *textWriter) activity(a *engine.Activity, indent string) {
	p.paragraph(indent+"| ", templateSource(a.Instructions))
	for _, rule := range a.Rules {
		p.line(indent, "rule: %s", rule)
	}
	for _, step := range a.Steps {
		p.line(indent, "step %s: %s", step.ID, templateSource(step.Text))
	}
	p.variables(indent, "output", a.Outputs)
	for _, check := range a.Checks {
		need := "must pass"
		switch {
		case check.Result != "":
			need = "sets " + check.Result
		case a.Prove != "":
			need = "must have no new failure"
		case check.ExpectFail:
			need = "must fail"
		}
		if check.Optional {
			need += ", if the workspace has it"
		}
		p.line(indent, "check: %s %s", check.Name, need)
	}
	if a.Prove != "" {
		p.line(indent, "prove: %s", a.Prove)
	}
	if scope := a.Scope; scope != nil {
		if scope.Limited {
			p.line(indent, "may edit: %s", cmp.Or(strings.Join(scope.Allow, " "), "nothing"))
		}
		if len(scope.Deny) > 0 {
			p.line(indent, "may not edit: %s", strings.Join(scope.Deny, " "))
		}
	}
	if a.Checkpoint != nil {
		if a.Checkpoint.When != nil {
			p.line(indent, "asked only if %s", a.Checkpoint.When.Canonical())
		}
		for _, option := range a.Checkpoint.Options {
			p.line(indent, "option %s: %s", option.ID, templateSource(option.Label))
		}
	}
}

// flows writes the flows that leave a node, and continues through inlined nodes. The prefix
// describes the path so far.
func (p *textWriter) flows(n *layout.Node, indent, prefix string) {
	for _, e := range n.Out {
		label := e.Name
		switch {
		case label != "":
		case e.Condition != "":
			label = "if " + e.Condition
		case e.Default:
			label = "otherwise"
		}
		label = strings.Join(slices.DeleteFunc([]string{prefix, label}, func(s string) bool { return s == "" }), ", ")
		switch {
		case !isInlined(e.To):
			p.line(indent, "%s", strings.TrimSpace(label+" -> "+e.To.ID))
		case e.To.Class == layout.Gateway && e.To.Name != "":
			p.flows(e.To, indent, strings.TrimSpace(label+" "+e.To.Name))
		default:
			p.flows(e.To, indent, label)
		}
	}
}
