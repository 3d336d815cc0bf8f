package feel_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows/feel/builtins"
)

// tableCode returns the code spans in the tables of a section of the manual.
func tableCode(t *testing.T, heading string) []string {
	manual, err := os.ReadFile("../../docs/standards/feel.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(manual), "## "+heading)
	section, _, _ = strings.Cut(section, "\n## ")
	var spans []string
	for _, row := range regexp.MustCompile(`(?m)^\|.*`).FindAllString(section, -1) {
		for _, span := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(row, -1) {
			spans = append(spans, span[1])
		}
	}
	if len(spans) == 0 {
		t.Fatalf("the manual has no table under %q", heading)
	}
	return spans
}

func TestTheManualsExamplesCompile(t *testing.T) {
	for _, source := range tableCode(t, "The language") {
		compile(t, source)
	}
}

func TestTheManualListsExactlyTheBuiltins(t *testing.T) {
	listed := map[string]bool{}
	for _, signature := range tableCode(t, "Built-in functions") {
		name, _, _ := strings.Cut(signature, "(")
		listed[name] = true
		if builtins.All()[name] == nil {
			t.Errorf("there is no built-in %s", signature)
		}
	}
	for name := range builtins.All() {
		if !listed[name] {
			t.Errorf("the manual lacks %s", name)
		}
	}
}
