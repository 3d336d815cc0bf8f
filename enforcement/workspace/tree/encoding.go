package tree

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"strings"
)

// A state file is a line that names its kind and version, a run of numbers and
// texts, and a CRC-32 of all before it.

// encoder writes a state file.
type encoder struct{ data []byte }

func newEncoder(kind string, capacity int) *encoder {
	return &encoder{append(make([]byte, 0, capacity), header(kind)...)}
}

func header(kind string) string { return "lockstep " + kind + " 1\n" }

func (e *encoder) number(n int64) { e.data = binary.LittleEndian.AppendUint64(e.data, uint64(n)) }

func (e *encoder) count(n int) { e.data = binary.LittleEndian.AppendUint32(e.data, uint32(n)) }

func (e *encoder) text(s string) {
	e.count(len(s))
	e.data = append(e.data, s...)
}

// finish appends the checksum, and returns the file's content.
func (e *encoder) finish() []byte {
	return binary.LittleEndian.AppendUint32(e.data, crc32.ChecksumIEEE(e.data))
}

// decoder reads a state file. It returns substrings of one string, so a large cache costs few
// allocations. After a failure it returns zero values.
type decoder struct {
	rest   string
	failed bool
}

// openStateFile returns a decoder for a state file. It has already failed if the file is absent,
// damaged or of another version.
func openStateFile(path, kind string) *decoder {
	data, err := os.ReadFile(path)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return &decoder{failed: true}
	}
	if rest, ok := strings.CutPrefix(string(data[:end]), header(kind)); ok {
		return &decoder{rest: rest}
	}
	return &decoder{failed: true}
}

func (d *decoder) take(n int) string {
	if n < 0 || n > len(d.rest) {
		d.rest = ""
		d.failed = true
		return ""
	}
	s := d.rest[:n]
	d.rest = d.rest[n:]
	return s
}

func (d *decoder) number() int64 {
	if s := d.take(8); s != "" {
		return int64(binary.LittleEndian.Uint64([]byte(s)))
	}
	return 0
}

func (d *decoder) count() int {
	if s := d.take(4); s != "" {
		return int(binary.LittleEndian.Uint32([]byte(s)))
	}
	return 0
}

func (d *decoder) text() string { return d.take(d.count()) }

// length reads the number of items that follow. Each takes at least one byte, which bounds a damaged
// count.
func (d *decoder) length() int { return max(0, min(d.count(), len(d.rest))) }

func (e *encoder) fields(texts []*string, flags []*bool) {
	for _, text := range texts {
		e.text(*text)
	}
	bits := 0
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	e.count(bits)
}

func (d *decoder) fields(texts []*string, flags []*bool) {
	for _, text := range texts {
		*text = d.text()
	}
	bits := d.count()
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

func (e *encoder) list(texts []string) {
	e.count(len(texts))
	for _, text := range texts {
		e.text(text)
	}
}

func (d *decoder) list() (texts []string) {
	for range d.length() {
		texts = append(texts, d.text())
	}
	return texts
}

func (e *encoder) table(texts map[string]string) {
	e.count(len(texts))
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		e.text(key)
		e.text(texts[key])
	}
}

func (d *decoder) table() map[string]string {
	texts := map[string]string{}
	for range d.length() {
		key := d.text()
		texts[key] = d.text()
	}
	return texts
}

const ignoredFlag = 1 << 20 // above every mode

func (e *encoder) entry(x *entry) {
	e.text(x.name)
	if x.ignored {
		e.count(int(x.mode) | ignoredFlag)
	} else {
		e.count(int(x.mode))
	}
	if x.mode == modeFolder {
		e.count(len(x.children))
		for i := range x.children {
			e.entry(&x.children[i])
		}
		return
	}
	e.text(x.id)
	e.number(x.stat.modified)
	e.number(x.stat.changed)
	e.number(x.stat.size)
	e.number(x.stat.inode)
}

func (d *decoder) entry(x *entry) {
	x.name = d.text()
	bits := d.count()
	x.mode = uint32(bits &^ ignoredFlag)
	x.ignored = bits&ignoredFlag != 0
	if x.mode == modeFolder {
		x.children = make([]entry, d.length())
		for i := range x.children {
			d.entry(&x.children[i])
		}
		return
	}
	x.id = d.text()
	x.stat.modified = d.number()
	x.stat.changed = d.number()
	x.stat.size = d.number()
	x.stat.inode = d.number()
}
