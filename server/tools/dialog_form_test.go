package tools

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/session/view"
)

func TestClaudeCodeGetsEveryRowOfALongQuestionAsAField(t *testing.T) {
	const lastLine = "DROP TABLE users"
	tests := []struct {
		name, client, message string
		rows                  int
	}{
		{"three rows", claudeCode, "One\nTwo\n" + lastLine, 0},
		{"four rows", claudeCode, "One\nTwo\nThree\n" + lastLine, 4},
		{"three rows and an empty one", claudeCode, "One\n\nTwo\n" + lastLine, 3},
		{"one long line", claudeCode, strings.Repeat("word ", 50) + lastLine, 5},
		{"wide characters", claudeCode, strings.Repeat("表", 100) + lastLine, 4},
		{"another client", "codex-mcp-client", "One\nTwo\nThree\n" + lastLine, 0},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			form := dialogForm(&view.Dialog{Message: test.message}, test.client)
			fields := form.RequestedSchema.(map[string]any)["properties"].(formFields)
			rows := fields[:slices.IndexFunc(fields, func(field formField) bool { return field.name == "option_id" })]
			shown := form.Message
			for _, row := range rows {
				shown += row.schema["default"].(string)
			}
			withoutSpaces := strings.NewReplacer(" ", "", "\n", "")
			if len(rows) != test.rows || !strings.HasSuffix(withoutSpaces.Replace(shown), withoutSpaces.Replace(test.message)) {
				t.Errorf("%d rows show %q", len(rows), shown)
			}
		})
	}
}
