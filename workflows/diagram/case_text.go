package diagram

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/workflows/layout"
)

func isAutoComplete(item *layout.Item) bool {
	completes, _ := strconv.ParseBool(item.Definition.Attr("autoComplete"))
	return completes
}

// describeRules returns a few words for each of an item's rules, such as "required if x".
func describeRules(item *layout.Item) (rules []string) {
	add := func(words string, condition *string) {
		if condition != nil && *condition != "" {
			words += " if " + *condition
		}
		if condition != nil {
			rules = append(rules, words)
		}
	}
	if item.Discretionary {
		add("discretionary", new(strings.Join(item.Applies, " and ")))
	}
	add("required", item.Required)
	add("started by hand", item.Manual)
	add("repeats", item.Repeats)
	if isAutoComplete(item) {
		rules = append(rules, "completes by itself")
	}
	if item.Definition.Attr("isBlocking") == "false" {
		rules = append(rules, "non-blocking")
	}
	return rules
}

// describeCriterion returns when a criterion fires, as in "enters on triage complete if urgent".
func describeCriterion(criterion *layout.Node) string {
	text := "enters"
	if criterion.Kind == layout.Exit {
		text = "exits"
	}
	var events []string
	for _, e := range criterion.In {
		events = append(events, e.DescribeEvent())
	}
	if len(events) > 0 {
		text += " on " + strings.Join(events, " and ")
	}
	if criterion.Name != "" {
		text += " if " + criterion.Name
	}
	return text
}

// itemTarget returns what a task calls, or when a timer is due.
func itemTarget(item *layout.Item) string {
	d := item.Definition
	return cmp.Or(d.Attr("processRef"), d.Attr("caseRef"), d.Attr("decisionRef"), strings.TrimSpace(d.First(d.Space, "timerExpression").Text()))
}

// item writes a case's item with its rules and criteria, and then its children.
func (p *textWriter) item(n *layout.Node, indent string) {
	if n.Item == nil {
		p.element(n, indent, []string{kindOf(n)})
		return
	}
	p.element(n, indent, []string{strings.TrimSpace(kindOf(n) + " " + itemTarget(n.Item))})
	for _, rule := range describeRules(n.Item) {
		p.line(indent+"  ", "%s", rule)
	}
	for _, criterion := range n.Item.Criteria {
		p.line(indent+"  ", "%s", describeCriterion(criterion))
	}
	for _, inner := range n.Children {
		p.item(inner, indent+"    ")
	}
}
