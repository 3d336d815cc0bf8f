package diagram_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows/diagram"
)

func TestAModelGetsADiagramOnceAndKeepsItsText(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join("../../testdata/examples", name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	for _, c := range []struct {
		notation          diagram.Notation
		text, kept, drawn string
	}{
		{diagram.Process, read("change/change.bpmn"), `verdict = "approve"`, `bpmnElement="back-to-plan"`},
		{diagram.Case, read("incident/incident.cmmn"), `severity = "high"`, `cmmnElementRef="rollback"`},
		{diagram.Decision, `<definitions xmlns="https://www.omg.org/spec/DMN/20230324/MODEL/"><!-- why --><decision id="d"/></definitions>`, "<!-- why -->", `dmnElementRef="d"`},
	} {
		notation, first, err := diagram.Editable("model.xml", c.text)
		if err != nil || notation != c.notation || !strings.Contains(first, c.kept) || !strings.Contains(first, c.drawn) {
			t.Errorf("%s: got %s, %v:\n%s", c.notation, notation, err, first)
		}
		if _, second, _ := diagram.Editable("model.xml", first); second != first {
			t.Errorf("%s: a file that has a diagram was changed:\n%s", c.notation, second)
		}
	}
}
