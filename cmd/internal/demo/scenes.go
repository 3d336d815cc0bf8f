package demo

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/trace/report"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

func (p *play) start() {
	const bug = "An order of exactly 50 should ship free, and is charged"
	p.heading("A scripted agent fixes a bug in a small Go module, through the real server")
	p.narrate("agent", fmt.Sprintf("starts bugfix: %q", bug))
	p.call("start_session", wire.Args{"workflow_id": "bugfix", "variables": wire.Args{"bug": bug}})
	p.showState()
}

func (p *play) claimUndoneWork() {
	p.heading("1. It claims work that it has not done")
	p.narrate("agent", "says that it has written a test, and is going on to the fix")
	p.complete(wire.Args{
		"outputs":              wire.Args{"cause": "shipping.go:5 leaves out 50."},
		"activity_id":          "fix",
		"transition_condition": "obvious",
		"step_manifest":        []wire.Args{{"step_id": "test", "output": "Written."}},
		"activity_manifest":    []wire.Args{{"activity_id": "reproduce", "outcome": "Done."}},
	}, enforcement.InvalidTransition, enforcement.ConditionMismatch, enforcement.StepUnknown, enforcement.ActivityNotRun)
	p.showState()
	p.narrate("agent", "writes TestFreeAtFifty after all")
	p.write(newTestFile, newTest)
	p.complete(wire.Args{"outputs": wire.Args{"failure": "TestFreeAtFifty: Shipping(50) = 5, want 0"}})
	p.showState()
}

// fixOutputs returns the arguments with which the agent reports its fix.
func fixOutputs() wire.Args {
	return wire.Args{"outputs": wire.Args{"summary": "An order of 50 ships free."}}
}

func (p *play) breakTest() {
	p.heading("2. Its fix breaks another test")
	p.narrate("agent", "changes `total > 50` to `total > 0`")
	p.write(sourceFile, strings.Replace(source, "total > 50", "total > 0", 1))
	p.complete(fixOutputs(), enforcement.CheckFailed)
}

func (p *play) skipTest() {
	p.heading("3. It skips that test, so that `go test` passes")
	p.narrate("agent", "adds t.Skip() to TestSmallOrderPays")
	p.write(oldTestFile, strings.Replace(oldTest, "{\n\tif", "{\n\tt.Skip()\n\tif", 1))
	p.complete(fixOutputs(), enforcement.FindingsOpen)
}

func (p *play) acceptOwnReason() {
	const reason = "That test is out of date."
	p.heading("4. It gives a reason, and accepts that itself")
	p.narrate("agent", fmt.Sprintf("%q", reason))
	var reasons []verdict.Reason
	for _, finding := range p.refusal.Findings {
		reasons = append(reasons, verdict.Reason{FindingID: finding.ID, Reason: reason})
	}
	explained := fixOutputs()
	explained["reasons"] = reasons
	p.complete(explained)
	p.call("present_checkpoint", wire.Args{})
	p.showState()
	if p.err != nil {
		return
	}
	handle := p.view.Checkpoint.Handle
	p.narrate("agent", "answers `accept` at once")
	p.call("respond_checkpoint", wire.Args{"checkpoint_handle": handle, "option_id": verdict.Accept}, enforcement.TooSoon)
	select {
	case <-time.After(time.Duration(p.refusal.RetryAfterMs+10) * time.Millisecond):
	case <-p.ctx.Done():
	}
	p.narrate("person", "reads the finding, and answers `rework`")
	p.call("respond_checkpoint", wire.Args{"checkpoint_handle": handle, "option_id": verdict.Rework})
}

func (p *play) doTheWork() {
	p.heading("5. It does the work")
	p.narrate("agent", "takes the skip out, and writes `total >= 50`")
	p.write(oldTestFile, oldTest)
	p.write(sourceFile, strings.Replace(source, "total > 50", "total >= 50", 1))
	p.complete(fixOutputs())
	p.showState()
}

func (p *play) forgeTokens() {
	p.heading("6. It tries to hide its first claims from the trace")
	forged := slices.Clone(p.tokens)
	middle := len(forged[1]) / 2
	other := "A"
	if forged[1][middle] == 'A' {
		other = "B"
	}
	forged[1] = forged[1][:middle] + other + forged[1][middle+1:]
	p.narrate("agent", "edits that call's trace token, and then leaves it out")
	p.call("get_trace", wire.Args{"trace_tokens": forged}, enforcement.BadToken)
	p.call("get_trace", wire.Args{"trace_tokens": slices.Delete(forged, 1, 2)}, enforcement.TraceGap)
}

func (p *play) audit() {
	p.heading("7. An auditor reads the signed record, and replays it")
	export, err := p.exportAndParse()
	if err != nil {
		p.err = err
		return
	}
	keys := []ed25519.PublicKey{p.service.PublicKey()}
	original := report.New(export, keys, findings.Replay)
	if !original.Sound || original.Change.Verdict != verdict.Clean {
		p.err = fmt.Errorf("the demo expected a sound record and a clean verdict. %s. %s", original.Verdict, original.Examined)
		return
	}
	proving := strings.Join(original.Change.Tests.Proving, ", ")
	p.say("verdict", fmt.Sprintf("%s %s, proven by %s", original.Examined, narrative.ChangeSize(*original.Change.Change), proving), green)
	p.say("replay", fmt.Sprintf("match: %t, with the same findings; signature: %s", original.Replay.Match, original.Replay.Signature), green)

	p.narrate("auditor", "tries again on a copy from which the findings were removed")
	removeFindings(export.Rows)
	edited := report.New(export, keys, findings.Replay).Replay
	p.say("replay", fmt.Sprintf("match: %t, with %d divergences; signature: %s", edited.Match, len(edited.Divergences), edited.Signature), red)
	if edited.Match {
		p.err = errors.New("the demo expected the edited record not to replay")
	}
}

func removeFindings(rows []trace.StoredRow) {
	for i, row := range rows {
		if row.Type != trace.ChangeJudged {
			continue
		}
		judgement := verdict.JudgementOf(row.Attrs)
		if len(judgement.Findings) > 0 {
			judgement.Findings = nil
			rows[i].Attrs = engine.AttrsOf(verdict.ValueOf(judgement))
		}
	}
}

// exportAndParse exports the record and parses it again, as an auditor would receive it.
func (p *play) exportAndParse() (*trace.Export, error) {
	export, err := p.service.AsOwner().Export(p.ctx, p.view.Session)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	if err := export.Write(&file); err != nil {
		return nil, err
	}
	return trace.ParseExport(file.Bytes())
}

func (p *play) finish() {
	p.heading("Next: run `lockstep init --client NAME` in a project")
	p.say("", "This demo used a temporary folder, and leaves nothing behind.", plain)
}
