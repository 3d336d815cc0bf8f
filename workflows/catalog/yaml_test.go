package catalog_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows/catalog"
)

func TestYAMLWorkflowsAreFoundAndOtherYAMLIsLeftAlone(t *testing.T) {
	const tidy = "# Kept as typed.\nid: tidy\nactivities:\n  - {id: sweep, do: Sweep.}\n"
	folder := t.TempDir()
	for name, text := range map[string]string{
		"tidy.yaml":           strings.ReplaceAll(tidy, "\n", "\r\n"),
		"deep/dust.YML":       strings.ReplaceAll(tidy, "tidy", "dust"),
		"broken.yaml":         "id: broken\nactivities:\n  - {id: a, do: [\n",
		"misspelled.yaml":     "id: misspelled\nactivitys: []\n",
		"tidy.scenarios.yaml": "activities: nonsense\n",
		"agents/critic.yaml":  "id: critic\nmodel: any\n",
		"compose.yaml":        "services:\n  web:\n    activities: 3\n",
		"template.yaml":       "{{ if .Values }}\n\t: [",
		"empty.yaml":          "",
	} {
		name = filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	listing := new(catalog.Catalog).List(folder)
	if entry, found := listing.Find("tidy"); !found || entry.Bundle.Files["tidy.yaml"] != tidy {
		t.Errorf("tidy is not pinned as its own text: found %v", found)
	}
	if _, found := listing.Find("dust"); !found {
		t.Error("a .YML file in a subfolder was not found")
	}
	var broken []string
	for _, file := range listing.Broken {
		broken = append(broken, file.ID)
	}
	if got := strings.Join(broken, " "); got != "broken misspelled" {
		t.Errorf("reported as broken: %s", got)
	}
}

func BenchmarkFirstListingOfTheLibrary(b *testing.B) {
	for b.Loop() {
		new(catalog.Catalog).List()
	}
}
