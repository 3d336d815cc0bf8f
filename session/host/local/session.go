package local

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/filestamp"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/workflows/engine"
)

// snapshotEvery is the number of rows between snapshots, and so the most that a load has to replay.
const snapshotEvery = 1000

// session is one session's files, and what this process knows about them. It implements [host.Locked].
type session struct {
	host  *Host
	home  home.Home
	index string
	paths paths

	users   int   // guarded by the host's mutex
	lastUse int64 // guarded by the host's mutex
	written atomic.Bool

	lock       chan struct{} // lock guards the fields below. See [host.AcquireLock].
	fileLock   home.CachedLock
	unlock     func()
	state      host.State // nil until it is loaded, and after a change that was not committed
	stored     position   // the end of the record
	seekPoints []position // positions from which a scan can start
	listed     host.Entry // the entry that this process last wrote to the index
	anchor     anchor
	epoch      int64
	stamps     [3]filestamp.Stamp // the size and times of each of watchedFiles when it was last verified

	// workMarkerPath is the current work marker. staleMarker is the previous one, which is removed after the commit.
	workMarkerPath, staleMarker string
	workIsNear                  bool // The marker is in work/, and not in later/.

	historyWriter, anchorWriter, narrativeWriter writer

	snapshot           []byte
	snapshotSeq        int64
	narrativeSize      int64 // the length that the semantic trace should have
	narrativeIsCurrent bool  // The file is known to have that length.
}

// paths are the locations of a session's files.
type paths struct{ folder, history, snapshot, seal, narrative, anchor, marker string }

func newSession(h *Host, index string) *session {
	s := &session{host: h, home: h.home, index: index, lock: make(chan struct{}, 1)}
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

// These are the indexes of the files in watchedFiles and in stamps.
const (
	historyStamp = iota
	snapshotStamp
	sealStamp
)

func (s *session) historySize() int64 { return filestamp.Of(s.home.FS.Stat(s.paths.history)).Size }

// watchedFiles returns the files that must be verified again whenever they change.
func (s *session) watchedFiles() [3]string {
	return [3]string{s.paths.history, s.paths.snapshot, s.paths.seal}
}

func (s *session) exists() bool {
	_, err := s.home.FS.Stat(s.paths.folder)
	return !errors.Is(err, fs.ErrNotExist)
}

func (s *session) State() host.State { return s.state }

func (s *session) Release() {
	if s.state != nil && s.state.Head() != s.stored.head {
		s.state = nil
	}
	finished := s.host.closed.Load() || s.state != nil && s.state.Ended()
	if s.state == nil || !keepOpen || finished {
		s.closeWriters()
	}
	if s.unlock != nil {
		s.unlock()
		s.unlock = nil
	}
	if finished {
		s.fileLock.Close()
	}
	<-s.lock
	s.host.unretain(s)
}

// refresh verifies the files again if any has changed since this process last saw it.
func (s *session) refresh() error {
	unchanged := s.state != nil
	for i, path := range s.watchedFiles() {
		unchanged = unchanged && filestamp.Of(s.home.FS.Stat(path)) == s.stamps[i]
	}
	if unchanged {
		return nil
	}
	return s.load()
}

// updateStamp records the size and times of a watched file. It first sets the file's time back, because another write
// within the same tick of the kernel's clock would otherwise go unnoticed.
func (s *session) updateStamp(i int) {
	path := s.watchedFiles()[i]
	now := time.Now()
	_ = s.home.FS.Chtimes(path, time.Time{}, now.Add(-3*time.Second))
	s.stamps[i] = filestamp.Of(s.home.FS.Stat(path))
	if s.stamps[i].IsRecent(now) {
		s.stamps[i] = filestamp.Stamp{} // The time could not be set back, so the next call verifies the file.
	}
}

// create builds the folder under another name, so that a crash leaves all of a session or none.
func (s *session) create(state host.State, rows []trace.StoredRow) error {
	// An anchor with no folder keeps the index taken, unless a crash left it before the session was created.
	storedAnchor, _ := s.home.Read(s.paths.anchor)
	if s.exists() || len(storedAnchor) > 0 && !bytes.Equal(storedAnchor, s.anchorText(anchor{})) {
		return host.ErrExists
	}
	if err := s.host.upgradeAnchors(); err != nil {
		return err
	}
	s.closeWriters()
	if err := s.writeEmptyAnchor(); err != nil {
		return err
	}
	final := s.paths
	var batch []byte
	for part := range slices.Chunk(rows, seekPointInterval) { // A long record from a backup gets points to seek to.
		batch = append(batch, s.batch(part)...)
	}
	narrative := narrativeOf(rows)
	s.paths = s.pathsIn(s.home.Path("sessions", ".new-"+s.index))
	s.state = state
	s.narrativeSize = int64(len(narrative))
	tempFolder := s.paths.folder
	err := s.writeNewFiles(batch, narrative)
	s.paths = final
	if err == nil {
		err = s.moveIntoPlace(tempFolder)
	}
	if err != nil {
		s.state = nil
		return errors.Join(err, s.removeAll(tempFolder, final.folder, final.marker, final.anchor))
	}
	s.stored = position{state.Head(), int64(len(batch))}
	s.seekPoints = nil
	s.narrativeIsCurrent = true
	s.moveAnchor(true)
	s.updateIndex()
	for i := range s.stamps {
		s.updateStamp(i)
	}
	s.offerWork()
	return nil
}

// writeNewFiles writes the files and markers of a new session.
func (s *session) writeNewFiles(batch, narrative []byte) error {
	if err := s.home.WriteSynced(s.paths.history, batch); err != nil {
		return err
	}
	if err := s.saveSnapshot(s.home.WriteSynced); err != nil {
		return err
	}
	if err := s.home.SyncFolder(s.paths.folder); err != nil {
		return err
	}
	if err := s.home.Write(s.paths.narrative, narrative); err != nil {
		return err
	}
	if err := s.updateOpenMarker(); err != nil {
		return err
	}
	return s.markWork()
}

// moveIntoPlace durably renames a new session's temporary folder to its final name.
func (s *session) moveIntoPlace(tempFolder string) error {
	if err := s.home.FS.Rename(tempFolder, s.paths.folder); err != nil {
		return err
	}
	if err := s.home.SyncFolder(filepath.Dir(s.paths.folder)); err != nil {
		return err
	}
	return s.home.SyncFolder(s.home.Dir)
}

// Commit implements [host.Locked].
func (s *session) Commit(rows []trace.StoredRow, durable bool) error {
	if err := s.markWork(); err != nil {
		return err
	}
	// Write the marker before the rows, so that a crash never leaves a reopened session that nobody finds.
	if slices.ContainsFunc(rows, func(row trace.StoredRow) bool { return row.Type == engine.CaseReactivated }) {
		if err := s.updateOpenMarker(); err != nil {
			return err
		}
	}
	batch := s.batch(rows)
	var narrative []byte
	if err := s.append(batch, durable, func() { narrative = narrativeOf(rows) }); err != nil {
		return err
	}
	s.stored = position{s.state.Head(), s.stored.size + int64(len(batch))}
	s.seekPoints = addSeekPoint(s.seekPoints, s.stored)
	s.written.Store(true)
	// The commit has succeeded. If any write below fails, it is redone later from the record.
	s.moveAnchor(durable)
	s.appendNarrative(narrative)
	s.updateIndex()
	s.offerWork()
	if durable && s.state.Ended() {
		_ = s.updateOpenMarker()
	}
	if durable && s.state.Head().Seq-s.snapshotSeq >= snapshotEvery {
		_ = s.writeSnapshot()
	}
	return nil
}

// append adds a batch to the record, or leaves the record as it was. It calls whileSyncing once the disk has begun to write.
func (s *session) append(batch []byte, durable bool, whileSyncing func()) error {
	err := s.appendTo(&s.historyWriter, s.paths.history, batch)
	if err == nil && durable {
		// Starting the write early costs a system call, and gains nothing while other calls can fill the wait.
		if s.host.syncing.Add(1) == 1 {
			home.StartSync(s.historyWriter.file, s.stored.size)
		}
		defer s.host.syncing.Add(-1)
	}
	if err == nil {
		s.updateStamp(historyStamp) // Do this before the sync, so that a change during the wait is noticed.
		whileSyncing()
	}
	if err == nil && durable {
		err = home.SyncData(s.historyWriter.file)
	}
	if err != nil {
		// If this fails too, the next load drops an incomplete batch, or a retried call finds a complete one.
		_ = s.truncate(s.stored.size)
	}
	return err
}

func (s *session) truncate(size int64) error {
	file, err := s.home.FS.OpenFile(s.paths.history, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	err = file.Truncate(size)
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// flush syncs the rows that are not yet durable, and writes a snapshot.
func (s *session) flush() error {
	if s.snapshotSeq == s.state.Head().Seq {
		return nil
	}
	history, err := s.open(&s.historyWriter, s.paths.history, os.O_APPEND)
	if err != nil {
		return err
	}
	if err := home.SyncData(history); err != nil {
		return err
	}
	s.moveAnchor(true)
	return s.writeSnapshot()
}

// updateOpenMarker creates or removes the marker in open/, by which hooks and discover find open sessions without
// loading any.
func (s *session) updateOpenMarker() error {
	if s.state.Ended() {
		return s.home.FS.RemoveAll(s.paths.marker)
	}
	if dir, err := s.home.Read(s.paths.marker); err == nil && dir != nil && string(dir) == s.state.Start().Workspace {
		return nil
	}
	return s.home.Write(s.paths.marker, []byte(s.state.Start().Workspace))
}

func narrativeOf(rows []trace.StoredRow) []byte {
	text := make([]byte, 0, 256)
	for _, row := range rows {
		text = narrative.AppendMarkdown(text, row)
	}
	return text
}

// appendNarrative adds the narrative of committed rows to the semantic trace.
func (s *session) appendNarrative(text []byte) {
	s.narrativeSize += int64(len(text))
	if s.narrativeIsCurrent && len(text) > 0 {
		s.narrativeIsCurrent = s.appendTo(&s.narrativeWriter, s.paths.narrative, text) == nil
	}
	if !s.narrativeIsCurrent {
		s.rebuildNarrative()
	}
}

// rebuildNarrative rewrites the semantic trace from the record, unless the file already has the expected length.
func (s *session) rebuildNarrative() {
	s.narrativeIsCurrent = filestamp.Of(s.home.FS.Stat(s.paths.narrative)).Size == s.narrativeSize
	if s.narrativeIsCurrent {
		return
	}
	var text []byte
	for row, err := range s.Rows(1) {
		if err != nil {
			return
		}
		text = narrative.AppendMarkdown(text, row)
	}
	s.narrativeSize = int64(len(text))
	s.narrativeIsCurrent = s.home.Write(s.paths.narrative, text) == nil
}
