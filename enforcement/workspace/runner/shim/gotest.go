package shim

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/internal/batchfile"
)

// runGo runs "go test" with -json, logs its events, and prints them in the form that was asked for.
func runGo(settings *Settings, program string, args []string) int {
	test, isTest := parseGoTest(args, os.Getenv("GOFLAGS"))
	if !isTest {
		return execProgram(program, args)
	}
	// This also keeps the test cache working: its keys include the variables that a test reads.
	settings.removeHooksFromEnv()
	runsNoTests := slices.ContainsFunc([]string{"c", "n", "h", "help", "list", "fuzz"}, func(name string) bool {
		return test.value(name) != ""
	})
	if runsNoTests {
		return execProgram(program, args)
	}
	printer := newGoPrinter(&test, os.Stdout, os.Stderr)
	log := settings.openLog("go")
	if settings.Selecting {
		anyLeft := selectGoTests(settings, program, &test)
		if !anyLeft {
			log.close(0)
			return 0
		}
	}
	test.set("json", "true")
	if test.value("failfast") != "" {
		test.set("failfast", "false")
	}
	if settings.Uncached && test.value("count") == "" {
		test.set("count", "1")
	}
	count := test.value("count")
	parser := testresults.GoParser{
		Folder:  goFolders(settings, program, &test),
		Repeats: count != "" && count != "1" || strings.Contains(test.value("cpu"), ","),
		Emit:    log.emit,
	}
	stdout := func(line []byte) {
		var event testresults.GoEvent
		if json.Unmarshal(line, &event) != nil || event.Action == "" {
			parser.Text(string(line))
			writeText(os.Stdout, string(line))
			return
		}
		event = parser.Add(event)
		printer.add(event, line)
	}
	stderr := func(line []byte) {
		parser.Text(string(line))
		writeText(os.Stderr, string(line))
	}
	status := runWithLineHandlers(program, test.commandLine(), log, stdout, stderr)
	printer.close()
	log.close(status)
	return status
}

// goList runs "go list" with a template that prints a name, a tab and a folder.
func goList(program string, args []string) (map[string]string, error) {
	output, err := batchfile.Command(program, args...).Output()
	folders := map[string]string{}
	for line := range strings.Lines(string(output)) {
		name, folder, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "\t")
		folders[name] = folder
	}
	return folders, err
}

// goFolders returns a function that finds a package's folder from the module that holds it.
func goFolders(settings *Settings, program string, test *goTestArgs) func(string) string {
	modules := sync.OnceValue(func() map[string]string {
		// Without modules, tests are named by import path.
		folders, _ := goList(program, test.listCommand("-m", "-f", "{{.Path}}\t{{.Dir}}"))
		return folders
	})
	go modules() // while the tests are built
	return func(importPath string) string {
		if importPath == "command-line-arguments" && len(test.packages) > 0 {
			folder, _ := filepath.Abs(filepath.Dir(test.packages[0]))
			return settings.relative(folder)
		}
		module := importPath
		for modules()[module] == "" {
			end := strings.LastIndexByte(module, '/')
			if end < 0 {
				return ""
			}
			module = module[:end]
		}
		return settings.relative(filepath.Join(modules()[module], importPath[len(module):]))
	}
}
