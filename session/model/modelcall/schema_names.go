package modelcall

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Anthropic rejects a request in which an argument's name does not match validArgument. It checks only the top level.
var (
	validArgument = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	notInArgument = regexp.MustCompile(`[^a-zA-Z0-9_.-]+`)
)

// argumentNames maps the name under which a model knows an argument to the tool's own name for it.
type argumentNames map[string]string

// renameArguments gives each property a name that every provider accepts. For example, $filter becomes filter.
func renameArguments(schema keywords) argumentNames {
	properties := parseKeywords(schema["properties"])
	required := listOf[string](schema["required"])
	renamed := argumentNames{}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if validArgument.MatchString(name) {
			continue
		}
		plain := cmp.Or(strings.Trim(notInArgument.ReplaceAllString(name, "_"), "_"), "_")
		if len(plain) > maxNameLength || properties[plain] != nil {
			plain = withDigest(plain, name)
		}
		renamed[plain] = name
		properties[plain] = properties[name]
		delete(properties, name)
		if at := slices.Index(required, name); at >= 0 {
			required[at] = plain
			schema["required"] = encode(required)
		}
	}
	if len(renamed) > 0 {
		schema["properties"] = encode(properties)
	}
	return renamed
}

// restore returns a call's arguments under the tool's own names. Arguments that are not a JSON object stay as they are.
func (names argumentNames) restore(arguments string) string {
	var values map[string]json.RawMessage
	if len(names) == 0 || json.Unmarshal([]byte(arguments), &values) != nil {
		return arguments
	}
	for plain, name := range names {
		if value, given := values[plain]; given {
			values[name] = value
			delete(values, plain)
		}
	}
	return string(encode(values))
}
