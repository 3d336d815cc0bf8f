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
	damagedList = "spoiled/"
	// numberSize is the length of the encoded time that comes before the session index in a list's key.
	numberSize = 8
)

// summary holds the fields that a session is listed by. Most commits do not change it.
type summary struct {
	host.Entry
	Workspace string `json:"workspace,omitempty"`
	Digest    string `json:"digest"`
	// Due is when the leader must load the session, in Unix milliseconds. 1 means now, and 0 means never.
	Due int64 `json:"due,omitempty"`
}

func summaryOf(state host.State) summary {
	s := summary{Entry: state.Entry(), Workspace: state.Start().Workspace, Digest: state.Start().Digest}
	if backlog := state.Backlog(); len(backlog.Commands) > 0 {
		s.Due = 1
	} else if !backlog.Due.IsZero() {
		s.Due = max(1, backlog.Due.UnixMilli())
	}
	return s
}

// listBy returns the key prefix of the list of sessions whose field has a value. The value is hashed, because it may
// be any text.
func listBy(field, value string) string {
	sum := sha256.Sum256([]byte(value))
	return "list/" + field + "/" + string(sum[:12])
}

// placeKey returns a key that sorts in the order of [host.Place.Compare].
func placeKey(p host.Place) string { return sortable(uint64(p.Started)^math.MaxInt64) + p.Index }

func numberOf(key string) uint64 { return binary.BigEndian.Uint64([]byte(key[:numberSize])) }

// keys returns the session's key and value in each list that it belongs to.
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

// updateLists moves a session between lists when its summary changes.
func (s *State) updateLists(before, after summary) {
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
		s.putUnsealed(key, []byte(value))
	}
}

// narrowestList returns the list that is likely to hold the fewest sessions that the filter rejects.
func narrowestList(f host.Filter) string {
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

// Find implements [host.Host.Find] on this node's copy.
func (s *State) Find(filter host.Filter) (page []host.Entry, err error) {
	from := ""
	if filter.After.Index != "" {
		from = placeKey(filter.After) + "\x00"
	}
	err = s.scan(narrowestList(filter), from, func(key string, _ []byte) bool {
		place := host.Place{Started: int64(numberOf(key) ^ math.MaxInt64), Index: key[numberSize:]}
		if r := s.find(place.Index); r != nil {
			entry := r.Summary.Entry
			if entry.Index == "" { // The session is damaged, and is listed as damaged.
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

// Listed is a session in a list. Workspace is set only in the list of open sessions.
type Listed struct {
	Index     string `json:"i"`
	Workspace string `json:"w,omitempty"`
}

// List returns all sessions or the open ones, the latest started first.
func (s *State) List(open bool) (listed []Listed, err error) {
	err = s.scan(narrowestList(host.Filter{Open: open}), "", func(key string, workspace []byte) bool {
		listed = append(listed, Listed{key[numberSize:], string(workspace)})
		return true
	})
	return listed, err
}

// Due returns the sessions that have commands, or a timer that is due by the given time.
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

// IsDue reports whether [State.Due] would return a session.
func (s *State) IsDue(index string, by time.Time) (due bool) {
	_ = s.withLock(func() error { // Nothing is due on a node that has halted
		r := s.find(index)
		due = r != nil && r.Summary.Due != 0 && r.Summary.Due <= max(1, by.UnixMilli())
		return nil
	})
	return due
}

// DamagedCount returns how many sessions this node has marked as damaged.
func (s *State) DamagedCount() (count int, err error) {
	err = s.scan(damagedList, "", func(string, []byte) bool {
		count++
		return true
	})
	return count, err
}
