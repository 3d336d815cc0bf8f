package secrets

import (
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Filter redacts the rows of one call.
type Filter struct {
	// Redactor is called only for a row that has text, since most have none.
	Redactor func() redact.Redactor
	// Vault is set if the workflow has connectors, which may need the secrets in its variables.
	Vault *Vault
}

// Attrs redacts the attributes of an event or an audit row that hold text from an agent, a person, a program or a
// model. The others are Lockstep's own, such as hashes and signatures. It does not modify attrs.
func (f Filter) Attrs(attrs engine.Attrs) engine.Attrs {
	redacted, _ := mapEach(attrs, func(attr feel.Entry) (feel.Entry, bool) {
		var replace replacer
		switch attr.Name {
		case "variables", "result":
			replace = f.variable
		case "response":
			replace = f.response
		case "error", "steps", "claims", "goal", "reason", "reasons", "comment", "message", "warnings", "options", "detail", "output", "failing", "argv", "checks", "resource":
			replace = f.text
		default:
			return attr, false
		}
		value, changed := mapStrings(attr.Name, attr.Value, replace)
		return feel.Entry{Name: attr.Name, Value: value}, changed
	})
	return redacted
}

func (f Filter) text(name, text string) string {
	if name == "" { // These fields' names are Lockstep's own.
		return text
	}
	return f.Redactor().Text(text)
}

func (f Filter) variable(_, text string) string {
	if f.Vault == nil {
		return f.Redactor().Text(text)
	}
	return f.Redactor().Replace(text, f.Vault.reference)
}

// response redacts a field of a model's reply.
func (f Filter) response(name, text string) string {
	switch {
	case name == "message" && f.Vault != nil:
		return f.Redactor().Replace(text, func(found string, _ redact.Kind) string { return f.Vault.seal(found, inMessage) })
	case name == "arguments" || name == "text": // These may be JSON, which the engine decodes.
		return string(mapJSON([]byte(text), f.variable))
	}
	return f.variable(name, text)
}
