package fsm

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

const entryFormat = 1

type operation byte

const (
	opCreate operation = iota + 1
	opCommit
	opReplace
	opRemove
	opPut
	opDelete
	opsEnd
)

var (
	errLater    = errors.New("it needs a later Lockstep")
	errUnsealed = errors.New("it is not what a node wrote")
)

// entry is one change in the log. Its bytes are the format, the fields in this order, and a MAC over both.
type entry struct {
	op   operation
	name string // a session's index, or an item's kind and key
	// version is the one that an item must have, or the engine semantics that a new session needs.
	version int64
	// before is where the record must stand, and after is where the reducer must arrive.
	before, after trace.Head
	// value is an item's, or a bundle that is not pinned yet.
	value []byte
	// rows are the input and audit rows, a line each. Every node derives the others.
	rows []byte
}

// Proposal is an entry on its way to the log.
type Proposal struct {
	Data []byte
	// worked spares the leader from running the reducer a second time.
	worked *outcome
}

// outcome is what the reducer makes of an entry.
type outcome struct {
	lines   []byte
	summary summary
	saved   []byte // the case, every so many rows
}

// Create proposes a new session. The bundle rides along unless it is known to be pinned.
func Create(keys *trace.Keys, c host.State, rows []trace.StoredRow, pinned bool) (Proposal, error) {
	return whole(keys, opCreate, c, rows, pinned)
}

// Replace proposes a whole record in the place of a damaged one.
func Replace(keys *trace.Keys, c host.State, rows []trace.StoredRow) (Proposal, error) {
	return whole(keys, opReplace, c, rows, false)
}

func whole(keys *trace.Keys, op operation, c host.State, rows []trace.StoredRow, pinned bool) (p Proposal, err error) {
	e := entry{op: op}
	if len(rows) > 0 {
		e.version = rows[0].Attrs.Int("engine")
	}
	if !pinned {
		e.value, err = json.Marshal(c.Workflow().Bundle)
		if err != nil {
			return p, err
		}
	}
	return e.withRows(keys, c, rows)
}

// Commit proposes the rows that took a case on from before.
func Commit(keys *trace.Keys, before trace.Head, c host.State, rows []trace.StoredRow) (Proposal, error) {
	return entry{op: opCommit, before: before}.withRows(keys, c, rows)
}

func (e entry) withRows(keys *trace.Keys, c host.State, rows []trace.StoredRow) (Proposal, error) {
	e.name = c.Start().Session
	e.after = c.Head()
	if len(rows) == 0 || e.before.Seq+int64(len(rows)) != e.after.Seq || rows[len(rows)-1].Head() != e.after {
		return Proposal{}, fmt.Errorf("the rows do not lead from row %d to the case's row %d", e.before.Seq, e.after.Seq)
	}
	var lines []byte
	for i, row := range rows {
		start := len(lines)
		lines = append(row.AppendJSON(lines), '\n')
		if row.Kind != engine.Derived {
			e.rows = append(append(e.rows, lines[start:len(lines)-len(hashTail)]...), "}\n"...)
		} else if i == 0 || rows[i-1].Kind == engine.Audit || !rows[i-1].Time.Equal(row.Time) {
			return Proposal{}, fmt.Errorf("row %d is derived from no input", row.Seq)
		}
	}
	worked, err := outcomeOf(e.before, c, lines)
	return Proposal{e.encode(keys), worked}, err
}

// Remove proposes that a session be deleted.
func Remove(keys *trace.Keys, index string) Proposal {
	return Proposal{Data: entry{op: opRemove, name: index}.encode(keys)}
}

// Put proposes [host.Items.Put].
func Put(keys *trace.Keys, kind string, item host.Item) Proposal {
	e := entry{op: opPut, name: kind + "/" + item.Key, version: item.Version, value: item.Value}
	if item.Value == nil {
		e.op = opDelete
	}
	return Proposal{Data: e.encode(keys)}
}

// Session is the index of the session that a proposal changes, or "".
func (p Proposal) Session() string {
	if e, err := decode(nil, p.Data, true); err == nil && e.op < opPut {
		return e.name
	}
	return ""
}

func (e entry) encode(keys *trace.Keys) []byte {
	b := append(make([]byte, 0, 128+len(e.name)+len(e.value)+len(e.rows)), entryFormat, byte(e.op))
	b = binary.AppendVarint(appendBytes(b, []byte(e.name)), e.version)
	b = appendHead(appendHead(b, e.before), e.after)
	b = appendBytes(appendBytes(b, e.value), e.rows)
	return append(b, entryMAC(keys, b)...)
}

func entryMAC(keys *trace.Keys, body []byte) []byte {
	return keys.MAC(trace.ForCommit, []byte("raft entry"), body)
}

// decode checks the MAC, unless this process has made or checked it.
func decode(keys *trace.Keys, data []byte, trusted bool) (e entry, err error) {
	if len(data) < 2+sha256.Size {
		return e, errUnsealed
	}
	body := data[:len(data)-sha256.Size]
	if !trusted && !hmac.Equal(data[len(body):], entryMAC(keys, body)) {
		return e, errUnsealed
	}
	e.op = operation(body[1])
	if body[0] > entryFormat || e.op >= opsEnd {
		return e, errLater
	}
	r := reader{rest: body[2:]}
	e.name, e.version, e.before, e.after, e.value, e.rows = string(r.bytes()), r.number(), r.head(), r.head(), r.bytes(), r.bytes()
	switch {
	case r.short:
		return e, errUnsealed
	case e.op < opPut && e.version > engine.Semantics:
		return e, errLater
	}
	return e, nil
}

func appendBytes(dst, b []byte) []byte { return append(binary.AppendVarint(dst, int64(len(b))), b...) }

func appendHead(dst []byte, head trace.Head) []byte {
	return append(binary.AppendVarint(dst, head.Seq), head.Hash[:]...)
}

// reader takes fields off the front of some bytes, and gives zero values once they run short.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) take(size int64) (taken []byte) {
	if size < 0 || size > int64(len(r.rest)) {
		r.short = true
		return nil
	}
	taken = r.rest[:size:size]
	r.rest = r.rest[size:]
	return taken
}

func (r *reader) number() int64 {
	number, size := binary.Varint(r.rest)
	r.short = r.short || size <= 0
	r.take(int64(size))
	return number
}

func (r *reader) bytes() []byte { return r.take(r.number()) }

func (r *reader) head() (head trace.Head) {
	head.Seq = r.number()
	copy(head.Hash[:], r.take(sha256.Size))
	return head
}
