package local

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/filestamp"
	"github.com/lockstep/lockstep/session/host"
)

// The index file has a line for each change to a session's entry, and the last line for a session counts. It is never
// synced and never trusted: a process checks it against the sessions' folders before it first lists them.
const (
	indexFile   = "index.jsonl"
	indexLock   = ".index"
	indexFormat = 1
)

type indexLine struct {
	Format int `json:"format"`
	host.Entry
	// Size is the size of the record when the line was written.
	Size int64 `json:"size,omitempty"`
	// Gone marks a session that was removed.
	Gone bool `json:"gone,omitempty"`
	// Generation is random, and alone on the first line. It distinguishes a file that was rewritten from one that has
	// grown.
	Generation string `json:"edition,omitempty"`
}

// index is this process's copy of the index file.
type index struct {
	mu      sync.Mutex
	checked bool   // The copy has been compared with the sessions' folders.
	first   string // the file's first line
	read    int64  // the number of bytes read so far
	lines   int
	byName  map[string]*indexLine
	sorted  sortedLines
	asking  sortedLines // the sessions with an open checkpoint, which every page of the console counts
}

// sortedLines are index lines in order of their start times. The latest is last, because most lines are added there.
type sortedLines []*indexLine

// updateIndex appends the session's entry to the index if it has changed. If the line is lost, the next process that
// writes to the session or lists sessions adds it again.
func (s *session) updateIndex() {
	entry := s.state.Entry()
	if entry == s.listed {
		return
	}
	if s.host.appendToIndex(indexLine{Entry: entry, Size: s.stored.size}) == nil {
		s.listed = entry
	}
}

func (l indexLine) text() []byte {
	l.Format = indexFormat
	text, _ := json.Marshal(l) // it holds only strings and numbers
	return append(text, '\n')
}

func (h *Host) appendToIndex(line indexLine) error {
	unlock, err := h.home.Lock(context.Background(), indexLock)
	if err != nil {
		return err
	}
	defer unlock()
	// The leading line break separates this line from one that a crash left incomplete.
	return h.home.Append(h.home.Path(indexFile), append([]byte("\n"), line.text()...))
}

// Find implements [host.Host].
func (h *Host) Find(ctx context.Context, filter host.Filter) ([]host.Entry, error) {
	x := &h.index
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := h.readIndex(); err != nil {
		return nil, err
	}
	if !x.checked {
		if err := h.checkIndex(ctx); err != nil {
			return nil, err
		}
	}
	candidates := x.sorted
	if filter.Asking {
		candidates = x.asking
	}
	if filter.After != (host.Place{}) {
		candidates = candidates[:candidates.find(filter.After)]
	}
	var page []host.Entry
	for i := len(candidates) - 1; i >= 0 && (filter.Limit == 0 || len(page) < filter.Limit); i-- {
		if filter.Matches(candidates[i].Entry) {
			page = append(page, candidates[i].Entry)
		}
	}
	return page, nil
}

// find returns how many lines come after a place in the order of [host.Place.Compare].
func (l sortedLines) find(place host.Place) int {
	return sort.Search(len(l), func(i int) bool { return l[i].Compare(place) <= 0 })
}

func (l sortedLines) with(line *indexLine) sortedLines {
	return slices.Insert(l, l.find(line.Place), line)
}

func (l sortedLines) without(line *indexLine) sortedLines {
	at := l.find(line.Place)
	return slices.Delete(l, at, at+1)
}

func (x *index) put(line indexLine) {
	if line.Gone {
		x.remove(line.Index)
		return
	}
	if old := x.byName[line.Index]; old != nil && old.Place == line.Place && old.Asking == line.Asking {
		*old = line
		return
	}
	x.remove(line.Index)
	x.byName[line.Index] = &line
	x.sorted = x.sorted.with(&line)
	if line.Asking {
		x.asking = x.asking.with(&line)
	}
}

func (x *index) remove(name string) {
	if old := x.byName[name]; old != nil {
		x.sorted = x.sorted.without(old)
		if old.Asking {
			x.asking = x.asking.without(old)
		}
		delete(x.byName, name)
	}
}

func (x *index) reset() {
	x.checked = false
	x.first = ""
	x.read = 0
	x.lines = 0
	x.byName = map[string]*indexLine{}
	x.sorted = nil
	x.asking = nil
}

// readIndex reads what has been added to the file since the last time.
func (h *Host) readIndex() error {
	x := &h.index
	file, err := h.home.FS.Open(h.home.Path(indexFile))
	if errors.Is(err, fs.ErrNotExist) {
		if x.byName == nil || x.read > 0 {
			x.reset()
		}
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	first := make([]byte, 128)
	n, _ := io.ReadFull(file, first)
	if x.byName == nil || !strings.HasPrefix(string(first[:n]), x.first) || filestamp.Of(file.Stat()).Size < x.read {
		x.reset()
	}
	if _, err := file.Seek(x.read, io.SeekStart); err != nil {
		return err
	}
	x.first = string(first[:n])
	for reader := bufio.NewReader(file); ; {
		text, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		x.read += int64(len(text))
		var line indexLine
		if len(text) > 1 && json.Unmarshal(text, &line) == nil && line.Format == indexFormat && host.ValidIndex(line.Index) {
			x.lines++
			x.put(line)
		}
	}
}

// checkIndex drops the sessions that no longer exist, and loads those that are missing from the index or whose entry
// may be stale.
func (h *Host) checkIndex(ctx context.Context) error {
	x := &h.index
	names, err := h.home.Names(h.home.Path("sessions"))
	if err != nil {
		return err
	}
	marked, _ := h.home.Names(h.home.Path("open"))
	open := make(map[string]bool, len(marked)) // A session that is listed as ended may have been reactivated.
	for _, name := range marked {
		open[name] = true
	}
	gone := maps.Clone(x.byName)
	for _, name := range names {
		delete(gone, name)
		line := x.byName[name]
		if !host.ValidIndex(name) {
			continue
		}
		if line == nil {
			h.reindexSession(ctx, name, true)
		} else if (line.Open || open[name]) && line.Size != newSession(h, name).historySize() {
			h.reindexSession(ctx, name, false)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := h.readIndex(); err != nil {
		return err
	}
	for name := range gone {
		x.remove(name)
	}
	x.checked = true
	if x.lines > 2*len(x.sorted)+1000 {
		_ = h.compactIndex(ctx) // Compacting is only an optimization.
	}
	return nil
}

// reindexSession loads a session and writes its entry. It also puts the entry in memory, so that a full disk does not
// hide the session.
func (h *Host) reindexSession(ctx context.Context, name string, missing bool) {
	locked, err := h.Lock(ctx, name)
	if err != nil {
		if missing && !errors.Is(err, host.ErrNotFound) { // A damaged session is listed last.
			h.index.put(indexLine{Entry: host.Entry{Place: host.Place{Index: name}}})
		}
		return
	}
	defer locked.Release()
	s := locked.(*session)
	s.listed = host.Entry{}
	s.updateIndex()
	h.index.put(indexLine{Entry: s.state.Entry(), Size: s.stored.size})
}

// compactIndex rewrites the index file with one line for each session.
func (h *Host) compactIndex(ctx context.Context) error {
	unlock, err := h.home.Lock(ctx, indexLock)
	if err != nil {
		return err
	}
	defer unlock()
	if err := h.readIndex(); err != nil {
		return err
	}
	x := &h.index
	text := indexLine{Generation: rand.Text()}.text()
	for _, line := range x.sorted {
		if line.Status != "" {
			text = append(text, line.text()...)
		}
	}
	if err := h.home.Replace(h.home.Path(indexFile), text); err != nil {
		return err
	}
	x.first = string(text[:min(len(text), 128)])
	x.read = int64(len(text))
	x.lines = len(x.sorted)
	return nil
}
