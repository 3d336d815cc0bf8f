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
)

// rule is a row of a decision table that matched. The record only numbers it; its cells are in the pinned model.
type rule struct {
	Decision, ID     string
	Index            int
	When, Then, Note string
}

// tables holds a bundle's decision tables, by the id of the decision that has them.
type tables map[string][]*etree.Element

func tablesOf(bundle workflows.Bundle) tables {
	found := tables{}
	for _, name := range slices.Sorted(maps.Keys(bundle.Files)) {
		if !workflows.IsModel(name) && !workflows.IsDecisionModel(name) {
			continue
		}
		text := bundle.Files[name]
		if !strings.HasPrefix(strings.TrimSpace(text), "<") {
			text = asBPMN(workflows.Bundle{Main: name, Files: bundle.Files})
		}
		doc := etree.NewDocument()
		// A bundle is UTF-8, whatever its files declare.
		doc.ReadSettings.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
		if doc.ReadFromString(text) != nil {
			continue
		}
		for _, table := range doc.FindElements("//decisionTable") {
			holder := table
			for holder.Parent() != nil && holder.Parent().Tag != "definitions" {
				holder = holder.Parent()
			}
			id := cmp.Or(holder.SelectAttrValue("id", ""), holder.SelectAttrValue("name", ""))
			found[id] = append(found[id], table)
		}
	}
	return found
}

func asBPMN(bundle workflows.Bundle) string {
	workflow, err := workflows.Load(bundle, "")
	if err != nil {
		return ""
	}
	text, _ := diagram.BPMN(workflow) // a rule whose cells are not found is still named
	return text
}

// fill gives a rule its cells, where only one rule can be meant.
func (t tables) fill(r *rule) {
	var table, row *etree.Element
	for _, candidate := range t[r.Decision] {
		if rows := candidate.SelectElements("rule"); r.Index >= 1 && r.Index <= len(rows) && rows[r.Index-1].SelectAttrValue("id", "") == r.ID {
			if row != nil {
				return
			}
			table = candidate
			row = rows[r.Index-1]
		}
	}
	if row == nil {
		return
	}
	var when, then []string
	inputs := table.SelectElements("input")
	for i, cell := range row.SelectElements("inputEntry") {
		if test := textAt(cell, "text"); test != "" && test != "-" && i < len(inputs) {
			when = append(when, textAt(inputs[i], "inputExpression/text")+" is "+test)
		}
	}
	for _, cell := range row.SelectElements("outputEntry") {
		then = append(then, textAt(cell, "text"))
	}
	r.When, r.Then, r.Note = cmp.Or(strings.Join(when, " and "), "anything"), strings.Join(then, ", "), textAt(row, "description")
}

func textAt(element *etree.Element, path string) string {
	if found := element.FindElement(path); found != nil {
		return strings.TrimSpace(found.Text())
	}
	return ""
}
