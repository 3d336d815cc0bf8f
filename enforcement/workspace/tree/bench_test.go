package tree_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

// BenchmarkTreeAgainstGitStatus times what one call costs a server that has
// nothing in memory (Resume, Hash and Changed) against "git status", in turns,
// on 50,000 files in 2,550 folders, with five files edited before each round.
func BenchmarkTreeAgainstGitStatus(b *testing.B) {
	const files, edits = 50_000, 5
	name := func(i int) string { return fmt.Sprintf("module%02d/package%02d/file%02d.go", i/1000, i/20%50, i%20) }
	repo := workspacetest.NewRepo(b).Write(".gitignore", "*.log\n*.o\n/bin/\nnode_modules/\n**/tmp/*.json\n", ".gitattributes", "* text=auto\n")
	for i := range files {
		repo.Write(name(i), fmt.Sprintf("package p\n\nconst n = %d\n", i%1000))
	}
	time.Sleep(time.Second) // or git would read the newest files again each time
	s := begin(repo.Commit())
	edited := 0

	for _, staging := range []bool{false, true} {
		b.Run(fmt.Sprint("staging=", staging), func(b *testing.B) {
			var ours, theirs time.Duration
			for b.Loop() {
				for range edits {
					edited++
					repo.Write(name(edited*7919%files), fmt.Sprintln("// edit", edited))
				}
				if staging { // a new index makes Hash list the tracked paths again
					repo.Git("add", name(edited*7919%files))
				}
				started := time.Now()
				trees := workspacetest.Must(tree.Resume(b.Context(), s.Dir, s.state, s.RulesDigest()))
				now := workspacetest.Must(trees.Hash(b.Context()))
				changed := workspacetest.Must(trees.Changed(b.Context(), s.last, now))
				ours += time.Since(started)
				s.last = now
				if len(changed) != edits {
					b.Fatalf("changed: %q", changed)
				}

				started = time.Now()
				repo.GitWithEnv([]string{"GIT_OPTIONAL_LOCKS=0"}, "status", "--porcelain") // its fastest: no index is written
				theirs += time.Since(started)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Seconds()*1000/float64(b.N), "hash-ms")
			b.ReportMetric(theirs.Seconds()*1000/float64(b.N), "status-ms")
			b.ReportMetric(float64(ours)/float64(theirs), "x-git-status")
		})
	}
}
