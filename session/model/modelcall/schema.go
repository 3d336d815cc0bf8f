package modelcall

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
)

// keywords is a JSON object whose values stay as they were written, which keeps the order of nested keys.
type keywords map[string]json.RawMessage

// parseKeywords returns an object's entries, without nulls. It returns none for any other value, such as the schema true.
func parseKeywords(data json.RawMessage) keywords {
	var parsed keywords
	_ = json.Unmarshal(data, &parsed)
	entries := keywords{}
	for name, value := range parsed {
		if string(value) != "null" {
			entries[name] = value
		}
	}
	return entries
}

// listOf returns the items of a JSON list, and none for any other value.
func listOf[T any](data json.RawMessage) []T {
	var items []T
	if json.Unmarshal(data, &items) != nil {
		return nil
	}
	return items
}

// encode returns the JSON of a value that is made of strings and of valid JSON, which cannot fail.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// innerReference matches a reference to a part of a schema that plainSchema may move or rename.
var innerReference = regexp.MustCompile(`("\$ref"\s*:\s*"#)(/(?:properties|anyOf|oneOf|allOf)/)`)

// plainSchema rewrites a tool's schema as the providers require. One schema that they reject fails the whole request.
// The result is an object whose properties have plain names, with no combinator at the top level. It may allow more
// than the original, which is safe because the tool validates its own arguments.
func plainSchema(original json.RawMessage) (json.RawMessage, argumentNames) {
	schema := parseKeywords(original)
	merged := mergeCombinators(schema)
	renamed := renameArguments(schema)
	for _, keyword := range []string{"not", "enum", "const", "$schema"} {
		delete(schema, keyword)
	}
	schema["type"] = encode("object")
	// Local servers read each property as an object, and a field of any type is written as true.
	properties := parseKeywords(schema["properties"])
	for name, property := range properties {
		if string(property) == "true" {
			properties[name] = []byte("{}")
			schema["properties"] = encode(properties)
		}
	}
	if len(properties) == 0 {
		schema["properties"] = []byte("{}")
	}
	if (merged || len(renamed) > 0) && innerReference.Match(original) {
		return withItems(referToCopy(schema, original), false, 0), renamed
	}
	return withItems(encode(schema), false, 0), renamed
}

// referToCopy adds a copy of the original schema under $defs, and points references to moved parts at that copy.
func referToCopy(schema keywords, original json.RawMessage) json.RawMessage {
	copied := parseKeywords(original)
	maps.DeleteFunc(copied, func(keyword string, _ json.RawMessage) bool {
		return !slices.Contains([]string{"properties", "anyOf", "oneOf", "allOf"}, keyword)
	})
	definitions := parseKeywords(schema["$defs"])
	definitions["original_arguments"] = encode(copied)
	schema["$defs"] = encode(definitions)
	return innerReference.ReplaceAll(encode(schema), []byte("${1}/$$defs/original_arguments${2}"))
}

// withItems adds an items schema to every array, without which OpenAI and Gemini refuse the whole request.
// What needs no change keeps the order of its keys. If hasNames is set, the keys name schemas, and are not keywords.
func withItems(schema json.RawMessage, hasNames bool, depth int) json.RawMessage {
	const maxDepth = 32 // Each level is parsed again, so limit the depth.
	var list []json.RawMessage
	var object keywords
	if depth > maxDepth || !bytes.Contains(schema, []byte(`"array"`)) {
		return schema
	}
	changed := false
	fix := func(inner json.RawMessage, hasNames bool) json.RawMessage {
		fixed := withItems(inner, hasNames, depth+1)
		changed = changed || !bytes.Equal(fixed, inner)
		return fixed
	}
	var parsed any = &list
	if json.Unmarshal(schema, &list) != nil && json.Unmarshal(schema, &object) == nil {
		parsed = object
	}
	for i := range list {
		list[i] = fix(list[i], false)
	}
	for name, value := range object {
		switch {
		case hasNames:
			object[name] = fix(value, false)
		case !slices.Contains([]string{"const", "default", "enum", "examples"}, name): // These hold values, not schemas.
			object[name] = fix(value, slices.Contains([]string{"properties", "$defs", "definitions"}, name))
		}
	}
	if isArray(object["type"]) && object["items"] == nil {
		object["items"] = []byte("{}")
		changed = true
	}
	if changed {
		return encode(parsed)
	}
	return schema
}

func isArray(types json.RawMessage) bool {
	var several []string
	return string(types) == `"array"` || json.Unmarshal(types, &several) == nil && slices.Contains(several, "array")
}
