package workflows_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// saveGuideExample saves the workflow and the scenarios of the authoring guide, and returns the
// scenario file.
func saveGuideExample(t *testing.T) string {
	guide, err := os.ReadFile("../docs/authoring.md")
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	blocks := strings.Split(string(guide), "```yaml")
	var file string
	for i, name := range []string{"migration.yaml", "migration" + scenario.Suffix} {
		text, _, _ := strings.Cut(blocks[i+1], "```")
		file = filepath.Join(folder, name)
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return file
}

func TestYAMLScenarios(t *testing.T) {
	files, err := scenario.Find("testdata/yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range append(files, saveGuideExample(t)) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			report, err := scenario.RunFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, result := range report.Results {
				if result.Failure != nil {
					t.Errorf("%s: %v", result.Name, result.Failure)
				}
			}
			if problems, err := catalog.Validate(strings.TrimSuffix(file, scenario.Suffix) + ".yaml"); err != nil || len(problems) > 0 {
				t.Errorf("validate: %v %v", problems, err)
			}
			if missed := report.Coverage[0].Missed; len(missed) > 0 {
				t.Errorf("no scenario reaches %v", missed)
			}
		})
	}
}

func TestALoopBackIsShownWithoutItsCounter(t *testing.T) {
	text, err := os.ReadFile("testdata/yaml/loops.yaml")
	if err != nil {
		t.Fatal(err)
	}
	workflow := loadYAML(t, string(text))
	var got string
	for _, way := range workflow.Activities[1].Transitions {
		got += fmt.Sprintf("%s if %q, default %v\n", way.To, way.Condition(), way.Default)
	}
	want := `help if "(not(good)) and (judge_rounds > 2)", default false
draft if "not(good)", default false
end if "", default true
`
	if got != want {
		t.Errorf("got:\n%s", got)
	}
	if workflow.Owners["judge_rounds"] == "" {
		t.Error("the counter is not protected")
	}
}
