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
	askingModel = "id: asking\nactivities:\n  - {id: ask, connector: 'agent:run', with: {spec: clerk}}\n"
	clerk       = "id: clerk\nprovider: openai\nmodel: gpt\nbase_url: http://127.0.0.1:1/v1\nprompt: Help.\ntools: [http, fs:read]\napproval: [fs]\n" +
		"output: {type: object, required: [ok], maxProperties: 2}\nlimits: {turns: 8, deadline: 2m, spend: 0.50}\nprices: {input: 2, output: .075}\n"
)

func askingBundle(t *testing.T, model, spec string) workflows.Bundle {
	bundle, err := workflows.ReadBundle(fstest.MapFS{
		"caller/caller.yaml":       {Data: []byte("id: caller\nactivities: [{id: a, call: asking}]")},
		"asking/asking.yaml":       {Data: []byte(model)},
		"asking/agents/clerk.yaml": {Data: []byte(spec)},
		"asking/agents/other.yaml": {Data: []byte(strings.ReplaceAll(clerk, "clerk", "other"))},
	}, "caller/caller.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func TestTheSpecThatATaskNamesIsPinnedAndRead(t *testing.T) {
	workflow, err := workflows.Load(askingBundle(t, askingModel, "\uFEFF"+strings.ReplaceAll(clerk, "\n", "\r\n")), "")
	if err != nil {
		t.Fatal(err)
	}
	spec := workflow.Agents["clerk"]
	if ids := slices.Collect(maps.Keys(workflow.Agents)); len(ids) != 1 || spec.Prices != (agent.Prices{Input: 2_000_000, Output: 75_000}) ||
		spec.Limits != (agent.Limits{Turns: 8, Deadline: 2 * time.Minute, Spend: 500_000, Reply: 8192}) ||
		string(spec.Output) != `{"type":"object","required":["ok"],"maxProperties":2}` {
		t.Errorf("%v are pinned, and clerk is %+v", ids, spec)
	}
	if workflow.Digest == askingBundle(t, askingModel, strings.ReplaceAll(clerk, "Help.", "Hinder.")).Digest() {
		t.Error("the digest does not cover the spec")
	}
}

func TestValidateFindsTheFaultsOfASpecAndOfItsTask(t *testing.T) {
	for _, c := range [][3]string{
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
		{clerk, "", "is empty"},
		{"spec: clerk", "spec: clark", "There is no agents/clark.yaml beside the model. Add the file. Did you mean clerk?"},
		{"{spec:", "{spek:", `no argument "spek"`},
	} {
		edit := strings.NewReplacer(c[0], c[1])
		err := workflows.Validate(askingBundle(t, edit.Replace(askingModel), edit.Replace(clerk))).Err()
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q for %q gives %v, want %q", c[1], c[0], err, c[2])
		}
	}
	alone := func(text string) error {
		return workflows.Validate(workflows.Bundle{Main: "clerk.yaml", Files: map[string]string{"clerk.yaml": text}}).Err()
	}
	if sound, broken := alone(clerk), alone(strings.ReplaceAll(clerk, "model: gpt", "")); sound != nil || broken == nil {
		t.Errorf("by itself a sound spec gives %v, and a broken one %v", sound, broken)
	}
}
