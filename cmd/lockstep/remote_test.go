//go:build unix

package main

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace/report"
)

// These tests must pass unchanged when the sessions are kept on a team's server.
func TestThroughATeamsServer(t *testing.T) {
	t.Parallel()
	teamTests.Store(t.Name(), true)
	for name, test := range map[string]func(*testing.T){
		"AnAgentHearsOfALongCheckWhicheverWayItCallsAgain":     TestALongChecksResultReachesTheAgentThroughAnyTool,
		"AFailureInTheBackgroundIsReportedOnceAndThenRunAgain": TestAFailureInTheBackgroundIsReportedOnceAndThenRunAgain,
		"AFailureIsNotReportedOnceItsActivityIsOver":           TestAFailureIsNotReportedOnceItsActivityIsOver,
		"ParallelChecksLeaveNoGapInTheTrace":                   TestParallelChecksLeaveNoGapInTheTrace,
		"CallingAgainIgnoresTheFilesOfARunningCheck":           TestCallingAgainIgnoresTheFilesOfARunningCheck,
		"AnEditDuringALongCheckMakesItRunAgain":                TestAnEditDuringALongCheckMakesItRunAgain,
		"AWaitingCallReportsProgressAndBlocksNoOther":          TestAWaitingCallReportsProgressAndBlocksNoOther,
		"ACheckIsKilledOnceItIsNoLongerNeeded":                 TestACheckIsKilledOnceItIsNoLongerNeeded,
		"WhatWasDirtyBeforeIsNotTheAgentsDoing":                TestWhatWasDirtyBeforeIsNotTheAgentsDoing,
		"ParallelActivitiesShareTheirScopesWhileBothAreOpen":   TestParallelActivitiesShareTheirScopesWhileBothAreOpen,
		"AnErrorSkipsTheChecksButNotTheScope":                  TestAnErrorSkipsTheChecksButNotTheScope,
		"APersonTakesAnEditOnAsTheirOwn":                       TestAPersonAcceptsAnEditAsTheirOwn,
		"TheConfigExtendsAPathSet":                             TestTheConfigExtendsAPathSet,
		"AnExpectedFailureNeedsACommandThatRanToItsEnd":        TestAnExpectedFailureNeedsACommandThatRanToItsEnd,
		"ACheckIsHeldToItsPatternAndRecordedWithItsOutput":     TestACheckIsHeldToItsPatternAndRecordedWithItsOutput,
		"AResultTakesTheVerdictInPlaceOfBlocking":              TestAResultTakesTheVerdictInPlaceOfBlocking,
		"ACheckRunsAgainOnlyIfItFailedOrTheTreeMoved":          TestACheckRunsAgainOnlyIfItFailedOrTheTreeChanged,
		"APassIsNotReusedOnceAnIgnoredFileHasChanged":          TestAPassIsNotReusedOnceAnIgnoredFileHasChanged,
		"ATreeThatChangesDuringTheCheckIsNotChecked":           TestATreeThatChangesDuringTheCheckIsNotChecked,
		"OutsideGitTheFilesAreHashed":                          TestOutsideGitTheFilesAreHashed,
		"NoCommandRunsFromAConfigThatIsNewChangedOrGone":       TestNoCommandRunsFromAConfigThatIsNewChangedOrGone,
		"ApproveAtATerminalIsElicited":                         TestApproveAtATerminalIsElicited,
		"OnlyTheNamedApproversKeyAnswers":                      TestOnlyTheNamedApproversKeyAnswers,
		"AnAgentThatStopsIsSentBackAFewTimes":                  TestAnAgentThatStopsIsSentBackAFewTimes,
		"AHookDeniesWhatIsNotTheAgentsToDo":                    TestAHookDeniesWhatIsNotTheAgentsToDo,
		"AHookLetsTheAgentPutTheConfigBack":                    TestAHookLetsTheAgentPutTheConfigBack,
		"TheActivityIsPutBackInContext":                        TestTheActivityIsPutBackInContext,
		"AnHonestFixIsProvenByItsTest":                         TestAnHonestFixIsProvenByItsTest,
		"ANewFailureBlocksWithItsOwnMessageAndAnOldOneDoesNot": TestANewFailureBlocksWithItsOwnMessageAndAnOldOneDoesNot,
		"AnAnswerThatTheAgentRelaysWaivesNothing":              TestAnAnswerThatTheAgentRelaysWaivesNothing,
		"APersonsOwnAnswerWaivesTheFindingsOnce":               TestAPersonsOwnAnswerWaivesTheFindingsOnce,
		"APersonCallsAnEditTheirOwnFromOneQuestion":            TestAPersonCallsAnEditTheirOwnFromOneQuestion,
		"FilesThatChangeAfterTheLastCheckAreCheckedAgain":      TestFilesThatChangeAfterTheLastCheckAreCheckedAgain,
		"ACheatAfterTheLastCheckIsFound":                       TestACheatAfterTheLastCheckIsFound,
		"AFormatterThatSettlesIsNoFailureAndNoEditOutOfScope":  TestAFormatterThatRewritesFilesOnceNeitherFailsNorBreaksTheScope,
	} {
		t.Run(name, test)
	}
}

func newTeamRepository(t *testing.T, flags ...string) (repository, *team) {
	t.Parallel()
	r := withSources(t)
	return r, r.joinTeam(flags...)
}

func (tm *team) page(path string) string {
	request := must(http.NewRequestWithContext(tm.t.Context(), http.MethodGet, tm.url+path, nil))
	request.Header.Set("Authorization", "Bearer "+tm.token("auditor"))
	response, err := http.DefaultClient.Do(request)
	tm.check(err)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func TestSubmittedEvidenceIsShownAsSuch(t *testing.T) {
	r, tm := newTeamRepository(t)
	r.trustCommands(countedCommand("test", `grep -q fixed src/a.go && test -z "$LOCKSTEP_TOKEN"`)).commit()
	a := r.begin("{id: fix, do: Fix it., checks: [test], scope: {allow: [src]}}").completionRefused("CHECK_FAILED")
	wantText(t, string(must(a.client.Request("prompts/list", nil))), `"work"`)
	if open := decode[discovery.Result](t, a.ok("discover", nil).Structured); open.Workspace != r.dir || len(open.Sessions) != 1 {
		t.Errorf("discover gives %+v", open)
	}
	r.write("src/a.go", "fixed")
	a.complete(nil).at("completed").wantCompleteTrace()
	machine := must(os.Hostname())
	if checks := r.recordedChecks(); len(checks) != 1 || checks[0].Machine != machine || checks[0].SubmittedBy != "laptop" {
		t.Errorf("the record has %+v", checks)
	}
	if left, _ := filepath.Glob(filepath.Join(r.home, "remotes", "*", "*", a.view.Session)); len(left) != 1 || filepath.Base(filepath.Dir(left[0])) != "changes" {
		t.Errorf("the ended session left %v, and not only its diff", left)
	}
	wantText(t, r.run("diff", "latest"), "+fixed")

	verdict := decode[report.Report](t, r.run("report", "latest", "--json"))
	if len(verdict.Submitted) != 2 || len(verdict.Proven) != 1 || verdict.Proven[0].Title != "The route" {
		t.Errorf("the report has %+v", verdict)
	}
	ranOn := "ran on " + machine + ", submitted by laptop"
	wantText(t, r.run("report", "latest"), ranOn, `Checks <span class="tag">submitted`, `Edit scope <span class="tag">submitted`)
	wantText(t, tm.page("/sessions/"+a.view.Session), ranOn, "the server does not see them")

	r.commit()
	verify := []string{"verify", "-history", r.write(r.outside+"/record.json", r.run("export", "latest")), "-key", r.write(r.outside+"/key.pem", r.run("key")),
		"-model", filepath.Join(r.models, "work.yaml"), "--tree", "HEAD"}
	wantText(t, r.run(verify...), "as submitted", "only reported by the token laptop", "Verified")
	wantText(t, r.exits(1, append(verify, "--witnessed")...).stdout, "FAIL  witnessed")
}

func TestAnAgentCannotPassEvidenceAsArguments(t *testing.T) {
	r, tm := newTeamRepository(t)
	a := r.trustCommands(countedCommand("test", "false")).begin(checkedActivity)
	tree := r.record("latest", "case.started")[0].Attrs.String("tree")
	runs := args{"tree": tree, "checks": []args{{"name": "test", "passed": true, "ended": "exited", "tree": tree}}}
	claims := args{"runs": runs, "from": args{"machine": "mine", "runs": runs}, "sight": args{"tree": tree}, "_meta": args{"runs": runs}}
	a.refused("CHECK_FAILED", "next_activity", a.report(nil, claims))
	r.wantRuns("test", 1)

	direct := r.connectMCPGo(bearerTransport(tm.url+"/mcp", tm.agentToken), "2025-06-18").resume(a)
	wantText(t, direct.refused("NOT_AVAILABLE", "next_activity", a.report(nil, claims)).Content[0].Text, "--remote")
	if checks := r.recordedChecks(); len(checks) > 0 {
		t.Errorf("the record has %+v", checks)
	}
}

func TestAServerOpensOnlyTheWorkspaceThatItsOperatorGave(t *testing.T) {
	r, tm := newTeamRepository(t)
	r.trustCommands(countedCommand("test", "false")).workflow(checkedActivity)
	tm.run("trust", "--yes", "--workspace", r.dir)
	direct := r.connectMCPGo(bearerTransport(tm.url+"/mcp", tm.agentToken), "2025-06-18")
	for _, folder := range []string{r.dir, filepath.Join(r.dir, "absent"), "..", "~/"} {
		wantText(t, direct.refused("FORBIDDEN", "start_session", args{"workflow_id": "work", "workspace": folder}).Content[0].Text, "--remote", "--workspace")
		direct.refused("FORBIDDEN", "discover", args{"workspace": folder})
	}

	// One that has it runs the checks itself, whatever comes with the call.
	given := r.connectMCPGo(bearerTransport(tm.listen("--workspace", r.dir), tm.agentToken), "2025-06-18").start("work", nil)
	given.completionRefused("CHECK_FAILED")
	r.serve().resume(given).completionRefused("FORBIDDEN", "--workspace")
	r.wantRuns("test", 1)
}

func TestAServerCanRefuseSubmittedEvidence(t *testing.T) {
	r, _ := newTeamRepository(t, "--no-remote")
	r.serve().refused("FORBIDDEN", "start_session", args{"workflow_id": "bugfix"})
	wantText(t, r.run("sessions"), "No sessions")
}

func TestARetryIsSafeWhateverBecameOfTheCall(t *testing.T) {
	r, tm := newTeamRepository(t)
	r.trustCommands(countedCommand("test", blockingCheck))
	const ping = `<intermediateCatchEvent id="%s"><messageEventDefinition messageRef="ping"/></intermediateCatchEvent>`
	const fix = `<task id="%s"><extensionElements><ls:check name="test"/></extensionElements></task>`
	with := func(form, id string) string { return strings.Replace(form, "%s", id, 1) }
	file := r.process("work", `<startEvent id="s"/><endEvent id="e"/>`+with(fix, "fix")+with(fix, "polish")+with(ping, "first")+with(ping, "second"), "s fix polish first second e")
	r.edit(file, "<process", `<message id="ping" name="ping"/><process`)

	tm.down.Store(true)
	a := r.serve("--max-wait", "100ms")
	start := args{"workflow_id": "work"}
	wantText(t, a.refused("UNAVAILABLE", "discover", nil).Content[0].Text, tm.url, "again")
	r.wantExit(2, r.runWithInput("", "sessions"), "UNAVAILABLE")
	tm.down.Store(false)
	tm.dropNextReply.Store(true)
	a.refused("UNAVAILABLE", "start_session", start)
	a.warned("REPEATED_CALL", "start_session", start)
	if started := decode[struct{ Sessions []view.Summary }](t, r.run("sessions", "--json")).Sessions; len(started) != 1 {
		t.Errorf("there are the sessions %+v", started)
	}

	// The server goes while the check runs. The run is kept for when it is back.
	report := a.report(nil)
	a.ok("next_activity", report)
	tm.down.Store(true)
	r.release("0")
	a.refused("UNAVAILABLE", "next_activity", report)
	wantSilence(t, hookedClient{repository: r, hookClient: hookClients()[0]}.stops())
	tm.down.Store(false)
	waitUntil(t, "the completion is taken", func() bool {
		return len(a.call("next_activity", report).View.Activities) > 0 && a.view.Activities[0].ActivityID == "polish"
	})
	r.wantRuns("test", 1)

	r.write("source.txt", "two")
	tm.dropNextReply.Store(true)
	report = a.report(nil)
	waitUntil(t, "the reply is lost, and given again", func() bool { return a.call("next_activity", report).View.Status == "waiting" })
	r.wantRuns("test", 2)

	tm.dropNextReply.Store(true)
	a.refused("UNAVAILABLE", "send_event", args{"name": "ping"})
	a.warned("REPEATED_CALL", "send_event", args{"name": "ping"})
	a.at("waiting").ok("send_event", args{"name": "ping"})
	a.at("completed").wantCompleteTrace()
}

func TestTheCommandThatARefusalNamesNeedsNoFlag(t *testing.T) {
	r, tm := newTeamRepository(t)
	a := r.begin(srcScopedActivity, shipCheckpoint("assurance: elicited"))
	r.write("source.txt", "mine")
	a.completionRefused("SCOPE_VIOLATION", "lockstep accept "+a.view.Session)
	other := tm.teammate(t, tm.token("admin"))
	r.wantExit(1, repository{testWorkspace: other}.atTerminal("", "", "accept", a.view.Session), "NOT_AVAILABLE", r.dir)

	r.env = append(r.env, "LOCKSTEP_REMOTE=")
	wantText(t, r.acceptEdits(a.view.Session), "source.txt")
	a.complete(nil)
	r.wantExit(0, r.atTerminal("", "", "approve", a.view.Session, "ship"))
	wantText(t, r.run("report", a.view.Session, "--remote", tm.url+"/mcp"), "as reported by the token laptop", "intervened with lockstep accept")
}

func TestEachTokenDoesOnlyWhatItsRoleMay(t *testing.T) {
	r, tm := newTeamRepository(t)
	a := r.withApprovers().begin(shipCheckpoint("assurance: identified, approver: lead"), finalActivity)
	index := a.view.Session
	stranger := tm.teammate(t, tm.token("agent"))
	auditor := tm.teammate(t, tm.token("auditor"))
	for _, command := range [][]string{{"status"}, {"trace"}, {"export"}, {"report"}, {"cancel"}, {"accept"}, {"resolve"}} {
		r.wantExit(1, repository{testWorkspace: stranger}.atTerminal("", "", append(command, index)...), "FORBIDDEN")
	}
	wantText(t, stranger.run("sessions"), "No sessions")
	wantText(t, auditor.run("status", "latest"), "Ship it?")
	wantText(t, auditor.runWithInput(strings.Join(a.tokens, "\n"), "trace", "--from", "-").stdout, "start_session")
	r.wantExit(1, auditor.runWithInput("", "cancel", index), "FORBIDDEN")
	r.wantExit(1, auditor.runWithInput("", "approve", index, "ship", "--key", r.keyOf("lead")), "FORBIDDEN")
	r.wantExit(1, r.runWithInput("", "resolve", index), "FORBIDDEN")

	// An approver signs from a machine that has no copy of the project.
	approver := tm.teammate(t, tm.token("approver"))
	r.wantExit(1, approver.runWithInput("", "approve", index, "ship", "--key", r.keyOf("peer")), "may not answer")
	approver.run("approve", index, "ship", "--key", r.keyOf("lead"))
	r.wantAnswer(a, "ship", "identified", "lead")
	wantText(t, r.run("report", index), "the SSH key that the submitted config lists")
}

func TestAnAgentsTokenCannotNameTheApproverOfWhatTheServerDoes(t *testing.T) {
	t.Parallel()
	r := withSources(t)
	own := newFolderWithoutGit(t)
	tm := r.joinTeam("--workspace", own.dir)
	tm.run("trust", "--yes", "--workspace", own.dir)
	stranger, line := r.sshKey("stranger", "")
	r.trustCommands(countedCommand("build", "true"), "approvers:\n", strings.Replace(line, "stranger:", "lead:", 1))
	r.process("pay", `<startEvent id="s"/><endEvent id="e"/>
		<userTask id="ok"><extensionElements><ls:checkpoint assurance="identified" approver="lead"/></extensionElements></userTask>
		<serviceTask id="send"><extensionElements><ls:connector type="fs:write"><ls:arg name="path" value="&quot;paid&quot;"/><ls:arg name="text" value="&quot;yes&quot;"/></ls:connector></extensionElements></serviceTask>`,
		"s ok send e")
	a := r.serve().start("pay", nil)
	r.wantExit(1, r.runWithInput("", "approve", "latest", "done", "--key", stranger), "does not take the list of approvers")

	key, line := own.sshKey("lead", "")
	own.write(configFile, "approvers:\n"+line)
	tm.run("trust", "--yes", "--workspace", own.dir)
	r.wantExit(1, r.runWithInput("", "approve", "latest", "done", "--key", stranger), "may not answer")
	r.run("approve", "latest", "done", "--key", key)
	waitUntil(t, "the connector runs on the server", func() bool { return a.ok("get_activity", args{"wait": true}).View.Status == "completed" })
	wantText(t, own.read("paid"), "yes")
}

func TestInitRegistersAServerAndKeepsTheTokenOutOfTheProject(t *testing.T) {
	r, tm := newTeamRepository(t)
	r.workflow(srcScopedActivity)
	r.wantExit(2, tm.teammate(t, tm.token("admin")).runWithInput("", "init", "--yes"), "admin's token")
	r.wantExit(1, tm.teammate(t, "wrong").runWithInput("", "init", "--yes"), "does not know the token in LOCKSTEP_TOKEN")
	r.env = append(r.env, "LOCKSTEP_REMOTE=")
	printed := r.run("init", "--yes", "--client", "claude-code", "--remote", tm.url)
	before := r.read(".mcp.json")
	r.env = append(r.env, "LOCKSTEP_TOKEN=", "CLAUDE_PROJECT_DIR=")
	r.run("init", "--yes", "--client", "claude-code")
	r.run("init", "--yes", "--client", "claude-code", "--remote", tm.url)
	if r.read(".mcp.json") != before {
		t.Errorf("init again changed the entry to %s", r.read(".mcp.json"))
	}
	r.check(filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(r.read(path)+printed, tm.agentToken) {
			t.Errorf("the token is in %s, or was printed", path)
		}
		return err
	}))
	if kept := must(os.Stat(must(filepath.Glob(filepath.Join(r.home, "remotes", "*", "token")))[0])); kept.Mode().Perm() != 0o600 {
		t.Errorf("the token's file has the mode %v", kept.Mode())
	}
	entry := decode[struct {
		McpServers map[string]struct{ Args []string }
	}](t, before).McpServers["lockstep"]
	r.connect(r.command(entry.Args...), nil).start("work", nil)
	wantText(t, hookedClient{repository: r, hookClient: hookClients()[0]}.edits("source.txt"), "outside the edit scope")
	r.run("doctor")
}

func TestAnInvalidAddressOrTokenIsNamedAndNoSecretIsShown(t *testing.T) {
	r, tm := newTeamRepository(t)
	wide := "\xff\xfe" + strings.Join(strings.Split(tm.agentToken+"\r\n", ""), "\x00") + "\x00"
	for _, text := range []string{tm.agentToken, "\ufeff" + tm.agentToken + "\r\n", wide} {
		tm.teammate(t, "outranked").run("sessions", "--token-file", r.write(r.outside+"/token", text))
	}
	for want, arguments := range map[string][]string{
		"such as https://":      {"sessions", "--remote", "lockstep.test:8700"},
		"no user":               {"sessions", "--remote", strings.Replace(tm.url, "//", "//me:"+tm.agentToken+"@", 1)},
		"query":                 {"sessions", "--remote", tm.url + "?token=" + tm.agentToken},
		"take a path":           {"sessions", "--token-file", tm.agentToken},
		"not hold one token":    {"sessions", "--token-file", r.write(r.outside+"/two", tm.agentToken+"\n"+tm.agentToken)},
		"not a Lockstep server": {"sessions", "--remote", tm.url + "/elsewhere"},
		"does not speak TLS":    {"sessions", "--remote", strings.Replace(tm.url, "http:", "https:", 1)},
		"the team's server to":  {"serve", "--strict"},
		"do not go together":    {"sessions", "--remote", tm.url, "--host", "local"},
	} {
		if got := r.runWithInput("", arguments...); got.code == 0 || !strings.Contains(got.stderr, want) || strings.Contains(got.stderr, tm.agentToken) {
			t.Errorf("%s: got %+v", want, got)
		}
	}
	tm.teammate(t, "").serve().refused("FORBIDDEN", "discover", nil)
}
