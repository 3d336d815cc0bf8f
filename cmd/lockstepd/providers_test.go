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
	hostedFormats = append(slices.Clip(mockmodel.Providers), mockmodel.Responses)
	everyFormat   = append(slices.Clip(hostedFormats), mockmodel.Ollama)
	done          = reply{Text: "Done."}
)

const defaultClerkSpec = "tools: [http]\nlimits: {turns: 6}"

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.2000s", part, text)
		}
	}
}

func (f *agentFixture) wantIncident(parts ...string) {
	f.Helper()
	view, _ := json.Marshal(f.waitUntilSettled())
	wantParts(f.T, string(view), append(parts, `"status":"incident"`)...)
}

func TestTransientErrorsAreRetriedUnderOneKey(t *testing.T) {
	forEach(t, hostedFormats, func(t *testing.T, format string) {
		f := newAgentFixture(t, format).setModelReplies(reply{Status: 429, RetryAfter: "1"}, reply{Status: 503}, reply{Text: "Half of this is lost.", Truncated: true}, done)
		asked := f.startDesk("bpmn", defaultClerkSpec).reaches("review", "Done.").wantModelRequests(4)
		if key := asked[0].IdempotencyKey; key == "" || slices.ContainsFunc(asked, func(r request) bool { return r.IdempotencyKey != key }) {
			t.Errorf("the attempts differ in their keys: %+v", asked)
		}
		if retries := f.record(trace.CommandRetried); len(retries) != 3 || retries[0].Attrs.Int("pause_ms") < 1000 || len(f.record(agent.TurnTaken)) != 1 {
			t.Errorf("the retries are %+v", retries)
		}
	})
}

func TestPermanentErrorsAndRefusalsReachTheBoundary(t *testing.T) {
	forEach(t, hostedFormats, func(t *testing.T, format string) {
		f := newAgentFixture(t, format)
		asked := 0
		for _, c := range []struct {
			reply    reply
			message  string
			attempts int
		}{
			{reply{Status: 429, QuotaExhausted: true, Text: "No credit."}, "AGENT_PROVIDER_ERROR: " + f.model.Provider + " answered 429: No credit.", 1},
			{reply{Status: 400, Text: "Too long for " + mockmodel.Key}, "answered 400: Too long for [redacted]", 1},
			{reply{Status: 500, Text: "Down."}, "answered 500: Down.", 4},
			{reply{Status: 503, NoRetry: true, Text: "Gone."}, "answered 503: Gone.", 1},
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
			f.setModelReplies(c.reply).startDesk("cmmn", defaultClerkSpec).reaches("escalate", c.message).wantModelRequests(asked)
		}
	})
}

const longReplySpec = "tools: [http]\nlimits: {turns: 6, reply: 64000}"

func TestALongAnthropicReplyIsStreamed(t *testing.T) {
	f := newAgentFixture(t, mockmodel.Anthropic)
	f.setModelReplies(reply{Status: 529, FailsInStream: true}, reply{Text: "Half of this is lost.", Truncated: true},
		calls("http_get", f.get("/orders/7")), reply{Text: "Done. The key is " + mockmodel.Key + "."})
	asked := f.startDesk("bpmn", longReplySpec).reaches("review", "Done. The key is [redacted].").wantModelRequests(4)
	f.wantLedger("GET /orders/7")
	if slices.ContainsFunc(asked, func(r request) bool { return !r.Stream }) {
		t.Errorf("not every request asked for a stream: %+v", asked)
	}
	f.setModelReplies(reply{Status: 400, FailsInStream: true, Text: "Not valid: " + mockmodel.Key})
	f.startDesk("cmmn", longReplySpec).reaches("escalate", "answered 400: Not valid: [redacted]").wantModelRequests(5)
	f.setModelReplies(done).startDesk("bpmn", defaultClerkSpec).reaches("review", "Done.")
	if f.wantModelRequests(6)[5].Stream {
		t.Error("a short reply was streamed, which a plain server may not support")
	}
}

func TestDialectsOfOpenAICompatibleServers(t *testing.T) {
	endingWith := func(reason, usage string) reply {
		return reply{Body: `{"choices": [{"finish_reason": "` + reason + `", "message": {"content": "Half."}}], "usage": {` + usage + `}}`}
	}
	f := newAgentFixture(t, mockmodel.OpenAI)
	f.setModelReplies(reply{Status: 429, Body: `{"error": {"message": "No credit.", "code": "project_spend_limit_exceeded"}}`})
	f.startDesk("cmmn", defaultClerkSpec).reaches("escalate", "answered 429: No credit.").wantModelRequests(1)
	f.setModelReplies(endingWith("model_length", "")).startDesk("cmmn", defaultClerkSpec).reaches("escalate", "context window").wantModelRequests(2)
	f.setModelReplies(endingWith("error", ""), done).startDesk("bpmn", defaultClerkSpec).reaches("review", "Done.").wantModelRequests(4)
	f.setModelReplies(endingWith("stop", `"prompt_tokens": 21, "completion_tokens": 2, "total_tokens": 83`)).startDesk("bpmn", defaultClerkSpec).reaches("review", "Half.")
	turn, _ := json.Marshal(f.record(agent.TurnTaken))
	wantParts(t, string(turn), `output_tokens":62`)
}

func TestAModelWhoseReplyIsMalformedIsAskedAgain(t *testing.T) {
	forEach(t, everyFormat, func(t *testing.T, format string) {
		f := newAgentFixture(t, format)
		half := calls("http_request", f.post())
		half.Stop = mockmodel.CutOff
		f.setModelReplies(half, calls("http_get", `{"url": "htt`), reply{}, calls("no.such tool", "{}"), calls("http_get", `{"link": 1}`), done)
		asked := f.startDesk("bpmn", defaultClerkSpec).reaches("review", "Done.").wantModelRequests(6)
		if asked[0].MaxTokens != 8192 || asked[1].MaxTokens != 16384 || asked[1].ModelTurns != 0 {
			t.Errorf("after a cut-off reply of %d tokens comes %+v", asked[0].MaxTokens, asked[1])
		}
		malformed := "INVALID_ARGUMENT"
		if format == mockmodel.Gemini {
			malformed = "could not be read"
		}
		for i, want := range []string{malformed, "was empty", "TOOL_NOT_ALLOWED", `no argument "link"`} {
			wantParts(t, strings.Join(asked[i+2].LatestInputs, "\n"), want)
		}
		f.wantLedger()
	})
}

func TestParallelCallsAndHugeResults(t *testing.T) {
	forEach(t, everyFormat, func(t *testing.T, format string) {
		f := newAgentFixture(t, format)
		f.setLedgerAnswer(func(r *http.Request) string {
			return map[string]string{"/big": strings.Repeat("é", 200_000), "/vast": strings.Repeat("x", 3<<20), "/leak": "It is " + mockmodel.Key}[r.URL.Path]
		})
		fetches := calls("http_get", f.get("/big"), "http_get", f.get("/vast"))
		wantResults := []string{"Ask for less at a time.", "Ask for less at a time."}
		if format != mockmodel.Ollama {
			fetches.Calls = append(fetches.Calls, mockmodel.Call{Name: "http_get", Arguments: f.get("/leak")})
			wantResults = append(wantResults, "It is [redacted]")
		}
		asked := f.setModelReplies(fetches, done).startDesk("bpmn", defaultClerkSpec).reaches("review", "Done.").wantModelInput(wantResults...).wantModelRequests(2)
		if size := len(asked[1].LatestInputs[0]); size > 33<<10 {
			t.Errorf("the model is sent %d bytes of a result", size)
		}
	})
}

func TestAnAnswerIsHeldToItsSchema(t *testing.T) {
	forEach(t, everyFormat, func(t *testing.T, format string) {
		f := newAgentFixture(t, format).setModelReplies(reply{Text: "Pay it."}, reply{Text: `{"pay": "yes"}`}, reply{Text: "Here:\n```json\n{\"pay\": true}\n```"})
		f.startDesk("bpmn", defaultClerkSpec, "output: {type: object, required: [pay], properties: {pay: {type: boolean}}}")
		asked := f.reaches("review", "true").wantModelInput(`want "boolean"`).wantModelRequests(3)
		wantParts(t, asked[0].System, "Settle the ticket.", `"required":["pay"]`)
		wantParts(t, asked[1].LatestInputs[0], "it is not JSON")
		if variables, _ := json.Marshal(f.answer("done", "").waitUntilSettled().Variables); !strings.Contains(string(variables), `"answer":{"pay":true}`) {
			t.Errorf("the variables are %s", variables)
		}
	})
}

func TestAServerThatCountsNoTokensStillHasABudget(t *testing.T) {
	f := newAgentFixture(t, mockmodel.Ollama)
	f.setModelReplies(calls("http_get", f.get("/"))).startDesk("bpmn", "tools: [http]", "limits: {turns: 50, tokens: 1000}").reaches("escalate", agent.TokenLimit)
}

func TestAnErrorInTheSetupIsAnIncidentThatAPersonFixes(t *testing.T) {
	f := newAgentFixture(t, mockmodel.Gemini).setModelReplies(done)
	keyed := f.env
	f.env = slices.DeleteFunc(slices.Clone(f.env), func(entry string) bool { return strings.HasPrefix(entry, "GEMINI_") })
	f.allow(f.ledger.Listener.Addr().String())
	f.startDesk("bpmn", defaultClerkSpec).wantIncident(f.model.Host, "not in network.allow")
	f.allow(f.model.Host)
	f.mustRun("resolve", f.index)
	f.wantIncident("GEMINI_API_KEY")
	f.wantModelRequests(0)
	f.kill()
	f.env = keyed
	f.serve().mustRun("resolve", f.index)
	f.reaches("review", "Done.")
}

func TestAWrongKeyIsNotQuoted(t *testing.T) {
	forEach(t, mockmodel.Providers, func(t *testing.T, format string) {
		f := newAgentFixture(t, format)
		f.env = append(f.env, f.model.KeyVariable+"=old-"+mockmodel.Key)
		f.startDesk("bpmn", defaultClerkSpec).reaches("escalate", "rejects the key")
	})
}

func TestARedirectIsNotFollowed(t *testing.T) {
	f := newAgentFixture(t, mockmodel.Anthropic)
	moved := httptest.NewServer(http.RedirectHandler(f.ledger.URL, http.StatusTemporaryRedirect))
	defer moved.Close()
	f.allow(moved.Listener.Addr().String())
	f.model.BaseURL = moved.URL
	f.startDesk("bpmn", defaultClerkSpec).reaches("escalate", "answered 307").wantLedger()
}

func TestAToolThatDoesNotExistIsFoundBeforeTheStart(t *testing.T) {
	f := newAgentFixture(t, mockmodel.OpenAI)
	f.clerk("tools: [http:gett]", "limits: {turns: 1}")
	result, err := f.serve().client.Call("start_session", args{"workflow_id": "desk-bpmn", "variables": args{"ledger": f.ledger.URL}})
	f.check(err)
	wantParts(t, result.Content[0].Text, "NOT_AVAILABLE", "Did you mean http:get")
}

func TestAProviderThatNeverAnswersIsGivenUpOn(t *testing.T) {
	f := newAgentFixture(t, mockmodel.OpenAI)
	f.hang()
	f.write(".lockstep/workflows/slow.yaml", `id: slow
activities:
  - {id: work, connector: "agent:run", with: {spec: clerk}, attempt_timeout: 1s}
`)
	f.clerk("limits: {turns: 1}")
	f.index = f.serve().call("start_session", args{"workflow_id": "slow"}).Session
	f.wantIncident("AGENT_PROVIDER_ERROR: openai did not answer within 1s")
	if retries := f.record(trace.CommandRetried); len(retries) != 3 {
		t.Errorf("the call was tried again %d times", len(retries))
	}
}

func TestACheckThatPrintsAKeyDoesNotRecordIt(t *testing.T) {
	f := newAgentFixture(t, mockmodel.Anthropic)
	f.write(".lockstep/config.yaml", "commands:\n  test: [printenv, ANTHROPIC_API_KEY]\n")
	f.mustRun("trust", "--yes")
	f.write(".lockstep/workflows/checked.yaml", "id: checked\nactivities:\n  - {id: work, do: Work., checks: [test]}\n")
	view := f.serve().call("start_session", args{"workflow_id": "checked"})
	f.index = view.Session
	f.call("next_activity", args{"activity_handle": view.Activities[0].Handle})
	f.waitUntilSettled()
	wantParts(t, string(f.mustRun("export", f.index)), "[redacted]")
}

func TestALocalServersRepliesAreBoundedThoughAKeyIsSet(t *testing.T) {
	f := newAgentFixture(t, mockmodel.Ollama).setModelReplies(done)
	f.env = append(f.env, "OPENAI_API_KEY="+mockmodel.Key)
	if bound := f.startDesk("bpmn", defaultClerkSpec).reaches("review", "Done.").wantModelRequests(1)[0].MaxTokens; bound != 8192 {
		t.Errorf("the reply is bounded at %d", bound)
	}
}

// The server in front names no content type, and the base URL ends in a version, as OpenAI's does.
func TestAKeyFromTheConfigReachesAPlainServer(t *testing.T) {
	forEach(t, mockmodel.Providers, func(t *testing.T, format string) {
		f := newAgentFixture(t, format).setModelReplies(done)
		plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer := httptest.NewRecorder()
			f.model.ServeHTTP(answer, r)
			_, _ = w.Write(answer.Body.Bytes())
		}))
		defer plain.Close()
		f.model.BaseURL = plain.URL + "/v1/"
		f.env = append(f.env, f.model.KeyVariable+"=", "OWN_KEY="+mockmodel.Key)
		header := map[string]string{mockmodel.OpenAI: "Authorization: 'Bearer ", mockmodel.Anthropic: "X-Api-Key: '", mockmodel.Gemini: "X-Goog-Api-Key: '"}[format]
		f.write(".lockstep/config.yaml", fmt.Sprintf("network: {allow: [%q], headers: {%[1]q: {%s${OWN_KEY}'}}}\n", plain.Listener.Addr(), header))
		f.mustRun("trust", "--yes")
		f.startDesk("bpmn", defaultClerkSpec).reaches("review", "Done.")
	})
}
