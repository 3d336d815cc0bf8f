package yamlform

import (
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/lockstep/lockstep/internal/yamltree"
)

// template reads text with {{ expressions }} in it.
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

// expression reads what is always an expression, such as a condition. A leading = or enclosing {{ }} does no harm.
func (c *compiler) expression(n *yamltree.Node) string {
	text := strings.TrimSpace(strings.TrimPrefix(c.text(n), "="))
	if before, inner, after, found := cutTemplate(text); found && before+after == "" {
		text = strings.TrimSpace(inner)
	}
	if text == "" && n != nil && !c.reportedAt(n.Position) {
		c.malformed(n.Position, "The expression is empty. Write one, or take the key out.")
	}
	return toFEEL(text)
}

// value reads data as FEEL. It is literal, but for text that starts with = or holds {{ }}.
// kind is the declared type, if any, which settles what `no` and `1.10` are.
func (c *compiler) value(n *yamltree.Node, kind string) string {
	var parts []string
	switch n.Kind {
	case yamltree.Null:
		return "null"
	case yamltree.List:
		for _, item := range n.Items {
			parts = append(parts, c.value(item, ""))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case yamltree.Mapping:
		for _, e := range n.Fields {
			parts = append(parts, quote(c.exact(e.Key))+": "+c.value(e.Value, ""))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	text := c.exact(n)
	before, _, after, templated := cutTemplate(text)
	_, isTruth := truth(text)
	switch {
	case strings.HasPrefix(text, "="), templated && before+after == "":
		return c.expression(n)
	case templated:
		return joined(text)
	case kind == "boolean", kind == "" && n.Plain && isTruth && len(text) > len("yes"):
		return c.flag(n)
	case kind == "number", kind == "" && n.Plain:
		if number, ok := decimal(text); ok {
			return number
		} else if kind == "number" {
			c.malformed(n.Position, "Expected a number here.")
		}
	}
	return quote(text)
}

func decimal(text string) (string, bool) {
	const mostDigits = 100
	number, _, err := apd.NewFromString(text)
	if err != nil || number.Form != apd.Finite || number.Exponent > mostDigits || number.Exponent < -mostDigits {
		return "", false
	}
	return number.Text('f'), true
}

// joined is a template as one expression. As in a template, a null is left blank.
func joined(text string) string {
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

func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(text) + `"`
}
