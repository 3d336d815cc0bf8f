// Package manual finds the commands and examples in the README and the docs, so that the tests of both programs
// can check them. Start at Pages. Only tests may import it.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

// Page is one Markdown file.
type Page struct {
	Name   string
	Blocks []Block
	Spans  []string // The inline code in its sentences and tables.
}

// Block is fenced or indented code.
type Block struct {
	Language string // Empty for an indented block.
	Text     string
	Lead     string // The prose between the previous block and this one.
}

var (
	block = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$|^\n((?: {4}[^\n]*\n)+)")
	span  = regexp.MustCompile("`([^`\n]+)`")
)

// Files lists the README and every page under docs, as slash-separated paths from root.
func Files(t testing.TB, root string) []string {
	files, err := doublestar.Glob(os.DirFS(root), "docs/**/*.md")
	if err != nil || len(files) == 0 {
		t.Fatalf("cannot list the pages under docs: %v", err)
	}
	return append(files, "README.md")
}

// Pages reads the manual of the repository at root.
func Pages(t testing.TB, root string) (pages []Page) {
	for _, file := range Files(t, root) {
		text, err := os.ReadFile(filepath.Join(root, file))
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, parse(filepath.Base(file), strings.ReplaceAll(string(text), "\r\n", "\n")))
	}
	return pages
}

func parse(name, text string) Page {
	page := Page{Name: name}
	prose := block.Split(text, -1)
	for i, match := range block.FindAllStringSubmatch(text, -1) {
		page.Blocks = append(page.Blocks, Block{Language: match[1], Text: match[2] + match[3], Lead: prose[i]})
	}
	for _, match := range span.FindAllStringSubmatch(strings.Join(prose, "\n"), -1) {
		page.Spans = append(page.Spans, match[1])
	}
	return page
}
