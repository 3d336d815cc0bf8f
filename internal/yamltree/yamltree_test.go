package yamltree

import (
	"fmt"
	"strings"
	"testing"
)

// outline writes a tree on one line. A scalar that is not plain is quoted.
func outline(n *Node) string {
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, outline(item))
	}
	for _, field := range n.Fields {
		parts = append(parts, field.Key.Text+"="+outline(field.Value))
	}
	switch {
	case n.Kind == Null:
		return "null(" + n.Text + ")"
	case n.Kind == List:
		return "[" + strings.Join(parts, " ") + "]"
	case n.Kind == Mapping:
		return "{" + strings.Join(parts, " ") + "}"
	case n.Plain:
		return n.Text
	}
	return fmt.Sprintf("%s%q", n.Tag, n.Text)
}

func TestParseBuildsTheTree(t *testing.T) {
	for _, c := range []struct {
		name, text string
		options    Options
		want       string
	}{
		{name: "scalars stay as typed", text: "[no, 1.10, 007, '1', !!str 2, ~]", want: `[no 1.10 007 "1" !!str"2" null(~)]`},
		{name: "block scalar", text: "a: |\n  b\n", want: `{a="b\n"}`},
		{name: "missing value", text: "a:\nnull: 1", want: "{a=null() null=1}"},
		{name: "alias", text: "a: &x [1]\nb: *x", want: "{a=[1] b=[1]}"},
		{name: "own keys outrank merged keys", text: "- &x {a: 1, b: 2}\n- {<<: *x, b: 3}", want: "[{a=1 b=2} {b=3 a=1}]"},
		{name: "lenient merge", text: "{<<: 1, a: 2}", options: Options{Merge: MergeLenient}, want: "{a=2}"},
		{name: "allowed tag", text: "!feel 1 + 1", options: Options{AllowTags: true}, want: `!feel"1 + 1"`},
		{name: "directive and markers", text: "%YAML 1.2\n---\na: b #1\n...\n", want: "{a=b}"},
	} {
		c.options.MaxDepth = 10
		root, errs := Parse(c.text, c.options)
		if len(errs) > 0 {
			t.Errorf("%s: %v", c.name, errs)
		} else if got := outline(root); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAFileWithoutADocumentHasNoTreeAndNoError(t *testing.T) {
	for _, text := range []string{"", "# nothing\n"} {
		if root, errs := Parse(text, Options{MaxDepth: 10}); root != nil || errs != nil {
			t.Errorf("%q: got %v and %v", text, root, errs)
		}
	}
}

func TestErrorsNameThePositionAndTheFix(t *testing.T) {
	aliasBomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		aliasBomb += fmt.Sprintf("a%d: &a%d [%sx]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range []struct {
		text          string
		options       Options
		cause         Cause
		position, fix string
	}{
		{text: "a: 1\na: 2", cause: DuplicateKey, position: "2:1", fix: "already on line 1"},
		{text: "a:\n\tb: 1", position: "2:1", fix: "Indent with spaces"},
		{text: "a: {{ b }}", position: "1:4", fix: "double quotes"},
		{text: "a: !b c", position: "1:4", fix: "as a tag"},
		{text: "a: &x [*x]", position: "1:8", fix: "as an alias"},
		{text: "a: 1\n---\nb: 2", position: "3:", fix: "second YAML document"},
		{text: "{<<: 1}", position: "1:2", fix: "mappings only"},
		{text: "{<<: {a: 1}}", options: Options{Merge: MergeForbidden}, position: "1:2", fix: "Use an alias"},
		{text: "a: see #12", options: Options{RejectNumberComments: true}, position: "1:", fix: "drop #12"},
		{text: aliasBomb, options: Options{MaxExpandedBytes: 1 << 20, BytesPerNode: 4}, cause: OverLimit, position: "6:", fix: "fewer aliases"},
	} {
		c.options.MaxDepth = 10
		root, errs := Parse(c.text, c.options)
		if root != nil || len(errs) != 1 {
			t.Errorf("%.40q: got a tree or not one error: %v", c.text, errs)
			continue
		}
		if err := errs[0]; err.Cause != c.cause || !strings.HasPrefix(err.Error(), c.position) || !strings.Contains(err.Message, c.fix) {
			t.Errorf("%.40q: got %v with cause %d", c.text, err, err.Cause)
		}
	}
}
