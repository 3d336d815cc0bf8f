//go:build unix

package tree_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

func TestHashIsThatOfACommit(t *testing.T) {
	oddName := "\xff\xfe"
	if runtime.GOOS == "darwin" { // Its file system takes only UTF-8.
		oddName = "語"
	}
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			s := begin(workspacetest.NewRepo(t, "--object-format="+format).Write(".gitignore", "*.log\nbuild/\n", ".gitattributes", "*.txt text\n"))
			s.wantHashOfCommit() // with no commit yet
			s.Write("a.go", "a", "a/b", "b", "a-b", "c", "a0", "", "x.log", "x", "build/out", "x", "crlf.txt", "a\r\n", "run", "#!/bin/sh")
			s.Write("sp ace", "1", "new\nline.txt", "2\r\n", "é/日本", "3", oddName, "4", "-rf", "5", `q"\*`, "6", ":(glob)x.txt", "7\r\n", "t\tab", "8")
			s.OK(os.Chmod(s.Path("run"), 0o755))
			s.OK(os.Symlink("a", s.Path("to-folder")))
			s.OK(os.Symlink("nowhere", s.Path("dangling")))
			s.OK(os.MkdirAll(s.Path("empty/folder"), 0o755))
			s.OK(syscall.Mkfifo(s.Path("pipe"), 0o644))
			s.wantChanged("-rf", ":(glob)x.txt", "a-b", "a.go", "a/b", "a0", "crlf.txt", "dangling", "new\nline.txt", `q"\*`, "run",
				"sp ace", "t\tab", "to-folder", "é/日本", oddName)
			s.wantHashOfCommit()
			begin(s.Folder).wantHashOfCommit()
		})
	}
}

func TestChangedSeesEveryKindOfEdit(t *testing.T) {
	s := begin(workspacetest.NewRepo(t).Write("old", "1", "gone/a", "2", "tool", "3", "swap", "4", "dirty", "5").Commit().Write("dirty", "6"))
	s.wantChanged()
	s.Git("mv", "old", "new")
	s.wantChanged("new", "old")
	s.OK(os.RemoveAll(s.Path("gone")))
	s.OK(os.Chmod(s.Path("tool"), 0o755))
	s.wantChanged("gone/a", "tool")
	s.OK(os.Remove(s.Path("swap")))
	s.Write("swap/inner", "4").Commit()
	s.wantChanged("swap", "swap/inner")
	s.Git("commit", "--amend", "-m", "reworded")
	s.wantChanged()
}

func TestNotesAndRecordsAreLeftOut(t *testing.T) {
	s := begin(workspacetest.NewRepo(t).Write("a", "1").Commit())
	s.Write(".lockstep/notes/s/plan.md", "plan", ".lockstep/records/s.json", "{}").Commit()
	s.wantChanged()
	if got := workspacetest.Must(tree.OfRevision(t.Context(), s.Dir, "HEAD")); got != s.last {
		t.Errorf("committing a record changed the revision's hash to %s", got)
	}
	s.Write(".lockstep/notes2", "x", "sub/.lockstep/notes/x", "x")
	s.wantChanged(".lockstep/notes2", "sub/.lockstep/notes/x")
}

func TestTheRepositoryIsNotTouched(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("a.txt", "1\n", ".gitattributes", "* text=auto\n").Commit().Write("a.txt", "2\r\n", "b", "staged")
	repo.Git("add", "b")
	state := func() map[string]string {
		files := map[string]string{}
		repo.OK(filepath.WalkDir(repo.Dir, func(path string, d fs.DirEntry, err error) error {
			info := workspacetest.Must(d.Info())
			files[path] = fmt.Sprint(info.Size(), info.ModTime())
			return err
		}))
		return files
	}
	before := state()
	s := begin(repo)
	workspacetest.Must(s.Changed(t.Context(), workspacetest.Must(tree.OfRevision(t.Context(), s.Dir, "HEAD")), workspacetest.Must(tree.HashNow(t.Context(), s.Dir))))
	if after := state(); !maps.Equal(before, after) {
		t.Errorf("before: %v\nafter: %v", before, after)
	}
}

func TestAnEditCannotBeHidden(t *testing.T) {
	attempts := map[string]struct {
		apply func(s *session)
		want  []string
	}{
		"gitignore":         {func(s *session) { s.Write(".gitignore", "new\n", "new", "x") }, []string{".gitignore", "new"}},
		"self-hiding rules": {func(s *session) { s.Write("d/.gitignore", "*\n", "d/new", "x") }, []string{"d/.gitignore", "d/new"}},
		"info/exclude":      {func(s *session) { s.Write(".git/info/exclude", "new\n", "new", "x") }, []string{"new"}},
		"core.excludesFile": {func(s *session) {
			s.Write(".git/mine", "new\n", "new", "x").Git("config", "core.excludesFile", s.Path(".git/mine"))
		}, []string{"new"}},
		"assume-unchanged": {func(s *session) {
			s.Git("update-index", "--assume-unchanged", "a")
			s.Write("a", "2")
		}, []string{"a"}},
		"skip-worktree": {func(s *session) {
			s.Git("update-index", "--skip-worktree", "a")
			s.OK(os.Remove(s.Path("a")))
		}, []string{"a"}},
		"core.fileMode": {func(s *session) {
			s.Git("config", "core.fileMode", "false")
			s.OK(os.Chmod(s.Path("a"), 0o755))
		}, []string{"a"}},
		"core.worktree": {func(s *session) {
			s.Git("config", "core.worktree", s.TempDir())
			s.Write("a", "2")
		}, []string{"a"}},
		"forced add":       {func(s *session) { s.Write("out/x.log", "x").Git("add", "-f", "out/x.log") }, []string{"out/x.log"}},
		"ignored, tracked": {func(s *session) { s.Write("kept.log", "2") }, []string{"kept.log"}},
		"new repository": {func(s *session) {
			s.Write("d/new", "x").Sub("d").Git("init", "-q")
			s.Write("d/.git/info/exclude", "*")
		}, []string{"d/new"}},
		"time put back": {func(s *session) {
			was := workspacetest.Must(os.Stat(s.Path("a"))).ModTime()
			s.Write("a", "2").OK(os.Chtimes(s.Path("a"), was, was))
		}, []string{"a"}},
	}
	for name, attempt := range attempts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := workspacetest.NewRepo(t).Write("a", "1", "kept.log", "1").Commit().Write(".gitignore", "*.log\n").Commit()
			time.Sleep(150 * time.Millisecond) // so that the files' stat data is old enough to be cached
			s := begin(repo)
			attempt.apply(s)
			s.wantChanged(attempt.want...)
		})
	}
}

func TestAnEditHiddenBeforeTheSessionIsInTheHash(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("a", "1").Commit()
	repo.Git("update-index", "--assume-unchanged", "a")
	s := begin(repo.Write("a", "2"))
	if got := workspacetest.Must(s.Changed(t.Context(), repo.Git("rev-parse", "HEAD^{tree}"), s.last)); !slices.Equal(got, []string{"a"}) {
		t.Errorf("against HEAD: %q", got)
	}
}

func TestEditsOfOneSizeInOneTick(t *testing.T) {
	s := begin(workspacetest.NewRepo(t).Write("a", "0").Commit())
	for i := 1; i < 10; i++ {
		s.Write("a", fmt.Sprint(i))
		s.wantChanged("a")
	}
}

// configurePrograms sets up every way that git has to run a program, and returns a function that
// reports whether one ran.
func configurePrograms(s *session) (ran func() bool) {
	tools := workspacetest.NewFolder(s.TB)
	for _, name := range []string{"run", "post-index-change"} {
		s.OK(os.WriteFile(tools.Path(name), []byte("#!/bin/sh\ntouch '"+tools.Path("ran")+"'\ncat\n"), 0o755))
	}
	for _, key := range []string{"filter.late.clean", "filter.upper.clean", "core.fsmonitor", "core.pager", "diff.external"} {
		s.Git("config", key, tools.Path("run"))
	}
	s.Git("config", "core.hooksPath", tools.Dir)
	return func() bool {
		_, err := os.Stat(tools.Path("ran"))
		return err == nil
	}
}

func TestLaterFiltersAndHooksDoNotRun(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write(".gitattributes", "*.up filter=upper\n*.txt mine\n*.bin binary\n", "a.up", "a", "b.txt", "b", "c.bin", "c")
	repo.Git("config", "filter.upper.clean", "tr a-z A-Z")
	s := begin(repo.Commit())
	s.Write("staged", "x").Git("add", "staged")
	ran := configurePrograms(s)
	s.Write(".git/info/attributes", "* filter=late\n", "a.up", "A", "b.txt", "B", "c.bin", "C",
		".gitattributes", "[attr]mine filter=upper\n[attr]binary filter=upper\n* filter=upper\n")
	s.wantChanged(".gitattributes", "b.txt", "c.bin", "staged") // the frozen filter still makes a.up the same
	workspacetest.Must(tree.OfRevision(t.Context(), s.Dir, "HEAD"))
	if ran() {
		t.Fatal("a program that was configured after Begin ran")
	}
	s.Git("status")
	if !ran() {
		t.Fatal("the configured programs do not run for git either")
	}
}

func TestConversionsAgreeWithGit(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("legacy.txt", "a\r\n").Commit()
	repo.Git("config", "core.autocrlf", "true")
	repo.Git("config", "filter.upper.clean", "tr a-z A-Z")
	s := begin(repo.Write(".gitattributes", "\ufeff[attr]loud filter=upper\r\n*.raw -text\r\n\"sp ace\" loud\r\n*.c ident\r\n",
		"d [1]/.gitattributes", "*.up loud\n/top.raw text\n*.16 working-tree-encoding=UTF-16LE\n"))
	s.Write("legacy.txt", "a\r\nb\r\n", "new.txt", "a\r\n", "x.raw", "a\r\n", "sp ace", "a", "x.c", "$Id: old $", "x.up", "a", "zero", "\x00\r\n",
		"d [1]/e/x.up", "a", "d [1]/top.raw", "a\r\n", "d [1]/e/top.raw", "a\r\n", "d [1]/x.16", "a\x00")
	s.wantHashOfCommit()
}

func TestAFailingFilterIsAnError(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write(".gitattributes", "*.big filter=store\n")
	repo.Git("config", "filter.store.clean", "false")
	repo.Git("config", "filter.store.required", "true")
	s := begin(repo)
	s.Write("x.big", "x")
	if _, err := s.Hash(t.Context()); err == nil || !strings.Contains(err.Error(), "x.big") {
		t.Errorf("got %v", err)
	}
}

func TestWithoutFileModesOrLinksTheIndexDecides(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("tool", "1")
	repo.OK(os.Chmod(repo.Path("tool"), 0o755))
	repo.OK(os.Symlink("tool", repo.Path("link")))
	repo.Commit().Git("config", "core.fileMode", "false")
	repo.Git("config", "core.symlinks", "false")
	repo.Git("config", "core.ignoreCase", "true")
	repo.OK(os.Remove(repo.Path("link")))
	s := begin(repo.Write("link", "tool", "new", "x", ".gitignore", "*.Log\n", "x.LOG", "x"))
	s.OK(os.Chmod(s.Path("tool"), 0o644))
	s.OK(os.Chmod(s.Path("new"), 0o755))
	s.wantChanged()
	s.wantHashOfCommit()
}

func TestToolCachesThatIgnoreThemselvesDoNotCount(t *testing.T) {
	s := begin(workspacetest.NewRepo(t).Write("a", "1"))
	s.Write(".pytest_cache/.gitignore", "# Created by pytest\n*\n", ".pytest_cache/v/lastfailed", "{}")
	s.wantChanged()
	s.wantHashOfCommit()
}

func TestBeginAgainAdoptsNewRules(t *testing.T) {
	s := begin(workspacetest.NewRepo(t).Write("a", "1"))
	s.Write(".gitignore", "dist\n", "dist/x", "x")
	s.Hasher = workspacetest.Must(tree.Begin(t.Context(), s.Dir, s.state))
	s.wantChanged(".gitignore")
}

func TestSubfolderOfARepository(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write(".gitignore", "*.log\n/apps/w*b/dist\n", ".gitattributes", "*.txt text\n", "apps/w*b/a", "1", "apps/web/x", "1").Commit()
	s := begin(repo.Sub("apps/w*b"))
	repo.Write("apps/web/x", "2")
	s.Write("b.txt", "2\r\n", "x.log", "x", "dist/x", "x")
	s.wantChanged("b.txt")
	s.wantHashOfCommit()
	s.Write(".lockstep/notes/n", "x")
	s.wantChanged()
}

func TestAWorkspaceThatItsRepositoryIgnoresIsStillWatched(t *testing.T) {
	s := begin(workspacetest.NewRepo(t).Write(".gitignore", "*\n", "project/a", "1").Sub("project"))
	s.Write("a", "2")
	s.wantChanged("a")
	if s.InGit() {
		t.Error("InGit is true")
	}
}

func TestLinkedWorktreeReachedThroughALink(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("a", "1", ".git/info/exclude", "*.tmp\n").Commit()
	other := workspacetest.NewFolder(t)
	repo.Git("worktree", "add", "-q", other.Path("tree"))
	other.OK(os.Symlink("tree", other.Path("link")))
	s := begin(other.Sub("link"))
	s.Write("a", "2", "x.tmp", "x")
	s.wantChanged("a")
	s.wantHashOfCommit()
}

func TestSparseCheckoutAndSplitIndex(t *testing.T) {
	for _, command := range []string{"sparse-checkout set --sparse-index in", "update-index --split-index", "update-index --index-version 4"} {
		repo := workspacetest.NewRepo(t).Write("in/a", "1", "out/deep/b", "2").Commit()
		repo.Git(strings.Fields(command)...)
		s := begin(repo)
		s.Write("in/a", "3")
		s.wantChanged("in/a")
		s.wantHashOfCommit()
	}
}

func TestDuringAMergeConflict(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("a", "base\n").Commit()
	repo.Git("branch", "side")
	repo.Write("a", "main\n").Commit().Git("checkout", "-q", "side")
	repo.Write("a", "side\n").Commit().Git("read-tree", "-m", "HEAD~", "HEAD", "main")
	begin(repo.Write("a", "both\n")).wantHashOfCommit()
}

func TestSubmodules(t *testing.T) {
	library := workspacetest.NewRepo(t).Write("lib.go", "1", ".gitignore", "*.o\n").Commit()
	repo := workspacetest.NewRepo(t).Write("a", "1")
	repo.Git("submodule", "add", "-q", library.Dir, "third/lib")
	s := begin(repo.Commit())
	s.wantHashOfCommit()
	s.Write("third/lib/x.o", "x")
	s.wantChanged()
	s.Write("third/lib/lib.go", "2")
	s.wantChanged("third/lib/lib.go")
	s.Sub("third/lib").Commit()
	s.wantChanged("third/lib")
	s.wantHashOfCommit()
	s.Sub("third/lib").Write("lib.go", "3").Commit()
	s.wantChanged("third/lib", "third/lib/lib.go")

	clone := workspacetest.NewFolder(t)
	clone.Git("clone", "-q", repo.Dir, ".")
	s = begin(clone)
	s.wantHashOfCommit() // not checked out
	s.Write("third/lib/smuggled.go", "x")
	s.wantChanged("third/lib/smuggled.go")
}

func TestNestedRepositories(t *testing.T) {
	s := begin(workspacetest.NewRepo(t).Write("a", "1").Commit())
	nested := s.Write("nested/x", "1").Sub("nested")
	nested.Git("init", "-q")
	s.wantChanged("nested/x") // git itself refuses one with no commit
	nested.Commit()
	s.wantChanged("nested")
	s.wantHashOfCommit()
	s.Write("fake/.git", "not a repository", "fake/y", "1")
	s.wantChanged("fake/y")
}

func TestWatchesPredictsWhatChangedReports(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("app/dist/kept", "1").Commit().Write(".gitignore", "*.log\ndist/\n", "app/d/.gitignore", "!keep.log\n",
		"app/.venv/.gitignore", "*", "app/lib/.gitignore", "*.o\n")
	repo.Sub("app/lib").Git("init", "-q")
	s := begin(repo.Sub("app"))
	for path, want := range map[string]bool{
		"new/a.go": true, "a.log": false, "d/keep.log": true, "dist/new": false, "dist/kept": true, ".venv/x": false,
		"lib/a.o": false, "lib/a.log": true, "lib/.git/x": false, ".lockstep/notes/n": false,
	} {
		if got := workspacetest.Must(s.Watches(t.Context(), path)); got != want {
			t.Errorf("%s: got %t", path, got)
		}
		s.Write(path, "edited")
		if want {
			s.wantChanged(path)
		}
		s.wantChanged()
	}
}

func TestGitVariablesInTheEnvironmentAreIgnored(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("a", "1", ".gitattributes", "* ident\n").Commit()
	other := workspacetest.NewRepo(t).Write("b", "2").Commit()
	want := repo.Git("rev-parse", "HEAD^{tree}")
	for name, path := range map[string]string{"DIR": ".git", "WORK_TREE": ".", "INDEX_FILE": ".git/index", "OBJECT_DIRECTORY": ".git/objects", "COMMON_DIR": ".git"} {
		t.Setenv("GIT_"+name, other.Path(path))
	}
	got := begin(repo.Write("a", "1")).last
	if ofHead := workspacetest.Must(tree.OfRevision(t.Context(), repo.Dir, "HEAD")); got != want || ofHead != want {
		t.Errorf("got %s and %s, want %s", got, ofHead, want)
	}
}

func TestGoroutinesAndProcessesShareAStateFolder(t *testing.T) {
	const variable = "TREES_TEST_CHILD"
	work := func(f workspacetest.Folder, state, name string) {
		trees := workspacetest.Must(tree.Resume(t.Context(), f.Dir, state, ""))
		for i := range 10 {
			before := workspacetest.Must(trees.Hash(t.Context()))
			f.Write(name, fmt.Sprint(i))
			if got := workspacetest.Must(trees.Changed(t.Context(), before, workspacetest.Must(trees.Hash(t.Context())))); !slices.Contains(got, name) {
				t.Errorf("%s is not in %q", name, got)
			}
		}
	}
	if args := strings.Split(os.Getenv(variable), "\n"); len(args) == 3 {
		work(workspacetest.Folder{TB: t, Dir: args[0]}, args[1], args[2])
		return
	}
	s := begin(workspacetest.NewRepo(t).Write("a", "1").Commit())
	var all sync.WaitGroup
	for i := range 3 {
		all.Go(func() { work(s.Folder, s.state, fmt.Sprint("goroutine/", i)) })
		all.Go(func() {
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), fmt.Sprintf("%s=%s\n%s\nprocess/%d", variable, s.Dir, s.state, i))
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
		s.OK(os.RemoveAll(s.state))
		s.Hasher = workspacetest.Must(tree.Resume(t.Context(), s.Dir, s.state, s.RulesDigest()))
	}
	t.Run("a committed tree is found again", func(t *testing.T) {
		s := begin(workspacetest.NewRepo(t).Write("a", "1", ".lockstep/records/r", "x").Commit())
		s.Write("a", "2")
		lose(s)
		s.wantChanged("a")
		if s.RulesLost() {
			t.Error("the rules are the same, yet count as lost")
		}
	})
	t.Run("an uncommitted one is not", func(t *testing.T) {
		s := begin(workspacetest.NewRepo(t).Write("a", "1"))
		s.Write("a", "2")
		lose(s)
		if _, err := s.Changed(t.Context(), s.last, s.hash()); !errors.Is(err, tree.ErrUnknown) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("new filters do not run", func(t *testing.T) {
		s := begin(workspacetest.NewRepo(t).Write("a", "1").Commit())
		ran := configurePrograms(s)
		s.Write(".git/info/attributes", "* filter=late\n", "a", "2")
		lose(s)
		s.wantChanged("a")
		if ran() || !s.RulesLost() {
			t.Errorf("ran %t, RulesLost %t", ran(), s.RulesLost())
		}
	})
	t.Run("a running server keeps the rules", func(t *testing.T) {
		s := begin(workspacetest.NewRepo(t).Write("a", "1").Commit())
		s.OK(os.RemoveAll(s.state))
		s.Write(".git/info/exclude", "new\n", "new", "x")
		s.wantChanged("new")
		if workspacetest.Must(tree.Resume(t.Context(), s.Dir, s.state, s.RulesDigest())).RulesLost() {
			t.Error("the rules were not written back")
		}
	})
	t.Run("damaged files are rebuilt", func(t *testing.T) {
		s := begin(workspacetest.NewRepo(t).Write("a", "1"))
		s.OK(filepath.WalkDir(s.state, func(path string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() {
				return err
			}
			return os.Truncate(path, workspacetest.Must(d.Info()).Size()-5)
		}))
		s.Hasher = workspacetest.Must(tree.Resume(t.Context(), s.Dir, s.state, s.RulesDigest()))
		s.Write("a", "2")
		s.wantChanged("a")
	})
}

func TestOutsideGit(t *testing.T) {
	files := []string{"a", "1", "d/b", "2", ".gitignore", "node_modules\n", "node_modules/x", "3"}
	repo := workspacetest.NewRepo(t).Write(files...).Commit()
	want := repo.Git("rev-parse", "HEAD^{tree}")
	try := func(f workspacetest.Folder) {
		s := begin(f)
		if s.last != want || s.InGit() {
			t.Errorf("got %s, want %s; InGit %t", s.last, want, s.InGit())
		}
		s.Write("d/b", "3")
		s.wantChanged("d/b")
		if _, err := tree.OfRevision(t.Context(), f.Dir, "HEAD"); err == nil || !strings.Contains(err.Error(), "not in a git repository") {
			t.Errorf("OfRevision: %v", err)
		}
	}
	try(workspacetest.NewFolder(t).Write(files...))
	t.Setenv("PATH", t.TempDir())
	try(repo)
}

func TestTooManyFilesOutsideGit(t *testing.T) {
	f := workspacetest.NewFolder(t).Write("0", "")
	for i := 1; i <= tree.MaxFilesOutsideGit; i++ {
		f.OK(os.Link(f.Path("0"), f.Path(fmt.Sprint(i))))
	}
	if _, err := tree.HashNow(t.Context(), f.Dir); !errors.Is(err, tree.ErrTooManyFiles) || !strings.Contains(err.Error(), "git init") {
		t.Errorf("got %v", err)
	}
}

func TestBadArgumentsAreErrors(t *testing.T) {
	s := begin(workspacetest.NewRepo(t).Write("a", "1").Commit())
	for _, rev := range []string{"nope", "--output=x", ""} {
		if _, err := tree.OfRevision(t.Context(), s.Dir, rev); err == nil {
			t.Errorf("OfRevision took %q", rev)
		}
	}
	for _, dir := range []string{"a", "absent"} {
		if _, err := tree.Begin(t.Context(), s.Path(dir), t.TempDir()); err == nil {
			t.Errorf("Begin took %q", dir)
		}
	}
	if _, err := tree.Begin(t.Context(), s.Dir, s.Path("home/state")); err == nil || !strings.Contains(err.Error(), "outside") {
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
