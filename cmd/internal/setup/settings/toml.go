package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

type tomlDocument struct {
	text    string
	data    map[string]any
	spans   []span
	lineEnd string
	err     error
}

// span is the position of a table's header, or of a value, in the text.
type span struct {
	path       Path
	kind       unstable.Kind
	table      Path // The table whose header comes before it.
	onOwnLine  bool // False inside an inline table or a list.
	start, end int
	keyStart   int // Where its key begins. For an item of a list, that is start.
}

// ParseTOML reads a TOML text. Its Set takes strings and lists of strings, and
// starts a new table for a path's first two keys.
func ParseTOML(text string) (Document, error) {
	d := &tomlDocument{lineEnd: LineEnd(text)}
	return d, d.load(text)
}

func (d *tomlDocument) load(text string) error {
	d.text = text
	d.data = nil
	d.spans = nil
	if err := toml.Unmarshal([]byte(text), &d.data); err != nil {
		message := strings.TrimPrefix(err.Error(), "toml: ")
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := located.Position()
			return fmt.Errorf("line %d, column %d: %s", line, column, message)
		}
		return errors.New(message)
	}
	var parser unstable.Parser
	var table Path
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			d.index(node, table, true)
		} else {
			var end int
			table, end = keyOf(node, nil)
			d.spans = append(d.spans, span{path: table, kind: node.Kind, table: table, onOwnLine: true, start: end, end: end, keyStart: end})
		}
	}
	return parser.Error()
}

func keyOf(node *unstable.Node, path Path) (full Path, end int) {
	for key := node.Key(); key.Next(); {
		path = path.With(string(key.Node().Data))
		end = endOf(key.Node())
	}
	return path, end
}

func endOf(node *unstable.Node) int { return int(node.Raw.Offset + node.Raw.Length) }

// index records the spans of a key's value, and of the values inside it.
func (d *tomlDocument) index(pair *unstable.Node, table Path, onOwnLine bool) {
	path, keyEnd := keyOf(pair, table)
	start := len(d.text) - len(strings.TrimLeft(d.text[keyEnd:], " \t="))
	value := pair.Value()
	d.spans = append(d.spans, span{path: path, kind: value.Kind, table: table, onOwnLine: onOwnLine, start: start, end: endOf(pair), keyStart: int(pair.Raw.Offset)})
	for i, children := 0, value.Children(); children.Next(); i++ {
		switch child := children.Node(); child.Kind {
		case unstable.KeyValue:
			d.index(child, path, false)
		case unstable.String:
			offset := int(child.Raw.Offset)
			d.spans = append(d.spans, span{path: path.With(i), kind: child.Kind, table: table, start: offset, end: endOf(child), keyStart: offset})
		}
	}
}

func (d *tomlDocument) Get(path Path) any { return lookup(d.data, path) }

func (d *tomlDocument) Text() (string, error) { return d.text, d.err }

func (d *tomlDocument) spanOf(path Path) (span, bool) {
	i := slices.IndexFunc(d.spans, func(s span) bool { return slices.Equal(s.path, path) })
	if i < 0 {
		return span{}, false
	}
	return d.spans[i], true
}

func tomlValue(value any) string {
	text := Encode(value)
	if words, ok := value.([]string); ok {
		text = stringList(words)
	}
	return strings.ReplaceAll(text, "\x7f", `\u007f`)
}

func (d *tomlDocument) Set(path Path, value any) {
	if d.err != nil || Encode(d.Get(path)) == Encode(value) {
		return
	}
	if s, ok := d.spanOf(path); ok {
		d.splice(s.start, s.end, tomlValue(value), path, value)
		return
	}
	at, text := d.insertionPoint(path, " = "+tomlValue(value))
	d.splice(at, at, text, path, value)
}

// insertionPoint returns where to insert a new key, and the text to insert. It follows the way in which the
// enclosing tables are written: inline, with headers, or as dotted keys.
func (d *tomlDocument) insertionPoint(path Path, assignment string) (at int, text string) {
	if len(path) == 1 { // Such a key must come before the first table.
		return 0, tomlKey(path) + assignment + d.lineEnd
	}
	for depth := len(path) - 1; depth > 0; depth-- {
		if s, ok := d.spanOf(path[:depth]); ok && s.kind == unstable.InlineTable {
			if table, _ := d.Get(s.path).(map[string]any); len(table) > 0 {
				assignment += ","
			}
			return s.start + 1, " " + tomlKey(path[depth:]) + assignment
		}
	}
	const tableDepth = 2
	for depth := len(path) - 1; depth >= tableDepth; depth-- {
		for _, s := range slices.Backward(d.spans) {
			if s.onOwnLine && hasPrefix(s.path, path[:depth]) && hasPrefix(path[:len(path)-1], s.table) {
				at = s.end + strings.IndexAny(d.text[s.end:]+"\n", "\r\n")
				return at, d.lineEnd + indentAt(d.text, s.start) + tomlKey(path[len(s.table):]) + assignment
			}
		}
	}
	if d.text != "" {
		text = d.lineEnd
		if !strings.HasSuffix(d.text, "\n") {
			text += d.lineEnd
		}
	}
	return len(d.text), text + "[" + tomlKey(path[:tableDepth]) + "]" + d.lineEnd + tomlKey(path[tableDepth:]) + assignment + d.lineEnd
}

// tomlKey returns a path as a dotted key, with quotes where they are needed.
func tomlKey(path Path) string {
	keys := make([]string, len(path))
	for i, step := range path {
		keys[i] = fmt.Sprint(step)
		if !bareKey().MatchString(keys[i]) {
			keys[i] = tomlValue(keys[i])
		}
	}
	return strings.Join(keys, ".")
}

var bareKey = lazyregexp.New(`^[A-Za-z0-9_-]+$`)

// Delete removes everything at or under path, from the end of the text, so that a table loses its keys before its
// header.
func (d *tomlDocument) Delete(path Path) {
	_, isListItem := path[len(path)-1].(int)
	for d.err == nil {
		last := -1
		for i, s := range d.spans {
			isInsideLast := last >= 0 && s.start < d.spans[last].end
			if hasPrefix(s.path, path) && !isInsideLast {
				last = i
			}
		}
		if last < 0 {
			return
		}
		if err := d.load(d.textWithout(d.spans[last])); err != nil {
			d.err = fmt.Errorf("%q cannot be removed: %w", path, err)
		}
		if isListItem { // The next item now has this path.
			return
		}
	}
}

// textWithout returns the text without one header, key or item of a list.
func (d *tomlDocument) textWithout(s span) string {
	head := d.text[:s.keyStart]
	tail := d.text[s.end:]
	if s.onOwnLine {
		head = head[:strings.LastIndexByte(head, '\n')+1]
		_, tail, _ = strings.Cut(tail, "\n")
		if s.kind == unstable.Table && strings.HasSuffix(head, "\n"+d.lineEnd) {
			head = strings.TrimSuffix(head, d.lineEnd)
		}
		return head + tail
	}
	head = strings.TrimRight(head, " \t")
	rest, hasComma := strings.CutPrefix(strings.TrimLeft(tail, " \t"), ",")
	switch {
	case !hasComma:
		return strings.TrimSuffix(head, ",") + tail
	case strings.HasSuffix(head, "\n") && strings.HasPrefix(rest, d.lineEnd):
		return head + strings.TrimPrefix(rest, d.lineEnd)
	}
	return head + rest
}

func hasPrefix(path, prefix Path) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

func (d *tomlDocument) Append(path Path, value any) {
	if d.err != nil {
		return
	}
	list, _ := d.Get(path).([]any)
	if last, ok := d.spanOf(path.With(len(list) - 1)); ok {
		d.splice(last.end, last.end, ", "+tomlValue(value), path.With(len(list)), value)
	} else {
		d.err = fmt.Errorf("%q must be a list of strings", path)
	}
}

// splice replaces a range of the text, and then checks that path has the wanted value. The check is needed because
// TOML has many ways to close a table to new keys.
func (d *tomlDocument) splice(start, end int, text string, path Path, want any) {
	err := d.load(d.text[:start] + text + d.text[end:])
	if err != nil || Encode(d.Get(path)) != Encode(want) {
		d.err = fmt.Errorf("%q cannot be set, as %q is not a plain table", path, path[:len(path)-1])
	}
}
