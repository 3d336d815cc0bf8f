package shim

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// The entries of a run's folder.
const (
	// SettingsFile holds the run's Settings.
	SettingsFile = "settings.json"
	// LogFolder holds a log of events for each invocation of a runner.
	LogFolder = "logs"
	// FolderPrefix starts the name of each folder of shims.
	FolderPrefix = "lockstep-shims-"
)

// Settings is what the shims and the hooks of one run need to know.
type Settings struct {
	// Top is the workspace's root, with symbolic links resolved.
	Top string `json:"top"`
	// Added lists the text that the run added to variables. A runner takes it out of its tests'
	// environment, so that a runner which a test starts is left alone.
	Added []Addition `json:"added"`
	// Direct maps a shim's name to the program that the command itself named.
	Direct map[string]string `json:"direct,omitempty"`
	// Uncached is true if no result may come from a cache.
	Uncached bool `json:"uncached"`
	// Selecting is true if only the Selected tests need to run.
	Selecting bool `json:"selecting"`
	// Selected is keyed by the path of a file, or of a Go package's folder, from Top.
	Selected map[string]*Wanted `json:"selected"`

	folder string
}

// Addition is one entry of a variable that holds a list.
type Addition struct {
	Variable  string `json:"variable"`
	Entry     string `json:"entry"`
	Separator string `json:"separator"`
}

// Wanted is the selected tests of one file or package.
type Wanted struct {
	All bool `json:"all"`
	// Names are declared names, each with all its cases.
	Names []string `json:"names"`
	// Tests are from an earlier report.
	Tests []WantedTest `json:"tests"`
}

// WantedTest is a test from an earlier report.
type WantedTest struct {
	ID    string `json:"id"`
	Suite string `json:"suite"`
	Name  string `json:"name"`
}

// AddTo returns the variable's value with the entry in it.
func (a Addition) AddTo(value string) string {
	switch {
	case strings.Contains(value, a.Entry):
		return value
	case value == "":
		return a.Entry
	}
	// Yarn's own preload must stay first, or it would replace the function that the hook wraps.
	if a.Variable == "NODE_OPTIONS" {
		return value + a.Separator + a.Entry
	}
	return a.Entry + a.Separator + value
}

func (a Addition) removeFromEnvironment() {
	value := os.Getenv(a.Variable)
	if value == a.Entry {
		os.Unsetenv(a.Variable)
	} else if strings.Contains(value, a.Entry) {
		value = strings.ReplaceAll(value, a.Entry+a.Separator, "")
		os.Setenv(a.Variable, strings.ReplaceAll(value, a.Separator+a.Entry, ""))
	}
}

// findSettings returns the settings of the run whose shim of a program is on the PATH, or nil if there is none.
func findSettings(group string) *Settings {
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.Base(folder) != FolderPrefix+group {
			continue
		}
		settings := &Settings{folder: filepath.Dir(folder)}
		data, err := os.ReadFile(filepath.Join(settings.folder, SettingsFile))
		if err == nil && json.Unmarshal(data, settings) == nil {
			return settings
		}
	}
	return nil
}

// removeHooksFromEnv gives this process's children the environment that they would have had without
// Lockstep.
func (s *Settings) removeHooksFromEnv() {
	for _, addition := range s.Added {
		addition.removeFromEnvironment()
	}
}

// restoreVariables puts the run's hooks back into the variables that load them.
func (s *Settings) restoreVariables() {
	for _, addition := range s.Added {
		if addition.Variable != "PATH" {
			os.Setenv(addition.Variable, addition.AddTo(os.Getenv(addition.Variable)))
		}
	}
}

// relative returns a path from the workspace's root, or "" for one outside it.
func (s *Settings) relative(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	relative, err := filepath.Rel(s.Top, path)
	if err != nil || !filepath.IsLocal(relative) {
		return ""
	}
	return filepath.ToSlash(relative)
}

func (s *Settings) absolute(path string) string {
	return filepath.Join(s.Top, filepath.FromSlash(path))
}

// allNames lists the declared names of the wanted tests.
func (w *Wanted) allNames() []string {
	names := append([]string(nil), w.Names...)
	for _, test := range w.Tests {
		names = append(names, test.Name)
	}
	return names
}
