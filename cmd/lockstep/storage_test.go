package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/view"
)

func TestKillingTheServerLosesNoAcknowledgedCall(t *testing.T) {
	t.Parallel()
	const kills = 200
	w := newWorkspace(t)
	w.loop()
	random := rand.New(rand.NewPCG(2, 200))
	acknowledged := map[string]int{} // by session, the activities that are known to be complete
	var index string
	for kill := range kills {
		a := w.serve()
		if index != "" {
			a.ok("get_activity", args{"session_index": index})
			done := 0
			if recap := a.view.Recap; len(recap) > 0 {
				must(fmt.Sscanf(recap[len(recap)-1].Outcome, "{n: %d}", &done))
			}
			if done != acknowledged[index] && done != acknowledged[index]+1 {
				t.Fatalf("kill %d: %d calls were acknowledged, and the session has %d", kill, acknowledged[index], done)
			}
			acknowledged[index] = done
		}
		// The timer for the kill starts after a few calls, however slow the machine is. Most kills then fall among further
		// calls, some during the snapshot that is written at exit, and some during the start of a session.
		callsBeforeTimer := 1 + random.IntN(8)
		killDelay := time.Duration(random.IntN(6000)) * time.Microsecond
		var killed chan struct{}
		for calls := 0; ; calls++ {
			if calls == callsBeforeTimer {
				killed = make(chan struct{})
				time.AfterFunc(killDelay, func() {
					_ = a.process.Process.Kill()
					close(killed)
				})
				if kill%5 == 0 {
					break
				} else if kill%20 == 19 {
					index = ""
				}
			}
			tool := "start_session"
			arguments := args{"workflow_id": "loop"}
			if index != "" {
				tool = "next_activity"
				arguments = a.report(args{"n": acknowledged[index] + 1}, args{"session_index": index})
			}
			if index != "" && calls%4 == 1 {
				tool = "get_activity"
			}
			result, err := a.send(tool, arguments)
			if err != nil && killed != nil {
				break
			}
			w.check(err)
			if result.Meta.Validation.Status != "valid" {
				t.Fatalf("kill %d: %s", kill, result.Content[0].Text)
			}
			a.view = result.View
			index = result.View.Session
			if tool == "next_activity" {
				acknowledged[index]++
			}
		}
		a.stop()
		<-killed
	}

	total := 0
	for _, s := range decode[struct{ Sessions []view.Summary }](t, w.run("sessions", "--json")).Sessions {
		results := w.record(s.Session, "command.result")
		for i, row := range results {
			if n := row.Attrs.Attrs("variables").Int("n"); n != int64(i+1) {
				t.Fatalf("activity %d of %s has n = %d", i+1, s.Session, n)
			}
		}
		total += acknowledged[s.Session]
		if len(results) < acknowledged[s.Session] {
			t.Errorf("%s has %d of %d acknowledged calls", s.Session, len(results), acknowledged[s.Session])
		}
		delete(acknowledged, s.Session)
		w.run("replay", "-history", w.write("record.json", w.run("export", s.Session)))
	}
	t.Logf("%d kills among %d acknowledged calls", kills, total)
	if len(acknowledged) > 0 || total == 0 {
		t.Errorf("lost sessions: %v; calls: %d", acknowledged, total)
	}
}

func TestTwoServersRacingToSpendAHandleAdvanceOnce(t *testing.T) {
	w := newWorkspace(t)
	w.loop()
	one := w.serve().start("loop", nil)
	servers := []*agent{one, w.serve()}
	const rounds = 60
	for round := range rounds {
		var results [2]*wire.Result
		var group sync.WaitGroup
		for i, a := range servers {
			// In even rounds the two calls are the same, and in odd ones they differ.
			report := one.report(args{"n": round + i*(round%2)}, args{"session_index": one.view.Session})
			group.Go(func() { results[i] = must(a.send("next_activity", report)) })
		}
		group.Wait()
		won := results[0]
		lost := results[1]
		if won.Meta.Validation.Status != "valid" {
			won, lost = lost, won
		}
		outcome := lost.Meta.Error.Code + strings.Join(codesOf(lost.Meta.Validation.Warnings), "")
		if won.Meta.Validation.Status != "valid" || outcome != []string{"REPEATED_CALL", "HANDLE_USED"}[round%2] {
			t.Fatalf("round %d:\n%s\n%s", round, won.Content[0].Text, lost.Content[0].Text)
		}
		one.view = won.View
	}
	if got := len(w.record("latest", "command.result")); got != rounds {
		t.Errorf("%d rounds advanced the session %d times", rounds, got)
	}
}

func TestServersThatStartAtOnceShareOneKey(t *testing.T) {
	w := newWorkspace(t)
	keys := make([]string, 8)
	var group sync.WaitGroup
	for i := range keys {
		group.Go(func() { keys[i] = string(must(w.command("key").Output())) })
	}
	group.Wait()
	for _, key := range keys {
		if key != w.run("key") {
			t.Fatalf("the home has had several keys: %q", keys)
		}
	}
	home := must(os.Stat(w.home)).Mode().Perm()
	key := must(os.Stat(filepath.Join(w.home, "key"))).Mode().Perm()
	if runtime.GOOS != "windows" && (home != 0o700 || key != 0o600) {
		t.Errorf("the home has the mode %o, and its key %o", home, key)
	}
}

func TestAnOlderCopyOfTheFolderIsCaughtAndRepaired(t *testing.T) {
	for _, server := range []string{"running", "closed", "killed"} {
		t.Run(server, func(t *testing.T) {
			w := withExamples(t, "change")
			a := w.serve().toApproval()
			index := a.view.Session
			copied := filepath.Join(t.TempDir(), "copy")
			w.check(os.CopyFS(copied, os.DirFS(w.sessionFile(index))))
			undone := a.answer("approve").report(lowRisk)
			if server != "running" {
				map[string]func(){"closed": a.stop, "killed": a.kill}[server]()
				a = w.serve().resume(a)
			}
			w.check(os.RemoveAll(w.sessionFile(index)))
			w.check(os.Rename(copied, w.sessionFile(index)))

			wantText(t, a.refused("SEAL_MISMATCH", "get_activity", nil).Content[0].Text, "older copy", "lockstep repair "+index)
			wantText(t, w.exits(1, "export", index).stderr, "SEAL_MISMATCH")
			wantText(t, w.run("sessions"), "damaged")

			wantText(t, w.run("repair", index), "Later rows are lost")
			a.ok("get_activity", nil)
			// The same activity has the same key again, and the handle of the lost one must not fit it.
			a.at("checkpoint approve-plan").answer("approve").refused("BAD_HANDLE", "next_activity", undone)
			if actions := w.record(index, "operator.action"); len(actions) != 1 || !actions[0].Attrs.Flag("rows_lost") {
				t.Errorf("the record says of the repair: %+v", actions)
			}
			wantText(t, w.run("repair", index), "is not damaged")
		})
	}
}

func TestRepairKeepsAllThatVerifiesAndArchivesTheRest(t *testing.T) {
	w := withExamples(t, "change")
	a := w.serve().toImplement()
	a.stop()
	index := a.view.Session
	w.edit(w.sessionFile(index, "session.json"), "approve", "APPROVE")
	w.check(os.RemoveAll(filepath.Join(w.home, "models")))
	repaired := decode[host.Repaired](t, w.run("repair", "latest", "--json"))
	wantText(t, w.read(filepath.Join(repaired.Aside, "session.json")), "APPROVE")
	w.serve().resume(a).complete(lowRisk).at("active finish")

	w.edit(w.sessionFile(index, "history.jsonl"), `"risk":"low"`, `"risk":"LOW"`)
	w.run("repair", index)
	wantText(t, w.run("status", index), "## Implement")

	w.edit(w.sessionFile(index, "history.jsonl"), "Rename a flag", "Remove a flag")
	wantText(t, w.exits(1, "repair", index).stderr, "cannot be repaired")
}

func TestAFullDiskRefusesChangesAndLosesNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("ulimit stands in for a full disk")
	}
	w := withExamples(t, "change")
	a := w.serve().toImplement()
	a.stop()
	path := w.sessionFile(a.view.Session, "history.jsonl")
	before := w.read(path)

	// With room for part of a batch, and with room for nothing.
	for _, blocks := range []int{len(before)/512 + 1, 0} {
		cmd := w.command()
		cmd.Path = must(exec.LookPath("sh"))
		cmd.Args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -f %d; exec "$@"`, blocks), "sh", binary}, w.serveArguments()...)
		full := w.connect(cmd, nil).resume(a)
		wantText(t, full.refused("STORAGE_FAILED", "next_activity", a.report(lowRisk)).Content[0].Text, "Nothing changed")
		if w.read(path) != before {
			t.Fatal("the refused call changed the record")
		}
		if blocks == 0 {
			full.refused("STORAGE_FAILED", "start_session", args{"workflow_id": "change", "variables": args{"task": "More"}})
			full.warned("NOT_RECORDED", "get_activity", nil)
			full.at("active implement")
		}
		full.stop()
	}
	w.serve().resume(a).complete(lowRisk).at("active finish")
	if left := must(os.ReadDir(filepath.Join(w.home, "sessions"))); len(left) != 1 {
		t.Errorf("the home has the sessions %v", left)
	}
}
