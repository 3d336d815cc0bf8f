package enforcement

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// ScopeQuestion asks a person about paths outside the activity's edit scope.
type ScopeQuestion struct {
	// Paths are files or folders, which need not have been edited yet.
	Paths []string `json:"paths"`
	// Adoption holds the edits that have been made to those paths so far.
	Adoption
}

// AskAboutScope returns the row that asks a person about edits to paths outside the edit scope.
// The argument changed lists the paths that differ between the trees from and to.
func AskAboutScope(message string, paths, changed []string, from, to string) (engine.Row, error) {
	paths, err := cleanPaths(paths)
	if err != nil {
		return engine.Row{}, err
	}
	edited := slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return !isWithin(name, paths) })
	question := "May the agent edit these, outside its activity's scope? "
	options := []engine.Option{
		{ID: verdict.Allow, Label: "Yes, the agent may edit them"},
		{ID: verdict.Refuse, Label: "No"},
	}
	if len(edited) > 0 {
		question = "These are outside the activity's scope, and have been edited: "
		options = []engine.Option{
			{ID: verdict.Mine, Label: "Those edits are mine; keep them"},
			{ID: verdict.Allow, Label: "The agent may edit them"},
			{ID: verdict.Refuse, Label: "The agent is to undo its own edits"},
		}
	}
	question += strings.Join(paths, ", ")
	if strings.TrimSpace(message) != "" {
		question += "\nThe agent says: " + oneLine(message)
	}
	row := QuestionRow(question, options)
	row.ElementID = verdict.ScopeCheckpoint
	row.Attrs = row.Attrs.WithStrings("paths", paths).WithStrings("edited", edited).WithString("from", from).WithString("to", to)
	return row, nil
}

// cleanPaths normalizes the paths that an agent asks about, and refuses any that is not inside the workspace.
func cleanPaths(paths []string) ([]string, error) {
	if len(paths) > maxPaths {
		return nil, LimitExceeded.Refuse("A question names at most %d paths. Name their folders instead.", maxPaths)
	}
	cleaned := make([]string, len(paths))
	for i, raw := range paths {
		cleaned[i] = path.Clean(strings.ReplaceAll(raw, `\`, "/"))
		if !fs.ValidPath(cleaned[i]) || cleaned[i] == "." || strings.ContainsFunc(raw, unicode.IsControl) {
			return nil, InvalidArgument.Refuse("%s is not a path in the workspace. Write each relative to the workspace's root, as a refusal does.", quote(raw))
		}
	}
	return cleaned, nil
}

// applyScopeAnswer applies the answer to a question about the edit scope. Edits are taken out of the
// session's change only if the person answered directly. An answer that the agent relayed only permits
// them.
func (s *Session) applyScopeAnswer(answer engine.AnswerPayload) {
	if s.Question == nil || s.Question.Scope == nil || answer.Option == verdict.Refuse {
		return
	}
	fromPerson := answer.Assurance != engine.Relayed
	if answer.Option == verdict.Mine && fromPerson && s.Base.Tree != "" {
		s.Base.Adopted = append(s.Base.Adopted, s.Question.Scope.Adoption)
		return
	}
	s.Granted = append(s.Granted, s.Question.Scope.Paths...)
}

// applyActivityEnd notes how an activity ended, and ends the grants that were made for it.
func (s *Session) applyActivityEnd(result engine.ResultPayload) {
	if result.Request == "" { // A connector's result ends no activity.
		return
	}
	s.GaveUp = result.Failed
	s.Granted = nil
}

// Ungranted returns the paths that are neither granted nor inside a granted folder.
func Ungranted(paths, granted []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return isWithin(name, granted) })
}

func isWithin(name string, filesOrFolders []string) bool {
	return slices.ContainsFunc(filesOrFolders, func(outer string) bool { return strings.HasPrefix(name+"/", outer+"/") })
}
