package yamlform

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/workflows/extension"
)

// maxColumns bounds a table, in which every rule gets a cell for every column.
const maxColumns = 50

// decision writes a business rule task, for a table of its own or for a decision in a DMN file.
func (c *compiler) decision(a *activity) {
	task := c.element(a, "businessRuleTask")
	result := c.text(c.need(a.node, "result", "name the variable that gets the decision"))
	n := c.need(a.node, "decide", "give a table, or the id of a decision")
	switch {
	case n == nil:
	case n.shape == scalar:
		c.extend(task, "ls:decision", n.at, "ref", c.text(n), "result", result)
	case c.fields(n, tableForm):
		id := a.id + ".decision"
		c.extend(task, "ls:decision", n.at, "ref", id, "result", result)
		name := cmp.Or(c.text(a.get("name")), a.id)
		definitions := c.extend(c.definitions.SelectElement("process"), "definitions", n.at,
			"xmlns", dmnNamespace, "id", a.id+".definitions", "name", name, "namespace", "urn:lockstep:decisions:"+a.id)
		c.table(a, c.add(definitions, "decision", n.at, "id", id, "name", id), n, result)
	}
}

// table writes a decision table. Its inputs are the keys of the rules' ifs, and its outputs those of their thens.
func (c *compiler) table(a *activity, decision *etree.Element, n *node, result string) {
	hit := cmp.Or(c.oneOf(n.get("hit"), "first", "unique", "any", "collect"), "first")
	table := c.add(decision, "decisionTable", n.at, "hitPolicy", strings.ToUpper(hit))
	rules := list(c.need(n, "rules", "list the table's rules"))
	var inputs, outputs []*node
	for _, rule := range rules {
		if !c.fields(rule, ruleForm) {
			return
		}
		then := c.need(rule, "then", "give the rule's result")
		if then == nil {
			return
		}
		if (then.shape == mapping) != (rules[0].get("then").shape == mapping) {
			c.malformed(then.at, "Either every then is a mapping, or none is. Make this one like the first.")
		}
		inputs = withKeys(inputs, c.pairs(rule.get("if")))
		outputs = withKeys(outputs, then.entries)
		if len(inputs)+len(outputs) > maxColumns {
			c.report(rule.at, extension.CodeLimit, "The table has more than %d inputs and outputs. Split it into several.", maxColumns)
			return
		}
	}
	if len(inputs) == 0 && n.get("rules") != nil {
		c.malformed(n.at, "No rule has an if, so there is nothing to decide. Add one, such as if: {size: small}.")
	}
	cell := func(parent *etree.Element, name string, at position, text string) {
		c.add(c.add(parent, name, at), "text", at).SetText(text)
	}
	for _, input := range inputs {
		cell(c.add(table, "input", input.at, "label", c.text(input)), "inputExpression", input.at, c.expression(input))
	}
	// DMN gives one output's value bare, so a mapping with one key is written as a value too.
	if len(outputs) < 2 {
		outputs = nil
		c.add(table, "output", n.at, "name", result)
	}
	for _, output := range outputs {
		c.add(table, "output", output.at, "name", c.text(output))
	}
	for i, n := range rules {
		rule := c.add(table, "rule", n.at, "id", a.id+".rule."+strconv.Itoa(i+1))
		if text := c.text(n.get("description")); text != "" {
			c.add(rule, "description", n.at).SetText(text)
		}
		for _, input := range inputs {
			if test := n.get("if").find(input.text); test != nil {
				cell(rule, "inputEntry", test.at, c.unaryTests(test))
			} else {
				cell(rule, "inputEntry", n.at, "-")
			}
		}
		then := n.get("then")
		if outputs == nil {
			cell(rule, "outputEntry", then.at, c.value(then, ""))
		}
		for _, output := range outputs {
			value := cmp.Or(then.get(output.text), &node{at: then.at})
			cell(rule, "outputEntry", value.at, c.value(value, ""))
		}
	}
}

func withKeys(keys []*node, entries []entry) []*node {
	for _, e := range entries {
		if !slices.ContainsFunc(keys, func(key *node) bool { return key.text == e.key.text }) {
			keys = append(keys, e.key)
		}
	}
	return keys
}

// unaryTests reads a cell: a value, a list of which any may match, or a test such as "> 3", "[1..5]" or "not(...)".
func (c *compiler) unaryTests(n *node) string {
	if n.shape == sequence {
		var tests []string
		for _, item := range n.items {
			tests = append(tests, c.unaryTests(item))
		}
		if len(tests) == 0 {
			c.malformed(n.at, "An empty list matches nothing. List the values, or take the key out to match all.")
		}
		return strings.Join(tests, ", ")
	}
	text := strings.TrimSpace(n.text)
	switch {
	case n.shape != scalar || text == "":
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
		_, isFrom := decimal(from)
		if _, isTo := decimal(to); isFrom && isTo && n.plain {
			return "[" + text + "]"
		}
	}
	return c.value(n, "")
}
