package importer

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/yamlout"
)

// condition returns a condition as an expression of the YAML form. Like the source's, it is false,
// never null, when a variable is unset.
func (c *converter) condition(condition *source.Condition) string {
	if condition == nil {
		return ""
	}
	switch operand := pathAsFEEL(condition.Path); condition.Operator {
	case source.And, source.Or:
		parts := make([]string, len(condition.Parts))
		for i, part := range condition.Parts {
			parts[i] = c.condition(part)
			if part.Operator == source.And || part.Operator == source.Or {
				parts[i] = "(" + parts[i] + ")"
			}
		}
		return strings.Join(parts, " "+condition.Operator+" ")
	case source.Not:
		if inner := condition.Parts[0]; inner.Operator == source.Truthy && c.typeOf(inner.Path) == "boolean" {
			return pathAsFEEL(inner.Path) + " != true"
		}
		return "not(" + c.condition(condition.Parts[0]) + ")"
	case source.Truthy:
		switch c.typeOf(condition.Path) {
		case "boolean":
			return operand + " == true"
		case "list", "context":
			return operand + " != null"
		}
		return "not(list contains([null, false, 0, ''], " + operand + "))"
	case "==", "!=":
		// FEEL's = is null between values of different types.
		left := c.typeOf(condition.Path)
		right := typeOfLiteral(condition.Value)
		if left != right && left != "" && right != "" {
			return "is(" + operand + ", " + condition.Value + ") " + condition.Operator + " true"
		}
		return operand + " " + condition.Operator + " " + condition.Value
	case "true", "false":
		return condition.Operator
	default:
		// workflow-server orders numbers, and text that parses as a number.
		kind := c.typeOf(condition.Path)
		bound := strings.Trim(condition.Value, "'")
		if !source.IsNumber(bound) || kind != "" && kind != "string" && kind != "number" {
			return "false"
		}
		if kind == "string" {
			operand = "number(" + operand + ", null, null)"
		}
		return operand + " != null && " + operand + " " + condition.Operator + " " + bound
	}
}

// typeOf returns the type of the value at a path, or "" if it is unknown.
func (c *converter) typeOf(path string) string {
	if strings.HasSuffix(path, ".length") {
		return "number"
	}
	if strings.Contains(path, ".") {
		return ""
	}
	return c.variable(path).Type
}

// typeOfLiteral returns the type of a comparison's right side, or "" for null.
func typeOfLiteral(literal string) string {
	switch {
	case literal == "", literal == "null":
		return ""
	case literal == "[]":
		return "list"
	case literal == "true", literal == "false":
		return "boolean"
	case literal[0] == '\'':
		return "string"
	}
	return "number"
}

// indexPattern matches a list index in a dotted path.
var indexPattern = regexp.MustCompile(`\.\d+\b`)

// pathAsFEEL translates a JavaScript dotted path: .length becomes count(), and indexes count from 1
// instead of 0.
func pathAsFEEL(path string) string {
	path = indexPattern.ReplaceAllStringFunc(lockstepPath(path), func(match string) string {
		i, _ := strconv.Atoi(match[1:])
		return "[" + strconv.Itoa(i+1) + "]"
	})
	if list, ok := strings.CutSuffix(path, ".length"); ok {
		return "count(" + list + ")"
	}
	return path
}

// placeholder matches {path}, and the double braces that would be read as one of ours.
var placeholder = regexp.MustCompile(`\{\{+|\{[A-Za-z_]\w*(\.\w+)*\}`)

// placeholders lists the variables that a text has in braces.
func (c *converter) placeholders(text string) (variables []*variable) {
	for _, match := range placeholder.FindAllString(text, -1) {
		if path := strings.Trim(match, "{}"); path != "" {
			variables = append(variables, c.variable(path))
		}
	}
	return variables
}

// template turns each {placeholder} into a {{ placeholder }} for the engine if engineKnows reports
// that its variable is set by then. It leaves the others for the agent.
func (c *converter) template(text string, engineKnows func(*variable) bool) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		path := strings.Trim(match, "{}")
		if path == "" {
			return `{{"` + match + `"}}`
		}
		v := c.variable(path)
		if !engineKnows(v) {
			return match
		}
		v.isInterpolated = true
		return "{{" + pathAsFEEL(path) + "}}"
	})
}

func always(*variable) bool { return true }
func never(*variable) bool  { return false }

// value converts YAML data for a default or a set. The strings in it are templates.
func (c *converter) value(value *yamltree.Node, engineKnows func(*variable) bool) any {
	switch value.Kind {
	case yamltree.List:
		items := yamlout.List{}
		for _, item := range value.Items {
			items = append(items, c.value(item, engineKnows))
		}
		return items
	case yamltree.Mapping:
		fields := yamlout.Map{}
		for _, field := range value.Fields {
			fields = append(fields, yamlout.Entry{Key: field.Key.Text, Value: c.value(field.Value, engineKnows)})
		}
		return fields
	}
	if literal := source.Literal(value); literal[0] != '\'' {
		return yamlout.Raw(literal)
	}
	text := c.template(value.Text, engineKnows)
	if rest, ok := strings.CutPrefix(text, "="); ok { // which would start an expression
		return `{{"="}}` + rest
	}
	return text
}

// toID turns any name into a valid id of the YAML form.
func toID(name string) string {
	id := strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "-")
	if id == "" || id == "start" || id == "end" || unicode.IsDigit([]rune(id)[0]) {
		return "_" + id
	}
	return id
}

// uniqueName returns base, or base with a number if that is taken.
func uniqueName(base, separator string, taken func(string) bool) string {
	name := base
	for i := 2; taken(name); i++ {
		name = base + separator + strconv.Itoa(i)
	}
	return name
}

// humanize turns an id into the start of a sentence: "run-tests" becomes "Run tests".
func humanize(id string) string {
	text := []rune(strings.NewReplacer("-", " ", "_", " ").Replace(id) + " ")
	text[0] = unicode.ToUpper(text[0])
	return strings.TrimSpace(string(text))
}
