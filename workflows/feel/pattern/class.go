package pattern

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

type span struct{ low, high rune }

// set is a set of characters. Once normalized, its spans are in order and apart.
type set []span

func (s set) normalized() set {
	slices.SortFunc(s, func(a, b span) int { return cmp.Compare(a.low, b.low) })
	merged := set{}
	for _, next := range s {
		if last := len(merged) - 1; last >= 0 && next.low <= merged[last].high+1 {
			merged[last].high = max(merged[last].high, next.high)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func (s set) complement() set {
	others := set{}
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
func (p *parser) span(low, high rune) set {
	s := set{{low, high}}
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
func (p *parser) class() set {
	p.nest()
	defer func() { p.nesting-- }()
	negated := p.accept('^')
	members := p.member()
	subtracted := set{}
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
	if !negated {
		members = members.complement()
	}
	return append(members, subtracted...).complement()
}

func (p *parser) member() set {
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

func (p *parser) classCharacter() (single rune, many set) {
	switch r := p.next(); r {
	case '\\':
		return p.escape()
	case end:
		p.fail("a [ is never closed")
	case '[', ']':
		p.fail(`%c is out of place in a class; write \%c for the character`, r, r)
	default:
		return r, nil
	}
	return 0, nil
}

// escape parses what follows a backslash, which is one character or a set of them.
func (p *parser) escape() (single rune, many set) {
	r := p.next()
	if i := strings.IndexRune("nrt", r); i >= 0 {
		return rune("\n\r\t"[i]), nil
	}
	if strings.ContainsRune(`\|.?*+(){}-[]^$`, r) {
		return r, nil
	}
	switch unicode.ToLower(r) {
	case 's':
		many = set{{'\t', '\n'}, {'\r', '\r'}, {' ', ' '}}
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

func (p *parser) property() set {
	var name []rune
	opened := p.accept('{')
	for p.peek() != '}' && p.peek() != end {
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

func fromTables(tables ...*unicode.RangeTable) set {
	var s set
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
func parseSpans(text string) set {
	var s set
	for field := range strings.FieldsSeq(text) {
		lowText, highText, _ := strings.Cut(field, "-")
		low, _ := strconv.ParseInt(lowText, 16, 32)
		high, _ := strconv.ParseInt(highText, 16, 32)
		s = append(s, span{rune(low), rune(high)})
	}
	return s
}
