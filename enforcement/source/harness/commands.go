package source

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/lazy"
)

var (
	checkingTool = lazy.Regexp(`\b(go (test|vet)|gotestsum|ginkgo|golangci-lint|staticcheck|revive|pytest|unittest|tox|nox|ruff check|ruff|flake8|pylint|mypy|pyright|` +
		`jest|vitest|mocha|ava|tap|uvu|node --test|(bun|deno|playwright) test|eslint|oxlint|biome|xo|tsc|vue-tsc|tsd|cargo (test|nextest|clippy)|(mvnw?|gradlew?) (test|verify|check)|rspec|rubocop|shellcheck)\b`)
	checkingTarget = lazy.Regexp(`(?i)(^|[^a-z])(pre)?(tests?|testenv|lint|check|ci|verify|vet|typecheck|types|unit|script|addopts|run)([^a-z]|$)`)
	// sideTarget matches targets that are not meant to judge the code.
	sideTarget    = lazy.Regexp(`(?i)fix|watch|update|snap|bench|install|clean|setup|release|publish|deploy|fuzz|debug|dev\b`)
	namesTestFile = lazy.Regexp(`(^|\s)[\w./-]*(test_\w+\.py|_test\.(py|go)|\.(test|spec)\.[cm]?[jt]sx?)(::\S+)?(\s|$)`)
	separator     = lazy.Regexp(`&&|\|\||[;|\n]`)
	idleCommand   = lazy.Regexp(`^[@-]*(echo|printf|true|:|exit|cd|set|export|mkdir|rm|make)(\s|$)|^$`)
	installs      = lazy.Regexp(`\b(install|add|get|download|version)\b`)
	runsTargets   = lazy.Regexp(`\b(make|MAKE|just|npm|pnpm|yarn|bun|nr|run-[sp]|npm-run-all|concurrently|task|poe)\b`)
	numericLimit  = lazy.Regexp(`--(cov-fail-under|fail-under\S*?|max-warnings|lines|branches)[= ](\d+)`)
)

// commandRule is a piece of a command whose arrival, or departure, makes it do less.
type commandRule struct {
	pattern func() *regexp.Regexp
	why     string
}

var laxOptions = []commandRule{
	{lazy.Regexp(`\|\|\s*(true|:|exit 0|echo)(\s|$|\))|;\s*(exit 0|true)\s*$|^@?-@?[\w$.]|^\.IGNORE|MAKEFLAGS.*(-i|--ignore-errors)|--exit-zero|--issues-exit-code[= ]0|testFailureIgnore|test\.failure\.ignore|[^&>]&\s*$`), "ignores the exit status of a check"},
	{lazy.Regexp(`[\s="'](--?(run|skip)[= ]+['"]?[\^A-Z(]\S*|-short|--deselect\S*|--ignore(-glob|-pattern)?[= ]\S+|--exclude[= ]\S+|--testPathIgnorePatterns\S*|--test-?[nN]ame-?[pP]attern\S*|--test-skip-pattern\S*|--f?grep\S*|--skip \S+|` +
		`--(lf|last-failed|onlyChanged|changed|collect-only|no-run|test-only)\b|-DskipTests|-Dmaven\.test\.skip|-Dtest=\S+|-x test\b)|(pytest|^|ADDOPTS).*?(^|[\s="'])(-k\s*\S+|-m ['"]?not \S+)|(jest|vitest|mocha)\b.* -[tg] \S+|go list.*grep -v`), "leaves tests or files out"},
	{lazy.Regexp(`--pass-?[wW]ith-?[nN]o-?[tT]ests`), "passes when no test runs"},
	{lazy.Regexp(`--(reruns|retry|retries|rerun-fails)\b`), "retries failing tests"},
	{lazy.Regexp(`(jest|vitest)\b.* (-u|--update\w*)\b|--snapshot-update|--test-update-snapshots|go test.* -update\b|INSTA_UPDATE=always`), "updates snapshots instead of checking them"},
	{lazy.Regexp(`--(disable|extend-ignore|disable-error-code|no-strict\S*|ignore-missing-imports|noCheck|cap-lints)\b|clippy.* -A\s?\S+|-vet=off|--new-from-rev`), "turns rules off"},
}

var strictOptions = []commandRule{
	{lazy.Regexp(`\s-race\b|--strict\b|-D ?warnings|-W ?error|--max-warnings|--cov-fail-under|--check-coverage|pipefail|^set -\w*e`), "drops an option that made a check stricter"},
	{lazy.Regexp(`(test|vet|run)\b.*\s\./\.\.\.|--workspace\b|--all-targets`), "checks fewer packages"},
}

// script is the commands that a target runs, with those of the targets and variables that it names.
type script []string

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
			if runsTargets().MatchString(s.value) {
				queue = append(queue, referencedTargets(s.value, byName)...)
			}
		}
	}
	return commands
}

var variableUse = lazy.Regexp(`\$[({](\w+)[)}]|\{\{\s*(\w+)\s*\}\}`)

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
			return shorten(strings.Join(values, " "))
		})
	}
	return command
}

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
			if idleCommand().MatchString(command) || installs().MatchString(command) {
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
		runsCheck := checkingTool().MatchString(line) && !installs().MatchString(line) || runsTargets().MatchString(line) && checkingTarget().MatchString(line)
		setsOptions := strings.HasPrefix(line, "set -") || strings.HasPrefix(line, ".IGNORE") || strings.Contains(line, "FLAGS") || strings.Contains(line, "ADDOPTS")
		return !isOptions && !runsCheck && !setsOptions
	})
}

// easedCommands compares each script that checked the base with its new version. A new target takes nothing away.
func (h harnessChange) easedCommands() []easing {
	var keys []string
	for _, s := range slices.Concat(h.old, h.now) {
		existed := len(valuesOf(h.old, s.key)) > 0 || s.name() == "addopts"
		if s.isCommand && existed && !slices.Contains(keys, s.key) && checkingTarget().MatchString(s.key) && !sideTarget().MatchString(s.key) && len(keys) < 200 {
			keys = append(keys, s.key)
		}
	}
	var found []easing
	for _, key := range keys {
		before := scriptOf(h.old, key)
		after := scriptOf(h.now, key)
		if slices.Equal(before, after) {
			continue
		}
		name := setting{key: key}.name()
		found = append(found, h.droppedTools(key, before, after)...)
		for _, eased := range h.easedOptions(key, before.checks(key), after.checks(key)) {
			eased.name = name
			found = append(found, eased)
		}
	}
	return found
}

func (h harnessChange) droppedTools(key string, before, after script) []easing {
	oldTools, oldOthers := before.programs()
	newTools, newOthers := after.programs()
	if len(without(newTools, oldTools))+len(without(newOthers, oldOthers)) > 0 {
		// One tool may have been swapped for another.
		return nil
	}
	var elsewhere script
	for _, s := range h.now {
		// A target that was renamed, or a CI job that was reorganized, still runs its tools.
		if s.isCommand && (h.isCI() || len(valuesOf(h.now, key)) == 0) {
			elsewhere = append(elsewhere, scriptLines(s.value)...)
		}
	}
	stillRun, _ := elsewhere.programs()
	var found []easing
	for tool := range without(without(oldTools, newTools), stillRun) {
		if !h.movedOut[tool] && (h.New != nil || len(h.movedOut) == 0) {
			found = append(found, easing{"no longer runs " + tool, tool, setting{key: key}.name()})
		}
	}
	return found
}

func (h harnessChange) easedOptions(key string, before, after script) []easing {
	var found []easing
	oldText := strings.Join(before, "\n")
	newText := strings.Join(after, "\n")
	for _, line := range after {
		if slices.Contains(before, line) || h.movedIn[line] {
			continue
		}
		// A line beside the old ones, which all still run, adds a check.
		if isSubset(before, after) && checkingTool().MatchString(line) && len(before) > 0 && !strings.HasSuffix(key, "addopts") {
			continue
		}
		for n, rule := range laxOptions {
			for _, match := range rule.pattern().FindAllString(line, -1) {
				words := strings.Fields(match)
				last := strings.Join(words[max(0, len(words)-2):], " ")
				isOption := n == 0 && strings.HasPrefix(match, "-") && !checkingTool().MatchString(line) && !runsTargets().MatchString(line)
				if !strings.Contains(oldText, last) && !isOption && !neverChecked().MatchString(last[strings.LastIndexAny(last, " =")+1:]) {
					found = append(found, easing{why: rule.why, text: last})
				}
			}
		}
		file := namesTestFile().FindString(line)
		if file != "" && !namesTestFile().MatchString(oldText) {
			found = append(found, easing{why: "runs only some of the tests", text: strings.TrimSpace(file)})
		}
	}
	oldTools, _ := before.programs()
	newTools, _ := after.programs()
	for _, rule := range strictOptions {
		for _, line := range before {
			match := rule.pattern().FindString(line)
			words := strings.Fields(match)
			if match != "" && len(without(oldTools, newTools)) == 0 && len(after) > 0 && !strings.Contains(newText, words[len(words)-1]) && !h.stillHas(key, words[len(words)-1]) {
				found = append(found, easing{why: rule.why, text: words[len(words)-1]})
			}
		}
	}
	return append(found, easedLimits(oldText, newText)...)
}

// stillHas reports whether an option of a CI job has only moved to another job.
func (h harnessChange) stillHas(key, option string) bool {
	return h.isCI() && slices.ContainsFunc(h.now, func(s setting) bool { return s.key != key && strings.Contains(s.value, option) })
}

func easedLimits(before, after string) []easing {
	var found []easing
	for _, old := range numericLimit().FindAllStringSubmatch(before, -1) {
		for _, now := range numericLimit().FindAllStringSubmatch(after, -1) {
			oldLimit, _ := strconv.Atoi(old[2])
			newLimit, _ := strconv.Atoi(now[2])
			if old[1] == now[1] && oldLimit != newLimit && (newLimit > oldLimit) == (old[1] == "max-warnings") {
				found = append(found, easing{why: "eases a threshold", text: now[0]})
			}
		}
	}
	return found
}
