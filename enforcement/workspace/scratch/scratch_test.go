//go:build unix

package scratch

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
)

// project is a workspace outside git, with an ignored folder of dependencies that lead back to it.
type project struct {
	*testing.T
	store  changes.Store
	copies string
}

func newProject(t *testing.T) project {
	top, err := filepath.EvalSymlinks(t.TempDir())
	dir := filepath.Join(top, "all", "team", "app")
	p := project{T: t, store: changes.Store{Workspace: dir, Folder: t.TempDir()}, copies: t.TempDir()}
	p.check(err)
	p.write(".gitignore", "node_modules\nvenv\ntarget\n.env\n")
	p.write("src/lib.py", "old")
	p.write(".env", "KEY=1")
	p.write("venv/pyvenv.cfg", "")
	p.write("venv/lib/site-packages/lib.pth", dir+"/src\n"+dir+"-other/src\n"+dir+"/../tools\n")
	p.write("target/CACHEDIR.TAG", "")
	p.write("node_modules/dep/index.js", "dep")
	p.check(os.Symlink(filepath.Join(dir, "src"), filepath.Join(dir, "node_modules", "own")))
	p.store.Trees, err = tree.Begin(t.Context(), dir, t.TempDir())
	p.check(err)
	return p
}

func (p project) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) write(name, text string) {
	path := filepath.Join(p.store.Workspace, name)
	p.check(os.MkdirAll(filepath.Dir(path), 0o755))
	p.check(os.WriteFile(path, []byte(text), 0o644))
}

// keep returns the workspace's current tree, whose contents then outlast edits.
func (p project) keep() Tree {
	tree, err := p.store.Trees.Hash(p.Context())
	p.check(err)
	p.check(p.store.KeepUncommitted(p.Context(), tree))
	files, err := p.store.Trees.Files(p.Context(), tree)
	p.check(err)
	return Tree{Files: files}
}

func (p project) open() *Copy {
	c, err := Open(p.Context(), p.copies, p.store)
	p.check(err)
	return c
}

// want compares files of the copy with their texts. An empty text stands for a file that is absent.
func (p project) want(c *Copy, files map[string]string) {
	p.Helper()
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join(c.Dir(), name)); string(got) != want || want == "" && err == nil {
			p.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestACopyHoldsAnEarlierTreeAndDependenciesThatLeadToIt(t *testing.T) {
	p := newProject(t)
	base := p.keep()
	p.write("src/lib.py", "new")
	p.write("src/added.py", "added")
	c := p.open()
	defer c.Close()
	p.check(c.Sync(t.Context(), base))
	p.want(c, map[string]string{"src/lib.py": "old", "node_modules/own/lib.py": "old", "node_modules/dep/index.js": "dep", ".env": "KEY=1",
		"src/added.py": "", "target/CACHEDIR.TAG": "", "venv/lib/site-packages/lib.pth": c.Dir() + "/src\n" + p.store.Workspace + "-other/src\n" + p.store.Workspace + "/../tools\n"})

	changed := p.keep()
	changed.Overrides = map[string][]byte{"src/added.py": []byte("faulty")}
	changed.WithoutSecrets = true
	p.check(c.Sync(t.Context(), changed))
	p.want(c, map[string]string{"src/lib.py": "new", "src/added.py": "faulty", ".env": ""})
}

func TestWhatARunWroteIsGoneFromTheNextTree(t *testing.T) {
	p := newProject(t)
	tree := p.keep()
	c := p.open()
	p.check(c.Sync(t.Context(), tree))
	for _, name := range []string{"src/lib.py", "src/left.py", "node_modules/dep/index.js"} {
		p.check(os.WriteFile(filepath.Join(c.Dir(), name), []byte("written by a test"), 0o644))
	}
	c.Close()
	c = p.open()
	defer c.Close()
	p.check(c.Sync(t.Context(), tree))
	p.want(c, map[string]string{"src/lib.py": "old", "src/left.py": "", "node_modules/dep/index.js": "dep"})
}

func TestAFileThatIsEditedAfterTheCopyWasOpenedIsCopiedAsItWas(t *testing.T) {
	p := newProject(t)
	base := p.keep()
	c := p.open()
	defer c.Close()
	p.write("src/lib.py", "the agent was quick")
	p.check(c.Sync(t.Context(), base))
	p.want(c, map[string]string{"src/lib.py": "old"})
}

func TestAnEditableInstallOutsideTheProjectLeadsToTheCopy(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("python3 is not installed")
	}
	p := newProject(t)
	p.write("src/lib.py", "print('base')")
	base := p.keep()
	p.write("src/lib.py", "print('change')")
	environment := filepath.Join(t.TempDir(), "env")
	p.check(exec.Command(python, "-m", "venv", "--without-pip", environment).Run())
	sites, err := filepath.Glob(filepath.Join(environment, "lib", "*", "site-packages"))
	p.check(err)
	p.check(os.WriteFile(filepath.Join(sites[0], "lib.pth"), []byte(filepath.Join(p.store.Workspace, "src")), 0o644))
	c := p.open()
	defer c.Close()
	p.check(c.Sync(t.Context(), base))
	command, environ, err := c.Command(config.Command{Argv: []string{filepath.Join(environment, "bin", "python"), "-B", "-c", "import lib"}}, false, nil)
	p.check(err)
	run := exec.Command(command.Argv[0], command.Argv[1:]...)
	run.Env = environ
	if out, err := run.CombinedOutput(); string(out) != "base\n" {
		t.Errorf("it printed %q (%v)", out, err)
	}
}

func TestNothingIsWrittenThroughALinkThatReplacedAFolder(t *testing.T) {
	p := newProject(t)
	base := p.keep()
	outside := filepath.Join(t.TempDir(), "src")
	p.check(os.Rename(filepath.Join(p.store.Workspace, "src"), outside))
	p.check(os.Symlink(outside, filepath.Join(p.store.Workspace, "src")))
	p.write("src/lib.py", "unsaved work")
	linked := p.keep()
	mixed := Tree{Files: maps.Clone(linked.Files)}
	mixed.Files["src/lib.py"] = base.Files["src/lib.py"]
	c := p.open()
	defer c.Close()
	for _, tree := range []Tree{linked, mixed, linked, mixed} {
		p.check(c.Sync(t.Context(), tree))
	}
	p.want(c, map[string]string{"src/lib.py": "old"})
	if got, err := os.ReadFile(filepath.Join(outside, "lib.py")); string(got) != "unsaved work" {
		t.Errorf("the user's file holds %q (%v)", got, err)
	}
}

func TestOnlyPathsInTheCheckoutAreRelocated(t *testing.T) {
	c := &Copy{checkout: "/app", root: "/copy"}
	for text, want := range map[string]string{
		"/app/bin:/app":     "/copy/bin:/copy",
		"-I/app/include":    "-I/copy/include",
		"file:///app/a":     "file:///copy/a",
		"/home/app/.cargo":  "/home/app/.cargo",
		`require("./app")`:  `require("./app")`,
		"/apps:/app/../lib": "/apps:/app/../lib",
	} {
		if got := c.Relocate(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestProjectsThatAManifestNamesOutsideTheCheckoutResolveInTheCopy(t *testing.T) {
	p := newProject(t)
	p.write("../near/lib", "near")
	p.write("package.json", `{"dependencies": {"near": "file:../near"}}`)
	p.open().Close()

	files := map[string]string{"../near/lib": "near", "../../far/lib": "far", "../../libs/crate/lib": "crate", "../../../indirect/lib": "indirect", "../py/lib": "py"}
	for name, text := range files {
		p.write(name, text)
	}
	p.write("../unnamed/lib", "unnamed")
	p.write("go.mod", "replace far => ../../far\nreplace gone => ../../../../../../../../../../../../gone\nreplace own => ../app/src\n")
	p.write("backend/Cargo.toml", `crate = {path="../../../libs/crate"}`)
	p.write("../../libs/crate/Cargo.toml", `indirect = { path = "../../../indirect" }`)
	p.write("tools/py/pyproject.toml", `dependencies = ["py @ {root:uri}/../../../py"]`)
	base := p.keep()
	p.write("src/lib.py", "new")
	c := p.open()
	defer c.Close()
	p.check(c.Sync(t.Context(), base))
	p.want(c, files)
	p.want(c, map[string]string{"../app/src/lib.py": "old", "../unnamed/lib": ""})
	if entries, _ := os.ReadDir(p.copies); len(entries) != 2 {
		t.Errorf("the folder of all copies holds %v, want one copy and its lock", entries)
	}
}

func TestAProjectThatHoldsTheCheckoutResolvesInTheCopy(t *testing.T) {
	p := newProject(t)
	p.write("../go.mod", "module outer")
	p.write("../.env", "KEY=2")
	p.write("go.mod", "replace outer => ../\n")
	base := p.keep()
	p.write("src/lib.py", "new")
	c := p.open()
	defer c.Close()
	p.check(c.Sync(t.Context(), base))
	p.want(c, map[string]string{"../go.mod": "module outer", "../.env": "", "src/lib.py": "old"})
}
