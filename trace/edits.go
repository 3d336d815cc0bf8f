package trace

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// maxEditsSinceCheck limits the paths that are kept for one check.
const maxEditsSinceCheck = 100

// EditsSinceChecks follows a record, and lists the paths that activities edited after each check last ran. Its zero value is ready to use.
type EditsSinceChecks struct {
	byCheck map[string]*editsSinceCheck
}

type editsSinceCheck struct {
	tree  string
	paths []string
}

// Follow takes the record's next row.
func (e *EditsSinceChecks) Follow(row StoredRow) {
	switch row.Type {
	case engine.CheckResult:
		if e.byCheck == nil {
			e.byCheck = map[string]*editsSinceCheck{}
		}
		check := CheckOf(row.Attrs)
		e.byCheck[check.Name] = &editsSinceCheck{tree: check.Tree}
	case engine.CommandResult:
		result := engine.ResultOf(row.Attrs)
		for _, edits := range e.byCheck {
			// An activity's result follows its checks, which have seen its edits.
			if result.Tree != edits.tree {
				edits.add(result.Edited)
			}
		}
	}
}

func (e *editsSinceCheck) add(paths []string) {
	for _, path := range paths {
		if len(e.paths) < maxEditsSinceCheck && !slices.Contains(e.paths, path) {
			e.paths = append(e.paths, path)
		}
	}
}

// Paths returns the first paths that were edited since a check last ran.
func (e *EditsSinceChecks) Paths(check string) []string {
	if edits := e.byCheck[check]; edits != nil {
		return edits.paths
	}
	return nil
}
