package report

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/diagram"
	"github.com/lockstep/lockstep/workflows/engine"
)

// rule is a row of a decision table that matched. The record only names it, and its cells come from the pinned model.
type rule struct {
	engine.MatchedRule
	// When, Then and Note are the rule's tests, outputs and description. They are empty if its cells were not found.
	When, Then, Note string
}

// fillRules looks up the cells of the rules that the entries show.
func fillRules(entries []*entry, bundle workflows.Bundle) {
	var tables decisionTables // Parsing the bundle is put off, since most sessions have no decision.
	for _, e := range entries {
		for i := range min(len(e.Rules), maxListItems) {
			if tables == nil {
				tables = decisionTablesOf(bundle)
			}
			tables.fill(&e.Rules[i])
		}
	}
}

// decisionTables holds a bundle's decision tables, by the id of the decision that has them.
type decisionTables map[string][]*etree.Element

func decisionTablesOf(bundle workflows.Bundle) decisionTables {
	tables := decisionTables{}
	for _, name := range slices.Sorted(maps.Keys(bundle.Files)) {
		if !workflows.IsModel(name) && !workflows.IsDecisionModel(name) {
			continue
		}
		text := bundle.Files[name]
		if !strings.HasPrefix(strings.TrimSpace(text), "<") {
			text = convertToBPMN(workflows.Bundle{Main: name, Files: bundle.Files})
		}
		doc := etree.NewDocument()
		// A bundle is UTF-8, whatever its files declare.
		doc.ReadSettings.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
		if err := doc.ReadFromString(text); err != nil {
			continue
		}
		for _, table := range doc.FindElements("//decisionTable") {
			id := decisionIDOf(table)
			tables[id] = append(tables[id], table)
		}
	}
	return tables
}

// decisionIDOf returns the id, or else the name, of the top-level element that contains a table.
func decisionIDOf(table *etree.Element) string {
	decision := table
	for decision.Parent() != nil && decision.Parent().Tag != "definitions" {
		decision = decision.Parent()
	}
	return cmp.Or(decision.SelectAttrValue("id", ""), decision.SelectAttrValue("name", ""))
}

// convertToBPMN returns a YAML workflow as XML, or "" if it cannot. The page then names a rule without showing its cells.
func convertToBPMN(bundle workflows.Bundle) string {
	workflow, err := workflows.Load(bundle, "")
	if err != nil {
		return ""
	}
	text, _ := diagram.BPMN(workflow)
	return text
}

// find returns the table and the row of a rule. It returns nils unless exactly one row fits.
func (t decisionTables) find(matched engine.MatchedRule) (table, row *etree.Element) {
	for _, candidate := range t[matched.Decision] {
		rows := candidate.SelectElements("rule")
		if matched.Index < 1 || matched.Index > len(rows) || rows[matched.Index-1].SelectAttrValue("id", "") != matched.ID {
			continue
		}
		if row != nil {
			return nil, nil
		}
		table = candidate
		row = rows[matched.Index-1]
	}
	return table, row
}

// fill copies a rule's cells from its table.
func (t decisionTables) fill(r *rule) {
	table, row := t.find(r.MatchedRule)
	if row == nil {
		return
	}
	var tests, outputs []string
	inputs := table.SelectElements("input")
	for i, cell := range row.SelectElements("inputEntry") {
		if test := textAt(cell, "text"); test != "" && test != "-" && i < len(inputs) {
			tests = append(tests, textAt(inputs[i], "inputExpression/text")+" is "+test)
		}
	}
	for _, cell := range row.SelectElements("outputEntry") {
		outputs = append(outputs, textAt(cell, "text"))
	}
	r.When = cmp.Or(strings.Join(tests, " and "), "anything")
	r.Then = strings.Join(outputs, ", ")
	r.Note = textAt(row, "description")
}

// textAt returns the trimmed text of the first element at a path, or "" if there is none.
func textAt(element *etree.Element, path string) string {
	if found := element.FindElement(path); found != nil {
		return strings.TrimSpace(found.Text())
	}
	return ""
}
