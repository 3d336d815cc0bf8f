package enforcement_test

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
)

func TestEditsMustStayInScope(t *testing.T) {
	tests := []struct {
		name        string
		changed     []string
		wantOutside []string
	}{
		{"inside the allow list", []string{"src/total.go"}, nil},
		{"the agent's notes", []string{".lockstep/notes/k3f9qa/plan.md"}, nil},
		{"the config, which only a person can trust", []string{config.Path}, nil},
		{"outside the allow list", []string{"src/total.go", "Makefile"}, []string{"Makefile"}},
		{"on the deny list", []string{"src/total_test.go"}, []string{"src/total_test.go"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			session := start(t, fixWorkflow)
			err := session.CheckScope(session.activity(), tt.changed, nil)
			if tt.wantOutside == nil {
				wantRefusal(t, err, accepted)
				return
			}
			refusal := refusalOf(t, err, enforcement.ScopeViolation)
			wantStrings(t, "paths", refusal.Paths, tt.wantOutside)
		})
	}
}

func TestAScopeNeedsItsPathSetInTheConfig(t *testing.T) {
	session := start(t, `{id: db, activities: [{id: migrate, do: Migrate., scope: {allow: ["@schema"]}}]}`)
	changed := []string{"db/schema.sql"}
	wantRefusal(t, session.CheckScope(session.activity(), changed, nil), enforcement.NotAvailable)
	cfg := &config.Config{Paths: map[string][]string{"schema": {"db/**"}}}
	wantRefusal(t, session.CheckScope(session.activity(), changed, cfg), accepted)
}

func TestASessionCannotCompleteWithEditsThatNoActivitySaw(t *testing.T) {
	session := start(t, fixWorkflow)
	wantRefusal(t, session.CheckFinalEdits(nil), accepted)
	wantRefusal(t, session.CheckFinalEdits([]string{"src/total.go"}), enforcement.ScopeViolation)
}
