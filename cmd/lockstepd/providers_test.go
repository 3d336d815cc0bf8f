package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/mockmodel"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/agent"
)

var (
	everyFormat = append(slices.Clip(mockmodel.Providers), mockmodel.Ollama)
	done        = reply{Text: "Done."}
)

const usualClerk = "tools: [http]\nlimits: {turns: 6}"

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.2000s", part, text)
		}
	}
}

func (o *office) stalls(parts ...string) {
	o.Helper()
	view, _ := json.Marshal(o.settled())
	wantParts(o.T, string(view), append(parts, `"status":"incident"`)...)
}

func TestPassingFaultsAreRetriedUnderOneKey(t *testing.T) {
	forEach(t, mockmodel.Providers, func(t *testing.T, format string) {
		o := newOffice(t, format).says(reply{Status: 429, RetryAfter: "1"}, reply{Status: 503}, reply{Text: "Half of this is lost.", Torn: true}, done)
		asked := o.desk("bpmn", usualClerk).reaches("review", "Done.").asked(4)
		if key := asked[0].IdempotencyKey; key == "" || slices.ContainsFunc(asked, func(r request) bool { return r.IdempotencyKey != key }) {
			t.Errorf("the attempts differ in their keys: %+v", asked)
		}
		if retries := o.record(trace.CommandRetried); len(retries) != 3 || retries[0].Attrs.Int("pause_ms") < 1000 || len(o.record(agent.TurnTaken)) != 1 {
			t.Errorf("the retries are %+v", retries)
		}
	})
}

func TestLastingFaultsAndRefusalsReachTheBoundary(t *testing.T) {
	forEach(t, mockmodel.Providers, func(t *testing.T, format string) {
		o := newOffice(t, format)
		asked := 0
		for _, c := range []struct {
			reply    reply
			message  string
			attempts int
		}{
			{reply{Status: 429, Exhausted: true, Text: "No credit."}, "AGENT_PROVIDER_ERROR: " + format + " answered 429: No credit.", 1},
			{reply{Status: 400, Text: "Too long for " + mockmodel.Key}, "answered 400: Too long for [redacted]", 1},
			{reply{Status: 500, Text: "Down."}, "answered 500: Down.", 4},
			{reply{Status: 503, Final: true, Text: "Gone."}, "answered 503: Gone.", 1},
			{reply{TooLong: true}, "AGENT_CUT_OFF: The conversation has filled the model's context window", 1},
			{reply{Status: 400, Text: "input length and `max_tokens` exceed context limit: 199759 + 8192 > 200000"}, "AGENT_CUT_OFF", 1},
			{reply{Status: 400, Body: `{"error": "prompt too long; exceeded max context length by 512 tokens"}`}, "AGENT_CUT_OFF", 1},
			{reply{Status: 404, Body: `{"error": "No such model."}`}, "No such model.", 1},
			{reply{Stop: mockmodel.Refusal, Text: "Not that."}, "AGENT_REFUSED: The model refused: Not that.", 1},
			{reply{Stop: mockmodel.Filtered}, agent.Declined, 1},
			{reply{Stop: mockmodel.CutOff, Text: "On and on"}, "AGENT_CUT_OFF: A reply was cut off at 16384 tokens", 2},
			{reply{Text: strings.Repeat("x", 5<<20)}, "larger than 4 MiB", 1},
		} {
			asked += c.attempts
			o.says(c.reply).desk("cmmn", usualClerk).reaches("escalate", c.message).asked(asked)
		}
	})
}

func TestWhatCompatibleServersSayInTheirOwnWays(t *testing.T) {
	ends := func(reason, usage string) reply {
		return reply{Body: `{"choices": [{"finish_reason": "` + reason + `", "message": {"content": "Half."}}], "usage": {` + usage + `}}`}
	}
	o := newOffice(t, mockmodel.OpenAI)
	o.says(reply{Status: 429, Body: `{"error": {"message": "No credit.", "code": "project_spend_limit_exceeded"}}`})
	o.desk("cmmn", usualClerk).reaches("escalate", "answered 429: No credit.").asked(1)
	o.says(ends("model_length", "")).desk("cmmn", usualClerk).reaches("escalate", "context window").asked(2)
	o.says(ends("error", ""), done).desk("bpmn", usualClerk).reaches("review", "Done.").asked(4)
	o.says(ends("stop", `"prompt_tokens": 21, "completion_tokens": 2, "total_tokens": 83`)).desk("bpmn", usualClerk).reaches("review", "Half.")
	turn, _ := json.Marshal(o.record(agent.TurnTaken))
	wantParts(t, string(turn), `output_tokens":62`)
}

func TestAModelThatStumblesIsAskedAgain(t *testing.T) {
	forEach(t, everyFormat, func(t *testing.T, format string) {
		o := newOffice(t, format)
		half := calls("http_request", o.post())
		half.Stop = mockmodel.CutOff
		o.says(half, calls("http_get", `{"url": "htt`), reply{}, calls("no.such tool", "{}"), calls("http_get", `{"link": 1}`), done)
		asked := o.desk("bpmn", usualClerk).reaches("review", "Done.").asked(6)
		if asked[0].MaxTokens != 8192 || asked[1].MaxTokens != 16384 || asked[1].Said != 0 {
			t.Errorf("after a cut-off reply of %d tokens comes %+v", asked[0].MaxTokens, asked[1])
		}
		malformed := "INVALID_ARGUMENT"
		if format == mockmodel.Gemini {
			malformed = "could not be read"
		}
		for i, want := range []string{malformed, "was empty", "TOOL_NOT_ALLOWED", `no argument "link"`} {
			wantParts(t, strings.Join(asked[i+2].Told, "\n"), want)
		}
		o.wantLedger()
	})
}

func TestParallelCallsAndHugeResults(t *testing.T) {
	forEach(t, everyFormat, func(t *testing.T, format string) {
		o := newOffice(t, format)
		o.ledgerAnswers(func(r *http.Request) string {
			return map[string]string{"/big": strings.Repeat("é", 200_000), "/vast": strings.Repeat("x", 3<<20), "/leak": "It is " + mockmodel.Key}[r.URL.Path]
		})
		fetches := calls("http_get", o.get("/big"), "http_get", o.get("/vast"))
		told := []string{"Ask for less at a time.", "Ask for less at a time."}
		if format != mockmodel.Ollama {
			fetches.Calls = append(fetches.Calls, mockmodel.Call{Name: "http_get", Arguments: o.get("/leak")})
			told = append(told, "It is [redacted]")
		}
		asked := o.says(fetches, done).desk("bpmn", usualClerk).reaches("review", "Done.").told(told...).asked(2)
		if size := len(asked[1].Told[0]); size > 33<<10 {
			t.Errorf("the model is sent %d bytes of a result", size)
		}
	})
}

func TestAnAnswerIsHeldToItsSchema(t *testing.T) {
	forEach(t, everyFormat, func(t *testing.T, format string) {
		o := newOffice(t, format).says(reply{Text: "Pay it."}, reply{Text: `{"pay": "yes"}`}, reply{Text: "Here:\n```json\n{\"pay\": true}\n```"})
		o.desk("bpmn", usualClerk, "output: {type: object, required: [pay], properties: {pay: {type: boolean}}}")
		asked := o.reaches("review", "true").told(`want "boolean"`).asked(3)
		wantParts(t, asked[0].System, "Settle the ticket.", `"required":["pay"]`)
		wantParts(t, asked[1].Told[0], "it is not JSON")
		if variables, _ := json.Marshal(o.answer("done", "").settled().Variables); !strings.Contains(string(variables), `"answer":{"pay":true}`) {
			t.Errorf("the variables are %s", variables)
		}
	})
}

func TestAServerThatCountsNoTokensStillHasABudget(t *testing.T) {
	o := newOffice(t, mockmodel.Ollama)
	o.says(calls("http_get", o.get("/"))).desk("bpmn", "tools: [http]", "limits: {turns: 50, tokens: 1000}").reaches("escalate", agent.TokenLimit)
}

func TestAFaultInTheSetupIsAnIncidentThatAPersonMends(t *testing.T) {
	o := newOffice(t, mockmodel.Gemini).says(done)
	keyed := o.env
	o.env = slices.DeleteFunc(slices.Clone(o.env), func(entry string) bool { return strings.HasPrefix(entry, "GEMINI_") })
	o.allow(o.ledger.Listener.Addr().String())
	o.desk("bpmn", usualClerk).stalls(o.model.Host, "not in network.allow")
	o.allow(o.model.Host)
	o.succeeds("resolve", o.index)
	o.stalls("GEMINI_API_KEY")
	o.asked(0)
	o.kill()
	o.env = keyed
	o.serve().succeeds("resolve", o.index)
	o.reaches("review", "Done.")
}

func TestAWrongKeyIsNotQuoted(t *testing.T) {
	forEach(t, mockmodel.Providers, func(t *testing.T, format string) {
		o := newOffice(t, format)
		o.env = append(o.env, o.model.KeyVariable+"=old-"+mockmodel.Key)
		o.desk("bpmn", usualClerk).reaches("escalate", "does not take the key")
	})
}

func TestARedirectIsNotFollowed(t *testing.T) {
	o := newOffice(t, mockmodel.Anthropic)
	moved := httptest.NewServer(http.RedirectHandler(o.ledger.URL, http.StatusTemporaryRedirect))
	defer moved.Close()
	o.allow(moved.Listener.Addr().String())
	o.model.BaseURL = moved.URL
	o.desk("bpmn", usualClerk).reaches("escalate", "answered 307").wantLedger()
}

func TestAToolThatDoesNotExistIsFoundBeforeTheStart(t *testing.T) {
	o := newOffice(t, mockmodel.OpenAI)
	o.clerk("tools: [http:gett]", "limits: {turns: 1}")
	result, err := o.serve().client.Call("start_session", args{"workflow_id": "desk-bpmn", "variables": args{"ledger": o.ledger.URL}})
	o.check(err)
	wantParts(t, result.Content[0].Text, "NOT_AVAILABLE", "Did you mean http:get")
}

func TestAProviderThatNeverAnswersIsGivenUpOn(t *testing.T) {
	o := newOffice(t, mockmodel.OpenAI)
	o.hang()
	o.write(".lockstep/workflows/slow.yaml", `id: slow
activities:
  - {id: work, connector: "agent:run", with: {spec: clerk}, attempt_timeout: 1s}
`)
	o.clerk("limits: {turns: 1}")
	o.index = o.serve().call("start_session", args{"workflow_id": "slow"}).Session
	o.stalls("AGENT_PROVIDER_ERROR: openai did not answer within 1s")
	if retries := o.record(trace.CommandRetried); len(retries) != 3 {
		t.Errorf("the call was tried again %d times", len(retries))
	}
}

func TestACheckThatPrintsAKeyDoesNotRecordIt(t *testing.T) {
	o := newOffice(t, mockmodel.Anthropic)
	o.write(".lockstep/config.yaml", "commands:\n  test: [printenv, ANTHROPIC_API_KEY]\n")
	o.succeeds("trust", "--yes")
	o.write(".lockstep/workflows/checked.yaml", "id: checked\nactivities:\n  - {id: work, do: Work., checks: [test]}\n")
	view := o.serve().call("start_session", args{"workflow_id": "checked"})
	o.index = view.Session
	o.call("next_activity", args{"activity_handle": view.Activities[0].Handle})
	o.settled()
	wantParts(t, string(o.succeeds("export", o.index)), "[redacted]")
}

func TestALocalServersRepliesAreBoundedThoughAKeyIsSet(t *testing.T) {
	o := newOffice(t, mockmodel.Ollama).says(done)
	o.env = append(o.env, "OPENAI_API_KEY="+mockmodel.Key)
	if bound := o.desk("bpmn", usualClerk).reaches("review", "Done.").asked(1)[0].MaxTokens; bound != 8192 {
		t.Errorf("the reply is bounded at %d", bound)
	}
}

// The server in front names no content type, and the base URL ends in a version, as OpenAI's does.
func TestAKeyFromTheConfigReachesAPlainServer(t *testing.T) {
	forEach(t, mockmodel.Providers, func(t *testing.T, format string) {
		o := newOffice(t, format).says(done)
		plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer := httptest.NewRecorder()
			o.model.ServeHTTP(answer, r)
			_, _ = w.Write(answer.Body.Bytes())
		}))
		defer plain.Close()
		o.model.BaseURL = plain.URL + "/v1/"
		o.env = append(o.env, o.model.KeyVariable+"=", "OWN_KEY="+mockmodel.Key)
		header := map[string]string{mockmodel.OpenAI: "Authorization: 'Bearer ", mockmodel.Anthropic: "X-Api-Key: '", mockmodel.Gemini: "X-Goog-Api-Key: '"}[format]
		o.write(".lockstep/config.yaml", fmt.Sprintf("network: {allow: [%q], headers: {%[1]q: {%s${OWN_KEY}'}}}\n", plain.Listener.Addr(), header))
		o.succeeds("trust", "--yes")
		o.desk("bpmn", usualClerk).reaches("review", "Done.")
	})
}
