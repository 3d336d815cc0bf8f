package yamlform

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/internal/yamltree"
)

// The readers here take nil for a key that is absent, and give the zero value for it and for a fault.

func (c *compiler) text(n *yamltree.Node) string { return strings.TrimSpace(c.exact(n)) }

func (c *compiler) exact(n *yamltree.Node) string {
	switch {
	case n == nil:
	case n.Kind == yamltree.Mapping:
		c.malformed(n.Position, `Expected text here, but YAML reads a mapping. Put text that holds ": " or starts with { in double quotes.`)
	case n.Kind == yamltree.List:
		c.malformed(n.Position, "Expected text here, but YAML reads a list. Give one value, in double quotes if it starts with [ or -.")
	case strings.ContainsFunc(n.Text, unprintable):
		c.malformed(n.Position, `This text holds a control character. Take it out; in double quotes, write a backslash as \\.`)
	default:
		return n.Text
	}
	return ""
}

// unprintable tells the characters that XML cannot hold.
func unprintable(r rune) bool {
	return r < ' ' && r != '\n' && r != '\t' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}

// need returns the value of a key that must be there.
func (c *compiler) need(n *yamltree.Node, key, why string) *yamltree.Node {
	value := n.Get(key)
	if value == nil || value.Kind == yamltree.Scalar && strings.TrimSpace(value.Text) == "" {
		// A misspelling of the key has been reported where it stands.
		if !slices.ContainsFunc(n.Fields, func(e yamltree.Field) bool { return e.Key.Text != key && c.reportedAt(e.Key.Position) }) {
			c.malformed(n.Position, "%s is missing or empty: %s.", key, why)
		}
		return nil
	}
	return value
}

func (c *compiler) reportedAt(at yamltree.Position) bool {
	for _, problem := range c.problems {
		if problem.Line == at.Line && problem.Column == at.Column {
			return true
		}
	}
	return false
}

// list reads a list, or one value in place of a list of one.
func list(n *yamltree.Node) []*yamltree.Node {
	switch {
	case n == nil:
		return nil
	case n.Kind == yamltree.List:
		return n.Items
	}
	return []*yamltree.Node{n}
}

// named reads a mapping whose keys are the author's names, or a list of such names alone.
func (c *compiler) named(n *yamltree.Node) []yamltree.Field {
	if n == nil {
		return nil
	}
	if n.Kind == yamltree.Mapping {
		return n.Fields
	}
	var entries []yamltree.Field
	for _, item := range list(n) {
		if item.Kind != yamltree.Scalar {
			c.malformed(item.Position, `Expected "name: value" lines here, with no "- " before them.`)
			return nil
		}
		entries = append(entries, yamltree.Field{Key: item, Value: &yamltree.Node{Position: item.Position}})
	}
	return entries
}

func truth(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// flag reads a boolean as the text of an attribute.
func (c *compiler) flag(n *yamltree.Node) string {
	if n == nil {
		return ""
	}
	value, ok := truth(n.Text)
	if !ok {
		c.malformed(n.Position, "Expected true or false here.")
	}
	return strconv.FormatBool(value)
}

func (c *compiler) oneOf(n *yamltree.Node, values ...string) string {
	text := c.text(n)
	if text != "" && !slices.Contains(values, text) {
		c.malformed(n.Position, "%.60q is not allowed here.%s", text, near.Hint(text, values))
		return ""
	}
	return text
}

// count reads a whole number as the text of an attribute.
func (c *compiler) count(n *yamltree.Node, least int64) string {
	if n == nil {
		return ""
	}
	value, err := strconv.ParseInt(n.Text, 10, 32)
	if err != nil || value < least {
		c.malformed(n.Position, "Expected a whole number here, %d or more.", least)
	}
	return strconv.FormatInt(value, 10)
}

func isNamePart(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// notInXMLNames are the letters on keyboards that XML does not count as such.
const notInXMLNames = "ªµº"

// identifier reads what becomes an element's id.
func (c *compiler) identifier(n *yamltree.Node) string {
	text := c.text(n)
	for i, r := range text {
		if i == 0 && r != '_' && !unicode.IsLetter(r) || !isNamePart(r) && r != '-' || strings.ContainsRune(notInXMLNames, r) {
			c.malformed(n.Position, "%.60q cannot be an id. Start with a letter, and go on with letters, digits, - and _.", text)
			break
		}
	}
	return text
}

// duration reads 90s, 1h30m or 2d.
func (c *compiler) duration(n *yamltree.Node) time.Duration {
	text := strings.ReplaceAll(c.text(n), " ", "")
	if text == "" {
		return 0
	}
	var total time.Duration
	var err error
	if days, rest, found := strings.Cut(text, "d"); found {
		var count uint64
		count, err = strconv.ParseUint(days, 10, 12)
		total = time.Duration(count) * 24 * time.Hour
		text = rest
	}
	if err == nil && text != "" {
		var rest time.Duration
		rest, err = time.ParseDuration(text)
		total += rest
	}
	if err != nil || total < time.Millisecond {
		c.malformed(n.Position, "%.60q is not a length of time. Write a number and its unit, such as 30s, 5m, 1h30m or 2d.", n.Text)
	}
	return total
}

func isoDuration(d time.Duration) string {
	return "PT" + strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%03d", d/time.Second, d.Milliseconds()%1000), "0"), ".") + "S"
}
