package workflows_test

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/workflows"
)

func TestAFileInAnotherEncodingIsNamedWithItsLine(t *testing.T) {
	const latin1 = "id: other\nactivities: [{id: a, do: Caf\xe9.}]\n"
	for _, invalidFile := range []string{"main.yaml", "other.yaml", "techniques/tip.md"} {
		folder := fstest.MapFS{"main.yaml": {Data: []byte("id: main\nactivities: [{id: a, call: other}]\n")}}
		folder[invalidFile] = &fstest.MapFile{Data: []byte(latin1)}
		_, err := workflows.ReadBundle(folder, "main.yaml")
		problems, _ := errors.AsType[workflows.Problems](err)
		if len(problems) != 1 || problems[0].File != invalidFile || problems[0].Line != 2 || !strings.Contains(problems[0].Message, "not valid UTF-8") {
			t.Errorf("%s: got %v", invalidFile, err)
		}
	}
}

func TestAPinnedModelKeepsItsDeclarationAndIsNotDecodedTwice(t *testing.T) {
	const declaration = `<?xml version="1.0" encoding="ISO-8859-1"?>`
	const decisions = declaration + `<definitions xmlns="https://www.omg.org/spec/DMN/20230324/MODEL/" name="d" namespace="d">` +
		`<decision id="d" name="NAME"><literalExpression><text>1</text></literalExpression></decision></definitions>`
	const process = declaration + `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">` +
		`<process id="p"><task id="a" name="NAME"/></process></definitions>`
	for name, text := range map[string]string{"d.dmn": decisions, "p.bpmn": process} {
		folder := fstest.MapFS{name: {Data: []byte(strings.Replace(text, "NAME", "Caf\xe9", 1))}}
		bundle, err := workflows.ReadBundle(folder, name)
		if err != nil || bundle.Files[name] != strings.Replace(text, "NAME", "Café", 1) {
			t.Errorf("%s: pinned %q, with the error %v", name, bundle.Files[name], err)
		}
		if err := workflows.Validate(bundle).Err(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
