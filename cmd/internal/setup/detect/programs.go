package detect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/checkrun"
)

func hasAny(args []string, words ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(words, arg) })
}

// waitsForEdits reports whether a command keeps running to watch files.
func waitsForEdits(program string, args []string) bool {
	if hasAny(args, "--watch=false", "--watchAll=false", "--no-watch", "--single-run", "--run") || strings.Contains(strings.Join(args, " "), "--watch false") {
		return false
	}
	switch program {
	case "nodemon", "watchexec", "ptw", "pytest-watch", "entr":
		return true
	case "vitest", "cargo":
		return hasAny(args, "watch", "--watch", "-w")
	case "tsc", "mocha", "ava", "rollup", "webpack":
		return hasAny(args, "--watch", "-w")
	case "ng":
		return hasAny(args, "test", "--watch")
	}
	return hasAny(args, "--watch", "--watchAll", "--no-single-run")
}

// rewritesFiles reports whether a linter or a formatter changes the files that it is given.
func rewritesFiles(program string, args []string) bool {
	if hasAny(args, "--fix", "--fix-only", "--write", "--apply", "--apply-unsafe", "--in-place", "spotless:apply", "spotlessApply") {
		return true
	}
	onlyChecks := hasAny(args, "--check", "--check-only", "-c", "--diff", "-diff", "--list-different", "--no-fix")
	switch program {
	case "gofmt", "gofumpt", "goimports", "prettier", "shfmt":
		return hasAny(args, "-w")
	case "black", "isort", "rustfmt", "oxfmt", "pre-commit":
		return !onlyChecks
	case "go", "cargo", "golangci-lint", "deno", "dprint":
		return hasAny(args, "fmt", "fix", "tidy") && !onlyChecks
	case "ruff":
		return hasAny(args, "format") && !onlyChecks
	case "vue-cli-service":
		return hasAny(args, "lint") && !onlyChecks
	}
	return false
}

// startFailure matches what shells and toolchains say when a program that they were to start is missing or cannot be set up.
const startFailure = `(?m)^.*(` +
	`: (command )?not found$|[Cc]ommand not found: |is not recognized as an internal|^g?make.*(Error 127|: No such file or directory)$|` +
	`python[\d.]*(\.exe)?: No module named |^error: no such (sub)?command|is not installed for the toolchain|` +
	`^error: (Failed to (spawn|download|fetch)|No interpreter found|Request failed)|can't load config|JAVA_HOME ).*$`

// finalLines is how many lines at the end of the output are searched for startFailure. Earlier lines may come from
// a test.
const finalLines = 8

// TrialObstacle returns, as a clause, why a trial shows that the candidate could not start its work. It returns ""
// if the candidate passed, or ran and found a real failure.
func (c Candidate) TrialObstacle(result checkrun.Result) string {
	if result.Outcome == checkrun.Missing {
		return result.Reason
	}
	if !result.Failed() {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(result.Tail), "\n")
	message := regexp.MustCompile(startFailure).FindString(strings.Join(lines[max(0, len(lines)-finalLines):], "\n"))
	switch {
	case message != "" && !matches(`(?m)^\s*(--- FAIL|FAILED |not ok |✖ |FAIL )`, result.Tail):
		return "it said: " + strings.TrimSpace(message)
	case c.unusable != nil && c.unusable.MatchString(result.Tail):
		return "it said: " + strings.TrimSpace(c.unusable.FindString(result.Tail))
	case result.ExitCode == 127:
		return "a program that it starts is not installed"
	}
	return ""
}
