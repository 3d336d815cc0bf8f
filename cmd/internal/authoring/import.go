package authoring

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/importer"
)

// importResult is the JSON that import prints.
type importResult struct {
	ID       string           `json:"id,omitempty"`
	File     string           `json:"file,omitempty"`
	Valid    bool             `json:"valid"`
	Losses   []importer.Loss  `json:"losses"`
	Problems []engine.Problem `json:"problems"`
}

func (c *Commands) importCommand() *cobra.Command {
	var out string
	var force bool
	cmd := &cobra.Command{Use: "import DIR --out DIR", Short: "Convert a workflow of m2ux/workflow-server, and list what is lost", Args: usage.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if out == "" {
				return usage.Error(cmd, "--out is missing")
			}
			from, err := sourceFolder(args[0])
			if err != nil {
				return err
			}
			library := filepath.Dir(from)
			result, err := importer.Import(os.DirFS(library), filepath.Base(from))
			if faults, ok := errors.AsType[importer.SourceErrors](err); ok {
				return c.printImportErrors(library, faults)
			}
			if err != nil {
				return err
			}
			to, err := destination(out, from, result)
			if err != nil {
				return err
			}
			files := maps.Clone(result.Bundle.Files)
			files[lossesFile(result)] = lossLines(result.Losses, filepath.ToSlash)
			if err := writeImport(to, files, force); err != nil {
				return err
			}
			return c.printImport(library, to, result)
		}}
	cmd.Flags().StringVar(&out, "out", "", "the `folder` to write to; one that holds other files gets a subfolder named for the workflow")
	cmd.Flags().BoolVar(&force, "force", false, "replace files of an earlier import that differ")
	return cmd
}

func lossesFile(result *importer.Result) string { return result.ID + ".losses.txt" }

// sourceFolder returns the absolute folder of a workflow, given that folder or its workflow.yaml.
func sourceFolder(name string) (string, error) {
	folder, err := fspath.Resolve(name)
	if err != nil {
		return "", fmt.Errorf("cannot read the workflow's folder: %w", err)
	}
	entries, err := os.ReadDir(folder)
	if err != nil && fileStem(folder) == "workflow" {
		folder = filepath.Dir(folder)
	}
	if importer.HasWorkflow(os.DirFS(folder), ".") {
		return folder, nil
	}
	var inside []string
	for _, entry := range entries {
		if importer.HasWorkflow(os.DirFS(folder), entry.Name()) {
			inside = append(inside, entry.Name())
		}
	}
	if len(inside) > 0 {
		return "", fmt.Errorf("%s holds several workflows' folders; import one at a time: %s", name, strings.Join(inside, ", "))
	}
	return "", fmt.Errorf("%s has no workflow.yaml; name the folder of a workflow of m2ux/workflow-server", name)
}

func fileStem(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }

// destination returns the folder to write to. That is a subfolder of out if other workflows are or will be there,
// since techniques with the same name would collide. It must not be inside the source folder, from.
func destination(out, from string, result *importer.Result) (string, error) {
	to, err := filepath.Abs(out)
	if err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(to)
	isVisible := func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), ".") }
	isOurs := func(entry fs.DirEntry) bool { return entry.Name() == result.Bundle.Main }
	hasOtherFiles := slices.ContainsFunc(entries, isVisible) && !slices.ContainsFunc(entries, isOurs)
	isWorkflowsDir := filepath.Base(to) == "workflows" && filepath.Base(filepath.Dir(to)) == ".lockstep"
	if hasOtherFiles || isWorkflowsDir {
		to = filepath.Join(to, result.ID)
	}
	source, err := os.Stat(from)
	if err != nil {
		return "", err
	}
	for folder := to; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if info, statErr := os.Stat(folder); statErr == nil && os.SameFile(source, info) {
			return "", fmt.Errorf("the result would be written into its source, %s; choose another folder for --out", terminal.DisplayPath(from))
		}
	}
	return to, nil
}

// writeImport writes the files into folder. Unless force is set, it writes nothing if one of them exists and
// differs, since someone may have edited it.
func writeImport(folder string, files map[string]string, force bool) error {
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		file := filepath.Join(folder, filepath.FromSlash(name))
		if old, err := os.ReadFile(file); err == nil && string(old) != files[name] && !force {
			return fmt.Errorf("%s exists and differs, so nothing was written; choose another folder for --out, or replace it with --force", terminal.DisplayPath(file))
		}
	}
	for _, name := range names {
		file := filepath.Join(folder, filepath.FromSlash(name))
		if err := terminal.WriteFile(file, []byte(files[name])); err != nil {
			return fmt.Errorf("cannot write the result: %w", err)
		}
	}
	return nil
}

// lossLines lists losses, one on each line. The function path rewrites each file's name.
func lossLines(losses []importer.Loss, path func(string) string) string {
	var text strings.Builder
	for _, loss := range losses {
		fmt.Fprintf(&text, "%s:%d: %s\n", path(loss.File), loss.Line, loss.Message)
	}
	return text.String()
}

// printImportErrors prints why a source cannot be imported.
func (c *Commands) printImportErrors(library string, faults importer.SourceErrors) error {
	report := importResult{Losses: []importer.Loss{}}
	var text strings.Builder
	for _, fault := range faults {
		problem := engine.Problem{File: terminal.DisplayPath(filepath.Join(library, fault.File)), Line: fault.Line, Severity: engine.Error, Code: "MALFORMED", Message: fault.Message}
		report.Problems = append(report.Problems, problem)
		text.WriteString(problemLine(problem) + "\n")
	}
	return c.Term.PrintAnswer(false, report, text.String()+"Nothing was written.")
}

func (c *Commands) printImport(library, folder string, result *importer.Result) error {
	report := importResult{ID: result.ID, File: terminal.DisplayPath(filepath.Join(folder, result.Bundle.Main)), Losses: result.Losses, Problems: []engine.Problem{}}
	for i, loss := range report.Losses {
		report.Losses[i].File = terminal.DisplayPath(filepath.Join(library, loss.File))
	}
	text := lossLines(report.Losses, strings.Clone)
	for _, problem := range workflows.Validate(result.Bundle) {
		problem.File = terminal.DisplayPath(filepath.Join(folder, problem.File))
		report.Problems = append(report.Problems, problem)
		text += problemLine(problem) + "\n"
	}
	report.Valid = workflows.Problems(report.Problems).Err() == nil
	text += fmt.Sprintf("Wrote %s (techniques: %d, resources: %d).\nLosses: %d, listed above and in %s.", report.File,
		len(result.Bundle.Techniques()), len(result.Bundle.Resources()), len(report.Losses), terminal.DisplayPath(filepath.Join(folder, lossesFile(result))))
	if !report.Valid {
		text += "\nThe workflow cannot run until the errors above are fixed."
	}
	return c.Term.PrintAnswer(report.Valid, report, text)
}
