package host

import (
	"cmp"
)

// Place is a session's position in a list of sessions.
type Place struct {
	Started int64  `json:"started"` // in Unix milliseconds
	Index   string `json:"index"`
}

// Compare orders the most recently started session first, and then by index.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(other.Started, p.Started), cmp.Compare(p.Index, other.Index))
}

// Entry holds the fields that sessions are listed and filtered by. Most commits do not change it.
type Entry struct {
	Place
	WorkflowID string `json:"workflow,omitempty"`
	Owner      string `json:"owner,omitempty"`
	Status     string `json:"status,omitempty"`
	Open       bool   `json:"open,omitempty"`
	Asking     bool   `json:"asking,omitempty"` // A checkpoint is open.
}

// Filter selects a page of sessions. A zero field matches every session.
type Filter struct {
	WorkflowID string
	Owner      string
	Status     string
	Open       bool
	Asking     bool
	// After is the place of the last entry of the previous page.
	After Place
	Limit int
}

// Matches reports whether the filter selects an entry. It ignores After and Limit.
func (f Filter) Matches(e Entry) bool {
	return (f.WorkflowID == "" || f.WorkflowID == e.WorkflowID) && (f.Owner == "" || f.Owner == e.Owner) &&
		(f.Status == "" || f.Status == e.Status) && (!f.Open || e.Open) && (!f.Asking || e.Asking)
}
