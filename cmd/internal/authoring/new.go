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

	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/workflows"
)

func (c *Commands) newCommand() *cobra.Command {
	var workspace, parent, original string
	cmd := &cobra.Command{Use: "new NAME", Short: "Start a workflow of your own, with scenarios that test it", Args: usage.Args(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			id := args[0]
			bundle, err := workflows.Starter(id)
			if original != "" {
				bundle, err = workflows.StarterFrom(id, original)
			}
			if err != nil {
				return err
			}
			if parent == "" {
				root, err := project.Root(workspace)
				if err != nil {
					return err
				}
				if _, err := os.Stat(root); err != nil {
					return err
				}
				parent = project.WorkflowsDir(root)
			}
			folder := filepath.Join(parent, id)
			files, err := writeFolder(folder, bundle.Files)
			if err != nil {
				return err
			}
			var text strings.Builder
			for _, file := range files {
				fmt.Fprintf(&text, "Wrote %s\n", terminal.DisplayPath(file))
			}
			fmt.Fprintf(&text, "Edit the workflow, then run: lockstep test %s", terminal.DisplayPath(folder))
			return c.Term.Print(map[string]any{"id": id, "files": files}, text.String())
		}}
	cmd.Flags().StringVar(&original, "from", "", "start from a copy of the bundled workflow of this `id`")
	cmd.Flags().StringVar(&workspace, "workspace", "", "the project's `folder` (default: the working directory)")
	cmd.Flags().StringVar(&parent, "out", "", "the `folder` to make it in (default: the project's .lockstep/workflows)")
	return cmd
}

// writeFolder creates a folder with files in it, and returns their paths. It fails if the folder exists, and
// removes the folder if a file cannot be written.
func writeFolder(folder string, files map[string]string) ([]string, error) {
	err := os.MkdirAll(filepath.Dir(folder), 0o755)
	if err == nil {
		err = os.Mkdir(folder, 0o755)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists already, and was left as it is; choose another name", terminal.DisplayPath(folder))
	}
	if err != nil {
		return nil, err
	}
	var written []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := filepath.Join(folder, filepath.FromSlash(name))
		if err := terminal.WriteFile(file, []byte(files[name])); err != nil {
			removeErr := atomicfile.RemoveAll(folder)
			return nil, errors.Join(err, removeErr)
		}
		written = append(written, file)
	}
	return written, nil
}
