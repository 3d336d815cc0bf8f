package harness

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/beevik/etree"
	"github.com/pelletier/go-toml/v2"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// splicer is [Splice] for one format of manifest.
type splicer func(code, tests []byte, withTools bool) ([]byte, error)

// Splice combines two versions of a manifest. It returns the version code with the harness sections of
// the version tests and, if withTools is true, with its test dependencies too. It returns code itself
// if that changes nothing, or if the manifest's format is unknown or it cannot be parsed.
func Splice(name string, code, tests []byte, withTools bool) []byte {
	splice := splicerOf(name)
	if splice == nil || !filetext.IsReadable(code) || !filetext.IsReadable(tests) {
		return code
	}
	mixed, err := splice(code, tests, withTools)
	if err != nil {
		// The run that reads the broken manifest reports it.
		return code
	}
	return mixed
}

func splicerOf(name string) splicer {
	switch path.Base(name) {
	case "package.json":
		return splicePackageJSON
	case "pyproject.toml":
		return tomlSplicer(pyprojectHarness, pyprojectTools)
	case "Cargo.toml":
		return tomlSplicer(cargoHarness, []string{"dev-dependencies"})
	case "setup.cfg":
		return spliceSetupConfig
	case "pom.xml":
		return splicePOM
	case "build.gradle", "build.gradle.kts":
		return spliceGradle
	}
	return nil
}

// The keys of each manifest that belong to the harness, and those that list test tools.
var (
	packageHarness   = []string{"scripts", "jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig", "eslintIgnore", "xo", "standard", "prettier"}
	pyprojectHarness = []string{
		"tool.pytest", "tool.ruff", "tool.mypy", "tool.pyright", "tool.basedpyright", "tool.ty", "tool.pylint", "tool.flake8", "tool.black",
		"tool.isort", "tool.coverage", "tool.tox", "tool.poe", "tool.pdm.scripts", "tool.hatch.envs",
	}
	pyprojectTools = []string{
		"dependency-groups", "tool.poetry.group", "tool.poetry.dev-dependencies", "tool.uv.dev-dependencies", "tool.pdm.dev-dependencies",
		"project.optional-dependencies.test", "project.optional-dependencies.tests", "project.optional-dependencies.dev",
	}
	cargoHarness = []string{"lints", "workspace.lints", "test", "profile.test", "package.autotests", "lib.test", "lib.doctest", "lib.harness"}
)

func splicePackageJSON(code, tests []byte, withTools bool) ([]byte, error) {
	// Raw values keep the order of nested keys, which matters in "exports".
	var target, from map[string]json.RawMessage
	if err := json.Unmarshal([]byte(filetext.Normalize(code)), &target); err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(filetext.Normalize(tests)), &from); err != nil {
		return nil, err
	}
	if target == nil {
		return code, nil
	}
	keys := packageHarness
	if withTools {
		keys = append(slices.Clone(keys), "devDependencies")
	}
	mixed := maps.Clone(target)
	for _, key := range keys {
		delete(mixed, key)
		if from[key] != nil {
			mixed[key] = from[key]
		}
	}
	if reflect.DeepEqual(mixed, target) {
		return code, nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(mixed)
	return []byte(text.String()), err
}

func tomlSplicer(harness, tools []string) splicer {
	return func(code, tests []byte, withTools bool) ([]byte, error) {
		target := map[string]any{}
		from := map[string]any{}
		if err := toml.Unmarshal([]byte(filetext.Normalize(code)), &target); err != nil {
			return nil, err
		}
		if err := toml.Unmarshal([]byte(filetext.Normalize(tests)), &from); err != nil {
			return nil, err
		}
		keys := harness
		if withTools {
			keys = slices.Concat(harness, tools)
		}
		changed := false
		for _, key := range keys {
			keyChanged := copyKey(target, from, strings.Split(key, "."))
			changed = changed || keyChanged
		}
		if !changed {
			return code, nil
		}
		return toml.Marshal(target)
	}
}

// copyKey makes a nested key of target the same as in from, and reports whether that changed it.
func copyKey(target, from map[string]any, key []string) bool {
	name := key[0]
	value := from[name]
	if len(key) > 1 {
		table, isTable := target[name].(map[string]any)
		if !isTable {
			table = map[string]any{}
		}
		fromTable, _ := value.(map[string]any)
		changed := copyKey(table, fromTable, key[1:])
		if !changed {
			return false
		}
		value = table
		if len(table) == 0 {
			value = nil
		}
	} else if reflect.DeepEqual(target[name], value) {
		return false
	}
	delete(target, name)
	if value != nil {
		target[name] = value
	}
	return true
}

var setupHarnessSection = lazyregexp.New(`^\[(tool:pytest|pytest|flake8|mypy|coverage:|pylint|pycodestyle|pydocstyle|isort|tox:|testenv)`)

func spliceSetupConfig(code, tests []byte, _ bool) ([]byte, error) {
	rest, current := splitSetupConfig(code)
	_, wanted := splitSetupConfig(tests)
	if current == wanted {
		return code, nil
	}
	return []byte(rest + "\n" + wanted), nil
}

func splitSetupConfig(content []byte) (rest, harness string) {
	var restText, harnessText strings.Builder
	section := &restText
	for line := range strings.Lines(filetext.Normalize(content)) {
		if setupHarnessSection().MatchString(line) {
			section = &harnessText
		} else if strings.HasPrefix(line, "[") {
			section = &restText
		}
		section.WriteString(line)
	}
	return restText.String(), harnessText.String()
}

var (
	mavenHarnessPlugin   = lazyregexp.New(`surefire|failsafe|checkstyle|spotbugs|pmd|jacoco|spotless|detekt|ktlint`)
	mavenHarnessProperty = lazyregexp.New(`(?i)skip|^test$|groups$|^maven\.test\.|` + `^(surefire|failsafe|checkstyle|spotbugs|pmd|jacoco)\.[^v]`)
)

// pomHarness returns the elements of a POM that belong to the harness and, if asked, its test dependencies.
func pomHarness(document *etree.Document, withTools bool) []*etree.Element {
	var elements []*etree.Element
	for _, id := range slices.Concat(document.FindElements("/project/build/plugins/plugin/artifactId"), document.FindElements("/project/build/pluginManagement/plugins/plugin/artifactId")) {
		if mavenHarnessPlugin().MatchString(id.Text()) {
			elements = append(elements, id.Parent())
		}
	}
	for _, property := range document.FindElements("/project/properties/*") {
		if mavenHarnessProperty().MatchString(property.Tag) {
			elements = append(elements, property)
		}
	}
	if withTools {
		elements = append(elements, document.FindElements("/project/dependencies/dependency[scope='test']")...)
	}
	return elements
}

func splicePOM(code, tests []byte, withTools bool) ([]byte, error) {
	target := etree.NewDocument()
	from := etree.NewDocument()
	if err := target.ReadFromBytes(code); err != nil {
		return nil, err
	}
	if err := from.ReadFromBytes(tests); err != nil {
		return nil, err
	}
	current := pomHarness(target, withTools)
	wanted := pomHarness(from, withTools)
	if slices.EqualFunc(current, wanted, func(a, b *etree.Element) bool { return reflect.DeepEqual(xmlSettings(a, ""), xmlSettings(b, "")) }) {
		return code, nil
	}
	for _, element := range current {
		element.Parent().RemoveChild(element)
	}
	for _, element := range wanted {
		parent := &target.Element
		for tag := range strings.SplitSeq(strings.Trim(element.Parent().GetPath(), "/"), "/") {
			if parent.SelectElement(tag) == nil {
				parent.CreateElement(tag)
			}
			parent = parent.SelectElement(tag)
		}
		parent.AddChild(element.Copy())
	}
	return target.WriteToBytes()
}

var gradleHarnessStatement = lazyregexp.New(`^(tasks \. )?((test|check|checkstyle\w*|detekt|spotless|ktlint|pmd|spotbugs|jacoco\w*)\b|\w+ (< \w+ > )?[(<] "?([tT]est|check)\b)`)

func gradleHarness(content []byte) []syntax.Span {
	return slices.DeleteFunc(syntax.Parse(syntax.Kotlin, string(content)).All().Statements(), func(statement syntax.Span) bool {
		return !gradleHarnessStatement().MatchString(statement.Key())
	})
}

func spliceGradle(code, tests []byte, withTools bool) ([]byte, error) {
	var edits []filetext.Edit
	current := gradleHarness(code)
	wanted := gradleHarness(tests)
	if !slices.EqualFunc(current, wanted, func(a, b syntax.Span) bool { return a.Key() == b.Key() }) {
		for _, statement := range current {
			edits = append(edits, filetext.Edit{Start: statement.At(0).Start, End: statement.Last().End})
		}
		for _, statement := range wanted {
			edits = append(edits, filetext.Edit{Start: len(code), End: len(code), Text: "\n" + statement.Text() + "\n"})
		}
	}
	if withTools {
		syntax.Parse(syntax.Kotlin, string(tests)).All().Walk(func(statement syntax.Span) bool {
			if statement.At(0).Is("testImplementation", "testRuntimeOnly", "testCompileOnly") && !strings.Contains(string(code), statement.Text()) {
				edits = append(edits, filetext.Edit{Start: len(code), End: len(code), Text: "\ndependencies { " + statement.Text() + " }\n"})
			}
			return statement.At(0).Is("dependencies")
		})
	}
	return filetext.Apply(string(code), edits...), nil
}
