//go:build unix

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/verify"
	"github.com/lockstep/lockstep/trace"
)

const recordFile = ".lockstep/records/work.json"

// newGatedRepository returns a repository whose main branch has a workflow, a config and the keys for verify.
// Another branch is checked out.
func newGatedRepository(t testing.TB, activities ...string) repository {
	r := newRepository(t).withApprovers(countedCommand("test", "grep -q two source.txt"))
	r.models = r.path(".lockstep/workflows")
	r.workflow(activities...)
	r.write(".lockstep/keys.pem", r.run("key"))
	r.commit()
	r.shell(`cp -R .lockstep "$OUTSIDE/base" && git switch -qc change`)
	return r
}

func (r repository) exportLatest() {
	r.t.Helper()
	r.run("export", "latest", "--out", recordFile)
}

// fixes runs a session whose one activity is to make the test pass.
func (r repository) fixes() *agent {
	r.t.Helper()
	a := r.serve().start("work", nil)
	r.write("source.txt", "two\n")
	return a.complete(nil)
}

// verdict verifies the record against the main branch, as CI would.
func (r repository) verdict(more ...string) (verify.Verdict, commandResult) {
	r.t.Helper()
	base := filepath.Join(r.outside, "base")
	got := r.runWithInput("", append([]string{"verify", "--json", "--home", filepath.Join(r.outside, "no home"), "-history", recordFile,
		"-key", base + "/keys.pem", "-config", base + "/config.yaml", "--workflow", "work"}, more...)...)
	if got.code == 2 {
		r.t.Fatal(got.stderr)
	}
	return decode[verify.Verdict](r.t, got.stdout), got
}

func failedFindings(verdict verify.Verdict) string {
	var names []string
	for _, finding := range verdict.Findings {
		if !finding.OK {
			names = append(names, finding.Name)
		}
	}
	return strings.Join(names, " ")
}

// wantFailing checks which findings fail, and that the exit code agrees. It returns all that was printed.
func (r repository) wantFailing(findings string, more ...string) string {
	r.t.Helper()
	verdict, got := r.verdict(more...)
	if failedFindings(verdict) != findings || got.code != min(len(findings), 1) {
		r.t.Errorf("want %q to fail, got exit %d\n%s", findings, got.code, got.stdout)
	}
	return got.stdout + got.stderr
}

func TestVerifyHoldsARecordToThisVeryTree(t *testing.T) {
	t.Parallel()
	r := newGatedRepository(t, checkedActivity)
	r.fixes()
	r.exportLatest()
	r.wantFailing("")
	wantText(t, r.wantFailing("model", "--workflow", "bugfix"), "ran the workflow work, not bugfix")
	r.wantFailing("tree", "--tree", "HEAD")
	r.commit()
	r.wantFailing("", "--tree", "HEAD")
	r.write("source.txt", "two\nthree\n")
	r.wantFailing("tree")
	r.wantFailing("", "--tree", "HEAD")
	r.commit()
	r.wantFailing("tree", "--tree", "HEAD")
	r.wantFailing("", "--tree", "HEAD~")
	r.wantExit(2, r.runWithInput("", "verify", "-history", recordFile, "-key", ".lockstep/keys.pem", "--workflow", "work", "--tree", "nowhere"), "nowhere")
	r.wantExit(1, r.runWithInput("", "verify", "-history", recordFile, "-key", ".lockstep/keys.pem", "--workflow", "work"),
		"FAIL  tree", "the config is this tree's own", "the model is this tree's own")
}

func TestVerifyFindsTheProjectFromASubfolder(t *testing.T) {
	t.Parallel()
	r := newGatedRepository(t, checkedActivity)
	r.fixes()
	r.exportLatest()
	wantText(t, r.shell("mkdir deep && cd deep && lockstep verify -history ../"+recordFile+" -key ../.lockstep/keys.pem --workflow work"),
		"Verified", "the model is this tree's own")
}

func TestNewRulesForGitAreNamedAndAPersonCanAcceptThem(t *testing.T) {
	t.Parallel()
	for file, edit := range map[string]string{
		".gitignore":     "echo out.bin > .gitignore && touch out.bin",
		".gitattributes": `echo '* text=auto' > .gitattributes && printf 'a\r\n' > dos.txt`,
	} {
		for _, accepted := range []bool{false, true} {
			r := newGatedRepository(t, "{id: prepare, do: Prepare.}", checkedActivity)
			a := r.serve().start("work", nil)
			r.shell(edit + " && echo two > source.txt")
			named := map[string]string{".gitignore": "A new rule makes git ignore out.bin", ".gitattributes": ".gitattributes changed"}[file]
			wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, named, "lockstep accept")
			if accepted {
				r.acceptEdits("latest")
			}
			a.complete(nil)
			r.exportLatest()
			r.commit()
			if accepted {
				r.wantFailing("", "--tree", "HEAD")
			} else {
				wantText(t, r.wantFailing("tree", "--tree", "HEAD"), "earlier rules")
			}
		}
	}
}

func TestVerifyFailsEachWayAroundTheWorkflow(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, failing string
		activities    []string
		run           func(repository)
	}{
		{"an unfinished session", "completed", []string{checkedActivity, finalActivity}, func(r repository) { r.fixes() }},
		{"a session that was ended", "completed", []string{checkedActivity, finalActivity}, func(r repository) { r.fixes().ok("end_session", args{"reason": "Enough."}) }},
		{"an easier model", "model", []string{checkedActivity, shipCheckpoint("")}, func(r repository) {
			r.workflow(checkedActivity)
			r.fixes()
		}},
		{"an easier config", "config", []string{checkedActivity}, func(r repository) { r.trustCommands(countedCommand("test", "true")).fixes() }},
		{"an easier config, put back", "config", []string{checkedActivity, "{id: again, do: Build., checks: [build]}"}, func(r repository) {
			a := r.trustCommands(countedCommand("test", "true")).fixes()
			r.shell("git restore " + configFile + " && lockstep trust --yes")
			a.complete(nil)
		}},
		{"no config", "config checks", []string{checkedActivity}, func(r repository) {
			r.shell("rm " + configFile + " && lockstep trust --yes")
			a := r.serve().start("work", nil)
			a.warned("CHECK_UNCONFIGURED", "next_activity", a.report(nil))
		}},
		{"another home's key", "signature", []string{checkedActivity}, func(r repository) {
			r.home += "2"
			r.run("trust", "--yes")
			r.fixes()
		}},
		{"an edit in a last activity that ends with an error", "tree", []string{checkedActivity, "{id: after, do: Go on., on_error: end}"}, func(r repository) {
			a := r.fixes()
			r.write("source.txt", "three")
			a.completionRefused("CHECK_FAILED").ok("next_activity", a.report(nil, args{"error": args{"code": "STUCK"}}))
		}},
		{"a check skipped with an error", "checks", []string{"{id: build, do: Build., checks: [build]}", "{id: fix, do: Fix., checks: [test], on_error: end}"}, func(r repository) {
			a := r.serve().start("work", nil).complete(nil)
			a.ok("next_activity", a.report(nil, args{"error": args{"code": "STUCK", "message": "I cannot."}}))
		}},
		{"a failure kept as a result", "checks", []string{"{id: fix, do: Fix., checks: [{name: test, result: passed}]}"}, func(r repository) {
			r.serve().start("work", nil).complete(nil)
		}},
		{"a failing test that is never made to pass", "checks", []string{"{id: show, do: Show., checks: [{name: test, expect: fail}], next: [{if: 'true', to: end}]}", checkedActivity}, func(r repository) {
			r.serve().start("work", nil).complete(nil)
		}},
		{"but not a failure that the workflow asks for", "", []string{"{id: show, do: Show., checks: [{name: test, expect: fail}]}"}, func(r repository) {
			r.serve().start("work", nil).complete(nil)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newGatedRepository(t, c.activities...)
			c.run(r)
			r.exportLatest()
			r.wantFailing(c.failing)
		})
	}
}

func TestVerifySaysWhoApprovedAndWhatAPersonDid(t *testing.T) {
	t.Parallel()
	r := newGatedRepository(t, "{id: build, do: Build., checks: [build]}", checkedActivity, shipCheckpoint("assurance: identified"))
	a := r.serve().start("work", nil).complete(nil)
	a.ok("yield_checkpoint", args{"message": "Two?", "options": []args{{"id": "two"}}})
	r.run("approve", "latest", "two", "--key", r.keyOf("peer"))
	r.write("source.txt", "two\n")
	r.acceptEdits("latest")
	a.ok("get_activity", nil)
	a.complete(nil)
	r.run("approve", "latest", "ship", "--key", r.keyOf("lead"))
	r.exportLatest()
	wantText(t, r.wantFailing("", "--approver", "lead", "--approver", "lead=ship"), "signed by peer", `"accept"`, "build passed; test passed")
	r.wantRuns("build", 2)                           // the second time as the session completed, since the tree had changed
	r.wantFailing("approvals", "--approver", "peer") // who answered only the agent's own question
	wantText(t, r.wantFailing("approvals", "--approver", "lead=hold"), "is ship, not hold")
}

func TestVerifyTakesACheckoutWithOtherLineEnds(t *testing.T) {
	t.Parallel()
	r := newGatedRepository(t, checkedActivity)
	r.fixes()
	r.exportLatest()
	for _, file := range []string{r.outside + "/base/config.yaml", r.outside + "/base/keys.pem", r.outside + "/base/workflows/work.yaml", recordFile} {
		r.edit(file, "\n", "\r\n")
	}
	r.wantFailing("")
}

func TestAnInputForgedWithAllThatFollowsFromItFailsOnlyTheSignature(t *testing.T) {
	t.Parallel()
	r := newGatedRepository(t, checkedActivity, shipCheckpoint("variable: verdict, next: [{if: verdict == 'ship', to: end}]"), finalActivity)
	r.fixes().answer("hold").complete(nil)
	honest := must(trace.ParseExport([]byte(r.run("export", "latest"))))
	// The rows that the other answer leads to are taken from a session that got it.
	r.fixes().answer("ship")
	other := must(trace.ParseExport([]byte(r.run("export", "latest"))))
	atAnswer := func(row trace.StoredRow) bool { return row.Type == "human.gate" }
	forged := *honest
	forged.Rows = nil
	forged.Head = trace.Head{}
	for _, row := range slices.Concat(honest.Rows[:slices.IndexFunc(honest.Rows, atAnswer)], other.Rows[slices.IndexFunc(other.Rows, atAnswer):]) {
		forged.Rows = append(forged.Rows, forged.Head.Append(row.Row, row.Time))
	}
	var text bytes.Buffer
	r.check(forged.Write(&text))
	r.write(recordFile, text.String())

	wantText(t, r.run("replay", "-history", recordFile), `"match": true`, `"chain": "intact"`, `"signature": "unchecked"`)
	r.wantExit(1, r.runWithInput("", "replay", "-history", recordFile, "-key", ".lockstep/keys.pem"), `"match": true`, `"signature": "invalid"`)
	r.wantFailing("signature")
	r.exportLatest()
	wantText(t, r.run("replay", "-history", recordFile, "-key", ".lockstep/keys.pem"), `"signature": "valid"`)
}

func TestTheDocumentedCIRecipeGatesAPullRequest(t *testing.T) {
	t.Parallel()
	r := newGatedRepository(t, checkedActivity)
	_, recipe, _ := strings.Cut(r.read(filepath.Join(root, "docs", "proof.md")), "```sh\n# CI")
	recipe, _, _ = strings.Cut(recipe, "```")
	inCI := func(want int, words ...string) {
		t.Helper()
		r.commit()
		clone := must(os.MkdirTemp(r.outside, "clone"))
		r.shell("git clone -q . '" + clone + "'")
		cmd := r.shellCommand("# CI" + recipe)
		cmd.Dir = clone
		cmd.Env = append(cmd.Env, "LOCKSTEP_HOME="+clone+".home", "TMPDIR="+r.outside, "BASE=origin/main", "WORKFLOW=work")
		out, _ := cmd.CombinedOutput()
		r.wantExit(want, commandResult{stdout: string(out), code: cmd.ProcessState.ExitCode()}, words...)
	}
	r.write("source.txt", "two\n")
	inCI(1, "No record")
	r.fixes()
	r.exportLatest()
	inCI(0, "Verified")
	r.write("late.txt", "")
	inCI(1, "FAIL  tree")
	r.workflow("{id: fix, do: Fix it., checks: [build]}")
	r.fixes()
	r.exportLatest()
	inCI(1, "FAIL  model")
}
