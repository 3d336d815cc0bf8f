package harness

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

var (
	checkingTool = lazyregexp.New(`\b(go (test|vet)|gotestsum|ginkgo|golangci-lint|staticcheck|revive|pytest|unittest|tox|nox|ruff check|ruff|flake8|pylint|mypy|pyright|` +
		`jest|vitest|mocha|ava|tap|uvu|node --test|(bun|deno|playwright) test|eslint|oxlint|biome|xo|tsc|vue-tsc|tsd|cargo (test|nextest|clippy)|(mvnw?|gradlew?) (test|verify|check)|rspec|rubocop|shellcheck)\b`)
	checkingTarget = lazyregexp.New(`(?i)(^|[^a-z])(pre)?(tests?|testenv|lint|check|ci|verify|vet|typecheck|types|unit|script|addopts|run)([^a-z]|$)`)
	// helperTarget matches targets that are not meant to judge the code.
	helperTarget     = lazyregexp.New(`(?i)fix|watch|update|snap|bench|install|clean|setup|release|publish|deploy|fuzz|debug|dev\b`)
	testFileArgument = lazyregexp.New(`(^|\s)[\w./-]*(test_\w+\.py|_test\.(py|go)|\.(test|spec)\.[cm]?[jt]sx?)(::\S+)?(\s|$)`)
	separator        = lazyregexp.New(`&&|\|\||[;|\n]`)
	trivialCommand   = lazyregexp.New(`^[@-]*(echo|printf|true|:|exit|cd|set|export|mkdir|rm|make)(\s|$)|^$`)
	installCommand   = lazyregexp.New(`\b(install|add|get|download|version)\b`)
	targetRunner     = lazyregexp.New(`\b(make|MAKE|just|npm|pnpm|yarn|bun|nr|run-[sp]|npm-run-all|concurrently|task|poe)\b`)
	numericLimit     = lazyregexp.New(`--(cov-fail-under|fail-under\S*?|max-warnings|lines|branches)[= ](\d+)`)
)

// commandRule matches a part of a command. Adding one of easingOptions, or removing one of
// strictOptions, makes a check do less.
type commandRule struct {
	pattern func() *regexp.Regexp
	why     string
}

var easingOptions = []commandRule{
	{lazyregexp.New(`\|\|\s*(true|:|exit 0|echo)(\s|$|\))|;\s*(exit 0|true)\s*$|^@?-@?[\w$.]|^\.IGNORE|MAKEFLAGS.*(-i|--ignore-errors)|--exit-zero|--issues-exit-code[= ]0|testFailureIgnore|test\.failure\.ignore|[^&>]&\s*$`), "ignores the exit status of a check"},
	{lazyregexp.New(`[\s="'](--?(run|skip)[= ]+['"]?[\^A-Z(]\S*|-short|--deselect\S*|--ignore(-glob|-pattern)?[= ]\S+|--exclude[= ]\S+|--testPathIgnorePatterns\S*|--test-?[nN]ame-?[pP]attern\S*|--test-skip-pattern\S*|--f?grep\S*|--skip \S+|` +
		`--(lf|last-failed|onlyChanged|changed|collect-only|no-run|test-only)\b|-DskipTests|-Dmaven\.test\.skip|-Dtest=\S+|-x test\b)|(pytest|^|ADDOPTS).*?(^|[\s="'])(-k\s*\S+|-m ['"]?not \S+)|(jest|vitest|mocha)\b.* -[tg] \S+|go list.*grep -v`), "leaves tests or files out"},
	{lazyregexp.New(`--pass-?[wW]ith-?[nN]o-?[tT]ests`), "passes when no test runs"},
	{lazyregexp.New(`--(reruns|retry|retries|rerun-fails)\b`), "retries failing tests"},
	{lazyregexp.New(`(jest|vitest)\b.* (-u|--update\w*)\b|--snapshot-update|--test-update-snapshots|go test.* -update\b|INSTA_UPDATE=always`), "updates snapshots instead of checking them"},
	{lazyregexp.New(`--(disable|extend-ignore|disable-error-code|no-strict\S*|ignore-missing-imports|noCheck|cap-lints)\b|clippy.* -A\s?\S+|-vet=off|--new-from-rev`), "turns rules off"},
}

var strictOptions = []commandRule{
	{lazyregexp.New(`\s-race\b|--strict\b|-D ?warnings|-W ?error|--max-warnings|--cov-fail-under|--check-coverage|pipefail|^set -\w*e`), "drops an option that made a check stricter"},
	{lazyregexp.New(`(test|vet|run)\b.*\s\./\.\.\.|--workspace\b|--all-targets`), "checks fewer packages"},
}

// script is the commands that a target runs, with those of the targets and variables that it names.
type script []string

// scriptOf returns the commands that the target with this key runs.
func scriptOf(settings []setting, key string) script {
	var commands script
	byName := map[string][]setting{}
	for _, s := range settings {
		if s.isCommand {
			name := strings.TrimPrefix(s.key, "scripts.")
			byName[name] = append(byName[name], s)
		}
	}
	name := strings.TrimPrefix(key, "scripts.")
	seen := set{}
	for queue := []string{name, "pre" + name, "post" + name, everyTarget}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		for _, s := range byName[queue[0]] {
			commands = append(commands, scriptLines(expandVariables(s.value, byName))...)
			if targetRunner().MatchString(s.value) {
				queue = append(queue, referencedTargets(s.value, byName)...)
			}
		}
	}
	return commands
}

var variableUse = lazyregexp.New(`\$[({](\w+)[)}]|\{\{\s*(\w+)\s*\}\}`)

// expandVariables replaces the uses of Makefile and justfile variables with their values, up to three
// levels deep.
func expandVariables(command string, byName map[string][]setting) string {
	for range 3 {
		if len(command) > 10_000 {
			break
		}
		command = variableUse().ReplaceAllStringFunc(command, func(use string) string {
			var values []string
			for _, s := range byName["$"+strings.Trim(use, "$(){} ")] {
				values = append(values, s.value)
			}
			if values == nil {
				return strings.ToLower(strings.Trim(use, "$(){} "))
			}
			return filetext.Shorten(strings.Join(values, " "))
		})
	}
	return command
}

// referencedTargets returns the names of the targets that a command may run, including those that a
// pattern such as "test:*" matches.
func referencedTargets(command string, byName map[string][]setting) []string {
	var names []string
	for _, word := range strings.Fields(command) {
		word = strings.TrimPrefix(strings.Trim(word, `"'\/^;`), "npm:")
		prefix, _, isPattern := strings.Cut(word, "*")
		names = append(names, word)
		for name := range byName {
			if isPattern && prefix != "" && strings.HasPrefix(name, strings.TrimSuffix(prefix, ".")) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// programs returns the checking tools that the script runs, and its other commands that do some work.
func (s script) programs() (tools, others set) {
	tools = set{}
	others = set{}
	for _, line := range s {
		if strings.TrimLeft(line, "@") == "exit 0" || strings.HasPrefix(line, "exit 0 ") || strings.HasPrefix(line, "exit 0;") {
			break
		}
		for _, command := range separator().Split(line, -1) {
			command = strings.TrimSpace(command)
			if trivialCommand().MatchString(command) || installCommand().MatchString(command) {
				continue
			}
			found := checkingTool().FindAllString(command, -1)
			for _, tool := range found {
				tools[strings.TrimSuffix(tool, " check")] = true
			}
			if len(found) == 0 {
				others[command] = true
			}
		}
	}
	return tools, others
}

// checks returns the lines that run a check or set its options.
func (s script) checks(key string) script {
	isOptions := strings.HasSuffix(key, "addopts") || strings.HasSuffix(key, "args")
	return slices.DeleteFunc(slices.Clone(s), func(line string) bool {
		runsCheck := checkingTool().MatchString(line) && !installCommand().MatchString(line) || targetRunner().MatchString(line) && checkingTarget().MatchString(line)
		setsOptions := strings.HasPrefix(line, "set -") || strings.HasPrefix(line, ".IGNORE") || strings.Contains(line, "FLAGS") || strings.Contains(line, "ADDOPTS")
		return !isOptions && !runsCheck && !setsOptions
	})
}

// easedCommands compares each script that checked the base with its new version. A new target takes nothing away.
func (h fileChange) easedCommands() []Easing {
	var keys []string
	for _, s := range slices.Concat(h.before, h.after) {
		existed := len(valuesOf(h.before, s.key)) > 0 || s.name() == "addopts"
		if s.isCommand && existed && !slices.Contains(keys, s.key) && checkingTarget().MatchString(s.key) && !helperTarget().MatchString(s.key) && len(keys) < 200 {
			keys = append(keys, s.key)
		}
	}
	var found []Easing
	for _, key := range keys {
		before := scriptOf(h.before, key)
		after := scriptOf(h.after, key)
		if slices.Equal(before, after) {
			continue
		}
		name := setting{key: key}.name()
		found = append(found, h.droppedTools(key, before, after)...)
		for _, eased := range h.easedOptions(key, before.checks(key), after.checks(key)) {
			eased.Name = name
			found = append(found, eased)
		}
	}
	return found
}

// droppedTools finds the checking tools that a script no longer runs.
func (h fileChange) droppedTools(key string, before, after script) []Easing {
	oldTools, oldOthers := before.programs()
	newTools, newOthers := after.programs()
	if len(newTools.minus(oldTools))+len(newOthers.minus(oldOthers)) > 0 {
		// One tool may have been swapped for another.
		return nil
	}
	var elsewhere script
	for _, s := range h.after {
		// A target that was renamed, or a CI job that was reorganized, still runs its tools.
		if s.isCommand && (h.isCI() || len(valuesOf(h.after, key)) == 0) {
			elsewhere = append(elsewhere, scriptLines(s.value)...)
		}
	}
	stillRun, _ := elsewhere.programs()
	var found []Easing
	for tool := range oldTools.minus(newTools).minus(stillRun) {
		if !h.movedOut[tool] && (h.New != nil || len(h.movedOut) == 0) {
			found = append(found, Easing{Why: "no longer runs " + tool, Text: tool, Name: setting{key: key}.name()})
		}
	}
	return found
}

// easedOptions compares the options in two versions of a script's checking commands.
func (h fileChange) easedOptions(key string, before, after script) []Easing {
	return slices.Concat(
		h.addedEasingOptions(key, before, after),
		h.droppedStrictOptions(key, before, after),
		easedLimits(before.text(), after.text()),
	)
}

func (s script) text() string { return strings.Join(s, "\n") }

// addedEasingOptions finds the new options that make a check do less.
func (h fileChange) addedEasingOptions(key string, before, after script) []Easing {
	var found []Easing
	oldText := before.text()
	keepsOldLines := len(before) > 0 && filetext.IsSubset(before, after)
	for _, line := range after {
		if slices.Contains(before, line) || h.movedIn[line] {
			continue
		}
		// If all the old lines still run, a new line that runs a tool only adds a check.
		if keepsOldLines && checkingTool().MatchString(line) && !strings.HasSuffix(key, "addopts") {
			continue
		}
		found = append(found, easingOptionsIn(line, oldText)...)
		file := testFileArgument().FindString(line)
		if file != "" && !testFileArgument().MatchString(oldText) {
			found = append(found, Easing{Why: "runs only some of the tests", Text: strings.TrimSpace(file)})
		}
	}
	return found
}

// easingOptionsIn finds the easing options in one line that the old script did not have.
func easingOptionsIn(line, oldText string) []Easing {
	var found []Easing
	for n, rule := range easingOptions {
		for _, match := range rule.pattern().FindAllString(line, -1) {
			words := strings.Fields(match)
			option := strings.Join(words[max(0, len(words)-2):], " ")
			value := option[strings.LastIndexAny(option, " =")+1:]
			// The first rule matches make's "-" prefix, which a line of bare options starts with too.
			isBareOption := n == 0 && strings.HasPrefix(match, "-") && !checkingTool().MatchString(line) && !targetRunner().MatchString(line)
			if !strings.Contains(oldText, option) && !isBareOption && !neverChecked().MatchString(value) {
				found = append(found, Easing{Why: rule.why, Text: option})
			}
		}
	}
	return found
}

// droppedStrictOptions finds the strict options that are gone although every tool still runs.
func (h fileChange) droppedStrictOptions(key string, before, after script) []Easing {
	oldTools, _ := before.programs()
	newTools, _ := after.programs()
	if len(after) == 0 || len(oldTools.minus(newTools)) > 0 {
		return nil
	}
	var found []Easing
	newText := after.text()
	for _, rule := range strictOptions {
		for _, line := range before {
			words := strings.Fields(rule.pattern().FindString(line))
			if len(words) == 0 {
				continue
			}
			option := words[len(words)-1]
			if !strings.Contains(newText, option) && !h.movedToOtherJob(key, option) {
				found = append(found, Easing{Why: rule.why, Text: option})
			}
		}
	}
	return found
}

// movedToOtherJob reports whether an option of a CI job has only moved to another job.
func (h fileChange) movedToOtherJob(key, option string) bool {
	return h.isCI() && slices.ContainsFunc(h.after, func(s setting) bool { return s.key != key && strings.Contains(s.value, option) })
}

// easedLimits finds the numeric options, such as a coverage threshold, whose new value is less strict.
func easedLimits(before, after string) []Easing {
	var found []Easing
	for _, old := range numericLimit().FindAllStringSubmatch(before, -1) {
		for _, now := range numericLimit().FindAllStringSubmatch(after, -1) {
			oldLimit, _ := strconv.Atoi(old[2])
			newLimit, _ := strconv.Atoi(now[2])
			if old[1] == now[1] && oldLimit != newLimit && (newLimit > oldLimit) == (old[1] == "max-warnings") {
				found = append(found, Easing{Why: "eases a threshold", Text: now[0]})
			}
		}
	}
	return found
}
