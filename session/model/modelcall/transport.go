package modelcall

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/session/connector"
)

const (
	maxReplyBytes = 4 << 20
	// maxStreamBytes is higher because a stream wraps every few characters of a reply in an event.
	maxStreamBytes = 64 << 20
)

var errTooLarge = fmt.Errorf("its reply is larger than %d MiB", maxReplyBytes>>20)

// transport sends one model call, and records the details that not every SDK reports.
type transport struct {
	endpoint       endpoint
	idempotencyKey string
	secrets        Keys

	sent   int64
	status int
	header http.Header
	// errorBody is the body of an error response, if it is JSON. Each SDK parses only its own vendor's error format.
	errorBody string
}

// client returns an HTTP client that follows no redirect, because that could send the key to a host that is not
// allowed.
func (t *transport) client() *http.Client {
	return &http.Client{Transport: t, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Idempotency-Key", t.idempotencyKey)
	maps.DeleteFunc(request.Header, func(_ string, values []string) bool { return slices.Contains(values, placeholderKey) })
	for name, value := range t.endpoint.headers {
		request.Header.Set(name, value)
	}
	t.sent = request.ContentLength
	t.status = 0 // A provider may send a second request, through another API.
	t.errorBody = ""
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	t.status = response.StatusCode
	t.header = response.Header
	limit := maxReplyBytes
	isStream := t.status == http.StatusOK && strings.HasPrefix(t.header.Get("Content-Type"), "text/event-stream")
	if isStream {
		limit = maxStreamBytes
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("its reply broke off (%w)", err)
	case len(body) > limit:
		return nil, errTooLarge
	}
	// A stream may split a key over two events, so it is redacted once it has been put together.
	if !isStream {
		body = []byte(t.secrets.Redact(string(body)))
	}
	if json.Valid(body) { // A small server may omit the content type, and the SDKs require it.
		response.Header.Set("Content-Type", "application/json")
		if t.status >= http.StatusBadRequest {
			t.errorBody = string(body)
		}
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.ContentLength = int64(len(body))
	return response, nil
}

// contextOverflow matches how servers say that a conversation does not fit. Only OpenAI has a code for it.
var contextOverflow = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`prompt (is )?too long`,                       // Anthropic, Ollama
	`input is too long`,                           // Bedrock
	`input token count.{0,30}exceeds the maximum`, // Gemini
	`context[_ ]length[_ ]exceeded`,               // OpenAI, Groq
	`maximum (context|prompt) length`,             // vLLM, OpenRouter, Mistral, xAI
	`(exceeds?|(long|great)er than) [\w' ]{0,20}context (limit|window|size|length)`, // Anthropic, llama.cpp, LM Studio
}, "|"))

// tooLong reports whether the response says that the conversation is too long. It ignores 429 and 5xx, where a mention
// of tokens refers to a rate limit.
func (t *transport) tooLong() bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, t.status) &&
		contextOverflow.MatchString(t.errorBody)
}

// isRetryable decides by the status, as all three providers document, unless the X-Should-Retry header says otherwise.
func isRetryable(status int, header http.Header) bool {
	if should, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil {
		return should
	}
	return status >= http.StatusInternalServerError ||
		status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status == http.StatusConflict
}

func retryAfter(header http.Header) time.Duration {
	if delay, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return delay
	}
	return connector.RetryAfter(header.Get("Retry-After"))
}
