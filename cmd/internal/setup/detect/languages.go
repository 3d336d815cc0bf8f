package detect

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

func goCandidates(f *folder, check string) []Candidate {
	packages := goPackages(f)
	switch {
	case packages == nil:
		return nil
	case check == Test:
		return []Candidate{f.candidate(check, append([]string{"go", "test"}, packages...)...)}
	case check == Build:
		build := []string{"go", "build"}
		if isSingleMainPackage(f) { // its binary would change the tree that is being checked
			build = append(build, "-o", os.DevNull)
		}
		return []Candidate{f.candidate(check, append(build, packages...)...)}
	}
	var found []Candidate
	if slices.ContainsFunc(f.selfAndAncestors(), func(at *folder) bool { return at.has(".golangci.*") }) {
		linter := f.candidate(check, append([]string{"golangci-lint", "run"}, packages...)...)
		if matches(`(?m)^\s+fix:\s*true`, f.text(".golangci.y*ml")) {
			linter.Obstacle = "its config has it rewrite files"
		}
		found = append(found, linter)
	}
	return append(found, f.candidate(check, append([]string{"go", "vet"}, packages...)...))
}

func goPackages(f *folder) (packages []string) {
	if f.has("go.mod") {
		return []string{"./..."}
	}
	for _, use := range regexp.MustCompile(`(?m)^\s*(?:use\s+)?(\./[^\s"]+)`).FindAllStringSubmatch(f.read("go.work"), -1) {
		packages = append(packages, "./"+path.Join(use[1], "..."))
	}
	return packages
}

// goCovers reports whether an inner module needs no command of its own. A module without tests often only pins
// tools.
func goCovers(outer, inner *folder, _ string) bool {
	return !outer.has("go.mod") || !inner.has("*_test.go", "*/*_test.go", "*/*/*_test.go")
}

// isSingleMainPackage reports whether the module's only package is a program, for which `go build` writes a
// binary.
func isSingleMainPackage(f *folder) bool {
	var files []string // One file of each package.
	_ = fs.WalkDir(os.DirFS(f.file("")), ".", func(name string, d fs.DirEntry, err error) error {
		base := path.Base(name)
		switch {
		case err != nil || len(files) > 1:
			return fs.SkipAll
		case d.IsDir() && name != "." && (base[0] == '.' || base[0] == '_' || slices.Contains([]string{"testdata", "vendor", "node_modules"}, base)):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && (files == nil || path.Dir(files[0]) != path.Dir(name)):
			files = append(files, name)
		}
		return nil
	})
	return len(files) == 1 && matches(`(?m)^package main\b`, f.read(files[0]))
}

func rustCandidates(f *folder, check string) []Candidate {
	if !f.has("Cargo.toml") {
		return nil
	}
	argv := []string{"cargo", check}
	if check == Lint {
		argv[1] = "clippy"
	}
	if strings.Contains(f.read("Cargo.toml"), "[workspace") {
		argv = append(argv, "--workspace")
	}
	return []Candidate{f.candidate(check, argv...)}
}

func gradleManifests() []string {
	return []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}
}

// jvmCandidates offers no lint command, since neither Maven nor Gradle has a standard one.
func jvmCandidates(f *folder, check string) (found []Candidate) {
	if check == Lint {
		return nil
	}
	if f.has("pom.xml") {
		goal := map[string]string{Test: "test", Build: "compile"}[check]
		found = append(found, wrapperCandidates(f, check, "mvnw", "mvnw.cmd", "mvn", "-B", goal)...)
	}
	if f.has(gradleManifests()...) {
		// A check kills every process that it leaves behind, so starting a daemon would be wasted work.
		task := map[string]string{Test: "test", Build: "assemble"}[check]
		found = append(found, wrapperCandidates(f, check, "gradlew", "gradlew.bat", "gradle", "--no-daemon", task)...)
	}
	return found
}

// wrapperCandidates offers the project's wrapper script, which pins the tool's version, and then the installed
// tool.
func wrapperCandidates(f *folder, check, script, windowsScript, tool string, args ...string) []Candidate {
	systemTool := f.candidate(check, append([]string{tool}, args...)...)
	// Windows finds the batch file under the script's name too, and that name works in a config that all systems share.
	if runtime.GOOS == "windows" && !f.has(script) {
		script = windowsScript
	}
	if !f.has(script) {
		return []Candidate{systemTool}
	}
	wrapper := systemTool
	wrapper.Argv = append([]string{"./" + script}, args...)
	wrapper.Obstacle = ""
	if !f.canRun(script) {
		wrapper.Argv = append([]string{"sh"}, wrapper.Argv...)
	}
	if !f.tree.isInstalled("java") && os.Getenv("JAVA_HOME") == "" {
		wrapper.Obstacle = notInstalled("java")
	}
	// This matches the output of a wrapper that cannot download its tool.
	wrapper.unusable = regexp.MustCompile(`(?m)^(Exception in thread "main" java\.(net|io)\.|(wget|curl): |Error: .*\.wrapper\.).*`)
	return []Candidate{wrapper, systemTool}
}

func pythonManifests() []string {
	return []string{"pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", "requirements*.txt"}
}

// pythonCandidates offers no build command, since that would leave files in the tree that is being checked.
func pythonCandidates(f *folder, check string) (found []Candidate) {
	declared := f.text(pythonManifests()...)
	tests := f.glob("test_*.py", "test*/test_*.py", "test*/*/test_*.py", "test*/*_test.py")
	needsPytest := strings.Contains(declared, "pytest") || f.has("pytest.ini", "conftest.py", "test*/conftest.py")
	switch {
	case check == Test && (needsPytest || len(tests) > 0):
		found = pythonTool(f, check, "pytest")
		if !needsPytest && strings.Contains(f.read(tests[0]), "unittest") {
			found = append(found, unittestCandidate(f, tests[0]))
		}
		for i := range found {
			// Without this, a run leaves __pycache__ in a tree that does not ignore it.
			found[i].Env = map[string]string{"PYTHONDONTWRITEBYTECODE": "1"}
		}
	case check == Lint && (f.has("ruff.toml", ".ruff.toml") || matches(`\bruff\b`, declared)):
		args := []string{"check", "."}
		if matches(`(?m)^fix\s*=\s*true`, declared+"\n"+f.text("ruff.toml", ".ruff.toml")) {
			args = []string{"check", "--no-fix", "."}
		}
		found = pythonTool(f, check, "ruff", args...)
	case check == Lint && (f.has(".flake8") || strings.Contains(declared, "[flake8]")):
		found = pythonTool(f, check, "flake8")
	}
	return found
}

// pythonTool lists the ways to start a tool, from the one that the project manages to the system's.
func pythonTool(f *folder, check, tool string, args ...string) (found []Candidate) {
	add := func(start ...string) { found = append(found, f.candidate(check, append(start, args...)...)) }
	for _, manager := range []string{"uv", "poetry"} {
		if slices.ContainsFunc(f.selfAndAncestors(), func(at *folder) bool {
			return at.has(manager+".lock") || strings.Contains(at.read("pyproject.toml"), "[tool."+manager)
		}) {
			add(manager, "run", tool)
		}
	}
	programs := [][2]string{{tool, systemPython(f)}}
	if bin := virtualenv(f); bin != "" {
		programs = slices.Insert(programs, 0, [2]string{bin + tool, bin + "python"})
	}
	for _, pair := range programs {
		add(pair[0])
		// Only python -m finds the modules of a project that is not installed.
		found[len(found)-1].unusable = regexp.MustCompile(`(?m)^E\s+ModuleNotFoundError: .*`)
		add(pair[1], "-m", tool)
	}
	return found
}

func systemPython(f *folder) string {
	if !f.tree.isInstalled("python3") && f.tree.isInstalled("python") {
		return "python"
	}
	return "python3"
}

// virtualenv returns the relative path, ending in a slash, to the programs of the nearest virtual environment, or
// "".
func virtualenv(f *folder) string {
	for up, at := range f.selfAndAncestors() {
		bins := at.glob(".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts")
		if len(bins) > 0 {
			return strings.Repeat("../", up) + bins[0] + "/"
		}
	}
	return ""
}

func unittestCandidate(f *folder, testFile string) Candidate {
	argv := []string{systemPython(f), "-m", "unittest", "discover"}
	if bin := virtualenv(f); bin != "" {
		argv[0] = bin + "python"
	}
	// Discovery enters only the folders that are packages.
	if top, _, nested := strings.Cut(testFile, "/"); nested && !f.has(top+"/__init__.py") {
		argv = append(argv, "-s", top)
	}
	return f.candidate(Test, argv...)
}
