package modelcall

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// accepts reports whether arguments fit a schema, by an independent validator.
func accepts(t *testing.T, schemaJSON json.RawMessage, arguments string) bool {
	t.Helper()
	var schema jsonschema.Schema
	if err := json.Unmarshal(schemaJSON, &schema); err != nil {
		t.Fatalf("%s: %v", schemaJSON, err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatalf("%s: %v", schemaJSON, err)
	}
	var value any
	if err := json.Unmarshal([]byte(arguments), &value); err != nil {
		t.Fatal(err)
	}
	return resolved.Validate(value) == nil
}

func TestAnArrayGetsItemsWhateverItsArgumentIsCalled(t *testing.T) {
	plain, _ := plainSchema([]byte(`{"properties":{"examples":{"type":"array"},"size":{"default":{"type":"array"}}}}`))
	const want = `{"properties":{"examples":{"items":{},"type":"array"},"size":{"default":{"type":"array"}}},"type":"object"}`
	if string(plain) != want {
		t.Errorf("got %s", plain)
	}
}

func TestARewrittenSchemaStillDescribesEveryArgument(t *testing.T) {
	tests := []struct {
		name, schema     string
		valid, invalid   []string
		restored, saying string // restored is the first valid call, as the tool gets it
	}{
		{
			name:     "OData and bracketed names",
			schema:   `{"properties":{"$filter":{"type":"string"},"page[size]":{"type":"integer"}},"required":["$filter"],"additionalProperties":false}`,
			valid:    []string{`{"filter":"a eq 1","page_size":12345678901234567890}`},
			invalid:  []string{`{}`, `{"filter":1}`},
			restored: `{"$filter":"a eq 1","page[size]":12345678901234567890}`,
		},
		{
			name: "alternatives with a discriminator",
			schema: `{"anyOf":[{"properties":{"kind":{"const":"file"},"path":{"type":"string"}},"required":["kind","path"]},
				{"properties":{"kind":{"enum":["web"]},"url":{"type":"string"},"depth":{"type":"integer"}},"required":["kind","url"]}]}`,
			valid:   []string{`{"kind":"file","path":"a"}`, `{"kind":"web","url":"b"}`},
			invalid: []string{`{"path":"a"}`, `{"kind":"other"}`, `{"kind":"web","url":1}`},
			saying:  `{kind=\"file\", path} or {depth?, kind=\"web\", url}`,
		},
		{
			name:   "alternatives that only require",
			schema: `{"description":"Find one.","properties":{"id":{},"name":{}},"oneOf":[{"required":["id"]},{"required":["name"]}]}`,
			valid:  []string{`{"id":1}`, `{"name":"a"}`},
			saying: `Find one. Give one of these sets of arguments, where ? marks an optional one: {id} or {name}.`,
		},
		{
			name: "references at the top",
			schema: `{"$ref":"#/$defs/Query","$defs":{"Query":{"allOf":[{"$ref":"#/$defs/Page"},{"properties":{"q":{"type":"string"}},"required":["q"]}]},
				"Page":{"properties":{"$top":{"type":"integer"}},"required":["$top"]}}}`,
			valid:    []string{`{"q":"a","top":3}`},
			invalid:  []string{`{"q":"a"}`, `{"top":3}`},
			restored: `{"$top":3,"q":"a"}`,
		},
		{
			name: "references to parts that move",
			schema: `{"properties":{"@id":{"type":"integer"},"parent":{"$ref":"#/properties/@id"}},
				"anyOf":[{"properties":{"a":{"type":"string"}}},{"properties":{"b":{"$ref":"#/anyOf/0/properties/a"}}}]}`,
			valid:   []string{`{"parent":1,"b":"x"}`},
			invalid: []string{`{"parent":"1"}`, `{"b":1}`},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			schema, renamed := plainSchema([]byte(test.schema))
			top := parseKeywords(schema)
			for _, keyword := range []string{"anyOf", "oneOf", "allOf", "$ref"} {
				if top[keyword] != nil {
					t.Errorf("%s is still at the top of %s", keyword, schema)
				}
			}
			for name := range parseKeywords(top["properties"]) {
				if !validArgument.MatchString(name) {
					t.Errorf("a provider would reject the name %q", name)
				}
			}
			for _, arguments := range test.valid {
				if !accepts(t, schema, arguments) || !accepts(t, []byte(test.schema), renamed.restore(arguments)) {
					t.Errorf("%s does not fit %s, or the original", arguments, schema)
				}
			}
			for _, arguments := range test.invalid {
				if accepts(t, schema, arguments) {
					t.Errorf("%s fits %s", arguments, schema)
				}
			}
			if got := renamed.restore(test.valid[0]); test.restored != "" && got != test.restored {
				t.Errorf("the tool gets %s, want %s", got, test.restored)
			}
			if !strings.Contains(string(schema), test.saying) {
				t.Errorf("%s does not say %s", schema, test.saying)
			}
		})
	}
}

func TestRenamedArgumentsNeverCollide(t *testing.T) {
	long := strings.Repeat("x", 70)
	schema, renamed := plainSchema([]byte(`{"properties":{"top":{},"$top":{},"@top":{},"名":{},"字":{},"` + long + `1":{},"` + long + `2":{}}}`))
	properties := parseKeywords(parseKeywords(schema)["properties"])
	if len(properties) != 7 || len(renamed) != 6 {
		t.Errorf("got %s with the renamed arguments %v", schema, renamed)
	}
	for name := range properties {
		if !validArgument.MatchString(name) {
			t.Errorf("a provider would reject the name %q", name)
		}
	}
}

func TestASchemaThatRefersToItselfIsRewritten(t *testing.T) {
	schema, _ := plainSchema([]byte(`{"$ref":"#/$defs/A","$defs":{"A":{"properties":{"a":{}},"anyOf":[{"$ref":"#/$defs/A"},{"$ref":"#/$defs/A"}]}}}`))
	if got := string(parseKeywords(schema)["properties"]); got != `{"a":{}}` {
		t.Errorf("the properties are %s", got)
	}
}

func TestALongReplyGetsALongerTimeout(t *testing.T) {
	for maxTokens, want := range map[int64]time.Duration{8192: 10 * time.Minute, 64_000: 30 * time.Minute, 1 << 60: 24 * time.Hour} {
		if got := timeoutFor(maxTokens); got != want {
			t.Errorf("%d tokens get %s, want %s", maxTokens, got, want)
		}
	}
}
