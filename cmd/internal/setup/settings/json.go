package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

type jsonDocument struct {
	text       string
	tree       hujson.Value
	data       any
	indentUnit string // one level of indentation
	lineEnd    string
	err        error
}

const maxBrackets = 20_000

// ParseJSON reads an object that may hold comments and trailing commas. A text
// with nothing but comments is an empty object.
func ParseJSON(text string) (Document, error) {
	// hujson recurses without a limit. Counting all brackets, even in strings and comments, is enough to bound the
	// depth.
	if strings.Count(text, "{")+strings.Count(text, "[") > maxBrackets {
		return nil, fmt.Errorf("it has more than %d objects and lists", maxBrackets)
	}
	d := &jsonDocument{indentUnit: "  ", lineEnd: LineEnd(text)}
	if err := d.load(text); err != nil {
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += d.lineEnd
		}
		// The text may hold only comments. If so, it parses with an empty object after it.
		retryErr := d.load(text + "{}" + d.lineEnd)
		if retryErr != nil || d.tree.StartOffset != len(text) {
			return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
		}
	}
	root, ok := d.tree.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it must hold one object, in { and }")
	}
	if len(root.Members) > 0 {
		if indent := indentAt(d.text, root.Members[0].Name.StartOffset); indent != "" {
			d.indentUnit = indent
		}
	}
	return d, nil
}

func (d *jsonDocument) load(text string) error {
	tree, err := hujson.Parse([]byte(text + "\n")) // Without the newline, a comment on the last line would be an error.
	if err != nil {
		return err
	}
	plain := tree.Clone()
	plain.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(plain.Pack()))
	decoder.UseNumber()
	d.text = text
	d.tree = tree
	d.data = nil
	return decoder.Decode(&d.data)
}

func (d *jsonDocument) Get(path Path) any { return lookup(d.data, path) }

func (d *jsonDocument) Text() (string, error) { return d.text, d.err }

func (d *jsonDocument) Set(path Path, value any) {
	if d.err != nil || Encode(d.Get(path)) == Encode(value) {
		return
	}
	node, depth := d.find(path)
	isNull := d.Get(path[:depth]) == nil
	_, isObject := node.Value.(*hujson.Object)
	switch {
	case depth == len(path) || isNull:
		text := d.render(nest(path[depth:], value), indentAt(d.text, node.StartOffset))
		d.err = d.load(d.text[:node.StartOffset] + text + d.text[node.EndOffset:])
	case isObject:
		d.add(node, Encode(path[depth])+": ", nest(path[depth+1:], value))
	default:
		d.err = fmt.Errorf("%q must be an object", path[:depth])
	}
}

func (d *jsonDocument) Append(path Path, value any) {
	if d.err != nil {
		return
	}
	switch d.Get(path).(type) {
	case nil:
		d.Set(path, []any{value})
	case []any:
		node, _ := d.find(path)
		d.add(node, "", value)
	default:
		d.err = fmt.Errorf("%q must be a list", path)
	}
}

func (d *jsonDocument) Delete(path Path) {
	node, depth := d.find(path)
	if d.err != nil || depth < len(path) {
		return
	}
	container, _ := d.find(path[:len(path)-1])
	starts, values := itemsOf(container)
	i := slices.Index(values, node)
	commaAfter := func(value *hujson.Value) int { return value.EndOffset + len(value.AfterExtra) }
	head := d.text[:starts[i]]
	tail := d.text[node.EndOffset:]
	if d.text[commaAfter(node)] == ',' {
		tail = string(node.AfterExtra) + d.text[commaAfter(node)+1:]
	} else if i > 0 {
		comma := commaAfter(values[i-1])
		head = head[:comma] + head[comma+1:]
	}
	trimmedHead := strings.TrimRight(head, " \t\r\n")
	trimmedTail := strings.TrimLeft(tail, " \t\r\n")
	startsLine := strings.Contains(head[len(trimmedHead):], "\n")
	endsLine := strings.Contains(tail[:len(tail)-len(trimmedTail)], "\n")
	switch {
	case len(trimmedHead) == container.StartOffset+1 && len(trimmedTail) == len(d.text)-container.EndOffset+1:
		head = trimmedHead
		tail = trimmedTail
	case endsLine || !startsLine && i > 0:
		head = trimmedHead
	default: // The line break before the item stays, since it may end a comment.
		tail = trimmedTail
	}
	d.err = d.load(head + tail)
}

// itemsOf returns the offset at which each item of an object or a list starts, and its value.
func itemsOf(container *hujson.Value) (starts []int, values []*hujson.Value) {
	switch c := container.Value.(type) {
	case *hujson.Object:
		for i := range c.Members {
			starts = append(starts, c.Members[i].Name.StartOffset)
			values = append(values, &c.Members[i].Value)
		}
	case *hujson.Array:
		for i := range c.Elements {
			starts = append(starts, c.Elements[i].StartOffset)
			values = append(values, &c.Elements[i])
		}
	}
	return starts, values
}

// nest wraps value in one object for each key of path.
func nest(path Path, value any) any {
	for i := len(path) - 1; i >= 0; i-- {
		value = map[string]any{fmt.Sprint(path[i]): value}
	}
	return value
}

// find follows path as far as the document has it, and returns that node and its depth. If two members have the
// same name, the last counts, as it does for the clients.
func (d *jsonDocument) find(path Path) (node *hujson.Value, depth int) {
	for node = &d.tree; depth < len(path); depth++ {
		var next *hujson.Value
		switch container := node.Value.(type) {
		case *hujson.Object:
			for i, member := range container.Members {
				if name, ok := member.Name.Value.(hujson.Literal); ok && name.String() == path[depth] {
					next = &container.Members[i].Value
				}
			}
		case *hujson.Array:
			if i, ok := path[depth].(int); ok && i < len(container.Elements) {
				next = &container.Elements[i]
			}
		}
		if next == nil {
			break
		}
		node = next
	}
	return node, depth
}

// add appends an item to an object or a list, after any comment there, and lays it out like its neighbours.
func (d *jsonDocument) add(container *hujson.Value, label string, value any) {
	var first, last *hujson.Value
	switch c := container.Value.(type) {
	case *hujson.Object:
		if n := len(c.Members); n > 0 {
			first = &c.Members[0].Name
			last = &c.Members[n-1].Value
		}
	case *hujson.Array:
		if n := len(c.Elements); n > 0 {
			first = &c.Elements[0]
			last = &c.Elements[n-1]
		}
	}
	closing := container.EndOffset - 1
	end := len(strings.TrimRight(d.text[:closing], " \t\r\n"))
	closesOnOwnLine := false
	if gap := strings.IndexAny(d.text[end:closing], "\r\n"); gap >= 0 {
		end += gap
		closesOnOwnLine = true
	}
	outer := indentAt(d.text, container.StartOffset)
	inner := outer + d.indentUnit
	if first != nil && bytes.ContainsRune(first.BeforeExtra, '\n') {
		inner = indentAt(d.text, first.StartOffset)
	}
	item := d.lineEnd + inner + label + d.render(value, inner)
	tail := d.text[end:]
	switch {
	case closesOnOwnLine:
	case first == nil:
		tail = d.lineEnd + outer + d.text[closing:]
	default:
		item = " " + label + Encode(value)
	}
	head := d.text[:end]
	if last != nil && last.AfterExtra != nil { // hujson's sign of a trailing comma
		item += ","
	} else if last != nil {
		head = head[:last.EndOffset] + "," + head[last.EndOffset:]
	}
	d.err = d.load(head + item + tail)
}

func (d *jsonDocument) render(value any, indent string) string {
	if words, ok := value.([]string); ok {
		return stringList(words)
	}
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(Encode(value)), indent, d.indentUnit) // Encode's result is valid
	return strings.ReplaceAll(out.String(), "\n", d.lineEnd)
}

// stringList formats a list of strings, which is written the same way in JSON and TOML.
func stringList(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Encode(word)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
