package builtin

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/connector"
)

type args = map[string]any

// fixture is a workspace with the home folder inside it, and a separate folder outside it.
type fixture struct {
	*testing.T
	set          *Set
	call         connector.Call
	dir, outside string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t *testing.T, cfg string) *fixture {
	top := must(filepath.EvalSymlinks(t.TempDir()))
	b := &fixture{T: t, dir: filepath.Join(top, "my project"), outside: filepath.Join(top, "outside")}
	b.check(os.Mkdir(b.dir, 0o755))
	b.check(os.Mkdir(b.outside, 0o755))
	b.set = New(filepath.Join(b.dir, "state"))
	t.Cleanup(b.set.Close)
	b.call = connector.Call{Session: "one", IdempotencyKey: "key-1", Workspace: b.dir, Config: must(config.Parse("config", []byte(cfg)))}
	return b
}

func (b *fixture) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *fixture) write(namesAndTexts ...string) {
	for pair := range slices.Chunk(namesAndTexts, 2) {
		file := filepath.Join(b.dir, pair[0])
		b.check(os.MkdirAll(filepath.Dir(file), 0o755))
		b.check(os.WriteFile(file, []byte(pair[1]), 0o644))
	}
}

func (b *fixture) invoke(name string, arguments args) (string, error) {
	operation := must(must(connector.NewRegistry(b.set.Operations()...)).Lookup(name))
	result, err := operation.Invoke(b.Context(), b.call, must(json.Marshal(arguments)))
	return string(result), err
}

// wantResult checks that the result's JSON contains each part. A part that starts with ! must be absent.
func (b *fixture) wantResult(name string, arguments args, parts ...string) string {
	b.Helper()
	result, err := b.invoke(name, arguments)
	if err != nil {
		b.Fatalf("%s %v: %v", name, arguments, err)
	}
	b.wantParts(result, parts)
	return result
}

func (b *fixture) wantParts(text string, parts []string) {
	b.Helper()
	for _, part := range parts {
		if wanted, absent := strings.CutPrefix(part, "!"); strings.Contains(text, wanted) == absent {
			b.Errorf("want %s in %.700s", part, text)
		}
	}
}

func (b *fixture) wantFailure(code, name string, arguments args, parts ...string) connector.Error {
	b.Helper()
	result, err := b.invoke(name, arguments)
	if err == nil || connector.ErrorOf(err).Code != code {
		b.Fatalf("%s %.200v: got %.300s %v, want %s", name, arguments, result, err, code)
	}
	b.wantParts(err.Error(), parts)
	return *connector.ErrorOf(err)
}

func TestTheDocsListEveryOperationWithItsArguments(t *testing.T) {
	page := string(must(os.ReadFile("../../../docs/reference/connectors.md")))
	operations := New("").Operations()
	if rows := regexp.MustCompile("(?m)^\\| `\\w+:\\w+` ").FindAllString(page, -1); len(rows) != len(operations) {
		t.Errorf("the docs have %d operations, and there are %d", len(rows), len(operations))
	}
	for _, operation := range operations {
		schema := must(operation.Schema())
		var arguments []string
		for _, name := range schema.PropertyOrder {
			if schema.Properties[name].Description == "" {
				t.Errorf("%s does not describe %s", operation.Name, name)
			}
			if !slices.Contains(schema.Required, name) {
				name += "?"
			}
			arguments = append(arguments, "`"+name+"`")
		}
		if row := "| `" + operation.Name + "` | " + strings.Join(arguments, ", ") + " |"; !strings.Contains(page, row) {
			t.Errorf("the docs lack %s", row)
		}
	}
}
