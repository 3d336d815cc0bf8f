package narrative

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Each line has the sentence of one sample row, then its tone, its text and whether it is minor.
const wantDescriptions = `The session k3f9qa started (fix) |  | Rename a flag
Make a plan was completed (2.0 s; main) | good
pay was completed (http:post; 2.0 s) | good
pay failed with HTTP_500 (http:post; 2.0 s) | bad | It broke.
The agent at assess took turn 2 and asked for http:get (small; 10,000 tokens in, 20 out; spent 0.0300; estimated) | busy | I will look.
The check test failed as it should (exit 1), in TestA (ran on laptop, submitted by ann) | good
The check test exited with 1, with no new failure that blocks | warn
The change was observed |  |  | minor
The checks were repeated on the last files (test passed)
approve was answered: yes (identified; lead; key from the submitted config) | good | Fine.
Lockstep's question on the findings was answered: accept (relayed) | good
The agent chose Make a plan, pay
The event paid arrived
The event stop arrived
The timer late fired
The incident at pay was resolved
The session was ended early |  | Not needed.
The case was reactivated
The case was closed permanently
Make a plan is active (by the sentry triaged) |  |  | minor
pay stopped with the incident NO_FLOW | bad
The condition amount > 3 was true
The decision risk gave "low" (rule 2 of risk)
Make a plan began
pay began (http:post)
late waits for a timer |  |  | minor
The call to fs:read was refused (TOOL_UNKNOWN) | warn
The agent at assess finished (3 turns; 36,000 tokens) | good
The agent at assess failed with AGENT_DEADLINE (1 turn; 0 tokens) | bad
The session is failed (GAVE_UP) | bad
A call was refused: CHECK_FAILED (next_activity; Make a plan; main) | bad | It fails.
A call got 1 warning: STEP_MISSING (next_activity; Make a plan) | warn | Read.
pay failed with HTTP_500, and is tried again in 250 ms (attempt 1) | warn | It broke.
approve was presented |  |  | minor
The agent's own question was asked | warn | Which?
The change was examined (11 lines in 2 files, with 1 finding: STUB)
lead ran waive (over HTTP, with the role approver) |  | f1
Someone ran repair
A hook denied the tool Write | warn | a.go is outside the edit scope.`

func TestEveryTypeOfRowIsDescribed(t *testing.T) {
	samples, err := os.ReadFile("../testdata/rows.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	clerk := &agent.Spec{}
	clerk.Prices.Input = 3_000_000
	began := time.Time{}.Add(-2 * time.Second)
	describer := Describer{
		Names:  map[string]string{"plan": "Make a plan"},
		Waits:  map[engine.Key]Wait{1: {Began: began}, 2: {Began: began, Operation: "http:post"}},
		Agents: map[string]*agent.Spec{"clerk": clerk},
	}
	lines := bytes.Split(bytes.TrimSpace(samples), []byte("\n"))
	want := strings.Split(wantDescriptions, "\n")
	if len(lines) != len(want) {
		t.Fatalf("there are %d sample rows and %d descriptions", len(lines), len(want))
	}
	for i, line := range lines {
		var row trace.StoredRow
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		d := describer.Describe(row)
		got := fmt.Sprintf("%s | %s | %s", d.Sentence(), d.Tone, d.Text)
		if d.Minor {
			got += " | minor"
		}
		got = strings.TrimRight(got, " |")
		if got != want[i] {
			t.Errorf("%s:\ngot  %s\nwant %s", row.Type, got, want[i])
		}
	}
}

func TestARowOfAnUnknownTypeIsStillShown(t *testing.T) {
	d := Describer{}.Describe(workRow("later.release", nil))
	if d.Minor || d.Sentence() != "work has a row of the type later.release" {
		t.Errorf("got %+v", d)
	}
}
