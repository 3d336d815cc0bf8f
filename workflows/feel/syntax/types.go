package syntax

import (
	"strings"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

// typeRef parses a type: a name, or list<...>, range<...>, context<...> or function<...> -> T.
func (p *parser) typeRef() TypeRef {
	outer := p.nesting
	defer func() { p.nesting = outer }()
	p.nest()
	word := p.word()
	probe := p.scanner
	if word != "" && probe.acceptWords(word) && probe.accept("<") {
		switch word {
		case "list", "range":
			p.scanner = probe
			element := p.typeRef()
			p.expect(">")
			t, _ := values.TypeNamed(word)
			t.Element = element.Type
			return TypeRef{word + "<" + element.Text + ">", t}
		case "context":
			p.scanner = probe
			return p.contextType()
		case "function":
			p.scanner = probe
			return p.functionType()
		}
	}
	return p.namedType()
}

// namedType parses the name of a type. The model's types take precedence over FEEL's.
func (p *parser) namedType() TypeRef {
	name, end := p.longestName(p.known.TypeNames)
	if probe := p.scanner; probe.acceptWords("days", "and", "time", "duration") {
		name = values.KindDayDuration.String()
		end = probe.pos
	}
	if name == "" {
		p.failExpected("a type")
	}
	if p.known.Type != nil {
		if t, ok := p.known.Type(name); ok {
			p.advance(end - p.pos)
			return TypeRef{name, t}
		}
	}
	t, ok := values.TypeNamed(name)
	if !ok {
		p.failAt(p.pos, "there is no type named %q", name)
	}
	p.advance(end - p.pos)
	return TypeRef{name, t}
}

// contextType parses what follows "context<".
func (p *parser) contextType() TypeRef {
	t := &values.Type{Kind: values.KindContext}
	var texts []string
	p.commaSeparated(">", func() {
		name := p.key()
		p.expect(":")
		field := p.typeRef()
		p.members.Add(name)
		t.Fields = append(t.Fields, values.Param{Name: name, Type: field.Type})
		texts = append(texts, keyText(name)+": "+field.Text)
	})
	return TypeRef{"context<" + strings.Join(texts, ", ") + ">", t}
}

// functionType parses what follows "function<".
func (p *parser) functionType() TypeRef {
	t := &values.Type{Kind: values.KindFunction, HasSignature: true}
	var texts []string
	p.commaSeparated(">", func() {
		param := p.typeRef()
		t.Fields = append(t.Fields, values.Param{Type: param.Type})
		texts = append(texts, param.Text)
	})
	p.expect("->")
	result := p.typeRef()
	t.Result = result.Type
	return TypeRef{"function<" + strings.Join(texts, ", ") + "> -> " + result.Text, t}
}
