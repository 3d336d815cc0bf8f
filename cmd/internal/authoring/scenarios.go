package authoring

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// testRun is the outcome of `lockstep test`.
type testRun struct {
	Passed bool               `json:"passed"`
	Files  []*scenario.Report `json:"files"`
	// Errors says why some files could not run. The other files still run.
	Errors []string `json:"errors,omitempty"`
}

func (c *Commands) testCommand() *cobra.Command {
	var flags SearchFlags
	return flags.AddTo(&cobra.Command{Use: "test FILE…", Short: "Run scenarios on a virtual clock, with element coverage", Args: usage.Args(1, usage.Unlimited),
		Long: "Run scenarios on a virtual clock, and say which elements none of them reached.\n" +
			"FILE is a scenario file, a model with NAME" + scenario.Suffix + " beside it, its id, or a folder to search.\n" +
			"Exit 0: all passed. 1: a scenario failed. 2: a file could not run.",
		RunE: func(_ *cobra.Command, paths []string) error {
			run := c.runScenarios(paths, flags)
			if c.Term.JSON || len(run.Files) > 0 {
				if err := c.Term.Print(run, run.text()); err != nil {
					return err
				}
			}
			if len(run.Errors) > 0 {
				return errors.New(strings.Join(run.Errors, "\nlockstep: "))
			}
			if !run.Passed {
				return terminal.ErrAnswerNo
			}
			return nil
		}})
}

// runScenarios runs, once each, the scenario files that the arguments lead to. An argument that is not a path is
// taken as a workflow's id.
func (c *Commands) runScenarios(paths []string, flags SearchFlags) testRun {
	run := testRun{Passed: true, Files: []*scenario.Report{}}
	var files []string
	for _, path := range paths {
		found, err := scenario.Find(path)
		if errors.Is(err, os.ErrNotExist) {
			err = fmt.Errorf("there is no file or folder %s", path)
			if source, _, lookupErr := c.modelFile(path, flags); lookupErr == nil && filepath.IsAbs(source) {
				found, err = scenario.Find(terminal.DisplayPath(source))
			}
		}
		if err != nil {
			run.addError(err)
		}
		files = append(files, slices.DeleteFunc(found, func(file string) bool { return slices.Contains(files, file) })...)
	}
	for _, file := range files {
		report, err := scenario.RunFile(file, c.searchPath(file, flags)...)
		if err != nil {
			run.addError(err)
			continue
		}
		run.Passed = run.Passed && report.Passed
		run.Files = append(run.Files, report)
	}
	return run
}

func (r *testRun) text() string {
	var text strings.Builder
	var passed, failed int
	for _, file := range r.Files {
		fmt.Fprintln(&text, file.File)
		for _, result := range file.Results {
			if result.Failure == nil {
				passed++
				fmt.Fprintf(&text, "  ok    %s\n", result.Name)
			} else {
				failed++
				fmt.Fprintf(&text, "  FAIL  %s\n        %v\n", result.Name, result.Failure)
			}
		}
		for _, coverage := range file.Coverage {
			fmt.Fprintf(&text, "  %s: %d of %d elements reached\n", coverage.Workflow, coverage.Reached, coverage.Total)
			for _, missed := range coverage.Missed {
				fmt.Fprintf(&text, "        missed %s (%s, line %d)\n", missed.ID, missed.Kind, missed.Line)
			}
		}
	}
	fmt.Fprintf(&text, "%d passed, %d failed", passed, failed)
	if len(r.Errors) > 0 {
		fmt.Fprintf(&text, ", %d could not run", len(r.Errors))
	}
	return text.String()
}

func (r *testRun) addError(err error) {
	r.Passed = false
	r.Errors = append(r.Errors, err.Error())
}
