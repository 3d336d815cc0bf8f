package modelcall

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/workflows/agent"
)

const (
	maxNameLength = 64
	maxTools      = 128 // OpenAI's limit, and the lowest
)

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// offered are the tools of one turn.
type offered struct {
	tools  []model.Tool
	byName map[string]string
}

// CheckTools returns an error if a name among a spec's tools matches no operation.
func CheckTools(spec *agent.Spec, operations []*connector.Operation) error {
	known := []string{agent.CaseTools}
	for _, operation := range operations {
		known = append(known, operation.Name)
	}
	for _, name := range slices.Concat(spec.Tools, spec.Approval) {
		_, _, ofServer := agent.MCPTool(name) // Only a workspace's config can confirm an MCP tool.
		if !ofServer && !(agent.Names{agent.CaseTools}).Has(name) && !slices.ContainsFunc(known, agent.Names{name}.Has) {
			return connector.Errorf(connector.Unknown, "The agent %s names the tool %q, and there is none.%s", spec.ID, name, suggest.Hint(name, known))
		}
	}
	return nil
}

// offerTools returns the operations and case items that the model may call in this turn.
func offerTools(conversation *agent.Conversation, operations []*connector.Operation) (offered, error) {
	o := offered{byName: map[string]string{}}
	for _, operation := range operations {
		if !conversation.Spec.Tools.Has(operation.Name) {
			continue
		}
		schema, err := schemaOf(operation)
		if err != nil {
			return o, err
		}
		o.add(operation.Name, operation.Description, schema)
	}
	// Sort them, because a provider may treat a different order as a different set of tools.
	labels := map[string]string{}
	for _, grant := range conversation.Grants {
		labels[grant.ID] = grant.Label
	}
	for _, id := range slices.Sorted(maps.Keys(labels)) {
		o.add(agent.CaseTools+":"+id, "Carry out this item of the case, and get its outcome: "+labels[id], json.RawMessage(`{"type":"object","properties":{}}`))
	}
	return o, o.checkCount(conversation.Spec)
}

func (o offered) checkCount(spec *agent.Spec) error {
	if len(o.tools) > maxTools {
		return connector.Errorf(connector.InvalidArgument, "The agent %s has %d tools, and a model takes %d. Allow fewer in its spec.", spec.ID, len(o.tools), maxTools)
	}
	return nil
}

func schemaOf(operation *connector.Operation) (json.RawMessage, error) {
	schema, err := operation.Schema()
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(schema)
	if err != nil {
		return nil, err
	}
	return plainSchema(data)
}

// plainSchema rewrites a schema as the providers require: with a properties keyword, and without combinators at the
// top level. Dropping those allows nothing extra, because the operation validates its own arguments.
func plainSchema(data json.RawMessage) (json.RawMessage, error) {
	var declared map[string]json.RawMessage
	_ = json.Unmarshal(data, &declared) // a schema that allows anything is written as true
	maps.DeleteFunc(declared, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	keywords := map[string]json.RawMessage{"properties": []byte("{}")}
	maps.Copy(keywords, declared)
	for _, keyword := range []string{"anyOf", "oneOf", "allOf", "not", "enum", "$schema"} {
		delete(keywords, keyword)
	}
	// Local servers read each property as an object, and a field of any type is written as true.
	var properties map[string]json.RawMessage
	_ = json.Unmarshal(keywords["properties"], &properties)
	for name, property := range properties {
		if string(property) == "true" {
			properties[name] = []byte("{}")
			keywords["properties"], _ = json.Marshal(properties)
		}
	}
	keywords["type"] = []byte(`"object"`)
	data, err := json.Marshal(keywords)
	return withItems(data, 0), err
}

// withItems adds an items schema to every array, without which OpenAI and Gemini refuse the whole request.
// What needs no change keeps the order of its keys.
func withItems(schema json.RawMessage, depth int) json.RawMessage {
	const maxDepth = 32 // Each level is parsed again, so limit the depth.
	var list []json.RawMessage
	var keywords map[string]json.RawMessage
	if depth > maxDepth || !bytes.Contains(schema, []byte(`"array"`)) {
		return schema
	}
	changed := false
	fix := func(inner json.RawMessage) json.RawMessage {
		fixed := withItems(inner, depth+1)
		changed = changed || !bytes.Equal(fixed, inner)
		return fixed
	}
	var parsed any = &list
	if json.Unmarshal(schema, &list) != nil && json.Unmarshal(schema, &keywords) == nil {
		parsed = keywords
	}
	for i := range list {
		list[i] = fix(list[i])
	}
	for name, value := range keywords {
		if name != "const" && name != "default" && name != "enum" && name != "examples" { // which hold values, not schemas
			keywords[name] = fix(value)
		}
	}
	if isArray(keywords["type"]) && keywords["items"] == nil {
		keywords["items"] = []byte("{}")
		changed = true
	}
	if changed {
		schema, _ = json.Marshal(parsed) // It was parsed from JSON, so it encodes.
	}
	return schema
}

func isArray(types json.RawMessage) bool {
	var several []string
	return string(types) == `"array"` || json.Unmarshal(types, &several) == nil && slices.Contains(several, "array")
}

// add adds a tool under a name that every provider accepts. For example, http:get becomes http_get.
func (o *offered) add(tool, description string, schema json.RawMessage) {
	name := notInName.ReplaceAllString(tool, "_")
	if strings.ContainsAny(name[:1], "0123456789-") {
		name = "_" + name
	}
	// A name that has lost more than its colons could stand for another tool in another turn.
	if len(name) > maxNameLength || o.byName[name] != "" || name != strings.ReplaceAll(tool, ":", "_") {
		name = name[:min(len(name), maxNameLength-9)] + "_" + digest([]byte(tool))[:8]
	}
	o.tools = append(o.tools, model.Tool{Name: name, Description: description, Schema: schema})
	o.byName[name] = tool
}

// toolNamed returns the tool that the model called. It also accepts a tool's original name, which the model may know
// from the prompt.
func (o offered) toolNamed(name string) string {
	if slices.Contains(slices.Collect(maps.Values(o.byName)), name) {
		return name
	}
	return o.byName[name]
}

func (o offered) digest() string {
	data, _ := json.Marshal(o.tools)
	return digest(data)[:16]
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
