package detect

import (
	"regexp"
	"slices"
	"strings"
)

// unknownWord replaces the parts of a recipe that only make or just could expand.
const unknownWord = "${UNKNOWN}"

// recipe is a target of a Makefile or a justfile.
type recipe struct {
	needs []string
	lines []string // Lines of shell.
}

// taskFile is a Makefile or a justfile, as far as it can be read without running it.
type taskFile struct {
	recipes  map[string]*recipe
	setsPath bool // If it changes the PATH, its programs may be anywhere.
}

func taskCandidates(f *folder, check, target string) (found []Candidate) {
	for _, program := range []string{"make", "just"} {
		if readTasks(f, program).recipes[target] != nil {
			found = append(found, f.candidate(check, program, target))
		}
	}
	return found
}

func readTasks(f *folder, program string) taskFile {
	read := readMakefile
	names := f.glob("GNUmakefile", "[mM]akefile")
	if program == "just" {
		read = readJustfile
		names = f.glob("[jJ]ustfile", ".justfile")
	}
	if len(names) == 0 {
		return taskFile{}
	}
	text := f.read(names[0])
	if program == "make" {
		for _, include := range regexp.MustCompile(`(?m)^-?include\s+([^$\n#]+)$`).FindAllStringSubmatch(text, -1) {
			text += "\n" + f.text(strings.Fields(include[1])...)
		}
	}
	lines := strings.Split(strings.ReplaceAll(text, "\\\n", " "), "\n")
	return taskFile{recipes: read(lines), setsPath: matches(`(?m)^(export\s+)?PATH\s*[:+?]*=`, text)}
}

func readMakefile(lines []string) map[string]*recipe {
	assignment := regexp.MustCompile(`^(?:export\s+|override\s+)?([\w.-]+)\s*([:?+!]*)=\s*([^#]*)`)
	rule := regexp.MustCompile(`^([^\s:=#][^:=#]*)::?([^=;#]*)(?:;(.*)|#.*)?$`)
	conditional := regexp.MustCompile(`^\s*(ifn?eq|ifn?def|define)\b`)
	recipes := map[string]*recipe{}
	variables := map[string]string{"MAKE": "make"}
	var current []*recipe
	depth := 0 // The nesting of conditionals, whose lines may not apply.
	for _, line := range lines {
		switch {
		case strings.HasPrefix(line, "\t"):
			for _, r := range current {
				if depth == 0 {
					r.lines = append(r.lines, line)
				}
			}
		case conditional.MatchString(line):
			depth++
		case strings.HasPrefix(strings.TrimSpace(line), "endif"), strings.HasPrefix(line, "endef"):
			depth = max(0, depth-1)
		case assignment.MatchString(line):
			parts := assignment.FindStringSubmatch(line)
			value := strings.TrimSpace(parts[3])
			if depth > 0 || parts[2] == "!" {
				value = "$(shell)"
			}
			if parts[2] == "+" {
				value = variables[parts[1]] + " " + value
			}
			variables[parts[1]] = value
		case rule.MatchString(line):
			parts := rule.FindStringSubmatch(line)
			current = nil
			for _, target := range strings.Fields(parts[1]) {
				if recipes[target] == nil {
					recipes[target] = &recipe{}
				}
				r := recipes[target]
				r.needs = append(r.needs, strings.Fields(parts[2])...)
				r.lines = append(r.lines, parts[3])
				current = append(current, r)
			}
		}
	}
	for _, r := range recipes {
		for i, line := range r.lines {
			r.lines[i] = expandMake(shellLine(line), variables, 3)
		}
	}
	return recipes
}

// shellLine removes the prefixes @, + and - from a recipe's line. A line whose failure is ignored gets "|| true",
// so that it is inspected only for rewriting files.
func shellLine(line string) string {
	command := strings.TrimLeft(line, " \t@+-")
	if strings.Contains(line[:len(line)-len(command)], "-") {
		return command + " || true"
	}
	return command
}

// expandMake expands a line's plain variables, at most levels deep, and replaces all else that make would expand
// with unknownWord.
func expandMake(line string, variables map[string]string, levels int) string {
	var out strings.Builder
	for out.Len() < maxLineBytes {
		before, rest, found := strings.Cut(line, "$")
		out.WriteString(before)
		if !found || rest == "" {
			break
		}
		length := referenceLength(rest)
		line = rest[length:]
		value, known := variables[strings.Trim(rest[:length], "(){}")]
		switch {
		case rest[0] == '$':
			out.WriteString("$")
		case known && levels > 0:
			out.WriteString(expandMake(value, variables, levels-1))
		default:
			out.WriteString(unknownWord)
		}
	}
	return out.String()
}

// maxLineBytes stops the expansion of variables that grow exponentially.
const maxLineBytes = 16 << 10

// referenceLength returns the length of the reference that follows a $: one character, or a bracketed expression.
func referenceLength(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(', '{':
			depth++
		case ')', '}':
			depth--
		}
		if depth <= 0 {
			return i + 1
		}
	}
	return len(text)
}

func readJustfile(lines []string) map[string]*recipe {
	header := regexp.MustCompile(`^@?([\w-]+)((?:\s+[^\s:'"]+|'[^']*'|"[^"]*")*)\s*:([^=#][^#]*)?(?:#.*)?$`)
	alias := regexp.MustCompile(`^alias\s+([\w-]+)\s*:=\s*([\w-]+)`)
	quoted := regexp.MustCompile(`'[^']*'|"[^"]*"`)
	interpolation := regexp.MustCompile(`\{\{.*?\}\}`)
	recipes := map[string]*recipe{}
	current := &recipe{}
	for _, line := range lines {
		switch {
		case strings.TrimSpace(line) == "":
		case line[0] == ' ' || line[0] == '\t':
			current.lines = append(current.lines, interpolation.ReplaceAllLiteralString(shellLine(line), unknownWord))
		case alias.MatchString(line):
			parts := alias.FindStringSubmatch(line)
			recipes[parts[1]] = &recipe{needs: parts[2:]}
		case header.MatchString(line):
			parts := header.FindStringSubmatch(line)
			current = &recipe{needs: strings.Fields(strings.NewReplacer("(", " ", ")", " ").Replace(parts[3]))}
			needsArgument := slices.ContainsFunc(strings.Fields(quoted.ReplaceAllString(parts[2], "")), func(parameter string) bool {
				return !strings.Contains(parameter, "=") && parameter[0] != '*'
			})
			if !needsArgument {
				recipes[parts[1]] = current
			}
		default:
			current = &recipe{}
		}
	}
	for _, r := range recipes {
		if len(r.lines) > 0 && strings.HasPrefix(r.lines[0], "#!") { // The recipe is one script, perhaps in another language.
			script := strings.Join(r.lines, "\n")
			r.lines = nil
			if isShellScript(script) {
				r.lines = []string{script}
			}
		}
	}
	return recipes
}

func isShellScript(text string) bool { return matches(`^#!.*\b(ba|da|z)?sh\b`, text) }
