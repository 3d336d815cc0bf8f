package enforcement

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// ScopeQuestion asks a person about paths outside the activity's edit scope.
type ScopeQuestion struct {
	// Paths are files or folders, which need not have been edited yet.
	Paths []string `json:"paths"`
	// Adoption holds the edits to them so far.
	Adoption
}

// AskAboutScope is the row that opens the checkpoint. Changed lists the paths that differ between the trees from and to.
func AskAboutScope(message string, paths, changed []string, from, to string) (engine.Row, error) {
	if len(paths) > mostPaths {
		return engine.Row{}, LimitExceeded.Refuse("A question names at most %d paths. Name their folders instead.", mostPaths)
	}
	paths = slices.Clone(paths)
	for i, given := range paths {
		paths[i] = path.Clean(strings.ReplaceAll(given, `\`, "/"))
		if !fs.ValidPath(paths[i]) || paths[i] == "." || strings.ContainsFunc(given, unicode.IsControl) {
			return engine.Row{}, InvalidArgument.Refuse("%s is no path in the workspace. Write each from the workspace's top, as a refusal does.", quote(given))
		}
	}
	edited := slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return !isWithin(name, paths) })
	question := "May the agent edit these, outside its activity's scope? "
	options := []engine.Option{{ID: verdict.Allow, Label: "Yes, the agent may edit them"}, {ID: verdict.Refuse, Label: "No"}}
	if len(edited) > 0 {
		question = "These are outside the activity's scope, and have been edited: "
		options = []engine.Option{{ID: verdict.Mine, Label: "Those edits are mine; keep them"},
			{ID: verdict.Allow, Label: "The agent may edit them"}, {ID: verdict.Refuse, Label: "The agent is to undo its own edits"}}
	}
	question += strings.Join(paths, ", ")
	if strings.TrimSpace(message) != "" {
		question += "\nThe agent says: " + oneLine(message)
	}
	row := Yield(question, options)
	row.ElementID = verdict.ScopeCheckpoint
	row.Attrs = row.Attrs.WithStrings("paths", paths).WithStrings("edited", edited).WithString("from", from).WithString("to", to)
	return row, nil
}

func scopeQuestionOf(row trace.StoredRow) *ScopeQuestion {
	a := row.Attrs
	return &ScopeQuestion{Paths: a.Strings("paths"), Adoption: Adoption{From: a.String("from"), To: a.String("to"), Edited: a.Strings("edited")}}
}

// noteScopeAnswer takes edits out of the change only on a person's own word. On the agent's, they are merely let through.
func (c *Case) noteScopeAnswer(row trace.StoredRow) {
	option := row.Attrs.String("option")
	if c.Question == nil || c.Question.Scope == nil || option == verdict.Refuse {
		return
	}
	fromPerson := engine.Assurance(row.Attrs.String("assurance")) != engine.Relayed
	if option == verdict.Mine && fromPerson && c.Base.Tree != "" {
		c.Base.Adopted = append(c.Base.Adopted, c.Question.Scope.Adoption)
		return
	}
	c.Granted = append(c.Granted, c.Question.Scope.Paths...)
}

func (c *Case) noteActivityEnd(row trace.StoredRow) {
	if row.Attrs.String("request") == "" { // a connector's result
		return
	}
	_, c.GaveUp = row.Event().Failure()
	c.Granted = nil
}

// Ungranted returns the paths that are neither granted, nor in a folder that is.
func Ungranted(paths, granted []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return isWithin(name, granted) })
}

func isWithin(name string, filesOrFolders []string) bool {
	return slices.ContainsFunc(filesOrFolders, func(outer string) bool { return strings.HasPrefix(name+"/", outer+"/") })
}
