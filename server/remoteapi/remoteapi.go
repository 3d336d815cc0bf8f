// Package remoteapi is the team server's side of "lockstep --remote": the routes that a developer's lockstep calls, and the
// messages that both sides share. Package server/remote is the other side. Other programs use the gateway.
//
// Start at operations, which lists the routes. The package must never decide what a caller may do: package session does
// that.
//
// This package is not part of the promised API.
package remoteapi

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/server/rpclimit"
	"github.com/lockstep/lockstep/server/tools"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/hookstate"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/remoterunner"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	// Prefix starts each route's path. Its number is the version of the messages.
	Prefix = "/remote/v1"
	// Header marks a reply as this package's, and not a proxy's or another program's.
	Header = "Lockstep-Remote"

	maxRequestBytes = 32 << 20
	readTimeout     = 2 * time.Minute
	maxPageSize     = 500
)

// Request holds the arguments of every operation. Each operation reads only the fields that it needs.
type Request struct {
	From    *remoterunner.Submission `json:"from,omitempty"`
	Session string                   `json:"session,omitempty"`
	Call    tools.Forwarded          `json:"call,omitzero"`

	Recall     bool               `json:"recall,omitempty"`
	Activity   engine.Key         `json:"activity,omitempty"`
	Filter     query.Filter       `json:"filter,omitzero"`
	AllKeys    bool               `json:"all_keys,omitempty"`
	WithTokens bool               `json:"with_tokens,omitempty"`
	Tokens     []string           `json:"tokens,omitempty"`
	Folders    []string           `json:"folders,omitempty"`
	Findings   []string           `json:"findings,omitempty"`
	Reason     string             `json:"reason,omitempty"`
	ElementID  string             `json:"element_id,omitempty"`
	Variables  []byte             `json:"variables,omitempty"` // as the record writes values, which keeps their types
	Option     string             `json:"option,omitempty"`
	Statement  approval.Statement `json:"statement,omitzero"`
	Comment    string             `json:"comment,omitempty"`
	Signature  string             `json:"signature,omitempty"`
}

// Response holds exactly one of a result, a request for evidence, and a refusal. A refusal has the same form and status as
// in the gateway. The one reply that is not a Response is an export, which is streamed as it is.
type Response[T any] struct {
	Result  T                    `json:"result"`
	Need    *evidence.Request    `json:"need,omitempty"`
	Refusal *enforcement.Refusal `json:"error,omitempty"`
}

// Page is one page of a list of sessions.
type Page struct {
	Sessions []view.Summary `json:"sessions"`
	Next     string         `json:"next_cursor,omitempty"`
}

// call is one request, with the service as its caller may use it.
type call struct {
	Request
	ctx     context.Context
	service *session.Service
	scoped  session.Scoped
}

// operations returns the handler of each operation, by the name in its path.
func operations() map[string]func(call) (any, error) {
	return map[string]func(call) (any, error){
		"call":   callTool,
		"caller": infallible(func(c call) any { return c.scoped.Caller() }),
		"workflows": func(c call) (any, error) {
			listing, err := c.scoped.Catalog(c.ctx)
			return discovery.Menu(listing), err
		},
		"post":     func(c call) (any, error) { return hookstate.Read(c.ctx, c.scoped.Reader, c.Session, c.Recall) },
		"open":     func(c call) (any, error) { return c.scoped.IsOpen(c.ctx, c.Session, c.Activity) },
		"sessions": listSessions,
		"latest":   func(c call) (any, error) { return c.scoped.Latest(c.ctx, c.Folders) },
		"status":   func(c call) (any, error) { return c.scoped.Status(c.ctx, c.Session) },
		"trace":    func(c call) (any, error) { return c.scoped.Trace(c.ctx, c.Session, c.WithTokens) },
		"tokens":   func(c call) (any, error) { return c.scoped.ResolveTokens(c.Tokens) },
		"export":   func(c call) (any, error) { return c.scoped.StreamExport(c.ctx, c.Session) },
		"key":      publicKeys,
		"cancel":   func(c call) (any, error) { return c.scoped.Cancel(c.ctx, c.Session, c.Reason) },
		"accept": func(c call) (any, error) {
			return c.scoped.Accept(c.ctx, c.Session, session.Signed{Statement: c.Statement, Signature: c.Signature})
		},
		"trusted": func(c call) (any, error) { return c.scoped.NoteTrust(c.ctx, c.Session) },
		"resolve": withVariables(func(c call, set engine.Attrs) (any, error) {
			return c.scoped.Resolve(c.ctx, c.Session, c.ElementID, set)
		}),
		"reactivate": withVariables(func(c call, set engine.Attrs) (any, error) { return c.scoped.Reactivate(c.ctx, c.Session, set) }),
		"close":      func(c call) (any, error) { return c.scoped.CloseCase(c.ctx, c.Session) },
		"waivable":   func(c call) (any, error) { return c.scoped.PrepareWaiver(c.ctx, c.Session, c.Findings) },
		"waive":      func(c call) (any, error) { return c.scoped.Waive(c.ctx, c.Statement, c.Reason, c.Signature) },
		"ask":        func(c call) (any, error) { return c.scoped.Ask(c.ctx, c.Session, c.ElementID, c.Option) },
		"approve":    func(c call) (any, error) { return c.scoped.Approve(c.ctx, c.Statement, c.Comment, c.Signature) },
	}
}

// infallible adapts an operation that cannot fail.
func infallible(get func(call) any) func(call) (any, error) {
	return func(c call) (any, error) { return get(c), nil }
}

// publicKeys returns, as PEM, the current signing key or every key that is not retired.
func publicKeys(c call) (any, error) {
	keys, err := c.scoped.PublicKeys(c.ctx)
	if err != nil {
		return nil, err
	}
	if !c.AllKeys {
		keys = keys[:1]
	}
	return trace.FormatPublicKeys(keys), nil
}

// callTool makes an agent's forwarded tool call.
func callTool(c call) (any, error) {
	if len(c.Call.Arguments) > rpclimit.MaxCallBytes {
		c.Call.Arguments = []byte(rpclimit.Dropped)
	}
	return tools.Relay(c.ctx, c.service, c.scoped.Caller(), c.Call, c.From)
}

func listSessions(c call) (_ any, err error) {
	var page Page
	if c.Filter.Limit <= 0 || c.Filter.Limit > maxPageSize {
		c.Filter.Limit = maxPageSize
	}
	page.Sessions, page.Next, err = c.scoped.Sessions(c.ctx, c.Filter)
	return page, err
}

// withVariables decodes the request's variables for an operation that sets them.
func withVariables(do func(call, engine.Attrs) (any, error)) func(call) (any, error) {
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

// New returns the handler of every path under [Prefix]. Unless acceptsEvidence is true, it serves only a person's commands.
func New(service *session.Service, guard *middleware.Guard, acceptsEvidence bool) http.Handler {
	mux := http.NewServeMux()
	for name, operation := range operations() {
		if name == "call" && !acceptsEvidence {
			operation = func(call) (any, error) {
				return nil, enforcement.Forbidden.Refuse("This server takes no evidence from other machines. Connect the client to its /mcp, and work in its own workspace.")
			}
		}
		handler := serve(service, operation)
		if name != "call" && name != "post" && name != "open" { // As on /mcp, an agent's calls have no rate limit.
			handler = guard.Limit(handler)
		}
		mux.Handle("POST "+Prefix+"/"+name, handler)
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		middleware.Refuse(w, enforcement.NotAvailable.Refuse("The server does not know this request. Run the same version of Lockstep as it does."))
	})
	authenticated := guard.Authenticate(mux, guard.Limit(http.HandlerFunc(middleware.RefuseUnauthenticated)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(Header, "1")
		authenticated.ServeHTTP(w, r)
	})
}

func serve(service *session.Service, operation func(call) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := call{ctx: r.Context(), service: service}
		if err := c.read(w, r); err != nil {
			middleware.Refuse(w, refusals.From(err))
			return
		}
		c.scoped = middleware.Scope(r).WithSubmission(c.From)
		result, err := operation(c)
		if err != nil {
			middleware.Refuse(w, refusals.From(err))
			return
		}
		if export, isExport := result.(*trace.ExportStream); isExport {
			middleware.WriteExport(w, export)
			return
		}
		response := Response[any]{Result: result}
		if c.From.Need != nil {
			response = Response[any]{Need: c.From.Need}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(response)
	})
}

func (request *Request) read(w http.ResponseWriter, r *http.Request) error {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(readTimeout))
	defer func() { _ = control.SetReadDeadline(time.Time{}) }()
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(request)
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return enforcement.LimitExceeded.Refuse("A call and its list of edited files have at most %d MiB. Have git ignore what is generated.", maxRequestBytes>>20)
	}
	if err != nil || request.From == nil {
		return enforcement.InvalidArgument.Refuse("The request cannot be read. These routes are for `lockstep --remote` of the server's version; other programs use /api/v1.")
	}
	return request.From.Check()
}
