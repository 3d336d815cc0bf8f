// Package archive reads and writes the file of a backup, which is the same for every host. Start at [Writer] and [Read].
//
// It is gzip over lines of text. The first is "lockstep-backup/2" and the id of the key. Each of the others is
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
	// Format is the version that this release writes. Version 1 has each session in one entry, and no revocations.
	Format = 2
	// maxLineBytes keeps a file that is no backup from filling the memory.
	maxLineBytes = 1 << 30
)

// Entry has one of its fields set. A model comes before the first session that runs on it.
//
// So that no entry is large, a session is any number of entries of Rows, then a Session, and then an entry for each
// part of each of its files. Rows that no Session follows are those of a session that turned out to be damaged.
type Entry struct {
	Item    *Item             `json:"item,omitempty"`
	Model   *workflows.Bundle `json:"model,omitempty"`
	Rows    []trace.StoredRow `json:"rows,omitempty"`
	Session *Session          `json:"session,omitempty"`
	File    *File             `json:"file,omitempty"`
	End     bool              `json:"end,omitempty"`

	// Format is the version of the backup that the entry was read from.
	Format int `json:"-"`
}

// Item is a token, a published model or the like.
type Item struct {
	Kind  string `json:"kind"`
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

// Session ends a record with its last rows, of which there is at least one.
type Session struct {
	Rows []trace.StoredRow `json:"rows"`
	// Trees holds the files of [TreesFolder], in version 1 only.
	Trees map[string][]byte `json:"trees,omitempty"`
}

// The folders that a home keeps for a session.
const (
	// TreesFolder holds the files against which an open session's edits are measured.
	TreesFolder = "trees"
	// ChangesFolder holds the contents that a session's diff is made from.
	ChangesFolder = "changes"
)

// File is a part of a file of the session before it.
type File struct {
	Folder string `json:"folder"`
	// Path is relative to Folder. It ends in a slash for a subfolder, since git needs some that are empty.
	Path string `json:"path"`
	Data []byte `json:"data,omitempty"`
	// More reports that the next entry continues the file.
	More bool `json:"more,omitempty"`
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
	_, _ = fmt.Fprintf(w.out, headerLayout, Format, keys.ID())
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
	version, err := readHeader(buffered, keys)
	if err != nil {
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
		entry := Entry{Format: version}
		if err := json.Unmarshal(text, &entry); err != nil {
			return err
		}
		if err := visit(entry); err != nil {
			return err
		}
	}
	return errors.New("it is cut short or damaged")
}

func readHeader(in *bufio.Reader, keys *trace.Keys) (version int, err error) {
	var keyID string
	line, _ := in.ReadSlice('\n')
	_, err = fmt.Sscanf(string(line), headerLayout, &version, &keyID)
	switch {
	case err != nil:
		return 0, errors.New("it is not a file that `lockstep backup` wrote")
	case version > Format:
		return 0, errors.New("a later Lockstep wrote it; upgrade to restore it")
	case keyID != keys.ID():
		return 0, fmt.Errorf("%w (%.16q, where this is %q)", ErrOtherKey, keyID, keys.ID())
	}
	return version, nil
}
