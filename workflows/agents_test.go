package workflows_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/agent"
)

const (
	agentModel = "id: asking\nactivities:\n  - {id: ask, connector: 'agent:run', with: {spec: clerk}}\n"
	clerkSpec  = "id: clerk\nprovider: openai\nmodel: gpt\nbase_url: http://127.0.0.1:1/v1\nprompt: Help.\ntools: [http, fs:read]\napproval: [fs]\n" +
		"output: {type: object, required: [ok], maxProperties: 2}\nlimits: {turns: 8, deadline: 2m, spend: 0.50}\nprices: {input: 2, output: .075}\n"
)

// agentBundle returns the bundle of a workflow that calls model, which has the agent spec beside
// it.
func agentBundle(t *testing.T, model, spec string) workflows.Bundle {
	bundle, err := workflows.ReadBundle(fstest.MapFS{
		"caller/caller.yaml":       {Data: []byte("id: caller\nactivities: [{id: a, call: asking}]")},
		"asking/asking.yaml":       {Data: []byte(model)},
		"asking/agents/clerk.yaml": {Data: []byte(spec)},
		"asking/agents/other.yaml": {Data: []byte(strings.ReplaceAll(clerkSpec, "clerk", "other"))},
	}, "caller/caller.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func TestTheSpecThatATaskNamesIsPinnedAndRead(t *testing.T) {
	workflow, err := workflows.Load(agentBundle(t, agentModel, "\uFEFF"+strings.ReplaceAll(clerkSpec, "\n", "\r\n")), "")
	if err != nil {
		t.Fatal(err)
	}
	spec := workflow.Agents["clerk"]
	if ids := slices.Collect(maps.Keys(workflow.Agents)); len(ids) != 1 || spec.Prices != (agent.Prices{Input: 2_000_000, Output: 75_000}) ||
		spec.Limits != (agent.Limits{Turns: 8, Deadline: 2 * time.Minute, Spend: 500_000, Reply: 8192}) ||
		string(spec.Output) != `{"type":"object","required":["ok"],"maxProperties":2}` {
		t.Errorf("%v are pinned, and clerk is %+v", ids, spec)
	}
	if workflow.Digest == agentBundle(t, agentModel, strings.ReplaceAll(clerkSpec, "Help.", "Hinder.")).Digest() {
		t.Error("the digest does not cover the spec")
	}
}

func TestValidateFindsProblemsInASpecAndItsTask(t *testing.T) {
	for _, c := range []struct{ old, edited, want string }{
		{"turns: 8, ", "", "agents/clerk.yaml:9:10: turns is missing"},
		{"turns: 8", "turns: 0", "1 or more"},
		{"turns: 8", "turn: 8", "Did you mean turns?"},
		{"2m", "soon", "not a length of time"},
		{"0.50", "$5", "Expected an amount"},
		{"prices: {input: 2, output: .075}", "", "needs prices"},
		{"openai", "ollama", "openai with its base_url"},
		{"id: clerk", "id: clark", "not the file's name"},
		{"id: clerk", "api_key: hunter2", `"api_key" is not a key`},
		{"http://127", "http://me:hunter2@127", "no password"},
		{"[fs]", "[fs:write]", "covers none"},
		{"[http,", "[agent,", "cannot call agent:run"},
		{"[http,", "['*',", "not a tool"},
		{"required: [ok]", "required: 3", "not a JSON Schema"},
		{"required: [ok]", "$ref: other.json", "not a JSON Schema"},
		{clerkSpec, "", "is empty"},
		{"spec: clerk", "spec: clark", "There is no agents/clark.yaml beside the model. Add the file. Did you mean clerk?"},
		{"{spec:", "{spek:", `no argument "spek"`},
	} {
		edit := strings.NewReplacer(c.old, c.edited)
		err := workflows.Validate(agentBundle(t, edit.Replace(agentModel), edit.Replace(clerkSpec))).Err()
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q for %q gives %v, want %q", c.edited, c.old, err, c.want)
		}
	}
	alone := func(text string) error {
		return workflows.Validate(workflows.Bundle{Main: "clerk.yaml", Files: map[string]string{"clerk.yaml": text}}).Err()
	}
	sound := alone(clerkSpec)
	broken := alone(strings.ReplaceAll(clerkSpec, "model: gpt", ""))
	if sound != nil || broken == nil {
		t.Errorf("by itself a sound spec gives %v, and a broken one %v", sound, broken)
	}
}
