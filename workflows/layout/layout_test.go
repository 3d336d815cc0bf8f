package layout_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows/layout"
	"github.com/lockstep/lockstep/workflows/xmldoc"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// process compiles a YAML workflow, and returns its process.
func process(t testing.TB, yaml string) *layout.Node {
	t.Helper()
	model, problems := yamlform.Compile("w.yaml", yaml)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return layout.Read(model.Root).Processes[0]
}

// contains reports whether n is inside outer, at any depth.
func contains(outer, n *layout.Node) bool {
	return n != nil && (n.Parent == outer || contains(outer, n.Parent))
}

// checkGeometry checks what must hold for every automatic layout: shapes do not overlap, and each
// line joins its ends with right angles and crosses no shape.
func checkGeometry(t *testing.T, picture *layout.Picture) {
	t.Helper()
	shapes := map[*layout.Node]*layout.Shape{}
	for i, a := range picture.Shapes {
		shapes[a.Node] = a
		for _, b := range picture.Shapes[i+1:] {
			if contains(a.Node, b.Node) && a.Overlap(b.Box) < b.W*b.H-1 {
				t.Errorf("%s sticks out of %s", b.ID, a.ID)
			} else if !contains(a.Node, b.Node) && b.Host != a.Node && a.Overlap(b.Box) > 0 {
				t.Errorf("%s overlaps %s", a.ID, b.ID)
			}
		}
	}
	for _, line := range picture.Lines {
		first := line.Points[0]
		last := line.Points[len(line.Points)-1]
		if shapes[line.From].Overlap(first.Around(2, 2)) == 0 || shapes[line.To].Overlap(last.Around(2, 2)) == 0 {
			t.Errorf("%s does not join its ends", line.ID)
		}
		for i := range line.Points[1:] {
			segment := layout.Between(line.Points[i], line.Points[i+1])
			if segment.W > 0 && segment.H > 0 {
				t.Errorf("%s has a slanted stretch", line.ID)
			}
			for _, shape := range picture.Shapes {
				if !contains(shape.Node, line.From) && !contains(shape.Node, line.To) && shape.Grown(-2).Overlap(segment.Grown(1)) > 0 {
					t.Errorf("%s runs through %s", line.ID, shape.ID)
				}
			}
		}
	}
}

func TestDenselyConnectedWorkflowsHaveNoOverlap(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		count := 2 + random.IntN(8)
		text := "id: w\nactivities:\n"
		for i := range count {
			to := func() string { return fmt.Sprint("a", random.IntN(count)) }
			text += fmt.Sprintf("  - {id: a%d, %s, %s}\n", i,
				[]string{"do: x", "do: x", fmt.Sprintf("parallel: [{id: b%d, do: x}, {id: c%[1]d, do: x, on_error: end}]", i)}[random.IntN(3)],
				[]string{"name: Plain", "next: [{if: x, to: " + to() + "}]", "on_error: [{code: E, to: " + to() + "}, " + to() + "]",
					"next: [{if: x, to: " + to() + ", max: 2, else: " + to() + "}]"}[random.IntN(4)])
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkGeometry(t, layout.Automatic(process(t, text))) })
	}
}

func TestManyLongLinesToOneShapeAreAllRouted(t *testing.T) {
	for _, far := range []string{"end", "a0"} {
		var text strings.Builder
		text.WriteString("id: w\nactivities:\n")
		for i := range 150 {
			fmt.Fprintf(&text, "  - {id: a%d, do: x}\n  - {id: b%[1]d, do: x, next: [{if: x, to: a%[1]d, max: 1, else: %s}]}\n", i, far)
		}
		checkGeometry(t, layout.Automatic(process(t, text.String())))
	}
}

func TestReferenceDiagramsKeepTheirOwnLayoutAndCanDoWithout(t *testing.T) {
	corpora := cmp.Or(os.Getenv("LOCKSTEP_CORPORA"), "../../../shared/corpora")
	files, _ := filepath.Glob(filepath.Join(corpora, "miwg", "Reference", "*.bpmn"))
	if len(files) == 0 {
		t.Skipf("no MIWG reference diagrams under %s", corpora)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			root, err := xmldoc.Parse(data)
			if err != nil {
				t.Fatal(err)
			}
			graph := layout.Read(root)
			if !slices.ContainsFunc(graph.Processes, func(p *layout.Node) bool { return graph.Drawn(p) != nil }) {
				t.Error("its own diagram was not used")
			}
			for _, p := range graph.Processes {
				checkGeometry(t, layout.Automatic(p))
			}
		})
	}
}

func BenchmarkAutomaticChain(b *testing.B) {
	for _, count := range []int{100, 1000} {
		var text strings.Builder
		text.WriteString("id: w\nactivities:\n")
		for i := range count {
			fmt.Fprintf(&text, "  - {id: a%d, do: x, next: [{if: x, to: a%d}]}\n", i, max(i-1, 0))
		}
		chain := process(b, text.String())
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				layout.Automatic(chain)
			}
		})
	}
}
