package gateway

import (
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/tools"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

func listSessions(c *call) (any, error) {
	filter, err := c.filter()
	if err != nil {
		return nil, err
	}
	summaries, next, err := c.Sessions(c.ctx, filter)
	return listPage("sessions", summaries, next), err
}

// decodeWithVariables decodes the body, and reads the field of it that holds variables.
func (c *call) decodeWithVariables(into any, field *json.RawMessage) (engine.Attrs, error) {
	if err := c.decode(into); err != nil {
		return nil, err
	}
	return tools.Variables(*field)
}

func startSession(c *call) (any, error) {
	var request struct {
		WorkflowID string          `json:"workflow_id"`
		Variables  json.RawMessage `json:"variables"`
		Goal       string          `json:"goal"`
		Workspace  string          `json:"workspace"`
		Parent     string          `json:"parent_session"`
	}
	variables, err := c.decodeWithVariables(&request, &request.Variables)
	if err != nil {
		return nil, err
	}
	view, err := c.Start(c.ctx, session.Starting{WorkflowID: request.WorkflowID, Variables: variables, Goal: request.Goal,
		Workspace: request.Workspace, Parent: request.Parent, Key: c.r.Header.Get("Idempotency-Key")})
	if err != nil {
		return nil, err
	}
	c.w.Header().Set("Location", Prefix+"/sessions/"+view.Session)
	if !slices.ContainsFunc(view.Warnings, func(w trace.Warning) bool { return w.Code == enforcement.RepeatedCall.Name }) {
		c.status = http.StatusCreated
	}
	return view, nil
}

func getSession(c *call) (any, error) { return c.Status(c.ctx, c.session()) }

func cancelSession(c *call) (any, error) {
	var request struct {
		Reason string `json:"reason"`
	}
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	return c.Cancel(c.ctx, c.session(), request.Reason)
}

func resolveIncident(c *call) (any, error) {
	var request struct {
		ElementID string          `json:"element_id"`
		Variables json.RawMessage `json:"variables"`
	}
	variables, err := c.decodeWithVariables(&request, &request.Variables)
	if err != nil {
		return nil, err
	}
	return c.Resolve(c.ctx, c.session(), request.ElementID, variables)
}

func reactivateCase(c *call) (any, error) {
	var request struct {
		Variables json.RawMessage `json:"variables"`
	}
	variables, err := c.decodeWithVariables(&request, &request.Variables)
	if err != nil {
		return nil, err
	}
	return c.Reactivate(c.ctx, c.session(), variables)
}

func closeCase(c *call) (any, error) { return c.CloseCase(c.ctx, c.session()) }

func sendEvent(c *call) (any, error) {
	var request struct {
		Name      string          `json:"name"`
		Variables json.RawMessage `json:"variables"`
	}
	variables, err := c.decodeWithVariables(&request, &request.Variables)
	if err != nil {
		return nil, err
	}
	return c.SendEvent(c.ctx, c.session(), request.Name, variables)
}

func getHistory(c *call) (any, error) {
	limit, err := c.limit()
	if err != nil {
		return nil, err
	}
	after, err := parseInt("cursor", c.query("cursor"), 0, 0, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	history, err := c.History(c.ctx, c.session(), after, limit)
	page := struct {
		query.History
		Next string `json:"next_cursor,omitempty"`
	}{History: history}
	if last := after + int64(len(history.Rows)); last < history.Head.Seq {
		page.Next = strconv.FormatInt(last, 10)
	}
	return page, err
}

func getExport(c *call) (any, error) { return c.StreamExport(c.ctx, c.session()) }

func getReplay(c *call) (any, error) { return c.Replay(c.ctx, c.session()) }

func listCheckpoints(c *call) (any, error) {
	filter, err := c.filter()
	if err != nil {
		return nil, err
	}
	open, next, err := c.Inbox(c.ctx, filter)
	return listPage("checkpoints", open, next), err
}

func answerCheckpoint(c *call) (any, error) {
	var request struct {
		Option  string `json:"option_id"`
		Comment string `json:"comment"`
		Visit   int64  `json:"visit"`
	}
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	return c.Answer(c.ctx, c.session(), session.Answering{CheckpointID: c.r.PathValue("checkpoint"), Visit: request.Visit, OptionID: request.Option, Comment: request.Comment})
}
