package modelcall

import (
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
	// renamed has, for each tool, the arguments that the model knows under other names.
	renamed map[string]argumentNames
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
	o := offered{byName: map[string]string{}, renamed: map[string]argumentNames{}}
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
	return json.Marshal(schema)
}

// add adds a tool with a name and a schema that every provider accepts. For example, http:get becomes http_get.
func (o *offered) add(tool, description string, schema json.RawMessage) {
	name := notInName.ReplaceAllString(tool, "_")
	if strings.ContainsAny(name[:1], "0123456789-") {
		name = "_" + name
	}
	// A name that has lost more than its colons could stand for another tool in another turn.
	if len(name) > maxNameLength || o.byName[name] != "" || name != strings.ReplaceAll(tool, ":", "_") {
		name = withDigest(name, tool)
	}
	plain, renamed := plainSchema(schema)
	o.tools = append(o.tools, model.Tool{Name: name, Description: description, Schema: plain})
	o.renamed[tool] = renamed
	o.byName[name] = tool
}

// withDigest makes a sanitized name unique, within maxNameLength, by ending it in a digest of the original.
func withDigest(name, original string) string {
	suffix := "_" + digest([]byte(original))[:8]
	return name[:min(len(name), maxNameLength-len(suffix))] + suffix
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
