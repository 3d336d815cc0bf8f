package mockmodel

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// Each server accepts a valid second turn, and rejects each corruption of it: a text and its replacement.
func TestAServerRejectsWhatItsProviderWould(t *testing.T) {
	const schema = `{"type":"object","properties":{}}`
	const anthropicHead = `{"model":"m","max_tokens":9,"tools":[{"name":"look","input_schema":` + schema + `}],"messages":[{"role":"user","content":[{"type":"text","text":"Hi"}]}`
	first, err := anthropic{}.read(post("/v1/messages", ""), []byte(anthropicHead+"]}"))
	if err != nil {
		t.Fatal(err)
	}
	signatures := first.signatures
	thinking := `{"type":"thinking","thinking":"Let me see <what> is \"next\"…","signature":"` + signatures.conversation + `"},`
	reasoning := `{"type":"reasoning","id":"rs_0","summary":[],"encrypted_content":"` + sign("rs_0") + `"},`
	id := anthropicCallID(signatures.setup)
	for _, c := range []struct {
		format      format
		path, body  string
		corruptions [][2]string
	}{
		{anthropic{}, "/v1/messages", anthropicHead + `,{"role":"assistant","content":[` + thinking + `{"type":"tool_use","id":"` + id + `","name":"look","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"` + id + `","content":[{"type":"text","text":"seen"}]}]}]}`,
			[][2]string{{thinking, ""}, {"Let me", "Let us"}, {`"Hi"`, `"Ho"`}, {`"look","input_schema"`, `"peek","input_schema"`}, {`"max_tokens":9,`, ""},
				{`"tool_use_id":"`, `"tool_use_id":"x`}, {`"seen"`, `""`}, {`"model"`, `"temperature":1,"model"`}, {`"input":{}`, `"input":"{}"`},
				{`{"type":"tool_result"`, `{"type":"text","text":"first"},{"type":"tool_result"`}}},
		{openAI{}, "/v1/chat/completions", `{"model":"m","max_completion_tokens":9,"tools":[{"type":"function","function":{"name":"look","parameters":` + schema + `}}],` +
			`"messages":[{"role":"user","content":"Hi"},{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"look","arguments":"{}"}}]},` +
			`{"role":"tool","tool_call_id":"a","content":"seen"}]}`,
			[][2]string{{"max_completion_tokens", "max_tokens"}, {`"look","parameters"`, `"http:get","parameters"`}, {`"tool_call_id":"a"`, `"tool_call_id":"b"`},
				{`,{"role":"tool","tool_call_id":"a","content":"seen"}`, ""}, {`"arguments":"{}"`, `"arguments":{}`}, {`,"properties":{}`, ""},
				{`"properties":{}`, `"properties":{"a":true}`}, {`"properties":{}`, `"properties":{"a":{"type":"array"}}`}, {`"look","arguments"`, `"a.b","arguments"`}}},
		{responses{}, responsesPath, `{"model":"m","max_output_tokens":16,"store":false,"tools":[{"type":"function","name":"look","strict":false,"parameters":` + schema + `}],` +
			`"input":[{"role":"user","content":[{"type":"input_text","text":"Hi"}]},` + reasoning +
			`{"type":"function_call","id":"fc_0","call_id":"a","name":"look","arguments":"{}"},{"type":"function_call_output","call_id":"a","output":"seen"}]}`,
			[][2]string{{reasoning, ""}, {sign("rs_0"), ""}, {sign("rs_0"), "x"}, {`"summary":[],`, ""}, {"max_output_tokens", "max_tokens"}, {":16", ":15"},
				{`"strict":false`, `"strict":true`}, {"input_text", "output_text"}, {`"a","output"`, `"b","output"`}, {`"arguments":"{}"`, `"arguments":{}`},
				{`,{"type":"function_call_output","call_id":"a","output":"seen"}`, ""}}},
		{gemini{}, "/v1beta/models/m:generateContent", `{"tools":[{"functionDeclarations":[{"name":"look","parametersJsonSchema":` + schema + `}]}],` +
			`"contents":[{"role":"user","parts":[{"text":"Hi"}]},{"role":"model","parts":[{"functionCall":{"name":"look"},"thoughtSignature":"` + sign(0) + `"}]},` +
			`{"role":"user","parts":[{"functionResponse":{"name":"look","response":{"output":"seen"}}}]}]}`,
			[][2]string{{sign(0), ""}, {`"role":"model"`, `"role":"assistant"`}, {`{"text":"Hi"}`, "{}"}, {`"look","response"`, `"peek","response"`},
				{`{"output":"seen"}`, `"seen"`}, {`"look","parametersJsonSchema"`, `"1ook","parametersJsonSchema"`}, {`"}]},{"role":"user"`, `"},{"functionCall":{"name":"look"}}]},{"role":"user"`}}},
	} {
		status := func(body string, withKey bool) int {
			recorder := httptest.NewRecorder()
			request := post(c.path, body)
			if !withKey {
				request.Header = http.Header{}
			}
			server := &Server{format: c.format, script: InOrder(Reply{Text: "Done."}), reject: func(string, ...any) {}}
			server.ServeHTTP(recorder, request)
			return recorder.Code
		}
		valid := status(c.body, true)
		keyless := status(c.body, false)
		if valid != http.StatusOK || keyless == http.StatusOK {
			t.Errorf("%s: a valid request gives %d, and %d with no key", c.path, valid, keyless)
		}
		for _, corruption := range c.corruptions {
			if got := status(strings.Replace(c.body, corruption[0], corruption[1], 1), true); got != http.StatusBadRequest {
				t.Errorf("%s: %s in place of %s gives %d", c.path, corruption[1], corruption[0], got)
			}
		}
	}
}

func post(path, body string) *http.Request {
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Anthropic-Version": {"2026-10-21"},
		"X-Api-Key": {Key}, "X-Goog-Api-Key": {Key}, "Authorization": {"Bearer " + Key}}
	return request
}
