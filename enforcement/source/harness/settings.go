package harness

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/beevik/etree"
	"github.com/goccy/go-yaml"
	"github.com/pelletier/go-toml/v2"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// setting is one value of a settings file, one item of a list in it, or one line of a script.
type setting struct {
	// key is the path to the value, joined by dots. For a line of a script it is the target's name.
	key, value string
	// isCommand is true for shell commands and their options.
	isCommand bool
}

// name is the last part of the key.
func (s setting) name() string {
	return s.key[strings.LastIndexByte(s.key, '.')+1:]
}

func commandSetting(key, command string) setting {
	return setting{key: key, value: command, isCommand: true}
}

func settingLines(settings []setting) []string {
	var lines []string
	for _, s := range settings {
		lines = append(lines, s.key+"="+s.value)
	}
	return lines
}

// maxSettings limits what is read from one file, in which YAML aliases can repeat values without end.
const maxSettings = 5000

// harnessSettings returns the settings in the harness part of one version of a file.
func harnessSettings(f File, content []byte) []setting {
	if content == nil || !filetext.IsReadable(content) || filetext.IsVendored(f.Path) {
		return nil
	}
	var settings []setting
	if f.IsManifest {
		_, settings = manifestSettings(f.Path, content)
	} else {
		settings = readSettings(f.Path, filetext.Normalize(content))
	}
	return settings[:min(len(settings), maxSettings)]
}

// manifestSettings splits a manifest into its harness section and the rest. Both are nil if it has no such section.
func manifestSettings(name string, content []byte) (rest, harness []setting) {
	if splicerOf(name) == nil || content == nil || !filetext.IsReadable(content) {
		return nil, nil
	}
	text := filetext.Normalize(content)
	var keys []string
	switch path.Base(name) {
	case "package.json":
		keys = packageHarness
	case "pyproject.toml":
		keys = pyprojectHarness
	case "Cargo.toml":
		keys = cargoHarness
	case "setup.cfg":
		restText, harnessText := splitSetupConfig(content)
		return iniSettings(restText), iniSettings(harnessText)
	case "pom.xml":
		return pomSettings(content)
	default:
		return gradleSettings(text)
	}
	for _, s := range readSettings(name, text) {
		if slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(s.key+".", key+".") }) {
			harness = append(harness, s)
		} else {
			rest = append(rest, s)
		}
	}
	return rest, harness
}

var commandKey = lazyregexp.New(`(^|\.)(scripts|tasks|poe)\.|(^|\.)(run|script|cmds?|commands?|addopts|args|entry|rustflags|alias\.\w+)$`)

// readSettings parses a file in the format that its name suggests. A file that cannot be parsed has no
// settings.
func readSettings(name, text string) []setting {
	var settings []setting
	var document any
	switch {
	case filetext.MatchesAny(name, "**/{*[mM]akefile,*.mk,*[jJ]ustfile,*.just}"):
		return recipeSettings(text)
	case filetext.MatchesAny(name, "**/*.toml", "**/.cargo/config"):
		if err := toml.Unmarshal([]byte(text), &document); err == nil {
			flatten(document, "", &settings)
		}
	case filetext.MatchesAny(name, "**/*.{yml,yaml}"):
		// These are other tools' files, in any form of YAML, so the rules of package yamltree do not apply.
		if err := yaml.Unmarshal([]byte(text), &document); err == nil {
			flatten(document, "", &settings)
		}
	case filetext.MatchesAny(name, "**/*.{ini,cfg,conf,properties}", "**/{.coveragerc,.flake8,*pylintrc}"):
		settings = iniSettings(text)
	case filetext.MatchesAny(name, "**/.*ignore"):
		for _, line := range scriptLines(text) {
			settings = append(settings, setting{key: "ignore", value: line})
		}
	case filetext.MatchesAny(name, "**/*.{json,jsonc,json5}", "**/.*rc") || syntax.LanguageOf(name) == syntax.JavaScript:
		settings = objectSettings(syntax.Parse(syntax.JavaScript, text).All(), "")
	default:
		for _, line := range scriptLines(text) {
			settings = append(settings, setting{key: "script", value: strings.TrimSpace(line)})
		}
	}
	for i := range settings {
		settings[i].isCommand = commandKey().MatchString(settings[i].key)
	}
	return settings
}

func joinKey(prefix, name string) string {
	if prefix == "" {
		return name
	}
	return prefix + "." + name
}

// flatten lists the values of a decoded document.
func flatten(value any, key string, settings *[]setting) {
	if len(*settings) >= maxSettings || len(key) > 1000 {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			// Letting a step of a CI job fail matters only if the step checks something.
			command, isStep := value["run"].(string)
			if (name == "continue-on-error" || name == "if") && (isStep && !checkingTool().MatchString(command) || value["uses"] != nil) {
				continue
			}
			flatten(value[name], joinKey(key, name), settings)
		}
	case []any:
		for _, item := range value {
			flatten(item, key, settings)
		}
		if len(value) == 0 {
			*settings = append(*settings, setting{key: key})
		}
	default:
		*settings = append(*settings, setting{key: key, value: fmt.Sprint(value)})
	}
}

// objectSettings lists the values in JSON, or in the objects and blocks of a settings script.
func objectSettings(span syntax.Span, key string) []setting {
	var settings []setting
	s := span.Source
	for _, statement := range span.Statements() {
		for _, part := range statement.Split(",", ";") {
			inner := key
			named := part.At(1).Is(":") || s.Language == syntax.Kotlin && part.At(0).Kind == syntax.Word && part.Len() > 1
			if named {
				inner = joinKey(key, part.At(0).Value())
				part = part.Skip(1)
			}
			if named && part.At(0).Is(":", "=") {
				part = part.Skip(1)
			}
			if part.Len() == 1 {
				settings = append(settings, setting{key: inner, value: part.At(0).Value()})
			} else if part.Find("(", "[", "{") < 0 && part.Len() > 0 {
				settings = append(settings, setting{key: inner, value: part.Key()})
			}
			for i := part.From; i < part.To; i = s.Next(i) {
				if s.At(i).Pair > i {
					settings = append(settings, objectSettings(s.Inside(i), inner)...)
				}
			}
		}
	}
	return settings
}

func gradleSettings(text string) (rest, harness []setting) {
	for _, statement := range syntax.Parse(syntax.Kotlin, text).All().Statements() {
		if gradleHarnessStatement().MatchString(statement.Key()) {
			harness = append(harness, objectSettings(statement, "")...)
		} else {
			rest = append(rest, setting{value: statement.Key()})
		}
	}
	return rest, harness
}

func pomSettings(content []byte) (rest, harness []setting) {
	document := etree.NewDocument()
	if err := document.ReadFromBytes(content); err != nil {
		return nil, nil
	}
	for _, element := range pomHarness(document, false) {
		harness = append(harness, xmlSettings(element, "")...)
		element.Parent().RemoveChild(element)
	}
	return xmlSettings(&document.Element, ""), harness
}

func xmlSettings(element *etree.Element, key string) []setting {
	key = joinKey(key, element.Tag)
	var settings []setting
	text := strings.TrimSpace(element.Text())
	if text != "" {
		settings = append(settings, setting{key: key, value: text})
	}
	for _, child := range element.ChildElements() {
		settings = append(settings, xmlSettings(child, key)...)
	}
	return settings
}

// scriptLines returns the lines that are not blank or comments, with continued lines joined.
func scriptLines(text string) []string {
	var lines []string
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\\\n", " "), "\n") {
		trimmed := strings.TrimLeft(line, " \t@")
		if trimmed != "" && !strings.HasPrefix(trimmed, "#") {
			code, _, _ := strings.Cut(line, " # ")
			lines = append(lines, code)
		}
	}
	return lines
}

func iniSettings(text string) []setting {
	var settings []setting
	var section, key string
	for _, line := range scriptLines(text) {
		value := line
		if strings.HasPrefix(line, ";") {
			continue
		}
		if strings.HasPrefix(line, "[") {
			section = strings.Trim(line, "[] ")
			continue
		}
		if !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, "\t") {
			var name string
			name, value, _ = strings.Cut(line, "=")
			key = joinKey(section, strings.TrimSpace(name))
		}
		isCommand := commandKey().MatchString(key)
		for item := range strings.SplitSeq(value, ",") {
			if isCommand {
				settings = append(settings, commandSetting(key, strings.TrimSpace(value)))
				break
			}
			if strings.TrimSpace(item) != "" {
				settings = append(settings, setting{key: key, value: strings.TrimSpace(item)})
			}
		}
	}
	return settings
}

var (
	recipeVariable = lazyregexp.New(`^(export\s+|override\s+)?([\w.-]+)\s*[:?+!]*=\s*(.*)`)
	recipeTarget   = lazyregexp.New(`^@?([^\s:]+)[^:]*::?\s*([^#]*)`)
)

// everyTarget is the key of what a Makefile applies to all of its targets.
const everyTarget = "*"

// recipeSettings reads a Makefile or a justfile. A target's prerequisites become a command that makes them.
func recipeSettings(text string) []setting {
	var settings []setting
	target := ""
	for _, line := range scriptLines(text) {
		variable := recipeVariable().FindStringSubmatch(line)
		header := recipeTarget().FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "\t") || strings.HasPrefix(line, " "):
			settings = append(settings, commandSetting(target, strings.TrimSpace(line)))
		case strings.HasPrefix(line, ".IGNORE") || variable != nil && (variable[1] != "" || variable[2] == "MAKEFLAGS"):
			settings = append(settings, commandSetting(everyTarget, line))
		case variable != nil:
			settings = append(settings, commandSetting("$"+variable[2], variable[3]))
		case header != nil && header[1] != ".PHONY":
			target = header[1]
			prerequisites, command, _ := strings.Cut(header[2], ";")
			settings = append(settings, commandSetting(target, "make "+prerequisites), commandSetting(target, strings.TrimSpace(command)))
		}
	}
	return settings
}
