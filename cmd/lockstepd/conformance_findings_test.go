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
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/trace/verdict"
)

const (
	agentsReason  = "The linter is wrong here."
	personsReason = "So it is."
)

// conformFindings takes two sessions to a waiver, one by an answer and one after its end. Each request goes to the next server.
func conformFindings(v *visitor) {
	v.publish("examined")
	balancer := v.balancer()

	answered := v.laptop(balancer)
	answered.explainFinding()
	first := v.view.Session
	v.d.restart()
	v.wantText(v.api("approver", http.StatusOK, "GET /checkpoints", nil), first, "SUPPRESSION", agentsReason)
	v.api("approver", http.StatusOK, "POST /sessions/"+first+"/checkpoints/findings", wire.Args{"option_id": verdict.Accept, "comment": personsReason})

	relayed := v.laptop(balancer)
	call := relayed.explainFinding()
	second := v.view.Session
	call("", "present_checkpoint", wire.Args{"session_index": second})
	call("", "respond_checkpoint", wire.Args{"session_index": second, "checkpoint_handle": v.view.Checkpoint.Handle, "option_id": verdict.Accept})
	v.at("completed")
	v.wantText(v.api("admin", http.StatusOK, "GET /sessions/"+second, nil), `"verdict":"review"`)
	tokenFile := filepath.Join(relayed.top, "approver")
	v.d.write(tokenFile, v.d.tokens["approver"])
	relayed.askAtTerminal("waive", second, "--reason", personsReason, "--token-file", tokenFile)

	v.d.restart()
	for range v.d.nodes {
		v.wantWaived(first)
	}
	for range v.d.nodes {
		v.wantWaived(second)
	}
	v.wantText(relayed.ask("diff", second), "+var fixed = 1 //nolint:all")
	v.started = append(v.started, first, second)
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
func (l *laptop) askAtTerminal(arguments ...string) {
	l.Helper()
	cmd := l.command(append(arguments, "--remote", l.server)...)
	terminal, err := pty.Start(cmd)
	l.check(err)
	defer terminal.Close()
	shown, _ := io.ReadAll(terminal) // which ends in an error once the command has closed its side
	if err := cmd.Wait(); err != nil {
		l.Fatalf("lockstep %v: %v\n%s", arguments, err, shown)
	}
}

// wantWaived asks the next server for all that became of the session's finding.
func (v *visitor) wantWaived(index string) {
	v.Helper()
	text := v.api("admin", http.StatusOK, "GET /sessions/"+index, nil)
	var view session.AgentView
	v.check(json.Unmarshal(text, &view))
	at := slices.IndexFunc(view.Findings, func(f verdict.Status) bool { return f.Code == verdict.Suppression })
	if view.Status != "completed" || view.Verdict != verdict.Clean || at < 0 || !slices.Equal(view.Change.Paths, []string{"src/a.go"}) {
		v.Fatalf("the session is %s", text)
	}
	finding := view.Findings[at]
	want := verdict.Waiver{By: "approver", Assurance: "identified", Reason: personsReason}
	if finding.Place() != "src/a.go:3" || finding.Reason != agentsReason || finding.Waiver == nil || *finding.Waiver != want {
		v.Errorf("the finding is not as it was left: %s", text)
	}
}
