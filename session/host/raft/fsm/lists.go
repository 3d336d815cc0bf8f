package fsm

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"math"
	"time"

	"github.com/lockstep/lockstep/session/host"
)

const (
	allList     = "list/all/"
	openList    = "list/open/"
	askingList  = "list/asking/"
	dueList     = "due/"
	spoiledList = "spoiled/"
	// numberSize is the length of the start or the time that comes before an index in a list's key.
	numberSize = 8
)

// summary is what a session is listed by. Most commits leave it as it was.
type summary struct {
	host.Entry
	Workspace string `json:"workspace,omitempty"`
	Digest    string `json:"digest"`
	// Due is when the leader has to look at the session, in Unix milliseconds: 1 for at once, and 0 for never.
	Due int64 `json:"due,omitempty"`
}

func summaryOf(c host.State) summary {
	s := summary{Entry: c.Entry(), Workspace: c.Start().Workspace, Digest: c.Start().Digest}
	if backlog := c.Backlog(); len(backlog.Commands) > 0 {
		s.Due = 1
	} else if !backlog.Due.IsZero() {
		s.Due = max(1, backlog.Due.UnixMilli())
	}
	return s
}

// listBy names the list of the sessions that have a value, which may be any text.
func listBy(field, value string) string {
	sum := sha256.Sum256([]byte(value))
	return "list/" + field + "/" + string(sum[:12])
}

// placeKey sorts as [host.Place.Compare] does.
func placeKey(p host.Place) string { return sortable(uint64(p.Started)^math.MaxInt64) + p.Index }

func numberOf(key string) uint64 { return binary.BigEndian.Uint64([]byte(key[:numberSize])) }

// keys are the session's in each list that it is in, with their values.
func (s summary) keys() map[string]string {
	if s.Index == "" {
		return nil
	}
	place := placeKey(s.Place)
	keys := map[string]string{allList + place: "", listBy("workflow", s.WorkflowID) + place: "", listBy("status", s.Status) + place: ""}
	if s.Owner != "" {
		keys[listBy("owner", s.Owner)+place] = ""
	}
	if s.Open {
		keys[openList+place] = s.Workspace
	}
	if s.Asking {
		keys[askingList+place] = ""
	}
	if s.Due != 0 {
		keys[dueList+sortable(uint64(s.Due))+s.Index] = ""
	}
	return keys
}

func (s *State) relist(before, after summary) {
	if before == after {
		return
	}
	gone := before.keys()
	added := after.keys()
	maps.DeleteFunc(gone, func(key, _ string) bool {
		_, stays := added[key]
		delete(added, key)
		return stays
	})
	for key := range gone {
		s.remove(key)
	}
	for key, value := range added {
		s.putBare(key, []byte(value))
	}
}

// narrowest picks the list that is likely to hold the fewest sessions beside those that match.
func narrowest(f host.Filter) string {
	switch {
	case f.Asking:
		return askingList
	case f.Owner != "":
		return listBy("owner", f.Owner)
	case f.Status != "":
		return listBy("status", f.Status)
	case f.WorkflowID != "":
		return listBy("workflow", f.WorkflowID)
	case f.Open:
		return openList
	}
	return allList
}

// Find is [host.Host.Find].
func (s *State) Find(filter host.Filter) (page []host.Entry, err error) {
	from := ""
	if filter.After.Index != "" {
		from = placeKey(filter.After) + "\x00"
	}
	err = s.scan(narrowest(filter), from, func(key string, _ []byte) bool {
		place := host.Place{Started: int64(numberOf(key) ^ math.MaxInt64), Index: key[numberSize:]}
		if r := s.find(place.Index); r != nil {
			entry := r.Summary.Entry
			if entry.Index == "" { // it is damaged, and is listed as such
				entry.Place = place
			}
			if entry.Place == place && filter.Matches(entry) {
				page = append(page, entry)
			}
		}
		return filter.Limit <= 0 || len(page) < filter.Limit
	})
	return page, err
}

// Listed is a session in a list. Only the list of those that are open has their workspaces.
type Listed struct {
	Index     string `json:"i"`
	Workspace string `json:"w,omitempty"`
}

// List returns all sessions or the open ones, the latest started first.
func (s *State) List(open bool) (listed []Listed, err error) {
	err = s.scan(narrowest(host.Filter{Open: open}), "", func(key string, workspace []byte) bool {
		listed = append(listed, Listed{key[numberSize:], string(workspace)})
		return true
	})
	return listed, err
}

// Due returns the sessions that have commands, or a timer that is due by then.
func (s *State) Due(by time.Time) (indexes []string, err error) {
	err = s.scan(dueList, "", func(key string, _ []byte) bool {
		due := int64(numberOf(key)) <= max(1, by.UnixMilli())
		if due {
			indexes = append(indexes, key[numberSize:])
		}
		return due
	})
	return indexes, err
}

// IsDue tells whether [State.Due] would return a session.
func (s *State) IsDue(index string, by time.Time) (due bool) {
	_ = s.use(func() error { // nothing is due on a node that has halted
		r := s.find(index)
		due = r != nil && r.Summary.Due != 0 && r.Summary.Due <= max(1, by.UnixMilli())
		return nil
	})
	return due
}

// Spoiled counts the sessions that this node has had to set aside.
func (s *State) Spoiled() (count int, err error) {
	err = s.scan(spoiledList, "", func(string, []byte) bool {
		count++
		return true
	})
	return count, err
}
