// Package relay is the team's end of "lockstep --remote": the routes that a developer's
// lockstep calls, and the messages that both ends share. Other programs use the gateway.
//
// This package is not part of the promised API.
package relay

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/server/frame"
	"github.com/lockstep/lockstep/server/guard"
	"github.com/lockstep/lockstep/server/tools"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/hookstate"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/remoterunner"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	// Prefix starts each route's path. Its number is the version of the messages.
	Prefix = "/remote/v1"
	// Header marks a reply as this package's, and not a proxy's or another program's.
	Header = "Lockstep-Remote"

	mostRequestBytes = 32 << 20
	readPatience     = 2 * time.Minute
	largestPage      = 500
)

// Request holds the arguments of every operation. Each reads its own.
type Request struct {
	From    *remoterunner.Submission `json:"from,omitempty"`
	Session string                   `json:"session,omitempty"`
	Call    tools.Forwarded          `json:"call,omitzero"`

	Recall     bool               `json:"recall,omitempty"`
	Activity   engine.Key         `json:"activity,omitempty"`
	Filter     query.Filter       `json:"filter,omitzero"`
	WithTokens bool               `json:"with_tokens,omitempty"`
	Tokens     []string           `json:"tokens,omitempty"`
	Findings   []string           `json:"findings,omitempty"`
	Reason     string             `json:"reason,omitempty"`
	ElementID  string             `json:"element_id,omitempty"`
	Variables  []byte             `json:"variables,omitempty"` // as the record writes values, which keeps their types
	Option     string             `json:"option,omitempty"`
	Statement  approval.Statement `json:"statement,omitzero"`
	Comment    string             `json:"comment,omitempty"`
	Signature  string             `json:"signature,omitempty"`
}

// Response has one of its three. A refusal has the gateway's form and status.
type Response[T any] struct {
	Result  T                    `json:"result"`
	Need    *evidence.Request    `json:"need,omitempty"`
	Refusal *enforcement.Refusal `json:"error,omitempty"`
}

// Page is some of a list of sessions.
type Page struct {
	Sessions []view.Summary `json:"sessions"`
	Next     string         `json:"next_cursor,omitempty"`
}

type call struct {
	Request
	ctx     context.Context
	service *session.Service
	as      session.Scoped
}

func operations() map[string]func(call) (any, error) {
	return map[string]func(call) (any, error){
		"call":   forward,
		"caller": sure(func(c call) any { return c.as.Caller() }),
		"workflows": func(c call) (any, error) {
			listing, err := c.as.Catalog(c.ctx)
			return discovery.Menu(listing), err
		},
		"post":       func(c call) (any, error) { return hookstate.Read(c.ctx, c.as.Reader, c.Session, c.Recall) },
		"open":       func(c call) (any, error) { return c.as.IsOpen(c.ctx, c.Session, c.Activity) },
		"sessions":   listSessions,
		"latest":     func(c call) (any, error) { return c.as.Latest(c.ctx) },
		"status":     func(c call) (any, error) { return c.as.Status(c.ctx, c.Session) },
		"trace":      func(c call) (any, error) { return c.as.Trace(c.ctx, c.Session, c.WithTokens) },
		"tokens":     func(c call) (any, error) { return c.as.ResolveTokens(c.Tokens) },
		"export":     export,
		"key":        sure(func(c call) any { return c.as.PublicKey().PEM() }),
		"cancel":     func(c call) (any, error) { return c.as.Cancel(c.ctx, c.Session, c.Reason) },
		"accept":     func(c call) (any, error) { return c.as.Accept(c.ctx, c.Session) },
		"trusted":    func(c call) (any, error) { return c.as.NoteTrust(c.ctx, c.Session) },
		"resolve":    setting(func(c call, set engine.Attrs) (any, error) { return c.as.Resolve(c.ctx, c.Session, c.ElementID, set) }),
		"reactivate": setting(func(c call, set engine.Attrs) (any, error) { return c.as.Reactivate(c.ctx, c.Session, set) }),
		"close":      func(c call) (any, error) { return c.as.CloseCase(c.ctx, c.Session) },
		"waivable":   func(c call) (any, error) { return c.as.PrepareWaiver(c.ctx, c.Session, c.Findings) },
		"waive":      func(c call) (any, error) { return c.as.Waive(c.ctx, c.Statement, c.Reason, c.Signature) },
		"ask":        func(c call) (any, error) { return c.as.Ask(c.ctx, c.Session, c.ElementID, c.Option) },
		"approve":    func(c call) (any, error) { return c.as.Approve(c.ctx, c.Statement, c.Comment, c.Signature) },
	}
}

// sure is an operation that cannot fail.
func sure(get func(call) any) func(call) (any, error) {
	return func(c call) (any, error) { return get(c), nil }
}

func forward(c call) (any, error) {
	if len(c.Call.Arguments) > frame.MaxCallBytes {
		c.Call.Arguments = []byte(frame.Dropped)
	}
	return tools.Relay(c.ctx, c.service, c.as.Caller(), c.Call, c.From)
}

func listSessions(c call) (_ any, err error) {
	var page Page
	if c.Filter.Limit <= 0 || c.Filter.Limit > largestPage {
		c.Filter.Limit = largestPage
	}
	page.Sessions, page.Next, err = c.as.Sessions(c.ctx, c.Filter)
	return page, err
}

func export(c call) (any, error) {
	record, err := c.as.Export(c.ctx, c.Session)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = record.Write(&text)
	return text.String(), err
}

// setting is an operation that sets variables.
func setting(do func(call, engine.Attrs) (any, error)) func(call) (any, error) {
	return func(c call) (any, error) {
		variables, err := feel.FromRecord(c.Variables)
		if err != nil {
			return nil, enforcement.InvalidArgument.Refuse("The variables cannot be read: %v.", err)
		}
		return do(c, engine.AttrsOf(variables))
	}
}

// Routes lists each route as its method, a space, and its path after [Prefix].
func Routes() (routes []string) {
	for _, name := range slices.Sorted(maps.Keys(operations())) {
		routes = append(routes, "POST /"+name)
	}
	return routes
}

// New returns the handler of all that lies under [Prefix]. Without takesEvidence, it serves only the person's commands.
func New(service *session.Service, door *guard.Guard, takesEvidence bool) http.Handler {
	mux := http.NewServeMux()
	for name, operation := range operations() {
		if name == "call" && !takesEvidence {
			operation = func(call) (any, error) {
				return nil, enforcement.Forbidden.Refuse("This server takes no evidence from other machines. Connect the client to its /mcp, and work in its own workspace.")
			}
		}
		handler := serve(service, operation)
		if name != "call" && name != "post" && name != "open" { // as on /mcp, an agent's calls are not counted
			handler = door.Limit(handler)
		}
		mux.Handle("POST "+Prefix+"/"+name, handler)
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		guard.Refuse(w, enforcement.NotAvailable.Refuse("The server does not know this request. Run the same version of Lockstep as it does."))
	})
	admitted := door.Admit(mux, door.Limit(http.HandlerFunc(guard.Unknown)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(Header, "1")
		admitted.ServeHTTP(w, r)
	})
}

func serve(service *session.Service, operation func(call) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := call{ctx: r.Context(), service: service}
		var response Response[any]
		err := c.read(w, r)
		if err == nil {
			c.as = guard.Scope(r).From(c.From)
			response.Result, err = operation(c)
		}
		if err == nil && c.From.Need != nil {
			response = Response[any]{Need: c.From.Need}
		} else if err != nil {
			guard.Refuse(w, refusals.From(err))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(response)
	})
}

func (q *Request) read(w http.ResponseWriter, r *http.Request) error {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(readPatience))
	defer func() { _ = control.SetReadDeadline(time.Time{}) }()
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, mostRequestBytes)).Decode(q)
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return enforcement.LimitExceeded.Refuse("A call and its list of edited files have at most %d MiB. Have git ignore what is generated.", mostRequestBytes>>20)
	} else if err != nil || q.From == nil {
		return enforcement.InvalidArgument.Refuse("The request cannot be read. These routes are for `lockstep --remote` of the server's version; other programs use /api/v1.")
	}
	return q.From.Check()
}
