package manifest_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/manifest"
)

func project(count int) []manifest.File {
	files := make([]manifest.File, count)
	for i := range files {
		files[i] = manifest.File{Path: fmt.Sprintf("services/module%02d/internal/file%05d.go", i/1000, i), Mode: 0o100644, ID: fmt.Sprint(i)}
	}
	return files
}

func TestASmallDifferenceIsNamedExactly(t *testing.T) {
	recorded := project(1000)
	m := manifest.Of(manifest.New(recorded).Attrs())
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var files []manifest.File
		var want manifest.Difference
		for _, file := range recorded {
			switch random.IntN(400) {
			case 0:
				want.Missing = append(want.Missing, file.Path)
				continue
			case 1:
				file.ID = "edited"
				want.Edited = append(want.Edited, file.Path)
			case 2:
				file.Mode = 0o100755
				want.Edited = append(want.Edited, file.Path)
			case 3:
				files = append(files, manifest.File{Path: file.Path + ".new"})
				want.Edited = append(want.Edited, file.Path+".new")
			}
			files = append(files, file)
		}
		if got, ok := m.Diff(files); !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("seed %d: got %+v, want %+v", seed, got, want)
		}
	}
}

func TestALargeDifferenceYieldsSomeTruePaths(t *testing.T) {
	recorded := project(50_000)
	m := manifest.New(recorded)
	if m.Size() > 16<<10 {
		t.Errorf("the manifest has %d bytes", m.Size())
	}
	for _, removed := range []int{80, 500, 5000, 49_000} {
		got, _ := m.Diff(recorded[removed:])
		if !got.Partial || len(got.Missing) == 0 || len(got.Edited) > 0 || slices.Max(got.Missing) >= recorded[removed].Path {
			t.Errorf("%d removed: %+v", removed, got)
		}
	}
}

func TestALongPathIsNamedByItsEnd(t *testing.T) {
	end := strings.Repeat("é", 300) + "/x"
	got, _ := manifest.New([]manifest.File{{Path: "a/" + end}, {Path: "b/" + end}}).Diff(nil)
	if len(got.Missing) != 1 || !strings.HasPrefix(got.Missing[0], "…é") || !strings.HasSuffix(got.Missing[0], "é/x") {
		t.Errorf("got %+v", got)
	}
}

func TestADamagedManifestNamesNoFalsePath(t *testing.T) {
	files := project(5)
	whole, _ := base64.StdEncoding.DecodeString(manifest.New(files).Sketch)
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 0xff
		for _, damaged := range [][]byte{whole[:i], flipped} {
			got, _ := manifest.Manifest{Sketch: base64.StdEncoding.EncodeToString(damaged)}.Diff(files)
			if len(got.Missing)+len(got.Edited) > 0 {
				t.Fatalf("damage at byte %d: %+v", i, got)
			}
		}
	}
}

func TestVersion1Opens(t *testing.T) {
	text, err := os.ReadFile("testdata/manifest-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	var m manifest.Manifest
	if err := json.Unmarshal(text, &m); err != nil {
		t.Fatal(err)
	}
	files := project(300)
	got, _ := manifest.Of(m.Attrs()).Diff(files[1:])
	if !reflect.DeepEqual(got, manifest.Difference{Missing: []string{files[0].Path}}) {
		t.Errorf("got %+v", got)
	}
}
