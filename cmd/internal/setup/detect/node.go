package detect

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
)

// nodePackage is what a package.json says. A folder with none has the zero value.
type nodePackage struct {
	name          string
	manager       string
	scripts       map[string]string
	dependencies  []string // Includes devDependencies.
	needsPackages bool     // Set if it has dependencies other than devDependencies.
	isWorkspace   bool
}

func (f *folder) nodePackage() *nodePackage {
	if f.node != nil {
		return f.node
	}
	f.node = &nodePackage{scripts: map[string]string{}}
	manifest, err := settings.ParseJSON(f.read("package.json"))
	if err != nil {
		f.tree.notes = append(f.tree.notes, fmt.Sprintf("%s was skipped, because it does not parse: %v.", path.Join(f.dir, "package.json"), err))
		return f.node
	}
	object := func(key string) map[string]any {
		entries, _ := manifest.Get(settings.Path{key}).(map[string]any)
		return entries
	}
	for name, script := range object("scripts") {
		text, _ := script.(string)
		if !strings.Contains(text, "no test specified") { // Skip the placeholder that npm init writes.
			f.node.scripts[name] = text
		}
	}
	f.node.name, _ = manifest.Get(settings.Path{"name"}).(string)
	manager, _ := manifest.Get(settings.Path{"packageManager"}).(string)
	f.node.manager, _, _ = strings.Cut(manager, "@")
	f.node.dependencies = slices.Concat(slices.Sorted(maps.Keys(object("dependencies"))), slices.Sorted(maps.Keys(object("devDependencies"))))
	f.node.needsPackages = len(object("dependencies")) > 0
	f.node.isWorkspace = manifest.Get(settings.Path{"workspaces"}) != nil || f.has("lerna.json") ||
		matches(`(?m)^packages:`, f.read("pnpm-workspace.yaml"))
	return f.node
}

// nodeManager returns the package manager that the folder, or the nearest one above it, declares or has a lock
// file for.
func nodeManager(f *folder) string {
	known := [][2]string{{"pnpm", "pnpm-*.yaml"}, {"yarn", "yarn.lock"}, {"bun", "bun.lock*"}, {"npm", "package-lock.json"}}
	for _, at := range f.selfAndAncestors() {
		manager := ""
		for _, pair := range known {
			if at.nodePackage().manager == pair[0] || manager == "" && at.has(pair[1]) {
				manager = pair[0]
			}
		}
		if manager != "" {
			return manager
		}
	}
	return "npm"
}

func nodeCandidates(f *folder, check string) (found []Candidate) {
	if !f.has("package.json") {
		return nil
	}
	scripts := f.nodePackage().scripts
	manager := nodeManager(f)
	names := map[string][]string{
		Test:  {"test", "test:ci", "test:run", "test:unit"},
		Lint:  {"lint", "lint:check", "lint:ci"},
		Build: {"build"},
	}
	for _, name := range names[check] {
		if scripts[name] == "" {
			continue
		}
		found = append(found, f.candidate(check, manager, "run", name))
		if manager != "npm" && !usesPlugAndPlay(f) { // npm can run the scripts of what another manager has installed
			found = append(found, f.candidate(check, "npm", "run", name))
		}
	}
	if check == Test && len(found) == 0 && manager == "bun" && f.has("bun.lock*") && !f.nodePackage().isWorkspace {
		return []Candidate{f.candidate(check, "bun", "test")}
	}
	// If the script watches or rewrites files, the tool that it calls may still be usable directly.
	direct := map[string][][]string{
		Test: {{"vitest", "run"}, {"jest"}, {"mocha"}, {"ng", "test", "--watch=false"}},
		Lint: {{"eslint", "."}, {"biome", "check"}, {"oxlint"}},
	}
	for _, argv := range direct[check] {
		program := nodeProgram(f, argv[0])
		if program != "" && slices.Contains(strings.Fields(scripts[check]), argv[0]) {
			found = append(found, f.candidate(check, append([]string{program}, argv[1:]...)...))
		}
	}
	return found
}

// nodeCovers reports whether the outer script also covers the inner package: outer is a workspace, or its script
// names inner.
func nodeCovers(outer, inner *folder, check string) bool {
	relative := strings.TrimPrefix(inner.dir, outer.dir+"/")
	return outer.nodePackage().isWorkspace || strings.Contains(outer.nodePackage().scripts[check], relative)
}

// nodeProgram returns the relative path to a program in node_modules, or "".
func nodeProgram(f *folder, name string) string {
	for up, at := range f.selfAndAncestors() {
		if at.canRun("node_modules/.bin/" + name) {
			return strings.Repeat("../", up) + "node_modules/.bin/" + name
		}
	}
	return ""
}

// usesPlugAndPlay reports whether Yarn keeps the packages where only it can find them.
func usesPlugAndPlay(f *folder) bool {
	return slices.ContainsFunc(f.selfAndAncestors(), func(at *folder) bool { return at.has(".pnp.*js") })
}

func hasNodeModules(f *folder) bool {
	return usesPlugAndPlay(f) || slices.ContainsFunc(f.selfAndAncestors(), func(at *folder) bool { return at.has("node_modules") })
}

// packagesMissing returns the obstacle for a folder whose packages are not installed.
func packagesMissing(f *folder) string {
	top := f
	for _, at := range f.selfAndAncestors() {
		if at.nodePackage().isWorkspace {
			top = at
		}
	}
	return fmt.Sprintf("there is no node_modules (run `%s install` in %s)", nodeManager(f), cmp.Or(top.dir, "the top folder"))
}

// inDependencyOrder puts each package after those of the workspace that it depends on, since it may need what they build.
// A folder still comes after those that hold it.
func inDependencyOrder(folders []*folder) []*folder {
	byName := map[string]*folder{}
	for _, f := range folders {
		byName[f.nodePackage().name] = f
	}
	var ordered []*folder
	seen := map[*folder]bool{}
	var visit func(f *folder)
	visit = func(f *folder) {
		if f == nil || seen[f] {
			return
		}
		seen[f] = true
		for _, outer := range folders {
			if outer.contains(f) {
				visit(outer)
			}
		}
		for _, name := range f.nodePackage().dependencies {
			if needed := byName[name]; needed != nil && !f.contains(needed) {
				visit(needed)
			}
		}
		ordered = append(ordered, f)
	}
	for _, f := range folders {
		visit(f)
	}
	return ordered
}
