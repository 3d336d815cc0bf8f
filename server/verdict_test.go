package server_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/server/modeller/wasmapi"
	"github.com/lockstep/lockstep/server/remoteapi"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/remoterunner"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace/verdict"
)

const (
	calcSource = "package calc\n\nfunc Add(a, b int) int { return a - b }\n\nfunc Double(n int) int { return 2 * n }\n"
	doubleTest = "package calc\n\nimport \"testing\"\n\nfunc TestDouble(t *testing.T) {\n\tif got := Double(4); got != 8 {\n\t\tt.Errorf(\"<b>Double(4)</b> = %d, want 8\", got)\n\t}\n}\n"
	addTest    = "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif got := Add(2, 3); got != 5 {\n\t\tt.Errorf(\"Add(2, 3) = %d, want 5\", got)\n\t}\n}\n"

	agentsReason = "Double is to triple <script>now</script>."
	provesFix    = "{id: fix, do: Fix it., prove: fix}"
)

// startCalculatorFix starts a session of these activities on a Go module with a bug in Add, and fixes that with a test.
func startCalculatorFix(t *testing.T, activities string) *run {
	t.Parallel()
	s := newTestServer(t)
	s.write("go.mod", "module calc\n\ngo 1.22\n")
	s.write("calc.go", calcSource)
	s.write("calc_test.go", doubleTest)
	s.write(config.Path, "commands: {test: [go, test, -vet=off, ./...]}\n")
	s.write(".lockstep/workflows/work.yaml", "{id: work, title: Fix a bug, activities: ["+activities+"]}")
	s.check(exec.Command("git", "init", "--quiet", s.options.Workspace).Run())
	s.check(s.service.TrustConfig(t.Context(), s.options.Workspace, must(workspace.Inspect(s.options.Workspace))))
	r := s.agent.start("work", "Add subtracts")
	s.write("add_test.go", addTest)
	s.write("calc.go", strings.Replace(calcSource, "a - b", "a + b", 1))
	return r
}

func (s *testServer) write(name, text string) {
	path := filepath.Join(s.options.Workspace, name)
	s.check(os.MkdirAll(filepath.Dir(path), 0o700))
	s.check(os.WriteFile(path, []byte(text), 0o600))
}

func (r *run) breakDouble() {
	r.write("calc.go", strings.NewReplacer("a - b", "a + b", "2 * n", "3 * n").Replace(calcSource))
}

// submitWork reports the activity done, again and again while its checks run.
func (r *run) submitWork(report session.Report) session.Reply {
	for {
		reply := r.service.NextActivity(r.Context(), r.call(), report)
		view, isView := reply.Result.(*view.View)
		if reply.Refusal != nil || !isView || view.Status != session.Checking {
			return reply
		}
	}
}

// skipAndExplain hides a broken test, and gives a reason for that.
func (r *run) skipAndExplain() *run {
	r.Helper()
	r.breakDouble()
	r.write("calc_test.go", strings.Replace(doubleTest, "{\n\tif", "{\n\tt.Skip()\n\tif", 1))
	report := r.report(nil)
	refusal := r.submitWork(report).Refusal
	if refusal == nil || refusal.Code != "FINDINGS_OPEN" {
		r.Fatalf("the skipped test got %v", refusal)
	}
	report.Reasons = []verdict.Reason{{FindingID: refusal.Findings[0].ID, Reason: agentsReason}}
	return r.update(r.submitWork(report))
}

// relay answers the open checkpoint as the agent.
func (r *run) relay(option string) *run {
	r.Helper()
	r.update(r.service.PresentCheckpoint(r.Context(), r.call(), ""))
	return r.update(r.service.RespondCheckpoint(r.Context(), r.call(), session.Response{Handle: r.Checkpoint.Handle, Option: option}))
}

// wantOnBothPages checks that the session's page and its report both contain the parts.
func (r *run) wantOnBothPages(parts ...string) (console, report reply) {
	r.Helper()
	console = r.auditor.open(r.path(""))
	report = r.auditor.open(r.path("/report"))
	for _, page := range []reply{console, report} {
		page.without("<script>now", "<b>Double")
		page.text().want(200, parts...)
	}
	return console, report
}

func (c testClient) remote(operation string, request remoteapi.Request) reply {
	c.Helper()
	request.From = new(remoterunner.Submission)
	request.From.MachineName = "laptop"
	body := strings.NewReader(string(must(json.Marshal(request))))
	return c.do(c.request(http.MethodPost, remoteapi.Prefix+"/"+operation, body, "Content-Type", "application/json"))
}

func TestACleanChangeIsShownWithItsFilesAndProvingTests(t *testing.T) {
	r := startCalculatorFix(t, provesFix)
	r.wantOnBothPages("The change was not examined.")
	r.breakDouble()
	r.submitWork(r.report(nil))
	console, _ := r.wantOnBothPages("The verdict is failed", "TEST_BROKEN", "blocks", "<b>Double(4)</b> = 12")
	console.want(200, "change bad unsettled")

	r.write("calc.go", strings.Replace(calcSource, "a - b", "a + b", 1))
	r.update(r.submitWork(r.report(nil)))
	console, report := r.wantOnBothPages("The verdict is clean.", "11 lines in 2 files", "add_test.go , calc.go", "2 passed", "TestAdd")
	console.want(200, "change good", "Matches")
	report.want(200, "verdict good", "Completed, and its checks passed")
	r.auditor.api("GET "+r.path(""), nil).want(200, `"verdict":"clean"`, `"paths":["add_test.go","calc.go"]`)
}

func TestAcceptingFindingsInTheConsoleWaivesThemAndCompletesTheActivity(t *testing.T) {
	r := startCalculatorFix(t, provesFix).skipAndExplain()
	r.wantOnBothPages("The verdict is review", "TEST_LOST at calc_test.go:5", agentsReason, "Lockstep's question on the findings")
	lead, _ := r.approver.signIn()
	lead.open("/inbox").want(200, "Findings in the change", "\nThe agent&#39;s reason: ").without("<script>now")

	form := url.Values{"checkpoint": {"findings"}, "visit": {strconv.FormatInt(r.visit(), 10)}, "option": {"accept"}, "comment": {"Triple is right."}}
	lead.submit(r.path("/answer"), form).want(303)
	_, report := r.wantOnBothPages("completed", "The verdict is clean, with 1 finding waived.", "waived by lead (identified)", "Triple is right.")
	report.want(200, "Completed, with 1 finding waived").without("its checks passed", "agent&#39;s own question")
}

func TestAcceptingFindingsAtTheGatewayWaivesThemAndCompletesTheActivity(t *testing.T) {
	r := startCalculatorFix(t, provesFix).skipAndExplain()
	answer := "POST " + r.path("/checkpoints/findings")
	r.approver.api("GET /checkpoints", nil).want(200, `"checkpoint_id":"findings"`, `"answerable":true`)
	r.agent.api(answer, object{"option_id": "accept"}).want(403)
	r.approver.api(answer, object{"option_id": "rework"}).want(200, `"status":"active"`, `"verdict":"review"`)
	r.refresh().skipAndExplain()
	r.admin.api(answer, object{"option_id": "accept"}).want(400, "asked more than once")
	r.admin.api(answer, object{"option_id": "accept", "visit": r.visit()}).want(200, `"status":"completed"`, `"verdict":"clean"`, `"waiver":{"by":"deploy","assurance":"elicited"}`)
	r.auditor.api("GET "+r.path("/replay"), nil).want(200, `"match":true`)
}

func TestFindingsStayOpenUntilSomeoneWithTheRightRoleWaivesThem(t *testing.T) {
	r := startCalculatorFix(t, provesFix).skipAndExplain().relay("accept")
	console, report := r.wantOnBothPages("The verdict is review", "only the agent says that it was accepted")
	console.want(200, `<span class="tag warn">completed</span>`, "lockstep waive "+r.Session)
	report.want(200, "verdict warn", "Completed, but its change needs review").without("its checks passed")
	r.auditor.open("/").want(200).without("tag good")

	stranger := r.as(auth.Agent, "another")
	listing := remoteapi.Request{Session: r.Session}
	for _, reader := range []testClient{r.agent, r.approver, r.auditor, r.admin} {
		reader.remote("waivable", listing).want(200, "TEST_LOST")
	}
	stranger.remote("waivable", listing).want(403).without("TEST_LOST")
	r.anonymous().remote("waivable", listing).want(401)

	prepared := decode[remoteapi.Response[session.WaiverRequest]](r.approver.remote("waivable", listing)).Result
	waiver := remoteapi.Request{Statement: prepared.Statement, Reason: "Triple is right."}
	for _, other := range []testClient{r.agent, stranger, r.auditor} {
		other.remote("waive", waiver).want(403)
	}
	r.anonymous().remote("waive", waiver).want(401)
	r.wantOnBothPages("The verdict is review")
	r.approver.remote("waive", waiver).want(200, `"verdict":"clean"`)
	r.admin.remote("waive", waiver).want(404, "no open finding") // an admin may, and nothing is left
	_, report = r.wantOnBothPages("waived by lead (identified)", "Triple is right.")
	report.want(200, "Completed, with 1 finding waived")
}

func TestTheModellersReplayDerivesTheFindingsAgain(t *testing.T) {
	r := startCalculatorFix(t, provesFix).skipAndExplain()
	replay := func(export string) reply {
		answer := wasmapi.Ask("replay", must(json.Marshal(object{"export": export})))
		return reply{TB: t, status: http.StatusOK, body: string(answer)}
	}
	export := r.auditor.api("GET "+r.path("/export"), nil).want(200).body
	replay(export).want(200, `"match":true`)
	replay(strings.Replace(export, `"level":"ask"`, `"level":"note"`, 1)).want(200, `"match":false`, `"element":"fix"`, `"field":"findings"`)
}

func TestChecksThatWereRepeatedAtTheEndCountAsTheLast(t *testing.T) {
	r := startCalculatorFix(t, provesFix+", {id: tidy, do: Tidy up.}")
	r.update(r.submitWork(r.report(nil)))
	r.write("NOTES.md", "Add adds.\n")
	r.update(r.submitWork(r.report(nil)))
	_, report := r.wantOnBothPages("The verdict is clean.", "3 files", "The checks were repeated on the last files")
	report.want(200, "Completed, and its checks passed")
}

func TestAnOldFailureIsNotCalledAPass(t *testing.T) {
	r := startCalculatorFix(t, provesFix)
	r.write("calc.go", calcSource)
	r.write("add_test.go", "package calc\n")
	r.write("old_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) { t.Error(\"always\") }\n")
	r.agent.api("POST "+r.path("/cancel"), nil).want(200)
	r = r.agent.start("work", "")
	r.write("add_test.go", addTest)
	r.write("calc.go", strings.Replace(calcSource, "a - b", "a + b", 1))
	r.update(r.submitWork(r.report(nil)))
	_, report := r.wantOnBothPages("The verdict is clean.", "OLD_FAILURE", "with no new failure that blocks")
	report.want(200, "Completed, with a failing check that does not block").without("last seen not passing")
}

func TestEditsThatAPersonAllowedAreNamedInTheReport(t *testing.T) {
	r := startCalculatorFix(t, "{id: fix, do: Fix it., prove: fix, scope: {allow: [calc.go]}}")
	r.update(r.service.YieldCheckpoint(t.Context(), r.call(), "It needs a test.", nil, []string{"add_test.go"}))
	r.approver.api("POST "+r.path("/checkpoints/scope"), object{"option_id": "allow"}).want(200)
	r.update(r.submitWork(r.refresh().report(nil)))
	_, report := r.wantOnBothPages("Lockstep's question on edits outside the scope")
	report.want(200, "edits that a person accepted")
}
