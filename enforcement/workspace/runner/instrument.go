package runner

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/lockstep/lockstep/enforcement/workspace/runner/internal/shim"
	"github.com/lockstep/lockstep/internal/enforcement/workspace"
	"github.com/lockstep/lockstep/internal/place"
)

// instrument fills the run's folder, and changes the check so that the runners which it starts log their results there.
func instrument(check *workspace.Check, program, top, folder string, selection *Selection) error {
	settings := shim.Settings{Top: resolved(top), Direct: map[string]string{}}
	settings.Selected, settings.Selecting = selected(selection)
	err := os.Mkdir(filepath.Join(folder, shim.LogFolder), 0o700)
	if err != nil {
		return err
	}
	direct := shim.Name(program)
	searched := check.Getenv(top, "PATH")
	for _, name := range slices.Sorted(maps.Keys(shim.Groups)) {
		// A script that asks whether a program is installed must get the true answer.
		if name != direct && place.OnPath(name, searched, filepath.Join(top, check.Command.Dir)) == "" {
			continue
		}
		shims := filepath.Join(folder, shim.FolderPrefix+shim.Groups[name])
		link, err := linkShim(shims, name)
		if err != nil {
			return err
		}
		addition := shim.Addition{Variable: "PATH", Entry: shims, Separator: string(os.PathListSeparator)}
		if !slices.Contains(settings.Added, addition) {
			settings.Added = append(settings.Added, addition)
		}
		if name == direct {
			settings.Direct[name] = program
			check.Command.Argv = append([]string{link}, check.Command.Argv[1:]...)
		}
	}
	check.Overrides = map[string]string{}
	for _, addition := range settings.Added {
		check.Overrides[addition.Variable] = addition.AddTo(check.Getenv(top, addition.Variable))
	}
	data, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, shim.SettingsFile), data, 0o600)
}

// selected groups a selection by path. It reports false if every test has to run.
func selected(selection *Selection) (map[string]*shim.Wanted, bool) {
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
	err = os.MkdirAll(folder, 0o700)
	if err != nil {
		return "", err
	}
	link := filepath.Join(folder, name)
	if runtime.GOOS == "windows" {
		link += ".exe"
	}
	if os.Symlink(self, link) == nil {
		return link, nil
	}
	// On Windows, only some users may make symbolic links.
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
