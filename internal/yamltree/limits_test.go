package yamltree

import (
	"strings"
	"testing"

	"github.com/goccy/go-yaml/lexer"
)

func TestEachLimitHoldsAtItsFigure(t *testing.T) {
	const maxDepth = 10
	key := func(n int) string { return strings.Repeat("k", n) }
	for name, c := range map[string]struct {
		text  func(n int) string
		limit int
		want  string
	}{
		"brackets":         {func(n int) string { return strings.Repeat("[", n) }, maxDepth, "deeper than 10"},
		"dashes":           {func(n int) string { return strings.Repeat("- ", n) + "x" }, maxDepth, "deeper than 10"},
		"keys":             {func(n int) string { return strings.Repeat("k: 1\n", n) }, maxKeys, "1000 keys"},
		"empty items":      {func(n int) string { return strings.Repeat("-\n", n) + "- x" }, maxEmptyValues, "nothing after them"},
		"a key":            {func(n int) string { return key(1000) + ": 1\n" + key(n) + ": 1" }, maxPathBytes, "1024 bytes"},
		"an explicit key":  {func(n int) string { return "?   " + key(n) + " # why\n: - b: 1" }, maxPathBytes - 1, "1024 bytes"},
		"keys in a block":  {func(n int) string { return key(600) + ":\n- a: 1\n  " + key(n) + ": 1" }, maxPathBytes - 600, "1024 bytes"},
		"keys in brackets": {func(n int) string { return key(600) + ": [{" + key(400) + ": 1, " + key(n) + ": 1}]" }, maxPathBytes - 600, "1024 bytes"},
		"tokens":           {func(n int) string { return strings.Repeat("#\n", n) }, maxTokens, "500000 keys, values"},
		"document markers": {func(n int) string { return strings.Repeat("---\n", n) }, maxDocumentMarkers, "second YAML document"},
	} {
		if err := checkLimits(lexer.Tokenize(c.text(c.limit)), maxDepth); err != nil {
			t.Errorf("%s, at the limit: %v", name, err)
		}
		if err := checkLimits(lexer.Tokenize(c.text(c.limit+1)), maxDepth); err == nil || !strings.Contains(err.Message, c.want) {
			t.Errorf("%s, past the limit: %v", name, err)
		}
	}
}
