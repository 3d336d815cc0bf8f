package yamlform

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"
)

const root = "../../"

func allForms() []mappingForm {
	return append([]mappingForm{workflowForm, inputForm, outputForm, stepForm, checkForm, scopeForm, optionForm,
		routeForm, catchForm, timeoutForm, forEachForm, repeatForm, tableForm, ruleForm}, activityKinds[:]...)
}

func readSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema := new(jsonschema.Schema)
	if err := json.Unmarshal([]byte(read(t, root+"docs/workflow.schema.json")), schema); err != nil {
		t.Fatal(err)
	}
	return schema
}

// validator returns a function that validates YAML against the published JSON Schema.
func validator(t *testing.T) func(text string) error {
	t.Helper()
	resolved, err := readSchema(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			return err
		}
		return resolved.Validate(value)
	}
}

func TestTheSchemaAndTheReferenceHaveTheParsersKeys(t *testing.T) {
	schema := readSchema(t)
	reference := read(t, root+"docs/reference/yaml.md")
	schema.Definitions[workflowForm.name] = schema
	for _, f := range allForms() {
		want := slices.Sorted(strings.FieldsSeq(f.keys))
		if got := slices.Sorted(maps.Keys(schema.Definitions[f.name].Properties)); !slices.Equal(got, want) {
			t.Errorf("%s: the schema has %v, and the parser %v", f.name, got, want)
		}
		for _, key := range want {
			if !strings.Contains(reference, "`"+key+"`") {
				t.Errorf("docs/reference/yaml.md does not name %s, a key of %s", key, f.what)
			}
		}
	}
}

func TestTheSchemaAcceptsEveryWorkflowInTheRepository(t *testing.T) {
	validate := validator(t)
	for _, pattern := range []string{"testdata/*.yaml", "../library/files/*/*.yaml", "../library/starter/*.yaml",
		"../testdata/yaml/*.yaml", root + "testdata/examples/*/*.yaml.example"} {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			t.Errorf("nothing matches %s", pattern)
		}
		for _, file := range files {
			if !strings.Contains(file, ".scenarios.") {
				if err := validate(read(t, file)); err != nil {
					t.Errorf("%s: %.600s", file, err)
				}
			}
		}
	}
}

func TestTheSchemaRejectsWhatTheParserDoes(t *testing.T) {
	validate := validator(t)
	for _, activity := range []string{
		"{id: a}", "{do: x}", "{id: a.b, do: x}", "{id: a, do: x, ask: y}", "{id: a, do: x, ouputs: {}}", "{id: a, do: x, options: [y]}",
		"{id: a, do: x, next: {to: a, max: 2}}", "{id: a, wait: 30}", "{id: a, do: x, outputs: {n: integer}}", "{id: a, activities: []}",
	} {
		text := "id: w\nactivities:\n  - " + activity
		if model, _ := Compile("w.yaml", text); model != nil || validate(text) == nil {
			t.Errorf("%s: the parser accepts it: %v; the schema says: %v", activity, model != nil, validate(text))
		}
	}
}

// An example is a whole workflow, or a list of activities.
func TestTheDocsExamplesCompile(t *testing.T) {
	validate := validator(t)
	examples := 0
	for _, page := range []string{"reference/yaml.md", "authoring.md"} {
		for _, match := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, root+"docs/"+page), -1) {
			text := match[1]
			if strings.HasPrefix(text, "- id:") {
				text = "id: example\nactivities:\n" + text
			}
			if !IsWorkflow(text) {
				continue
			}
			examples++
			if _, problems := Compile(page, text); len(problems) > 0 || validate(text) != nil {
				t.Errorf("%s\n%v\n%.600s", text, problems, validate(text))
			}
		}
	}
	if examples == 0 {
		t.Error("the docs have no examples")
	}
}
