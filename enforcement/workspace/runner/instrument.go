package runner

import (
	"embed"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lockstep/lockstep/enforcement/workspace/process"
	"github.com/lockstep/lockstep/enforcement/workspace/runner/shim"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// hooks holds the code that is loaded into the runners.
//
//go:embed hooks/gradle hooks/node hooks/python/*.py hooks/python/*.dist-info
var hooks embed.FS

// pytestFallback is the JUnit report of a pytest that did not load the plugin.
const pytestFallback = "pytest.xml"

// instrument fills the run's folder, and changes proc so that the runners which it starts log their
// results there.
func instrument(proc *process.Spec, program, top, folder string, selection *Selection) error {
	settings := shim.Settings{Top: resolveLinks(top), Added: hookVariables(folder), Direct: map[string]string{}}
	settings.Uncached = selection != nil
	settings.Selected, settings.Selecting = groupByPath(selection)
	err := writeHooks(folder)
	if err != nil {
		return err
	}
	err = addShims(proc, &settings, program, top, folder)
	if err != nil {
		return err
	}
	if strings.HasPrefix(shim.Name(program), "python") {
		proc.Command.Argv = slices.Concat(proc.Command.Argv[:1], shim.WithUnittestHook(proc.Command.Argv[1:]))
	}
	proc.Overrides = map[string]string{}
	for _, addition := range settings.Added {
		proc.Overrides[addition.Variable] = addition.AddTo(proc.Getenv(top, addition.Variable))
	}
	data, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, shim.SettingsFile), data, 0o600)
}

func writeHooks(folder string) error {
	files, err := fs.Sub(hooks, "hooks")
	if err != nil {
		return err
	}
	err = os.CopyFS(folder, files)
	if err != nil {
		return err
	}
	return os.Mkdir(filepath.Join(folder, shim.LogFolder), 0o700)
}

// hookVariables returns the additions to the environment that make Node and Python load the hooks.
func hookVariables(folder string) []shim.Addition {
	// Node and pytest split their variables by the same rules for double quotes.
	quoted := func(text string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
	}
	return []shim.Addition{
		{Variable: "NODE_OPTIONS", Entry: "--require " + quoted(filepath.Join(folder, "node", "preload.cjs")), Separator: " "},
		{Variable: "PYTHONPATH", Entry: filepath.Join(folder, "python"), Separator: string(os.PathListSeparator)},
		{Variable: "PYTEST_ADDOPTS", Entry: quoted("--junitxml=" + filepath.Join(folder, pytestFallback)), Separator: " "},
	}
}

// addShims puts a shim on the command's PATH for each program that it may start.
func addShims(proc *process.Spec, settings *shim.Settings, program, top, folder string) error {
	dir := filepath.Join(top, proc.Command.Dir)
	searched := proc.Getenv(top, "PATH")
	for _, name := range slices.Sorted(maps.Keys(shim.Groups)) {
		group := shim.Groups[name]
		onlyRestores := group == shim.Node || group == shim.Python || group == shim.PythonTools
		isDirect := name == shim.Name(program) && !onlyRestores
		switch {
		// A script that asks whether a program is installed must get the true answer.
		case !isDirect && fspath.LookPath(name, searched, dir) == "":
			continue
		case onlyRestores && runtime.GOOS == "windows":
			continue
		// Build tools such as CMake remember where they found Python, so it gets a shim only where that can help.
		case group == shim.Python && !scriptsMention(dir, proc.Command.Argv, needsPythonShim()):
			continue
		}
		shims := filepath.Join(folder, shim.FolderPrefix+group)
		link, err := linkShim(shims, name)
		if err != nil {
			return err
		}
		addition := shim.Addition{Variable: "PATH", Entry: shims, Separator: string(os.PathListSeparator)}
		if !slices.Contains(settings.Added, addition) {
			settings.Added = append(settings.Added, addition)
		}
		if isDirect {
			settings.Direct[name] = program
			proc.Command.Argv = append([]string{link}, proc.Command.Argv[1:]...)
		}
	}
	return nil
}

var needsPythonShim = lazyregexp.New(`PYTHONPATH|-m unittest`)

// scriptsMention reports whether a pattern is in the command, or in a script that it is likely to run.
func scriptsMention(dir string, argv []string, pattern *regexp.Regexp) bool {
	const maxScriptBytes = 1 << 20
	scripts, _ := doublestar.Glob(os.DirFS(dir), "{*akefile,*ustfile,package.json,*.sh,*.mk,script*/*}") // the pattern is valid
	for _, name := range slices.Concat(argv, scripts) {
		if pattern.MatchString(name) {
			return true
		}
		file := fspath.Abs(dir, name)
		info, err := os.Stat(file)
		if err != nil || !filekind.IsFile(info) || info.Size() > maxScriptBytes {
			continue
		}
		text, err := os.ReadFile(file)
		if err == nil && pattern.Match(text) {
			return true
		}
	}
	return false
}

// groupByPath groups a selection by path. It reports false if every test has to run.
func groupByPath(selection *Selection) (map[string]*shim.Wanted, bool) {
	byPath := map[string]*shim.Wanted{}
	if selection == nil {
		return byPath, false
	}
	at := func(file string) *shim.Wanted {
		file = path.Clean(filepath.ToSlash(file))
		if byPath[file] == nil {
			byPath[file] = &shim.Wanted{Names: []string{}, Tests: []shim.WantedTest{}}
		}
		return byPath[file]
	}
	for _, test := range selection.Tests {
		if test.Path == "" {
			return map[string]*shim.Wanted{}, false // nothing says where this test is
		}
		wanted := at(test.Path)
		if test.Name == "" {
			wanted.All = true
		} else {
			wanted.Tests = append(wanted.Tests, shim.WantedTest{ID: test.ID, Suite: test.Suite, Name: test.Name})
		}
	}
	for _, file := range selection.Files {
		wanted := at(file.Path)
		wanted.All = wanted.All || len(file.Names) == 0
		wanted.Names = append(wanted.Names, file.Names...)
	}
	return byPath, true
}

// linkShim puts this executable in a folder under a program's name.
func linkShim(folder, name string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if runtime.GOOS == "linux" {
		_, err = os.Stat(self)
		if err != nil {
			// The file was removed after this process started, as by an upgrade.
			self = "/proc/" + strconv.Itoa(os.Getpid()) + "/exe"
		}
	}
	err = os.MkdirAll(folder, 0o700)
	if err != nil {
		return "", err
	}
	link := filepath.Join(folder, name)
	if runtime.GOOS == "windows" {
		link += ".exe"
	}
	err = os.Symlink(self, link)
	if err == nil {
		_, err = os.Lstat(link)
	}
	if err == nil {
		return link, nil
	}
	// On Windows, only some users may make symbolic links. Wine reports success and makes none.
	return link, copyExecutable(self, link)
}

func copyExecutable(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err != nil {
		target.Close()
		return err
	}
	return target.Close()
}
