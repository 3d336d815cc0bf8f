package importer_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/importer"
	"github.com/lockstep/lockstep/workflows/scenario"
)

var update = flag.Bool("update", false, "rewrite testdata/publish.golden")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sample returns testdata/library, with each file passed through edit.
func sample(edit func(name, text string) string) fstest.MapFS {
	library := fstest.MapFS{}
	folder := os.DirFS("testdata/library")
	_ = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			library[name] = &fstest.MapFile{Data: []byte(edit(name, string(must(fs.ReadFile(folder, name)))))}
		}
		return nil
	})
	return library
}

func unchanged(_, text string) string { return text }

// listing returns a result's losses and files in the format of the golden file.
func listing(result *importer.Result) string {
	text := importer.SourceErrors(result.Losses).Error() + "\n"
	for _, name := range slices.Sorted(maps.Keys(result.Bundle.Files)) {
		text += "\n-- " + name + " --\n" + result.Bundle.Files[name]
	}
	return text
}

func TestTheResultAndItsLosses(t *testing.T) {
	const golden = "testdata/publish.golden"
	for name, edit := range map[string]func(string, string) string{
		"with spaces after dashes": func(_, text string) string { return strings.Replace(text, "---\n", "---  \n", 1) },
		"as it is":                 unchanged,
		"saved on Windows":         func(_, text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		result := must(importer.Import(sample(edit), "publish"))
		if problems := workflows.Validate(result.Bundle); len(problems) > 0 {
			t.Error(problems)
		}
		if *update {
			must(0, os.WriteFile(golden, []byte(listing(result)), 0o600))
		}
		if listing(result) != strings.ReplaceAll(string(must(os.ReadFile(golden))), "\r\n", "\n") {
			t.Errorf("%s, the result is not %s. See how with -update and git diff.", name, golden)
		}
	}
}

func TestALinkedFolderIsRead(t *testing.T) {
	library := fstest.MapFS{}
	for name, file := range sample(unchanged) {
		if rest, inside := strings.CutPrefix(name, "publish/"); inside && strings.Contains(rest, "/") {
			folder, _, _ := strings.Cut(rest, "/")
			library["publish/"+folder] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../elsewhere/" + folder)}
			name = "elsewhere/" + rest
		}
		library[name] = file
	}
	got := listing(must(importer.Import(library, "publish")))
	want := listing(must(importer.Import(sample(unchanged), "publish")))
	if got != want {
		t.Errorf("got:\n%s", got)
	}
}

// runScenarios runs scenarios on an imported workflow.
func runScenarios(t *testing.T, result *importer.Result, scenarios string) *scenario.Report {
	t.Helper()
	files := fstest.MapFS{"it.scenarios.yaml": {Data: []byte(scenarios)}}
	folder := t.TempDir()
	for name, text := range result.Bundle.Files {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	must(0, os.CopyFS(folder, files))
	report := must(scenario.RunFile(filepath.Join(folder, "it.scenarios.yaml")))
	for _, outcome := range report.Results {
		if outcome.Failure != nil {
			t.Errorf("%s: %v", outcome.Name, outcome.Failure)
		}
	}
	return report
}

func TestTheResultRunsAsItsSourceSays(t *testing.T) {
	report := runScenarios(t, must(importer.Import(sample(unchanged), "publish")), string(must(os.ReadFile("testdata/publish.scenarios.yaml"))))
	if missed := report.Coverage[0].Missed; len(missed) > 0 {
		t.Errorf("no scenario reaches %v", missed)
	}
}

func TestAConditionMeansWhatItDidAndIsNeverNull(t *testing.T) {
	const start = "{yes_: true, no_: false, zero: 0, three: 3, empty: '', digits: '10', word: \"it's\", none: [], page: {done: true, tags: [a, b]}}"
	cases := map[string]bool{
		"yes_": true, "no_": false, "unset": false, "!unset": true, "!no_": true, "!!yes_": true, "zero": false, "three": true, "empty": false, "word": true, "none": true,
		"unset != true": true, "unset == false": false, "unset > 1": false, "!(unset > 1)": true, "!three == 4": true, "three >= 3 && three < 3.5": true,
		"digits > 9": true, "word > 9": false, "digits == 10": false, "digits != 10": true, "yes_ > 0": false, "three > '2'": true, "three > many": false,
		`word == "it's"`: true, `word === 'it\'s'`: true, "digits == word": false, "none == []": true, "none.length == 0": true,
		"page.done": true, "page.gone.deeper": false, "page.tags.length > 1": true, "page.tags.0 == a": true,
		"no_ && no_ || yes_": true, "no_ && (no_ || yes_)": false, "!(no_ || zero) && true": true,
		"{type: simple, variable: unset, operator: notExists}": true, "{type: simple, variable: zero, operator: exists}": true,
		"{type: not, condition: {type: or, conditions: [{type: simple, variable: three, operator: '<', value: 2}, {type: simple, variable: digits, operator: '==', value: '10'}]}}": false,
	}
	workflow := "id: w\ninitialActivity: a\nvariables:\n"
	for name, kind := range map[string]string{"yes_": "boolean", "no_": "boolean", "zero": "number", "three": "number", "empty": "string", "digits": "string", "word": "string", "none": "array", "page": "object"} {
		workflow += fmt.Sprintf("  - {name: %s, type: %s}\n", name, kind)
	}
	workflow += "  - {name: unset}\n"
	activity := "id: a\nsteps:\n"
	want := ""
	for i, condition := range slices.Sorted(maps.Keys(cases)) {
		gate := fmt.Sprintf("when: %q", condition)
		if condition[0] == '{' {
			gate = "condition: " + condition
		}
		workflow += fmt.Sprintf("  - {name: held%d, type: boolean, defaultValue: false}\n", i)
		activity += fmt.Sprintf("  - {kind: action, id: s%d, %s, actions: [{action: set, target: held%[1]d, value: true}]}\n", i, gate)
		want += fmt.Sprintf("  - {name: %q, start: %s, steps: [{expect: {status: completed, variables: {held%d: %v}}}]}\n", condition, start, i, cases[condition])
	}
	runScenarios(t, must(importer.Import(fstest.MapFS{"w/workflow.yaml": {Data: []byte(workflow)}, "w/activities/a.yaml": {Data: []byte(activity)}}, "w")), "model: w.yaml\nscenarios:\n"+want)
}

func TestAnErrorOrALossNamesItsFileAndLine(t *testing.T) {
	const workflow, draft, review = "publish/workflow.yaml", "publish/activities/01-draft.yaml", "publish/activities/02-review.yaml"
	for _, c := range []struct {
		file, old, replacement, want string
		fatal                        bool
	}{
		{workflow, "initialActivity: draft", "initialActivity: draf", `:30: There is no activity "draf". Did you mean draft`, true},
		{workflow, "id: publish", "name: publish", ":1: id is missing", true},
		{draft, "  - kind: technique\n", "\t- kind: technique\n", ":10: This line is indented with a tab", true},
		{draft, `operator: "=="`, "operator: equals", `:23: The operator is`, true},
		{draft, "autoAdvanceMs: 1500", "autoAdvanceMs: soon", ":26: autoAdvanceMs is a whole number", true},
		{review, "loopType: doWhile", "loopType: until", ":18: loopType is forEach, while or doWhile", true},
		{review, "id: review", "id: draft", ":1: Another activity has the id draft too, in " + draft, true},
		{draft, "{to: review,", "{to: revue,", `:32: There is no activity "revue"`, false},
		{draft, `defaultOption: "yes"`, "defaultOption: maybe", ":26: The timer has no option to take", false},
		{draft, "kind: action", "kind: routine", `:5: The step prepare is of the kind "routine"`, false},
		{draft, "action: validate", "action: emit", `:9: Lockstep has no action "emit"`, false},
		{review, "ref: keep", "ref: other::ask", `:15: There is no fragment "ask"`, false},
		{workflow, "- ref: manners", "- Be kind.", ":13: Nothing in this workflow uses the fragment manners", false},
		{review, "workflow_id: proof", "workflow_id: ../proof", ":28: The workflow ../proof is not in a folder beside this one", false},
		{review, "over: pages", "over: all of the pages", `:6: The list "all of the pages" cannot be evaluated`, false},
	} {
		result, err := importer.Import(sample(func(name, text string) string {
			if name == c.file {
				return strings.Replace(text, c.old, c.replacement, 1)
			}
			return text
		}), "publish")
		notes, fatal := errors.AsType[importer.SourceErrors](err)
		if err == nil {
			notes = result.Losses
			err = workflows.Validate(result.Bundle).Err()
		}
		if fatal != c.fatal || !fatal && err != nil || !strings.Contains(notes.Error(), c.file+c.want) {
			t.Errorf("with %q: want %q; got the error %v, and:\n%v", c.replacement, c.want, err, notes)
		}
	}
}

func TestDamageYieldsErrorsOrAResultThatRuns(t *testing.T) {
	library := sample(unchanged)
	random := rand.New(rand.NewPCG(8, 8))
	files := []string{"publish/workflow.yaml", "publish/activities/01-draft.yaml", "publish/activities/02-review.yaml"}
	values := []string{"", "[]", "{}", "[[1]]", "null", "end", "'{a}'", "7", "a b", "draft", "{a: b}"}
	for range 250 {
		file := files[random.IntN(len(files))]
		lines := strings.Split(string(library[file].Data), "\n")
		i := random.IntN(len(lines))
		if key, _, found := strings.Cut(lines[i], ": "); found && !strings.Contains(key, "{") && random.IntN(3) > 0 {
			lines[i] = key + ": " + values[random.IntN(len(values))]
		} else {
			lines[i] = ""
		}
		damaged := maps.Clone(library)
		damaged[file] = &fstest.MapFile{Data: []byte(strings.Join(lines, "\n"))}
		result, err := importer.Import(damaged, "publish")
		if err == nil {
			err = workflows.Validate(result.Bundle).Err()
		}
		if _, isFault := errors.AsType[importer.SourceErrors](err); err != nil && !isFault {
			t.Errorf("with %q as line %d of %s: %v", lines[i], i+1, file, err)
		}
	}
}
