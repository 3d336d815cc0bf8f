package yamlform

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/extension"
)

// mappingForm describes one kind of YAML mapping, and the keys that it may have.
type mappingForm struct {
	name string // its definition in the JSON Schema
	what string // what messages call it
	keys string // separated by spaces
}

const (
	everyActivity = "id name when next "
	interruptible = " on_error timeout for_each repeat"
)

var (
	workflowForm = mappingForm{"workflow", "a workflow", "lockstep id version title description strict rules inputs activities"}
	inputForm    = mappingForm{"input", "an input", "type values required default description"}
	outputForm   = mappingForm{"output", "an output", "type values required description"}
	stepForm     = mappingForm{"step", "a step", "id do technique when"}
	checkForm    = mappingForm{"check", "a check", "name expect match result optional"}
	scopeForm    = mappingForm{"scope", "a scope", "allow deny"}
	optionForm   = mappingForm{"option", "an option", "label set waives to max else"}
	routeForm    = mappingForm{"way", "an entry of next", "if to max else"}
	catchForm    = mappingForm{"catch", "an entry of on_error", "code to max else"}
	timeoutForm  = mappingForm{"timeout", "a timeout", "after to max else"}
	forEachForm  = mappingForm{"for_each", "a for_each", "item in parallel until collect into"}
	repeatForm   = mappingForm{"repeat", "a repeat", "while max at_least_once"}
	tableForm    = mappingForm{"table", "a decision table", "hit rules"}
	ruleForm     = mappingForm{"rule", "a rule", "if then description"}
)

// activityKinds are the kinds of activity. Each is recognised by a key with its name, except the
// last, which has no such key.
var activityKinds = [...]mappingForm{
	{"do", "an activity with do", everyActivity + "do steps rules outputs checks prove scope resources" + interruptible},
	{"ask", "an activity with ask", everyActivity + "ask options variable comment assurance approver default auto_advance timeout for_each repeat"},
	{"set", "an activity with set", everyActivity + "set"},
	{"decide", "an activity with decide", everyActivity + "decide result"},
	{"call", "an activity with call", everyActivity + "call with take" + interruptible},
	{"connector", "an activity with connector", everyActivity + "connector with result retries attempt_timeout" + interruptible},
	{"wait", "an activity with wait", everyActivity + "wait"},
	{"wait_for", "an activity with wait_for", everyActivity + "wait_for timeout"},
	{"activities", "a group", everyActivity + "activities" + interruptible},
	{"parallel", "an activity with parallel", everyActivity + "parallel" + interruptible},
	{"any_order", "an activity with any_order", everyActivity + "any_order until" + interruptible},
	{"fail", "an activity with fail", "id name when fail"},
	{"branch", "an activity that only branches", "id name next"},
}

func (f mappingForm) allows(key string) bool { return slices.Contains(strings.Fields(f.keys), key) }

// keySynonyms maps the keys of other workflow languages to ours, separated by spaces, for hints.
var keySynonyms = map[string]string{
	"name": "title id label", "title": "name", "description": "do ask label", "instructions": "do", "prompt": "do ask", "text": "do label",
	"run": "do", "question": "ask", "message": "ask", "if": "when", "when": "if", "condition": "if when", "goto": "to next", "then": "to next",
	"next": "to", "to": "next", "steps": "activities", "tasks": "activities", "enum": "values", "choices": "options", "limit": "max",
	"while": "repeat", "loop": "repeat", "otherwise": "else", "catch": "on_error", "inputs": "with", "args": "with", "outputs": "take", "id": "name",
}

// typeSynonyms maps the type names of other languages to ours, for hints.
var typeSynonyms = map[string]string{
	"int": "number", "integer": "number", "float": "number", "text": "string", "array": "list", "object": "context", "map": "context", "dict": "context",
}

// checkMapping reports whether n is a mapping. It records a problem if it is not, and one for each
// key that the form does not allow.
func (c *compiler) checkMapping(n *yamltree.Node, f mappingForm) bool {
	if n.Kind != yamltree.Mapping {
		c.malformed(n.Position, "Expected %s here, which is a mapping with keys among: %s.", f.what, strings.ReplaceAll(f.keys, " ", ", "))
		return false
	}
	for _, e := range n.Fields {
		if !f.allows(e.Key.Text) {
			c.report(e.Key.Position, extension.CodeExtension, "%.60q is not a key of %s.%s", e.Key.Text, f.what, keyHint(e, f))
		}
	}
	return true
}

// keyHint returns a sentence about the likely cause of an unknown key: a synonym, another kind of
// activity, missing quotes or a misspelling.
func keyHint(e yamltree.Field, f mappingForm) string {
	key := e.Key.Text
	known := strings.Fields(f.keys)
	for word := range strings.FieldsSeq(keySynonyms[key]) {
		if f.allows(word) {
			return " Did you mean " + word + "?"
		}
	}
	for _, kind := range activityKinds {
		if slices.Contains(activityKinds[:], f) && kind.allows(key) {
			return " It belongs to " + kind.what + "."
		}
	}
	if e.Value.Kind == yamltree.Null && (strings.ContainsAny(key, " .") || len(suggest.Similar(key, known)) == 0) {
		return " Inside { } a comma ends a value: put text that holds one in double quotes."
	}
	if strings.Contains(key, " ") && len(suggest.Similar(key, known)) == 0 {
		return ` If this is text, put all of it in double quotes, since it holds ": ".`
	}
	return suggest.Hint(key, known)
}

// kindOf returns the kind of activity that a mapping is. If it has none or several, it records a
// problem and returns false.
func (c *compiler) kindOf(n *yamltree.Node) (mappingForm, bool) {
	var found []mappingForm
	var names []string
	for _, kind := range activityKinds[:len(activityKinds)-1] {
		names = append(names, kind.name)
		if n.Has(kind.name) {
			found = append(found, kind)
		}
	}
	branch := activityKinds[len(activityKinds)-1]
	switch {
	case len(found) == 1:
		return found[0], true
	case len(found) > 1:
		c.malformed(n.Position, "This activity has both %s and %s. Make it two activities.", found[0].name, found[1].name)
		return mappingForm{}, false
	case n.Has("steps"):
		return activityKinds[0], true
	case n.Has("next") && !slices.ContainsFunc(n.Fields, func(e yamltree.Field) bool { return !branch.allows(e.Key.Text) }):
		return branch, true
	}
	for _, e := range n.Fields {
		if key := e.Key.Text; !slices.ContainsFunc(activityKinds[:], func(kind mappingForm) bool { return kind.allows(key) }) {
			c.report(e.Key.Position, extension.CodeExtension, "%.60q is not a key of an activity.%s", key, keyHint(e, mappingForm{keys: strings.Join(names, " ")}))
			return mappingForm{}, false
		}
	}
	c.malformed(n.Position, "This activity does nothing. Give it one of: %s.", strings.Join(names, ", "))
	return mappingForm{}, false
}
