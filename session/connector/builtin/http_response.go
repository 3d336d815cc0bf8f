package builtin

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/transform"

	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/workflows/feel"
)

type response struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    any               `json:"body"`
	// Encoding is "base64" if the body is not text.
	Encoding  string `json:"encoding,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}

// readResponse converts a response to a result. With an error, it still returns what it could read.
func readResponse(reply *http.Response) (*response, error) {
	result := &response{Status: reply.StatusCode, Headers: map[string]string{}}
	for name, values := range reply.Header {
		name = strings.ToLower(name)
		if name != "set-cookie" && name != "authorization" { // credentials stay out of the record
			result.Headers[name] = strings.Join(values, ", ")
		}
	}
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxJSONBytes+1))
	kind, parameters, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	text := decodeCharset(data, parameters["charset"])
	whole := len(data) <= maxJSONBytes
	switch {
	case len(data) == 0:
	case whole && isJSON(kind, text):
		result.Body = json.RawMessage(strings.ToValidUTF8(string(text), "\ufffd"))
	case isBinary(text) || !strings.HasPrefix(http.DetectContentType(text), "text/") && !strings.HasPrefix(kind, "text/"):
		kept := data[:min(len(data), maxTextBytes/4*3)]
		result.Body = base64.StdEncoding.EncodeToString(kept)
		result.Encoding = "base64"
		result.Truncated = len(kept) < len(data)
	default:
		result.Body, result.Truncated = truncate(string(text), maxTextBytes)
	}
	return result, err
}

func decodeCharset(data []byte, charset string) []byte {
	decoder := bomDecoder()
	if named, err := ianaindex.IANA.Encoding(charset); err == nil && named != nil && !strings.EqualFold(charset, "utf-8") {
		decoder = named.NewDecoder()
	}
	if text, _, err := transform.Bytes(decoder, data); err == nil {
		return text
	}
	return data
}

// isJSON reports whether to return a body as JSON. It accepts an object or a list under any content type, because
// servers often mislabel them. It rejects JSON that a workflow variable cannot hold, because the request has already
// taken effect and must not fail now.
func isJSON(kind string, text []byte) bool {
	start := strings.TrimSpace(string(text[:min(len(text), 64)]))
	if !strings.HasSuffix(kind, "json") && !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[") || !json.Valid(text) {
		return false
	}
	_, err := feel.FromJSON(slices.Concat([]byte(`{"body":`), text, []byte("}")))
	return err == nil
}

func statusError(what string, reply *http.Response, result *response) error {
	message := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", what, reply.StatusCode, http.StatusText(reply.StatusCode)))
	if location, err := reply.Location(); err == nil {
		message += ", and points to " + displayURL(location)
	}
	if result.Body != nil && result.Encoding == "" {
		body, _ := truncate(strings.TrimSpace(fmt.Sprintf("%s", result.Body)), maxQuotedBytes)
		message += ": " + body
	}
	status := reply.StatusCode
	wait := connector.RetryAfter(reply.Header.Get("Retry-After"))
	return &connector.Error{Code: fmt.Sprint("HTTP_", status), Message: message, RetryAfter: wait,
		Retryable: wait > 0 || status >= http.StatusInternalServerError && status != http.StatusNotImplemented ||
			slices.Contains([]int{http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests}, status)}
}
