//go:build unix

package tree_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/manifest"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

// operation is one thing that a person or an agent does to a checkout. It is a shell line, in which $F
// is one of the project's files and $N a number that has not been used. It may fail, as it may for them.
type operation struct {
	line string
	// isNeutral means that it edits no file, so that the tree must stay the same.
	isNeutral bool
}

var operations = []operation{
	{line: `echo $N > $F`},
	{line: `printf "$N\r\n" > $F`},
	{line: `rm $F`},
	{line: `chmod +x $F`},
	{line: `echo $N > new$N.txt`},
	{line: `echo $N > $N.log`},
	{line: `echo $N > lib/$N.log`},
	{line: `echo $N > lib/lib.txt`},
	{line: `test -e lib/.git && echo $N > lib/$N.o`, isNeutral: true},
	{line: `test -e lib/.git && git -C lib add -A && git -C lib commit -qm $N`},
	{line: `test -z "$(ls -A lib)" && git submodule update --init`, isNeutral: true},
	{line: `test -z "$(ls -A lib)" && git submodule update --init`, isNeutral: true},
	{line: `test -e lib/.git && git submodule deinit lib`, isNeutral: true},
	{line: `git add -A --sparse && git commit -qm $N`},
	{line: `git diff --quiet && test -z "$(git ls-files -v | grep '^[hsS]')" && git sparse-checkout set a lib`, isNeutral: true},
	{line: `test "$(git config core.sparseCheckout)" = true && git sparse-checkout add b`, isNeutral: true},
	{line: `git update-index --skip-worktree top.txt && echo $N > top.txt`},
	{line: `git update-index --assume-unchanged $F && echo $N > $F`},
	{line: `git update-index --no-skip-worktree top.txt; git update-index --no-assume-unchanged $F`},
	{line: `echo 'new*' >> .gitignore`},
	{line: `echo note.md >> .git/info/exclude`},
	{line: `echo $N > note.md`},
	{line: `echo '' > .gitignore`},
	{line: `git worktree add --detach .claude/worktrees/w$N && echo $N > .claude/worktrees/w$N/top.txt`, isNeutral: true},
}

// TestTreeAgreesWithGitAfterRandomOperations holds that the tree is the one that git would commit, or
// else that Inspect names exactly the paths in which the two differ.
func TestTreeAgreesWithGitAfterRandomOperations(t *testing.T) {
	const seeds, steps = 8, 14
	files := []string{"top.txt", "a/one.txt", "b/two.txt", "b/dos.bat"}
	library := workspacetest.NewRepo(t).Write("lib.txt", "1\n", ".gitignore", "*.o\n", ".gitattributes", "*.bat eol=crlf\n", "run.bat", "x\r\n").Commit()
	origin := workspacetest.NewRepo(t).Write(".gitignore", "*.log\n", ".gitattributes", "*.txt text\n", "b/.gitattributes", "*.bat eol=crlf\n")
	for _, file := range files {
		origin.Write(file, "0\n")
	}
	origin.Git("submodule", "add", "-q", library.Dir, "lib")
	origin.Commit()
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			clone := workspacetest.NewFolder(t)
			clone.Git("clone", "-q", origin.Dir, ".")
			apply := func(step int) operation {
				op := operations[random.IntN(len(operations))]
				line := fmt.Sprintf("F=%s N=%d; %s", files[random.IntN(len(files))], step, op.line)
				out, err := shell(clone, line)
				t.Logf("%s: %v %s", line, err, out)
				return op
			}
			for step := range 3 {
				apply(100 + step)
			}
			s := begin(clone.Write("note.md", "mine"))
			for step := range steps {
				op := apply(step)
				if op.isNeutral {
					s.wantChanged()
				}
				s.wantAgreementWithGit()
			}
		})
	}
}

func shell(f workspacetest.Folder, line string) (string, error) {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = f.Dir
	cmd.Env = append(os.Environ(), "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=user.name", "GIT_CONFIG_VALUE_0=test", "GIT_CONFIG_KEY_1=user.email", "GIT_CONFIG_VALUE_1=test@example.com")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// treeOfGit returns the tree that "git add -A" would stage, and leaves the real index alone.
func (s *session) treeOfGit() string {
	s.Helper()
	index := workspacetest.NewFolder(s.TB).Path("index")
	out, err := shell(s.Folder, `cp -p .git/index "`+index+`"`)
	if err != nil {
		s.Fatal(out)
	}
	env := []string{"GIT_INDEX_FILE=" + index}
	s.GitWithEnv(env, "add", "-A", "--sparse")
	return s.GitWithEnv(env, "write-tree")
}

func (s *session) wantAgreementWithGit() {
	s.Helper()
	inspection := workspacetest.Must(s.Inspect(s.Context()))
	s.last = inspection.Tree
	delete(inspection.Uncommittable, tree.Untracked)
	warned := slices.Concat(slices.Collect(maps.Values(inspection.Uncommittable))...)
	// Git has one entry for a submodule that is not checked out, whatever lies in its folder.
	for i, path := range warned {
		if slices.Contains(inspection.Uncommittable[tree.InEmptySubmodule], path) {
			warned[i] = "lib"
		}
	}
	slices.Sort(warned)
	warned = slices.Compact(warned)

	recorded := manifest.Recorded{Tree: inspection.Tree, Manifest: inspection.Manifest}
	ofGit := s.treeOfGit()
	comparison := workspacetest.Must(tree.Compare(s.Context(), s.Dir, ofGit, recorded))
	differing := slices.Concat(comparison.Missing, comparison.Edited)
	slices.Sort(differing)
	if !slices.Equal(warned, differing) || comparison.SameFiles != (len(warned) == 0) {
		s.Fatalf("Inspect warns of %v, but against git's tree: %+v", inspection.Uncommittable, comparison)
	}
	if len(warned) == 0 && len(inspection.Manifest.Worktrees) == 0 && inspection.Tree != ofGit {
		s.Fatalf("the hash is %s, and git's is %s", inspection.Tree, ofGit)
	}
}
