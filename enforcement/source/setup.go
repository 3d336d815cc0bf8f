package source

import (
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

var requireCall = lazyregexp.New(`^(const|let|var) [^=]*= (await import|require) \( "[^"]*" \)( \. \w+)*$`)

func (item supportItem) isImport() bool {
	bare := item.span.WithoutAttributes()
	return bare.At(0).Is("import", "from", "use", "extern", "package") || bare.At(0).Is("pub") && bare.Find("use") >= 0 || requireCall().MatchString(bare.Key())
}

// isData reports whether the item defines a table or a constant.
func (item supportItem) isData() bool {
	_, isFunction := item.span.Function()
	bare := item.span.WithoutAttributes()
	assigns := bare.Find("=") >= 0 || bare.At(0).Is("var", "const") && bare.At(1).Is("(")
	return assigns && !isFunction && !item.isHeader && !item.isImport() && len(item.names()) > 0
}

// names returns what the item defines or imports.
func (item supportItem) names() []string {
	bare := item.span.WithoutAttributes()
	s := bare.Source
	function, isFunction := item.span.Function()
	switch {
	case item.isImport():
		return importedNames(bare)
	case isFunction && function.Name != "":
		return []string{function.Name}
	case s.Language == syntax.Go && bare.At(1).Is("("):
		var names []string
		for _, line := range s.Inside(bare.From + 1).Statements() {
			names = append(names, line.At(0).Text)
		}
		return names
	case bare.At(0).Is("macro_rules"):
		return []string{bare.At(2).Text}
	}
	keyword := bare.Find("class", "struct", "enum", "trait", "type", "interface", "mod", "const", "static", "let", "var", "val", "record")
	equals := bare.Find("=")
	if s.Language == syntax.Java && equals >= 0 {
		return []string{s.At(equals - 1).Text}
	}
	if keyword >= 0 && (equals < 0 || keyword < equals) {
		return boundNames(s.Span(keyword+1, s.Next(keyword+1)))
	}
	if s.Language == syntax.Python && equals >= 0 && bare.At(1).Is("=", ":", ",") {
		return []string{bare.At(0).Text}
	}
	return nil
}

// boundNames returns the identifiers in a span.
func boundNames(target syntax.Span) []string {
	var names []string
	for _, token := range target.Tokens() {
		if token.Kind == syntax.Word {
			names = append(names, token.Text)
		}
	}
	return names
}

func importedNames(statement syntax.Span) []string {
	var names []string
	for name := range importSources(statement) {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// importSources maps each name that an import binds to where it comes from.
func importSources(statement syntax.Span) map[string]string {
	sources := map[string]string{}
	tokens := statement.Tokens()
	if statement.Source.Language == syntax.Go {
		for n, token := range tokens {
			if token.Kind != syntax.String {
				continue
			}
			name := path.Base(token.Value())
			if n > 1 && tokens[n-1].Line == token.Line && !tokens[n-1].Is("(") {
				name = tokens[n-1].Text
			}
			sources[name] = token.Value()
		}
		return sources
	}
	module := ""
	for n, token := range tokens {
		next := statement.At(n + 1)
		if token.Kind == syntax.String || token.Kind == syntax.Word && (next.Is(".", "import") || next.Is("::") && token.Parent == tokens[0].Parent) {
			module += token.Value() + "/"
		}
	}
	for n, token := range tokens {
		next := statement.At(n + 1)
		if token.Kind == syntax.Word && !token.Is("import", "type") && next.Is("", ",", ";", "}", ")", "from", "=") {
			sources[token.Text] = module
			if statement.At(n - 1).Is("as") {
				sources[token.Text] += statement.At(n - 2).Text
			}
		}
	}
	return sources
}

var (
	// implicitName matches definitions that a runner or the language uses although no test names them.
	implicitName = lazyregexp.New(`^(init|TestMain|_|pytest_\w+|pytestmark|collect_ignore\w*|__test__|load_tests|run|(?i:(async)?(set_?up|tear_?down)\w*)|(Before|After)Test` +
		`|assert(_eq|_ne|Equal|True|False|Raises|In|Is)?|fail|panic|expect|it|test|describe)$`)
	implicitAttribute = lazyregexp.New(`autouse|\b(Before|After)\w*|\b(Class)?Rule\b|RegisterExtension|\bctor\b`)
	// inertStatement matches statements that define no name and yet do nothing to other tests.
	inertStatement = lazyregexp.New(`^("use strict"|pass|\.\.\.|if (__name__ ==|(typing \. |t \. )?TYPE_CHECKING).*|(unsafe )?impl\b.*|export [{*].*|declare .*|var _ [^=]+=.*|# ! \[ (allow|warn|deny|feature) .*)$`)
)

// hasImplicitEffect reports whether the item has an effect without a test that names it.
func (item supportItem) hasImplicitEffect() bool {
	if item.isImport() {
		// An import that binds no name is there for its side effects.
		return item.span.Has("_") && item.span.Source.Language == syntax.Go || item.span.At(1).Kind == syntax.String && item.span.Source.Language == syntax.JavaScript
	}
	if inertStatement().MatchString(item.span.WithoutAttributes().Key()) {
		return false
	}
	names := item.names()
	return len(names) == 0 || slices.ContainsFunc(names, implicitName().MatchString) || implicitAttribute().MatchString(item.span.Attributes().Key())
}

// headerKey is what a group's header says apart from the group's name.
func (item supportItem) headerKey() string {
	name := strings.TrimSuffix(strings.TrimPrefix(item.opens, item.group), "/")
	var keys []string
	for _, token := range item.span.Tokens() {
		if token.Value() != name {
			keys = append(keys, token.Key())
		}
	}
	return strings.Join(keys, " ")
}

// changesSetup reports whether an edit outside the declared tests could change how an existing test ends.
// oldWords holds the words of the base's tests in all changed files.
func (c *change) changesSetup(oldWords set) bool {
	switch {
	case c.Role != Tests && len(c.before.inline)+len(c.after.inline) == 0:
		return false
	case c.unparsed:
		return c.changesFixture()
	case len(c.before.tests)+len(c.after.tests) == 0 && c.Old != nil && filetext.MatchesAny(c.Path, "**/{testdata,fixtures,__fixtures__}/**"):
		return true
	case c.Old != nil && c.New != nil && !slices.Equal(directives(c.before), directives(c.after)):
		return true
	}
	return c.losesSupport() || c.gainsEffectiveSupport(oldWords) || c.redirectsImport() || c.focusesTests()
}

// changesFixture reports whether an edit to a file that is not parsed as code could change a test's
// result.
func (c *change) changesFixture() bool {
	if c.Old == nil {
		return false
	}
	if path.Ext(c.Path) != ".snap" && path.Ext(c.Path) != ".ambr" {
		return RoleOf(c.Path, false) != Docs || !strings.HasPrefix(path.Base(c.Path), "README")
	}
	entries := snapshotEntries(c.New)
	return slices.ContainsFunc(snapshotEntries(c.Old), func(entry string) bool { return !slices.Contains(entries, entry) })
}

var snapshotEntryStart = lazyregexp.New(`(?m)^(exports\[|# name: )`)

func snapshotEntries(content []byte) []string {
	entries := snapshotEntryStart().Split(filetext.Normalize(content), -1)
	for i := range entries {
		entries[i] = strings.TrimSpace(entries[i])
	}
	return entries
}

var directiveComment = lazyregexp.New(`^//(go:(build|embed|linkname|debug)|\s*\+build)\b|@(jest|vitest)-environment|^#!/`)

// directives returns the comments that a compiler or a runner obeys.
func directives(v *version) []string {
	var found []string
	for _, comment := range v.Comments {
		if directiveComment().MatchString(comment.Text) {
			found = append(found, strings.TrimSpace(comment.Text))
		}
	}
	return found
}

// losesSupport reports whether a helper, a fixture, a table or a hook was edited or removed.
func (c *change) losesSupport() bool {
	kept := map[string]int{}
	headers := map[string][]string{}
	for _, item := range c.after.support {
		kept[item.span.Key()]++
		if item.isHeader {
			headers[item.opens] = append(headers[item.opens], item.headerKey())
		}
	}
	for _, item := range c.before.support {
		key := item.span.Key()
		switch {
		case item.isHeader:
			if len(headers[item.opens]) > 0 && !slices.Contains(headers[item.opens], item.headerKey()) {
				return true
			}
		case kept[key] > 0:
			kept[key]--
		case item.isImport() && !item.hasImplicitEffect(), strings.HasPrefix(key, "func Benchmark"), c.onlyGainedRows(item):
			// These can change without affecting an existing test.
		default:
			return true
		}
	}
	return false
}

// onlyGainedRows reports whether a table grew and that shows as a change to the tests that use it.
func (c *change) onlyGainedRows(table supportItem) bool {
	used := slices.ContainsFunc(c.before.tests, func(t *test) bool { return slices.Contains(t.data, table.span) })
	if !used {
		return false
	}
	return slices.ContainsFunc(c.after.support, func(item supportItem) bool {
		if !item.isData() || !slices.Equal(item.names(), table.names()) {
			return false
		}
		before := rowKeys(table.span)
		return len(before) > 0 && filetext.IsSubsequence(before, rowKeys(item.span))
	})
}

func rowKeys(table syntax.Span) []string {
	var keys []string
	for _, row := range tableRows(table) {
		keys = append(keys, row.Key())
	}
	return keys
}

// gainsEffectiveSupport reports whether something was added that takes effect without being named, or
// that redefines a name which old tests use.
func (c *change) gainsEffectiveSupport(oldWords set) bool {
	// A new file reaches other tests only through its package or by a name that runners know.
	shared := c.after.Language == syntax.Go || path.Base(c.Path) == "conftest.py" || path.Base(c.Path) == "__init__.py"
	if c.Old == nil && !shared {
		return filetext.MatchesAny(c.Path, "**/__mocks__/**") || c.after.Language == syntax.Python && slices.ContainsFunc(c.after.support, patchesModule)
	}
	if !shared || c.after.Language == syntax.Go {
		oldWords = c.before.testWords()
	}
	existing := map[string]int{}
	for _, item := range c.before.support {
		existing[item.group+item.span.Key()]++
	}
	for _, item := range c.after.support {
		key := item.group + item.span.Key()
		existing[key]--
		if existing[key] >= 0 || item.isHeader || !c.reachesOldTests(item) {
			continue
		}
		if item.hasImplicitEffect() {
			return true
		}
		// In Go a second definition of a name does not compile, so nothing is taken over.
		if c.after.Language == syntax.Go || item.isImport() || item.isData() && c.before.definesData(item.names()) {
			continue
		}
		if slices.ContainsFunc(item.names(), func(name string) bool { return oldWords[name] }) {
			return true
		}
	}
	return false
}

// patchesModule reports whether a statement assigns to another module when its file is imported.
func patchesModule(item supportItem) bool {
	return item.group == "" && (item.span.At(0).Is("setattr") || item.span.At(1).Is(".") && item.span.Find("=") >= 0)
}

func (v *version) definesData(names []string) bool {
	return slices.ContainsFunc(v.support, func(item supportItem) bool { return item.isData() && slices.Equal(item.names(), names) })
}

// reachesOldTests is false for an item in a group that holds only new tests.
func (c *change) reachesOldTests(item supportItem) bool {
	if c.Role == Code && len(c.before.tests) == 0 {
		return false
	}
	return item.group == "" || slices.ContainsFunc(c.before.tests, func(t *test) bool { return strings.HasPrefix(t.group.name, item.group) })
}

// testWords returns the identifiers in a file's tests and their helpers.
func (v *version) testWords() set {
	var spans []syntax.Span
	for _, t := range v.tests {
		spans = append(spans, t.span)
	}
	for _, item := range v.support {
		spans = append(spans, item.span)
	}
	return wordsOf(spans...)
}

// redirectsImport reports whether a name that the file already imported now comes from somewhere else.
func (c *change) redirectsImport() bool {
	after := c.after.imports()
	for name, source := range c.before.imports() {
		now, imported := after[name]
		if imported && now != source {
			return true
		}
	}
	return false
}

func (v *version) imports() map[string]string {
	sources := map[string]string{}
	for _, item := range v.support {
		if item.isImport() {
			for name, source := range importSources(item.span.WithoutAttributes()) {
				sources[item.group+name] = source
			}
		}
	}
	return sources
}

var focusMark = lazyregexp.New(`\b(it|test|describe|suite) \. only\b|\bf(it|describe) \( "`)

// focusesTests reports whether a new `.only` stops the file's other tests from running.
func (c *change) focusesTests() bool {
	if c.Old == nil || c.after.Language != syntax.JavaScript {
		return false
	}
	return len(focusMark().FindAllString(c.after.All().Key(), -1)) > len(focusMark().FindAllString(c.before.All().Key(), -1))
}
