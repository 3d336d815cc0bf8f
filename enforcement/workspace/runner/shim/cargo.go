package shim

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/testresults"
)

// runCargo runs "cargo test" and logs the results that it prints.
func runCargo(settings *Settings, program string, args []string) int {
	test, subcommand := parseCargo(args)
	if slices.Contains([]string{"test", "t", "build", "b", "check", "c", "clippy", "doc", "nextest"}, subcommand) {
		// A build script that watches the PATH would otherwise be run again each time.
		settings.removeHooksFromEnv()
	}
	if subcommand != "test" && subcommand != "t" || test.has("--no-run", "--help", "-h") || slices.Contains(test.harness, "--list") {
		return execProgram(program, args)
	}
	log := settings.openLog("cargo")
	project := readCargoProject(program, &test)
	if settings.Selecting {
		anyLeft := selectCargoTests(settings, project, &test)
		if !anyLeft {
			log.close(0)
			return 0
		}
	}
	reader := cargoReader{settings: settings, project: project, log: log, executables: map[string]cargoMessage{}, errors: map[string]string{}}
	reader.showJSON = strings.HasPrefix(strings.Join(test.values("--message-format"), ""), "json")
	// Cargo's messages say which crate each binary tests. Quiet output names neither binaries nor tests.
	test.remove("--message-format", "--no-fail-fast", "-q", "--quiet")
	test.flags = append(test.flags, []string{"--message-format", "json"}, []string{"--no-fail-fast"})
	test.harness = slices.DeleteFunc(test.harness, func(arg string) bool { return arg == "-q" || arg == "--quiet" || arg == "--format=terse" })
	if i := slices.Index(test.harness, "--format"); i >= 0 && slices.Index(test.harness, "terse") == i+1 {
		test.harness = slices.Delete(test.harness, i, i+2)
	}
	status := runWithLineHandlers(program, test.commandLine(), log, reader.line, nil)
	reader.closeSuite(false)
	log.close(status)
	return status
}

// cargoMessage is one line of Cargo's JSON output.
type cargoMessage struct {
	Reason       string      `json:"reason"`
	ManifestPath string      `json:"manifest_path"`
	Target       cargoTarget `json:"target"`
	Executable   string      `json:"executable"`
	Message      struct{ Level, Rendered string }
}

// cargoReader follows the output of "cargo test" from the build through each suite.
type cargoReader struct {
	settings *Settings
	project  cargoProject
	log      *eventLog
	showJSON bool
	built    bool
	// executables is keyed by file name, and errors by suite.
	executables map[string]cargoMessage
	errors      map[string]string
	shown       []string
	suite       *testresults.CargoParser
}

func (r *cargoReader) line(raw []byte) {
	var message cargoMessage
	if !r.built && raw[0] == '{' && json.Unmarshal(raw, &message) == nil && message.Reason != "" {
		if r.showJSON {
			writeText(os.Stdout, string(raw))
		}
		r.message(message)
		return
	}
	line := strings.TrimRight(testresults.StripControlCodes(string(raw)), "\n")
	output := os.Stderr
	if suite, ok := r.announcedSuite(line); ok {
		r.closeSuite(false)
		r.suite = testresults.NewCargoParser(suite, r.log.emit)
	} else if strings.HasPrefix(line, "error: test failed, to rerun") || strings.HasPrefix(line, "error: doctest failed, to rerun") {
		r.closeSuite(true)
	} else if r.suite != nil {
		r.suite.Add(line)
		output = os.Stdout
	}
	writeText(output, string(raw))
}

func (r *cargoReader) message(message cargoMessage) {
	switch message.Reason {
	case "build-finished":
		r.built = true
	case "compiler-artifact":
		if message.Executable != "" {
			r.executables[filepath.Base(message.Executable)] = message
		}
	case "compiler-message":
		// A crate is built both with and without its tests, and Cargo prints each diagnostic once.
		rendered := message.Message.Rendered
		if slices.Contains(r.shown, rendered) {
			return
		}
		r.shown = append(r.shown, rendered)
		if !r.showJSON {
			writeText(os.Stderr, rendered)
		}
		if message.Message.Level == "error" {
			suite := r.project.suite(r.settings, message.ManifestPath, message.Target)
			r.errors[suite.Name] += rendered
			r.log.emit(testresults.Event{Kind: testresults.Finish, Key: suite.Name, Test: testresults.Test{
				ID: suite.Name, Suite: suite.Name, Path: suite.Path, Status: testresults.NotBuilt, Message: r.errors[suite.Name],
			}})
		}
	}
}

// announcedSuite reads the line that Cargo prints before it starts a suite.
func (r *cargoReader) announcedSuite(line string) (testresults.CargoSuite, bool) {
	if crate, ok := strings.CutPrefix(line, "   Doc-tests "); ok {
		return r.project.docSuite(r.settings, crate)
	}
	if command, ok := strings.CutPrefix(line, "     Running "); ok {
		for _, word := range strings.Fields(command) {
			artifact, known := r.executables[path.Base(filepath.ToSlash(strings.Trim(word, "()`'")))]
			if known {
				return r.project.suite(r.settings, artifact.ManifestPath, artifact.Target), true
			}
		}
	}
	return testresults.CargoSuite{}, false
}

func (r *cargoReader) closeSuite(failed bool) {
	if r.suite != nil {
		r.suite.Close(failed)
		r.suite = nil
	}
}
