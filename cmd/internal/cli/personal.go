package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/setup/projects"
	"github.com/lockstep/lockstep/session/home"
)

// A project's client settings are shared, and name no path of this machine. The functions in this file supply what
// init stored in their place.

// useProjectsHome selects the home with which the working directory's project was set up, unless the user named one.
func (a *app) useProjectsHome() {
	if a.home == "" && os.Getenv("LOCKSTEP_HOME") == "" {
		a.home = a.projectRecord().Home
	}
}

// homeDir returns the absolute path of the home.
func (a *app) homeDir() (string, error) {
	if a.home == "" {
		return home.Default()
	}
	return filepath.Abs(a.home)
}

// projectRecord returns what init stored about the working directory's project.
func (a *app) projectRecord() projects.Record {
	homeDir, homeErr := a.homeDir()
	workingDir, err := os.Getwd()
	if homeErr != nil || err != nil {
		return projects.Record{}
	}
	return projects.Find(homeDir, workingDir)
}

// extendPath adds to this process's PATH the folders that were on it at init, such as a virtual environment's, so that
// checks run the programs that init tried even if the client was started without them.
func extendPath(record projects.Record) {
	if record.Path != "" {
		_ = os.Setenv("PATH", projects.MergePath(os.Getenv("PATH"), record.Path))
	}
}

// applyProjectRecord prepares serve for the working directory's project.
func (a *app) applyProjectRecord(cmd *cobra.Command, addFlags bool) error {
	record := a.projectRecord()
	extendPath(record)
	if !addFlags {
		return nil
	}
	return cmd.Flags().Parse(record.ServeFlags)
}
