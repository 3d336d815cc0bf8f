package pattern

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"
)

// The limits of a pattern.
const (
	maxNesting = 100
	maxRepeat  = 1000
	maxSize    = 100_000 // atoms, once counted repeats are written out
)

// endOfPattern is what peek and next return after the last character.
const endOfPattern = rune(-1)

// parser translates an XPath regular expression into the tree of regexp/syntax.
type parser struct {
	source                             []rune
	pos                                int
	spend                              Spend
	dotAll, multiline, ignoreCase      bool
	freeSpacing, literal, insideAClass bool
	closed                             []bool // for each group opened so far, whether it has been closed
	references                         bool   // whether there is a back-reference
	nesting, size                      int
	err                                error
}

func newParser(source, flags string, spend Spend) *parser {
	has := func(flag string) bool { return strings.Contains(flags, flag) }
	return &parser{
		source: []rune(source), spend: spend,
		dotAll: has("s"), multiline: has("m"), ignoreCase: has("i"), freeSpacing: has("x"), literal: has("q"),
	}
}

// fail keeps the first error and skips to the end, which ends every loop.
func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.pos = len(p.source)
}

// peek returns the next character without consuming it. With the flag x, it first skips white space
// outside classes.
func (p *parser) peek() rune {
	for p.freeSpacing && !p.insideAClass && p.pos < len(p.source) && strings.ContainsRune(" \t\r\n", p.source[p.pos]) {
		p.pos++
	}
	return p.ahead(0)
}

// ahead returns the character n places after the current one.
func (p *parser) ahead(n int) rune {
	if p.pos+n >= len(p.source) {
		return endOfPattern
	}
	return p.source[p.pos+n]
}

func (p *parser) next() rune {
	r := p.peek()
	if r != endOfPattern {
		p.pos++
	}
	return r
}

func (p *parser) accept(r rune) bool {
	if p.peek() != r {
		return false
	}
	p.pos++
	return true
}

// parse parses the whole pattern. With the flag q, every character stands for itself.
func (p *parser) parse() (*syntax.Regexp, error) {
	if p.literal {
		all := &syntax.Regexp{Op: syntax.OpConcat}
		for _, r := range p.source {
			all.Sub = append(all.Sub, p.classNode(p.span(r, r)))
		}
		return all, p.err
	}
	tree := p.alternatives()
	if p.err == nil && p.peek() != endOfPattern {
		return nil, errors.New(`it has a ) that closes nothing; write \) for the character`)
	}
	return tree, p.err
}

// alternatives parses branches that are separated by "|".
func (p *parser) alternatives() *syntax.Regexp {
	either := &syntax.Regexp{Op: syntax.OpAlternate}
	for more := true; more; more = p.accept('|') {
		branch := &syntax.Regexp{Op: syntax.OpConcat}
		p.grow(1)
		for p.peek() != endOfPattern && p.peek() != '|' && p.peek() != ')' {
			branch.Sub = append(branch.Sub, p.piece())
		}
		either.Sub = append(either.Sub, branch)
	}
	return either
}

// grow adds to the size of the pattern, and fails beyond maxSize.
func (p *parser) grow(atoms int) {
	p.size += atoms
	if p.size > maxSize {
		p.fail("it is larger than the limit of %d parts, with its repeats written out", maxSize)
		return
	}
	p.spend(atoms)
}

// piece parses an atom and its optional quantifier, such as * or {2,5}.
func (p *parser) piece() *syntax.Regexp {
	before := p.size
	p.grow(1)
	atom := p.atom()
	repeat := &syntax.Regexp{Op: syntax.OpRepeat, Sub: []*syntax.Regexp{atom}, Max: -1}
	switch {
	case p.accept('*'):
	case p.accept('+'):
		repeat.Min = 1
	case p.accept('?'):
		repeat.Max = 1
	case p.accept('{'):
		repeat.Min = p.count()
		if !p.accept(',') {
			repeat.Max = repeat.Min
		} else if p.peek() != '}' {
			repeat.Max = p.count()
		}
		if !p.accept('}') || repeat.Max >= 0 && repeat.Max < repeat.Min {
			p.fail("a repeat must look like {2}, {2,} or {2,5}")
		}
		p.grow((p.size - before) * max(repeat.Min, repeat.Max))
	default:
		return atom
	}
	if p.accept('?') {
		repeat.Flags = syntax.NonGreedy
	}
	return repeat
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

// count parses a number in a quantifier.
func (p *parser) count() int {
	var digits []rune
	for isDigit(p.peek()) {
		digits = append(digits, p.next())
	}
	n, err := strconv.Atoi(string(digits))
	if err != nil || n > maxRepeat {
		p.fail("a repeat needs a count of at most %d", maxRepeat)
		return 0
	}
	return n
}

// atom parses one character, class, anchor, group or back-reference.
func (p *parser) atom() *syntax.Regexp {
	anchor := func(ofLine, ofText syntax.Op) *syntax.Regexp {
		if p.multiline {
			return &syntax.Regexp{Op: ofLine}
		}
		return &syntax.Regexp{Op: ofText}
	}
	r := p.next()
	switch r {
	case '^':
		return anchor(syntax.OpBeginLine, syntax.OpBeginText)
	case '$':
		return anchor(syntax.OpEndLine, syntax.OpEndText)
	case '.':
		if p.dotAll {
			return p.classNode(charSet{{0, unicode.MaxRune}})
		}
		return p.classNode(charSet{{'\n', '\n'}, {'\r', '\r'}}.complement())
	case '(':
		return p.group()
	case '[':
		p.insideAClass = true
		defer func() { p.insideAClass = false }()
		return p.classNode(p.class())
	case '\\':
		if isDigit(p.peek()) {
			return p.backReference()
		}
		var many charSet
		r, many = p.escape()
		if many != nil {
			return p.classNode(many)
		}
	case '*', '+', '?', '{', '}', ']':
		p.fail(`%c is out of place; write \%c for the character`, r, r)
	}
	return p.classNode(p.span(r, r))
}

// classNode returns a node that matches any one character of the set.
func (p *parser) classNode(s charSet) *syntax.Regexp {
	p.spend(len(s) / 8)
	class := &syntax.Regexp{Op: syntax.OpCharClass}
	for _, span := range s {
		class.Rune = append(class.Rune, span.low, span.high)
	}
	return class
}

func (p *parser) nest() {
	p.nesting++
	if p.nesting > maxNesting {
		p.fail("it nests deeper than the limit of %d", maxNesting)
	}
}

// group parses what follows a "(".
func (p *parser) group() *syntax.Regexp {
	p.nest()
	number := 0
	if !p.accept('?') {
		p.closed = append(p.closed, false)
		number = len(p.closed)
	} else if !p.accept(':') {
		p.fail("XPath has no (? groups other than (?:")
	}
	inner := p.alternatives()
	if !p.accept(')') {
		p.fail("a ( is never closed")
	}
	p.nesting--
	if number == 0 {
		return inner
	}
	p.closed[number-1] = true
	return &syntax.Regexp{Op: syntax.OpCapture, Cap: number, Sub: []*syntax.Regexp{inner}}
}

// backReference parses the number after a backslash. It takes further digits only while they name a
// group that exists.
func (p *parser) backReference() *syntax.Regexp {
	number := int(p.next() - '0')
	for number > 0 && isDigit(p.peek()) && number*10+int(p.peek()-'0') <= len(p.closed) {
		number = number*10 + int(p.next()-'0')
	}
	if number == 0 || number > len(p.closed) || !p.closed[number-1] {
		p.fail(`\%d refers to no group that has closed before it`, number)
	}
	p.references = true
	return &syntax.Regexp{Op: syntax.OpCapture, Cap: referenceBase + number, Sub: []*syntax.Regexp{{Op: syntax.OpEmptyMatch}}}
}
