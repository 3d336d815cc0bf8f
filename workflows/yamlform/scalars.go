package yamlform

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/internal/yamltree"
)

// The methods in this file read one YAML value each. They accept nil for an absent key. They return
// the zero value for nil, and record a problem for a value that is not valid.

// text reads a scalar, without the white space around it.
func (c *compiler) text(n *yamltree.Node) string { return strings.TrimSpace(c.rawText(n)) }

// rawText reads a scalar exactly as it is written.
func (c *compiler) rawText(n *yamltree.Node) string {
	switch {
	case n == nil:
	case n.Kind == yamltree.Mapping:
		c.malformed(n.Position, `Expected text here, but YAML reads a mapping. Put text that holds ": " or starts with { in double quotes.`)
	case n.Kind == yamltree.List:
		c.malformed(n.Position, "Expected text here, but YAML reads a list. Give one value, in double quotes if it starts with [ or -.")
	case strings.ContainsFunc(n.Text, isIllegalInXML):
		c.malformed(n.Position, `This text holds a control character. Take it out; in double quotes, write a backslash as \\.`)
	default:
		return n.Text
	}
	return ""
}

// isIllegalInXML reports whether XML cannot hold the character.
func isIllegalInXML(r rune) bool {
	return r < ' ' && r != '\n' && r != '\t' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}

// require returns the value of a mandatory key. If that is missing or blank, it records a problem
// that ends with the advice, and returns nil.
func (c *compiler) require(n *yamltree.Node, key, advice string) *yamltree.Node {
	value := n.Get(key)
	if value == nil || value.Kind == yamltree.Scalar && strings.TrimSpace(value.Text) == "" {
		// If another key has a problem, it is probably this key misspelled, and one message is
		// enough.
		if !slices.ContainsFunc(n.Fields, func(e yamltree.Field) bool { return e.Key.Text != key && c.hasProblemAt(e.Key.Position) }) {
			c.malformed(n.Position, "%s is missing or empty: %s.", key, advice)
		}
		return nil
	}
	return value
}

// hasProblemAt reports whether a problem has been recorded at that position.
func (c *compiler) hasProblemAt(at yamltree.Position) bool {
	for _, problem := range c.problems {
		if problem.Line == at.Line && problem.Column == at.Column {
			return true
		}
	}
	return false
}

// asList returns the items of a list, or any other value as a list of one.
func asList(n *yamltree.Node) []*yamltree.Node {
	switch {
	case n == nil:
		return nil
	case n.Kind == yamltree.List:
		return n.Items
	}
	return []*yamltree.Node{n}
}

// namedEntries reads a mapping whose keys the author chooses. A list of names counts as a mapping
// with null values.
func (c *compiler) namedEntries(n *yamltree.Node) []yamltree.Field {
	if n == nil {
		return nil
	}
	if n.Kind == yamltree.Mapping {
		return n.Fields
	}
	var entries []yamltree.Field
	for _, item := range asList(n) {
		if item.Kind != yamltree.Scalar {
			c.malformed(item.Position, `Expected "name: value" lines here, with no "- " before them.`)
			return nil
		}
		entries = append(entries, yamltree.Field{Key: item, Value: &yamltree.Node{Position: item.Position}})
	}
	return entries
}

// parseBool parses true, yes, on, false, no or off, in any case.
func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// boolText reads a boolean, and returns it as the text of an XML attribute.
func (c *compiler) boolText(n *yamltree.Node) string {
	if n == nil {
		return ""
	}
	value, ok := parseBool(n.Text)
	if !ok {
		c.malformed(n.Position, "Expected true or false here.")
	}
	return strconv.FormatBool(value)
}

// oneOf reads a scalar that must be one of the values.
func (c *compiler) oneOf(n *yamltree.Node, values ...string) string {
	text := c.text(n)
	if text != "" && !slices.Contains(values, text) {
		c.malformed(n.Position, "%.60q is not allowed here.%s", text, suggest.Hint(text, values))
		return ""
	}
	return text
}

// intText reads an integer of at least minimum, and returns it as the text of an XML attribute.
func (c *compiler) intText(n *yamltree.Node, minimum int64) string {
	if n == nil {
		return ""
	}
	value, err := strconv.ParseInt(n.Text, 10, 32)
	if err != nil || value < minimum {
		c.malformed(n.Position, "Expected a whole number here, %d or more.", minimum)
	}
	return strconv.FormatInt(value, 10)
}

func isNamePart(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// notInXMLNames are the letters on keyboards that XML does not count as such.
const notInXMLNames = "ªµº"

// identifier reads a name that becomes the id of an XML element.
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

// isoDuration formats a duration for a BPMN timer, as in PT90S.
func isoDuration(d time.Duration) string {
	return "PT" + strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%03d", d/time.Second, d.Milliseconds()%1000), "0"), ".") + "S"
}
