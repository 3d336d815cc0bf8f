package tools

import (
	"encoding/json"
	"slices"
	"strconv"
)

// property is a member of a JSON Schema object. Some clients reject a schema unless
// every property has a type, every array items and every object properties, so each here does.
type property struct {
	name   string
	schema string // its members, without the braces
	needed bool
}

type properties []property

func typed(name, kind, description, rest string) property {
	schema := `"type":"` + kind + `"`
	if description != "" {
		schema += `,"description":` + strconv.Quote(description)
	}
	return property{name: name, schema: schema + rest}
}

func text(name, description string) property { return typed(name, "string", description, "") }

func flag(name, description string) property { return typed(name, "boolean", description, "") }

func texts(name, description string) property {
	return typed(name, "array", description, `,"items":{"type":"string"}`)
}

// object takes any members if none is declared.
func object(name, description string, members ...property) property {
	if len(members) == 0 {
		return typed(name, "object", description, `,"properties":{},"additionalProperties":true`)
	}
	return typed(name, "object", description, properties(members).members())
}

func listOf(name, description string, members ...property) property {
	return typed(name, "array", description, `,"items":{"type":"object"`+properties(members).members()+"}")
}

func (p property) required() property {
	p.needed = true
	return p
}

func (ps properties) has(name string) bool {
	return slices.ContainsFunc(ps, func(p property) bool { return p.name == name })
}

// members keeps the order of declaration, which is the order in which a model should think of them.
func (ps properties) members() string {
	var declared, required string
	for _, p := range ps {
		declared += `,"` + p.name + `":{` + p.schema + "}"
		if p.needed {
			required += `,"` + p.name + `"`
		}
	}
	members := `,"properties":{` + declared[1:] + "}"
	if required != "" {
		members += `,"required":[` + required[1:] + "]"
	}
	return members
}

func (ps properties) inputSchema() json.RawMessage {
	return json.RawMessage(`{"type":"object"` + append(slices.Clip(ps), text("agent_id", "")).members() + "}")
}
