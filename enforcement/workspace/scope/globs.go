package scope

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Sets maps the name of a path set, without its @, to its globs. These take precedence over the
// built-in sets.
type Sets map[string][]string

// Expand replaces each @name with its globs, and validates all globs. A set may include other sets.
// One that includes itself extends the built-in set of that name.
func Expand(globs []string, sets Sets) ([]string, error) {
	x := expander{sets: sets, seen: map[string]bool{}, result: []string{}}
	err := x.add(globs, nil)
	return x.result, err
}

// expander collects the globs of a list and of the sets that it names, without duplicates.
type expander struct {
	sets   Sets
	seen   map[string]bool // the globs and @names that have been added
	result []string
}

// add adds globs and sets. The argument enclosing names the sets that are being expanded, so that a
// cycle is detected.
func (x *expander) add(globs, enclosing []string) error {
	for _, glob := range globs {
		name, isSet := strings.CutPrefix(glob, "@")
		var err error
		switch {
		case !isSet || strings.Contains(name, "/"): // @types/** is a folder
			err = x.addGlob(glob)
		case !x.seen[glob]:
			err = x.addSet(name, enclosing)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *expander) addSet(name string, enclosing []string) error {
	globs, configured := x.sets[name]
	circular := slices.Contains(enclosing, name)
	if !configured || circular {
		globs = builtInSet(name)
		if globs == nil && circular {
			return fmt.Errorf("the path set @%s includes itself", name)
		}
		if globs == nil {
			known := append(slices.Collect(maps.Keys(x.sets)), "docs", "inline-tests", "manifests", "release", "tests")
			slices.Sort(known)
			return fmt.Errorf("there is no path set @%s; define it under \"paths\" in .lockstep/config.yaml, or use one of @%s",
				name, strings.Join(slices.Compact(known), ", @"))
		}
	}
	err := x.add(globs, append(enclosing, name))
	x.seen["@"+name] = true
	return err
}

func (x *expander) addGlob(written string) error {
	glob := strings.TrimPrefix(strings.TrimPrefix(written, "./"), "/")
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	switch {
	case glob == "" || slices.Contains(strings.Split(glob, "/"), ".."):
		return fmt.Errorf("the glob %q names nothing inside the workspace; write ** for all of it", written)
	case glob[0] == '!':
		return fmt.Errorf("the glob %q starts with !; list exceptions under deny", written)
	case !doublestar.ValidatePattern(glob):
		return fmt.Errorf("the glob %q is not valid: look for a [ or { that is not closed", written)
	case !x.seen[glob]:
		x.seen[glob] = true
		x.result = append(x.result, glob)
	}
	return nil
}

// matchesAny reports whether a path, or a folder above it, matches an expanded glob.
func matchesAny(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		// Only a glob that spells out its last name can mean a folder: "src/*"
		// and "**/*.md" must not reach into the folders that they match.
		last := glob[strings.LastIndexByte(glob, '/')+1:]
		if !strings.ContainsAny(last, "*?") && doublestar.MatchUnvalidated(glob+"/**", path) {
			return true
		}
		return doublestar.MatchUnvalidated(glob, path)
	})
}
