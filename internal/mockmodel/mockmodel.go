// Package mockmodel simulates the HTTP APIs of model providers. Only tests import it.
//
// A [Server] listens on loopback and speaks one provider's wire format. It
// rejects what that provider documents as an error, and fails the test when it
// does. It is written from the formats, and shares no code with their SDKs.
//
// Ollama is the simplest to set up, because it needs no key:
//
//	look := Reply{Calls: []Call{{Name: "http_get", Arguments: `{"url": "…"}`}}}
//	server := Start(t, Ollama, ByTurn(look, Reply{Text: "Done."}))
//	spec := server.Spec("tools: [http:get]", "limits: {turns: 2}")
//
// Write the spec to agents/<id>.yaml beside the model, and put server.Host in network.allow.
//
// A reply is sent as server-sent events if the request asks for a stream.
//
// [StartForClients] starts a server for real coding clients, which accepts whatever they send.
package mockmodel

import (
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
	"strings"
	"sync"
	"testing"
)

// Key is the only API key that the servers accept.
const Key = "mock-key-5f1c9a7e3b2d4068"

// The wire formats. OpenAI is both Chat Completions and Responses, chosen by the path, and Responses is the latter alone.
// Ollama is Chat Completions as local servers implement it: no key, and no max_completion_tokens.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai"
	Responses = "responses"
	Gemini    = "gemini"
	Ollama    = "ollama"
)

// Providers are the formats that a spec can name.
var Providers = []string{Anthropic, OpenAI, Gemini}

// Request is a valid request, whatever its format.
type Request struct {
	// Context ends when the client disconnects.
	Context        context.Context
	IdempotencyKey string
	Path           string
	Stream         bool
	Model          string
	System, Input  string
	Tools          []string
	MaxTokens      int
	// ModelTurns counts the model's earlier messages.
	ModelTurns int
	// LatestInputs holds the texts after the model's last message: the result of each tool call, or a user message.
	LatestInputs []string

	signatures         anthropicSignatures
	encryptedReasoning bool // whether a Responses request asks for it
	omitUsage          bool // whether a Chat Completions stream leaves out the token counts
}

// Reply describes a response. Its zero value is an empty message.
type Reply struct {
	Text  string
	Calls []Call
	Stop  Stop
	// Input and Output are the tokens to report: 100 and 20 unless set.
	InputTokens, OutputTokens int

	// A Status other than zero makes the response an error, whose message is Text.
	Status int
	// RetryAfter is in seconds. Exhausted makes a 429 say that the quota is used up.
	RetryAfter     string
	QuotaExhausted bool
	// TooLong makes it the error for a conversation that does not fit the context window.
	TooLong bool
	// NoRetry sets the header that tells the client not to retry.
	NoRetry bool
	// Body is JSON to send in place of the generated body, to imitate a third-party server.
	Body string
	// Truncated closes the connection halfway through the body.
	Truncated bool
	// FailsInStream sends the error that Status describes as an event, halfway through a stream that began well.
	FailsInStream bool
}

// Call is a tool call by the model. If Arguments is not valid JSON, each format does what its provider would do.
type Call struct {
	Name, Arguments string
	// Freeform makes it a call of a custom tool in the Responses format, whose Arguments are any text.
	Freeform bool
	// Namespace is the group of tools that holds this one, in the Responses format.
	Namespace string
}

// Stop is the reason why a reply ended abnormally.
type Stop int

// The reasons: the token limit, a refusal by the model, and a content filter.
const (
	CutOff Stop = iota + 1
	Refusal
	Filtered
)

// format is one provider's wire format.
type format interface {
	// authorized reports whether the request carries the key.
	authorized(r *http.Request) bool
	// read returns an error for a request that the provider would reject.
	read(r *http.Request, body []byte) (Request, error)
	// reply returns the JSON body of a successful response.
	reply(request Request, reply Reply) any
	// events splits the JSON body of a successful response into the events of a stream.
	events(request Request, body object) []event
	// errorEvent turns the JSON body of an error response into the event that ends a stream.
	errorEvent(body object) event
	// failure returns the JSON body of an error response. It may set headers and change the status.
	failure(reply *Reply, header http.Header) any
}

// Server simulates one provider.
type Server struct {
	// Provider and BaseURL are for a spec, and Host for network.allow.
	Provider, BaseURL, Host string
	// KeyVariable must hold [Key] where the model is called. Ollama has none.
	KeyVariable string

	format   format
	script   func(Request) Reply
	reject   func(format string, args ...any)
	mu       sync.Mutex
	requests []Request
}

// Start serves the named format until the test ends. The script chooses the reply to each valid request, and may block.
func Start(t testing.TB, name string, script func(Request) Reply) *Server {
	formats := map[string]format{Anthropic: anthropic{}, OpenAI: openAI{}, Responses: responses{}, Ollama: openAI{local: true}, Gemini: gemini{}}
	s := &Server{format: formats[name], script: script, reject: t.Errorf}
	listener := httptest.NewServer(s)
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	s.BaseURL = listener.URL
	s.Host = listener.Listener.Addr().String()
	s.Provider = name
	if name == Responses {
		s.Provider = OpenAI
	}
	s.KeyVariable = strings.ToUpper(s.Provider) + "_API_KEY"
	if name == Ollama {
		s.Provider = OpenAI
		s.KeyVariable = ""
	}
	if s.Provider == OpenAI {
		s.BaseURL += "/v1"
	}
	return s
}

// Spec returns an agent spec that calls this server. The lines are appended to it, for its tools and limits.
func (s *Server) Spec(lines ...string) string {
	model := "m"
	if s.format == (openAI{}) || s.format == (responses{}) {
		model = "gpt-5"
	}
	return fmt.Sprintf("provider: %s\nmodel: %s\nbase_url: %s\nprompt: Settle the ticket.\n%s\n", s.Provider, model, s.BaseURL, strings.Join(lines, "\n"))
}

// ByTurn returns a script that picks the reply by the turn's number, so a turn that is repeated after a crash gets the same reply.
func ByTurn(replies ...Reply) func(Request) Reply {
	return func(r Request) Reply { return replies[min(r.ModelTurns, len(replies)-1)] }
}

// InOrder returns a script that answers each request with the next reply, and then repeats the last one.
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

// Requests returns the valid requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	format := s.format
	if format == (openAI{}) && r.URL.Path == responsesPath {
		format = responses{}
	}
	request, err := format.read(r, body)
	if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" {
		err = errors.New("a request is a POST of application/json")
	}
	var reply Reply
	switch {
	case !format.authorized(r):
		// Some servers quote the key that they were given.
		reply = Reply{Status: http.StatusUnauthorized, Text: "Incorrect API key provided: " + r.Header.Get("Authorization") + r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key")}
	case format == (responses{}) && r.URL.Path == "/v1/chat/completions":
		reply = Reply{Status: http.StatusBadRequest, Text: "This model does not take function tools in /v1/chat/completions. Use /v1/responses."}
	case err != nil:
		s.reject("the provider would reject this request: %v\n%.3000s", err, body)
		reply = Reply{Status: http.StatusBadRequest, Text: err.Error()}
	default:
		request.Context = r.Context()
		request.Path = r.URL.Path
		request.IdempotencyKey = r.Header.Get("Idempotency-Key")
		s.mu.Lock()
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		reply = s.script(request)
	}
	write(w, format, request, reply)
}

var (
	toolName     = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	argumentName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
)

// addTool records a tool, and checks the rules for tools that all formats share.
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
	for argument := range schema["properties"].(object) {
		if !argumentName.MatchString(argument) {
			return fmt.Errorf("the argument %q of %s does not match %s", argument, name, argumentName)
		}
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

// sign returns a digest of the parts, which stands in for a provider's signature.
func sign(parts ...any) string {
	data, _ := json.Marshal(parts)
	sum := sha256.Sum256(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}
