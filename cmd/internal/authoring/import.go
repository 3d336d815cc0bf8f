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
	"github.com/lockstep/lockstep/internal/place"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/importer"
)

// imported is what import prints as JSON.
type imported struct {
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
			if faults, ok := errors.AsType[importer.Faults](err); ok {
				return c.printFaults(library, faults)
			} else if err != nil {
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

// sourceFolder is the absolute folder of the workflow that is named by its folder or by its workflow.yaml.
func sourceFolder(named string) (string, error) {
	folder, err := place.Real(named)
	if err != nil {
		return "", fmt.Errorf("cannot read the workflow's folder: %w", err)
	}
	entries, err := os.ReadDir(folder)
	if err != nil && stemOf(folder) == "workflow" {
		folder = filepath.Dir(folder)
	}
	if importer.Holds(os.DirFS(folder), ".") {
		return folder, nil
	}
	var inside []string
	for _, entry := range entries {
		if importer.Holds(os.DirFS(folder), entry.Name()) {
			inside = append(inside, entry.Name())
		}
	}
	if len(inside) > 0 {
		return "", fmt.Errorf("%s holds several workflows' folders; import one at a time: %s", named, strings.Join(inside, ", "))
	}
	return "", fmt.Errorf("%s has no workflow.yaml; name the folder of a workflow of m2ux/workflow-server", named)
}

func stemOf(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }

// destination keeps a workflow apart from others, since techniques of the same name would meet in one folder.
func destination(out, from string, result *importer.Result) (string, error) {
	to, err := filepath.Abs(out)
	if err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(to)
	isVisible := func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), ".") }
	isOurs := func(entry fs.DirEntry) bool { return entry.Name() == result.Bundle.Main }
	if slices.ContainsFunc(entries, isVisible) && !slices.ContainsFunc(entries, isOurs) || filepath.Base(to) == "workflows" && filepath.Base(filepath.Dir(to)) == ".lockstep" {
		to = filepath.Join(to, result.ID)
	}
	source, err := os.Stat(from)
	for folder := to; err == nil && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if info, missing := os.Stat(folder); missing == nil && os.SameFile(source, info) {
			return "", fmt.Errorf("the result would be written into its source, %s; choose another folder for --out", terminal.DisplayPath(from))
		}
	}
	return to, err
}

// writeImport writes nothing if that would replace a file that someone may have edited.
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
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if err == nil {
			err = os.WriteFile(file, []byte(files[name]), 0o644)
		}
		if err != nil {
			return fmt.Errorf("cannot write the result: %w", err)
		}
	}
	return nil
}

func lossLines(losses []importer.Loss, path func(string) string) string {
	var text strings.Builder
	for _, loss := range losses {
		fmt.Fprintf(&text, "%s:%d: %s\n", path(loss.File), loss.Line, loss.Message)
	}
	return text.String()
}

// printFaults prints why a source cannot be imported.
func (c *Commands) printFaults(library string, faults importer.Faults) error {
	report := imported{Losses: []importer.Loss{}}
	var text strings.Builder
	for _, fault := range faults {
		problem := engine.Problem{File: terminal.DisplayPath(filepath.Join(library, fault.File)), Line: fault.Line, Severity: engine.Error, Code: "MALFORMED", Message: fault.Message}
		report.Problems = append(report.Problems, problem)
		text.WriteString(problemLine(problem) + "\n")
	}
	if err := c.Term.Print(report, text.String()+"Nothing was written."); err != nil {
		return err
	}
	return terminal.ErrAnswerNo
}

func (c *Commands) printImport(library, folder string, result *importer.Result) error {
	report := imported{ID: result.ID, File: terminal.DisplayPath(filepath.Join(folder, result.Bundle.Main)), Losses: result.Losses, Problems: []engine.Problem{}}
	for i, loss := range report.Losses {
		report.Losses[i].File = terminal.DisplayPath(filepath.Join(library, loss.File))
	}
	text := lossLines(report.Losses, strings.Clone)
	for _, problem := range workflows.Validate(result.Bundle) {
		problem.File = terminal.DisplayPath(filepath.Join(folder, problem.File))
		report.Problems, text = append(report.Problems, problem), text+problemLine(problem)+"\n"
	}
	report.Valid = workflows.Problems(report.Problems).Err() == nil
	text += fmt.Sprintf("Wrote %s (techniques: %d, resources: %d).\nLosses: %d, listed above and in %s.", report.File,
		len(result.Bundle.Techniques()), len(result.Bundle.Resources()), len(report.Losses), terminal.DisplayPath(filepath.Join(folder, lossesFile(result))))
	if !report.Valid {
		text += "\nThe workflow cannot run until the errors above are put right."
	}
	if err := c.Term.Print(report, text); err != nil || report.Valid {
		return err
	}
	return terminal.ErrAnswerNo
}
