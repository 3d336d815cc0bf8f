package workflows

import (
	"strings"

	"github.com/lockstep/lockstep/workflows/section"
)

// SuggestTechniques is like [Bundle.SuggestResources], for a technique.
func (b Bundle) SuggestTechniques(id string) []string { return b.suggestions(techniquesFolder, id) }

// SuggestResources returns the ids to suggest in place of an unknown resource: the sections of the
// file if the file exists, and otherwise all resources.
func (b Bundle) SuggestResources(id string) []string { return b.suggestions(resourcesFolder, id) }

// text returns the text of a file or, for "id#anchor", of one section. A file whose name contains
// the # takes precedence.
func (b Bundle) text(folder, id string) (string, bool) {
	if text, ok := b.Files[folder+"/"+id+".md"]; ok {
		return strings.TrimSpace(text), true
	}
	file, anchor := cutSection(id)
	found, ok := section.Find(b.Files[folder+"/"+file+".md"], anchor)
	return found.Text, ok
}

// suggestions implements [Bundle.SuggestResources] for the given folder.
func (b Bundle) suggestions(folder, id string) []string {
	file, _ := cutSection(id)
	text, ok := b.Files[folder+"/"+file+".md"]
	if !ok {
		return b.ids(folder)
	}
	var ids []string
	for _, found := range section.All(text) {
		ids = append(ids, file+"#"+found.Anchor)
	}
	return append(ids, file)
}

// cutSection splits "file#anchor". The anchor is "" if there is none.
func cutSection(id string) (file, anchor string) {
	if i := strings.LastIndexByte(id, '#'); i >= 0 {
		return id[:i], id[i+1:]
	}
	return id, ""
}
