package openai

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/mockmodel"
	"github.com/lockstep/lockstep/session/model"
)

// inProcess hands every request to a handler, whatever its host, so that no test reaches the network.
type inProcess struct {
	handler http.Handler
	paths   []string
	body    string
}

func (p *inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	p.paths = append(p.paths, request.URL.Path)
	p.body = string(body)
	received := request.Clone(request.Context())
	received.Body = io.NopCloser(strings.NewReader(p.body))
	recorder := httptest.NewRecorder()
	p.handler.ServeHTTP(recorder, received)
	return recorder.Result(), nil
}

func newRequest(t *testing.T, format, baseURL string, replies ...mockmodel.Reply) (model.Request, *inProcess, *mockmodel.Server) {
	server := mockmodel.Start(t, format, mockmodel.InOrder(replies...))
	transport := &inProcess{handler: server}
	tool := model.Tool{Name: "find", Schema: []byte(`{"type":"object","properties":{"id":{"type":"string"}}}`)}
	return model.Request{Client: &http.Client{Transport: transport}, BaseURL: baseURL, Key: mockmodel.Key, Model: "gpt-5",
		System: "Be brief.", Input: "Order 7", Tools: []model.Tool{tool}, MaxTokens: 100}, transport, server
}

// takeTurn makes a call, and adds the turn to the request with a result for each tool call.
func takeTurn(t *testing.T, request *model.Request) model.Reply {
	t.Helper()
	reply, err := call(t.Context(), *request)
	if err != nil {
		t.Fatal(err)
	}
	for i := range reply.Calls {
		reply.Calls[i].Result = "Shipped."
	}
	request.Turns = append(request.Turns, reply.Turn)
	return reply
}

var findOrder = mockmodel.Reply{Text: "Looking.", Calls: []mockmodel.Call{{Name: "find", Arguments: `{"id":"7"}`}}}

func TestTheAPIIsChosenByTheHostOrByItsRejection(t *testing.T) {
	const chat, responses = "/v1/chat/completions", "/v1/responses"
	tests := []struct {
		name, format, baseURL string
		paths                 []string
	}{
		{"OpenAI", mockmodel.OpenAI, Provider().BaseURL, []string{responses, responses}},
		{"a region of OpenAI", mockmodel.OpenAI, "https://eu.api.openai.com/v1", []string{responses, responses}},
		{"another server", mockmodel.OpenAI, "https://openai.com.example/v1", []string{chat, chat}},
		{"a proxy for OpenAI", mockmodel.Responses, "https://proxy.example/v1", []string{chat, responses, responses}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			request, transport, _ := newRequest(t, test.format, test.baseURL, findOrder, mockmodel.Reply{Text: "Done."})
			takeTurn(t, &request)
			reply := takeTurn(t, &request)
			if reply.Text != "Done." || !slices.Equal(transport.paths, test.paths) {
				t.Errorf("got %q through %v, want %v", reply.Text, transport.paths, test.paths)
			}
		})
	}
}

func TestReasoningIsSentBackAndNothingIsStored(t *testing.T) {
	request, transport, _ := newRequest(t, mockmodel.Responses, Provider().BaseURL, findOrder)
	takeTurn(t, &request)
	takeTurn(t, &request)
	for _, part := range []string{`"store":false`, `"strict":false`, `"encrypted_content":"`} {
		if !strings.Contains(transport.body, part) {
			t.Errorf("%s is not in %s", part, transport.body)
		}
	}
}

func TestAModelThatDoesNotReasonIsAskedAgainWithoutReasoning(t *testing.T) {
	request, transport, server := newRequest(t, mockmodel.Responses, Provider().BaseURL, mockmodel.Reply{Text: "Done."})
	request.Model = "a-name-that-does-not-tell"
	transport.handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(transport.body, "reasoning.encrypted_content") {
			server.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"error":{"message":"Encrypted content is not supported with this model.","type":"invalid_request_error","param":"include"}}`)
	})
	if reply := takeTurn(t, &request); reply.Text != "Done." {
		t.Errorf("got %+v", reply)
	}
}

func TestAConversationFromChatCompletionsContinuesThroughResponses(t *testing.T) {
	request, _, server := newRequest(t, mockmodel.OpenAI, "https://proxy.example/v1", findOrder, mockmodel.Reply{Text: "Done."})
	takeTurn(t, &request)
	request.BaseURL = Provider().BaseURL
	takeTurn(t, &request)
	last := server.Requests()[1]
	if last.Path != "/v1/responses" || last.ModelTurns != 1 || !slices.Equal(last.LatestInputs, []string{"Shipped."}) {
		t.Errorf("the second request is %+v", last)
	}
}

func TestCommentaryIsNotTheAnswer(t *testing.T) {
	const commentary = `{"type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"I will look."}]}`
	const answer = `{"type":"message","role":"assistant","phase":"final_answer","content":[{"type":"output_text","text":"Done."}]}`
	for output, want := range map[string]model.Reply{
		commentary:                {Stop: model.Paused, Text: "I will look."},
		commentary + "," + answer: {Stop: model.Finished, Text: "Done."},
	} {
		request, _, _ := newRequest(t, mockmodel.Responses, Provider().BaseURL, mockmodel.Reply{Body: `{"status":"completed","output":[` + output + `]}`})
		if got := takeTurn(t, &request); got.Stop != want.Stop || got.Text != want.Text {
			t.Errorf("%s gives %q (%v)", output, got.Text, got.Stop)
		}
	}
}

func TestAResponseThatFailedIsAnError(t *testing.T) {
	for code, status := range map[string]int{"server_error": 500, "rate_limit_exceeded": 429, "invalid_prompt": 400} {
		body := `{"status":"failed","error":{"code":"` + code + `","message":"No."},"output":[]}`
		request, _, _ := newRequest(t, mockmodel.Responses, Provider().BaseURL, mockmodel.Reply{Body: body})
		_, err := call(t.Context(), request)
		if failure, ok := errors.AsType[*model.Error](err); !ok || failure.Status != status || failure.Message != "No." {
			t.Errorf("%s gives %v", code, err)
		}
	}
}
