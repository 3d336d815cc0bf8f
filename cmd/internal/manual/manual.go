// Package manual finds the commands and examples in the README and the docs, for the tests of both programs.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Page is one Markdown file.
type Page struct {
	Name   string
	Blocks []Block
	Spans  []string // the code within its sentences and tables
}

// Block is fenced or indented code.
type Block struct {
	Language string // empty if it is indented
	Text     string
	Lead     string // the prose since the block before
}

var (
	block = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$|^\n((?: {4}[^\n]*\n)+)")
	span  = regexp.MustCompile("`([^`\n]+)`")
)

// Pages reads the manual of the repository at root.
func Pages(t testing.TB, root string) (pages []Page) {
	files, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	for _, file := range append(files, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(file)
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
