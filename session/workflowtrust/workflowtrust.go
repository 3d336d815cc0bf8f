// Package workflowtrust decides whether a person has trusted the workflows that a project brings with it.
//
// A project's workflow that uses connectors acts without a coding agent, and so outside the client's sandbox. It may start
// only if each file that it takes from the project is as a person trusted it. Start at [Inspect], which is how a person
// grants that trust, and at [Require].
//
// This package is not part of the promised API.
package workflowtrust

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
)

// Project is a project's workflows as they were at one moment.
type Project struct {
	workspace string
	// files maps each file that the workflows use to its digest.
	files map[string]string
	// lines describe the workflows that a person should know of.
	lines []string
}

func folderOf(workspaceDir string) string {
	return filepath.Join(workspaceDir, ".lockstep", "workflows")
}

// Inspect reads the workflows of the project in workspaceDir. They may call those in the other folders.
func Inspect(workspaceDir string, otherFolders ...string) Project {
	if resolved, err := fspath.Resolve(workspaceDir); err == nil {
		workspaceDir = resolved
	}
	project := Project{workspace: workspaceDir, files: map[string]string{}}
	folders := append([]string{folderOf(workspaceDir)}, otherFolders...)
	for _, source := range catalog.Sources(folderOf(workspaceDir)) {
		bundle, err := catalog.Read(source, folders...)
		if err != nil {
			continue // It cannot be shown, so it is not trusted.
		}
		maps.Copy(project.files, projectFiles(workspaceDir, bundle, source, folders))
		compiled, _ := workflows.Compile(bundle)
		name, _ := nameInProject(workspaceDir, source)
		for _, workflow := range compiled {
			traits := traitsOf(catalog.Entry{Workflow: workflow, Source: source})
			if len(traits) > 0 {
				project.lines = append(project.lines, fmt.Sprintf("%+q in %+q: %s", workflow.ID(), ".lockstep/"+name, strings.Join(traits, "; ")))
			}
		}
	}
	return project
}

// traitsOf says what a workflow does that a person should know before trusting it.
func traitsOf(entry catalog.Entry) (traits []string) {
	var operations []string
	for _, task := range entry.Connectors {
		operations = append(operations, task.Operation)
	}
	for _, spec := range entry.Agents {
		operations = append(operations, spec.Tools...)
	}
	slices.Sort(operations)
	if len(operations) > 0 {
		traits = append(traits, "calls "+config.FlowList(slices.Compact(operations)))
	}
	if entry.HidesBundled() {
		traits = append(traits, "hides the bundled workflow")
	}
	if entry.Problems.Err() != nil {
		traits = append(traits, "has errors, so it may call more than is shown")
	}
	return traits
}

// Describe returns what trusting the workflows allows, for a person at a terminal. It returns "" if there is nothing to say.
func (p Project) Describe() string {
	if len(p.lines) == 0 {
		return ""
	}
	return "The project's own workflows, whose connectors run as you and outside the client's sandbox:\n  " + strings.Join(p.lines, "\n  ") + "\n"
}

// Trust records that a person trusts the workflows as they were inspected, even if their files have changed since.
func (p Project) Trust(home string) error {
	return workspace.TrustWorkflows(home, p.workspace, p.files)
}

// AwaitsTrust reports whether a project holds something that needs a person's trust and does not have it: its config, or
// workflows that [Project.Describe] would show. With "" for the home, nothing is trusted.
func AwaitsTrust(home, workspaceDir string) bool {
	if home == "" {
		cfg, err := workspace.Inspect(workspaceDir)
		return cfg != nil || err != nil || len(Inspect(workspaceDir).lines) > 0
	}
	if _, err := workspace.Load(home, workspaceDir); err != nil {
		return true
	}
	project := Inspect(workspaceDir, filepath.Join(home, "workflows"))
	grant, _, _ := workspace.Granted(home, workspaceDir) // Load has read it.
	for name, digest := range project.files {
		if grant.Workflows[name] != digest {
			return len(project.lines) > 0
		}
	}
	return false
}

// Require refuses a workflow that uses connectors, if it takes a file from the project that is not as a person trusted it.
// The folders are those in which its called workflows were looked for.
func Require(home, workspaceDir string, entry catalog.Entry, folders []string) error {
	if workspaceDir == "" || len(entry.Connectors) == 0 {
		return nil
	}
	files := projectFiles(workspaceDir, entry.Bundle, entry.Source, folders)
	if len(files) == 0 {
		return nil
	}
	grant, _, err := workspace.Granted(home, workspaceDir)
	if err != nil {
		return enforcement.Untrusted.Refuse("%s uses connectors, and %v.", entry.ID(), err)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		trusted, wasTrusted := grant.Workflows[name]
		if trusted == files[name] {
			continue
		}
		problem := "no person has trusted .lockstep/%s yet"
		if wasTrusted {
			problem = ".lockstep/%s has changed since a person trusted it"
		}
		return enforcement.Untrusted.Refuse("%s uses connectors, and "+problem+". Ask them to run `lockstep trust` in %s; then call again.", entry.ID(), name, workspaceDir)
	}
	return nil
}

// projectFiles returns the digests of those files of a bundle that come from the project, by name.
func projectFiles(workspaceDir string, bundle workflows.Bundle, source string, folders []string) map[string]string {
	files := map[string]string{}
	originOf := catalog.Origins(source, folders...)
	for file, text := range bundle.Files {
		if name, inside := nameInProject(workspaceDir, originOf(file)); inside {
			files[name] = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
		}
	}
	return files
}

// nameInProject returns a file's path below the project's .lockstep folder. The path as it is written counts first,
// since a link there may lead anywhere, and is the project's choice all the same.
func nameInProject(workspaceDir, file string) (name string, inside bool) {
	if !filepath.IsAbs(file) { // a bundled or a published workflow
		return "", false
	}
	name, err := filepath.Rel(filepath.Dir(folderOf(workspaceDir)), file)
	if err == nil && filepath.IsLocal(name) {
		return filepath.ToSlash(name), true
	}
	name, inside = fspath.Relative(folderOf(workspaceDir), file)
	return "workflows/" + name, inside
}
