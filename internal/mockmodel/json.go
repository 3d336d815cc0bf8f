package mockmodel

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"
)

type object = map[string]any

// decodeStrict decodes JSON, and rejects unknown fields.
func decodeStrict(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// decodeObject returns nil unless text starts with a JSON object. Numbers keep their digits.
func decodeObject(text string) object {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value object
	_ = decoder.Decode(&value)
	return value
}

// isObject reports whether text is a JSON object.
func isObject(text string) bool {
	return json.Valid([]byte(text)) && decodeObject(text) != nil
}

func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// with returns a copy of base in which the given fields are set.
func with(base, fields object) object {
	merged := object{}
	maps.Copy(merged, base)
	maps.Copy(merged, fields)
	return merged
}

// asString, asObject and asObjects convert a decoded value, and return the zero value if it has another type.

func asString(value any) string {
	text, _ := value.(string)
	return text
}

func asObject(value any) object {
	fields, _ := value.(object)
	return fields
}

func asObjects(value any) (objects []object) {
	items, _ := value.([]any)
	for _, item := range items {
		objects = append(objects, asObject(item))
	}
	return objects
}
