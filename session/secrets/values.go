package secrets

import (
	"encoding/json"
	"slices"

	"github.com/lockstep/lockstep/workflows/feel"
)

// replacer returns what is to stand for a text. The name is that of the field that holds it, or "" for a field's own name.
type replacer func(name, text string) string

// mapStrings applies replace to each string in a value, and to the names of its fields. It allocates only if something changes.
func mapStrings(name string, value feel.Value, replace replacer) (result feel.Value, changed bool) {
	switch value.Kind() {
	case feel.KindString:
		text, _ := value.AsString()
		replaced := replace(name, text)
		return feel.String(replaced), replaced != text
	case feel.KindList:
		items, changed := mapEach(value.Items(), func(item feel.Value) (feel.Value, bool) { return mapStrings(name, item, replace) })
		if changed {
			return feel.List(items...), true
		}
	case feel.KindContext:
		entries, changed := mapEach(value.Entries(), func(entry feel.Entry) (feel.Entry, bool) {
			inner, changed := mapStrings(entry.Name, entry.Value, replace)
			renamed := replace("", entry.Name)
			return feel.Entry{Name: renamed, Value: inner}, changed || renamed != entry.Name
		})
		if changed {
			return feel.Context(entries...), true
		}
	}
	return value, false
}

// mapEach applies a function to each item. It copies the slice if one changes, and otherwise returns it as it is.
func mapEach[T any](items []T, apply func(T) (T, bool)) (result []T, anyChanged bool) {
	result = items
	for i, item := range items {
		replaced, changed := apply(item)
		if !changed {
			continue
		}
		if !anyChanged {
			result = slices.Clone(items)
			anyChanged = true
		}
		result[i] = replaced
	}
	return result, anyChanged
}

// InJSON applies replace to each string of a JSON document, so that no escape can hide a secret, and none is cut in
// half. Text that is not JSON counts as one string.
func InJSON(document []byte, replace func(text string) string) []byte {
	return mapJSON(document, func(_, text string) string { return replace(text) })
}

func mapJSON(document []byte, replace replacer) []byte {
	value, err := feel.FromJSON(document)
	if err != nil {
		return []byte(replace("", string(document)))
	}
	value, changed := mapStrings("", value, replace)
	if !changed {
		return document
	}
	encoded, _ := value.MarshalJSON() // It came from JSON.
	return encoded
}

// identifyingFields hold hashes and the names that a workflow gave, which later steps compare.
var identifyingFields = []string{"", "key", "tree", "base", "config", "digest", "code_digest", "name", "check", "match", "claim", "ended", "paths", "generated"}

// InEvidence returns evidence, which must be plain data, with replace applied to each text that a program or a file supplied.
func InEvidence[T any](evidence T, replace func(text string) string) (T, error) {
	document, err := json.Marshal(evidence)
	if err != nil {
		return evidence, err
	}
	document = mapJSON(document, func(name, text string) string {
		if slices.Contains(identifyingFields, name) {
			return text
		}
		return replace(text)
	})
	var redacted T
	err = json.Unmarshal(document, &redacted)
	return redacted, err
}
