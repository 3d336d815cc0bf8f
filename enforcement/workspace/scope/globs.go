package scope

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Sets maps a name, without its @, to globs. They outrank the built-in sets.
type Sets map[string][]string

// Expand replaces each @name by its globs, and checks them all. A set may name
// other sets; one that names itself gets the built-in set of that name.
func Expand(globs []string, sets Sets) ([]string, error) {
	x := expansion{sets: sets, done: map[string]bool{}, plain: []string{}}
	err := x.add(globs, nil)
	return x.plain, err
}

type expansion struct {
	sets  Sets
	done  map[string]bool // globs and @names
	plain []string
}

func (x *expansion) add(globs, within []string) error {
	for _, glob := range globs {
		name, isSet := strings.CutPrefix(glob, "@")
		var err error
		switch {
		case !isSet || strings.Contains(name, "/"): // @types/** is a folder
			err = x.addPlain(glob)
		case !x.done[glob]:
			err = x.addSet(name, within)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *expansion) addSet(name string, within []string) error {
	globs, configured := x.sets[name]
	circular := slices.Contains(within, name)
	if !configured || circular {
		globs = builtIn(name)
		if globs == nil && circular {
			return fmt.Errorf("the path set @%s includes itself", name)
		} else if globs == nil {
			known := append(slices.Collect(maps.Keys(x.sets)), "docs", "inline-tests", "manifests", "release", "tests")
			slices.Sort(known)
			return fmt.Errorf("there is no path set @%s; define it under \"paths\" in .lockstep/config.yaml, or use one of @%s",
				name, strings.Join(slices.Compact(known), ", @"))
		}
	}
	err := x.add(globs, append(within, name))
	x.done["@"+name] = true
	return err
}

func (x *expansion) addPlain(written string) error {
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
	case !x.done[glob]:
		x.done[glob] = true
		x.plain = append(x.plain, glob)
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
