// Package suggest suggests names for "did you mean" messages. Start at [Hint].
// It only suggests: a caller must never use a suggestion in place of what was typed.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxSuggestions = 3
	maxNameBytes   = 100 // the edit distance takes quadratic time, and longer text is not a typo
	maxListed      = 12
)

// Similar returns up to three candidates that resemble name, the closest first.
func Similar(name string, candidates []string) []string {
	if name == "" || len(name) > maxNameBytes {
		return nil
	}
	name = strings.ToLower(name)
	distances := map[string]int{}
	var found []string
	for _, candidate := range candidates {
		if _, seen := distances[candidate]; seen || len(candidate) > maxNameBytes {
			continue
		}
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(name, lower)
		shorter := min(len(name), len(lower))
		isSubstring := shorter >= 3 && (strings.Contains(lower, name) || strings.Contains(name, lower))
		isTypo := distance <= max(2, len(name)/3) && distance < shorter
		if isSubstring || isTypo {
			distances[candidate] = distance
			found = append(found, candidate)
		}
	}
	slices.SortStableFunc(found, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return found[:min(len(found), maxSuggestions)]
}

// Hint returns a sentence that suggests the similar candidates or, if there are none, lists the
// candidates. It starts with a space, and is empty if there are no candidates.
func Hint(name string, candidates []string) string {
	if names := Similar(name, candidates); len(names) > 0 {
		return " Did you mean " + strings.Join(names, " or ") + "?"
	}
	if len(candidates) == 0 {
		return ""
	}
	return " Known: " + List(candidates) + "."
}

// List joins names with commas, and truncates a long list.
func List(names []string) string {
	if len(names) > maxListed {
		return strings.Join(names[:maxListed], ", ") + ", …"
	}
	return strings.Join(names, ", ")
}
