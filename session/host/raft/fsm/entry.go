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
	errNeedsUpgrade = errors.New("it needs a later Lockstep")
	errBadMAC       = errors.New("it is not what a node wrote")
)

// entry is one change in the log. It is encoded as the format, then the fields in this order, then a MAC over all
// that.
type entry struct {
	op   operation
	name string // a session's index, or an item's kind and key
	// version is the version that an item must have, or the version of the engine's semantics that a new session needs.
	version int64
	// before is the head that the record must have, and after is the head that deriving the rows must produce.
	before, after trace.Head
	// value is an item's value, or a bundle that is not pinned yet.
	value []byte
	// rows are the input and audit rows, one on each line. Every node derives the other rows.
	rows []byte
}

// Proposal is an entry that is about to be appended to the log.
type Proposal struct {
	Data []byte
	// result saves the leader from deriving the rows a second time.
	result *derivation
}

// derivation is what running the engine on an entry produces.
type derivation struct {
	lines   []byte // all of the rows, including the derived ones
	summary summary
	saved   []byte // a snapshot of the state, once in snapshotEvery rows
}

// Create returns a proposal to create a session. It includes the bundle, unless that is known to be pinned.
func Create(keys *trace.Keys, state host.State, rows []trace.StoredRow, pinned bool) (Proposal, error) {
	return proposeRecord(keys, opCreate, state, rows, pinned)
}

// Replace returns a proposal to replace a damaged record with the given rows.
func Replace(keys *trace.Keys, state host.State, rows []trace.StoredRow) (Proposal, error) {
	return proposeRecord(keys, opReplace, state, rows, false)
}

func proposeRecord(keys *trace.Keys, op operation, state host.State, rows []trace.StoredRow, pinned bool) (p Proposal, err error) {
	e := entry{op: op}
	if len(rows) > 0 {
		e.version = engine.StartOf(rows[0].Attrs).Semantics
	}
	if !pinned {
		e.value, err = json.Marshal(state.Workflow().Bundle)
		if err != nil {
			return p, err
		}
	}
	return e.withRows(keys, state, rows)
}

// Commit returns a proposal to append the rows that took a state from the head before to its current head.
func Commit(keys *trace.Keys, before trace.Head, state host.State, rows []trace.StoredRow) (Proposal, error) {
	return entry{op: opCommit, before: before}.withRows(keys, state, rows)
}

// withRows completes the entry with the rows that are not derived, and returns it as a proposal.
func (e entry) withRows(keys *trace.Keys, state host.State, rows []trace.StoredRow) (Proposal, error) {
	e.name = state.Start().Session
	e.after = state.Head()
	if len(rows) == 0 || e.before.Seq+int64(len(rows)) != e.after.Seq || rows[len(rows)-1].Head() != e.after {
		return Proposal{}, fmt.Errorf("the rows do not lead from row %d to the case's row %d", e.before.Seq, e.after.Seq)
	}
	var lines []byte
	for i, row := range rows {
		start := len(lines)
		lines = append(row.AppendJSON(lines), '\n')
		if row.Kind != engine.Derived {
			e.rows = append(e.rows, lines[start:len(lines)-len(hashTail)]...)
			e.rows = append(e.rows, "}\n"...)
		} else if i == 0 || rows[i-1].Kind == engine.Audit || !rows[i-1].Time.Equal(row.Time) {
			return Proposal{}, fmt.Errorf("row %d is derived from no input", row.Seq)
		}
	}
	result, err := newDerivation(e.before, state, lines)
	return Proposal{Data: e.encode(keys), result: result}, err
}

// Remove returns a proposal to delete a session.
func Remove(keys *trace.Keys, index string) Proposal {
	return Proposal{Data: entry{op: opRemove, name: index}.encode(keys)}
}

// Put returns a proposal for [host.Items.Put].
func Put(keys *trace.Keys, kind string, item host.Item) Proposal {
	e := entry{op: opPut, name: kind + "/" + item.Key, version: item.Version, value: item.Value}
	if item.Value == nil {
		e.op = opDelete
	}
	return Proposal{Data: e.encode(keys)}
}

// Session returns the index of the session that a proposal changes, or "" if it changes none.
func (p Proposal) Session() string {
	if e, err := decode(nil, p.Data, true); err == nil && e.op < opPut {
		return e.name
	}
	return ""
}

func (e entry) encode(keys *trace.Keys) []byte {
	b := make([]byte, 0, 128+len(e.name)+len(e.value)+len(e.rows))
	b = append(b, entryFormat, byte(e.op))
	b = appendBytes(b, []byte(e.name))
	b = binary.AppendVarint(b, e.version)
	b = appendHead(b, e.before)
	b = appendHead(b, e.after)
	b = appendBytes(b, e.value)
	b = appendBytes(b, e.rows)
	return append(b, entryMAC(keys, b)...)
}

func entryMAC(keys *trace.Keys, body []byte) []byte {
	return keys.MAC(trace.ForCommit, []byte("raft entry"), body)
}

// decode parses an entry. It checks the MAC unless trusted is true, which means that this process has already made or
// checked it.
func decode(keys *trace.Keys, data []byte, trusted bool) (e entry, err error) {
	if len(data) < 2+sha256.Size {
		return e, errBadMAC
	}
	body := data[:len(data)-sha256.Size]
	if !trusted && !hmac.Equal(data[len(body):], entryMAC(keys, body)) {
		return e, errBadMAC
	}
	e.op = operation(body[1])
	if body[0] > entryFormat || e.op >= opsEnd {
		return e, errNeedsUpgrade
	}
	r := reader{rest: body[2:]}
	e.name = string(r.bytes())
	e.version = r.number()
	e.before = r.head()
	e.after = r.head()
	e.value = r.bytes()
	e.rows = r.bytes()
	switch {
	case r.short:
		return e, errBadMAC
	case e.op < opPut && e.version > engine.Semantics:
		return e, errNeedsUpgrade
	}
	return e, nil
}

func appendBytes(dst, b []byte) []byte { return append(binary.AppendVarint(dst, int64(len(b))), b...) }

func appendHead(dst []byte, head trace.Head) []byte {
	return append(binary.AppendVarint(dst, head.Seq), head.Hash[:]...)
}

// reader reads fields from the front of a slice. When the bytes run out, it sets short and returns zero values.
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
