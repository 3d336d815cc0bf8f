package workflows

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/library"
)

const scenariosSuffix = ".scenarios.yaml"

// Starter returns a small workflow of that id to start from, with the scenario file that tests it.
func Starter(id string) (Bundle, error) {
	fill := func(text string) string {
		// A checkout on Windows may have given the embedded files CRLF line ends.
		return strings.NewReplacer("\r\n", "\n", "WORKFLOW_ID", id).Replace(text)
	}
	return newStarter(id, ".yaml", map[string]string{id + ".yaml": fill(library.StarterWorkflow), id + scenariosSuffix: fill(library.StarterScenarios)})
}

// StarterFrom returns a copy of one of the library's workflows under that id, with its scenarios and resources.
func StarterFrom(id, original string) (Bundle, error) {
	scenarioFiles, _ := fs.Glob(library.Files(), "*/*"+scenariosSuffix) // fails only for a bad pattern
	var known []string
	for _, file := range scenarioFiles {
		known = append(known, path.Dir(file))
	}
	if !slices.Contains(known, original) {
		return Bundle{}, fmt.Errorf("The library has no workflow %.100q with scenarios to copy.%s", original, suggest.Hint(original, known))
	}
	suffix := ".yaml"
	idPrefix := "id: "
	if _, err := fs.Stat(library.Files(), original+"/"+original+".cmmn"); err == nil {
		suffix = ".cmmn"
		idPrefix = `<case id="`
	}
	bundle, err := ReadBundle(library.Files(), original+"/"+original+suffix)
	if err != nil {
		return Bundle{}, err
	}
	scenarios, err := readText(library.Files(), original+"/"+original+scenariosSuffix)
	if err != nil {
		return Bundle{}, err
	}
	model := bundle.Files[bundle.Main]
	delete(bundle.Files, bundle.Main)
	bundle.Files[id+suffix] = strings.Replace(model, idPrefix+original, idPrefix+id, 1)
	bundle.Files[id+scenariosSuffix] = strings.Replace(scenarios, "model: "+original, "model: "+id, 1)
	return newStarter(id, suffix, bundle.Files)
}

// newStarter returns the files as a bundle, after checking that id is valid as the workflow's id.
func newStarter(id, suffix string, files map[string]string) (Bundle, error) {
	const maxIDLength = 100
	isInvalid := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' }
	if id == "" || len(id) > maxIDLength || strings.ContainsFunc(id, isInvalid) {
		return Bundle{}, fmt.Errorf("%.100q cannot be a workflow's id. Use up to %d letters, digits, - and _, as in ship-it.", id, maxIDLength)
	}
	bundle := Bundle{Main: id + suffix, Files: files}
	if _, problems := Compile(bundle); problems.Err() != nil {
		return Bundle{}, fmt.Errorf("%q cannot be this workflow's id. Choose another, which starts with a letter and is not an activity's.", id)
	}
	return bundle, nil
}
