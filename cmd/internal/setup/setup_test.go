//go:build unix

package setup

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/process"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newOptions creates a workspace. The arguments are pairs of a file's name and its content.
func newOptions(t *testing.T, files ...string) Options {
	dir := filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "shop")
	check(t, os.Mkdir(dir, 0o755))
	for pair := range slices.Chunk(files, 2) {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, pair[0])), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, pair[0]), []byte(pair[1]), 0o644))
	}
	// The person's folder is in the workspace, so that one snapshot shows both.
	user := User{Dir: filepath.Join(dir, "user"), ConfigDir: filepath.Join(dir, "user")}
	return Options{Workspace: dir, Home: filepath.Join(filepath.Dir(dir), "lock step"), Executable: "/bin/lockstep", Path: "/usr/bin:.:/go/bin:/usr/bin", User: user}
}

// snapshot returns the content of each file in the workspace.
func snapshot(o Options) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(o.Workspace), ".", func(name string, d fs.DirEntry, _ error) error {
		if d.Type().IsRegular() {
			text := string(must(os.ReadFile(filepath.Join(o.Workspace, name))))
			files[name] = strings.NewReplacer(o.Workspace, "$WORKSPACE", o.Home, "$LOCKSTEP_HOME").Replace(text)
		}
		return nil
	})
	return files
}

// initialise plans and applies init, and checks what must be true of every plan.
func initialise(t *testing.T, o Options) *Plan {
	t.Helper()
	before := snapshot(o)
	plan := must(NewPlan(t.Context(), o))
	if !maps.Equal(before, snapshot(o)) {
		t.Error("planning wrote")
	}
	check(t, plan.Apply())
	if again := must(NewPlan(t.Context(), o)); len(again.Changes) > 0 {
		t.Errorf("a second run changes %s to\n%s", again.Changes[0].Path, again.Changes[0].After)
	}
	if must(workspace.Inspect(o.Workspace)).Digest != plan.Config.Digest {
		t.Error("the plan's config is not the one on disk")
	}
	return plan
}

// Each archive names the clients on its first line, and holds the files as they are before init. Under want/ it
// holds those that change. Set UPDATE=1 to rewrite the latter.
func TestSettingsAreMerged(t *testing.T) {
	for _, file := range must(filepath.Glob("testdata/*.txtar")) {
		for style, save := range map[string]func(string) string{
			"LF":           func(text string) string { return text },
			"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			t.Run(filepath.Base(file)+" "+style, func(t *testing.T) {
				archive := must(txtar.ParseFile(file))
				var files []string
				want := map[string]string{}
				original := map[string]string{}
				for _, f := range archive.Files {
					name, isWanted := strings.CutPrefix(f.Name, "want/")
					want[name] = string(f.Data)
					if !isWanted {
						files = append(files, name, save(string(f.Data)))
						original[name] = string(f.Data)
					}
					if original[name] != "" {
						want[name] = save(want[name])
					}
				}
				o := newOptions(t, files...)
				o.Clients = strings.Fields(string(archive.Comment))
				initialise(t, o)
				got := snapshot(o)
				maps.DeleteFunc(got, func(name, text string) bool {
					return filepath.Ext(name) == ".md" || strings.Contains(text, generatedMark)
				})
				if os.Getenv("UPDATE") != "" && style == "LF" {
					archive.Files = archive.Files[:len(original)]
					for _, name := range slices.Sorted(maps.Keys(got)) {
						if got[name] != original[name] {
							archive.Files = append(archive.Files, txtar.File{Name: "want/" + name, Data: []byte(got[name])})
						}
					}
					check(t, os.WriteFile(file, txtar.Format(archive), 0o644))
				}
				for _, name := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
					if got[name] != want[name] {
						t.Fatalf("%s:\n%q\nwant\n%q", name, got[name], want[name])
					}
				}
			})
		}
	}
}

func TestDetectedGoChecksPassAndLeaveTheTreeAlone(t *testing.T) {
	o := newOptions(t, "go.mod", "module shop\n", "main.go", "package main\n\nfunc main() {}\n", ".lockstep/notes/s/plan.md", "plan")
	o.Path = os.Getenv("PATH")
	plan := initialise(t, o)
	if len(plan.Config.Commands) != 3 {
		t.Fatalf("it found %v", plan.Config.Commands)
	}
	before := must(tree.HashNow(t.Context(), o.Workspace))
	for name, command := range plan.Config.Commands {
		if r := must(process.Spec{Command: command}.Run(t.Context(), o.Workspace)); !r.Passed() {
			t.Errorf("%s: %+v", name, r)
		}
	}
	if must(tree.HashNow(t.Context(), o.Workspace)) != before {
		t.Error("a check changed the tree")
	}
	must(exec.Command("git", "-C", o.Workspace, "init").Output())
	if err := exec.Command("git", "-C", o.Workspace, "check-ignore", ".lockstep/notes/s/plan.md").Run(); err != nil {
		t.Errorf("git does not ignore the notes: %v", err)
	}
}

func TestAFileThatDoesNotParseStopsThePlan(t *testing.T) {
	for _, c := range [][3]string{
		{".mcp.json", "{\n  \"a\": oops}", "line 2"}, {".mcp.json", "[]", "one object"}, {".mcp.json", `{"a":`, "line "},
		{".mcp.json", `{"mcpServers": []}`, `"mcpServers" must be an object`}, {".claude/settings.json", `{"hooks": {"Stop": {}}}`, `"hooks.Stop" must be a list`},
		{".codex/config.toml", "a = 1\nb = \n", "line 2"}, {".codex/config.toml", "mcp_servers = 1", "not a plain table"},
		{".codex/config.toml", "[[mcp_servers]]", "not a plain table"}, {config.Path, "comands:", "did you mean"}, {".mcp.json/x", "", "not a plain file"},
	} {
		o := newOptions(t, c[0], c[1])
		o.Clients = Clients()
		if _, err := NewPlan(t.Context(), o); err == nil || !strings.Contains(err.Error(), c[2]) || !strings.Contains(err.Error(), strings.TrimSuffix(c[0], "/x")) {
			t.Errorf("%q: got %v", c, err)
		}
	}
	o := newOptions(t)
	o.Clients = []string{"claude"}
	if _, err := NewPlan(t.Context(), o); err == nil || !strings.Contains(err.Error(), "claude-code, claude-desktop") {
		t.Errorf("an unknown client: %v", err)
	}
}

func TestAFileEditedAfterThePlanIsNotOverwritten(t *testing.T) {
	o := newOptions(t, ".claude/settings.json", "{}")
	o.Clients = ClientsInUse(o.Workspace)
	plan := must(NewPlan(t.Context(), o))
	check(t, os.WriteFile(filepath.Join(o.Workspace, ".claude/settings.json"), []byte(`{"a": 1}`), 0o644))
	before := snapshot(o)
	if err := plan.Apply(); err == nil || !maps.Equal(before, snapshot(o)) {
		t.Errorf("got %v and %v", err, snapshot(o))
	}
}

func TestLinksAndModesAreKept(t *testing.T) {
	o := newOptions(t, "shared/mcp.json", "{}", ".cursor/keep", "")
	o.Clients = []string{"claude-code", "cursor"}
	at := func(name string) string { return filepath.Join(o.Workspace, name) }
	check(t, os.Chmod(at("shared/mcp.json"), 0o660))
	check(t, os.Symlink("shared/mcp.json", at(".mcp.json")))
	check(t, os.Symlink("../.mcp.json", at(".cursor/mcp.json")))
	check(t, os.Symlink("../shared/hooks.json", at(".cursor/hooks.json")))
	initialise(t, o)
	files := snapshot(o)
	if must(os.Readlink(at(".mcp.json"))) != "shared/mcp.json" || must(os.Stat(at("shared/mcp.json"))).Mode() != 0o660 ||
		!strings.Contains(files["shared/mcp.json"], "serve") || !strings.Contains(files["shared/hooks.json"], "hook stop") {
		t.Errorf("got %v", files)
	}
}
