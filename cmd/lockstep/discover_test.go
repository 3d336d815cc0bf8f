//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/workflows/catalog"
)

// discover calls discover, and checks that both forms of the reply stay under 4 KB.
func discover(t *testing.T, a *agent, query string) discovery.Result {
	t.Helper()
	result := a.ok("discover", args{"query": query})
	if len(result.Structured) >= 4000 || len(result.Content[0].Text) >= 4000 {
		t.Errorf("discover gave %d bytes of JSON and %d of text", len(result.Structured), len(result.Content[0].Text))
	}
	return decode[discovery.Result](t, result.Structured)
}

func startTenSessions(a *agent, workflow string, variables args) {
	for i := range 10 {
		a.ok("start_session", args{"workflow_id": workflow, "variables": variables, "goal": fmt.Sprint(i, strings.Repeat(" a long goal", 30))})
	}
}

func TestDiscoverListsEveryBundledWorkflowWithItsInputs(t *testing.T) {
	t.Parallel()
	a := newRepository(t).serve()
	idle := discover(t, a, "")
	startTenSessions(a, "code-review", args{"change": "HEAD"})
	busy := discover(t, a, "")
	if len(busy.Sessions)+busy.MoreSessions != 10 || len(busy.Sessions) < 5 {
		t.Errorf("it lists %d sessions, and counts %d more", len(busy.Sessions), busy.MoreSessions)
	}
	for _, found := range []discovery.Result{idle, busy} {
		for i, entry := range new(catalog.Catalog).List().Entries {
			if i >= len(found.Workflows) || found.Workflows[i].ID != entry.ID() || len(found.Workflows[i].Inputs) != len(entry.Inputs) {
				t.Fatalf("%s is not listed with its inputs: %+v", entry.ID(), found.Workflows)
			}
		}
	}
	if idle.Workflows[0].Title == "" || discover(t, a, "bugfix").Workflows[0].Description == "" {
		t.Error("the title is left out, or a search leaves out the description")
	}
}

func TestDiscoverSearchesFiveHundredWorkflows(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	long := strings.Repeat("Does <routine> work on the service. ", 60)
	write := func(id, rest string) {
		r.write(".lockstep/workflows/"+id+".yaml", "id: "+id+"\nactivities: [{id: work, do: Work.}]\n"+rest)
	}
	for i := range 498 {
		write(fmt.Sprint("team-", i), "description: "+long+"\ninputs: {ticket: {description: "+long+"}}\n")
	}
	write("zebra", "description: "+long+" Rotates the certificates.\n")
	var inputs strings.Builder
	for i := range 200 {
		fmt.Fprintf(&inputs, "  input_number_%d: string\n", i)
	}
	write("a-form", "inputs:\n"+inputs.String())
	for i := range 12 {
		write(fmt.Sprint("broken-", i), "titel: x\n")
	}
	a := r.serve()
	startTenSessions(a, "team-1", nil)

	all := discover(t, a, "")
	bundled := len(new(catalog.Catalog).List().Entries)
	if len(all.Workflows)+all.MoreWorkflows != 500+bundled || !slices.Contains(all.MoreIDs, "bugfix") || len(all.Problems)+all.MoreProblems != 12 {
		t.Errorf("it does not account for all: %+v", all)
	}
	if len(all.Workflows) == 0 || all.Workflows[0].MoreInputs != 200 {
		t.Errorf("the project's first workflow does not lead: %+v", all.Workflows)
	}
	wantText(t, all.Next, "query")
	for query, want := range map[string]string{
		"bugfix": "bugfix", "fix a bug in the service": "bugfix", "team-49": "team-49", "rotate the certificates": "zebra", "zebar": "zebra",
	} {
		found := discover(t, a, query).Workflows
		if len(found) == 0 || found[0].ID != want {
			t.Errorf("%q finds %+v", query, found)
		}
	}
	wantText(t, discover(t, a, strings.Repeat("q", 50_000)).Next, "No workflow matches")

	refusal := a.refused("NOT_FOUND", "start_session", args{"workflow_id": "nothing-like-it"}).Content[0].Text
	if len(refusal) > 1000 {
		t.Errorf("the refusal has %d bytes", len(refusal))
	}
	page := decode[struct {
		Prompts    []struct{ Description string }
		NextCursor string
	}](t, must(a.client.Request("prompts/list", args{})))
	if len(page.Prompts) != 100 || page.NextCursor == "" || len(page.Prompts[99].Description) > 200 {
		t.Errorf("the first page has %d prompts", len(page.Prompts))
	}
}
