package pattern

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// span is the characters from low to high, both included.
type span struct{ low, high rune }

// charSet is a set of characters. Once normalized, its spans are sorted and do not touch.
type charSet []span

// normalized returns the set with its spans sorted and merged. It reorders s.
func (s charSet) normalized() charSet {
	slices.SortFunc(s, func(a, b span) int { return cmp.Compare(a.low, b.low) })
	merged := charSet{}
	for _, next := range s {
		if last := len(merged) - 1; last >= 0 && next.low <= merged[last].high+1 {
			merged[last].high = max(merged[last].high, next.high)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func (s charSet) complement() charSet {
	others := charSet{}
	low := rune(0)
	for _, member := range append(s.normalized(), span{unicode.MaxRune + 1, unicode.MaxRune + 1}) {
		if member.low > low {
			others = append(others, span{low, member.low - 1})
		}
		low = member.high + 1
	}
	return others
}

// lastCased is the last character that has another case.
const lastCased = 0x1E943

// span returns the characters from low to high, in every case if case is ignored.
func (p *parser) span(low, high rune) charSet {
	s := charSet{{low, high}}
	if !p.ignoreCase {
		return s
	}
	p.spend(int(max(0, min(high, lastCased)-low)) / 4)
	for r := low; r <= min(high, lastCased); r++ {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			if other < low || other > high {
				s = append(s, span{other, other})
			}
		}
	}
	return s.normalized()
}

// class parses what follows a "[", with subtraction as in [a-z-[aeiou]].
func (p *parser) class() charSet {
	p.nest()
	defer func() { p.nesting-- }()
	negated := p.accept('^')
	members := p.member()
	subtracted := charSet{}
	for p.err == nil && !p.accept(']') {
		if p.peek() != '-' || p.ahead(1) != '[' {
			members = append(members, p.member()...)
			continue
		}
		p.pos += 2
		subtracted = p.class()
		if p.peek() != ']' {
			p.fail("a subtracted class must come last in its class")
		}
	}
	// Members minus subtracted is the complement of (the complement of members, plus subtracted).
	if !negated {
		members = members.complement()
	}
	return append(members, subtracted...).complement()
}

// member parses one member of a class: a character, a range of them, or an escape such as \d.
func (p *parser) member() charSet {
	low, many := p.classCharacter()
	if many != nil {
		return many
	}
	if p.peek() != '-' || p.ahead(1) == ']' || p.ahead(1) == '[' {
		return p.span(low, low)
	}
	p.pos++
	high, many := p.classCharacter()
	if many != nil || high < low {
		p.fail("a range in a class must run upwards between two characters")
		return nil
	}
	return p.span(low, high)
}

// classCharacter parses one character in a class, or an escape that stands for a set of them.
func (p *parser) classCharacter() (single rune, many charSet) {
	switch r := p.next(); r {
	case '\\':
		return p.escape()
	case endOfPattern:
		p.fail("a [ is never closed")
	case '[', ']':
		p.fail(`%c is out of place in a class; write \%c for the character`, r, r)
	default:
		return r, nil
	}
	return 0, nil
}

// escape parses what follows a backslash, which is one character or a set of them.
func (p *parser) escape() (single rune, many charSet) {
	r := p.next()
	if i := strings.IndexRune("nrt", r); i >= 0 {
		return rune("\n\r\t"[i]), nil
	}
	if strings.ContainsRune(`\|.?*+(){}-[]^$`, r) {
		return r, nil
	}
	switch unicode.ToLower(r) {
	case 's':
		many = charSet{{'\t', '\n'}, {'\r', '\r'}, {' ', ' '}}
	case 'd':
		many = fromTables(unicode.Nd)
	case 'w':
		many = fromTables(unicode.L, unicode.M, unicode.N, unicode.S)
	case 'i':
		many = parseSpans(xmlNameStart)
	case 'c':
		many = parseSpans(xmlNameStart + xmlNameRest)
	case 'p':
		many = p.property()
	default:
		p.fail(`XPath has no escape \%s`, strings.TrimSuffix(string(r), "\uFFFD"))
		return 0, nil
	}
	p.spend(len(many))
	if unicode.IsUpper(r) {
		return 0, many.complement()
	}
	return 0, many.normalized()
}

// property parses the {name} after \p, and returns the characters of that Unicode category or
// block.
func (p *parser) property() charSet {
	var name []rune
	opened := p.accept('{')
	for p.peek() != '}' && p.peek() != endOfPattern {
		name = append(name, p.next())
	}
	if opened && p.accept('}') {
		if table := unicode.Categories[string(name)]; table != nil {
			return fromTables(table)
		}
		if block, isBlock := strings.CutPrefix(string(name), "Is"); isBlock {
			if _, rest, found := strings.Cut(blocks, "\n"+block+"="); found {
				spans, _, _ := strings.Cut(rest, "\n")
				return parseSpans(spans)
			}
		}
	}
	p.fail(`\p needs a category such as {Lu} or a block such as {IsBasicLatin}`)
	return nil
}

// fromTables returns the union of some Unicode tables.
func fromTables(tables ...*unicode.RangeTable) charSet {
	var s charSet
	add := func(low, high, stride rune) {
		if stride == 1 {
			s = append(s, span{low, high})
			return
		}
		for r := low; r <= high; r += stride {
			s = append(s, span{r, r})
		}
	}
	for _, table := range tables {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return s
}

// parseSpans reads this package's own tables, such as "41-5A 61-7A".
func parseSpans(text string) charSet {
	var s charSet
	for field := range strings.FieldsSeq(text) {
		lowText, highText, _ := strings.Cut(field, "-")
		low, _ := strconv.ParseInt(lowText, 16, 32)
		high, _ := strconv.ParseInt(highText, 16, 32)
		s = append(s, span{rune(low), rune(high)})
	}
	return s
}
