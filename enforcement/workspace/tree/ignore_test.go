//go:build unix

package tree_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

func TestRandomIgnoreRulesAgreeWithGit(t *testing.T) {
	repo := workspacetest.NewRepo(t)
	folders := []string{"", "a/", "b/", "a/a/", "a/b/", "a/b/a/", "b/ab/"}
	for _, dir := range folders {
		for _, name := range []string{"x", "ax", "x.c", "X1", "é", "x ", "#x", "!x", "[x]", "-", "{a,x}"} {
			repo.Write(dir+name, "")
		}
	}
	segments := []string{"a", "b", "x", "*", "*", "**", "**", "?", "??", "a*", "*x", "*.c", "[ab]", "[!a]", "[^a-w]*", "[a-]", "[]x[]*",
		"[[:upper:]][[:digit:]]", `x\ `, "x ", `\#x`, "#x", `\!x`, `\[x]`, "[x", "{a,x}", "x**c", `x\`}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 100 {
		var all strings.Builder
		for _, file := range []string{".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore"} {
			text := pick("", "", "\ufeff")
			for range random.IntN(5) {
				text += pick("", "", "!") + pick("", "", "/") + pick(segments...)
				for range max(0, random.IntN(5)-1) {
					text += "/" + pick(segments...)
				}
				text += pick("", "", "/") + pick("\n", "\r\n")
			}
			repo.Write(file, text)
			all.WriteString("-- " + file + "\n" + text)
		}
		index := []string{"GIT_INDEX_FILE=" + t.TempDir() + "/index"}
		repo.GitWithEnv(index, "add", "-A")
		got := workspacetest.Must(tree.HashNow(t.Context(), repo.Dir))
		if want := repo.GitWithEnv(index, "write-tree"); got != want {
			t.Fatalf("git disagrees about %q under\n%s", workspacetest.Must(begin(repo).Changed(t.Context(), got, want)), &all)
		}
	}
}
