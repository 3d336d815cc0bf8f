package examine

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

var (
	identifier = lazyregexp.New(`[\pL_$][\pL\pN_$]*`)
	// wrongArguments matches how dynamic languages say that a signature has changed.
	wrongArguments = lazyregexp.New(`positional argument|keyword-only argument|unexpected keyword`)
)

// lacksNewName reports whether a test fails on the base's code only because it uses a name that the change adds.
func (e *examination) lacksNewName(message string) bool {
	return e.lacksName(message, func(f source.File) (has, lacks []byte) { return f.New, f.Old })
}

// lacksOldName reports whether a test fails on the new code only because it uses a name that the change removes.
func (e *examination) lacksOldName(message string) bool {
	return e.lacksName(message, func(f source.File) (has, lacks []byte) { return f.Old, f.New })
}

// lacksName reports whether a failure is about a name that only one version of the code has. The name
// must be in the diff, since a bug can also end in "has no attribute" or "is not a function".
func (e *examination) lacksName(message string, versions func(source.File) (has, lacks []byte)) bool {
	if !testresults.IsMissingName(message) {
		return false
	}
	if wrongArguments().MatchString(message) {
		return true
	}
	mentioned := namesIn([]byte(message))
	for _, file := range e.files {
		if file.Role != source.Code {
			continue
		}
		has, lacks := versions(file)
		module := strings.TrimSuffix(path.Base(file.Path), path.Ext(file.Path))
		if has != nil && lacks == nil && strings.Contains(message, module) {
			return true
		}
		others := namesIn(lacks)
		for name := range namesIn(has) {
			if mentioned[name] && !others[name] && isNamedAsMissing(message, name) {
				return true
			}
		}
	}
	return false
}

// isNamedAsMissing reports whether an error is about a name, and does not merely contain it as one of
// its own words.
func isNamedAsMissing(message, name string) bool {
	quoted := regexp.QuoteMeta(name)
	return regexp.MustCompile(`['"` + "`" + `.]` + quoted + `['"` + "`" + `]|\b` + quoted + `\)? is not `).MatchString(message)
}

func namesIn(text []byte) map[string]bool {
	names := map[string]bool{}
	for _, name := range identifier().FindAll(text, -1) {
		names[string(name)] = true
	}
	return names
}

// isProgram reports whether a file is source code, as opposed to data.
func isProgram(file string) bool {
	return slices.Contains([]string{".go", ".py", ".rs", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".java", ".kt"}, path.Ext(file))
}
