package connector

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/lockstep/lockstep/workflows/arguments"
)

func schemaOf[In any]() (*jsonschema.Resolved, error) {
	overrides := map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[json.RawMessage](): {}, reflect.TypeFor[json.Number](): {Type: "number"}}
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: overrides})
	if err != nil {
		return nil, err
	}
	if schema.Type != "object" {
		return nil, errors.New("it is not a struct")
	}
	return schema.Resolve(nil)
}

// decode unmarshals the arguments. Numbers in untyped fields stay exact, as [json.Number].
func decode(arguments json.RawMessage, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// check validates the arguments against the operation's schema.
func (o *Operation) check(encoded json.RawMessage) error {
	var object map[string]any
	if err := json.Unmarshal(encoded, &object); err != nil {
		return Errorf(InvalidArgument, "The arguments of %s must be a JSON object.", o.Name)
	}
	// Language models send null for arguments that they omit.
	maps.DeleteFunc(object, func(_ string, value any) bool { return value == nil })
	schema, err := o.Schema()
	if err != nil {
		return err
	}
	if err := arguments.CheckNames(o.Name, schema, slices.Sorted(maps.Keys(object))); err != nil {
		return Errorf(InvalidArgument, "%v", err)
	}
	resolved, _ := o.schema()
	if err := resolved.Validate(object); err != nil {
		return Errorf(InvalidArgument, "The arguments do not fit %s: %.300s.", o.Name, arguments.Reason(err))
	}
	return nil
}
