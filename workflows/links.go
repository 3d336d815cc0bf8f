package workflows

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/section"
)

// Inherited lists the techniques that a technique's front matter names under inherits, as far as the bundle has them.
func (b Bundle) Inherited(id string) []string {
	file, _ := cutSection(id)
	return slices.DeleteFunc(inherits(b.Files[techniquesFolder+"/"+file+".md"]), func(parent string) bool {
		_, found := b.Technique(parent)
		return !found
	})
}

// RefersTo tells whether any text in the bundle links to a technique, or inherits from it.
func (b Bundle) RefersTo(technique string) bool {
	id, _ := cutSection(technique)
	for _, text := range b.Files {
		if strings.Contains(text, id) && slices.Contains(referredFiles(text), techniquesFolder+"/"+id+".md") {
			return true
		}
	}
	return false
}

func inherits(text string) (ids []string) {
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

var link = regexp.MustCompile(`\]\((technique|resource):([^)#\n]+)`)

// referredFiles names the files that a text links to or inherits from.
func referredFiles(text string) (files []string) {
	for _, id := range inherits(text) {
		file, _ := cutSection(id)
		files = append(files, techniquesFolder+"/"+file+".md")
	}
	for _, match := range link.FindAllStringSubmatch(text, -1) {
		files = append(files, match[1]+"s/"+match[2]+".md")
	}
	return files
}
