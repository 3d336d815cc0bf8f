package yamlform

import (
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/lockstep/lockstep/internal/yamltree"
)

// template reads text, and translates the {{ expressions }} in it to FEEL.
func (c *compiler) template(n *yamltree.Node) string {
	var out strings.Builder
	for rest := c.text(n); rest != ""; {
		before, expression, after, found := cutTemplate(rest)
		out.WriteString(before)
		if found {
			out.WriteString("{{" + toFEEL(expression) + "}}")
		}
		rest = after
	}
	return out.String()
}

// expression reads a value that is always an expression, such as a condition, and returns it as
// FEEL. It ignores a leading = or enclosing {{ }}.
func (c *compiler) expression(n *yamltree.Node) string {
	text := strings.TrimSpace(strings.TrimPrefix(c.text(n), "="))
	if before, inner, after, found := cutTemplate(text); found && before+after == "" {
		text = strings.TrimSpace(inner)
	}
	if text == "" && n != nil && !c.hasProblemAt(n.Position) {
		c.malformed(n.Position, "The expression is empty. Write one, or remove the key.")
	}
	return toFEEL(text)
}

// valueAsFEEL returns a FEEL expression for YAML data. The data is literal, except for text that
// starts with = or contains {{ }}. The kind is the declared type, if any, which decides what `no`
// and `1.10` are.
func (c *compiler) valueAsFEEL(n *yamltree.Node, kind string) string {
	var parts []string
	switch n.Kind {
	case yamltree.Null:
		return "null"
	case yamltree.List:
		for _, item := range n.Items {
			parts = append(parts, c.valueAsFEEL(item, ""))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case yamltree.Mapping:
		for _, e := range n.Fields {
			parts = append(parts, quote(c.rawText(e.Key))+": "+c.valueAsFEEL(e.Value, ""))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	text := c.rawText(n)
	before, _, after, templated := cutTemplate(text)
	_, isBool := parseBool(text)
	switch {
	case strings.HasPrefix(text, "="), templated && before+after == "":
		return c.expression(n)
	case templated:
		return templateAsFEEL(text)
	// Without a declared type, only true and false are booleans; yes, no, on and off are text.
	case kind == "boolean", kind == "" && n.Plain && isBool && len(text) > len("yes"):
		return c.boolText(n)
	case kind == "number", kind == "" && n.Plain:
		if number, ok := parseDecimal(text); ok {
			return number
		} else if kind == "number" {
			c.malformed(n.Position, "Expected a number here.")
		}
	}
	return quote(text)
}

// parseDecimal returns a number without an exponent, and reports whether text is a number of
// reasonable size.
func parseDecimal(text string) (string, bool) {
	const maxDigits = 100
	number, _, err := apd.NewFromString(text)
	if err != nil || number.Form != apd.Finite || number.Exponent > maxDigits || number.Exponent < -maxDigits {
		return "", false
	}
	return number.Text('f'), true
}

// templateAsFEEL returns one FEEL expression that builds the text of a template. As in a template,
// a null is left blank.
func templateAsFEEL(text string) string {
	var parts []string
	for text != "" {
		before, expression, after, found := cutTemplate(text)
		if before != "" {
			parts = append(parts, quote(before))
		}
		if found {
			parts = append(parts, "string("+toFEEL(strings.TrimSpace(expression))+")")
		}
		text = after
	}
	return "string join([" + strings.Join(parts, ", ") + "])"
}

// quote returns text as a FEEL string literal.
func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(text) + `"`
}
