package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/rpclimit"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/query"
)

const (
	defaultPageSize = 50
	maxPageSize     = 500
	// maxModelBytes leaves room for the largest bundle with JSON's escapes.
	maxModelBytes = 48 << 20
)

// call is one request, and the service as its caller may use it.
type call struct {
	session.Scoped
	ctx    context.Context
	w      http.ResponseWriter
	r      *http.Request
	status int
}

func (c *call) session() string { return c.r.PathValue("session") }

func (c *call) query(name string) string { return c.r.URL.Query().Get(name) }

func (c *call) body(maxBytes int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxBytes))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return nil, enforcement.LimitExceeded.Refuse("This request's body has at most %d MiB. Send less.", maxBytes>>20)
	}
	if err != nil {
		return nil, enforcement.InvalidArgument.Refuse("The request was cut short. Send it again.")
	}
	return body, nil
}

func (c *call) decode(into any) error {
	body, err := c.body(rpclimit.MaxCallBytes)
	if err != nil {
		return err
	}
	return decode(body, into)
}

// decode parses a JSON object, and treats an empty body as an empty one. It refuses an unknown field, since otherwise a
// program that misspells one would never find out.
func decode(body []byte, into any) error {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\xef\xbb\xbf")))
	if len(body) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	typeError, isTypeError := errors.AsType[*json.UnmarshalTypeError](err)
	hasTrailingData := err == nil && decoder.InputOffset() < int64(len(body))
	switch {
	case isTypeError && typeError.Field != "":
		return enforcement.InvalidArgument.Refuse("The field %s cannot be a JSON %.40s. openapi.json gives its type.", typeError.Field, typeError.Value)
	case isTypeError || hasTrailingData:
		return enforcement.InvalidArgument.Refuse("The body must be one JSON object. openapi.json gives its fields.")
	case err != nil:
		return enforcement.InvalidArgument.Refuse("The body cannot be read: %.200s. Send a JSON object in UTF-8; openapi.json gives its fields.", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// parseInt parses a parameter that must be a whole number within bounds. For "" it returns the fallback.
func parseInt(name, text string, fallback, minimum, maximum int64) (int64, error) {
	if text == "" {
		return fallback, nil
	}
	value, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err == nil && value >= minimum && value <= maximum:
		return value, nil
	case maximum == math.MaxInt64:
		return 0, enforcement.InvalidArgument.Refuse("%s is %.40q. Pass a whole number, %d or more.", name, text, minimum)
	}
	return 0, enforcement.InvalidArgument.Refuse("%s is %.40q. Pass a whole number from %d to %d.", name, text, minimum, maximum)
}

func (c *call) limit() (int, error) {
	limit, err := parseInt("limit", c.query("limit"), defaultPageSize, 1, maxPageSize)
	return int(limit), err
}

func (c *call) filter() (query.Filter, error) {
	limit, err := c.limit()
	return query.Filter{WorkflowID: c.query("workflow_id"), Status: session.Status(c.query("status")), Cursor: c.query("cursor"), Limit: limit}, err
}

// listPage returns the body of one page of a list.
func listPage(name string, items any, next string) map[string]any {
	page := map[string]any{name: items}
	if next != "" {
		page["next_cursor"] = next
	}
	return page
}

// pageOf returns the requested page of a list that is in memory, sorted by id. The cursor is the last id of the page before.
func pageOf[T any](c *call, name string, items []T, id func(T) string) (any, error) {
	limit, err := c.limit()
	if err != nil {
		return nil, err
	}
	after := c.query("cursor")
	items = slices.DeleteFunc(append([]T{}, items...), func(item T) bool { return after != "" && id(item) <= after })
	slices.SortFunc(items, func(a, b T) int { return strings.Compare(id(a), id(b)) })
	if len(items) > limit {
		return listPage(name, items[:limit], id(items[limit-1])), nil
	}
	return listPage(name, items, ""), nil
}
