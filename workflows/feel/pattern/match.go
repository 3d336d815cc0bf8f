package pattern

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// referenceBase marks a back-reference: group n is referred to by an empty
// capture numbered referenceBase+n, which regexp/syntax passes through untouched.
const referenceBase = 1 << 20

// An instruction is much less work than a step of FEEL; one that adds to the stack counts for more.
const (
	unitsPerStep = 8
	pushUnits    = 4
)

// matcher backtracks. Without back-references, a choice that failed at some
// position fails there always, so remembering them keeps the search linear.
type matcher struct {
	*Pattern
	input string
	spend Spend
	units int
	// slots holds the bounds of the groups and then, with back-references, where each choice was last made.
	slots []int
	tried []uint64
	stack []job
}

// job is a choice to come back to or, if pc is negative, a slot to restore.
type job struct{ pc, pos int32 }

func newMatcher(p *Pattern, input string, spend Spend) *matcher {
	m := &matcher{Pattern: p, input: input, spend: spend}
	if p.references {
		m.slots = make([]int, 2*(p.groups+1)+p.choiceCount)
		return m
	}
	words := int(min(int64(p.choiceCount)*int64(len(input)+1)/64+1, 1<<30))
	spend(words)
	m.slots = make([]int, 2*(p.groups+1))
	m.tried = make([]uint64, words)
	return m
}

func (m *matcher) work(units int) {
	m.units += units
	if m.units >= unitsPerStep {
		m.spend(m.units / unitsPerStep)
		m.units %= unitsPerStep
	}
}

// find looks for the first match at or after from, and leaves it in slots.
func (m *matcher) find(from int) bool {
	m.work(len(m.slots))
	for i := range m.slots {
		m.slots[i] = -1
	}
	for start := from; start <= len(m.input); start++ {
		if start < len(m.input) && !utf8.RuneStart(m.input[start]) {
			continue
		}
		m.slots[0] = start
		for m.stack = append(m.stack[:0], job{int32(m.program.Start), int32(start)}); len(m.stack) > 0; {
			next := m.stack[len(m.stack)-1]
			m.stack = m.stack[:len(m.stack)-1]
			if next.pc < 0 {
				m.slots[^next.pc] = int(next.pos)
			} else if m.run(uint32(next.pc), int(next.pos)) {
				return true
			}
		}
	}
	return false
}

// run follows one path, and reports whether it reaches the end of the program.
func (m *matcher) run(pc uint32, pos int) bool {
	for pos >= 0 {
		m.work(1)
		inst := &m.program.Inst[pc]
		switch inst.Op {
		case syntax.InstMatch:
			m.slots[1] = pos
			return true
		case syntax.InstFail:
			return false
		case syntax.InstAlt:
			if !m.firstVisit(m.choices[pc], pos) {
				return false
			}
			m.push(job{int32(inst.Arg), int32(pos)})
		case syntax.InstCapture:
			pos = m.capture(int(inst.Arg), pos)
		case syntax.InstEmptyWidth:
			if !inst.MatchEmptyWidth(m.byteAt(pos-1), m.byteAt(pos)) {
				return false
			}
		case syntax.InstNop:
		default:
			r, size := utf8.DecodeRuneInString(m.input[pos:])
			if size == 0 || !inst.MatchRune(r) {
				return false
			}
			pos += size
		}
		pc = inst.Out
	}
	return false
}

// byteAt is enough of a character for the anchors, which only ask for line ends.
func (m *matcher) byteAt(pos int) rune {
	if pos < 0 || pos >= len(m.input) {
		return -1
	}
	return rune(m.input[pos])
}

func (m *matcher) push(j job) {
	m.work(pushUnits)
	m.stack = append(m.stack, j)
}

func (m *matcher) set(slot, pos int) {
	m.push(job{^int32(slot), int32(m.slots[slot])})
	m.slots[slot] = pos
}

func (m *matcher) firstVisit(choice, pos int) bool {
	if m.references {
		// All that can be ruled out is a loop that has come round without moving.
		slot := 2*(m.groups+1) + choice
		moved := m.slots[slot] != pos
		m.set(slot, pos)
		return moved
	}
	bit := pos*m.choiceCount + choice
	first := m.tried[bit/64]&(1<<(bit%64)) == 0
	m.tried[bit/64] |= 1 << (bit % 64)
	return first
}

// forget clears the choices at the end of a match, which did not fail.
func (m *matcher) forget(pos int) {
	m.work(m.choiceCount)
	for bit := pos * m.choiceCount; !m.references && bit < (pos+1)*m.choiceCount; bit++ {
		m.tried[bit/64] &^= 1 << (bit % 64)
	}
}

// capture notes a group's bound or matches a back-reference. It returns the new position, or -1.
func (m *matcher) capture(slot, pos int) int {
	switch {
	case slot < 2*referenceBase:
		m.set(slot, pos)
		return pos
	case slot%2 == 1:
		return pos
	}
	for _, wanted := range Group(m.input, m.slots, slot/2-referenceBase) {
		m.work(1)
		r, size := utf8.DecodeRuneInString(m.input[pos:])
		if size == 0 || r != wanted && !(m.ignoreCase && strings.EqualFold(string(r), string(wanted))) {
			return -1
		}
		pos += size
	}
	return pos
}
