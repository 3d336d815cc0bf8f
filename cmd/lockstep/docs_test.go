package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/manual"
	"github.com/lockstep/lockstep/enforcement"
)

func page(name string) string { return string(must(os.ReadFile(filepath.Join(root, name)))) }

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func wantSame(t *testing.T, what string, documented, real []string) {
	t.Helper()
	for _, name := range real {
		if !slices.Contains(documented, name) {
			t.Errorf("the %s %q is not in the docs", what, name)
		}
	}
	for _, name := range documented {
		if !slices.Contains(real, name) {
			t.Errorf("the docs have the %s %q, which does not exist", what, name)
		}
	}
}

func TestTheDocsListEveryCode(t *testing.T) {
	var declared []string
	for _, code := range enforcement.Codes() {
		layer := strings.TrimPrefix(fmt.Sprint(code.Layer, " "), "0 ")
		kind := "refusal"
		if code.Warning {
			kind = "warning"
		}
		declared = append(declared, fmt.Sprintf("`%s` | %s| %s", code.Name, layer, kind))
	}
	wantSame(t, "code", captures("(?m)^\\| (`[A-Z_]+` \\|[^|]*\\| \\w+)", page("docs/reference/tools.md")), declared)
}

func TestTheDocsListEveryToolWithItsArguments(t *testing.T) {
	listed := decode[struct {
		Tools []struct {
			Name        string
			InputSchema struct{ Properties map[string]any }
		}
	}](t, must(newWorkspace(t).serve().client.Request("tools/list", args{})))
	table, _, _ := strings.Cut(page("docs/reference/tools.md"), "## ")
	var names []string
	for _, tool := range listed.Tools {
		names = append(names, tool.Name)
		arguments := []string{}
		for name := range tool.InputSchema.Properties {
			arguments = append(arguments, name)
		}
		cell := strings.Join(captures("(?m)^\\| `"+tool.Name+"` \\|([^|]*)", table), "")
		wantSame(t, "argument of "+tool.Name, append(captures("`(\\w+)\\??`", cell), "agent_id"), arguments)
	}
	wantSame(t, "tool", captures("(?m)^\\| `(\\w+)`", table), names)
}

func TestTheDocsListEveryCommand(t *testing.T) {
	commands := slices.DeleteFunc(captures(`(?m)^  ([a-z]+)  `, newWorkspace(t).run("--help")), func(name string) bool {
		return name == "help" || name == "completion"
	})
	firstCells := strings.Join(captures("(?m)^\\| (`[^|]*)", page("docs/reference/commands.md")), " ")
	wantSame(t, "command", captures("`([a-z]+)[^`]*`", firstCells), commands)
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	for _, name := range manual.Files(t, root) {
		file := filepath.Join(root, name)
		if name != "README.md" && !strings.Contains(page("README.md"), "("+name+")") {
			t.Errorf("the README does not link to %s", name)
		}
		prose := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`").ReplaceAllString(string(must(os.ReadFile(file))), "")
		for _, link := range captures(`\]\(([^):]+)\)`, prose) {
			path, fragment, _ := strings.Cut(link, "#")
			target := file
			if path != "" {
				target = filepath.Join(filepath.Dir(file), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", file, link, err)
			} else if fragment != "" && !slices.Contains(fragments(string(must(os.ReadFile(target)))), fragment) {
				t.Errorf("%s links to %s, which has no such heading", file, link)
			}
		}
	}
}

func fragments(text string) (ids []string) {
	for _, heading := range captures(`(?m)^#+ (.*)`, text) {
		ids = append(ids, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return ids
}
