// Package importer brings a workflow of m2ux/workflow-server into the YAML form,
// with its techniques and resources. It never drops anything in silence: what
// the result lacks, or does in another way, is among its losses. It writes no file.
//
// This package is not part of the promised API.
package importer

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/texts"
)

// Result is an imported workflow.
type Result struct {
	ID string
	// Bundle has the workflow, those that it calls, and their techniques and resources.
	Bundle workflows.Bundle
	Losses []Loss
}

// Loss is something in the source that was not carried over as it stands.
type Loss struct {
	// File is a slash-separated path in the library.
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Faults are why a source cannot be imported until its author has put it right.
type Faults []Loss

func (f Faults) Error() string {
	lines := make([]string, len(f))
	for i, fault := range f {
		lines[i] = fmt.Sprintf("%s:%d: %s", fault.File, fault.Line, fault.Message)
	}
	return strings.Join(lines, "\n")
}

// Holds tells whether a folder of the library has a workflow to import.
func Holds(library fs.FS, folder string) bool { return source.FileOf(library, folder) != "" }

// Import converts the workflow in one folder of a library. The folders beside it supply
// what it uses of other workflows. When the source is at fault, the error is [Faults].
func Import(library fs.FS, folder string) (*Result, error) {
	if !Holds(library, folder) || folder == "." || strings.Contains(folder, "/") {
		return nil, fmt.Errorf("%s is not a folder of the library with a workflow.yaml in it", folder)
	}
	job := &job{Report: &source.Report{}, library: library, read: map[string]*source.Workflow{}}
	main := source.Read(library, folder, job.Report)
	files := map[string]string{}
	if len(job.Faults) == 0 {
		job.texts = texts.New(library, folder, main.ID, job.Report)
		job.read[main.ID], job.queue = main, []*source.Workflow{main}
		for i := 0; i < len(job.queue); i++ {
			files[idOf(job.queue[i].ID)+".yaml"] = convert(job, job.queue[i], i > 0)
		}
		job.texts.CopyOwn(func(file string) bool { return file == main.File || strings.HasPrefix(file, main.ActivitiesFolder+"/") })
		maps.Copy(files, job.texts.Files)
	}
	if len(job.Faults) > 0 {
		return nil, Faults(losses(job.Faults))
	}
	id := idOf(main.ID)
	return &Result{id, workflows.Bundle{Main: id + ".yaml", Files: files}, losses(job.Losses)}, nil
}

func losses(notes []source.Note) []Loss {
	all := []Loss{}
	for _, note := range source.Sorted(notes) {
		all = append(all, Loss{note.File, note.Line, note.Message})
	}
	return all
}

// job is one import: a workflow, and those that it calls.
type job struct {
	*source.Report
	library fs.FS
	texts   *texts.Library
	read    map[string]*source.Workflow // by the id that it is called with
	queue   []*source.Workflow
}

// called returns a workflow to call, which is then converted too, or else why it cannot be.
func (j *job) called(id string) (*source.Workflow, string) {
	if w := j.read[id]; w != nil {
		return w, ""
	}
	if path.Base(id) != id || !Holds(j.library, id) {
		return nil, "is not in a folder beside this one"
	}
	report := &source.Report{}
	w := source.Read(j.library, id, report)
	if len(report.Faults) > 0 {
		return nil, "cannot be imported (" + Faults(losses(report.Faults)[:1]).Error() + ")"
	}
	if slices.ContainsFunc(j.queue, func(other *source.Workflow) bool { return idOf(other.ID) == idOf(w.ID) }) {
		return nil, "has the id of another"
	}
	j.read[id] = w
	j.queue = append(j.queue, w)
	j.Losses = append(j.Losses, report.Losses...)
	return w, ""
}
