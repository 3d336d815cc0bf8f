package trace

import (
	"time"

	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Start is the session's part of an [engine.CaseStarted] row. [engine.StartPayload] is the engine's part.
type Start struct {
	Session    string    `json:"session"`
	Time       time.Time `json:"time"`
	WorkflowID string    `json:"workflow"`
	Version    string    `json:"version,omitempty"`
	Digest     string    `json:"digest"` // of the pinned bundle
	Source     string    `json:"source,omitempty"`
	Workspace  string    `json:"workspace,omitempty"`
	Config     string    `json:"config,omitempty"` // the digest of the workspace's config
	Goal       string    `json:"goal,omitempty"`
	Parent     string    `json:"parent,omitempty"`
	Owner      string    `json:"owner,omitempty"` // the id of the HTTP token that started it
	Strict     bool      `json:"strict,omitempty"`
	// Request, for an idempotent start, is a digest of its key, a dot, and a digest of its arguments.
	Request string `json:"request,omitempty"`
	// Machine and Folder locate the agent's workspace if it is on another machine. Workspace is then a folder on the server, for connectors.
	Machine string `json:"machine,omitempty"`
	Folder  string `json:"folder,omitempty"`
	// HidesBundled means that the workflow has the id of a bundled one, and is not that one.
	HidesBundled bool `json:"hides_bundled,omitempty"`
}

// Remote reports whether the session's checks and edits are submitted from another machine, and not seen by the server.
func (s Start) Remote() bool { return s.Machine != "" }

// Under returns the start with its paths on the server made absolute. The record has "~" for the user's home directory.
func (s Start) Under(userHome string) Start {
	s.Source = homepath.Expand(s.Source, userHome)
	s.Workspace = homepath.Expand(s.Workspace, userHome)
	return s
}

// Attrs returns the attributes to add to the [engine.CaseStarted] event.
func (s Start) Attrs() engine.Attrs {
	return engine.Attrs{}.WithString("session", s.Session).WithString("version", s.Version).WithString("model", s.Digest).
		WithString("source", s.Source).WithString("workspace", s.Workspace).WithString("config", s.Config).
		WithString("goal", s.Goal).WithString("parent", s.Parent).WithString("owner", s.Owner).WithFlag("strict", s.Strict).
		WithString("request", s.Request).WithString("machine", s.Machine).WithString("folder", s.Folder).
		WithFlag("hides_bundled", s.HidesBundled)
}

// StartOf decodes an [engine.CaseStarted] row.
func StartOf(row StoredRow) Start {
	a := row.Attrs
	return Start{
		Session:    a.String("session"),
		Time:       row.Time,
		WorkflowID: row.ElementID,
		Version:    a.String("version"),
		Digest:     a.String("model"),
		Source:     a.String("source"),
		Workspace:  a.String("workspace"),
		Config:     a.String("config"),
		Goal:       a.String("goal"),
		Parent:     a.String("parent"),
		Owner:      a.String("owner"),
		Strict:     a.Flag("strict"),
		Request:    a.String("request"),
		Machine:    a.String("machine"),
		Folder:     a.String("folder"),

		HidesBundled: a.Flag("hides_bundled"),
	}
}

// MarkWorkflow returns a workflow's id or title as it is shown, with a mark if the workflow hides a bundled one.
func MarkWorkflow(name string, hidesBundled bool) string {
	if hidesBundled && name != "" {
		return name + " (hides the bundled workflow)"
	}
	return name
}
