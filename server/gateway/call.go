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
	"github.com/lockstep/lockstep/server/frame"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/query"
)

const (
	defaultPage = 50
	largestPage = 500
	// mostModelBytes leaves room for the largest bundle with JSON's escapes.
	mostModelBytes = 48 << 20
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

func (c *call) body(most int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, most))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return nil, enforcement.LimitExceeded.Refuse("This request's body has at most %d MiB. Send less.", most>>20)
	} else if err != nil {
		return nil, enforcement.InvalidArgument.Refuse("The request was cut short. Send it again.")
	}
	return body, nil
}

func (c *call) decode(into any) error {
	body, err := c.body(frame.MaxCallBytes)
	if err != nil {
		return err
	}
	return decode(body, into)
}

// decode takes an empty body for an empty object. It refuses a field that it does not know, since a program that misspells one would never hear of it.
func decode(body []byte, into any) error {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\xef\xbb\xbf")))
	if len(body) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && misfit.Field != "" {
		return enforcement.InvalidArgument.Refuse("The field %s cannot be a JSON %.40s. openapi.json gives its type.", misfit.Field, misfit.Value)
	} else if ok || err == nil && decoder.InputOffset() < int64(len(body)) {
		return enforcement.InvalidArgument.Refuse("The body must be one JSON object. openapi.json gives its fields.")
	} else if err != nil {
		return enforcement.InvalidArgument.Refuse("The body cannot be read: %.200s. Send a JSON object in UTF-8; openapi.json gives its fields.", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// number reads a whole number. For "" it is the fallback.
func number(name, text string, fallback, least, most int64) (int64, error) {
	if text == "" {
		return fallback, nil
	}
	value, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err == nil && value >= least && value <= most:
		return value, nil
	case most == math.MaxInt64:
		return 0, enforcement.InvalidArgument.Refuse("%s is %.40q. Pass a whole number, %d or more.", name, text, least)
	}
	return 0, enforcement.InvalidArgument.Refuse("%s is %.40q. Pass a whole number from %d to %d.", name, text, least, most)
}

func (c *call) limit() (int, error) {
	limit, err := number("limit", c.query("limit"), defaultPage, 1, largestPage)
	return int(limit), err
}

func (c *call) filter() (query.Filter, error) {
	limit, err := c.limit()
	return query.Filter{WorkflowID: c.query("workflow_id"), Status: session.Status(c.query("status")), Cursor: c.query("cursor"), Limit: limit}, err
}

// listed is a page of a list.
func listed(name string, items any, next string) map[string]any {
	page := map[string]any{name: items}
	if next != "" {
		page["next_cursor"] = next
	}
	return page
}

// pageOf cuts the page that a call asks for from a list that is in memory. Its cursor is the last id.
func pageOf[T any](c *call, name string, items []T, id func(T) string) (any, error) {
	limit, err := c.limit()
	after := c.query("cursor")
	items = slices.DeleteFunc(append([]T{}, items...), func(item T) bool { return after != "" && id(item) <= after })
	slices.SortFunc(items, func(a, b T) int { return strings.Compare(id(a), id(b)) })
	if err == nil && len(items) > limit {
		return listed(name, items[:limit], id(items[limit-1])), nil
	}
	return listed(name, items, ""), err
}
