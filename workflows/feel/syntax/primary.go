package syntax

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

// primary parses an operand without postfix operators: a literal, a name, a bracketed expression, a
// range, or a construct that starts with a keyword.
func (p *parser) primary() Node {
	switch {
	case p.atNumber():
		return &Literal{p.number()}
	case p.at(`"`):
		return &Literal{values.String(p.quoted())}
	case p.accept("@"):
		if !p.at(`"`) {
			p.failExpected(`a string, as in @"2026-01-31"`)
		}
		return &Temporal{p.quoted()}
	case p.at("("):
		return p.parenthesized()
	case p.accept("["):
		return p.listOrInterval()
	case p.accept("]"):
		if !p.atOperand() && !p.at("-") && !p.at("(") {
			p.failAt(p.pos, `expected a value before "]"`)
		}
		return p.interval(p.enclosed(), false)
	case p.accept("{"):
		return p.context()
	case startsName(p.rest()):
		return p.nameOrKeyword()
	}
	if text, level := p.peekOperator(); level == levelComparison {
		p.skipOperator(text)
		return &Comparison{Operator: text, Endpoint: p.binary(levelSum)}
	}
	p.failExpected("a value")
	return nil
}

// nameOrKeyword parses a name, and records how it is used, or else the construct that a keyword
// starts.
func (p *parser) nameOrKeyword() Node {
	sets := append([]*Names{&p.locals}, p.known.Variables...)
	if p.filters > 0 {
		sets = append(sets, p.known.Members, &p.members)
	}
	name, end := p.longestName(sets...)
	declared := name != "" && slices.ContainsFunc(sets, func(set *Names) bool { return set.has(name) })
	// A declared name may start with a keyword, as "for sale" does.
	if word := p.word(); !declared || name == word {
		if x := p.keyword(word); x != nil {
			return x
		}
	}
	if name == "" {
		p.failExpected("a value")
	}
	p.advance(end - p.pos)
	if name == "?" {
		p.inputUses++
	}
	if name == "partial" {
		p.partialUses++
	}
	switch {
	case p.locals.has(name):
	case p.at("("):
		addToSet(&p.called, name)
	case p.filters > 0:
		addToSet(&p.readInFilter, name)
	default:
		addToSet(&p.read, name)
	}
	return &Name{Name: name, Declared: declared}
}

// keyword parses what a keyword starts, or returns nil if the word is part of a name here.
func (p *parser) keyword(word string) Node {
	after := p.scanner
	after.advance(len(word))
	switch word {
	case "null":
		p.scanner = after
		return &Literal{}
	case "true", "false":
		p.scanner = after
		return &Literal{values.Bool(word == "true")}
	case "if":
		p.scanner = after
		return p.conditional()
	case "for", "some", "every":
		probe := after
		if _, named := probe.declaredName("in"); named && (word == "for" || probe.atWords("in")) {
			p.scanner = after
			return p.loop(word)
		}
	case "function":
		if after.accept("(") {
			p.scanner = after
			return p.function()
		}
	case "and", "or":
		// DMN 1.1 had these names for all() and any().
		if after.at("(") {
			p.scanner = after
			return &Name{Name: choose(word == "and", "all", "any")}
		}
	case "not":
		if after.atOperand() {
			p.failAt(p.pos, `"not" is a function in FEEL: write not(...)`)
		}
	}
	return nil
}

// conditional parses what follows "if".
func (p *parser) conditional() Node {
	x := &If{Condition: p.enclosed()}
	p.expectWord("then")
	x.Then = p.enclosed()
	p.expectWord("else")
	x.Else = p.expression()
	return x
}

// loop parses what follows "for", "some" or "every".
func (p *parser) loop(keyword string) Node {
	x := &Loop{Keyword: keyword}
	var bound []string
	for more := true; more; more = p.accept(",") {
		p.nest()
		name, ok := p.declaredName("in")
		if !ok {
			p.failExpected("the name of a loop variable")
		}
		p.expectWord("in")
		iterator := Iterator{Name: name, Domain: p.enclosed()}
		if p.accept("..") {
			iterator.To = p.enclosed()
		}
		x.Iterators = append(x.Iterators, iterator)
		bound = append(bound, name)
		p.bind(name)
	}
	if keyword == "for" {
		p.expectWord("return")
		bound = append(bound, "partial")
		p.bind("partial")
	} else {
		p.expectWord("satisfies")
	}
	before := p.partialUses
	x.Body = p.expression()
	x.UsesPartial = keyword == "for" && p.partialUses > before
	p.unbind(bound...)
	return x
}

// function parses what follows "function(".
func (p *parser) function() Node {
	x := new(Function)
	var names []string
	seen := map[string]bool{}
	p.commaSeparated(")", func() {
		start := p.pos
		name, ok := p.declaredName("")
		if !ok {
			p.failExpected("the name of a parameter")
		}
		if seen[name] {
			p.failAt(start, "two parameters are named %q", name)
		}
		param := Param{Name: name}
		if p.accept(":") {
			param.Type = p.typeRef()
		}
		x.Params = append(x.Params, param)
		names = append(names, name)
		seen[name] = true
	})
	if probe := p.scanner; probe.acceptWords("external") && (probe.at("{") || probe.atOperand()) {
		p.scanner = probe
		x.External = true
	}
	p.bind(names...)
	x.Body = p.expression()
	p.unbind(names...)
	return x
}

// context parses what follows "{". Each key is in scope for the entries after it.
func (p *parser) context() Node {
	x := new(Context)
	p.commaSeparated("}", func() {
		key := p.key()
		p.expect(":")
		// Only a function can refer to the entry that holds it.
		recursive := p.atWords("function")
		if recursive {
			p.bind(key)
		}
		x.Keys = append(x.Keys, key)
		x.Values = append(x.Values, p.enclosed())
		if !recursive {
			p.bind(key)
		}
		p.members.Add(key)
	})
	p.unbind(x.Keys...)
	return x
}

// key parses the key of a context entry: a name or a string.
func (p *parser) key() string {
	if p.at(`"`) {
		return p.quoted()
	}
	name, ok := p.declaredName("")
	if !ok {
		p.failExpected("a name or a string as the key")
	}
	return name
}

// parenthesized parses what starts with "(": an expression, a range without its start, or the list
// of tests after "in".
func (p *parser) parenthesized() Node {
	mayBeTests := p.pos == p.testsAt
	p.expect("(")
	first := p.test(p.enclosed)
	if p.accept("..") {
		return p.intervalEnd(first.X, false)
	}
	if !mayBeTests || !p.at(",") {
		p.expect(")")
		return first.X
	}
	list := &testList{tests: []Test{first}}
	for p.accept(",") {
		list.tests = append(list.tests, p.test(p.enclosed))
	}
	p.expect(")")
	return list
}

// atOpenStart reports whether the next "]" starts a range, as in []1..2]], instead of ending an
// empty list.
func (s *scanner) atOpenStart() bool {
	probe := *s
	if !probe.accept("]") {
		return false
	}
	if !probe.accept("-") {
		return probe.atOperand()
	}
	if probe.atNumber() {
		probe.number()
	}
	return probe.at("..")
}

// listOrInterval parses what follows "[".
func (p *parser) listOrInterval() Node {
	if !p.atOpenStart() && p.accept("]") {
		return new(List)
	}
	first := p.enclosed()
	if p.at("..") {
		return p.interval(first, true)
	}
	list := &List{Items: []Node{first}}
	for !p.accept("]") {
		if !p.accept(",") {
			p.failExpected(`"," or "]"`)
		}
		list.Items = append(list.Items, p.enclosed())
	}
	return list
}

// interval parses the rest of a range, from the "..".
func (p *parser) interval(start Node, startIncluded bool) Node {
	p.expect("..")
	return p.intervalEnd(start, startIncluded)
}

// intervalEnd parses the rest of a range, after the "..".
func (p *parser) intervalEnd(start Node, startIncluded bool) Node {
	outer := p.inRangeEnd
	p.inRangeEnd = true
	x := &Interval{Start: start, End: p.expression(), StartIncluded: startIncluded}
	p.inRangeEnd = outer
	x.EndIncluded = p.accept("]")
	if !x.EndIncluded && !p.accept(")") && !p.accept("[") {
		p.failExpected(`"]" or ")" to close the range`)
	}
	return x
}
