package tools

import (
	"encoding/json"
	"slices"
	"strconv"
)

// property is a member of a JSON Schema object. Some clients reject a schema unless
// every property has a type, every array items and every object properties, so each here does.
type property struct {
	name       string
	schema     string // its members, without the braces
	isRequired bool
}

type properties []property

func newProperty(name, kind, description, rest string) property {
	schema := `"type":"` + kind + `"`
	if description != "" {
		schema += `,"description":` + strconv.Quote(description)
	}
	return property{name: name, schema: schema + rest}
}

func text(name, description string) property { return newProperty(name, "string", description, "") }

func flag(name, description string) property { return newProperty(name, "boolean", description, "") }

func texts(name, description string) property {
	return newProperty(name, "array", description, `,"items":{"type":"string"}`)
}

// object declares an object. One with no declared members accepts any.
func object(name, description string, members ...property) property {
	if len(members) == 0 {
		return newProperty(name, "object", description, `,"properties":{},"additionalProperties":true`)
	}
	return newProperty(name, "object", description, properties(members).members())
}

// listOf declares an array of objects.
func listOf(name, description string, members ...property) property {
	return newProperty(name, "array", description, `,"items":{"type":"object"`+properties(members).members()+"}")
}

func (p property) required() property {
	p.isRequired = true
	return p
}

func (ps properties) has(name string) bool {
	return slices.ContainsFunc(ps, func(p property) bool { return p.name == name })
}

// members returns the schema's "properties" and "required". It keeps the order of declaration, which is the order in which a
// model should consider them.
func (ps properties) members() string {
	var declared, required string
	for _, p := range ps {
		declared += `,"` + p.name + `":{` + p.schema + "}"
		if p.isRequired {
			required += `,"` + p.name + `"`
		}
	}
	members := `,"properties":{` + declared[1:] + "}"
	if required != "" {
		members += `,"required":[` + required[1:] + "]"
	}
	return members
}

// inputSchema returns a tool's input schema, with the agent_id that every tool accepts.
func (ps properties) inputSchema() json.RawMessage {
	return json.RawMessage(`{"type":"object"` + append(slices.Clip(ps), text("agent_id", "")).members() + "}")
}
