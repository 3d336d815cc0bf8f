package yamlout

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

func TestAnyTextReadsBackAsItWas(t *testing.T) {
	fragments := []string{" ", " ", " ", "\n", "\t", ": ", ":", " #", "#1", "- ", "{{", "}", "[", ",", "'", `"`, `\`, "|", ">", "*", "&", "!", "?", "%", "@", "`", "<<", "---",
		"é", "—", "\u00a0", "\u2028", "no", "null", "~", "1.10", "true", "word", "some longer words that make a line fold", "=", "/"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var builder strings.Builder
		for range 1 + random.IntN(1+random.IntN(30)) {
			builder.WriteString(fragments[random.IntN(len(fragments))])
		}
		text := builder.String()
		inner := Map{{Key: text, Value: text}}
		written := Document(Map{{"block", text, text}, {Key: "items", Value: Spaced{{Map{{Key: "list", Value: List{text, inner}}}, text}}}, {Key: "last", Value: text}})
		read, problems := yamlform.Read("test.yaml", written)
		if problems != nil {
			t.Fatalf("%q: %v in\n%s", text, problems, written)
		}
		list := read.Fields[1].Value.Items[0].Fields[0].Value.Items
		for _, got := range []*yamltree.Node{read.Fields[0].Value, list[0], list[1].Fields[0].Value, read.Fields[2].Value} {
			if got.Text != text || got.Kind != yamltree.Scalar || list[1].Fields[0].Key.Text != text {
				t.Fatalf("%q reads back as %q from\n%s", text, got.Text, written)
			}
		}
	}
}
