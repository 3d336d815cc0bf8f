package mockmodel

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// streamed returns the data of the events with which the server answers, joined by the field that carries each delta.
func streamed(t *testing.T, format format, path, body string, reply Reply) (joined map[string]string, last string) {
	t.Helper()
	recorder := httptest.NewRecorder()
	server := &Server{format: format, script: InOrder(reply), reject: t.Errorf}
	server.ServeHTTP(recorder, post(path, body))
	if recorder.Code != http.StatusOK || recorder.Header().Get("Content-Type") != "text/event-stream" {
		t.Fatalf("%s: status %d, headers %v", path, recorder.Code, recorder.Header())
	}
	joined = map[string]string{}
	var collect func(path string, value any)
	collect = func(path string, value any) {
		joined[path] += asString(value)
		for name, field := range asObject(value) {
			collect(path+"."+name, field)
		}
		for _, item := range asObjects(value) {
			collect(path, item)
		}
	}
	for line := range strings.Lines(recorder.Body.String()) {
		data, isData := strings.CutPrefix(line, "data: ")
		if isData {
			fields := decodeObject(data)
			collect(asString(fields["type"]), fields)
			last = data
		}
	}
	return joined, last
}

func TestAStreamCarriesTheWholeReplyOrEndsInItsError(t *testing.T) {
	const arguments = `{"at":"é"}`
	for _, c := range []struct {
		format     format
		path, body string
		want       map[string]string
		end        string
	}{
		{anthropic{}, "/v1/messages", `{"model":"m","max_tokens":9,"stream":true,"messages":[{"role":"user","content":[{"type":"text","text":"Hi"}]}]}`,
			map[string]string{"content_block_delta.delta.text": "Déjà vu.", "content_block_delta.delta.partial_json": arguments, "message_delta.delta.stop_reason": "tool_use"}, "message_stop"},
		{openAI{}, "/v1/chat/completions", `{"model":"m","stream":true,"messages":[{"role":"user","content":"Hi"}]}`,
			map[string]string{".choices.delta.content": "Déjà vu.", ".choices.delta.tool_calls.function.arguments": arguments, ".choices.finish_reason": "tool_calls"}, "[DONE]"},
		{openAI{}, responsesPath, `{"model":"m","stream":true,"input":"Hi"}`,
			map[string]string{"response.output_text.delta.delta": "Déjà vu.", "response.function_call_arguments.delta.delta": arguments}, "response.completed"},
		{gemini{}, "/v1beta/models/m:streamGenerateContent?alt=sse", `{"contents":[{"role":"user","parts":[{"text":"Hi"}]}]}`,
			map[string]string{".candidates.content.parts.text": "Let me see.Déjà vu.", ".candidates.content.parts.functionCall.args.at": "é", ".candidates.finishReason": "STOP"}, "STOP"},
	} {
		joined, last := streamed(t, c.format, c.path, c.body, Reply{Text: "Déjà vu.", Calls: []Call{{Name: "look", Arguments: arguments}}})
		for field, want := range c.want {
			if joined[field] != want {
				t.Errorf("%s: %s is %q, want %q", c.path, field, joined[field], want)
			}
		}
		if !strings.Contains(last, c.end) {
			t.Errorf("%s ends in %s", c.path, last)
		}
		_, last = streamed(t, c.format, c.path, c.body, Reply{Status: http.StatusServiceUnavailable, Text: "Overloaded", FailsInStream: true})
		if !strings.Contains(last, `"message":"Overloaded"`) {
			t.Errorf("%s fails with %s", c.path, last)
		}
	}
}
