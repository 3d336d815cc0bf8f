package builtin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/session/connector"
)

const unreachable = "HTTP_UNREACHABLE"

type getInput struct {
	URL     string            `json:"url" jsonschema:"An http or https URL, at a host that the workspace allows"`
	Query   map[string]any    `json:"query,omitempty" jsonschema:"Parameters to add to the URL, which are escaped. A list repeats its name"`
	Headers map[string]string `json:"headers,omitempty" jsonschema:"Headers to send. They are recorded, so none may be secret"`
	Accept  []int             `json:"accept,omitempty" jsonschema:"Statuses beside 2xx that are a result and no error, such as 404"`
}

type requestInput struct {
	Method string `json:"method" jsonschema:"GET, HEAD, POST, PUT, PATCH, DELETE or OPTIONS"`
	getInput
	Body json.RawMessage `json:"body,omitempty" jsonschema:"A string is sent as it is, and any other value as JSON"`
	Form map[string]any  `json:"form,omitempty" jsonschema:"Fields to send as a URL-encoded form, in place of a body"`
}

func (w *web) operations() []*connector.Operation {
	const returns = " Returns status, headers and body, which is parsed if it is JSON."
	return []*connector.Operation{
		readOnly(connector.New("http:get", "Fetch a URL."+returns, func(ctx context.Context, call connector.Call, in getInput) (*response, error) {
			return w.send(ctx, call, requestInput{Method: http.MethodGet, getInput: in})
		})),
		readOnly(connector.New("http:request", "Send an HTTP request."+returns, w.send)),
	}
}

func (w *web) send(ctx context.Context, call connector.Call, in requestInput) (*response, error) {
	request, err := in.request(ctx)
	if err != nil {
		return nil, connector.Errorf(connector.InvalidArgument, "The request cannot be made: %v.", err)
	}
	if request.Method != http.MethodGet && request.Method != http.MethodHead && request.Header.Get("Idempotency-Key") == "" {
		request.Header.Set("Idempotency-Key", call.IdempotencyKey)
	}
	what := request.Method + " " + displayURL(request.URL)
	reply, err := w.client(call.Config).Do(request)
	if err != nil {
		return nil, transportError(what, err)
	}
	defer reply.Body.Close()
	result, err := readResponse(reply)
	switch {
	case reply.StatusCode >= http.StatusMultipleChoices && !slices.Contains(in.Accept, reply.StatusCode):
		return nil, statusError(what, reply, result)
	case err != nil:
		return nil, transportError(what, err)
	}
	return result, nil
}

func transportError(what string, err error) error {
	if coded, ok := errors.AsType[*connector.Error](err); ok {
		return coded
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // The outer error repeats the URL, including the query.
	}
	return connector.Retryablef(unreachable, "%s got an incomplete response: %v.", what, err)
}

// displayURL formats a URL for a message. It omits the query, which may be long or signed.
func displayURL(target *url.URL) string {
	return fmt.Sprintf("%s://%s%.200s", target.Scheme, target.Host, target.EscapedPath())
}

func (in requestInput) request(ctx context.Context) (*http.Request, error) {
	method := strings.ToUpper(in.Method)
	if methods := []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}; !slices.Contains(methods, method) {
		return nil, fmt.Errorf("the method %.20q is none of %s", in.Method, strings.Join(methods, ", "))
	}
	target, err := in.target()
	if err != nil {
		return nil, err
	}
	body, contentType, err := in.content()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "lockstep")
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	for _, name := range slices.Sorted(maps.Keys(in.Headers)) {
		if err := checkHeader(name, in.Headers[name]); err != nil {
			return nil, err
		}
		request.Header.Set(name, in.Headers[name])
	}
	request.Header.Del("Accept-Encoding") // The transport asks for the encodings that it can decode.
	return request, nil
}

func checkHeader(name, value string) error {
	const token = "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"
	switch lower := strings.ToLower(name); {
	case name == "" || strings.Trim(lower, token) != "":
		return fmt.Errorf("%.80q is not a header's name", name)
	case slices.Contains([]string{"host", "content-length", "transfer-encoding", "connection", "upgrade"}, lower):
		return fmt.Errorf("the header %s cannot be set", name)
	case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }):
		return fmt.Errorf("the header %s holds a line break or a control character", name)
	}
	return nil
}

func (in getInput) target() (*url.URL, error) {
	target, err := url.Parse(strings.TrimSpace(in.URL))
	switch {
	case err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "":
		return nil, fmt.Errorf("%.200q is not a URL that begins with http:// or https://", in.URL)
	case target.User != nil:
		return nil, errors.New("the URL has a user's name in it; secrets belong under network.headers in the config")
	}
	query, err := encodeFields(in.Query)
	if target.RawQuery != "" && query != "" {
		query = "&" + query
	}
	target.RawQuery = strings.ReplaceAll(target.RawQuery, " ", "%20") + query
	return target, err
}

func (in requestInput) content() (body io.Reader, contentType string, err error) {
	var text string
	switch hasBody := len(in.Body) > 0 && string(in.Body) != "null"; {
	case hasBody && in.Form != nil:
		return nil, "", errors.New("it has both a body and a form")
	case in.Form != nil:
		text, err = encodeFields(in.Form)
		return strings.NewReader(text), "application/x-www-form-urlencoded", err
	case !hasBody:
		return nil, "", nil
	case json.Unmarshal(in.Body, &text) == nil:
		// Models often send an object as a string.
		if first, _ := json.NewDecoder(strings.NewReader(text)).Token(); (first == json.Delim('{') || first == json.Delim('[')) && json.Valid([]byte(text)) {
			contentType = "application/json"
		}
		return strings.NewReader(text), cmp.Or(contentType, "text/plain; charset=utf-8"), nil
	}
	return bytes.NewReader(in.Body), "application/json", nil
}

func encodeFields(fields map[string]any) (string, error) {
	values := url.Values{}
	for name, field := range fields {
		items, isList := field.([]any)
		if !isList {
			items = []any{field}
		}
		for _, item := range items {
			switch item.(type) {
			case nil:
			case []any, map[string]any:
				return "", fmt.Errorf("the parameter %.80q must be a string, a number, a boolean or a list of those", name)
			default:
				values.Add(name, fmt.Sprint(item))
			}
		}
	}
	return values.Encode(), nil
}
