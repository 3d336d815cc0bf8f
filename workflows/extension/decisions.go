package extension

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/dmn"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Decision is a DMN decision, bound to the variable that gets its value.
type Decision struct {
	Result   string
	decision *dmn.Decision
}

// Evaluate returns the value, and the attributes of its [engine.DecisionEvaluated] row. A table
// that breaks its hit policy, or an input of the wrong type, is an error; no rule matching is a null.
func (d *Decision) Evaluate(env feel.Env) (feel.Value, engine.Attrs, error) {
	outcome, err := d.decision.Evaluate(env)
	if err == nil && len(outcome.Faults) > 0 {
		err = errors.New(strings.TrimSuffix(outcome.Faults[0], "."))
	}
	if err != nil {
		return feel.Value{}, nil, err
	}
	var rules []feel.Value
	for _, table := range outcome.Tables {
		for _, rule := range table.Rules {
			rules = append(rules, engine.Attrs{}.WithString("decision", cmp.Or(table.Element, table.Name)).
				WithString("id", rule.ID).WithInt("index", int64(rule.Index)).Value())
		}
	}
	return outcome.Value, engine.Attrs{}.WithString("decision", cmp.Or(d.decision.ID, d.decision.Name)).
		With("inputs", feel.Context(outcome.Inputs...)).With("rules", feel.List(rules...)).With("result", outcome.Value), nil
}

// IsDMN tells whether an element is the root of a decision model.
func IsDMN(element *xmldoc.Element) bool {
	return element.Name == "definitions" && strings.Contains(element.Space, "omg.org/spec/DMN/")
}

// DecisionRef is the decision that a task names, the variable for its value, and the element that says so.
func DecisionRef(task *xmldoc.Element) (ref, result string, at *xmldoc.Element) {
	holder := task.First(task.Space, "extensionElements")
	if ext := holder.First(Namespace, "decision"); ext != nil {
		return ext.Attr("ref"), ext.Attr("result"), ext
	}
	if ext := holder.First(Zeebe, "calledDecision"); ext != nil {
		return ext.Attr("decisionId"), ext.Attr("resultVariable"), ext
	}
	return task.VendorAttr("decisionRef"), task.VendorAttr("resultVariable"), task
}

// decisions are all that a file can use: those in it, and those beside it.
type decisions struct {
	model    *dmn.Model
	problems []engine.Problem
	embedded map[string]*xmldoc.Element // by the name that each was loaded under
	text     string                     // all of the models, one after another
}

func (r *Reader) loadDecisions() *decisions {
	if r.decisions == nil {
		r.decisions = &decisions{embedded: map[string]*xmldoc.Element{}}
		files := map[string][]byte{}
		maps.Copy(files, r.DecisionFiles)
		for element := range r.root.Descendants() {
			if IsDMN(element) {
				name := fmt.Sprintf("%s#%d", r.file, len(r.decisions.embedded)+1)
				files[name] = element.Document()
				r.decisions.embedded[name] = element
			}
		}
		r.decisions.text = string(slices.Concat(slices.Collect(maps.Values(files))...))
		r.decisions.model, r.decisions.problems = dmn.Load(files)
	}
	return r.decisions
}

// Decision binds a task to the decision that it names, or else returns why it cannot.
// A decision in the file itself wins over one beside it.
func (r *Reader) Decision(task *xmldoc.Element, id string) (*Decision, error) {
	ref, result, at := DecisionRef(task)
	return r.DecisionOf(ref, result, at, id)
}

// DecisionOf is [Reader.Decision] for a task that names its decision in a way of its own.
func (r *Reader) DecisionOf(ref, result string, at *xmldoc.Element, id string) (*Decision, error) {
	if ref == "" {
		return nil, errors.New("It names no decision.")
	}
	loaded := r.loadDecisions()
	found, err := loaded.model.Find(ref)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(loaded.embedded))) {
		if own, missing := loaded.model.FindIn(name, ref); missing == nil {
			found = own
			err = nil
		}
	}
	for _, problem := range loaded.problems {
		// A file beside the model is there because the model uses it, so all of its problems count.
		if embedded := loaded.embedded[problem.File]; embedded != nil {
			if found != nil && problem.File != found.File {
				continue
			}
			problem.File, problem.Line, problem.Column = r.file, lineIn(embedded, problem.Line), 0
		}
		if !slices.Contains(r.Problems, problem) {
			r.Problems = append(r.Problems, problem)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, name := range found.Inputs() {
		r.noteRead(name, loaded.text, id, at.Line)
	}
	result = cmp.Or(result, found.Name, found.ID)
	r.Declare(result, id)
	return &Decision{Result: result, decision: found}, nil
}

// lineIn leads a line of an embedded model's own document back to the file that holds it.
func lineIn(embedded *xmldoc.Element, line int) int {
	found := embedded.Line
	if written, err := xmldoc.Parse(embedded.Document()); err == nil {
		originals := slices.Collect(embedded.Descendants())
		for i, element := range slices.Collect(written.Descendants()) {
			if element.Line <= line {
				found = originals[i].Line
			}
		}
	}
	return found
}
