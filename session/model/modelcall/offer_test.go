package modelcall

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestEveryToolGetsANameAndASchemaThatProvidersTake(t *testing.T) {
	type input struct {
		Value any `json:"value"`
	}
	tools := []string{"a:b_c", "a_b:c", "3d:print"}
	var operations []*connector.Operation
	for _, name := range tools {
		operations = append(operations, connector.New(name, "", func(context.Context, connector.Call, input) (any, error) { return nil, nil }))
	}
	conversation := &agent.Conversation{Spec: &agent.Spec{Tools: agent.Names{"a", "a_b", "3d", "case"}}}
	for _, id := range []string{"prüfen", "prèfen", strings.Repeat("long", 20), strings.Repeat("long", 21)} {
		conversation.Grants = append(conversation.Grants, engine.Option{ID: id})
		tools = append(tools, "case:"+id)
	}
	got, err := offerTools(conversation, operations)
	if err != nil {
		t.Fatal(err)
	}
	reached := map[string]bool{}
	valid := regexp.MustCompile(`^[a-zA-Z_][\w-]{0,63}$`)
	for _, tool := range got.tools {
		reached[got.toolNamed(tool.Name)] = true
		if !valid.MatchString(tool.Name) || strings.Contains(string(tool.Schema), "true") {
			t.Errorf("%s has the schema %s", tool.Name, tool.Schema)
		}
	}
	for _, tool := range tools {
		if !reached[tool] {
			t.Errorf("no name stands for %s", tool)
		}
	}
}

func TestEveryArrayInASchemaGetsItsItems(t *testing.T) {
	for given, want := range map[string]string{
		`{"type":"array"}`: `{"items":{},"type":"array"}`,
		`{"anyOf":[{"type":["null","array"]},{"type":"string"}]}`:  `{"anyOf":[{"items":{},"type":["null","array"]},{"type":"string"}]}`,
		`{"type":"array","items":{"type":"array"}}`:                `{"items":{"items":{},"type":"array"},"type":"array"}`,
		`{"properties":{"type":{"type":"array"}}}`:                 `{"properties":{"type":{"items":{},"type":"array"}}}`,
		`{"type":"array","items":{},"default":[{"type":"array"}]}`: `{"type":"array","items":{},"default":[{"type":"array"}]}`,
	} {
		got, _ := plainSchema([]byte(`{"properties":{"p":` + given + `}}`))
		if string(got) != `{"properties":{"p":`+want+`},"type":"object"}` {
			t.Errorf("%s became %s", given, got)
		}
	}
}

func TestMoreToolsThanAModelTakesAreRefused(t *testing.T) {
	conversation := &agent.Conversation{Spec: &agent.Spec{Tools: agent.Names{"case"}}}
	for i := 1; i <= maxTools+1; i++ {
		conversation.Grants = append(conversation.Grants, engine.Option{ID: strings.Repeat("x", i)})
		if _, err := offerTools(conversation, nil); (err != nil) != (i > maxTools) || err != nil && !strings.Contains(err.Error(), "a model takes 128") {
			t.Fatalf("%d tools: %v", i, err)
		}
	}
}
