package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/stamp"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/workflows/engine"
)

// snapshotEvery is how many rows a cold load may have to fold.
const snapshotEvery = 1000

// session is one session's files, and what this process knows of them. It is a [host.Locked].
type session struct {
	host  *Host
	home  home.Home
	index string
	paths paths

	users   int   // guarded by the host's mutex
	lastUse int64 // likewise
	written atomic.Bool

	turn   chan struct{} // holding it guards the rest
	latch  home.Latch
	unlock func()
	c      host.State // nil until it is loaded, and after a change that was not committed
	stored position   // the end of the record
	marks  []position // places from which a scan can start
	listed host.Entry // what this process last told the index
	anchor anchor
	epoch  int64
	stamps [3]stamp.Stamp

	// marked is the marker of its work, and outdated the one before, which goes once the commit is made.
	marked, outdated string
	soon             bool // the marker is in work, not in later

	historyWriter, anchorWriter, narrativeWriter writer

	snapshot    []byte
	snapshotSeq int64
	told        int64 // the length that the semantic trace should have
	toldChecked bool  // the file is known to have it
}

type paths struct{ folder, history, snapshot, seal, narrative, anchor, marker string }

func newSession(h *Host, index string) *session {
	s := &session{host: h, home: h.home, index: index, turn: make(chan struct{}, 1)}
	s.paths = s.pathsIn(h.home.Path("sessions", index))
	return s
}

func (s *session) pathsIn(folder string) paths {
	return paths{
		folder:    folder,
		history:   filepath.Join(folder, "history.jsonl"),
		snapshot:  filepath.Join(folder, "session.json"),
		seal:      filepath.Join(folder, ".session-token"),
		narrative: filepath.Join(folder, "planning", "trace.md"),
		anchor:    s.home.Path("anchors", s.index),
		marker:    s.home.Path("open", s.index),
	}
}

func (s *session) guarded() [3]string {
	return [3]string{s.paths.history, s.paths.snapshot, s.paths.seal}
}

func (s *session) exists() bool {
	_, err := s.home.FS.Stat(s.paths.folder)
	return !errors.Is(err, fs.ErrNotExist)
}

func (s *session) State() host.State { return s.c }

func (s *session) Release() {
	if s.c != nil && s.c.Head() != s.stored.head {
		s.c = nil
	}
	finished := s.host.closed.Load() || s.c != nil && s.c.Ended()
	if s.c == nil || !keepOpen || finished {
		s.closeWriters()
	}
	if s.unlock != nil {
		s.unlock()
		s.unlock = nil
	}
	if finished {
		s.latch.Close()
	}
	<-s.turn
	s.host.checkIn(s)
}

// refresh verifies the files again if any has changed since this process last saw it.
func (s *session) refresh() error {
	unchanged := s.c != nil
	for i, path := range s.guarded() {
		unchanged = unchanged && stamp.Of(s.home.FS.Stat(path)) == s.stamps[i]
	}
	if unchanged {
		return nil
	}
	return s.load()
}

// restamp notes how a guarded file stands. Its time is first set back, since a
// write within the same tick of the kernel's clock would leave it the same.
func (s *session) restamp(i int) {
	path := s.guarded()[i]
	now := time.Now()
	_ = s.home.FS.Chtimes(path, time.Time{}, now.Add(-3*time.Second))
	s.stamps[i] = stamp.Of(s.home.FS.Stat(path))
	if s.stamps[i].Fresh(now) {
		s.stamps[i] = stamp.Stamp{} // it could not be set back, so the next call verifies
	}
}

// create builds the folder under another name, so that a crash leaves all of a session or none.
func (s *session) create(c host.State, rows []trace.StoredRow) error {
	if anchored, _ := s.home.Read(s.paths.anchor); s.exists() || len(anchored) > 0 {
		return host.ErrExists
	}
	final := s.paths
	batch := s.batch(rows)
	narrative := narrate(rows)
	s.paths = s.pathsIn(s.home.Path("sessions", ".new-"+s.index))
	s.c = c
	s.told = int64(len(narrative))
	draft := s.paths.folder
	err := s.home.WriteSynced(s.paths.history, batch)
	if err == nil {
		err = errors.Join(s.saveSnapshot(s.home.WriteSynced), s.home.SyncFolder(draft),
			s.home.Write(s.paths.narrative, narrative), s.mark(), s.markWork())
	}
	s.paths = final
	if err == nil {
		err = s.home.FS.Rename(draft, final.folder)
	}
	if err == nil {
		err = errors.Join(s.home.SyncFolder(filepath.Dir(final.folder)), s.home.SyncFolder(s.home.Dir))
	}
	if err != nil {
		s.c = nil
		return errors.Join(err, s.home.FS.RemoveAll(draft), s.home.FS.RemoveAll(final.folder), s.home.FS.RemoveAll(final.marker))
	}
	s.stored = position{c.Head(), int64(len(batch))}
	s.marks = nil
	s.toldChecked = true
	s.moveAnchor(true)
	s.list()
	for i := range s.stamps {
		s.restamp(i)
	}
	s.offerWork()
	return nil
}

func (s *session) Commit(rows []trace.StoredRow, durable bool) error {
	if err := s.markWork(); err != nil {
		return err
	}
	// As with work, the marker comes first: no crash may leave a reopened session that nobody finds.
	if slices.ContainsFunc(rows, func(row trace.StoredRow) bool { return row.Type == engine.CaseReactivated }) {
		if err := s.mark(); err != nil {
			return err
		}
	}
	batch := s.batch(rows)
	if err := s.append(batch, durable); err != nil {
		return err
	}
	s.restamp(0)
	s.stored = position{s.c.Head(), s.stored.size + int64(len(batch))}
	s.marks = marked(s.marks, s.stored)
	s.written.Store(true)
	// The call has happened. All that follows is rebuilt from the record if it fails.
	s.moveAnchor(durable)
	s.tell(narrate(rows))
	s.list()
	s.offerWork()
	if durable && s.c.Ended() {
		_ = s.mark()
	}
	if durable && s.c.Head().Seq-s.snapshotSeq >= snapshotEvery {
		_ = s.writeSnapshot()
	}
	return nil
}

// append adds a batch to the record, or leaves the record as it was.
func (s *session) append(batch []byte, durable bool) error {
	err := s.appendTo(&s.historyWriter, s.paths.history, batch)
	if err == nil && durable {
		err = home.SyncData(s.historyWriter.file)
	}
	if err != nil {
		// Should this fail too, the next load drops a torn batch, and a retry finds a whole one already made.
		_ = s.truncate(s.stored.size)
	}
	return err
}

func (s *session) truncate(size int64) error {
	file, err := s.home.FS.OpenFile(s.paths.history, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(size), file.Sync(), file.Close())
}

// settle syncs the rows that were waiting, and snapshots the case.
func (s *session) settle() error {
	if s.snapshotSeq == s.c.Head().Seq {
		return nil
	}
	if err := s.append(nil, true); err != nil {
		return err
	}
	s.moveAnchor(true)
	return s.writeSnapshot()
}

// mark keeps the marker by which hooks and discover find open sessions without loading any.
func (s *session) mark() error {
	if s.c.Ended() {
		return s.home.FS.RemoveAll(s.paths.marker)
	}
	if dir, err := s.home.Read(s.paths.marker); err == nil && dir != nil && string(dir) == s.c.Start().Workspace {
		return nil
	}
	return s.home.Write(s.paths.marker, []byte(s.c.Start().Workspace))
}

func narrate(rows []trace.StoredRow) []byte {
	text := make([]byte, 0, 256)
	for _, row := range rows {
		text = narrative.AppendMarkdown(text, row)
	}
	return text
}

// tell adds the narrative of committed rows to the semantic trace.
func (s *session) tell(text []byte) {
	s.told += int64(len(text))
	if s.toldChecked && len(text) > 0 {
		s.toldChecked = s.appendTo(&s.narrativeWriter, s.paths.narrative, text) == nil
	}
	if !s.toldChecked {
		s.retell()
	}
}

// retell writes the semantic trace anew unless it has the length that the record gives it.
func (s *session) retell() {
	s.toldChecked = stamp.Of(s.home.FS.Stat(s.paths.narrative)).Size == s.told
	if s.toldChecked {
		return
	}
	var text []byte
	for row, err := range s.Rows(1) {
		if err != nil {
			return
		}
		text = narrative.AppendMarkdown(text, row)
	}
	s.told, s.toldChecked = int64(len(text)), s.home.Write(s.paths.narrative, text) == nil
}
