package runner

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// javaModule is a folder that Maven or Gradle builds.
type javaModule struct {
	dir, runner string
	before      fileStates
}

var javaReports = map[string]string{
	"maven":  "target/{surefire,failsafe}-reports/TEST-*.xml",
	"gradle": "build/test-results/*/TEST-*.xml",
}

// moduleSearchDepth is how far below the command's folder, or below another module, a module is looked for.
const moduleSearchDepth = 2

// findJavaModules lists the modules under a folder, with the reports that they already hold.
// In a Gradle build, a subproject needs no build file of its own.
func findJavaModules(dir string, depth int, inGradle bool) []javaModule {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read has no reports to read either
	has := func(names ...string) bool {
		return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return slices.Contains(names, entry.Name()) })
	}
	var modules []javaModule
	if has("pom.xml") {
		modules = append(modules, javaModule{dir: dir, runner: "maven", before: findFiles(dir, javaReports["maven"])})
	}
	if has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts") || inGradle && has("src") {
		inGradle = true
		modules = append(modules, javaModule{dir: dir, runner: "gradle", before: findFiles(dir, javaReports["gradle"])})
	}
	if len(modules) > 0 {
		depth = moduleSearchDepth + 1
	}
	for _, entry := range entries {
		name := entry.Name()
		isOther := strings.HasPrefix(name, ".") || slices.Contains([]string{"src", "target", "build", "node_modules", "testdata", "vendor"}, name)
		if depth > 0 && entry.IsDir() && !isOther {
			modules = append(modules, findJavaModules(filepath.Join(dir, name), depth-1, inGradle)...)
		}
	}
	return modules
}

// readJava reads the reports that Maven and Gradle wrote during the run, and the failures that they only printed.
func (r *run) readJava(modules []javaModule, output string) testresults.Report {
	var reports []testresults.Report
	for _, module := range modules {
		after := findFiles(module.dir, javaReports[module.runner])
		written := after.writtenSince(module.before)
		for _, file := range slices.Sorted(maps.Keys(after)) {
			if slices.Contains(written, file) || module.runner == "gradle" && r.isUpToDate(module, file, output) {
				reports = append(reports, r.readJavaReport(module, file))
			}
		}
	}
	if len(modules) > 0 {
		reports = append(reports, javaCompileErrors(output), r.mavenCrashes(modules, output))
	}
	return testresults.Merge(reports...)
}

// isUpToDate reports whether Gradle said that a report from an earlier run still holds for the current inputs.
func (r *run) isUpToDate(module javaModule, file, output string) bool {
	task := ":" + filepath.Base(filepath.Dir(file)) + " UP-TO-DATE\n"
	_, err := os.Stat(filepath.Join(module.dir, "settings.gradle"))
	_, kotlinErr := os.Stat(filepath.Join(module.dir, "settings.gradle.kts"))
	if module.dir == r.dir || err == nil || kotlinErr == nil {
		return strings.Contains(output, "> Task "+task)
	}
	return strings.Contains(output, ":"+filepath.Base(module.dir)+task)
}

func (r *run) readJavaReport(module javaModule, file string) testresults.Report {
	report := readResultFile(file, r.roots)
	report.Runners = []string{module.runner}
	// The file is named after the class even where the tests in it go by a display name.
	source := r.javaSource(module, strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), "TEST-"), ".xml"))
	for i := range report.Tests {
		test := &report.Tests[i]
		test.ID = r.javaID(module, test.ID)
		test.Path = source
		test.Runner = module.runner
	}
	return report
}

func (r *run) javaID(module javaModule, name string) string {
	if folder := r.relative(module.dir); folder != "." {
		return folder + "/" + name
	}
	return name
}

// javaSource returns the file that declares a class, or "" if it is not in a usual place.
func (r *run) javaSource(module javaModule, class string) string {
	outer, _, _ := strings.Cut(class, "$")
	files := findFiles(module.dir, path.Join("src/*/{java,kotlin,groovy,scala}", strings.ReplaceAll(outer, ".", "/")+".{java,kt,groovy,scala}"))
	if len(files) == 0 {
		return ""
	}
	return r.relative(slices.Max(slices.Collect(maps.Keys(files)))) // src/test sorts after src/main
}

var (
	mavenCompileFailure  = lazyregexp.New(`(?m)^\[ERROR\] (?:COMPILATION ERROR|Failed to execute goal .*Compilation failure)`)
	gradleCompileFailure = lazyregexp.New(`Execution failed for task '[^']*:compile\w*'`)
	javaError            = lazyregexp.New(`^(?:\[ERROR\] |e: |.*: error: )`)
	mavenCrashedTests    = lazyregexp.New(`(?m)^\[ERROR\] Crashed tests:\n((?:\[ERROR\] [\w.$]+\n)+)`)
)

// javaCompileErrors returns an entry for each source file that did not compile.
func javaCompileErrors(output string) testresults.Report {
	runner := "gradle"
	if mavenCompileFailure().MatchString(output) {
		runner = "maven"
	} else if !gradleCompileFailure().MatchString(output) {
		return testresults.Report{}
	}
	messages := map[string][]string{}
	for _, diagnostic := range testresults.Diagnostics(output) {
		// Maven prints each error twice.
		if javaError().MatchString(diagnostic.Text) && diagnostic.Line > 0 && !slices.Contains(messages[diagnostic.Path], diagnostic.Text) {
			messages[diagnostic.Path] = append(messages[diagnostic.Path], diagnostic.Text)
		}
	}
	const maxErrorsPerFile = 10
	report := testresults.Report{Runners: []string{runner}}
	for file, lines := range messages {
		message := strings.Join(lines[:min(len(lines), maxErrorsPerFile)], "\n")
		report.Tests = append(report.Tests, testresults.Test{ID: file, Suite: file, Path: file, Runner: runner, Status: testresults.NotBuilt, Message: message})
	}
	return report
}

// mavenCrashes returns an entry for each class that was running when its JVM ended. Surefire writes no report for it.
func (r *run) mavenCrashes(modules []javaModule, output string) testresults.Report {
	var report testresults.Report
	for _, match := range mavenCrashedTests().FindAllStringSubmatch(output, -1) {
		for _, class := range strings.Fields(strings.ReplaceAll(match[1], "[ERROR]", "")) {
			test := testresults.Test{ID: class, Suite: class, Runner: "maven", Status: testresults.Failed, Message: "a test crashed the JVM or called System.exit"}
			for _, module := range modules {
				if source := r.javaSource(module, class); source != "" {
					test.ID = r.javaID(module, class)
					test.Path = source
				}
			}
			report.Runners = []string{"maven"}
			report.Tests = append(report.Tests, test)
		}
	}
	return report
}
