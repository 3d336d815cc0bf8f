package scenario

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows"
)

func TestTheManualNamesEveryKeyAndItsExamplePasses(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/scenarios.md")
	if err != nil {
		t.Fatal(err)
	}
	keys := expectKeys + " " + statuses
	for _, v := range verbs() {
		keys += " " + v.name + " " + v.otherKeys
	}
	for key := range strings.FieldsSeq(keys) {
		if !regexp.MustCompile("`" + key + "[`:]").Match(page) {
			t.Errorf("the page does not name %s", key)
		}
	}
	blocks := regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllSubmatch(page, -1)
	file, err := Parse("deploy"+Suffix, blocks[1][1])
	if err != nil {
		t.Fatal(err)
	}
	report, err := file.Run(workflows.Bundle{Main: file.Model, Files: map[string]string{file.Model: string(blocks[0][1])}})
	if err != nil {
		t.Fatal(err)
	}
	for _, result := range report.Results {
		if result.Failure != nil {
			t.Error(result.Failure)
		}
	}
}
