package examine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/runner"
	"github.com/lockstep/lockstep/internal/redact"
)

// redactResult removes the secrets from a run in dir, before any of it is cached, compared or shortened.
func (p Project) redactResult(result runner.Result, dir string) runner.Result {
	if result.Truncated {
		result.Tail = redact.FromWholeWord(result.Tail)
	}
	result.Tail = p.Redactor.Secrets(result.Tail)
	result.Output = p.Redactor.Secrets(result.Output)
	for i := range result.Report.Tests {
		test := &result.Report.Tests[i]
		test.Message = p.Redactor.Secrets(test.Message)
		redactedID := p.Redactor.Name(test.ID)
		if redactedID == test.ID { // The id includes the suite and the name.
			continue
		}
		test.ID = redactedID
		test.Suite = p.Redactor.Name(test.Suite)
		if !isWrittenInFile(*test, dir) {
			test.Name = p.Redactor.Name(test.Name)
		}
	}
	return result
}

// isWrittenInFile reports whether a test's file spells out its name. Such a name gives away nothing that the project
// does not, and must stay as it is to be matched with the test's declaration.
func isWrittenInFile(test testresults.Test, dir string) bool {
	text, err := os.ReadFile(filepath.Join(dir, test.Path))
	return err == nil && strings.Contains(string(text), test.Name)
}

// widenForRedacted selects the whole file of each test whose id was redacted, since no runner knows the test by that id.
func widenForRedacted(selection *runner.Selection) *runner.Selection {
	if selection == nil {
		return nil
	}
	widened := runner.Selection{Tests: slices.Clone(selection.Tests), Files: selection.Files}
	for i, test := range widened.Tests {
		if strings.Contains(test.ID, redact.MarkerPrefix) {
			widened.Tests[i].Name = ""
		}
	}
	return &widened
}
