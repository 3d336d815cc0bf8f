package host

import (
	"cmp"
)

// Place is a session's place in a list.
type Place struct {
	Started int64  `json:"started"` // in Unix milliseconds
	Index   string `json:"index"`
}

// Compare puts the latest started first.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(other.Started, p.Started), cmp.Compare(p.Index, other.Index))
}

// Entry is what a session can be found by. Most commits leave it as it was.
type Entry struct {
	Place
	WorkflowID string `json:"workflow,omitempty"`
	Owner      string `json:"owner,omitempty"`
	Status     string `json:"status,omitempty"`
	Open       bool   `json:"open,omitempty"`
	Asking     bool   `json:"asking,omitempty"` // a checkpoint is open
}

// Filter picks a page of sessions. A field that is left zero matches all.
type Filter struct {
	WorkflowID string
	Owner      string
	Status     string
	Open       bool
	Asking     bool
	// After is the place of the last entry of the page before.
	After Place
	Limit int
}

// Matches heeds neither After nor Limit.
func (f Filter) Matches(e Entry) bool {
	return (f.WorkflowID == "" || f.WorkflowID == e.WorkflowID) && (f.Owner == "" || f.Owner == e.Owner) &&
		(f.Status == "" || f.Status == e.Status) && (!f.Open || e.Open) && (!f.Asking || e.Asking)
}
