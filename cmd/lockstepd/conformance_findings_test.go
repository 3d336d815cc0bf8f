//go:build unix

package main

import (
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/creack/pty"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace/verdict"
)

const (
	agentsReason  = "The linter is wrong here."
	personsReason = "So it is."
)

// conformFindings takes two sessions to a waiver, one by an answer and one after its end. Each request goes to the next server.
func conformFindings(tc *testClient) {
	tc.publish("examined")
	balancer := tc.balancer()

	answered := tc.laptop(balancer)
	answered.explainFinding()
	first := tc.view.Session
	tc.d.restart()
	tc.wantText(tc.api("approver", http.StatusOK, "GET /checkpoints", nil), first, "SUPPRESSION", agentsReason)
	tc.api("approver", http.StatusOK, "POST /sessions/"+first+"/checkpoints/findings", wire.Args{"option_id": verdict.Accept, "comment": personsReason})

	relayed := tc.laptop(balancer)
	call := relayed.explainFinding()
	second := tc.view.Session
	call("", "present_checkpoint", wire.Args{"session_index": second})
	call("", "respond_checkpoint", wire.Args{"session_index": second, "checkpoint_handle": tc.view.Checkpoint.Handle, "option_id": verdict.Accept})
	tc.at("completed")
	tc.wantText(tc.api("admin", http.StatusOK, "GET /sessions/"+second, nil), `"verdict":"review"`)
	tokenFile := filepath.Join(relayed.top, "approver")
	tc.d.write(tokenFile, tc.d.tokens["approver"])
	relayed.askAtTerminal("waive", second, "--reason", personsReason, "--token-file", tokenFile)

	tc.d.restart()
	for range tc.d.nodes {
		tc.wantWaived(first)
	}
	for range tc.d.nodes {
		tc.wantWaived(second)
	}
	tc.wantText(relayed.ask("diff", second), "+var fixed = 1 //nolint:all")
	tc.started = append(tc.started, first, second)
}

// explainFinding silences a linter in a new session, and gives a reason for that. It returns what makes further calls.
func (l *laptop) explainFinding() func(codes, tool string, arguments wire.Args) *wire.Result {
	l.Helper()
	l.edit("src/a.go", "package a\n\nvar fixed = 0\n")
	call := l.serve()
	call("", "start_session", wire.Args{"workflow_id": "examined"})
	l.edit("src/a.go", "package a\n\nvar fixed = 1 //nolint:all\n")
	done := l.report(nil, wire.Args{"session_index": l.view.Session})
	var reasons []wire.Args
	for _, finding := range call("FINDINGS_OPEN", "next_activity", done).Meta.Error.Findings {
		reasons = append(reasons, wire.Args{"finding_id": finding.ID, "reason": agentsReason})
	}
	done["reasons"] = reasons
	call("", "next_activity", done)
	l.at("checkpoint findings")
	return call
}

// askAtTerminal runs a command on the server as a person would, and it must succeed.
func (l *laptop) askAtTerminal(arguments ...string) []byte {
	l.Helper()
	cmd := l.command(append(arguments, "--remote", l.server)...)
	terminal, err := pty.Start(cmd)
	l.check(err)
	defer terminal.Close()
	shown, _ := io.ReadAll(terminal) // which ends in an error once the command has closed its side
	if err := cmd.Wait(); err != nil {
		l.Fatalf("lockstep %v: %v\n%s", arguments, err, shown)
	}
	return shown
}

// wantWaived asks the next server for all that became of the session's finding.
func (tc *testClient) wantWaived(index string) {
	tc.Helper()
	text := tc.api("admin", http.StatusOK, "GET /sessions/"+index, nil)
	var view view.View
	tc.check(json.Unmarshal(text, &view))
	at := slices.IndexFunc(view.Findings, func(f verdict.Status) bool { return f.Code == verdict.Suppression })
	if view.Status != "completed" || view.Verdict != verdict.Clean || at < 0 || !slices.Equal(view.Change.Paths, []string{"src/a.go"}) {
		tc.Fatalf("the session is %s", text)
	}
	finding := view.Findings[at]
	want := verdict.Waiver{By: "approver", Assurance: "identified", Reason: personsReason}
	if finding.Place() != "src/a.go:3" || finding.Reason != agentsReason || finding.Waiver == nil || *finding.Waiver != want {
		tc.Errorf("the finding is not as it was left: %s", text)
	}
}
