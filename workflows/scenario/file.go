package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Suffix ends the name of a scenario file.
const Suffix = ".scenarios.yaml"

// shortSuffix is accepted too, since ignoring such a file would silently skip its scenarios.
const shortSuffix = ".scenarios.yml"

// File is a parsed scenario file.
type File struct {
	// Model is the path of the model, from the file's folder.
	Model     string
	name      string
	modelAt   position
	scenarios []script
}

// script is one scenario.
type script struct {
	position
	name      string
	process   string
	variables engine.Attrs
	clock     time.Time
	steps     []step
}

// Report is the outcome of a file's scenarios.
type Report struct {
	File    string   `json:"file"`
	Passed  bool     `json:"passed"`
	Results []Result `json:"scenarios"`
	// Coverage has an entry for each workflow that a scenario ran.
	Coverage []Coverage `json:"coverage"`
}

// Result is the outcome of one scenario.
type Result struct {
	Name     string `json:"name"`
	Workflow string `json:"workflow"`
	// Failure is nil if the scenario passed.
	Failure *Error `json:"failure,omitempty"`
	Turns   []Turn `json:"-"`
}

// Parse reads a scenario file, whose name is for messages. The error is an [*Error].
func Parse(name string, data []byte) (*File, error) {
	d := &decoder{file: name}
	top := d.parse(data)
	keys := d.object(top, "A scenario file", "model process scenarios")
	file := &File{Model: d.text(keys["model"]), name: name}
	if file.Model == "" {
		d.failf(top.position, "Name the model that the scenarios run, as in model: change.yaml.")
	} else {
		file.modelAt = keys["model"].position
	}
	for _, n := range d.list(keys["scenarios"]) {
		s := d.script(n)
		s.process = cmp.Or(s.process, d.text(keys["process"]))
		file.scenarios = append(file.scenarios, s)
	}
	if len(file.scenarios) == 0 {
		d.failf(top.position, "The file has no scenario. List some under scenarios, each with a name and steps.")
	}
	if d.err != nil {
		return nil, d.err
	}
	return file, nil
}

// script reads one scenario.
func (d *decoder) script(n *node) script {
	keys := d.object(n, "A scenario", "name process start clock steps")
	s := script{position: n.position, name: d.text(keys["name"]), process: d.text(keys["process"]), variables: d.variables(keys["start"]), clock: Epoch()}
	if clock := keys["clock"]; clock != nil {
		at, err := time.Parse(time.RFC3339, d.text(clock))
		if err != nil {
			d.failf(clock.position, "Write the clock's start as 2026-01-05T09:00:00Z.")
		}
		s.clock = at.UTC().Truncate(time.Millisecond)
	}
	for _, item := range d.list(keys["steps"]) {
		s.steps = append(s.steps, d.step(item))
	}
	if s.name == "" || len(s.steps) == 0 {
		d.failf(n.position, "A scenario needs a name, and at least one step under steps.")
	}
	return s
}

// Run runs each scenario on the model's bundle. It returns an error only if the model cannot run.
func (f *File) Run(bundle workflows.Bundle) (*Report, error) {
	report := &Report{File: f.name, Passed: true}
	compiled, _ := workflows.Compile(bundle)
	var ran []*workflows.Workflow
	turns := map[*workflows.Workflow][]Turn{}
	for _, s := range f.scenarios {
		i := slices.IndexFunc(compiled, func(w *workflows.Workflow) bool {
			return w.Problems.Err() == nil && (s.process == "" || s.process == w.ID())
		})
		if i < 0 {
			_, err := workflows.Load(bundle, s.process)
			return nil, fmt.Errorf("%s:%d: %w", f.name, s.line, err)
		}
		workflow := compiled[i]
		if !slices.Contains(ran, workflow) {
			ran = append(ran, workflow)
		}
		result := s.run(workflow)
		turns[workflow] = append(turns[workflow], result.Turns...)
		report.Results = append(report.Results, result)
		report.Passed = report.Passed && result.Failure == nil
	}
	for _, workflow := range ran {
		report.Coverage = append(report.Coverage, Cover(workflow, turns[workflow]))
	}
	return report, nil
}

// run runs the scenario's steps until one fails.
func (s script) run(workflow *workflows.Workflow) Result {
	result := Result{Name: s.name, Workflow: workflow.ID()}
	sim, err := startAt(workflow, newSamples(workflow.Definition), s.variables, s.clock)
	if err != nil {
		result.Failure = s.errorf("%v", err)
		return result
	}
	for _, step := range s.steps {
		result.Failure = step.run(sim)
		if result.Failure != nil {
			break
		}
	}
	result.Turns = sim.Turns()
	return result
}

// RunFile reads a scenario file and its model, and runs the scenarios. The folders are
// those of [catalog.Read]. The error is for a file or a model that cannot run; failures are in the report.
func RunFile(path string, folders ...string) (*Report, error) {
	// Reading a pipe would wait forever.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !filekind.IsFile(info) || info.Size() > maxBytes {
		return nil, fmt.Errorf("%s is not a scenario file: a regular file of at most %d MiB.", path, maxBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := Parse(path, data)
	if err != nil {
		return nil, err
	}
	model := filepath.FromSlash(file.Model)
	if !filepath.IsAbs(model) {
		model = filepath.Join(filepath.Dir(path), model)
	}
	bundle, err := catalog.Read(model, folders...)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, file.modelAt.errorf("There is no model %s. Give its path from this file's folder.", model)
	}
	if err != nil {
		return nil, err
	}
	return file.Run(bundle)
}

// Find returns the scenario files that a path stands for: all under a folder,
// the one beside a model, or the file itself.
func Find(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		sibling := strings.TrimSuffix(path, filepath.Ext(path)) + Suffix
		for _, name := range []string{sibling, strings.TrimSuffix(sibling, Suffix) + shortSuffix} {
			if _, err := os.Stat(name); err == nil {
				return []string{name}, nil
			}
		}
		ext := strings.ToLower(filepath.Ext(path))
		if ext != ".yaml" && ext != ".yml" || workflows.HoldsModel(os.DirFS(filepath.Dir(path)), filepath.Base(path)) {
			return nil, fmt.Errorf("%s has no scenarios. Write them in %s.", path, sibling)
		}
		return []string{path}, nil
	}
	var found []string
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if lower := strings.ToLower(name); strings.HasSuffix(lower, Suffix) || strings.HasSuffix(lower, shortSuffix) {
			found = append(found, filepath.Join(path, name))
		}
		return err
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s holds no file named *%s.", path, Suffix)
	}
	return found, err
}
