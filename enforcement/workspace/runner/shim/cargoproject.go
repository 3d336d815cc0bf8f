package shim

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/internal/batchfile"
)

// cargoProject is what "cargo metadata" says about a workspace.
type cargoProject struct {
	Root           string         `json:"workspace_root"`
	Packages       []cargoPackage `json:"packages"`
	DefaultMembers []string       `json:"workspace_default_members"`
}

type cargoPackage struct {
	ID           string        `json:"id"`
	Name         string        `json:"name"`
	ManifestPath string        `json:"manifest_path"`
	Targets      []cargoTarget `json:"targets"`
}

type cargoTarget struct {
	Name             string   `json:"name"`
	Kind             []string `json:"kind"`
	Source           string   `json:"src_path"`
	Test             bool     `json:"test"`
	Doctest          bool     `json:"doctest"`
	RequiredFeatures []string `json:"required-features"`
}

// readCargoProject returns an empty project if Cargo cannot read it. "cargo test" will then say why.
func readCargoProject(program string, test *cargoArgs) cargoProject {
	args := slices.Concat(test.prefix[:len(test.prefix)-1], []string{"metadata", "--no-deps", "--offline", "--format-version=1"})
	for _, manifest := range test.values("--manifest-path") {
		args = append(args, "--manifest-path="+manifest)
	}
	var project cargoProject
	output, err := batchfile.Command(program, args...).Output()
	if err != nil || json.Unmarshal(output, &project) != nil {
		return cargoProject{}
	}
	return project
}

// kind is "lib", "bin", "test", "bench", "example" or "custom-build".
func (t cargoTarget) kind() string {
	if len(t.Kind) > 0 && slices.Contains([]string{"bin", "test", "bench", "example", "custom-build"}, t.Kind[0]) {
		return t.Kind[0]
	}
	return "lib"
}

func (p cargoProject) suite(settings *Settings, manifest string, target cargoTarget) testresults.CargoSuite {
	name := target.Name
	for _, pkg := range p.Packages {
		if pkg.ManifestPath == manifest {
			name = pkg.Name
		}
	}
	if target.kind() != "lib" {
		name += "/" + target.kind() + "/" + target.Name
	}
	root := settings.relative(target.Source)
	files := map[string]string{}
	return testresults.CargoSuite{Name: name, Path: root, File: func(test string) string {
		module := test[:max(strings.LastIndex(test, "::"), 0)]
		if files[module] == "" {
			files[module] = moduleFile(settings, root, module)
		}
		return files[module]
	}}
}

// moduleFile returns the file that holds a module of the crate whose root file is given.
func moduleFile(settings *Settings, root, module string) string {
	for folder := strings.ReplaceAll(module, "::", "/"); root != "" && folder != "" && folder != "."; folder = path.Dir(folder) {
		for _, suffix := range []string{".rs", "/mod.rs"} {
			file := path.Join(path.Dir(root), folder+suffix)
			_, err := os.Stat(settings.absolute(file))
			if err == nil {
				return file
			}
		}
	}
	return root
}

const docSuffix = "/doc"

func (p cargoProject) docSuite(settings *Settings, crate string) (testresults.CargoSuite, bool) {
	for _, pkg := range p.Packages {
		for _, target := range pkg.Targets {
			if target.kind() != "lib" || strings.ReplaceAll(target.Name, "-", "_") != strings.ReplaceAll(crate, "-", "_") {
				continue
			}
			file := func(printed string) string { return settings.relative(filepath.Join(p.Root, printed)) }
			return testresults.CargoSuite{Name: pkg.Name + docSuffix, Path: settings.relative(target.Source), Doc: true, File: file}, true
		}
	}
	return testresults.CargoSuite{}, false
}

// testedPackages lists the packages that the command tests. It reports false if that is not known.
func (p cargoProject) testedPackages(test *cargoArgs) ([]cargoPackage, bool) {
	named := test.values("-p", "--package")
	excluded := test.values("--exclude")
	for _, name := range slices.Concat(named, excluded) {
		if !slices.ContainsFunc(p.Packages, func(pkg cargoPackage) bool { return pkg.Name == name }) {
			return nil, false // a pattern, or a dependency
		}
	}
	tested := slices.DeleteFunc(slices.Clone(p.Packages), func(pkg cargoPackage) bool {
		switch {
		case test.has("--workspace", "--all"):
			return slices.Contains(excluded, pkg.Name)
		case len(named) > 0:
			return !slices.Contains(named, pkg.Name)
		}
		return !slices.Contains(p.DefaultMembers, pkg.ID)
	})
	return tested, len(tested) > 0
}
