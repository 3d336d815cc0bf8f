package shim

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/batchfile"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// Maven and Gradle write their own reports, so their shims only add arguments.

var (
	javaName = lazyregexp.New(`^[\pL_][\pL\pN_]*$`)
	// surefireClass matches the classes that Surefire runs unless it is told otherwise.
	surefireClass = lazyregexp.New(`^Test|(Tests?|TestCase)$`)
	surefireSetup = lazyregexp.New(`(?s)maven-surefire-plugin.*?</plugin>`)
	surefireRules = lazyregexp.New(`<(includes|excludes|test>|suiteXmlFiles)`)
)

// javaClass is the selected tests of one source file.
type javaClass struct {
	Name string `json:"name"`
	// Methods is empty if the whole class is wanted.
	Methods []string `json:"methods"`
	file    string
	// isKnown is true if the command has been seen to run all that is wanted.
	isKnown bool
}

// wantedJavaClasses reports false if some selected file cannot be named to the runner.
func wantedJavaClasses(settings *Settings) ([]javaClass, bool) {
	classes := []javaClass{}
	for _, file := range slices.Sorted(maps.Keys(settings.Selected)) {
		extension := path.Ext(file)
		if !slices.Contains([]string{".java", ".kt", ".groovy", ".scala"}, extension) {
			continue
		}
		want := settings.Selected[file]
		class := javaClass{Name: strings.TrimSuffix(path.Base(file), extension), Methods: want.allNames(), file: file}
		class.isKnown = !want.All && len(want.Names) == 0
		if !javaName().MatchString(class.Name) {
			return nil, false
		}
		// A report may give a test's display name, which is not that of any method.
		source, _ := os.ReadFile(settings.absolute(file)) // a file that is gone declares nothing
		isUndeclared := func(name string) bool {
			return !javaName().MatchString(name) || !strings.Contains(string(source), " "+name+"(")
		}
		if want.All || slices.ContainsFunc(class.Methods, isUndeclared) {
			class.Methods = nil
		}
		classes = append(classes, class)
	}
	return classes, true
}

// runMaven runs Maven so that it goes on after a failure, and narrows it to the selected tests.
func runMaven(settings *Settings, program string, args []string) int {
	settings.removeHooksFromEnv()
	has := func(prefixes ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(arg, prefix) })
		})
	}
	var added []string
	if !has("-fae", "-ff", "-fn", "--fail-") {
		added = append(added, "--fail-at-end")
	}
	if settings.Selecting && !has("-Dtest=", "test=", "-Dsurefire.includes", "-Dsurefire.excludes") {
		added = append(added, mavenSelection(settings)...)
	}
	return execProgram(program, append(added, args...))
}

// mavenSelection returns no arguments where -Dtest, which overrides the project's own rules, could add a test.
func mavenSelection(settings *Settings) []string {
	classes, ok := wantedJavaClasses(settings)
	if !ok {
		return nil
	}
	if len(classes) == 0 {
		return []string{"-DskipTests"}
	}
	var patterns []string
	for _, class := range classes {
		if !surefireClass().MatchString(class.Name) || !class.isKnown && hasSurefireRules(settings, class.file) {
			return nil
		}
		methods := ""
		if len(class.Methods) > 0 {
			// JUnit 4 puts a case's parameters after the method's name.
			methods = "#" + strings.Join(class.Methods, "+") + "+" + strings.Join(class.Methods, "[*]+") + "[*]"
		}
		patterns = append(patterns, class.Name+methods, class.Name+"$*"+methods)
	}
	filter := strings.Join(patterns, ",")
	// On Windows, Maven is a batch file, and the filter must leave room on a much shorter command line.
	if len(filter) > maxFilterBytes || runtime.GOOS == "windows" && len(filter) > batchfile.MaxLineLength/2 {
		return nil
	}
	return []string{"-Dtest=" + filter, "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"}
}

// hasSurefireRules reports whether a pom.xml above a file says which tests to run.
func hasSurefireRules(settings *Settings, file string) bool {
	for folder := path.Dir(file); ; folder = path.Dir(folder) {
		pom, _ := os.ReadFile(settings.absolute(path.Join(folder, "pom.xml"))) // most folders have none
		if slices.ContainsFunc(surefireSetup().FindAll(pom, -1), surefireRules().Match) {
			return true
		}
		if folder == path.Dir(folder) {
			return false
		}
	}
}

// runGradle runs Gradle with the init script, and so that it goes on after a failure.
func runGradle(settings *Settings, program string, args []string) int {
	settings.removeHooksFromEnv()
	added := []string{"--init-script", gradleScript(settings)}
	if !slices.Contains(args, "--continue") && !slices.Contains(args, "--no-continue") {
		added = append(added, "--continue")
	}
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "--fail-fast" })
	return execProgram(program, append(added, args...))
}

// gradleScript returns the path of the init script. The selection goes into the script's text, as
// Gradle's configuration cache would otherwise carry one run's filter over to the next.
func gradleScript(settings *Settings) string {
	whole := filepath.Join(settings.folder, "gradle", "init.gradle")
	classes, ok := wantedJavaClasses(settings)
	script, err := os.ReadFile(whole)
	if !settings.Selecting || !ok || err != nil {
		return whole
	}
	data, _ := json.Marshal(classes) // they hold only strings
	filled := "def selection = '" + base64.StdEncoding.EncodeToString(data) + "'"
	selected := filepath.Join(settings.folder, "gradle", "selected-"+strconv.Itoa(os.Getpid())+".gradle")
	err = os.WriteFile(selected, []byte(strings.Replace(string(script), "def selection = ''", filled, 1)), 0o600)
	if err != nil || len(data) > maxFilterBytes {
		return whole
	}
	return selected
}
