package importer_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/importer"
)

// These types read the source and the result independently, so that the importer's own reader does
// not check itself.

type sourceStep struct {
	Kind, ID, Ref string
	Technique     any
	DefaultOption string `yaml:"defaultOption"`
	AutoAdvanceMs int    `yaml:"autoAdvanceMs"`
	Options       []struct {
		ID     string
		Effect struct {
			Set map[string]any `yaml:"setVariable"`
			To  string         `yaml:"transitionTo"`
		}
	}
	Steps []sourceStep
}

type sourceTransition struct {
	To        string
	Branch    string `yaml:"transitionTo"`
	Condition map[string]any
}

type sourceActivity struct {
	ID          string
	Techniques  []string
	Steps       []sourceStep
	Transitions []sourceTransition
	Decisions   []struct{ Branches []sourceTransition }
}

type resultActivity struct {
	ID, Ask, Default string
	AutoAdvance      string `yaml:"auto_advance"`
	Rules            []string
	Options          map[string]any
	Steps            []struct{ ID, Technique string }
	Activities       []resultActivity
	Next             any
}

func parse[T any](text string) (value T) {
	must(0, yaml.Unmarshal([]byte(text), &value))
	return value
}

// flatten returns each item followed by its descendants.
func flatten[T any](items []T, inner func(T) []T) (all []T) {
	for _, item := range items {
		all = append(all, item)
		all = append(all, flatten(inner(item), inner)...)
	}
	return all
}

// audit compares one activity of the source with the part of the result under its heading.
type audit struct {
	*testing.T
	result *importer.Result
	file   string
	parts  []resultActivity
	counts map[string]int
}

// account counts one thing of the source. It fails the test unless that is in the result or a loss
// names it.
func (a audit) account(kind, name string, isInResult bool) {
	a.Helper()
	namesIt := func(l importer.Loss) bool {
		return l.File == a.file && strings.Contains(l.Message, "The "+kind+" "+name+" ")
	}
	switch {
	case isInResult:
		a.counts[kind]++
	case kind != "transition" && kind != "checkpoint" && slices.ContainsFunc(a.result.Losses, namesIt): // those two must never be lost
		a.counts["lost "+kind]++
	default:
		a.Errorf("%s: the %s %s is neither in the result nor among the losses", a.file, kind, name)
	}
}

// checkpoint checks that a checkpoint, its timer and its options are in the result.
func (a audit) checkpoint(id string, step sourceStep) {
	var got resultActivity
	for _, part := range a.parts {
		if part.ID == id {
			got = part
		}
	}
	timer := ""
	if step.AutoAdvanceMs > 0 {
		timer = fmt.Sprint(step.AutoAdvanceMs/1000, "s")
	}
	a.account("checkpoint", id, got.Ask != "" && got.Default == step.DefaultOption && got.AutoAdvance == timer)
	for _, option := range step.Options {
		details, _ := got.Options[option.ID].(map[string]any)
		set, _ := details["set"].(map[string]any)
		to, _ := details["to"].(string)
		effects := strings.NewReplacer("{{", "{", "}}", "}").Replace(fmt.Sprint(set))
		a.account("option", option.ID, got.Options[option.ID] != nil && effects == fmt.Sprint(option.Effect.Set) && to == option.Effect.To)
	}
}

// technique checks that a step's technique is in the result.
func (a audit) technique(step sourceStep) {
	name, _ := step.Technique.(string)
	if bound, ok := step.Technique.(map[string]any); ok {
		name = bound["name"].(string)
		if inputs, _ := bound["inputs"].(map[string]any); inputs["workflow_id"] != nil {
			a.account("workflow", inputs["workflow_id"].(string), false) // the corpus has none of those that it calls
			return
		}
	}
	found := false
	for _, part := range a.parts {
		for _, s := range part.Steps {
			_, hasFile := a.result.Bundle.Technique(s.Technique)
			found = found || s.ID == step.ID && hasFile && strings.HasSuffix("/"+s.Technique, "/"+strings.ReplaceAll(name, "::", "/"))
		}
	}
	a.account("technique", name, found)
}

// transition checks that a transition is among the routes in next, with its condition.
func (a audit) transition(transition sourceTransition, next any) {
	to := strings.ReplaceAll(cmp.Or(transition.To, transition.Branch), "__terminal__", "end")
	entries, _ := next.([]any)
	a.account("transition", "to "+to, next == to && transition.Condition == nil || slices.ContainsFunc(entries, func(entry any) bool {
		condition, _ := entry.(map[string]any)["if"].(string)
		return entry.(map[string]any)["to"] == to && condition == strings.Replace(conditionText(transition.Condition), "correction_iteration <", "correction_iteration != null && correction_iteration <", 1)
	}))
}

// conditionText returns a structured condition as the importer should write it.
func conditionText(condition map[string]any) string {
	var parts []string
	inner, _ := condition["conditions"].([]any)
	for _, part := range inner {
		parts = append(parts, conditionText(part.(map[string]any)))
	}
	if condition["type"] != "simple" {
		return strings.Join(parts, map[any]string{"and": " && ", "or": " || "}[condition["type"]])
	}
	value := condition["value"]
	if text, ok := value.(string); ok {
		value = "'" + text + "'"
	}
	return fmt.Sprintf("%v %v %v", condition["variable"], condition["operator"], value)
}

func TestAllOfTheCorpusIsInTheResultOrAmongTheLosses(t *testing.T) {
	folder := filepath.Join(cmp.Or(os.Getenv("LOCKSTEP_CORPORA"), "../../../shared/corpora"), "workflow-server")
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("workflow-server's workflows are not in %s; set LOCKSTEP_CORPORA", folder)
	}
	library := os.DirFS(folder)
	read := func(name string) string { return string(must(fs.ReadFile(library, name))) }
	for _, id := range []string{"work-package", "ponytail", "plain-language", "requirements-refinement"} {
		t.Run(id, func(t *testing.T) {
			result := must(importer.Import(library, id))
			counts := map[string]int{}
			if problems := workflows.Validate(result.Bundle); len(problems) > 0 {
				t.Fatal(problems)
			}
			fragments := parse[struct {
				Fragments struct{ Checkpoints map[string]sourceStep }
			}](read(id + "/workflow.yaml")).Fragments.Checkpoints
			for _, file := range must(fs.Glob(library, id+"/activities/*.yaml")) {
				_, text, _ := strings.Cut(result.Bundle.Files[id+".yaml"], ", from "+file)
				text, _, _ = strings.Cut(text, "# ----")
				top := parse[[]resultActivity]("#" + text)
				parts := flatten(top, func(a resultActivity) []resultActivity { return a.Activities })
				a := audit{T: t, result: result, file: file, parts: parts, counts: counts}
				activity := parse[sourceActivity](read(file))
				for _, step := range flatten(activity.Steps, func(s sourceStep) []sourceStep { return s.Steps }) {
					switch name, _, _ := strings.Cut(step.ID, "#"); {
					case step.Ref != "":
						a.checkpoint(name, fragments[step.Ref])
					case step.Kind == "checkpoint":
						a.checkpoint(name, step)
					case step.Kind == "technique":
						a.technique(step)
					}
				}
				for _, name := range activity.Techniques {
					a.account("technique", name, strings.Contains(text, "(technique:meta/"+name+")"))
				}
				for _, decision := range activity.Decisions {
					activity.Transitions = append(activity.Transitions, slices.DeleteFunc(decision.Branches, func(b sourceTransition) bool { return b.Branch == "" })...)
				}
				for _, transition := range activity.Transitions {
					a.transition(transition, top[len(top)-1].Next)
				}
			}
			_ = fs.WalkDir(library, id, func(file string, _ fs.DirEntry, _ error) error {
				_, isCopied := result.Bundle.Files[strings.TrimPrefix(file, id+"/")]
				if path.Ext(file) == ".md" && !isCopied && !slices.ContainsFunc(result.Losses, func(l importer.Loss) bool { return l.File == file }) {
					t.Errorf("%s is neither copied nor among the losses", file)
				}
				return nil
			})
			checkLinks(t, result.Bundle)
			t.Log(counts)
			if counts["checkpoint"]*counts["option"]*counts["transition"]*counts["technique"] == 0 {
				t.Error("the source was not read")
			}
		})
	}
}

// checkLinks checks that every link to a technique or a resource has a target in the bundle.
func checkLinks(t *testing.T, bundle workflows.Bundle) {
	link := regexp.MustCompile(`\]\((technique|resource):([^)]+)\)`)
	for name, text := range bundle.Files {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if _, found := map[string]func(string) (string, bool){"technique": bundle.Technique, "resource": bundle.Resource}[match[1]](match[2]); !found {
				t.Errorf("%s links to %s, which is not there", name, match[0])
			}
		}
	}
}
