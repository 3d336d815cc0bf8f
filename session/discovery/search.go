package discovery

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/catalog"
)

// fieldWeights are what a match counts for in a workflow's id, title and description.
var fieldWeights = []float64{3, 2, 1}

// searchWords splits text into words in lower case.
func searchWords(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// search returns the workflows that match a query, the best first. A workflow whose id is the query comes before all others.
func search(entries []catalog.Entry, query string) []catalog.Entry {
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.ID()
	}
	scores := scoreByWords(entries, query)
	if len(scores) == 0 { // the query may be a misspelt id
		for _, id := range suggest.Similar(query, ids) {
			scores[id] = 1
		}
	}
	for _, id := range ids {
		if strings.EqualFold(id, query) {
			scores[id] = fieldWeights[0] * maxQueryBytes // more than any words can add up to
		}
	}
	matches := slices.DeleteFunc(slices.Clone(entries), func(entry catalog.Entry) bool { return scores[entry.ID()] == 0 })
	slices.SortStableFunc(matches, func(a, b catalog.Entry) int { return cmp.Compare(scores[b.ID()], scores[a.ID()]) })
	return matches
}

// scoreByWords returns the score of each workflow that has a word of the query, by id.
// A word counts for more in an id or a title, and for less the more workflows have it.
func scoreByWords(entries []catalog.Entry, query string) map[string]float64 {
	fields := make([][]string, len(entries))
	for i, entry := range entries {
		for _, text := range []string{entry.ID(), entry.Title, entry.Description} {
			fields[i] = append(fields[i], " "+strings.Join(searchWords(text), " ")+" ")
		}
	}
	scores := map[string]float64{}
	for _, word := range searchWords(query) {
		if len(word) < 3 { // as part of a longer word, it would match nearly anything
			word = " " + word + " "
		}
		weights := map[string]float64{}
		for i, entry := range entries {
			field := slices.IndexFunc(fields[i], func(text string) bool { return strings.Contains(text, word) })
			if field >= 0 {
				weights[entry.ID()] = fieldWeights[field]
			}
		}
		for id, weight := range weights {
			scores[id] += weight / float64(len(weights))
		}
	}
	return scores
}
