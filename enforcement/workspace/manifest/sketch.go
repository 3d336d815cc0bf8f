package manifest

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"math/bits"
	"slices"
)

// A sketch is a series of invertible Bloom lookup tables (Goodrich and Mitzenmacher). Each item of a set
// is combined, by exclusive or, into a few cells of a table. Doing the same with the items of a second
// set cancels those that both sets have. The rest can then be read back, if they are few enough.
//
// The first table takes every item. Each later one takes a quarter of those in the one before, so that
// a difference of any size still yields some of its paths.
//
// All these constants are part of the stored format.
const (
	tableCount      = 8
	cellsPerItem    = 4
	firstTableCells = 64
	laterTableCells = 20

	checksumBytes = 6
	idBytes       = 4
	versionBytes  = 1 + idBytes // a byte for the mode, and the start of the id
	maxPathBytes  = 200
)

// item is a checksum of the rest, a file's version, and its path. A path has no zero byte, so zeros at
// the end of a cell are padding.
type item []byte

func itemOf(file File) item {
	path := file.Path
	if len(path) > maxPathBytes {
		path = "…" + string(bytes.ToValidUTF8([]byte(path[len(path)-maxPathBytes:]), nil))
	}
	// Paths that were shortened to the same text must not cancel each other, so the version covers the whole path.
	version := sha256.Sum256([]byte(file.ID + file.Path))
	it := make(item, checksumBytes, checksumBytes+versionBytes+len(path))
	it = append(it, byte(file.Mode>>8)^byte(file.Mode))
	it = append(it, version[:idBytes]...)
	it = append(it, path...)
	copy(it, it.checksum())
	return it
}

func (it item) checksum() []byte {
	sum := sha256.Sum256(it[checksumBytes:])
	return sum[:checksumBytes]
}

func (it item) path() string { return string(it[checksumBytes+versionBytes:]) }

// lastTable returns the number of the last table that takes the item.
func (it item) lastTable() int {
	zeros := bits.LeadingZeros16(binary.BigEndian.Uint16(it[cellsPerItem:]))
	return min(zeros/2, tableCount-1)
}

// table holds the cells of one table. Each of an item's cells is in a different part of it.
type table [][]byte

// toggle adds an item to the table, or removes it if it is there.
func (t table) toggle(it item) {
	partSize := len(t) / cellsPerItem
	for part := range cellsPerItem {
		i := part*partSize + int(it[part])%partSize
		cell := t[i]
		cell = append(cell, make([]byte, max(0, len(it)-len(cell)))...)
		subtle.XORBytes(cell, cell, it)
		t[i] = bytes.TrimRight(cell, "\x00")
	}
}

// single returns an item that is alone in its cell, or nil if there is none.
func (t table) single() item {
	for _, cell := range t {
		if len(cell) > checksumBytes+versionBytes && bytes.HasPrefix(cell, item(cell).checksum()) {
			return bytes.Clone(cell)
		}
	}
	return nil
}

func (t table) isEmpty() bool {
	return !slices.ContainsFunc(t, func(cell []byte) bool { return len(cell) > 0 })
}

type sketch []table

func newSketch() sketch {
	s := sketch{make(table, firstTableCells)}
	for range tableCount - 1 {
		s = append(s, make(table, laterTableCells))
	}
	return s
}

func (s sketch) toggle(it item) {
	for _, t := range s[:it.lastTable()+1] {
		t.toggle(it)
	}
}

// list removes and returns the items that can be read back, and reports whether those are all.
func (s sketch) list() (items []item, isComplete bool) {
	for _, t := range slices.Backward(s) {
		// A table yields at most one item for each cell. The limit also ends the loop for a damaged one.
		for range t {
			it := t.single()
			if it == nil {
				break
			}
			s.toggle(it)
			items = append(items, it)
		}
	}
	return items, s[0].isEmpty()
}

// encode returns each cell in turn, after its length in one byte.
func (s sketch) encode() []byte {
	var encoded []byte
	for _, cell := range slices.Concat(s...) {
		encoded = append(encoded, byte(len(cell)))
		encoded = append(encoded, cell...)
	}
	return encoded
}

func decodeSketch(encoded []byte) (sketch, bool) {
	s := newSketch()
	for _, t := range s {
		for i := range t {
			if len(encoded) == 0 || int(encoded[0]) >= len(encoded) {
				return nil, false
			}
			end := 1 + int(encoded[0])
			t[i] = bytes.Clone(encoded[1:end])
			encoded = encoded[end:]
		}
	}
	return s, len(encoded) == 0
}
