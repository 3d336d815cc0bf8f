// Package mockmodel stands in for the model providers in tests.
//
// A [Server] listens on loopback and speaks one provider's wire format. It
// rejects what that provider documents as an error, and fails the test when it
// does. It is written from the formats, and shares no code with their SDKs.
//
// The least setup is Ollama's, which needs no key:
//
//	look := Reply{Calls: []Call{{Name: "http_get", Arguments: `{"url": "…"}`}}}
//	server := Start(t, Ollama, ByTurn(look, Reply{Text: "Done."}))
//	spec := server.Spec("tools: [http:get]", "limits: {turns: 2}")
//
// Write the spec to agents/<id>.yaml beside the model, and put server.Host in network.allow.
package mockmodel

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Key is the one key that the servers take.
const Key = "mock-key-5f1c9a7e3b2d4068"

// The formats. Ollama is OpenAI's as a local server has it: no key, and no max_completion_tokens.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai"
	Gemini    = "gemini"
	Ollama    = "ollama"
)

// Providers are the formats that a spec can name.
var Providers = []string{Anthropic, OpenAI, Gemini}

// Request is a valid request, whatever its format.
type Request struct {
	// Context ends when the client hangs up.
	Context        context.Context
	IdempotencyKey string
	Model          string
	System, Input  string
	Tools          []string
	MaxTokens      int
	// Said counts the model's earlier messages.
	Said int
	// Told is what follows the model's last message: each call's result, or a note.
	Told []string

	// prefix is what a signature is bound to.
	prefix any
}

// Reply is what to answer with. Its zero value is a message with nothing in it.
type Reply struct {
	Text  string
	Calls []Call
	Stop  Stop
	// Input and Output are the tokens to report: 100 and 20 unless set.
	Input, Output int

	// Status makes it an error, whose message is Text.
	Status int
	// RetryAfter is in seconds. Exhausted makes a 429 one of a spent quota.
	RetryAfter string
	Exhausted  bool
	// TooLong is the error of a conversation that does not fit the context window.
	TooLong bool
	// Final is the header by which a server says that another attempt is no use.
	Final bool
	// Body is JSON to send in place of the format's own, as another maker's server might.
	Body string
	// Torn ends the connection half way through the body.
	Torn bool
}

// Call is a use of a tool. Where Arguments are no JSON, a format that cannot carry them does what its provider would.
type Call struct{ Name, Arguments string }

// Stop is an unusual end of a reply.
type Stop int

// The unusual ends.
const (
	CutOff Stop = iota + 1
	Refusal
	Filtered
)

type format interface {
	authorized(r *http.Request) bool
	read(r *http.Request, body []byte) (Request, error)
	reply(request Request, reply Reply) any
	failure(reply *Reply, header http.Header) any
}

// Server is one provider.
type Server struct {
	// Provider and BaseURL are for a spec, and Host for network.allow.
	Provider, BaseURL, Host string
	// KeyVariable must hold [Key] where the model is called. Ollama has none.
	KeyVariable string

	format format
	script func(Request) Reply
	reject func(format string, args ...any)
	mu     sync.Mutex
	seen   []Request
}

// Start serves a format until the test ends. The script may block.
func Start(t testing.TB, name string, script func(Request) Reply) *Server {
	s := &Server{script: script, reject: t.Errorf,
		format: map[string]format{Anthropic: anthropic{}, OpenAI: openAI{}, Ollama: openAI{local: true}, Gemini: gemini{}}[name]}
	listener := httptest.NewServer(s)
	t.Cleanup(func() { listener.CloseClientConnections(); listener.Close() })
	s.BaseURL, s.Host = listener.URL, listener.Listener.Addr().String()
	s.Provider, s.KeyVariable = name, strings.ToUpper(name)+"_API_KEY"
	if name == Ollama {
		s.Provider = OpenAI
		s.KeyVariable = ""
	}
	if s.Provider == OpenAI {
		s.BaseURL += "/v1"
	}
	return s
}

// Spec is an agent spec that calls this server. The lines give its tools and limits.
func (s *Server) Spec(lines ...string) string {
	model := "m"
	if s.format == (openAI{}) {
		model = "gpt-5"
	}
	return fmt.Sprintf("provider: %s\nmodel: %s\nbase_url: %s\nprompt: Settle the ticket.\n%s\n", s.Provider, model, s.BaseURL, strings.Join(lines, "\n"))
}

// ByTurn is a script that gives each turn its reply, however often it is asked for, as after a crash.
func ByTurn(replies ...Reply) func(Request) Reply {
	return func(r Request) Reply { return replies[min(r.Said, len(replies)-1)] }
}

// InOrder is a script that gives each reply in turn, and the last for ever after.
func InOrder(replies ...Reply) func(Request) Reply {
	var mu sync.Mutex
	next := -1
	return func(Request) Reply {
		mu.Lock()
		defer mu.Unlock()
		next = min(next+1, len(replies)-1)
		return replies[next]
	}
}

// Requests are the valid ones so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request, err := s.format.read(r, body)
	if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" {
		err = errors.New("a request is a POST of application/json")
	}
	var reply Reply
	switch {
	case !s.format.authorized(r):
		// Some servers quote the key that they were given.
		reply = Reply{Status: http.StatusUnauthorized, Text: "Incorrect API key provided: " + r.Header.Get("Authorization") + r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key")}
	case err != nil:
		s.reject("the provider would reject this request: %v\n%.3000s", err, body)
		reply = Reply{Status: http.StatusBadRequest, Text: err.Error()}
	default:
		request.Context, request.IdempotencyKey = r.Context(), r.Header.Get("Idempotency-Key")
		s.mu.Lock()
		s.seen = append(s.seen, request)
		s.mu.Unlock()
		reply = s.script(request)
	}
	s.write(w, request, reply)
}

func (s *Server) write(w http.ResponseWriter, request Request, reply Reply) {
	reply.Input = cmp.Or(reply.Input, 100)
	reply.Output = cmp.Or(reply.Output, 20)
	var answer any
	if reply.TooLong {
		reply.Status = http.StatusBadRequest
	}
	if reply.Final {
		w.Header().Set("X-Should-Retry", "false")
	}
	if reply.Status != 0 {
		answer = s.format.failure(&reply, w.Header())
	} else {
		answer = s.format.reply(request, reply)
	}
	if reply.Body != "" {
		answer = json.RawMessage(reply.Body)
	}
	data, _ := json.Marshal(answer)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
	if reply.Torn {
		data = data[:len(data)/2]
	}
	_, _ = w.Write(data)
}

type object = map[string]any

// strictly decodes JSON that has no field beyond the struct's.
func strictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// addTool checks what all the formats ask of a tool.
func (r *Request) addTool(name string, schema object) error {
	switch _, hasProperties := schema["properties"].(object); {
	case !toolName.MatchString(name):
		return fmt.Errorf("the tool name %q does not match %s", name, toolName)
	case slices.Contains(r.Tools, name):
		return fmt.Errorf("tool names must be unique, and %s is not", name)
	case schema["type"] != "object" || !hasProperties:
		return fmt.Errorf("the schema of %s is not an object with properties", name)
	case schema["anyOf"] != nil || schema["oneOf"] != nil || schema["allOf"] != nil:
		return fmt.Errorf("the schema of %s has anyOf, oneOf or allOf at its top", name)
	}
	r.Tools = append(r.Tools, name)
	return checkProperties(name, schema)
}

func checkProperties(path string, schema object) error {
	properties, _ := schema["properties"].(object)
	for name, value := range properties {
		property, ok := value.(object)
		if !ok || strings.Contains(fmt.Sprint(property["type"]), "array") && property["items"] == nil {
			return fmt.Errorf("%s.%s must be a schema object, and have items if it is an array", path, name)
		}
		if err := checkProperties(path+"."+name, property); err != nil {
			return err
		}
	}
	return nil
}

func sign(parts ...any) string {
	data, _ := json.Marshal(parts)
	sum := sha256.Sum256(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func isObject(text string) bool {
	var value object
	return json.Unmarshal([]byte(text), &value) == nil && value != nil
}
