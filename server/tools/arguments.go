package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/rpclimit"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Limits on one argument.
const (
	maxIDBytes   = 200
	maxTextBytes = 64 << 10
	maxEntries   = 1000
)

// arguments reads a call's arguments leniently, since models often send the wrong JSON type. Each method returns the zero
// value for an argument that is absent or null, and the first error is kept in err. Arguments that no method asks for are
// never parsed.
type arguments struct {
	err error
	raw map[string]json.RawMessage
	// An object nested in the arguments has entries instead of raw, and reports its errors to root.
	root    *arguments
	path    string
	entries engine.Attrs
}

// readArguments splits a call's arguments by name. It also accepts the whole object sent as a JSON string.
func readArguments(raw json.RawMessage) *arguments {
	a := new(arguments)
	a.root = a
	if len(raw) > 0 && raw[0] == '"' {
		var unquoted string
		if err := json.Unmarshal(raw, &unquoted); err == nil {
			raw = json.RawMessage(unquoted)
		}
	}
	if len(raw) == 0 {
		return a
	}
	if string(raw) == rpclimit.Dropped {
		a.fail(enforcement.LimitExceeded.Refuse("A call's arguments have at most %d MiB, and nest at most %d deep. Put large content in a file, and pass its path.",
			rpclimit.MaxCallBytes>>20, enforcement.MaxNesting))
		return a
	}
	if err := json.Unmarshal(raw, &a.raw); err != nil {
		a.fail(enforcement.InvalidArgument.Refuse("The arguments are not a JSON object. Send them by name."))
	}
	return a
}

func (a *arguments) fail(err error) {
	if a.root.err == nil {
		a.root.err = err
	}
}

// failType records that an argument has the wrong type.
func (a *arguments) failType(name, wanted string, got feel.Value) {
	kind := strings.NewReplacer("context", "an object", "list", "an array").Replace(got.Kind().String())
	if !strings.HasPrefix(kind, "an ") {
		kind = "a " + kind
	}
	a.fail(enforcement.InvalidArgument.Refuse("%s%s must be %s, not %s. Fix that, and call again.", a.path, name, wanted, kind))
}

func (a *arguments) value(name string) feel.Value {
	if raw, isPresent := a.raw[name]; isPresent {
		return a.parse(name, raw)
	}
	return a.entries.Get(name)
}

func (a *arguments) parse(name string, raw []byte) feel.Value {
	value, err := feel.FromJSON(raw)
	if errors.Is(err, feel.ErrLimit) || err == nil && enforcement.TooDeep(value) {
		a.fail(enforcement.LimitExceeded.Refuse("%s%s nests deeper than %d levels, or holds a number out of range. Flatten it, or pass it as a string.", a.path, name, enforcement.MaxNesting))
		return feel.Value{}
	}
	if err != nil {
		a.fail(enforcement.InvalidArgument.Refuse("%s%s is not valid JSON: %v. Send it as JSON, not as a string.", a.path, name, err))
	}
	return value
}

// structured checks that a value is an object or an array, as kind says. It also accepts one that was sent as a JSON string.
func (a *arguments) structured(name string, value feel.Value, kind feel.Kind, wanted string) feel.Value {
	if text, quoted := value.AsString(); quoted {
		text = strings.TrimSpace(text)
		if text == "" || text == "null" {
			return feel.Value{}
		}
		if text[0] == '{' || text[0] == '[' {
			value = a.parse(name, []byte(text))
		}
	}
	if value.Kind() != kind && value.Kind() != feel.KindNull {
		a.failType(name, wanted, value)
		return feel.Value{}
	}
	return value
}

func (a *arguments) limitLength(name, text string, limit int) string {
	if len(text) > limit {
		a.fail(enforcement.LimitExceeded.Refuse("%s%s has %d bytes, and the limit is %d. Shorten it.", a.path, name, len(text), limit))
		return ""
	}
	return text
}

// text reads a string. It accepts a number too, since an id such as 2 is often sent as one.
func (a *arguments) text(name string) string {
	switch value := a.value(name); value.Kind() {
	case feel.KindNull:
	case feel.KindString, feel.KindNumber:
		return a.limitLength(name, value.Text(), maxTextBytes)
	default:
		a.failType(name, "a string", value)
	}
	return ""
}

func (a *arguments) trimmed(name string) string { return strings.TrimSpace(a.text(name)) }

func (a *arguments) id(name string) string { return a.limitLength(name, a.trimmed(name), maxIDBytes) }

// anyText reads any value as text, using JSON for one that is not a string. An empty object or array is read as "".
func (a *arguments) anyText(name string) string {
	value := a.value(name)
	if kind := value.Kind(); kind == feel.KindNull || kind == feel.KindString {
		return a.text(name)
	}
	encoded, _ := value.MarshalJSON()
	if text := string(encoded); text != "{}" && text != "[]" {
		return a.limitLength(name, text, maxTextBytes)
	}
	return ""
}

// flag reads a boolean. It accepts the strings "true" and "false" too.
func (a *arguments) flag(name string) bool {
	value := a.value(name)
	text := strings.ToLower(value.Text())
	if text != "true" && text != "false" && text != "null" && text != "" {
		a.failType(name, "true or false", value)
	}
	return text == "true"
}

func (a *arguments) variables(name string) engine.Attrs {
	return engine.AttrsOf(a.structured(name, a.value(name), feel.KindContext, "an object"))
}

// Variables reads a JSON object within the limits that a tool's arguments have.
func Variables(raw json.RawMessage) (engine.Attrs, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	a := readArguments(nil)
	a.raw = map[string]json.RawMessage{"variables": raw}
	variables := a.variables("variables")
	return variables, a.err
}

func (a *arguments) object(name string) *arguments { return a.nested(name, a.value(name)) }

func (a *arguments) nested(name string, value feel.Value) *arguments {
	return &arguments{root: a.root, path: a.path + name + ".", entries: engine.AttrsOf(a.structured(name, value, feel.KindContext, "an object"))}
}

func (a *arguments) items(name string) []feel.Value {
	return a.structured(name, a.value(name), feel.KindList, "an array").Items()
}

// each yields the objects of an array.
func (a *arguments) each(name string) iter.Seq[*arguments] {
	return func(yield func(*arguments) bool) {
		items := a.items(name)
		if len(items) > maxEntries {
			a.fail(enforcement.LimitExceeded.Refuse("%s has %d entries, and the limit is %d. Send fewer.", name, len(items), maxEntries))
			return
		}
		for i, item := range items {
			if !yield(a.nested(fmt.Sprintf("%s[%d]", name, i), item)) {
				return
			}
		}
	}
}

// texts reads an array of strings.
func (a *arguments) texts(name string) []string {
	var texts []string
	for i, item := range a.items(name) {
		text, ok := item.AsString()
		texts = append(texts, text)
		if !ok {
			a.failType(fmt.Sprintf("%s[%d]", name, i), "a string", item)
		}
	}
	return texts
}
