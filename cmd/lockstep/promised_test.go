package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/cli"
	"github.com/lockstep/lockstep/cmd/internal/manual"
	"github.com/lockstep/lockstep/internal/testsnapshot"
)

const module = "github.com/lockstep/lockstep/"

const indent = "    "

func TestSnapshotOfCommandsAndFlags(t *testing.T) {
	t.Parallel()
	testsnapshot.Want(t, "commands.txt", manual.Flags(cli.Program{Name: "lockstep"}.Commands()))
}

// The snapshot is the promise, so -rewrite leaves it alone. A package may export more than it lists.
func TestSnapshotOfTheGoAPI(t *testing.T) {
	t.Parallel()
	api := &goAPI{names: map[string]string{}, public: publicPackages(t)}
	for _, p := range api.public {
		for _, name := range p.Scope().Names() {
			if alias, ok := p.Scope().Lookup(name).Type().(*types.Alias); ok && token.IsExported(name) {
				api.names[types.Unalias(alias).String()] = p.Name() + "." + name
			}
		}
	}
	for _, p := range api.public {
		api.describe(p)
	}
	exported := withParents(api.text.String())
	promised := withParents(string(must(os.ReadFile("testdata/api.txt"))))
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("a promised name is gone or has changed: %s", line)
		}
		if strings.Contains(line, module) {
			t.Errorf("a promised name uses a type that is not promised: %s", line)
		}
	}
	for _, line := range exported {
		if !strings.Contains(line, " > ") && !slices.Contains(promised, line) {
			t.Errorf("%s is not in testdata/api.txt, so its comment must say that it is %s", line, notPromised)
		}
	}
}

// withParents returns each line of an indented listing together with the lines that it stands under.
func withParents(listing string) []string {
	var lines, parents []string
	for line := range strings.Lines(listing) {
		depth := (len(line) - len(strings.TrimLeft(line, " "))) / len(indent)
		parents = append(parents[:depth], strings.TrimSpace(line))
		lines = append(lines, strings.Join(parents, " > "))
	}
	return lines
}

// packageComment returns a package's comment on one line.
func packageComment(dir string, files []string) string {
	var words []string
	for _, name := range files {
		file := must(parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.PackageClauseOnly|parser.ParseComments))
		words = append(words, strings.Fields(file.Doc.Text())...)
	}
	return strings.Join(words, " ")
}

// notPromised is what the comment of an importable package says if docs/reference/embedding.md does not list it.
const notPromised = "not part of the promised API"

// publicPackages returns the types of each package that another module can import, and that does not disclaim the promise.
func publicPackages(t *testing.T) (public []*types.Package) {
	type listed struct {
		ImportPath, Name, Dir, Export string
		GoFiles                       []string
	}
	list := func(args ...string) (packages []listed) {
		cmd := exec.Command("go", append([]string{"list", "-json=ImportPath,Name,Dir,Export,GoFiles"}, args...)...)
		cmd.Dir = root
		cmd.Stderr = os.Stderr
		for decoder := json.NewDecoder(strings.NewReader(string(must(cmd.Output())))); decoder.More(); {
			packages = append(packages, listed{})
			if err := decoder.Decode(&packages[len(packages)-1]); err != nil {
				t.Fatal(err)
			}
		}
		return packages
	}
	var paths []string
	for _, p := range list("./...") {
		if parts := strings.Split(p.ImportPath, "/"); p.Name != "main" && !slices.Contains(parts, "internal") && !slices.Contains(parts, "node_modules") {
			if !strings.Contains(packageComment(p.Dir, p.GoFiles), notPromised) {
				paths = append(paths, p.ImportPath)
			}
		}
	}
	exports := map[string]string{}
	for _, p := range list(append([]string{"-export", "-deps"}, paths...)...) {
		exports[p.ImportPath] = p.Export
		if strings.HasPrefix(p.ImportPath, module) {
			for _, file := range p.GoFiles {
				must(os.Stat(filepath.Join(p.Dir, file))) // so that go test does not reuse its result after an edit
			}
		}
	}
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		public = append(public, must(imports.Import(path)))
	}
	return public
}

// goAPI writes out all that a program can use. An alias is written as the type that it stands for, under its public name.
type goAPI struct {
	text   strings.Builder
	names  map[string]string
	public []*types.Package
}

func (a *goAPI) describe(p *types.Package) {
	fmt.Fprintf(&a.text, "package %s\n", strings.TrimPrefix(p.Path(), module))
	for _, name := range p.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := p.Scope().Lookup(name).(type) {
		case *types.Const:
			a.line(1, "const %s %s = %s", name, a.spell(object.Type()), object.Val())
		case *types.Var:
			a.line(1, "var %s %s", name, a.spell(object.Type()))
		case *types.Func:
			a.line(1, "func %s%s", name, strings.TrimPrefix(a.spell(object.Type()), "func"))
		case *types.TypeName:
			a.describeType(name, types.Unalias(object.Type()))
		}
	}
}

func (a *goAPI) describeType(name string, of types.Type) {
	switch under := of.Underlying().(type) {
	case *types.Struct:
		a.line(1, "type %s struct", name)
		for i := range under.NumFields() {
			if field := under.Field(i); field.Exported() {
				a.line(2, "%s %s %s", field.Name(), a.spell(field.Type()), under.Tag(i))
			}
		}
	default:
		a.line(1, "type %s %s", name, a.spell(under))
	}
	for method := range types.NewMethodSet(types.NewPointer(of)).Methods() {
		if object := method.Obj(); object.Exported() {
			receiver := name
			if types.NewMethodSet(of).Lookup(nil, object.Name()) == nil {
				receiver = "*" + name
			}
			a.line(2, "func (%s) %s%s", receiver, object.Name(), strings.TrimPrefix(a.spell(method.Type()), "func"))
		}
	}
}

func (a *goAPI) line(depth int, format string, args ...any) {
	a.text.WriteString(strings.Repeat(indent, depth) + strings.TrimSpace(fmt.Sprintf(format, args...)) + "\n")
}

var qualifiedName = regexp.MustCompile(`\w[\w./-]*\.\w+`)

// spell names the module's own types as a program does, and leaves the path on any that it cannot.
func (a *goAPI) spell(of types.Type) string {
	text := types.TypeString(of, func(p *types.Package) string {
		if slices.Contains(a.public, p) {
			return p.Name()
		}
		return p.Path()
	})
	return qualifiedName.ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(a.names[name], name) })
}
