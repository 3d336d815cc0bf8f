package modelcall

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/workflows/agent"
)

// servers are the MCP servers that a spec names, whose tools the model gets under their own names and schemas.
type servers struct {
	spec  *agent.Spec
	names []string
	list  *connector.Operation
}

func serversOf(spec *agent.Spec, cfg *config.Config, operations []*connector.Operation) (servers, error) {
	s := servers{spec: spec}
	for _, name := range slices.Concat(spec.Tools, spec.Approval) {
		server, _, ok := agent.MCPTool(name)
		if !ok || slices.Contains(s.names, server) {
			continue
		}
		at := slices.IndexFunc(operations, func(o *connector.Operation) bool { return o.Name == agent.MCPList })
		if _, known := cfg.Servers[server]; !known || at < 0 {
			return s, connector.Errorf(connector.Unknown, "The agent %s names %s, and there is no such MCP server.%s Add it under mcp in %s, and run `lockstep trust`.",
				spec.ID, name, suggest.Hint(server, slices.Sorted(maps.Keys(cfg.Servers))), config.Path)
		}
		s.names = append(s.names, server)
		s.list = operations[at]
	}
	return s, nil
}

type listedTool struct {
	Name, Description string
	Schema            json.RawMessage `json:"input_schema"`
}

// addTo asks the servers for their tools, which they may change between turns.
func (s servers) addTo(ctx context.Context, call connector.Call, o offered, secrets Keys) (offered, error) {
	o.tools = slices.Clone(o.tools)
	o.byName = maps.Clone(o.byName)
	o.renamed = maps.Clone(o.renamed)
	for _, server := range s.names {
		arguments, _ := json.Marshal(map[string]string{"server": server}) // never fails
		data, err := s.list.Invoke(ctx, call, arguments)
		if err != nil {
			return o, err
		}
		var listed struct{ Tools []listedTool }
		if err := json.Unmarshal([]byte(secrets.Redact(string(data))), &listed); err != nil {
			return o, err
		}
		slices.SortFunc(listed.Tools, func(a, b listedTool) int { return strings.Compare(a.Name, b.Name) })
		if err := s.checkNames(server, listed.Tools); err != nil {
			return o, err
		}
		for _, tool := range listed.Tools {
			if name := "mcp:" + server + ":" + tool.Name; s.spec.Tools.Has(name) {
				o.add(name, tool.Description, tool.Schema)
			}
		}
	}
	return o, o.checkCount(s.spec)
}

// checkNames returns an error for a misspelled tool name. Under approval, a misspelling would let the tool's calls
// through without approval.
func (s servers) checkNames(server string, listed []listedTool) error {
	var known []string
	for _, tool := range listed {
		known = append(known, tool.Name)
	}
	for _, name := range slices.Concat(s.spec.Tools, s.spec.Approval) {
		if of, tool, ok := agent.MCPTool(name); ok && of == server && tool != "" && !slices.Contains(known, tool) {
			return connector.Errorf(connector.Unknown, "The agent %s names %s, which the server lacks or its config leaves out.%s", s.spec.ID, name, suggest.Hint(tool, known))
		}
	}
	return nil
}
