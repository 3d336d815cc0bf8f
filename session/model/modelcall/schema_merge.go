package modelcall

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// maxMergedSchemas limits the work on a schema whose references form a cycle, or multiply.
const maxMergedSchemas = 256

// shape is what a schema says about a tool's arguments.
type shape struct {
	// properties has each argument's schemas, of which its value must fit one.
	properties map[string][]json.RawMessage
	required   []string
	// choices describe in words the alternatives that were merged.
	choices []string
}

// merger collects the arguments from the subschemas of one schema.
type merger struct {
	root    keywords
	visited int
}

// mergeCombinators replaces a top-level anyOf, oneOf, allOf or $ref, which providers reject, with the properties of
// its subschemas. The description says which arguments go together. It reports whether there was any.
func mergeCombinators(schema keywords) bool {
	combinators := []string{"anyOf", "oneOf", "allOf", "$ref"}
	if !slices.ContainsFunc(combinators, func(keyword string) bool { return schema[keyword] != nil }) {
		return false
	}
	merged := (&merger{root: schema}).shapeOf(schema)
	for _, keyword := range combinators {
		delete(schema, keyword)
	}
	properties := keywords{}
	for name, schemas := range merged.properties {
		properties[name] = schemas[0]
		if len(schemas) > 1 {
			properties[name] = encode(map[string]any{"anyOf": schemas})
		}
	}
	schema["properties"] = encode(properties)
	if len(merged.required) > 0 {
		schema["required"] = encode(merged.required)
	}
	if len(merged.choices) > 0 {
		var description string
		_ = json.Unmarshal(schema["description"], &description) // It may be absent.
		schema["description"] = encode(strings.TrimSpace(description + " " + strings.Join(merged.choices, " ")))
	}
	return true
}

func (m *merger) shapeOf(schema keywords) shape {
	result := shape{properties: map[string][]json.RawMessage{}, required: listOf[string](schema["required"])}
	for name, property := range parseKeywords(schema["properties"]) {
		result.properties[name] = []json.RawMessage{property}
	}
	m.visited++
	if m.visited > maxMergedSchemas {
		return result
	}
	if reference := schema["$ref"]; reference != nil {
		result.add(m.shapeOf(m.resolve(reference)))
	}
	for _, part := range listOf[json.RawMessage](schema["allOf"]) {
		result.add(m.shapeOf(parseKeywords(part)))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		var alternatives []shape
		for _, alternative := range listOf[json.RawMessage](schema[keyword]) {
			alternatives = append(alternatives, m.shapeOf(parseKeywords(alternative)))
		}
		if len(alternatives) > 0 {
			result.add(unionOf(alternatives))
		}
	}
	return result
}

// resolve returns the schema that a reference such as #/$defs/Query names, or an empty one if it names none in the root.
func (m *merger) resolve(reference json.RawMessage) keywords {
	var pointer string
	_ = json.Unmarshal(reference, &pointer) // Any other value names nothing.
	target := m.root
	for name := range strings.SplitSeq(strings.TrimPrefix(pointer, "#/"), "/") {
		target = parseKeywords(target[strings.NewReplacer("~1", "/", "~0", "~").Replace(name)])
	}
	return target
}

// add merges in a shape that must also hold. For an argument that both declare, the first declaration is kept.
func (s *shape) add(other shape) {
	for name, schemas := range other.properties {
		if s.properties[name] == nil {
			s.properties[name] = schemas
		}
	}
	for _, name := range other.required {
		if !slices.Contains(s.required, name) {
			s.required = append(s.required, name)
		}
	}
	s.choices = append(s.choices, other.choices...)
}

// unionOf returns a shape that allows each of the alternatives. It requires only what all of them require.
func unionOf(alternatives []shape) shape {
	union := shape{properties: map[string][]json.RawMessage{}, required: slices.Clone(alternatives[0].required)}
	var descriptions []string
	for _, alternative := range alternatives {
		for name, schemas := range alternative.properties {
			for _, schema := range schemas {
				if !slices.ContainsFunc(union.properties[name], func(known json.RawMessage) bool { return bytes.Equal(known, schema) }) {
					union.properties[name] = append(union.properties[name], schema)
				}
			}
		}
		union.required = slices.DeleteFunc(union.required, func(name string) bool { return !slices.Contains(alternative.required, name) })
		descriptions = append(descriptions, "{"+alternative.describe()+"}")
	}
	union.choices = []string{"Give one of these sets of arguments, where ? marks an optional one: " + strings.Join(descriptions, " or ") + "."}
	return union
}

// describe lists a shape's arguments, with the value of one that is constant, as in: kind="file", path, line?
func (s shape) describe() string {
	names := slices.Concat(s.required, slices.Collect(maps.Keys(s.properties)))
	slices.Sort(names)
	var words []string
	for _, name := range slices.Compact(names) {
		word := name
		if !slices.Contains(s.required, name) {
			word += "?"
		}
		if schemas := s.properties[name]; len(schemas) == 1 {
			word += describeConstant(parseKeywords(schemas[0]))
		}
		words = append(words, word)
	}
	return strings.Join(words, ", ")
}

// describeConstant returns =VALUE for a schema that allows one value, and "" for any other.
func describeConstant(schema keywords) string {
	if values := listOf[json.RawMessage](schema["enum"]); len(values) == 1 {
		return "=" + string(values[0])
	}
	if value := schema["const"]; value != nil {
		return "=" + string(value)
	}
	return ""
}
