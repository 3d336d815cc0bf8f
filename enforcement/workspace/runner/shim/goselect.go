package shim

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// maxFilterBytes limits the names that are put on a command line; Windows allows 32 KiB in all.
const maxFilterBytes = 24 << 10

var (
	goTestFunction = lazyregexp.New(`(?m)^func\s+((?:Test|Example|Fuzz)[\pL\pN_]*)\s*\(`)
	goTestMethod   = lazyregexp.New(`(?m)^func\s*\([^)]*\)\s*Test`)
)

// selectGoTests narrows the command to the selected packages and tests. It reports false if none is left.
func selectGoTests(settings *Settings, program string, test *goTestArgs) bool {
	listed, err := goList(program, test.listCommand(append([]string{"-e", "-find", "-f", "{{.ImportPath}}\t{{.Dir}}"}, test.packages...)...))
	if err != nil || len(listed) == 0 {
		return true // "go test" will say what is wrong
	}
	wanted := wantedGoTests(settings)
	var packages, names []string
	for _, importPath := range slices.Sorted(maps.Keys(listed)) {
		if inPackage, ok := wanted[settings.relative(listed[importPath])]; ok {
			packages = append(packages, importPath)
			names = append(names, inPackage...)
		}
	}
	if len(packages) == 0 {
		// A later step may read the profile, so it must still be written.
		test.set("run", "^$")
		return test.value("coverprofile") != ""
	}
	if len(packages) < len(listed) {
		test.packages = packages
	}
	narrowGoRun(test, names)
	return true
}

// narrowGoRun sets -run to those of the names that the command's own -run allows.
func narrowGoRun(test *goTestArgs, names []string) {
	existing := test.value("run")
	allowed, err := regexp.Compile(existing)
	// A pattern with a slash also chooses subtests, and one after -args is out of reach. Both stay as they are.
	if err != nil || strings.Contains(existing, "/") || strings.Contains(strings.Join(test.rest, " "), "test.run") {
		return
	}
	var quoted []string
	for _, name := range names {
		if allowed.MatchString(name) {
			quoted = append(quoted, regexp.QuoteMeta(name))
		}
	}
	slices.Sort(quoted)
	pattern := "^(" + strings.Join(slices.Compact(quoted), "|") + ")$"
	if len(pattern) <= maxFilterBytes {
		test.set("run", pattern)
	}
}

// wantedGoTests maps the folder of each selected package to the names of its selected top-level tests.
func wantedGoTests(settings *Settings) map[string][]string {
	wanted := map[string][]string{}
	for selected, want := range settings.Selected {
		folder := selected
		if strings.HasSuffix(selected, ".go") && !isFolder(settings.absolute(selected)) {
			folder = path.Dir(selected)
		}
		inPackage := goTestsInFolder(settings.absolute(folder))
		if len(inPackage) == 0 {
			continue
		}
		names := want.allNames()
		if want.All {
			source, _ := os.ReadFile(settings.absolute(selected)) // a folder, or a file that is gone, declares nothing
			names = goTestsInSource(source)
			if goTestMethod().Match(source) {
				names = nil
			}
		}
		// A helper, or a method of a suite, may be reached from any test of the package.
		indirect := slices.ContainsFunc(want.Names, func(name string) bool { return !slices.Contains(inPackage, name) })
		if len(names) == 0 || indirect || slices.Contains(names, "TestMain") {
			names = inPackage
		} else if want.All {
			names = append(names, want.allNames()...)
		}
		wanted[folder] = append(wanted[folder], names...)
	}
	return wanted
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func goTestsInFolder(folder string) []string {
	entries, _ := os.ReadDir(folder) // a folder that is gone has no tests
	var names []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), "_test.go") {
			source, _ := os.ReadFile(filepath.Join(folder, entry.Name())) // "go test" reports a file that cannot be read
			names = append(names, goTestsInSource(source)...)
		}
	}
	return names
}

// goTestsInSource does not parse the source, so that it also finds the tests of a file that does not compile.
func goTestsInSource(source []byte) []string {
	var names []string
	for _, match := range goTestFunction().FindAllSubmatch(source, -1) {
		names = append(names, string(match[1]))
	}
	return names
}
