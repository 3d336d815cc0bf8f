package yamlform

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/extension"
)

// maxColumns bounds a table, in which every rule gets a cell for every column.
const maxColumns = 50

// writeDecision writes a business rule task, for an inline table or for a decision in a DMN file.
func (c *compiler) writeDecision(a *activity) {
	task := c.activityElement(a, "businessRuleTask")
	result := c.text(c.require(a.Node, "result", "name the variable that gets the decision"))
	n := c.require(a.Node, "decide", "give a table, or the id of a decision")
	switch {
	case n == nil:
	case n.Kind == yamltree.Scalar:
		c.addExtension(task, "ls:decision", n.Position, "ref", c.text(n), "result", result)
	case c.checkMapping(n, tableForm):
		id := a.id + ".decision"
		c.addExtension(task, "ls:decision", n.Position, "ref", id, "result", result)
		name := cmp.Or(c.text(a.Get("name")), a.id)
		definitions := c.addExtension(c.definitions.SelectElement("process"), "definitions", n.Position,
			"xmlns", dmnNamespace, "id", a.id+".definitions", "name", name, "namespace", "urn:lockstep:decisions:"+a.id)
		c.writeTable(a, c.add(definitions, "decision", n.Position, "id", id, "name", id), n, result)
	}
}

// writeTable writes a decision table. Its inputs are the keys under the rules' if, and its outputs
// are the keys under their then.
func (c *compiler) writeTable(a *activity, decision *etree.Element, n *yamltree.Node, result string) {
	hit := cmp.Or(c.oneOf(n.Get("hit"), "first", "unique", "any", "collect"), "first")
	table := c.add(decision, "decisionTable", n.Position, "hitPolicy", strings.ToUpper(hit))
	rules := asList(c.require(n, "rules", "list the table's rules"))
	inputs, outputs, ok := c.tableColumns(rules)
	if !ok {
		return
	}
	if len(inputs) == 0 && n.Get("rules") != nil {
		c.malformed(n.Position, "No rule has an if, so there is nothing to decide. Add one, such as if: {size: small}.")
	}
	for _, input := range inputs {
		column := c.add(table, "input", input.Position, "label", c.text(input))
		c.addCell(column, "inputExpression", input.Position, c.expression(input))
	}
	// In DMN, a table with one output yields its bare value, so a mapping with one key is written
	// as one output too.
	if len(outputs) < 2 {
		outputs = nil
		c.add(table, "output", n.Position, "name", result)
	}
	for _, output := range outputs {
		c.add(table, "output", output.Position, "name", c.text(output))
	}
	for i, node := range rules {
		rule := c.add(table, "rule", node.Position, "id", a.id+".rule."+strconv.Itoa(i+1))
		c.writeRuleCells(rule, node, inputs, outputs)
	}
}

// tableColumns validates the rules, and returns the keys that name the table's inputs and outputs,
// in the order of their first use. It reports false if a problem prevents writing the table.
func (c *compiler) tableColumns(rules []*yamltree.Node) (inputs, outputs []*yamltree.Node, ok bool) {
	for _, rule := range rules {
		if !c.checkMapping(rule, ruleForm) {
			return nil, nil, false
		}
		then := c.require(rule, "then", "give the rule's result")
		if then == nil {
			return nil, nil, false
		}
		if (then.Kind == yamltree.Mapping) != (rules[0].Get("then").Kind == yamltree.Mapping) {
			c.malformed(then.Position, "Either every then is a mapping, or none is. Make this one like the first.")
		}
		inputs = appendNewKeys(inputs, c.pairs(rule.Get("if")))
		outputs = appendNewKeys(outputs, then.Fields)
		if len(inputs)+len(outputs) > maxColumns {
			c.report(rule.Position, extension.CodeLimit, "The table has more than %d inputs and outputs. Split it into several.", maxColumns)
			return nil, nil, false
		}
	}
	return inputs, outputs, true
}

// writeRuleCells writes a rule's description, and one cell for each column. An input that the rule
// does not test matches anything. If outputs is nil, all of then is the one output.
func (c *compiler) writeRuleCells(rule *etree.Element, n *yamltree.Node, inputs, outputs []*yamltree.Node) {
	if text := c.text(n.Get("description")); text != "" {
		c.add(rule, "description", n.Position).SetText(text)
	}
	for _, input := range inputs {
		if test := n.Get("if").Find(input.Text); test != nil {
			c.addCell(rule, "inputEntry", test.Position, c.unaryTests(test))
		} else {
			c.addCell(rule, "inputEntry", n.Position, "-")
		}
	}
	then := n.Get("then")
	if outputs == nil {
		c.addCell(rule, "outputEntry", then.Position, c.valueAsFEEL(then, ""))
	}
	for _, output := range outputs {
		value := cmp.Or(then.Get(output.Text), &yamltree.Node{Position: then.Position})
		c.addCell(rule, "outputEntry", value.Position, c.valueAsFEEL(value, ""))
	}
}

// addCell adds a DMN element with that tag, which holds FEEL text.
func (c *compiler) addCell(parent *etree.Element, tag string, at yamltree.Position, text string) {
	cell := c.add(parent, tag, at)
	c.add(cell, "text", at).SetText(text)
}

// appendNewKeys appends the keys of the entries that are not among keys yet.
func appendNewKeys(keys []*yamltree.Node, entries []yamltree.Field) []*yamltree.Node {
	for _, e := range entries {
		if !slices.ContainsFunc(keys, func(key *yamltree.Node) bool { return key.Text == e.Key.Text }) {
			keys = append(keys, e.Key)
		}
	}
	return keys
}

// unaryTests translates an input cell to FEEL: a value, a list of which any item may match, or a
// test such as "> 3", "[1..5]" or "not(...)".
func (c *compiler) unaryTests(n *yamltree.Node) string {
	if n.Kind == yamltree.List {
		var tests []string
		for _, item := range n.Items {
			tests = append(tests, c.unaryTests(item))
		}
		if len(tests) == 0 {
			c.malformed(n.Position, "An empty list matches nothing. List the values, or remove the key to match all.")
		}
		return strings.Join(tests, ", ")
	}
	text := strings.TrimSpace(n.Text)
	switch {
	case n.Kind != yamltree.Scalar || text == "":
	case text == "-":
		return text
	case strings.HasPrefix(text, "=="):
		return toFEEL(strings.TrimSpace(text[2:]))
	case strings.HasPrefix(text, "!="):
		return "not(" + toFEEL(strings.TrimSpace(text[2:])) + ")"
	case strings.ContainsAny(text[:1], "<>"), strings.HasPrefix(text, "not("), strings.ContainsAny(text[:1], "[(]") && strings.Contains(text, ".."):
		return c.expression(n)
	default:
		// YAML reads an unquoted [1..5] as a list of the one word 1..5.
		from, to, _ := strings.Cut(text, "..")
		_, isFrom := parseDecimal(from)
		if _, isTo := parseDecimal(to); isFrom && isTo && n.Plain {
			return "[" + text + "]"
		}
	}
	return c.valueAsFEEL(n, "")
}
