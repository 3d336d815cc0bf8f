package workflows

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/section"
)

// Inherited returns the techniques that a technique's front matter lists under "inherits", leaving
// out those that the bundle lacks.
func (b Bundle) Inherited(id string) []string {
	file, _ := cutSection(id)
	return slices.DeleteFunc(inheritedIDs(b.Files[techniquesFolder+"/"+file+".md"]), func(parent string) bool {
		_, found := b.Technique(parent)
		return !found
	})
}

// RefersTo reports whether any text in the bundle links to a technique, or inherits from it.
func (b Bundle) RefersTo(technique string) bool {
	id, _ := cutSection(technique)
	for _, text := range b.Files {
		if strings.Contains(text, id) && slices.Contains(referencedFiles(text), techniquesFolder+"/"+id+".md") {
			return true
		}
	}
	return false
}

// inheritedIDs returns the ids that a text's front matter lists under "inherits".
func inheritedIDs(text string) (ids []string) {
	_, rest, _ := strings.Cut(section.FrontMatter(text), "\ninherits:")
	line, _, _ := strings.Cut(rest, "\n")
	for id := range strings.SplitSeq(line, ",") {
		id = strings.Trim(id, `[]"' `)
		if id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// linkPattern matches a Markdown link to a technique or a resource, without its anchor.
var linkPattern = regexp.MustCompile(`\]\((technique|resource):([^)#\n]+)`)

// referencedFiles returns the names of the files that a text links to or inherits from.
func referencedFiles(text string) (files []string) {
	for _, id := range inheritedIDs(text) {
		file, _ := cutSection(id)
		files = append(files, techniquesFolder+"/"+file+".md")
	}
	for _, match := range linkPattern.FindAllStringSubmatch(text, -1) {
		files = append(files, match[1]+"s/"+match[2]+".md")
	}
	return files
}
