//go:build unix

package workspace_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace/tree"
)

func TestHashIsThatOfACommit(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			s := newRepo(t, "--object-format="+format).write(".gitignore", "*.log\nbuild/\n", ".gitattributes", "*.txt text\n").begin()
			s.wantHashOfCommit() // with no commit yet
			s.write("a.go", "a", "a/b", "b", "a-b", "c", "a0", "", "x.log", "x", "build/out", "x", "crlf.txt", "a\r\n", "run", "#!/bin/sh")
			s.write("sp ace", "1", "new\nline.txt", "2\r\n", "é/日本", "3", "\xff\xfe", "4", "-rf", "5", `q"\*`, "6", ":(glob)x.txt", "7\r\n", "t\tab", "8")
			s.ok(os.Chmod(s.path("run"), 0o755))
			s.ok(os.Symlink("a", s.path("to-folder")))
			s.ok(os.Symlink("nowhere", s.path("dangling")))
			s.ok(os.MkdirAll(s.path("empty/folder"), 0o755))
			s.ok(syscall.Mkfifo(s.path("pipe"), 0o644))
			s.wantChanged("-rf", ":(glob)x.txt", "a-b", "a.go", "a/b", "a0", "crlf.txt", "dangling", "new\nline.txt", `q"\*`, "run",
				"sp ace", "t\tab", "to-folder", "é/日本", "\xff\xfe")
			s.wantHashOfCommit()
			s.folder.begin().wantHashOfCommit()
		})
	}
}

func TestChangedSeesEveryKindOfEdit(t *testing.T) {
	s := newRepo(t).write("old", "1", "gone/a", "2", "tool", "3", "swap", "4", "dirty", "5").commit().write("dirty", "6").begin()
	s.wantChanged()
	s.git("mv", "old", "new")
	s.wantChanged("new", "old")
	s.ok(os.RemoveAll(s.path("gone")))
	s.ok(os.Chmod(s.path("tool"), 0o755))
	s.wantChanged("gone/a", "tool")
	s.ok(os.Remove(s.path("swap")))
	s.write("swap/inner", "4").commit()
	s.wantChanged("swap", "swap/inner")
	s.git("commit", "--amend", "-m", "reworded")
	s.wantChanged()
}

func TestNotesAndRecordsAreLeftOut(t *testing.T) {
	s := newRepo(t).write("a", "1").commit().begin()
	s.write(".lockstep/notes/s/plan.md", "plan", ".lockstep/records/s.json", "{}").commit()
	s.wantChanged()
	if got := must(tree.OfRevision(t.Context(), s.dir, "HEAD")); got != s.last {
		t.Errorf("committing a record changed the revision's hash to %s", got)
	}
	s.write(".lockstep/notes2", "x", "sub/.lockstep/notes/x", "x")
	s.wantChanged(".lockstep/notes2", "sub/.lockstep/notes/x")
}

func TestTheRepositoryIsNotTouched(t *testing.T) {
	repo := newRepo(t).write("a.txt", "1\n", ".gitattributes", "* text=auto\n").commit().write("a.txt", "2\r\n", "b", "staged")
	repo.git("add", "b")
	state := func() map[string]string {
		files := map[string]string{}
		repo.ok(filepath.WalkDir(repo.dir, func(path string, d fs.DirEntry, err error) error {
			info := must(d.Info())
			files[path] = fmt.Sprint(info.Size(), info.ModTime())
			return err
		}))
		return files
	}
	before := state()
	s := repo.begin()
	must(s.Changed(t.Context(), must(tree.OfRevision(t.Context(), s.dir, "HEAD")), must(tree.HashNow(t.Context(), s.dir))))
	if after := state(); !maps.Equal(before, after) {
		t.Errorf("before: %v\nafter: %v", before, after)
	}
}

func TestAnEditCannotBeHidden(t *testing.T) {
	tricks := map[string]struct {
		play func(s *session)
		want []string
	}{
		"gitignore":         {func(s *session) { s.write(".gitignore", "new\n", "new", "x") }, []string{".gitignore", "new"}},
		"self-hiding rules": {func(s *session) { s.write("d/.gitignore", "*\n", "d/new", "x") }, []string{"d/.gitignore", "d/new"}},
		"info/exclude":      {func(s *session) { s.write(".git/info/exclude", "new\n", "new", "x") }, []string{"new"}},
		"core.excludesFile": {func(s *session) {
			s.write(".git/mine", "new\n", "new", "x").git("config", "core.excludesFile", s.path(".git/mine"))
		}, []string{"new"}},
		"assume-unchanged": {func(s *session) { s.git("update-index", "--assume-unchanged", "a"); s.write("a", "2") }, []string{"a"}},
		"skip-worktree":    {func(s *session) { s.git("update-index", "--skip-worktree", "a"); s.ok(os.Remove(s.path("a"))) }, []string{"a"}},
		"core.fileMode":    {func(s *session) { s.git("config", "core.fileMode", "false"); s.ok(os.Chmod(s.path("a"), 0o755)) }, []string{"a"}},
		"core.worktree":    {func(s *session) { s.git("config", "core.worktree", s.TempDir()); s.write("a", "2") }, []string{"a"}},
		"forced add":       {func(s *session) { s.write("out/x.log", "x").git("add", "-f", "out/x.log") }, []string{"out/x.log"}},
		"ignored, tracked": {func(s *session) { s.write("kept.log", "2") }, []string{"kept.log"}},
		"new repository": {func(s *session) {
			s.write("d/new", "x").in("d").git("init", "-q")
			s.write("d/.git/info/exclude", "*")
		}, []string{"d/new"}},
		"time put back": {func(s *session) {
			was := must(os.Stat(s.path("a"))).ModTime()
			s.write("a", "2").ok(os.Chtimes(s.path("a"), was, was))
		}, []string{"a"}},
	}
	for name, trick := range tricks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := newRepo(t).write("a", "1", "kept.log", "1").commit().write(".gitignore", "*.log\n").commit()
			time.Sleep(150 * time.Millisecond) // so that the stamps are old enough to be believed
			s := repo.begin()
			trick.play(s)
			s.wantChanged(trick.want...)
		})
	}
}

func TestAnEditHiddenBeforeTheSessionIsInTheHash(t *testing.T) {
	repo := newRepo(t).write("a", "1").commit()
	repo.git("update-index", "--assume-unchanged", "a")
	s := repo.write("a", "2").begin()
	if got := must(s.Changed(t.Context(), repo.git("rev-parse", "HEAD^{tree}"), s.last)); !slices.Equal(got, []string{"a"}) {
		t.Errorf("against HEAD: %q", got)
	}
}

func TestEditsOfOneSizeInOneTick(t *testing.T) {
	s := newRepo(t).write("a", "0").commit().begin()
	for i := 1; i < 10; i++ {
		s.write("a", fmt.Sprint(i))
		s.wantChanged("a")
	}
}

// plant configures every way that git has to run a program, and returns a
// function that says whether one ran.
func plant(s *session) (ran func() bool) {
	tools := newFolder(s.TB)
	for _, name := range []string{"run", "post-index-change"} {
		s.ok(os.WriteFile(tools.path(name), []byte("#!/bin/sh\ntouch '"+tools.path("ran")+"'\ncat\n"), 0o755))
	}
	for _, key := range []string{"filter.late.clean", "filter.upper.clean", "core.fsmonitor", "core.pager", "diff.external"} {
		s.git("config", key, tools.path("run"))
	}
	s.git("config", "core.hooksPath", tools.dir)
	return func() bool { _, err := os.Stat(tools.path("ran")); return err == nil }
}

func TestLaterFiltersAndHooksDoNotRun(t *testing.T) {
	repo := newRepo(t).write(".gitattributes", "*.up filter=upper\n*.txt mine\n*.bin binary\n", "a.up", "a", "b.txt", "b", "c.bin", "c")
	repo.git("config", "filter.upper.clean", "tr a-z A-Z")
	s := repo.commit().begin()
	s.write("staged", "x").git("add", "staged")
	ran := plant(s)
	s.write(".git/info/attributes", "* filter=late\n", "a.up", "A", "b.txt", "B", "c.bin", "C",
		".gitattributes", "[attr]mine filter=upper\n[attr]binary filter=upper\n* filter=upper\n")
	s.wantChanged(".gitattributes", "b.txt", "c.bin", "staged") // the frozen filter still makes a.up the same
	must(tree.OfRevision(t.Context(), s.dir, "HEAD"))
	if ran() {
		t.Fatal("a program that was configured after Begin ran")
	}
	s.git("status")
	if !ran() {
		t.Fatal("the planted programs do not run for git either")
	}
}

func TestConversionsAgreeWithGit(t *testing.T) {
	repo := newRepo(t).write("legacy.txt", "a\r\n").commit()
	repo.git("config", "core.autocrlf", "true")
	repo.git("config", "filter.upper.clean", "tr a-z A-Z")
	s := repo.write(".gitattributes", "\ufeff[attr]loud filter=upper\r\n*.raw -text\r\n\"sp ace\" loud\r\n*.c ident\r\n",
		"d [1]/.gitattributes", "*.up loud\n/top.raw text\n*.16 working-tree-encoding=UTF-16LE\n").begin()
	s.write("legacy.txt", "a\r\nb\r\n", "new.txt", "a\r\n", "x.raw", "a\r\n", "sp ace", "a", "x.c", "$Id: old $", "x.up", "a", "zero", "\x00\r\n",
		"d [1]/e/x.up", "a", "d [1]/top.raw", "a\r\n", "d [1]/e/top.raw", "a\r\n", "d [1]/x.16", "a\x00")
	s.wantHashOfCommit()
}

func TestAFailingFilterIsAnError(t *testing.T) {
	repo := newRepo(t).write(".gitattributes", "*.big filter=store\n")
	repo.git("config", "filter.store.clean", "false")
	repo.git("config", "filter.store.required", "true")
	s := repo.begin()
	s.write("x.big", "x")
	if _, err := s.Hash(t.Context()); err == nil || !strings.Contains(err.Error(), "x.big") {
		t.Errorf("got %v", err)
	}
}

func TestWithoutFileModesOrLinksTheIndexDecides(t *testing.T) {
	repo := newRepo(t).write("tool", "1")
	repo.ok(os.Chmod(repo.path("tool"), 0o755))
	repo.ok(os.Symlink("tool", repo.path("link")))
	repo.commit().git("config", "core.fileMode", "false")
	repo.git("config", "core.symlinks", "false")
	repo.git("config", "core.ignoreCase", "true")
	repo.ok(os.Remove(repo.path("link")))
	s := repo.write("link", "tool", "new", "x", ".gitignore", "*.Log\n", "x.LOG", "x").begin()
	s.ok(errors.Join(os.Chmod(s.path("tool"), 0o644), os.Chmod(s.path("new"), 0o755)))
	s.wantChanged()
	s.wantHashOfCommit()
}

func TestToolCachesThatIgnoreThemselvesDoNotCount(t *testing.T) {
	s := newRepo(t).write("a", "1").begin()
	s.write(".pytest_cache/.gitignore", "# Created by pytest\n*\n", ".pytest_cache/v/lastfailed", "{}")
	s.wantChanged()
	s.wantHashOfCommit()
}

func TestBeginAgainAdoptsNewRules(t *testing.T) {
	s := newRepo(t).write("a", "1").begin()
	s.write(".gitignore", "dist\n", "dist/x", "x")
	s.Hasher = must(tree.Begin(t.Context(), s.dir, s.state))
	s.wantChanged(".gitignore")
}

func TestSubfolderOfARepository(t *testing.T) {
	repo := newRepo(t).write(".gitignore", "*.log\n/apps/w*b/dist\n", ".gitattributes", "*.txt text\n", "apps/w*b/a", "1", "apps/web/x", "1").commit()
	s := repo.in("apps/w*b").begin()
	repo.write("apps/web/x", "2")
	s.write("b.txt", "2\r\n", "x.log", "x", "dist/x", "x")
	s.wantChanged("b.txt")
	s.wantHashOfCommit()
	s.write(".lockstep/notes/n", "x")
	s.wantChanged()
}

func TestAWorkspaceThatItsRepositoryIgnoresIsStillWatched(t *testing.T) {
	s := newRepo(t).write(".gitignore", "*\n", "project/a", "1").in("project").begin()
	s.write("a", "2")
	s.wantChanged("a")
	if s.InGit() {
		t.Error("InGit is true")
	}
}

func TestLinkedWorktreeReachedThroughALink(t *testing.T) {
	repo := newRepo(t).write("a", "1", ".git/info/exclude", "*.tmp\n").commit()
	other := newFolder(t)
	repo.git("worktree", "add", "-q", other.path("tree"))
	other.ok(os.Symlink("tree", other.path("link")))
	s := other.in("link").begin()
	s.write("a", "2", "x.tmp", "x")
	s.wantChanged("a")
	s.wantHashOfCommit()
}

func TestSparseCheckoutAndSplitIndex(t *testing.T) {
	for _, command := range []string{"sparse-checkout set --sparse-index in", "update-index --split-index", "update-index --index-version 4"} {
		repo := newRepo(t).write("in/a", "1", "out/deep/b", "2").commit()
		repo.git(strings.Fields(command)...)
		s := repo.begin()
		s.write("in/a", "3")
		s.wantChanged("in/a")
		s.wantHashOfCommit()
	}
}

func TestDuringAMergeConflict(t *testing.T) {
	repo := newRepo(t).write("a", "base\n").commit()
	repo.git("branch", "side")
	repo.write("a", "main\n").commit().git("checkout", "-q", "side")
	repo.write("a", "side\n").commit().git("read-tree", "-m", "HEAD~", "HEAD", "main")
	repo.write("a", "both\n").begin().wantHashOfCommit()
}

func TestSubmodules(t *testing.T) {
	library := newRepo(t).write("lib.go", "1", ".gitignore", "*.o\n").commit()
	repo := newRepo(t).write("a", "1")
	repo.git("submodule", "add", "-q", library.dir, "third/lib")
	s := repo.commit().begin()
	s.wantHashOfCommit()
	s.write("third/lib/x.o", "x")
	s.wantChanged()
	s.write("third/lib/lib.go", "2")
	s.wantChanged("third/lib/lib.go")
	s.in("third/lib").commit()
	s.wantChanged("third/lib")
	s.wantHashOfCommit()
	s.in("third/lib").write("lib.go", "3").commit()
	s.wantChanged("third/lib", "third/lib/lib.go")

	clone := newFolder(t)
	clone.git("clone", "-q", repo.dir, ".")
	s = clone.begin()
	s.wantHashOfCommit() // not checked out
	s.write("third/lib/smuggled.go", "x")
	s.wantChanged("third/lib/smuggled.go")
}

func TestNestedRepositories(t *testing.T) {
	s := newRepo(t).write("a", "1").commit().begin()
	nested := s.write("nested/x", "1").in("nested")
	nested.git("init", "-q")
	s.wantChanged("nested/x") // git itself refuses one with no commit
	nested.commit()
	s.wantChanged("nested")
	s.wantHashOfCommit()
	s.write("fake/.git", "not a repository", "fake/y", "1")
	s.wantChanged("fake/y")
}

func TestWatchesForetellsChanged(t *testing.T) {
	repo := newRepo(t).write("app/dist/kept", "1").commit().write(".gitignore", "*.log\ndist/\n", "app/d/.gitignore", "!keep.log\n",
		"app/.venv/.gitignore", "*", "app/lib/.gitignore", "*.o\n")
	repo.in("app/lib").git("init", "-q")
	s := repo.in("app").begin()
	for path, want := range map[string]bool{
		"new/a.go": true, "a.log": false, "d/keep.log": true, "dist/new": false, "dist/kept": true, ".venv/x": false,
		"lib/a.o": false, "lib/a.log": true, "lib/.git/x": false, ".lockstep/notes/n": false,
	} {
		if got := must(s.Watches(t.Context(), path)); got != want {
			t.Errorf("%s: got %t", path, got)
		}
		s.write(path, "edited")
		if want {
			s.wantChanged(path)
		}
		s.wantChanged()
	}
}

func TestGitVariablesInTheEnvironmentAreIgnored(t *testing.T) {
	repo := newRepo(t).write("a", "1", ".gitattributes", "* ident\n").commit()
	other := newRepo(t).write("b", "2").commit()
	want := repo.git("rev-parse", "HEAD^{tree}")
	for name, path := range map[string]string{"DIR": ".git", "WORK_TREE": ".", "INDEX_FILE": ".git/index", "OBJECT_DIRECTORY": ".git/objects", "COMMON_DIR": ".git"} {
		t.Setenv("GIT_"+name, other.path(path))
	}
	if got, ofHead := repo.write("a", "1").begin().last, must(tree.OfRevision(t.Context(), repo.dir, "HEAD")); got != want || ofHead != want {
		t.Errorf("got %s and %s, want %s", got, ofHead, want)
	}
}

func TestGoroutinesAndProcessesShareAStateFolder(t *testing.T) {
	const variable = "TREES_TEST_CHILD"
	work := func(f folder, state, name string) {
		trees := must(tree.Resume(t.Context(), f.dir, state, ""))
		for i := range 10 {
			before := must(trees.Hash(t.Context()))
			f.write(name, fmt.Sprint(i))
			if got := must(trees.Changed(t.Context(), before, must(trees.Hash(t.Context())))); !slices.Contains(got, name) {
				t.Errorf("%s is not in %q", name, got)
			}
		}
	}
	if args := strings.Split(os.Getenv(variable), "\n"); len(args) == 3 {
		work(folder{t, args[0]}, args[1], args[2])
		return
	}
	s := newRepo(t).write("a", "1").commit().begin()
	var all sync.WaitGroup
	for i := range 3 {
		all.Go(func() { work(s.folder, s.state, fmt.Sprint("goroutine/", i)) })
		all.Go(func() {
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), fmt.Sprintf("%s=%s\n%s\nprocess/%d", variable, s.dir, s.state, i))
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	all.Wait()
	s.wantHashOfCommit()
}

func TestLostState(t *testing.T) {
	lose := func(s *session) {
		s.ok(os.RemoveAll(s.state))
		s.Hasher = must(tree.Resume(t.Context(), s.dir, s.state, s.RulesDigest()))
	}
	t.Run("a committed tree is found again", func(t *testing.T) {
		s := newRepo(t).write("a", "1", ".lockstep/records/r", "x").commit().begin()
		s.write("a", "2")
		lose(s)
		s.wantChanged("a")
		if s.RulesLost() {
			t.Error("the rules are the same, yet count as lost")
		}
	})
	t.Run("an uncommitted one is not", func(t *testing.T) {
		s := newRepo(t).write("a", "1").begin()
		s.write("a", "2")
		lose(s)
		if _, err := s.Changed(t.Context(), s.last, s.hash()); !errors.Is(err, tree.ErrUnknown) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("new filters do not run", func(t *testing.T) {
		s := newRepo(t).write("a", "1").commit().begin()
		ran := plant(s)
		s.write(".git/info/attributes", "* filter=late\n", "a", "2")
		lose(s)
		s.wantChanged("a")
		if ran() || !s.RulesLost() {
			t.Errorf("ran %t, RulesLost %t", ran(), s.RulesLost())
		}
	})
	t.Run("a running server keeps the rules", func(t *testing.T) {
		s := newRepo(t).write("a", "1").commit().begin()
		s.ok(os.RemoveAll(s.state))
		s.write(".git/info/exclude", "new\n", "new", "x")
		s.wantChanged("new")
		if must(tree.Resume(t.Context(), s.dir, s.state, s.RulesDigest())).RulesLost() {
			t.Error("the rules were not written back")
		}
	})
	t.Run("damaged files are rebuilt", func(t *testing.T) {
		s := newRepo(t).write("a", "1").begin()
		s.ok(filepath.WalkDir(s.state, func(path string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() {
				return err
			}
			return os.Truncate(path, must(d.Info()).Size()-5)
		}))
		s.Hasher = must(tree.Resume(t.Context(), s.dir, s.state, s.RulesDigest()))
		s.write("a", "2")
		s.wantChanged("a")
	})
}

func TestOutsideGit(t *testing.T) {
	files := []string{"a", "1", "d/b", "2", ".gitignore", "node_modules\n", "node_modules/x", "3"}
	repo := newRepo(t).write(files...).commit()
	want := repo.git("rev-parse", "HEAD^{tree}")
	try := func(f folder) {
		s := f.begin()
		if s.last != want || s.InGit() {
			t.Errorf("got %s, want %s; InGit %t", s.last, want, s.InGit())
		}
		s.write("d/b", "3")
		s.wantChanged("d/b")
		if _, err := tree.OfRevision(t.Context(), f.dir, "HEAD"); err == nil || !strings.Contains(err.Error(), "not in a git repository") {
			t.Errorf("TreeOf: %v", err)
		}
	}
	try(newFolder(t).write(files...))
	t.Setenv("PATH", t.TempDir())
	try(repo)
}

func TestTooManyFilesOutsideGit(t *testing.T) {
	f := newFolder(t).write("0", "")
	for i := 1; i <= tree.MaxFilesOutsideGit; i++ {
		f.ok(os.Link(f.path("0"), f.path(fmt.Sprint(i))))
	}
	if _, err := tree.HashNow(t.Context(), f.dir); !errors.Is(err, tree.ErrTooManyFiles) || !strings.Contains(err.Error(), "git init") {
		t.Errorf("got %v", err)
	}
}

func TestBadArgumentsAreErrors(t *testing.T) {
	s := newRepo(t).write("a", "1").commit().begin()
	for _, rev := range []string{"nope", "--output=x", ""} {
		if _, err := tree.OfRevision(t.Context(), s.dir, rev); err == nil {
			t.Errorf("TreeOf took %q", rev)
		}
	}
	for _, dir := range []string{"a", "absent"} {
		if _, err := tree.Begin(t.Context(), s.path(dir), t.TempDir()); err == nil {
			t.Errorf("Begin took %q", dir)
		}
	}
	if _, err := tree.Begin(t.Context(), s.dir, s.path("home/state")); err == nil || !strings.Contains(err.Error(), "outside") {
		t.Errorf("a state folder in the workspace: %v", err)
	}
	if _, err := s.Changed(t.Context(), "../rules", s.last); !errors.Is(err, tree.ErrUnknown) {
		t.Errorf("Changed: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Hash(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("Hash: %v", err)
	}
}
