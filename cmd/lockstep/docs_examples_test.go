//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/manual"
)

func TestEachExampleInTheDocsLoads(t *testing.T) {
	t.Parallel()
	for _, page := range manual.Pages(t, root) {
		t.Run(page.Name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			// Some examples call on one further down.
			for _, block := range page.Blocks {
				w.saveExample(block)
			}
			for _, block := range page.Blocks {
				if block.Language == "yaml" || block.Language == "xml" {
					if got := w.runWithInput("", w.loaderOf(block)...); got.code != 0 {
						t.Errorf("%s\n%s%s", block.Text, got.stdout, got.stderr)
					}
				}
			}
		})
	}
}

func hasKey(block manual.Block, keys string) bool {
	return block.Language == "yaml" && regexp.MustCompile(`(?m)^(`+keys+`):`).MatchString(block.Text)
}

// saveExample saves a whole workflow, scenario file or agent spec under the name that its page gives
// it, in place of any file of that name. It returns the path, or "" for any other block.
func (w *testWorkspace) saveExample(block manual.Block) string {
	if !hasKey(block, "activities|scenarios|provider") {
		return ""
	}
	name := "example.yaml"
	if hasKey(block, "scenarios") {
		name = "example.scenarios.yaml"
	}
	lastParagraph := block.Lead[strings.LastIndex(strings.TrimSpace(block.Lead), "\n")+1:]
	if names := append(captures(`^# (\S+\.yaml)`, block.Text), captures("`([\\w/-][\\w/.-]*\\.yaml)`", lastParagraph)...); len(names) > 0 {
		name = names[0]
	}
	path := name
	w.check(filepath.WalkDir(w.dir, func(found string, _ fs.DirEntry, err error) error {
		if filepath.Base(found) == name {
			path = found
		}
		return err
	}))
	return w.write(path, block.Text)
}

// loaderOf makes a whole file of an example, and returns the command that loads it.
func (w *testWorkspace) loaderOf(block manual.Block) []string {
	for _, id := range captures(`technique: ([\w-]+)`, block.Text) {
		w.write("techniques/"+id+".md", "Like this.")
	}
	for _, id := range captures(`resources: \[([\w-]+)`, block.Text) {
		w.write("resources/"+id+".md", "Read this.")
	}
	switch {
	case block.Language == "xml":
		return []string{"validate", w.wholeModel(block.Text)}
	case hasKey(block, "activities"):
		return []string{"validate", w.saveExample(block)}
	case hasKey(block, "scenarios"):
		return []string{"test", w.saveExample(block)}
	case strings.HasPrefix(block.Text, "- "):
		return []string{"validate", w.write("part.yaml", "id: part\nactivities:\n"+block.Text)}
	case hasKey(block, "provider|prompt|output|tools|limits"):
		spec := block.Text
		for key, value := range map[string]string{"provider": "anthropic", "model": "any", "prompt": "Decide.", "limits": "{turns: 1}"} {
			if !hasKey(block, key) {
				spec += key + ": " + value + "\n"
			}
		}
		w.write("agents/part.yaml", spec)
		return []string{"validate", w.write("part.yaml", "id: part\nactivities: [{id: ask, connector: 'agent:run', with: {spec: part, input: Go.}}]\n")}
	}
	w.write(configFile, block.Text)
	return []string{"trust", "--yes"}
}

// wholeModel puts a BPMN element into a process, and a plan item into a case.
func (w *testWorkspace) wholeModel(text string) string {
	first := func(pattern string) string { return append(captures(pattern, text), "")[0] }
	switch first(`<(\w+)`) {
	case "definitions":
		return w.write("whole."+map[string]string{"BPMN": "bpmn", "CMMN": "cmmn", "DMN": "dmn"}[first(`omg.org/spec/(\w+)`)], text)
	case "planItem":
		return w.write("part.cmmn", fmt.Sprintf(`<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL" xmlns:ls="urn:lockstep:model:1">`+
			`<case id="part"><casePlanModel id="plan">%s<task id=%q/></casePlanModel></case></definitions>`, text, first(`definitionRef="(.*?)"`)))
	}
	file := w.process("part", `<startEvent id="start"/><endEvent id="end"/>`+text, "start "+first(` id="(.*?)"`)+" end")
	w.check(os.Rename(file, w.path("part.bpmn")))
	return "part.bpmn"
}
