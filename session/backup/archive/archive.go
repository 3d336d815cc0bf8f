// Package archive reads and writes the file of a backup, which is the same for every host. Start at [Writer] and [Read].
//
// It is gzip over lines of text. The first is "lockstep-backup/1" and the id of the key. Each of the others is
// a MAC in hex, a space, and an [Entry] as JSON. A MAC covers its entry and the MAC before, and the last entry
// says that it is the last. So a restore, which seals what it reads, cannot be used to pass off a changed record.
//
// This package is not part of the promised API.
package archive

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
)

const (
	headerLayout = "lockstep-backup/%d %s\n"
	format       = 1
	// maxLineBytes keeps a file that is no backup from filling the memory.
	maxLineBytes = 1 << 30
)

// Entry has one of its fields set. A model comes before the first session that runs on it.
type Entry struct {
	Item    *Item             `json:"item,omitempty"`
	Model   *workflows.Bundle `json:"model,omitempty"`
	Session *Session          `json:"session,omitempty"`
	End     bool              `json:"end,omitempty"`
}

// Item is a token, a published model or the like.
type Item struct {
	Kind  string `json:"kind"`
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

// Session is a record, with the files against which an open session's edits are measured.
type Session struct {
	Rows  []trace.StoredRow `json:"rows"`
	Trees map[string][]byte `json:"trees,omitempty"`
}

// nextMAC returns, in hex, the MAC that chains an entry to the one before.
func nextMAC(keys *trace.Keys, previous, entry []byte) []byte {
	return hex.AppendEncode(nil, keys.MAC(trace.ForSeal, []byte("backup"), previous, entry))
}

// Writer writes a backup.
type Writer struct {
	out  *gzip.Writer
	keys *trace.Keys
	mac  []byte
}

// NewWriter begins a backup. A failure to write shows at the first entry.
func NewWriter(out io.Writer, keys *trace.Keys) *Writer {
	w := &Writer{out: gzip.NewWriter(out), keys: keys}
	_, _ = fmt.Fprintf(w.out, headerLayout, format, keys.ID())
	return w
}

// Add writes an entry.
func (w *Writer) Add(entry Entry) error {
	text, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	w.mac = nextMAC(w.keys, w.mac, text)
	_, err = fmt.Fprintf(w.out, "%s %s\n", w.mac, text)
	return err
}

// End writes the last entry, without which the backup cannot be restored.
func (w *Writer) End() error {
	if err := w.Add(Entry{End: true}); err != nil {
		return err
	}
	return w.out.Close()
}

// ErrOtherKey means that a backup was made by another deployment, or another home.
var ErrOtherKey = errors.New("it was made under another key")

// Read verifies a backup and visits each entry. With a nil visit, it only verifies. It also reads a backup that has been decompressed.
func Read(in io.Reader, keys *trace.Keys, visit func(Entry) error) error {
	buffered := bufio.NewReader(in)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return errors.New("it is cut short or damaged")
		}
		buffered = bufio.NewReader(unpacked)
	}
	if err := readHeader(buffered, keys); err != nil {
		return err
	}
	lines := bufio.NewScanner(buffered)
	lines.Buffer(nil, maxLineBytes)
	var mac []byte
	for number := 2; lines.Scan(); number++ {
		claimed, text, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		mac = nextMAC(keys, mac, text)
		if !hmac.Equal(claimed, mac) {
			return fmt.Errorf("it is cut short, damaged or changed at line %d", number)
		}
		if string(text) == `{"end":true}` {
			return nil
		}
		if visit == nil {
			continue
		}
		var entry Entry
		if err := json.Unmarshal(text, &entry); err != nil {
			return err
		}
		if err := visit(entry); err != nil {
			return err
		}
	}
	return errors.New("it is cut short or damaged")
}

func readHeader(in *bufio.Reader, keys *trace.Keys) error {
	var version int
	var keyID string
	line, _ := in.ReadSlice('\n')
	_, err := fmt.Sscanf(string(line), headerLayout, &version, &keyID)
	switch {
	case err != nil:
		return errors.New("it is not a file that `lockstep backup` wrote")
	case version > format:
		return errors.New("a later Lockstep wrote it; upgrade to restore it")
	case keyID != keys.ID():
		return fmt.Errorf("%w (%.16q, where this is %q)", ErrOtherKey, keyID, keys.ID())
	}
	return nil
}
