package server_test

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/server"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/workflows/engine"
)

// open and submit send what a browser does from a page of the console.
func (c testClient) open(path string, headers ...string) reply {
	c.Helper()
	return c.do(c.request(http.MethodGet, path, nil, append([]string{"Accept", "text/html"}, headers...)...))
}

func (c testClient) submit(path string, form url.Values, headers ...string) reply {
	c.Helper()
	usual := []string{"Accept", "text/html", "Content-Type", "application/x-www-form-urlencoded", "Origin", c.origin, "Sec-Fetch-Site", "same-origin"}
	return c.do(c.request(http.MethodPost, path, strings.NewReader(form.Encode()), append(usual, headers...)...))
}

// signIn submits the client's token, and returns a client that has only the resulting cookie.
func (c testClient) signIn() (testClient, reply) {
	c.Helper()
	got := c.anonymous().submit("/signin", url.Values{"token": {c.token}})
	return c.withCookieFrom(got), got
}

func (c testClient) withCookieFrom(got reply) testClient {
	c.token = ""
	c.cookie, _, _ = strings.Cut(got.header.Get("Set-Cookie"), ";")
	return c
}

var (
	tags      = regexp.MustCompile(`<[^>]*>`)
	olderLink = regexp.MustCompile(`href="([^"]*)" rel="next"`)
)

// text returns what a person reads on a page, with one space wherever there was markup.
func (r reply) text() reply {
	r.body = html.UnescapeString(strings.Join(strings.Fields(tags.ReplaceAllString(r.body, " ")), " "))
	return r
}

// findOnAllPages follows the links to older pages, and returns the first group of each match on any of them.
func (c testClient) findOnAllPages(path, pattern string) (found []string) {
	c.Helper()
	for {
		body := c.open(path).want(200).body
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(body, -1) {
			found = append(found, match[1])
		}
		older := olderLink.FindStringSubmatch(body)
		if older == nil {
			return found
		}
		path = html.UnescapeString(older[1])
	}
}

func (r *run) answerForm(option, comment string) url.Values {
	return url.Values{"checkpoint": {"confirm"}, "visit": {strconv.FormatInt(r.visit(), 10)}, "option": {option}, "comment": {comment}}
}

func summary(text string) engine.Attrs { return engine.Attrs{}.WithString("summary", text) }

func TestALinkSignsInOnceAndExpires(t *testing.T) {
	s := newTestServer(t)
	link := func() string { return "/signin?code=" + must(s.service.Auth().CreateLink(t.Context())) }
	fresh := link()
	stale := link()
	s.do(s.anonymous().request(http.MethodHead, fresh, nil)).want(401) // as a preview does, which must not use it up
	got := s.anonymous().open(fresh).want(303)
	if cookie := got.header.Get("Set-Cookie"); !strings.Contains(cookie, "HttpOnly") || !strings.Contains(cookie, "SameSite=Lax") {
		t.Errorf("the cookie is %q", cookie)
	}
	browser := s.anonymous().withCookieFrom(got)
	browser.api("GET /caller", nil).want(200, `"role":"admin"`)
	browser.open(fresh).want(303)
	s.anonymous().open(fresh).want(401, "That link has been used")

	s.clockOffset.Add(int64(auth.LinkLifetime + time.Second))
	s.anonymous().open(stale).want(401, "has expired")
	browser.open("/").want(200)
	s.clockOffset.Add(int64(auth.SignInLifetime))
	browser.open("/inbox").want(401, `name="next" value="/inbox"`)

	browser, _ = s.approver.signIn()
	browser.submit("/signout", nil).want(303)
	browser.open("/").want(401) // though it has kept the cookie
}

func TestASignInLeadsBackOnlyWithinTheConsole(t *testing.T) {
	s := newTestServer(t)
	for next, want := range map[string]string{"/inbox?cursor=1.a": "/inbox?cursor=1.a", "": "/", "https://page.test": "/", "//page.test": "/",
		`/\page.test`: "/", "/\t/page.test": "/", "javascript:x": "/"} {
		got := s.anonymous().submit("/signin", url.Values{"token": {" " + s.auditor.token + "\n"}, "next": {next}}).want(303)
		if got.header.Get("Location") != want {
			t.Errorf("%q leads to %q", next, got.header.Get("Location"))
		}
	}
}

func TestOtherSitesCanNeitherActNorRead(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.startAtCheckpoint("")
	browser, _ := s.admin.signIn()
	for name, headers := range map[string][]string{
		"another site":              {"Origin", "https://page.test", "Sec-Fetch-Site", "cross-site"},
		"another port of this host": {"Origin", "http://127.0.0.1:1", "Sec-Fetch-Site", "same-site"},
		"an older browser":          {"Origin", "https://page.test", "Sec-Fetch-Site", ""},
		"a sandboxed frame":         {"Origin", "null", "Sec-Fetch-Site", ""},
		"a name that was rebound":   {"Host", "page.test", "Origin", "http://page.test", "Sec-Fetch-Site", "same-origin"},
	} {
		t.Log(name)
		browser.submit(r.path("/answer"), r.answerForm("keep", ""), headers...).want(403)
		browser.submit("/signin", url.Values{"token": {s.admin.token}}, headers...).want(403)
		browser.api("POST "+r.path("/cancel"), nil, headers...).want(403)
		browser.api("GET "+r.path("/export"), nil, headers...).want(403)
		browser.open(r.path(""), append(headers, "Sec-Fetch-Dest", "iframe")...).want(403)
	}
	browser.open(r.path("/answer?option=keep&checkpoint=confirm&visit=" + fmt.Sprint(r.visit()))).want(404)
	r.refresh()
	if r.Status != session.AtCheckpoint {
		t.Errorf("the session is %s", r.Status)
	}
	browser.open(r.path(""), "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").want(200) // a link in a chat
}

func TestAnotherPortOfAnAllowedHostIsAnotherOrigin(t *testing.T) {
	s := newTestServerWith(t, server.HTTPOptions{Hosts: []string{"team.test", "ported.test:8080"}})
	form := url.Values{"token": {s.admin.token}}
	const behindProxy = "127.0.0.1:8700"
	// Over plain HTTP a browser sends no Sec-Fetch-Site, except to loopback.
	for _, c := range []struct {
		origin, host, fetchSite string
		want                    int
	}{
		{"http://team.test:8700", "team.test:8700", "", 303},
		{"http://team.test:3000", "team.test:8700", "", 403},
		{"http://team.test", "team.test:8700", "", 403},
		{"http://team.test:3000", "team.test", "", 403},
		{"http://ported.test:8080", "team.test:8700", "", 403},
		{"http://team.test", behindProxy, "", 303},
		{"http://team.test:3000", behindProxy, "", 403},
		{"http://ported.test:8080", behindProxy, "", 303},
		{"http://ported.test:8080", "ported.test", "", 303},
		{"http://ported.test", behindProxy, "", 403},
		{"https://team.test:8443", behindProxy, "same-origin", 303},
		{"https://page.test", behindProxy, "same-origin", 403},
	} {
		if got := s.anonymous().submit("/signin", form, "Origin", c.origin, "Host", c.host, "Sec-Fetch-Site", c.fetchSite); got.status != c.want {
			t.Errorf("%+v: status %d", c, got.status)
		}
	}
}

func TestAllTextIsEscapedUnderAStrictPolicy(t *testing.T) {
	const markup = "\"'></title></textarea></pre><evil onevil=1>`<evil>`"
	s := newTestServer(t)
	quoted := string(must(json.Marshal(markup)))
	admin, _ := s.as(auth.Admin, markup).signIn()
	admin.api("POST /models?name=m.yaml", strings.ReplaceAll(`{id: model, title: X, description: X, version: X, activities: [
  {id: write, name: X, do: X, steps: [X], outputs: {summary: string}},
  {id: confirm, name: X, ask: "{{summary}}", options: {keep: X}}, {id: last, name: X, do: X}]}`, "X", quoted)).want(201)
	admin.submit("/workflows/model/activate", url.Values{"version": {"1"}}).want(303)
	r := s.agent.start("model", markup)
	report := r.report(summary(markup))
	report.ActivityID = markup
	report.Condition = markup
	report.Steps[0].StepID = markup
	r.update(s.service.NextActivity(t.Context(), session.Request{Caller: r.caller, Session: r.Session, AgentID: markup}, report))
	question := admin.open(r.path(""))
	late := r.answerForm("keep", markup)
	admin.submit(r.path("/answer"), late).want(303)
	r.update(s.service.YieldCheckpoint(t.Context(), r.call(), markup, []engine.Option{{ID: markup, Label: markup}}, nil))

	pages := map[string]reply{"a question": question, "a late answer": admin.submit(r.path("/answer"), late),
		"resolved tokens": admin.submit("/trace", url.Values{"tokens": {strings.Join(r.tokens, "\n")}}),
		"bad tokens":      admin.submit("/trace", url.Values{"tokens": {markup}}),
		"signing in":      s.anonymous().submit("/signin", url.Values{"next": {"/" + strings.ReplaceAll(markup, " ", "")}})}
	for _, path := range []string{"/", "/?workflow=" + url.QueryEscape(markup), "/?status=" + url.QueryEscape(markup), "/inbox", "/workflows", "/workflows/model",
		"/workflows/" + url.PathEscape(markup), "/sessions/" + url.PathEscape(markup), r.path(""), r.path("?rows=all"), r.path("/report")} {
		pages[path] = admin.open(path)
	}
	for name, page := range pages {
		t.Log(name)
		page.want(page.status, "&lt;evil").without("<evil")
		policy := page.header.Get("Content-Security-Policy")
		if strings.HasSuffix(name, "/report") { // whose own policy names its style sheet
			policy = strings.Replace(policy, "style-src 'unsafe-inline'", "", 1)
			page.want(200, `http-equiv="Content-Security-Policy"`, "<svg")
		}
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.ContainsAny(policy, "*") ||
			strings.Contains(policy, "unsafe") || page.header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("its headers are %v", page.header)
		}
	}
}

func TestAnAnswerThatComesTooLateKeepsItsComment(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.startAtCheckpoint("")
	late := r.answerForm("keep", "A long\r\nthought")
	s.approver.submit(r.path("/answer"), r.answerForm("again", "Make it\r\nshorter")).want(303)
	r.refresh().complete(summary("Two edits."))
	s.approver.submit(r.path("/answer"), late).want(409, "NO_CHECKPOINT", "A long\nthought")
	if gates := r.rows(engine.HumanGate); len(gates) != 1 || gates[0].Attrs.String("comment") != "Make it\nshorter" {
		t.Errorf("the answers are %v", gates)
	}
}

func TestAWorkflowsPageSummarizesItsSessions(t *testing.T) {
	s := newTestServer(t)
	for _, minutes := range []time.Duration{10, 20, 60} {
		r := s.agent.start("review", "")
		report := r.report(summary("One edit."))
		s.clockOffset.Add(int64(minutes * time.Minute))
		if minutes > 10 {
			report.Steps = nil
		}
		r.update(s.service.NextActivity(t.Context(), r.call(), report))
		s.clockOffset.Add(int64(15 * time.Minute))
		if minutes < 60 {
			s.approver.submit(r.path("/answer"), r.answerForm("keep", "")).want(303)
		}
	}
	page := s.auditor.open("/workflows/review").text().want(200, "Latest sessions 3 Open 1 Completed 2 Warned or refused 2 Median length 30 min")
	for _, row := range []string{`Write it 3 2 STEP_MISSING – 20 min \d+ s 75%`, `Confirm it 3 – – 15 min \d+ s 25%`} {
		if !regexp.MustCompile(row).MatchString(page.body) {
			t.Errorf("%s is missing from: %s", row, page.body)
		}
	}
}

func TestAnEndedCaseIsOfferedToAnAdminUntilItIsClosed(t *testing.T) {
	s := newTestServer(t)
	offers := []string{"Reactivate this case", "Close this case"}
	process := s.agent.start("review", "")
	s.admin.submit(process.path("/cancel"), nil).want(303)
	s.admin.open(process.path("")).want(200).without(append(offers, "live.js")...)

	r := endedCase(s, "")
	s.auditor.open(r.path("")).want(200, "live.js").without(offers...)
	s.admin.open(r.path("")).want(200, offers...)
	s.admin.submit(r.path("/reactivate"), url.Values{"variables": {"{ready"}}).want(400, "INVALID_ARGUMENT", "{ready")
	s.admin.submit(r.path("/reactivate"), url.Values{"variables": {`{"ready": true}`}}).want(303)
	s.admin.open(r.path("")).text().want(200, "The case was reactivated", "Variables ready true").without(offers...)

	s.clockOffset.Add(int64(10 * time.Minute))
	s.admin.submit(r.path("/cancel"), nil).want(303)
	s.clockOffset.Add(int64(72 * time.Hour)) // which is no part of how long it took
	s.admin.submit(r.path("/close"), nil).want(303)
	s.admin.open(r.path("")).want(200, "was closed permanently", "<dd>10 min").without(append(offers, "live.js")...)
	s.admin.submit(r.path("/reactivate"), nil).want(409, "the case is closed")
}

func TestLongListsAndRecordsArePagedCompletely(t *testing.T) {
	s := newTestServer(t)
	var started, numbers []string
	for range 60 {
		started = append(started, s.agent.startAtCheckpoint("").Session)
	}
	wantSame(t, "the sessions", s.auditor.findOnAllPages("/?workflow=review", `class="strong" href="/sessions/(\w+)"`), started)
	wantSame(t, "the inbox", s.approver.findOnAllPages("/inbox", `action="/sessions/(\w+)/answer"`), started)

	r := s.agent.start("loop", "").growTo(250)
	for _, row := range r.rows() {
		numbers = append(numbers, fmt.Sprint(row.Seq))
	}
	wantSame(t, "the rows", s.auditor.findOnAllPages(r.path("?rows=all"), ` row (\d+)<`), numbers)
	if completions := s.auditor.findOnAllPages(r.path(""), `(was completed)`); len(completions) != len(r.rows(engine.CommandResult)) {
		t.Errorf("the story has %d completions", len(completions))
	}
}

// growTo repeats the workflow "loop" until the record has at least that many rows.
func (r *run) growTo(rows int64) *run {
	for n := int64(0); must(r.service.As(r.caller).History(r.Context(), r.Session, rows, 1)).Head.Seq < rows; n++ {
		r.complete(engine.Attrs{}.WithString("note", fmt.Sprint("Round ", n)))
	}
	return r
}

func TestACachedPageEqualsAFreshOne(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.start("loop", "")
	for _, rows := range []int64{30, 90, 130, 400} {
		s.auditor.open(r.growTo(rows).path("")).want(200)
	}
	s.clockOffset.Add(int64(48 * time.Hour))
	watched := s.auditor.open(r.growTo(420).path("")).want(200, s.options.Now().Format(">Monday 2 January 2006<")).body
	s.serve(server.HTTPOptions{})
	if fresh := s.auditor.open(r.path("")).body; fresh != watched {
		t.Errorf("watched:\n%s\nfresh:\n%s", watched, fresh)
	}
}

func TestALongRecordsPageComesBeforeItsReplay(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.start("loop", "").growTo(600)
	first := s.auditor.open(r.path("")).want(200, `href="`+r.path("?whole=yes")+`"`, "live.js")
	first.text().want(200, "Replay Pending", "Variables note Round").without("Matches", "match", "was completed", "Calls 0")
	s.auditor.open(r.path("?whole=yes")).text().want(200, "Replay Matches", "was completed").without("Pending")
	s.auditor.open(r.path("")).text().want(200, "Replay Matches", "was completed")

	s.serve(server.HTTPOptions{})
	s.do(s.auditor.request("GET", r.path(""), nil, "Lockstep-Update", "1")).text().want(200, "Replay Matches")

	// Not even the first page shows a record that does not verify.
	r.tamper("Round 1")
	s.serve(server.HTTPOptions{})
	s.auditor.open(r.path("")).want(500, "This record was changed")
}

func TestASessionsPageFollowsDamageAndRepair(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.startAtCheckpoint("")
	s.approver.submit(r.path("/answer"), r.answerForm("again", "Once more")).want(303)
	s.auditor.open(r.path("")).text().want(200, "was answered: again", "Replay Matches")
	r.tamper("Once more")
	s.auditor.open(r.path("")).want(500, "This record was changed", "lockstep repair "+r.Session)
	s.auditor.open("/").want(200, "damaged")
	s.auditor.open("/workflows/review").want(200)
	must(s.service.Storage().Repair(t.Context(), r.Session))
	s.auditor.open(r.path("")).text().want(200, "ran repair", "Waits for an answer", "Replay Matches").without("was answered")
}

func TestTheFormAcceptsTraceTokensAsPeoplePasteThem(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.start("loop", "").growTo(12)
	resolve := func(typed string) reply { return s.auditor.submit("/trace", url.Values{"tokens": {typed}}).text() }
	for _, typed := range []string{strings.Join(r.tokens, "\r\n"), string(must(json.MarshalIndent(r.tokens, "", " "))), "\ufeff " + strings.Join(r.tokens, ", ")} {
		resolve(typed).want(200, "session "+r.Session, "start_session", "next_activity").without("TRACE_GAP")
	}
	resolve(r.tokens[0]+" "+r.tokens[2]).want(200, "TRACE_GAP")
	resolve(r.tokens[0][:len(r.tokens[0])-4]).want(400, "BAD_TOKEN", r.tokens[0][:20])
	resolve("[]").want(400, "no token here")
}
