package yamlform

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/extension"
)

// form is one sort of mapping.
type form struct {
	name string // its definition in the JSON Schema
	what string // how a message calls it
	keys string // separated by spaces
}

const (
	everyActivity = "id name when next "
	interruptible = " on_error timeout for_each repeat"
)

var (
	workflowForm = form{"workflow", "a workflow", "lockstep id version title description strict rules inputs activities"}
	inputForm    = form{"input", "an input", "type values required default description"}
	outputForm   = form{"output", "an output", "type values required description"}
	stepForm     = form{"step", "a step", "id do technique when"}
	checkForm    = form{"check", "a check", "name expect match result optional"}
	scopeForm    = form{"scope", "a scope", "allow deny"}
	optionForm   = form{"option", "an option", "label set waives to max else"}
	wayForm      = form{"way", "an entry of next", "if to max else"}
	catchForm    = form{"catch", "an entry of on_error", "code to max else"}
	timeoutForm  = form{"timeout", "a timeout", "after to max else"}
	forEachForm  = form{"for_each", "a for_each", "item in parallel until collect into"}
	repeatForm   = form{"repeat", "a repeat", "while max at_least_once"}
	tableForm    = form{"table", "a decision table", "hit rules"}
	ruleForm     = form{"rule", "a rule", "if then description"}
)

// kinds are the sorts of activity. Each is known by the key of its name, and the last by having no such key.
var kinds = [...]form{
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

func (f form) allows(key string) bool { return slices.Contains(strings.Fields(f.keys), key) }

// habits maps the words of other workflow languages to ours.
var habits = map[string]string{
	"name": "title id label", "title": "name", "description": "do ask label", "instructions": "do", "prompt": "do ask", "text": "do label",
	"run": "do", "question": "ask", "message": "ask", "if": "when", "when": "if", "condition": "if when", "goto": "to next", "then": "to next",
	"next": "to", "to": "next", "steps": "activities", "tasks": "activities", "enum": "values", "choices": "options", "limit": "max",
	"while": "repeat", "loop": "repeat", "otherwise": "else", "catch": "on_error", "inputs": "with", "args": "with", "outputs": "take", "id": "name",
}

// typeHabits maps the types of other languages to ours.
var typeHabits = map[string]string{
	"int": "number", "integer": "number", "float": "number", "text": "string", "array": "list", "object": "context", "map": "context", "dict": "context",
}

// fields checks that a value is a mapping with the form's keys and no other.
func (c *compiler) fields(n *yamltree.Node, f form) bool {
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

func keyHint(e yamltree.Field, f form) string {
	key := e.Key.Text
	known := strings.Fields(f.keys)
	for word := range strings.FieldsSeq(habits[key]) {
		if f.allows(word) {
			return " Did you mean " + word + "?"
		}
	}
	for _, kind := range kinds {
		if slices.Contains(kinds[:], f) && kind.allows(key) {
			return " It belongs to " + kind.what + "."
		}
	}
	if e.Value.Kind == yamltree.Null && (strings.ContainsAny(key, " .") || len(near.Names(key, known)) == 0) {
		return " Inside { } a comma ends a value: put text that holds one in double quotes."
	}
	if strings.Contains(key, " ") && len(near.Names(key, known)) == 0 {
		return ` If this is text, put all of it in double quotes, since it holds ": ".`
	}
	return near.Hint(key, known)
}

// kindOf tells what sort of activity a mapping is.
func (c *compiler) kindOf(n *yamltree.Node) (form, bool) {
	var found []form
	var names []string
	for _, kind := range kinds[:len(kinds)-1] {
		names = append(names, kind.name)
		if n.Has(kind.name) {
			found = append(found, kind)
		}
	}
	branch := kinds[len(kinds)-1]
	switch {
	case len(found) == 1:
		return found[0], true
	case len(found) > 1:
		c.malformed(n.Position, "This activity has both %s and %s. Make it two activities.", found[0].name, found[1].name)
		return form{}, false
	case n.Has("steps"):
		return kinds[0], true
	case n.Has("next") && !slices.ContainsFunc(n.Fields, func(e yamltree.Field) bool { return !branch.allows(e.Key.Text) }):
		return branch, true
	}
	for _, e := range n.Fields {
		if key := e.Key.Text; !slices.ContainsFunc(kinds[:], func(kind form) bool { return kind.allows(key) }) {
			c.report(e.Key.Position, extension.CodeExtension, "%.60q is not a key of an activity.%s", key, keyHint(e, form{keys: strings.Join(names, " ")}))
			return form{}, false
		}
	}
	c.malformed(n.Position, "This activity does nothing. Give it one of: %s.", strings.Join(names, ", "))
	return form{}, false
}
