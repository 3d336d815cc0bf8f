package shim

import (
	"bytes"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

var cargoTargetFlags = strings.Fields(`--lib --bin --bins --example --examples --test --tests --bench --benches --all-targets --doc`)

// cargoSelection is what a selection needs of one "cargo test".
type cargoSelection struct {
	// targets holds the flags that name the test binaries.
	targets map[string]bool
	docs    bool
	// exact holds whole names, and parts holds parts of names.
	exact, parts []string
	// unfiltered is true if some binary is wanted whole.
	unfiltered bool
}

// selectCargoTests narrows the command to the selected binaries and tests. It reports false if none is left.
func selectCargoTests(settings *Settings, project cargoProject, test *cargoArgs) bool {
	packages, known := project.testedPackages(test)
	if !known {
		return true
	}
	choice := cargoSelection{targets: map[string]bool{}}
	for _, pkg := range packages {
		for file, want := range settings.Selected {
			if strings.HasSuffix(file, ".rs") || slices.ContainsFunc(want.Tests, isDocTest) {
				choice.addFile(settings, project, pkg, file, want)
			}
		}
	}
	if len(choice.targets) == 0 && !choice.docs {
		return false
	}
	choice.applyTargets(test)
	choice.applyFilters(test)
	return true
}

func isDocTest(test WantedTest) bool { return strings.HasSuffix(test.Suite, docSuffix) }

func (c *cargoSelection) addFile(settings *Settings, project cargoProject, pkg cargoPackage, file string, want *Wanted) {
	for _, target := range pkg.Targets {
		suite := project.suite(settings, pkg.ManifestPath, target)
		for _, test := range want.Tests {
			switch test.Suite {
			case suite.Name:
				c.addTarget(target)
				c.exact = append(c.exact, strings.TrimPrefix(test.ID, suite.Name+"::"))
			case pkg.Name + docSuffix:
				c.docs = true
				// rustdoc splits its filters at spaces.
				word, _, _ := strings.Cut(test.Name, " ")
				c.parts = append(c.parts, word)
			}
		}
		if !want.All && len(want.Names) == 0 || !mayContain(settings, pkg, target, file) {
			continue
		}
		c.addTarget(target)
		c.parts = append(c.parts, want.Names...)
		if want.All {
			source, _ := os.ReadFile(settings.absolute(file)) // a file that is gone has no doc tests
			c.docs = c.docs || target.Doctest && bytes.Contains(source, []byte("```"))
			c.unfiltered = true
		}
	}
}

// mayContain reports whether a file is a target's root, or may be one of its modules.
func mayContain(settings *Settings, pkg cargoPackage, target cargoTarget, file string) bool {
	root := settings.relative(target.Source)
	isAnotherRoot := slices.ContainsFunc(pkg.Targets, func(other cargoTarget) bool { return settings.relative(other.Source) == file })
	isBeside := path.Dir(root) == "." || strings.HasPrefix(file, path.Dir(root)+"/")
	return file == root || isBeside && !isAnotherRoot && target.kind() != "custom-build"
}

func (c *cargoSelection) addTarget(target cargoTarget) {
	switch {
	// Naming such a target would run it even if the command would not, or fail because its features are off.
	case !target.Test || len(target.RequiredFeatures) > 0:
		c.targets["--tests"] = true
	case target.kind() == "lib":
		c.targets["--lib"] = true
	default:
		c.targets["--"+target.kind()+"="+target.Name] = true
	}
}

// applyTargets narrows the command to the selected test binaries.
func (c *cargoSelection) applyTargets(test *cargoArgs) {
	isBroad := test.has("--all-targets", "--tests") && !c.targets["--tests"] && len(c.targets) > 0
	switch {
	case isBroad:
		test.remove(cargoTargetFlags...)
	case test.has(cargoTargetFlags...), c.docs && len(c.targets) > 0: // --doc goes with no other target
		return
	case c.docs:
		test.flags = append(test.flags, []string{"--doc"})
	}
	for _, flag := range slices.Sorted(maps.Keys(c.targets)) {
		test.flags = append(test.flags, []string{flag})
	}
}

// applyFilters narrows the command to the selected test names, where that cannot add a test.
func (c *cargoSelection) applyFilters(test *cargoArgs) {
	filters := slices.Concat(c.exact, c.parts)
	looksLikeFlag := slices.ContainsFunc(filters, func(filter string) bool { return strings.HasPrefix(filter, "-") })
	// A test runs if it matches any filter, so one more beside the command's own could add tests.
	if c.unfiltered || looksLikeFlag || test.hasFilter() || len(strings.Join(filters, " ")) > maxFilterBytes {
		return
	}
	// --exact would change the meaning of the command's own --skip.
	skips := slices.ContainsFunc(test.harness, func(arg string) bool { return strings.HasPrefix(arg, "--skip") })
	if len(c.parts) == 0 && !skips {
		test.harness = append(test.harness, "--exact")
	}
	slices.Sort(filters)
	test.harness = append(test.harness, slices.Compact(filters)...)
}
