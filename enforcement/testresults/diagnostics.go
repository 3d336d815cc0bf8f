package testresults

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

const (
	// filePath matches a path with an extension, or a file that is known to have none.
	filePath = `(?P<path>(?:[A-Za-z]:)?[^\s:()"'][^:"'\t]*?\.[A-Za-z]\w*|(?:\S*/)?(?:Makefile|Dockerfile))`
	// maxDiagnosticBytes limits the lines that are read. A longer one is cut.
	maxDiagnosticBytes = 2000
)

// oneLinePatterns match a whole diagnostic on one line. The first that matches counts.
var oneLinePatterns = compileAll(
	// A shell or make that lacks a program.
	`^(?:\S+: )?(?:(?:line )?\d+: )?(?P<text>[^\s:]+: (?:command )?not found)$`,
	`^g?make(?:\[\d+\])?: (?P<text>[^\s:]+: (?:No such file or directory|Command not found|Permission denied))$`,
	`^g?make(?:\[\d+\])?: \*\*\* (?P<text>No rule to make target .*)$`,
	`^\S+: (?:line )?\d+: (?P<text>\S+: (?:No such file or directory|Permission denied))$`,
	`^\S*python[\d.]*: (?P<text>No module named .*)$`,
	// cargo fmt, black, ruff format and prettier.
	`^(?P<text>Diff in) `+filePath+`(?::| at line )(?P<line>\d+):$`,
	`^(?P<text>[Ww]ould reformat):? `+filePath+`$`,
	`^error: (?P<text>cannot format) `+filePath+`: `,
	`^\[warn\] (?P<path>\S+\.\w+)$`,
	// Maven, tsc and biome.
	`^\[(?:ERROR|WARN(?:ING)?)\] `+filePath+`:\[(?P<line>\d+)(?:,\d+)?\] (?P<text>.+)$`,
	`^`+filePath+`\((?P<line>\d+),\d+\): (?P<text>.+)$`,
	`^(?P<text>error TS\d+: .+)$`,
	`^`+filePath+`(?::(?P<line>\d+):\d+)? (?P<text>[\w/]+)(?: +FIXABLE)? +━+$`,
	// Most other tools.
	`^(?:vet: |[ew]: |\[(?:ERROR|WARN(?:ING)?|error)\] )?`+filePath+`:(?P<line>\d+)(?::\d+)*(?:: ?| - | )(?P<text>[^\s\d].*)$`,
	`^`+filePath+`: (?P<text>(?:error|warning): .+)$`,
	`^(?:ERROR: |\[error\] )`+filePath+`:? (?P<text>.+)$`,
	// gofmt -d, and the like.
	`^diff (?:-\S+ )*\S+ (?:b/)?(?P<path>\S+\.\w+)$`,
)

var (
	// barePath is a diagnostic of "gofmt -l", or the heading of ESLint's diagnostics about a file.
	barePath    = lazyregexp.New(`^(?:[A-Za-z]:)?[\w./\\@\[\]()+~-]+(?: [\w./\\@\[\]()+~-]*/[\w./\\@\[\]()+~-]+)*\.(?:` + sourceExtensions + `|json|md|css|html|ya?ml)$`)
	eslintEntry = lazyregexp.New(`^\s+(\d+):\d+\s+((?:error|warning)\s+.+)$`)
	// rustc and ruff put a diagnostic on one line, and its place on the next.
	arrowHeading = lazyregexp.New(`^(?:(?:error|warning)(?:\[[\w-]+\])?: |[A-Z]+\d+ |[a-z]+(?:-[a-z]+)*: )`)
	arrowPlace   = lazyregexp.New(`^\s*--> (.+?):(\d+):\d+$`)
	// taskPrefix is what pnpm and Turborepo put before each line of a package's output.
	taskPrefix = lazyregexp.New(`^(?:([\w@./-]+) (?:lint|test|check|build|format|fmt|type-?check|types|tsc)[\w:-]*|([\w@/-]+):(?:lint|test|check|build|format|type-?check)[\w-]*): `)
	// notDiagnostic matches what has a diagnostic's form but only adds to one.
	notDiagnostic = lazyregexp.New(`^(?:note: |too many errors$|: # )`)
	javacSymbol   = lazyregexp.New(`^(?:\[ERROR\])?\s+symbol:\s+(.+)$`)
)

// volatileNumbers removes the numbers in a diagnostic that change when code around it does.
var volatileNumbers = []rewrite{
	{lazyregexp.New(`(^|[\s(\[:=-])\d+(?:\.\d+)?(?:ms|s|%)?\b`), "${1}N"},
	{lazyregexp.New(`\s+`), " "},
}

func compileAll(patterns ...string) []func() *regexp.Regexp {
	compiled := make([]func() *regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		compiled[i] = lazyregexp.New(pattern)
	}
	return compiled
}

// Diagnostics lists the diagnostics in the output of a linter, compiler or formatter. Summaries and
// excerpts of source are left out. Paths are as the tool printed them, without a leading "./".
func Diagnostics(output string) []Diagnostic {
	lines := strings.Split(strings.TrimPrefix(StripControlCodes(output), "\ufeff"), "\n")
	tasks := make([]string, len(lines))
	for i, line := range lines {
		line = strings.TrimRight(line[:min(len(line), maxDiagnosticBytes)], " \t")
		if match := taskPrefix().FindStringSubmatch(line); match != nil {
			tasks[i] = cmp.Or(match[1], match[2])
			line = line[len(match[0]):]
		}
		lines[i] = line
	}
	var found []Diagnostic
	headings := map[string]string{}
	for i, line := range lines {
		if line == "" {
			continue
		}
		following := lines[i+1 : min(i+4, len(lines))]
		next := ""
		if len(following) > 0 {
			next = following[0]
		}
		entry := eslintEntry().FindStringSubmatch(line)
		place := arrowPlace().FindStringSubmatch(next)
		var diagnostic Diagnostic
		ok := true
		switch {
		case entry != nil && headings[tasks[i]] != "":
			diagnostic = newDiagnostic(headings[tasks[i]], entry[1], entry[2], line)
		case place != nil && arrowHeading().MatchString(line):
			diagnostic = newDiagnostic(place[1], place[2], line, place[1]+":"+place[2]+": "+line)
		case eslintEntry().MatchString(next) && line[0] != ' ':
			headings[tasks[i]] = line
			continue
		case barePath().MatchString(line):
			diagnostic = newDiagnostic(line, "", "", line)
		default:
			diagnostic, ok = oneLineDiagnostic(line, following)
		}
		if !ok {
			continue
		}
		if tasks[i] != "" {
			diagnostic.Key = tasks[i] + " " + diagnostic.Key
		}
		found = append(found, diagnostic)
	}
	return found
}

func oneLineDiagnostic(line string, following []string) (Diagnostic, bool) {
	if line[0] == ' ' || line[0] == '\t' || isSourceAboveCaret(following) {
		return Diagnostic{}, false
	}
	for _, form := range oneLinePatterns {
		match := form().FindStringSubmatch(line)
		if match == nil {
			continue
		}
		group := func(name string) string {
			if i := form().SubexpIndex(name); i >= 0 {
				return match[i]
			}
			return ""
		}
		text := group("text")
		// A path may hold a space, but a sentence or a numbered line of source that mentions a file is no path.
		path := group("path")
		if notDiagnostic().MatchString(text) || strings.ContainsAny(path, "|│=") || strings.Count(path, " ") > 2 {
			return Diagnostic{}, false
		}
		if strings.HasSuffix(text, "cannot find symbol") {
			text += missingSymbol(following)
			line += missingSymbol(following)
		}
		return newDiagnostic(path, group("line"), text, line), true
	}
	return Diagnostic{}, false
}

// isSourceAboveCaret reports whether the next line only points at a column of this one.
func isSourceAboveCaret(following []string) bool {
	return len(following) > 0 && strings.Contains(following[0], "^") && strings.Trim(following[0], " \t^~") == ""
}

// missingSymbol returns the name that javac states some lines after "cannot find symbol".
func missingSymbol(following []string) string {
	for _, line := range following {
		if match := javacSymbol().FindStringSubmatch(line); match != nil {
			return ": " + match[1]
		}
	}
	return ""
}

func newDiagnostic(path, line, message, text string) Diagnostic {
	path = strings.TrimPrefix(strings.ReplaceAll(path, `\`, "/"), "./")
	number, _ := strconv.Atoi(line) // 0 where there is no line
	message = applyRewrites(applyRewrites(message, sourcePositions), volatileNumbers)
	return Diagnostic{Path: path, Line: number, Text: strings.TrimSpace(text), Key: strings.TrimSpace(path + " " + message)}
}
