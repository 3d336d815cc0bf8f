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

// Evaluate returns the decision's value and the attributes of its [engine.DecisionEvaluated] row.
// It returns an error if a table violates its hit policy or an input has the wrong type. If no rule
// matches, the value is null.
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

// IsDMN reports whether an element is the root of a decision model.
func IsDMN(element *xmldoc.Element) bool {
	return element.Name == "definitions" && strings.Contains(element.Space, "omg.org/spec/DMN/")
}

// DecisionRef returns the decision that a task refers to, the variable for its value, and the
// element that holds the reference. It understands Lockstep's, Zeebe's and other vendors' syntax.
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

// decisionSet holds the decisions that a file can use: those embedded in it, and those in DMN files
// next to it.
type decisionSet struct {
	model    *dmn.Model
	problems []engine.Problem
	embedded map[string]*xmldoc.Element // by the name that each was loaded under
	text     string                     // the source of all the models, concatenated
}

// loadDecisions compiles the file's decisions on first use.
func (r *Reader) loadDecisions() *decisionSet {
	if r.decisions == nil {
		r.decisions = &decisionSet{embedded: map[string]*xmldoc.Element{}}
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

// Decision binds a task to the decision that it refers to, or returns why it cannot. A decision
// embedded in the file takes precedence over one in a DMN file.
func (r *Reader) Decision(task *xmldoc.Element, id string) (*Decision, error) {
	ref, result, at := DecisionRef(task)
	return r.DecisionOf(ref, result, at, id)
}

// DecisionOf is like [Reader.Decision], for a caller that has already read the reference.
func (r *Reader) DecisionOf(ref, result string, at *xmldoc.Element, id string) (*Decision, error) {
	if ref == "" {
		return nil, errors.New("It names no decision.")
	}
	loaded := r.loadDecisions()
	found, err := loaded.model.Find(ref)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(loaded.embedded))) {
		if inFile, findErr := loaded.model.FindIn(name, ref); findErr == nil {
			found = inFile
			err = nil
		}
	}
	r.addDecisionProblems(loaded, found)
	if err != nil {
		return nil, err
	}
	for _, name := range found.Inputs() {
		r.recordRead(name, loaded.text, id, at.Line)
	}
	result = cmp.Or(result, found.Name, found.ID)
	r.Declare(result, id)
	return &Decision{Result: result, decision: found}, nil
}

// addDecisionProblems reports the problems of the decision models, each once. found is the decision
// that a task uses, or nil.
func (r *Reader) addDecisionProblems(loaded *decisionSet, found *dmn.Decision) {
	for _, problem := range loaded.problems {
		// An embedded model matters only if it holds the decision. A DMN file is in the bundle
		// because the model uses it, so all of its problems count.
		if embedded := loaded.embedded[problem.File]; embedded != nil {
			if found != nil && problem.File != found.File {
				continue
			}
			problem.File = r.file
			problem.Line = originalLine(embedded, problem.Line)
			problem.Column = 0
		}
		if !slices.Contains(r.Problems, problem) {
			r.Problems = append(r.Problems, problem)
		}
	}
}

// originalLine converts a line number in an embedded model, as written out alone, to the line in
// the file that embeds it.
func originalLine(embedded *xmldoc.Element, line int) int {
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
