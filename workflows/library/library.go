// Package library holds the workflows that ship inside the binary, one folder each.
//
// This package is not part of the promised API.
package library

import (
	"embed"
	"io/fs"
	"slices"
)

//go:embed files
var embedded embed.FS

// Files returns the library as a folder of workflows.
func Files() fs.FS {
	files, _ := fs.Sub(embedded, "files") // fails only for an invalid path
	return files
}

// Has reports whether the library has a workflow of that id, which is also the name of its folder.
func Has(id string) bool {
	folders, _ := embedded.ReadDir("files") // the folder is embedded, so it exists
	return slices.ContainsFunc(folders, func(folder fs.DirEntry) bool { return folder.Name() == id })
}

// The files that a new workflow starts from, with WORKFLOW_ID where its id goes.
var (
	//go:embed starter/workflow.yaml
	StarterWorkflow string
	//go:embed starter/workflow.scenarios.yaml
	StarterScenarios string
)
