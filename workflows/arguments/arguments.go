// Package arguments validates a connector's arguments against its operation's JSON Schema.
// The server and the modeller share it, so it must stay small and do no I/O.
//
// This package is not part of the promised API.
package arguments

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// CheckTask validates the names of a task's arguments, and the values of those that are constant.
func CheckTask(task *engine.Connector, schema *jsonschema.Schema) error {
	names := make([]string, len(task.Arguments))
	for i, argument := range task.Arguments {
		names[i] = argument.Name
	}
	if err := CheckNames(task.Operation, schema, names); err != nil {
		return err
	}
	for _, argument := range task.Arguments {
		if argument.Value == nil || len(argument.Value.Variables()) > 0 {
			continue
		}
		if fixed, err := argument.Value.Eval(feel.Env{}); err == nil {
			if err := checkValue(schema.Properties[argument.Name], fixed.Value); err != nil {
				return fmt.Errorf("The argument %s does not fit %s: %.300s.", argument.Name, task.Operation, Reason(err))
			}
		}
	}
	return nil
}

// CheckNames returns an error if a name is not an argument of the operation, or a required argument
// is missing.
func CheckNames(operation string, schema *jsonschema.Schema, names []string) error {
	known := slices.Sorted(maps.Keys(schema.Properties))
	// "additionalProperties": false is represented as a schema with Not set.
	closed := schema.AdditionalProperties != nil && schema.AdditionalProperties.Not != nil
	for _, name := range names {
		if closed && !slices.Contains(known, name) {
			return fmt.Errorf("%s has no argument %q.%s", operation, name, suggest.Hint(name, known))
		}
	}
	for _, name := range schema.Required {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%s needs the argument %q, which is missing or null.", operation, name)
		}
	}
	return nil
}

// checkValue validates a value against a schema. A nil schema and a null value always pass.
func checkValue(schema *jsonschema.Schema, value feel.Value) error {
	if schema == nil || value.Kind() == feel.KindNull {
		return nil
	}
	var instance any
	text, _ := value.MarshalJSON() // never fails
	resolved, err := schema.CloneSchemas().Resolve(nil)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &instance); err != nil {
		return err
	}
	return resolved.Validate(instance)
}

// Reason returns the message of a schema validation error, without the prefixes that trace its path
// through the schema.
func Reason(invalid error) string {
	return strings.NewReplacer("validating root: ", "", "validating /properties/", "").Replace(invalid.Error())
}
