package layout_test

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows/cmmn"
	"github.com/lockstep/lockstep/workflows/layout"
	"github.com/lockstep/lockstep/workflows/library"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// firstCase reads the first case of a file. The plan is nil if the file has none.
func firstCase(t *testing.T, files fs.FS, name string) (graph *layout.Graph, plan *layout.Node, hasDiagram bool) {
	t.Helper()
	data, err := fs.ReadFile(files, name)
	if err != nil {
		t.Fatal(err)
	}
	root, err := xmldoc.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	if cases := cmmn.Cases(root); len(cases) > 0 {
		graph, plan = layout.ReadCase(root, cases[0])
	}
	return graph, plan, strings.Contains(string(data), "CMMNShape")
}

func TestTheInvestigationIsDrawnWithNoOverlap(t *testing.T) {
	_, plan, _ := firstCase(t, library.Files(), "investigation/investigation.cmmn")
	picture := layout.AutomaticCase(plan)
	if len(picture.Lines) != 5 {
		t.Errorf("%d lines for 5 on-parts", len(picture.Lines))
	}
	checkGeometry(t, picture)
	checkLabels(t, picture)
}

func TestOtherToolsCasesKeepTheirOwnLayoutAndCanDoWithout(t *testing.T) {
	corpus := os.DirFS(filepath.Join(cmp.Or(os.Getenv("LOCKSTEP_CORPORA"), "../../../shared/corpora"), "cmmn"))
	files, _ := fs.Glob(corpus, "*/*.cmmn")
	if len(files) == 0 {
		t.Skip("no CMMN corpus; set LOCKSTEP_CORPORA")
	}
	diagrams := 0
	kept := 0
	for _, file := range files {
		graph, plan, hasDiagram := firstCase(t, corpus, file)
		if plan == nil {
			continue
		}
		t.Run(file, func(t *testing.T) { checkGeometry(t, layout.AutomaticCase(plan)) })
		if hasDiagram {
			diagrams++
			if graph.DrawnCase(plan) != nil {
				kept++
			} else {
				t.Logf("incomplete: %s", file)
			}
		}
	}
	t.Logf("%d of %d diagrams are kept", kept, diagrams)
	if kept*4 < diagrams*3 {
		t.Error("too few")
	}
}
