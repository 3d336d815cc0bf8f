package fsm

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

const (
	// erasures is a kind of item that only the cluster uses. The version of its one item counts the requests for the nodes
	// to clear their files of removed sessions.
	erasures    = "erasure-request"
	erasuresKey = "count"
	// zeroStep is how many pages are examined before the mutex is released, so that entries can be applied.
	zeroStep = 1024
)

// RequestErasure returns a proposal to raise the count of erasure requests. Applying it fails with [host.ErrConflict]
// unless the count is still requests.
func RequestErasure(keys *trace.Keys, requests int64) Proposal {
	return Put(keys, erasures, host.Item{Key: erasuresKey, Version: requests, Value: []byte{}})
}

// ErasureRequests returns how many times [RequestErasure] has been applied.
func (s *State) ErasureRequests() (int64, error) {
	item, err := s.Get(erasures, erasuresKey)
	return item.Version, err
}

// LateCommits counts the entries, applied since the file was opened, that hold rows of a session that was removed
// before them. A call that races with a removal leaves one in the log.
func (s *State) LateCommits() int64 { return s.lateCommits.Load() }

// ZeroFreePages overwrites the pages of the file that are not in use, since bolt leaves deleted values there. Pages in
// use hold none, because bolt always writes a page whole. Entries can be applied meanwhile.
func (s *State) ZeroFreePages() error {
	if err := s.Flush(); err != nil {
		return err
	}
	more := true
	for first := 0; more; first += zeroStep {
		s.file.Lock() // A dump may still read pages that are free by now.
		err := s.withLock(func() (err error) {
			more, err = s.zeroFreePagesFrom(first)
			return err
		})
		s.file.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// zeroFreePagesFrom overwrites the free pages among the zeroStep that begin at first, and reports whether the file has more.
func (s *State) zeroFreePagesFrom(first int) (more bool, err error) {
	file, err := os.OpenFile(s.path, os.O_RDWR, 0)
	if err != nil {
		return false, err
	}
	defer file.Close()
	pageSize := s.db.Info().PageSize
	zeros := make([]byte, pageSize)
	content := make([]byte, pageSize)
	isChanged := false
	more = true
	for id := first; id < first+zeroStep; id++ {
		// A page with no info lies beyond those that are allocated, where an interrupted commit may have written.
		info, err := s.tx.Page(id)
		if err != nil {
			return false, err
		}
		if info != nil && info.Type != "free" {
			continue
		}
		offset := int64(id) * int64(pageSize)
		_, err = file.ReadAt(content, offset)
		if errors.Is(err, io.EOF) {
			more = false
			break
		}
		if err == nil && !bytes.Equal(content, zeros) {
			isChanged = true
			_, err = file.WriteAt(zeros, offset)
		}
		if err != nil {
			return false, err
		}
	}
	if isChanged {
		return more, file.Sync()
	}
	return more, nil
}
