package remote

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/server/remoteapi"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Caller returns the holder of the token.
func (c *Client) Caller(ctx context.Context) (auth.Caller, error) {
	return callServer[auth.Caller](ctx, c, "caller", remoteapi.Request{})
}

// Recent calls [query.Reader.Recent], except that the rest are not counted: more is -1 if there are any.
func (c *Client) Recent(ctx context.Context, onlyOpen bool, limit int) (summaries []view.Summary, more int, err error) {
	summaries = []view.Summary{}
	var filter query.Filter
	if onlyOpen {
		filter.Status = query.AnyOpenStatus
	}
	for limit <= 0 || len(summaries) < limit {
		filter.Limit = limit - len(summaries)
		page, err := callServer[remoteapi.Page](ctx, c, "sessions", remoteapi.Request{Filter: filter})
		summaries = append(summaries, page.Sessions...)
		filter.Cursor = page.Next
		if err != nil || page.Next == "" {
			return summaries, 0, err
		}
	}
	return summaries, -1, nil
}

// Latest calls [query.Reader.Latest].
func (c *Client) Latest(ctx context.Context, folders []string) (string, error) {
	// A record has "~" for this machine's home directory, unless an earlier release wrote it.
	for _, folder := range folders {
		folders = append(slices.Clip(folders), homepath.Shorten(folder, homepath.Dir()))
	}
	return callServer[string](ctx, c, "latest", remoteapi.Request{Folders: folders})
}

// Status calls [query.Reader.Status].
func (c *Client) Status(ctx context.Context, index string) (*view.View, error) {
	return callServer[*view.View](ctx, c, "status", remoteapi.Request{Session: index})
}

// Trace calls [query.Reader.Trace].
func (c *Client) Trace(ctx context.Context, index string, withTokens bool) (*query.Trace, error) {
	return callServer[*query.Trace](ctx, c, "trace", remoteapi.Request{Session: index, WithTokens: withTokens})
}

// ResolveTokens calls [query.Reader.ResolveTokens].
func (c *Client) ResolveTokens(ctx context.Context, tokens []string) (*query.Trace, error) {
	return callServer[*query.Trace](ctx, c, "tokens", remoteapi.Request{Tokens: tokens})
}

// Export calls [query.Reader.Export].
func (c *Client) Export(ctx context.Context, index string) (export *trace.Export, err error) {
	err = c.UseExport(ctx, index, func(stream *trace.ExportStream) error {
		export, err = stream.Collect()
		return err
	})
	return export, err
}

// UseExport calls [query.Reader.StreamExport], and passes the result to use while the server sends it.
func (c *Client) UseExport(ctx context.Context, index string, use func(*trace.ExportStream) error) error {
	return c.exchange(ctx, "export", remoteapi.Request{Session: index}, func(reply *http.Response) error {
		if reply.StatusCode != http.StatusOK {
			_, _, err := decodeReply[any](c, reply)
			return cmp.Or(err, c.unexpectedReply(reply))
		}
		stream, err := trace.ReadExport(reply.Body)
		if err != nil {
			return fmt.Errorf("cannot use the server's export: %w", err)
		}
		return use(stream)
	})
}

// PublicKeys calls [query.Reader.PublicKeys].
func (c *Client) PublicKeys(ctx context.Context) ([]ed25519.PublicKey, error) {
	text, err := callServer[string](ctx, c, "key", remoteapi.Request{AllKeys: true})
	if err != nil {
		return nil, err
	}
	keys, err := trace.ParsePublicKeys([]byte(text))
	if err != nil {
		return nil, errors.New("the server did not send its public keys")
	}
	return keys, nil
}

// Cancel calls [session.Scoped.Cancel].
func (c *Client) Cancel(ctx context.Context, index, reason string) (*view.View, error) {
	return callServer[*view.View](ctx, c, "cancel", remoteapi.Request{Session: index, Reason: reason})
}

// Resolve calls [session.Scoped.Resolve].
func (c *Client) Resolve(ctx context.Context, index, elementID string, variables engine.Attrs) (*view.View, error) {
	return callServer[*view.View](ctx, c, "resolve", remoteapi.Request{Session: index, ElementID: elementID, Variables: variables.Value().AppendRecord(nil, false)})
}

// Reactivate calls [session.Scoped.Reactivate].
func (c *Client) Reactivate(ctx context.Context, index string, variables engine.Attrs) (*view.View, error) {
	return callServer[*view.View](ctx, c, "reactivate", remoteapi.Request{Session: index, Variables: variables.Value().AppendRecord(nil, false)})
}

// CloseCase calls [session.Scoped.CloseCase].
func (c *Client) CloseCase(ctx context.Context, index string) (*view.View, error) {
	return callServer[*view.View](ctx, c, "close", remoteapi.Request{Session: index})
}

// Accept calls [session.Scoped.Accept], of the edits on this machine.
func (c *Client) Accept(ctx context.Context, index string, signed session.Signed) ([]string, error) {
	return submit[[]string](ctx, c, "accept", index, false, remoteapi.Request{Session: index, Statement: signed.Statement, Signature: signed.Signature})
}

// Rewind puts back the files that a session has edited on this machine.
func (c *Client) Rewind(ctx context.Context, index string, request evidence.RewindRequest) (evidence.Rewound, error) {
	export, err := c.Export(ctx, index)
	if err != nil {
		return evidence.Rewound{}, err
	}
	return c.runner.Rewind(ctx, export, request)
}

// NoteTrust tells the sessions that are open in a folder that a person has trusted its config again.
func (c *Client) NoteTrust(ctx context.Context, folder string) error {
	for _, index := range c.runner.OpenIn(folder) {
		_, err := submit[*view.View](ctx, c, "trusted", index, true, remoteapi.Request{Session: index})
		if err != nil && refusals.From(err).Code != enforcement.SessionEnded.Name {
			return err
		}
	}
	return nil
}

// Ask calls [session.Scoped.Ask].
func (c *Client) Ask(ctx context.Context, index, checkpointID, option string) (session.ApprovalRequest, error) {
	request, err := callServer[session.ApprovalRequest](ctx, c, "ask", remoteapi.Request{Session: index, ElementID: checkpointID, Option: option})
	if signed := request.Statement; err == nil && (signed.Session != index || signed.Option != option || signed.Checkpoint != request.Checkpoint.CheckpointID) {
		return request, errors.New("the server asks for a signature on something other than this answer, so nothing was signed")
	}
	return request, err
}

// Approve calls [session.Scoped.Approve]. On the session's own machine, a signature goes with the approvers as they are trusted now.
func (c *Client) Approve(ctx context.Context, statement approval.Statement, comment, signature string) (*view.View, error) {
	request := remoteapi.Request{Statement: statement, Comment: comment, Signature: signature}
	return submit[*view.View](ctx, c, "approve", statement.Session, signature != "", request)
}

// PrepareWaiver calls [session.Scoped.PrepareWaiver].
func (c *Client) PrepareWaiver(ctx context.Context, index string, ids []string) (session.WaiverRequest, error) {
	request, err := callServer[session.WaiverRequest](ctx, c, "waivable", remoteapi.Request{Session: index, Findings: ids})
	var shown []string
	for _, finding := range request.Findings {
		shown = append(shown, finding.ID)
	}
	if err == nil && request.Statement != approval.Waiver(index, shown, request.Statement.Head) {
		return request, errors.New("the server asks for a signature on something other than this waiver, so nothing was signed")
	}
	return request, err
}

// Waive calls [session.Scoped.Waive].
func (c *Client) Waive(ctx context.Context, statement approval.Statement, reason, signature string) (*view.View, error) {
	request := remoteapi.Request{Statement: statement, Reason: reason, Signature: signature}
	return submit[*view.View](ctx, c, "waive", statement.Session, signature != "", request)
}

// Diff calls [session.Scoped.Diff], for a session whose workspace is on this machine.
func (c *Client) Diff(ctx context.Context, index, activityID string) ([]source.File, error) {
	export, err := c.Export(ctx, index)
	if err != nil {
		return nil, err
	}
	return c.runner.Diff(ctx, export, activityID)
}
