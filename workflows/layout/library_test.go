package layout_test

import (
	"cmp"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows/layout"
	"github.com/lockstep/lockstep/workflows/library"
)

// checkLabels checks that no label overlaps a shape, a line or another label.
func checkLabels(t *testing.T, picture *layout.Picture) {
	t.Helper()
	var labels []layout.Label
	var others []layout.Box
	for _, shape := range picture.Shapes {
		labels = append(labels, shape.Label)
		if !shape.Expanded {
			others = append(others, shape.Box)
		}
	}
	for _, line := range picture.Lines {
		labels = append(labels, line.Label)
		for i := range line.Points[1:] {
			others = append(others, layout.Between(line.Points[i], line.Points[i+1]).Grown(1))
		}
	}
	for _, label := range labels {
		if slices.ContainsFunc(others, func(b layout.Box) bool { return label.Overlap(b) > 0 }) {
			t.Errorf("the label %q overlaps something", label.Lines)
		}
		others = append(others, label.Box)
	}
}

func TestTheLibraryReadsFromLeftToRightWithNoOverlap(t *testing.T) {
	for id, main := range map[string]string{
		"feature":            "plan choose-depth approve implement review sign-off",
		"bugfix":             "diagnose reproduce fix",
		"refactor":           "survey pin restructure compare",
		"code-review":        "examine report",
		"dependency-upgrade": "survey approve bump adapt",
		"release":            "inspect prepare approve publish",
	} {
		t.Run(id, func(t *testing.T) {
			text, err := fs.ReadFile(library.Files(), id+"/"+id+".yaml")
			if err != nil {
				t.Fatal(err)
			}
			picture := layout.Automatic(process(t, string(text)))
			checkGeometry(t, picture)
			checkLabels(t, picture)
			if again := layout.Automatic(process(t, string(text))); !reflect.DeepEqual(points(again), points(picture)) {
				t.Error("a second layout differs")
			}
			row := picture.Shapes[0].Centre().Y
			var along []string
			for _, shape := range slices.SortedFunc(slices.Values(picture.Shapes), func(a, b *layout.Shape) int { return cmp.Compare(a.X, b.X) }) {
				if shape.Centre().Y == row && shape.Class != layout.Gateway {
					along = append(along, shape.ID)
				}
			}
			for _, line := range picture.Lines {
				if line.To.ID == "end" && len(line.Points) == 2 {
					along = append(along, "(straight)")
				}
			}
			if got := strings.Join(along, " "); got != "start "+main+" end (straight)" {
				t.Errorf("the start's row is: %s", got)
			}
		})
	}
}

func points(picture *layout.Picture) (all []layout.Point) {
	for _, line := range picture.Lines {
		all = append(all, line.Points...)
	}
	return all
}
