package source

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// inlineItem is an item of a Rust source file that is compiled only for tests.
type inlineItem struct {
	syntax.Span
	// container names the modules and impl blocks around the item.
	container string
}

var (
	testOnlyAttribute = lazyregexp.New(`# (! )?\[ cfg \( (test \)|all \( ([^()]*(\([^()]*\))? , )*test\b)`)
	testAttribute     = lazyregexp.New(`# \[ (\w+ :: )*(test|\w+_test|rstest|test_case|quickcheck|proptest) [\](]`)
)

func inlineItems(block syntax.Span, container string) []inlineItem {
	var items []inlineItem
	for _, statement := range block.Statements() {
		attributes := statement.Attributes().Key()
		if testOnlyAttribute().MatchString(attributes) || testAttribute().MatchString(attributes) {
			items = append(items, inlineItem{statement, container})
			continue
		}
		name, body := rustContainer(statement)
		if name != "" {
			items = append(items, inlineItems(body, container+name)...)
		}
	}
	return items
}

// rustContainer returns the header and the body of a module or an impl block, or "" for any other statement.
func rustContainer(statement syntax.Span) (name string, body syntax.Span) {
	bare := statement.WithoutAttributes()
	keyword := bare.Find("mod", "impl", "fn")
	open := bare.Find("{")
	source := statement.Source
	if keyword < 0 || open < keyword || source.At(keyword).Is("fn") || source.At(open).Pair < 0 {
		return "", syntax.Span{}
	}
	return source.Span(keyword, open).Key() + "/", source.Inside(open)
}

// containerEnds records the offset at which each container closes.
func containerEnds(block syntax.Span, container string, ends map[string]int) {
	for _, statement := range block.Statements() {
		name, body := rustContainer(statement)
		if name != "" {
			ends[container+name] = block.Source.At(body.To).Start
			containerEnds(body, container+name, ends)
		}
	}
}

// spliceRust returns the code of one version of a file with the tests of another.
func spliceRust(code, tests []byte) []byte {
	if code == nil || !filetext.IsReadable(code) || !filetext.IsReadable(tests) {
		return code
	}
	codeSource := syntax.Parse(syntax.Rust, string(code))
	own := inlineItems(codeSource.All(), "")
	wanted := inlineItems(syntax.Parse(syntax.Rust, string(tests)).All(), "")
	if slices.EqualFunc(own, wanted, func(a, b inlineItem) bool { return a.container == b.container && a.Key() == b.Key() }) {
		return code
	}
	var edits []filetext.Edit
	for _, item := range own {
		// Blank lines keep the line numbers of the code.
		start := docCommentStart(item.Span)
		end := item.Last().End
		edits = append(edits, filetext.Edit{Start: start, End: end, Text: strings.Repeat("\n", strings.Count(codeSource.Text[start:end], "\n"))})
	}
	ends := map[string]int{"": len(code)}
	containerEnds(codeSource.All(), "", ends)
	for _, item := range wanted {
		end, exists := ends[item.container]
		if exists {
			edits = append(edits, filetext.Edit{Start: end, End: end, Text: "\n" + item.Text() + "\n"})
		}
	}
	return filetext.Apply(codeSource.Text, edits...)
}

// docCommentStart returns where an item starts, counting its doc comment, which does not compile without it.
func docCommentStart(item syntax.Span) int {
	previous := item.Source.At(item.From - 1).End
	for _, comment := range item.Source.Comments {
		isDoc := strings.HasPrefix(comment.Text, "///") || strings.HasPrefix(comment.Text, "/**")
		if isDoc && comment.Start >= previous && comment.Start < item.At(0).Start {
			return comment.Start
		}
	}
	return item.At(0).Start
}
