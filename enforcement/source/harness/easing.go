package harness

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// addValues adds each setting to values, with and without its name, and with the tools that it runs.
func addValues(values set, settings []setting) {
	for _, s := range settings {
		values[s.name()+"="+s.value] = true
		if s.value != "true" && s.value != "false" && s.value != "off" {
			values[s.value] = true
		}
		for _, tool := range checkingTool().FindAllString(s.value, -1) {
			values[tool] = true
		}
	}
}

// missingFrom returns the settings that base does not have.
func missingFrom(base, settings []setting) []setting {
	has := map[setting]bool{}
	for _, s := range base {
		has[s] = true
	}
	return slices.DeleteFunc(slices.Clone(settings), func(s setting) bool { return has[s] })
}

var (
	exclusionKey = lazyregexp.New(`(?i)(^|\.)(extend-)?(ignores?|exclud\w+(-\w+)?|exclusions|skip-(dirs|files)|disable|omit|norecursedirs|per-file-ignores|\w*ignorePatterns|disable_error_code|testNamePattern|f?grep|includeTestsMatching)(\.|$)`)
	selectionKey = lazyregexp.New(`(?i)^((extend-)?select|enable|testpaths|python_files|testMatch|testRegex|include|roots|spec|projects|extends|enable_error_code)$`)
	// neverChecked matches what nobody wants checked: build output, dependencies and generated files.
	neverChecked = lazyregexp.New(`(?i)(^|[/*])\.?(node_modules|dist|build|out|target|coverage|vendor|venv|git|tox|cache|next|te?mp|generated|third_party|docs?|examples|\w*\.(md|json|d\.ts))\b|^!|^\.\.\.|TYPE_CHECKING`)
	strictKey    = lazyregexp.New(`(?i)^(strict\w*|noImplicit\w+|noUnused\w+|noUnchecked\w+|noFallthrough\w+|exactOptional\w+|checkJs|disallow_\w+|warn_\w+|check_untyped_defs|xfail_strict|check-coverage|forbid-?only|enable-all|autotests|tests?|doctest|harness|enabled|recommended|failOn\w+)$`)
	easingKey    = lazyregexp.New(`(?i)^(passWithNoTests|ignore_errors|ignore_missing_imports|continue-on-error|allow_failure|ignoreFailures|(\w*\.)?(skip|skipTests|skipITs)|testFailureIgnore|dangerouslyIgnore\w+|disable-all|noCheck|update(Snapshot)?|allow_untyped\w+|ignore_outcome)$`)
	thresholdKey = lazyregexp.New(`(?i)fail[_-]under$|thresholds?\b.*\.(lines|branches|functions|statements)$|^(nyc\.|c8\.)?(lines|branches|functions|statements)$|\.minimum$`)
	retryKey     = lazyregexp.New(`(?i)^(retry|retries|reruns|rerunFailingTestsCount|maxRetries)$`)
	// retiredRule matches the linters that golangci-lint has dropped.
	retiredRule = lazyregexp.New(`^(structcheck|varcheck|deadcode|golint|interfacer|maligned|scopelint|ifshort|exportloopref|tenv|megacheck)$`)
	ruleKey     = lazyregexp.New(`(^|\.)(rules|lints)\.|(^|\.)report[A-Z]\w+$`)
)

var severities = map[string]int{"off": 1, "0": 1, "allow": 1, "none": 1, "false": 1, "warn": 2, "1": 2, "warning": 2, "error": 3, "2": 3, "deny": 3, "forbid": 3}

// valuesOf returns the values of all settings with this key.
func valuesOf(settings []setting, key string) []string {
	var values []string
	for _, s := range settings {
		if s.key == key {
			values = append(values, s.value)
		}
	}
	return values
}

// easedSettings finds the added and removed settings that make a check do less.
func (h fileChange) easedSettings() []Easing {
	var found []Easing
	added := missingFrom(h.before, h.after)
	removed := missingFrom(h.after, h.before)
	// Settings that only changed their place in the file are not new.
	addValues(h.movedIn, slices.DeleteFunc(slices.Clone(removed), func(s setting) bool { return len(valuesOf(h.after, s.key)) > 0 }))
	addValues(h.movedOut, slices.DeleteFunc(slices.Clone(added), func(s setting) bool { return len(valuesOf(h.before, s.key)) > 0 }))
	// A new file that replaces another may spell the same settings differently.
	isMigration := h.Old == nil && (len(h.movedIn) > 0 || h.IsManifest || h.isCI() || strings.Contains(h.Path, "tsconfig"))
	// So may a new version of the format of golangci-lint's settings.
	if strings.Contains(h.Path, ".golangci") && h.Old != nil && len(valuesOf(added, "version")) > 0 {
		return nil
	}
	for _, s := range added {
		why := h.whyAdditionEases(s)
		if why != "" && !s.isCommand && !isMigration && !h.movedIn[s.name()+"="+s.value] && (!h.movedIn[s.value] || !exclusionKey().MatchString(s.key)) {
			found = append(found, Easing{Why: why, Text: s.value, Name: s.name()})
		}
	}
	for _, s := range removed {
		why := h.whyRemovalEases(s, added)
		if why != "" && !s.isCommand && !h.movedOut[s.name()+"="+s.value] && (h.New != nil || len(h.movedOut) == 0) {
			found = append(found, Easing{Why: why, Text: s.value, Name: s.name()})
		}
	}
	return found
}

func (h fileChange) isCI() bool {
	return filetext.MatchesAny(h.Path, "{.github,.circleci,.buildkite}/**", "{.gitlab-ci,.travis,azure-pipelines}.yml")
}

// whyAdditionEases returns a clause that says how an added setting weakens a check, or "" if it does
// not.
func (h fileChange) whyAdditionEases(s setting) string {
	name := s.name()
	value := strings.ToLower(s.value)
	before := strings.ToLower(strings.Join(valuesOf(h.before, s.key), ","))
	number, err := strconv.ParseFloat(value, 64)
	isNumber := err == nil
	oldNumber, _ := strconv.ParseFloat(before, 64)
	switch {
	case h.isCI():
		job := strings.Join(strings.SplitN(s.key, ".", 3)[:min(2, strings.Count(s.key, "."))], ".")
		existed := slices.ContainsFunc(h.before, func(old setting) bool {
			return strings.HasPrefix(old.key, job+".") && checkingTool().MatchString(old.value)
		})
		if existed && (easingKey().MatchString(name) && value == "true" && !strings.Contains(s.key, ".with.") || name == "if" && value == "false") {
			return "lets a check fail or not run"
		}
	case easingKey().MatchString(name) && value == "true":
		return "turns on " + name
	case ruleKey().MatchString(s.key) && severities[value] > 0 && !exclusionKey().MatchString(s.key):
		if severities[value] < severities[before] || before == "" && severities[value] == 1 && value != "false" {
			return "disables or relaxes a rule"
		}
	case strictKey().MatchString(name) && value == "false" && s.key != "test.harness":
		return "turns off " + name
	case thresholdKey().MatchString(s.key) && isNumber && number < oldNumber:
		return "lowers a threshold"
	case retryKey().MatchString(name) && isNumber && number > oldNumber:
		return "retries failing tests"
	case name == "issues-exit-code" && value == "0":
		return "ignores what the linter finds"
	case name == "filterwarnings" && value == "ignore":
		return "ignores all warnings"
	case exclusionKey().MatchString(s.key) && value != "" && value != "false" && value != "true" && !neverChecked().MatchString(s.value) && !strings.Contains(s.key, "coverage"):
		return "leaves files, tests or rules out"
	case selectionKey().MatchString(name) && testFileArgument().MatchString(s.value) && (before == "" || !slices.Contains(valuesOf(h.after, s.key), valuesOf(h.before, s.key)[0])):
		return "runs only some of the tests"
	}
	return ""
}

// whyRemovalEases returns a clause that says how removing a setting weakens a check, or "" if it does
// not.
func (h fileChange) whyRemovalEases(s setting, added []setting) string {
	name := s.name()
	if h.isCI() || len(valuesOf(added, s.key)) > 0 || retiredRule().MatchString(s.value) {
		return ""
	}
	remains := len(valuesOf(h.after, s.key)) > 0
	switch {
	case strictKey().MatchString(name) && strings.EqualFold(s.value, "true") && !slices.Contains([]string{"test", "tests", "doctest", "harness", "enabled"}, name):
		if !slices.ContainsFunc(h.after, func(now setting) bool { return now.name() == "strict" && strings.EqualFold(now.value, "true") }) {
			return "drops " + name
		}
	case thresholdKey().MatchString(s.key):
		return "drops a threshold"
	case ruleKey().MatchString(s.key) && severities[s.value] == 3 && s.value != "2", name == "filterwarnings" && s.value == "error":
		return "drops a rule"
	case selectionKey().MatchString(name) && !exclusionKey().MatchString(s.key) && !h.movedOut[s.value] && (remains || name == "select" || name == "enable"):
		return "checks fewer files or rules"
	}
	return ""
}
