// Package importer converts a workflow of m2ux/workflow-server to the YAML form, with its
// techniques and resources. It never drops anything silently: whatever the result lacks, or does in
// another way, is reported as a [Loss]. It writes no file.
//
// Start with [Import], and then convert in activities.go. The subpackage source reads the YAML
// files, and techniques copies the Markdown ones. variables.go works out who sets and reads each
// variable. control.go, work.go and calls.go turn steps into the nodes of nodes.go, which write.go
// writes out with the subpackage yamlout.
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
	"github.com/lockstep/lockstep/workflows/importer/techniques"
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

// SourceErrors are the mistakes in a source that its author must fix before it can be imported.
type SourceErrors []Loss

// Error lists the mistakes, one on each line.
func (f SourceErrors) Error() string {
	lines := make([]string, len(f))
	for i, fault := range f {
		lines[i] = fmt.Sprintf("%s:%d: %s", fault.File, fault.Line, fault.Message)
	}
	return strings.Join(lines, "\n")
}

// HasWorkflow reports whether a folder of the library has a workflow to import.
func HasWorkflow(library fs.FS, folder string) bool { return source.FileOf(library, folder) != "" }

// Import converts the workflow in one folder of a library. The folders beside it supply what it
// uses of other workflows. If the source has mistakes, the error is [SourceErrors].
func Import(library fs.FS, folder string) (*Result, error) {
	if !HasWorkflow(library, folder) || folder == "." || strings.Contains(folder, "/") {
		return nil, fmt.Errorf("%s is not a folder of the library with a workflow.yaml in it", folder)
	}
	job := &job{Report: &source.Report{}, library: library, read: map[string]*source.Workflow{}}
	main := source.Read(library, folder, job.Report)
	files := map[string]string{}
	if len(job.Errors) == 0 {
		job.markdown = techniques.New(library, folder, main.ID, job.Report)
		job.read[main.ID] = main
		job.queue = []*source.Workflow{main}
		for i := 0; i < len(job.queue); i++ {
			files[toID(job.queue[i].ID)+".yaml"] = convert(job, job.queue[i], i > 0)
		}
		job.markdown.CopyAll(func(file string) bool { return file == main.File || strings.HasPrefix(file, main.ActivitiesFolder+"/") })
		maps.Copy(files, job.markdown.Files)
	}
	if len(job.Errors) > 0 {
		return nil, SourceErrors(toLosses(job.Errors))
	}
	id := toID(main.ID)
	return &Result{ID: id, Bundle: workflows.Bundle{Main: id + ".yaml", Files: files}, Losses: toLosses(job.Losses)}, nil
}

// toLosses returns the notes sorted and without duplicates.
func toLosses(notes []source.Note) []Loss {
	all := []Loss{}
	for _, note := range source.Sorted(notes) {
		all = append(all, Loss{note.File, note.Line, note.Message})
	}
	return all
}

// job is one import: a workflow, and those that it calls.
type job struct {
	*source.Report
	library  fs.FS
	markdown *techniques.Library
	read     map[string]*source.Workflow // by the id that it is called with
	queue    []*source.Workflow
}

// loadCallee reads a workflow that is called, and queues it for conversion. If it cannot, it
// returns nil and the reason.
func (j *job) loadCallee(id string) (*source.Workflow, string) {
	if w := j.read[id]; w != nil {
		return w, ""
	}
	if path.Base(id) != id || !HasWorkflow(j.library, id) {
		return nil, "is not in a folder beside this one"
	}
	report := &source.Report{}
	w := source.Read(j.library, id, report)
	if len(report.Errors) > 0 {
		return nil, "cannot be imported (" + SourceErrors(toLosses(report.Errors)[:1]).Error() + ")"
	}
	if slices.ContainsFunc(j.queue, func(other *source.Workflow) bool { return toID(other.ID) == toID(w.ID) }) {
		return nil, "has the id of another"
	}
	j.read[id] = w
	j.queue = append(j.queue, w)
	j.Losses = append(j.Losses, report.Losses...)
	return w, ""
}
