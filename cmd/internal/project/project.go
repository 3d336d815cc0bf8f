// Package project finds the project folder that a command is about, and the folders that hold its workflows.
// It only looks at paths: it never reads a config, writes a file or opens the home.
package project

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session/home"
)

// Root returns the absolute path of the project. That is dir, the value of --workspace, unless it is empty.
// Otherwise it is the nearest folder at or above the working directory that has a config. The search stops at the
// top of a git repository; if it finds no config, Root returns the working directory.
func Root(dir string) (string, error) {
	start, err := filepath.Abs(dir)
	if dir != "" || err != nil {
		return start, err
	}
	for folder := start; ; folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, config.Path)); err == nil {
			return folder, nil
		}
		if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil || folder == filepath.Dir(folder) {
			return start, nil
		}
	}
}

// Enclosing returns the working directory and the folders above it, up to the first that has a config or is the top
// of a git repository. It reports whether there is such a folder.
func Enclosing() (folders []string, isInProject bool) {
	workingDir, _ := os.Getwd() // If this fails, the only folder is one that no session has.
	resolved, _ := fspath.Resolve(workingDir)
	for folder := resolved; ; folder = filepath.Dir(folder) {
		folders = append(folders, folder)
		_, configErr := os.Stat(filepath.Join(folder, config.Path))
		_, gitErr := os.Stat(filepath.Join(folder, ".git"))
		isInProject = configErr == nil || gitErr == nil
		if isInProject || folder == filepath.Dir(folder) {
			return folders, isInProject
		}
	}
}

// WorkflowsDir returns the folder of a project's workflows.
func WorkflowsDir(root string) string { return filepath.Join(root, ".lockstep", "workflows") }

// OfWorkflowFile returns the root of the project whose workflows folder contains file, if there is one.
func OfWorkflowFile(file string) (root string, found bool) {
	absolute, _ := filepath.Abs(file)
	root, _, found = strings.Cut(absolute, filepath.FromSlash("/.lockstep/workflows/"))
	return root + string(filepath.Separator), found
}

// AppendHomeWorkflows appends the home's workflows folder to a search path. An empty home means the default one;
// if that cannot be determined, folders is returned unchanged.
func AppendHomeWorkflows(folders []string, homeDir string) []string {
	if homeDir == "" {
		var err error
		homeDir, err = home.Default()
		if err != nil {
			return folders
		}
	}
	return append(folders, filepath.Join(homeDir, "workflows"))
}
