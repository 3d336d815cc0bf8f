package pattern

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// referenceBase marks a back-reference: group n is referred to by an empty
// capture numbered referenceBase+n, which regexp/syntax passes through untouched.
const referenceBase = 1 << 20

// The matcher counts its work in units, since an instruction is much less work than a step of FEEL.
// An instruction is one unit, and a push onto the stack is pushUnits.
const (
	unitsPerStep = 8
	pushUnits    = 4
)

// matcher runs a pattern over one input by backtracking. Without back-references, a choice that
// failed at some position always fails there, so remembering the choices tried keeps the search
// linear.
type matcher struct {
	*Pattern
	input string
	spend Spend
	units int
	// slots holds the bounds of the groups and then, with back-references, where each choice was last made.
	slots []int
	tried []uint64 // a bit for each pair of a position and a choice
	stack []backtrack
}

// backtrack is an entry of the matcher's stack: an alternative to try later or, if pc is negative,
// the old value of slot ^pc to restore.
type backtrack struct{ pc, pos int32 }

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

// countWork counts units of work, and spends a step for every unitsPerStep of them.
func (m *matcher) countWork(units int) {
	m.units += units
	if m.units >= unitsPerStep {
		m.spend(m.units / unitsPerStep)
		m.units %= unitsPerStep
	}
}

// find looks for the first match at or after from, and leaves it in slots.
func (m *matcher) find(from int) bool {
	m.countWork(len(m.slots))
	for i := range m.slots {
		m.slots[i] = -1
	}
	for start := from; start <= len(m.input); start++ {
		if start < len(m.input) && !utf8.RuneStart(m.input[start]) {
			continue
		}
		m.slots[0] = start
		m.stack = append(m.stack[:0], backtrack{pc: int32(m.program.Start), pos: int32(start)})
		for len(m.stack) > 0 {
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
		m.countWork(1)
		inst := &m.program.Inst[pc]
		switch inst.Op {
		case syntax.InstMatch:
			m.slots[1] = pos
			return true
		case syntax.InstFail:
			return false
		case syntax.InstAlt:
			if !m.markVisited(m.choices[pc], pos) {
				return false
			}
			m.push(backtrack{int32(inst.Arg), int32(pos)})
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

// byteAt returns the byte at pos, or -1 outside the input. A byte is enough for the anchors, which
// only look for line ends.
func (m *matcher) byteAt(pos int) rune {
	if pos < 0 || pos >= len(m.input) {
		return -1
	}
	return rune(m.input[pos])
}

func (m *matcher) push(j backtrack) {
	m.countWork(pushUnits)
	m.stack = append(m.stack, j)
}

// setSlot sets a slot, and pushes its old value so that backtracking restores it.
func (m *matcher) setSlot(slot, pos int) {
	m.push(backtrack{^int32(slot), int32(m.slots[slot])})
	m.slots[slot] = pos
}

// markVisited records that a choice has been reached at pos, and reports whether it is worth trying
// there.
func (m *matcher) markVisited(choice, pos int) bool {
	if m.references {
		// All that can be ruled out is a loop that has come round without moving.
		slot := 2*(m.groups+1) + choice
		moved := m.slots[slot] != pos
		m.setSlot(slot, pos)
		return moved
	}
	bit := pos*m.choiceCount + choice
	first := m.tried[bit/64]&(1<<(bit%64)) == 0
	m.tried[bit/64] |= 1 << (bit % 64)
	return first
}

// forgetChoices clears the choices tried at the end of a match. They did not fail, so the next
// search may try them again.
func (m *matcher) forgetChoices(pos int) {
	m.countWork(m.choiceCount)
	for bit := pos * m.choiceCount; !m.references && bit < (pos+1)*m.choiceCount; bit++ {
		m.tried[bit/64] &^= 1 << (bit % 64)
	}
}

// capture notes a group's bound or matches a back-reference. It returns the new position, or -1.
func (m *matcher) capture(slot, pos int) int {
	switch {
	case slot < 2*referenceBase:
		m.setSlot(slot, pos)
		return pos
	case slot%2 == 1:
		return pos
	}
	for _, wanted := range Group(m.input, m.slots, slot/2-referenceBase) {
		m.countWork(1)
		r, size := utf8.DecodeRuneInString(m.input[pos:])
		if size == 0 || r != wanted && !(m.ignoreCase && strings.EqualFold(string(r), string(wanted))) {
			return -1
		}
		pos += size
	}
	return pos
}
