package yamlform

import (
	"cmp"
	"encoding/json"
	"math/big"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	defaultReplyTokens = 8192
	maxTurns           = 1000
)

var (
	agentForm  = mappingForm{what: "an agent spec", keys: "lockstep id version description provider model base_url prompt tools approval assurance approver output limits prices"}
	limitsForm = mappingForm{what: "limits", keys: "turns deadline tokens spend reply"}
	pricesForm = mappingForm{what: "prices", keys: "input output"}

	toolNamePattern = regexp.MustCompile(`^[\pL\pN_.-]+(:[\pL\pN_./-]+)*$`)
	amountPattern   = regexp.MustCompile(`^(\d{1,6}(\.\d{0,6})?|\.\d{1,6})$`)
)

// ReadAgent reads an agent spec, whose id is its file's name. It returns a spec or problems, never both.
func ReadAgent(file, text string) (*agent.Spec, []engine.Problem) {
	c := &compiler{file: file}
	var spec *agent.Spec
	if strings.TrimSpace(text) == "" {
		c.malformed(fileStart, "The file is empty. An agent spec needs provider, model, prompt and limits.")
	} else if root := c.parse(text); root != nil && len(c.problems) == 0 && c.checkMapping(root, agentForm) {
		spec = c.agentSpec(root)
	}
	if len(c.problems) > 0 {
		slices.SortStableFunc(c.problems, byPosition)
		return nil, slices.Compact(c.problems)
	}
	return spec, nil
}

// agentSpec reads and validates the top-level mapping of an agent spec.
func (c *compiler) agentSpec(n *yamltree.Node) *agent.Spec {
	spec := &agent.Spec{
		ID:        strings.TrimSuffix(path.Base(c.file), path.Ext(c.file)),
		Version:   c.text(n.Get("version")),
		Provider:  strings.ToLower(c.text(c.require(n, "provider", "write anthropic, openai or gemini"))),
		Model:     c.text(c.require(n, "model", "write the model's name, as its provider spells it")),
		BaseURL:   c.baseURL(n.Get("base_url")),
		Prompt:    c.text(c.require(n, "prompt", "say what the agent is to do")),
		Tools:     c.toolNames(n.Get("tools")),
		Approval:  c.toolNames(n.Get("approval")),
		Assurance: engine.Assurance(cmp.Or(c.oneOf(n.Get("assurance"), "relayed", "elicited", "identified"), "relayed")),
		Approver:  c.text(n.Get("approver")),
		Output:    c.outputSchema(n.Get("output")),
	}
	c.oneOf(n.Get("lockstep"), strconv.Itoa(Format))
	if id := c.text(n.Get("id")); id != "" && id != spec.ID {
		c.malformed(n.Get("id").Position, "The id %.60q is not the file's name, by which a task finds it. Write %s, or rename the file.", id, spec.ID)
	}
	if !slices.Contains([]string{"", "anthropic", "openai", "gemini"}, spec.Provider) {
		c.malformed(n.Get("provider").Position, "%.60q is not a provider. Write anthropic, openai or gemini; for a local server, openai with its base_url.", spec.Provider)
	}
	if spec.Approver != "" {
		spec.Assurance = engine.Identified
	}
	// A misspelled name here would let calls run without approval.
	for i, name := range spec.Approval {
		if name != "" && !slices.ContainsFunc(spec.Tools, func(tool string) bool { return coversTool(name, tool) || coversTool(tool, name) }) {
			c.malformed(asList(n.Get("approval"))[i].Position, "%.60q covers none of the spec's tools. Write one of them, or its namespace.", name)
		}
	}
	if limits := c.require(n, "limits", "a loop needs a cap on its turns, such as limits: {turns: 10}"); limits != nil && c.checkMapping(limits, limitsForm) {
		spec.Limits = c.agentLimits(limits)
	}
	if prices := n.Get("prices"); prices != nil && c.checkMapping(prices, pricesForm) {
		const why = "give the price of a million tokens"
		spec.Prices = agent.Prices{Input: c.money(c.require(prices, "input", why)), Output: c.money(c.require(prices, "output", why))}
	} else if prices == nil && spec.Limits.Spend > 0 {
		c.malformed(n.Get("limits").Get("spend").Position, "A spend cap needs prices. Add prices: {input: 2.00, output: 8.00}, per million tokens.")
	}
	return spec
}

// coversTool reports whether the tool name or namespace wide includes narrow. mcp:call covers the
// tools of every MCP server.
func coversTool(wide, narrow string) bool {
	_, _, ofServer := agent.MCPTool(narrow)
	return agent.Names{wide}.Has(narrow) || wide == agent.MCPCall && ofServer
}

// agentLimits reads and validates the limits of an agent spec.
func (c *compiler) agentLimits(n *yamltree.Node) agent.Limits {
	positive := func(n *yamltree.Node) int64 {
		value, _ := strconv.ParseInt(c.intText(n, 1), 10, 64)
		return value
	}
	limits := agent.Limits{
		Turns:    positive(c.require(n, "turns", "say how many model calls the loop may make")),
		Deadline: c.duration(n.Get("deadline")),
		Tokens:   positive(n.Get("tokens")),
		Spend:    c.money(n.Get("spend")),
		Reply:    cmp.Or(positive(n.Get("reply")), defaultReplyTokens),
	}
	if limits.Turns > maxTurns {
		c.malformed(n.Get("turns").Position, "A loop may have at most %d turns. Split the work among several tasks.", maxTurns)
	}
	if spend := n.Get("spend"); spend != nil && limits.Spend == 0 && !c.hasProblemAt(spend.Position) {
		c.malformed(spend.Position, "A spend cap of 0 allows nothing. For no cap, remove the key.")
	}
	return limits
}

// money reads an amount with up to six decimals, and returns it in millionths.
func (c *compiler) money(n *yamltree.Node) agent.Money {
	if n == nil {
		return 0
	}
	if !amountPattern.MatchString(n.Text) {
		c.malformed(n.Position, "Expected an amount here, such as 0.50: no currency sign, and up to six decimals.")
		return 0
	}
	value, _ := new(big.Rat).SetString(n.Text)
	return agent.Money(value.Mul(value, big.NewRat(1e6, 1)).Num().Int64())
}

// toolNames reads a list of tools or namespaces of tools.
func (c *compiler) toolNames(n *yamltree.Node) (names agent.Names) {
	for _, item := range asList(n) {
		name := strings.TrimSuffix(c.text(item), ":*")
		if !toolNamePattern.MatchString(name) && !c.hasProblemAt(item.Position) {
			c.malformed(item.Position, "%.60q is not a tool. Write a namespace, such as http, or one tool, such as http:get.", name)
		}
		if (agent.Names{"agent"}).Has(name) {
			c.malformed(item.Position, "An agent cannot call agent:run, whose turns its limits would not count. Make the other agent an item of the case, and allow case.")
		}
		names = append(names, name)
	}
	return names
}

// baseURL reads a provider's URL. Its messages never quote the value, which may contain a key.
func (c *compiler) baseURL(n *yamltree.Node) string {
	text := c.text(n)
	if text == "" {
		return ""
	}
	if parsed, err := url.Parse(text); err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		c.malformed(n.Position, "Expected a URL here, such as http://127.0.0.1:11434/v1.")
	} else if parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		c.malformed(n.Position, "A base URL has no password, query or fragment: the spec goes into the record. Put the key in the provider's variable.")
	}
	return text
}

// outputSchema reads a JSON Schema that is written in YAML, checks that it is usable, and returns
// it as JSON.
func (c *compiler) outputSchema(n *yamltree.Node) json.RawMessage {
	if n == nil {
		return nil
	}
	if n.Kind != yamltree.Mapping {
		c.malformed(n.Position, "Expected a JSON Schema here, such as {type: object, properties: {verdict: {type: string}}}.")
		return nil
	}
	const unusable = "This is not a JSON Schema that can be used (%.200v)."
	data := appendJSON(nil, n)
	var schema jsonschema.Schema
	if err := json.Unmarshal(data, &schema); err != nil {
		c.malformed(n.Position, unusable, err)
	} else if _, err := schema.Resolve(nil); err != nil {
		c.malformed(n.Position, unusable, err)
	}
	return data
}

// appendJSON appends a YAML value to data as JSON.
func appendJSON(data []byte, n *yamltree.Node) []byte {
	switch {
	case n.Kind == yamltree.Null:
		return append(data, "null"...)
	case n.Kind == yamltree.Scalar && n.Plain && json.Valid([]byte(n.Text)):
		return append(data, n.Text...)
	case n.Kind == yamltree.Scalar:
		quoted, _ := json.Marshal(n.Text)
		return append(data, quoted...)
	}
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, string(appendJSON(nil, item)))
	}
	if n.Kind == yamltree.List {
		return append(data, "["+strings.Join(parts, ",")+"]"...)
	}
	for _, e := range n.Fields {
		name, _ := json.Marshal(e.Key.Text)
		parts = append(parts, string(appendJSON(append(name, ':'), e.Value)))
	}
	return append(data, "{"+strings.Join(parts, ",")+"}"...)
}
