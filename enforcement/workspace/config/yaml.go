package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/lockstep/lockstep/internal/yamlsize"
)

const (
	maxExpanded = 4 * MaxBytes // the weight of a document once its aliases are filled in
	maxNesting  = 32
	quoteHint   = "; put quotes round a value that starts with *, @, & or %"
)

type position struct{ line, column int }

func (p position) errorf(format string, args ...any) *Error {
	return &Error{Line: p.line, Column: p.column, Message: fmt.Sprintf(format, args...)}
}

func at(t *token.Token) position {
	if t == nil || t.Position == nil {
		return position{1, 1}
	}
	return position{t.Position.Line, t.Position.Column}
}

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

// value is a YAML node. A scalar stays as it was written: in an argv, 010 and
// 1.10 are words, not numbers.
type value struct {
	position
	kind   kind
	text   string
	items  []*value
	fields []field
	weight int
}

type field struct{ key, value *value }

func readYAML(text string) (root *value, fault *Error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil {
			root = nil
			fault = position{1, 1}.errorf("this is not valid YAML")
		}
	}()
	tokens := lexer.Tokenize(text)
	if excess := yamlsize.Check(tokens, maxNesting); excess != nil {
		return nil, at(excess.At).errorf("%s", excess.Message)
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, syntaxError(err, text)
	}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); doc.Body == nil || directive {
			continue
		}
		if root != nil {
			return nil, at(doc.Body.GetToken()).errorf("a second YAML document starts here; remove the --- above")
		}
		root, fault = (anchors{}).convert(doc.Body)
		if fault != nil {
			return nil, fault
		}
	}
	if root == nil {
		root = &value{}
	}
	return root, nil
}

func syntaxError(err error, text string) *Error {
	var located yaml.Error
	if !errors.As(err, &located) {
		return position{1, 1}.errorf("%s", Harmless(err.Error()))
	}
	message := Harmless(located.GetMessage())
	place := at(located.GetToken())
	lines := strings.Split(text, "\n")
	line := lines[max(0, min(place.line, len(lines))-1)]
	switch {
	case strings.HasPrefix(line, "```"):
		message += "; remove the Markdown fence"
	case strings.ContainsRune(text, '\u00a0'):
		before, _, _ := strings.Cut(text, "\u00a0")
		message += noBreakHint(text, strings.Count(before, "\n")+1)
	case strings.Contains(located.GetMessage(), "\t") || strings.Contains(message, "tab character"):
		message += "; indent with spaces"
	case strings.Contains(message, "reserved") || strings.Contains(line, "*"):
		message += quoteHint
	}
	return place.errorf("%s", message)
}

type anchors map[string]*value

func (a anchors) convert(node ast.Node) (*value, *Error) {
	v := &value{position: at(node.GetToken())}
	switch n := node.(type) {
	case *ast.AnchorNode:
		target, err := a.convert(n.Value)
		a[n.Name.GetToken().Value] = target
		return target, err
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if target := a[name]; target != nil {
			return target, nil
		}
		return nil, v.errorf("YAML reads %s as an alias, and there is no such anchor%s", Harmless("*"+name), quoteHint)
	case *ast.TagNode:
		if n.Start.Value != "!!str" {
			return nil, v.errorf("YAML reads %s as a tag; put quotes round it", Harmless(n.Start.Value))
		}
		return a.convert(n.Value)
	case *ast.MappingKeyNode:
		return a.convert(n.Value)
	case *ast.NullNode:
		if n.Token.Type != token.ImplicitNullType {
			v.text = n.Token.Value
		}
	case *ast.LiteralNode:
		v.kind = scalar
		v.text = n.Value.Value
	case *ast.SequenceNode:
		v.kind = list
		for _, child := range n.Values {
			item, err := a.convert(child)
			if err != nil {
				return nil, err
			}
			v.items = append(v.items, item)
			v.weight = v.weight + item.weight
		}
	case ast.MapNode:
		if err := a.convertMapping(v, n); err != nil {
			return nil, err
		}
	default:
		v.kind, v.text = scalar, node.GetToken().Value
	}
	v.weight += 4 + len(v.text)
	if v.weight > maxExpanded {
		return nil, v.errorf("aliases make this larger than %d KiB; write the values out", maxExpanded>>10)
	}
	return v, nil
}

func (a anchors) convertMapping(v *value, node ast.MapNode) *Error {
	v.kind = mapping
	var merged []field
	taken := map[string]bool{}
	for pairs := node.MapRange(); pairs.Next(); {
		key, err := a.convert(pairs.Key())
		if err != nil {
			return err
		}
		child, err := a.convert(pairs.Value())
		if err != nil {
			return err
		}
		v.weight += key.weight + child.weight
		switch {
		case pairs.Key().IsMergeKey():
			for _, source := range slices.Concat([]*value{child}, child.items) {
				merged = append(merged, source.fields...)
			}
		case key.text == "":
			return key.errorf("a key must be a name")
		case taken[key.text]:
			return key.errorf("%q is given twice", key.text)
		default:
			taken[key.text] = true
			v.fields = append(v.fields, field{key, child})
		}
	}
	for _, f := range merged {
		if !taken[f.key.text] {
			taken[f.key.text] = true
			v.fields = append(v.fields, f)
		}
	}
	if len(v.fields) > 0 {
		v.position = v.fields[0].key.position
	}
	return nil
}
