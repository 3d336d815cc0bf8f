//go:build unix

package tree_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/manifest"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

// withSubmodule returns a repository that has the submodule lib checked out.
func withSubmodule(t *testing.T) workspacetest.Folder {
	library := workspacetest.NewRepo(t).Write("lib.go", "1", "other.go", "2", ".gitignore", "*.o\n", ".gitattributes", "*.bat eol=crlf\n", "run.bat", "x\r\n").Commit()
	repo := workspacetest.NewRepo(t).Write("a", "1", ".gitignore", ".DS_Store\n")
	repo.Git("submodule", "add", "-q", library.Dir, "lib")
	return repo.Commit()
}

func cloneOf(repo workspacetest.Folder) workspacetest.Folder {
	clone := workspacetest.NewFolder(repo.TB)
	clone.Git("clone", "-q", repo.Dir, ".")
	return clone
}

func TestUntrackedFilesOfASubmoduleThatIgnoresThem(t *testing.T) {
	for _, setting := range []string{"--file .gitmodules submodule.lib.ignore dirty", "submodule.lib.ignore untracked", "diff.ignoreSubmodules all"} {
		repo := withSubmodule(t)
		repo.Git(append([]string{"config"}, strings.Fields(setting)...)...)
		s := begin(repo.Commit().Write("lib/build/out", "x", "lib/leftover", "x"))
		s.wantHashOfCommit()
		s.Write("lib/build/more", "x")
		s.wantChanged()
		// The setting hides these from "git status" too, but they are the session's edits.
		s.Write("lib/fix.go", "x", "lib/lib.go", "3")
		s.wantChanged("lib/fix.go", "lib/lib.go")
	}
}

func TestUntrackedFilesOfOtherSubmodulesCount(t *testing.T) {
	s := begin(withSubmodule(t).Write("lib/leftover", "x"))
	if s.last == s.Git("rev-parse", "HEAD^{tree}") {
		t.Error("the tree is the commit's, which lacks a file that the checks see")
	}
}

func TestAnIgnoredFileInASubmoduleThatIsNotCheckedOut(t *testing.T) {
	begin(cloneOf(withSubmodule(t)).Write("lib/.DS_Store", "x")).wantHashOfCommit()
}

func TestCheckingOutASubmoduleIsNoEdit(t *testing.T) {
	s := begin(cloneOf(withSubmodule(t)))
	s.Git("submodule", "update", "--init")
	s.Write("lib/built.o", "x")
	s.wantChanged()
	s.Write("lib/lib.go", "3")
	s.wantChanged("lib/lib.go")
	// Only the rules of the pinned commit apply.
	s.Write("lib/.gitignore", "*.o\nhidden\n", "lib/hidden", "x").Sub("lib").Commit()
	s.wantChanged("lib/.gitignore", "lib/hidden")
}

func TestNarrowingAndWideningASparseCheckoutAreNoEdits(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("a/x", "1", "b/y", "2", "c/run.bat", "3\r\n", "c/.gitattributes", "*.bat eol=crlf\n", "c/.gitignore", "*.o\n").Commit()
	repo.Git("sparse-checkout", "set", "a", "b")
	s := begin(repo)
	s.Git("sparse-checkout", "set", "a")
	s.wantChanged()
	s.Git("sparse-checkout", "add", "c")
	s.Write("c/built.o", "x")
	s.wantChanged()
	s.OK(os.Remove(s.Path("c/run.bat")))
	s.wantChanged("c/run.bat")
	s.wantHashOfCommit()
}

func TestALinkedWorktreeIsNoPartOfTheTree(t *testing.T) {
	s := begin(workspacetest.NewRepo(t).Write("a", "1").Commit())
	s.Git("worktree", "add", "-q", ".claude/worktrees/wt")
	s.Write(".claude/worktrees/wt/a", "2")
	s.wantChanged()
	if workspacetest.Must(s.Watches(t.Context(), ".claude/worktrees/wt/new/b")) {
		t.Error("a path in the worktree is watched")
	}
	workspacetest.NewRepo(t).Write("b", "1").Commit().Git("worktree", "add", "-q", s.Path("foreign"))
	s.wantChanged("foreign", "foreign/b")
}

func TestAFilterFindsItsRepositoryAndThePersonsSettings(t *testing.T) {
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "crypt.salt")
	t.Setenv("GIT_CONFIG_VALUE_0", "it's 100%")
	repo := workspacetest.NewRepo(t).Write(".gitattributes", "*.key filter=crypt\n").Commit()
	repo.Write(".git/crypt/clean", "git config --local crypt.password && git config crypt.salt && echo \"$1\" && cat\n")
	repo.Git("config", "crypt.password", "secret")
	repo.Git("config", "filter.crypt.clean", `sh "$(git rev-parse --git-common-dir)"/crypt/clean %f`)
	repo.Git("config", "filter.crypt.required", "true")
	linked := workspacetest.NewFolder(t).Sub("it's linked")
	repo.Git("worktree", "add", "-q", "--detach", linked.Dir)
	for _, checkout := range []workspacetest.Folder{repo, linked} {
		s := begin(checkout)
		s.Write("a b.key", "plain")
		s.wantHashOfCommit()
	}
}

func TestTheIndexKeepsItsLetterCase(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("Readme.md", "1", "Src/a.go", "2").Commit()
	repo.Git("config", "core.ignoreCase", "true")
	tree.ListNamesAs(t, map[string]string{"Readme.md": "README.md", "Src": "src"})
	s := begin(repo)
	s.Write("Src/b.go", "3")
	s.wantChanged("Src/b.go")
	s.wantHashOfCommit()
}

func TestAnOldGitIsRefused(t *testing.T) {
	repo := workspacetest.NewRepo(t)
	tools := workspacetest.NewFolder(t)
	script := "#!/bin/sh\ncase \"$*\" in *version) echo 'git version 2.30.2 (Apple Git-128)';; *) PATH='" + os.Getenv("PATH") + "' exec git \"$@\";; esac\n"
	tools.OK(os.WriteFile(tools.Path("git"), []byte(script), 0o755))
	t.Setenv("PATH", tools.Dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
	_, err := tree.HashNow(t.Context(), repo.Dir)
	if err == nil || !strings.Contains(err.Error(), "2.30.2") || !strings.Contains(err.Error(), "needs 2.31") {
		t.Errorf("got %v", err)
	}
}

func TestInspectSaysWhyACommitWouldDiffer(t *testing.T) {
	repo := withSubmodule(t).Write("local.ini", "1", "fast.ini", "1", "Case", "1", ".gitignore", "*.gen\n").Commit()
	repo.Git("config", "core.ignoreCase", "true")
	s := begin(repo.Write("note.md", "mine", "old.gen", "x"))
	s.Git("update-index", "--skip-worktree", "local.ini")
	s.Git("update-index", "--assume-unchanged", "fast.ini")
	s.Write("local.ini", "2", "fast.ini", "2", "lib/lib.go", "2", ".gitignore", "dist/\n", "dist/:x", "x", "new.go", "x")
	want := map[tree.Cause][]string{
		tree.SkipWorktree: {"local.ini"}, tree.AssumeUnchanged: {"fast.ini"}, tree.InSubmodule: {"lib/lib.go"},
		tree.NewlyIgnored: {"dist/:x"}, tree.NoLongerIgnored: {"old.gen"}, tree.Untracked: {"note.md"},
	}
	if _, err := os.Stat(s.Path("case")); err != nil { // the file system tells the cases apart
		s.Write("case", "2")
		want[tree.CaseClash] = []string{"case"}
	}
	if got := workspacetest.Must(s.Inspect(t.Context())).Uncommittable; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestIgnoringAnOldUntrackedFileHidesNoEditToIt(t *testing.T) {
	s := begin(workspacetest.NewRepo(t).Write("a", "1").Commit().Write("note.md", "mine"))
	s.Write("fix.go", "x")
	s.Hasher = workspacetest.Must(tree.Begin(t.Context(), s.Dir, s.state))
	s.wantChanged("fix.go")
	s.Write(".git/info/exclude", "note.md\nfix.go\n")
	if got := workspacetest.Must(s.Inspect(t.Context())).Dropped; !slices.Equal(got, []string{"note.md"}) {
		t.Errorf("dropped: %q", got)
	}
	s.wantChanged("note.md")
	s.Write("note.md", "edited")
	s.wantChanged("note.md")
}

func TestARecordWithoutAManifestIsComparedWithWhatTheRepositoryHas(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("a", "1", "b", "1").Commit()
	commit := repo.Git("rev-parse", "HEAD")
	committed := manifest.Recorded{Tree: repo.Git("rev-parse", "HEAD^{tree}"), Commit: commit}
	neverCommitted := manifest.Recorded{Tree: strings.Repeat("1", 40), Commit: commit}
	repo.Write("a", "2").OK(os.Remove(repo.Path("b")))
	want := manifest.Comparison{Difference: manifest.Difference{Missing: []string{"b"}, Edited: []string{"a"}}}
	if got := workspacetest.Must(tree.Compare(t.Context(), repo.Dir, "", committed)); !reflect.DeepEqual(got, want) {
		t.Errorf("against the tree: %+v", got)
	}
	want.FromCommit = commit
	if got := workspacetest.Must(tree.Compare(t.Context(), repo.Dir, "", neverCommitted)); !reflect.DeepEqual(got, want) {
		t.Errorf("against the commit: %+v", got)
	}
}

func TestARecordWithoutAManifestMayHaveWorktreesAndLeftovers(t *testing.T) {
	repo := withSubmodule(t).Write("lib/leftover", "x")
	repo.Git("worktree", "add", "-q", "wt")
	// Such a record has the submodule as a folder, and the link that git adds for the worktree.
	plain := workspacetest.NewRepo(t).Write("a", "1", ".gitignore", ".DS_Store\n", ".gitmodules", string(workspacetest.Must(os.ReadFile(repo.Path(".gitmodules")))),
		"lib/lib.go", "1", "lib/other.go", "2", "lib/.gitignore", "*.o\n", "lib/.gitattributes", "*.bat eol=crlf\n", "lib/run.bat", "x\r\n", "lib/leftover", "x").Commit()
	plain.Git("update-index", "--add", "--cacheinfo", "160000,"+repo.Git("rev-parse", "HEAD")+",wt")
	recorded := manifest.Recorded{Tree: plain.Git("write-tree")}
	repo.Git("config", "submodule.lib.ignore", "dirty")
	if !workspacetest.Must(tree.Compare(t.Context(), repo.Dir, "", recorded)).SameFiles {
		t.Error("the working tree does not match")
	}
	repo.Write("lib/leftover", "edited")
	if workspacetest.Must(tree.Compare(t.Context(), repo.Dir, "", recorded)).SameFiles {
		t.Error("an edited working tree matches")
	}
}
