package workflows

import (
	"strings"

	"github.com/lockstep/lockstep/workflows/section"
)

// TechniquesLike lists what an unknown technique's id may have meant: see [Bundle.ResourcesLike].
func (b Bundle) TechniquesLike(id string) []string { return b.like(techniquesFolder, id) }

// ResourcesLike lists what an unknown resource's id may have meant: the sections
// of the file if it names one that is there, and otherwise all resources.
func (b Bundle) ResourcesLike(id string) []string { return b.like(resourcesFolder, id) }

// text returns a file, or for "id#anchor" one section of it. A file whose own name holds the # comes first.
func (b Bundle) text(folder, id string) (string, bool) {
	if text, ok := b.Files[folder+"/"+id+".md"]; ok {
		return strings.TrimSpace(text), true
	}
	file, anchor := cutSection(id)
	found, ok := section.Find(b.Files[folder+"/"+file+".md"], anchor)
	return found.Text, ok
}

func (b Bundle) like(folder, id string) []string {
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

func cutSection(id string) (file, anchor string) {
	if i := strings.LastIndexByte(id, '#'); i >= 0 {
		return id[:i], id[i+1:]
	}
	return id, ""
}
