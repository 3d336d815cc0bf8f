package session

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement"
)

func TestAWorkflowWhoseProviderIsMissingDoesNotStart(t *testing.T) {
	f := newFixture(t)
	f.options.Workflows = []string{"../testdata/agents"}
	f.restart()
	reply := f.service.StartSession(f.Context(), Request{}, Starting{WorkflowID: "desk-bpmn", Variables: stringAttr("ledger", "L")})
	if refusal := f.refused(enforcement.NotAvailable, reply); !strings.Contains(refusal.Message, "Use lockstepd") {
		t.Errorf("the refusal is %q", refusal.Message)
	}
	sessions, _, err := f.service.AsOwner().Recent(f.Context(), false, 1)
	f.check(err)
	if len(sessions) > 0 {
		t.Errorf("it started %+v", sessions)
	}
}
