package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// maxComparisons limits the search for the counterparts of tests that kept neither their name nor their body.
const maxComparisons = 250_000

// comparison pairs the base's tests with the new ones.
type comparison struct {
	vocabulary
	before, after []*test
	// counterparts maps an old test to the new ones that took it over, the closest first.
	counterparts map[*test][]*test
	// origins maps a new test to the first old test that it took over.
	origins      map[*test]*test
	expected     map[*test][]expectation
	fingerprints map[*test]fingerprint
	// helperExpectations holds the expectations in the helpers that were added or edited.
	helperExpectations []expectation
}

// compareTests pairs the base's tests with the new ones, by ever looser keys, and returns those that
// differ.
func compareTests(changes []*change) []TestChange {
	c := &comparison{
		vocabulary:   readVocabulary(changes),
		counterparts: map[*test][]*test{},
		origins:      map[*test]*test{},
		expected:     map[*test][]expectation{},
		fingerprints: map[*test]fingerprint{},
	}
	for _, file := range changes {
		c.before = append(c.before, file.before.tests...)
		c.after = append(c.after, file.after.tests...)
		c.readHelpers(file)
	}
	c.pairBy(func(t *test) string { return digest(t.Path, t.group.name, t.Name, t.Digest) })
	c.pairBy(func(t *test) string { return digest(t.Path, t.Name, t.Digest) })
	c.pairBy(func(t *test) string { return digest(t.Path, t.group.name, t.Name) })
	c.pairBy(func(t *test) string { return digest(t.Name, t.Digest) })
	c.pairBy(func(t *test) string { return t.Digest })
	c.pairBy(func(t *test) string { return digest(t.Path, t.Name) })
	c.pairBySimilarity()

	var result []TestChange
	for _, old := range c.before {
		counterparts := c.counterparts[old]
		if len(counterparts) == 0 || !isUnchanged(old, counterparts[0]) {
			result = append(result, c.describeChange(old))
		}
	}
	for _, now := range c.after {
		if c.origins[now] == nil {
			result = append(result, TestChange{New: &now.Declaration})
		}
	}
	slices.SortStableFunc(result, func(a, b TestChange) int {
		first := cmp.Or(a.New, a.Old)
		second := cmp.Or(b.New, b.Old)
		return cmp.Or(strings.Compare(first.Path, second.Path), first.Line-second.Line)
	})
	return result
}

func isUnchanged(old, now *test) bool {
	return old.Path == now.Path && old.group.name == now.group.name && old.Name == now.Name && old.Digest == now.Digest
}

// readVocabulary collects the renamed identifiers and the asserting helpers of a whole change.
func readVocabulary(changes []*change) vocabulary {
	w := vocabulary{renamed: set{}, helpers: set{}}
	for _, c := range changes {
		if c.Role == Code {
			before := c.before.codeWords()
			after := c.after.codeWords()
			for word := range before {
				w.renamed[word] = w.renamed[word] || !after[word]
			}
			for word := range after {
				w.renamed[word] = w.renamed[word] || !before[word] && c.Old != nil
			}
		}
		for _, item := range slices.Concat(c.before.support, c.after.support) {
			if item.isHeader || !(vocabulary{}).asserts(item.span) || item.isImport() {
				continue
			}
			for _, name := range item.names() {
				w.helpers[name] = true
			}
		}
	}
	return w
}

func (v *version) codeWords() set {
	words := set{}
	for i, token := range v.Tokens {
		if token.Kind == syntax.Word && v.isCode(i) && !token.Is("true", "false", "True", "False", "nil", "None", "null", "undefined") {
			words[token.Text] = true
		}
	}
	return words
}

// readHelpers collects the expectations in a file's added and edited helpers.
func (c *comparison) readHelpers(file *change) {
	existing := set{}
	for _, item := range file.before.support {
		existing[item.span.Key()] = true
	}
	for _, item := range file.after.support {
		if !item.isHeader && !existing[item.span.Key()] {
			for _, block := range item.span.Blocks() {
				c.helperExpectations = append(c.helperExpectations, c.assertions(block, false)...)
			}
		}
	}
}

func (c *comparison) link(old, now *test) {
	c.counterparts[old] = append(c.counterparts[old], now)
	if c.origins[now] == nil {
		c.origins[now] = old
	}
}

// pairBy pairs, one to one and in order, the tests that are still unpaired and have the same key.
func (c *comparison) pairBy(key func(*test) string) {
	waiting := map[string][]*test{}
	for _, now := range c.after {
		if c.origins[now] == nil {
			waiting[key(now)] = append(waiting[key(now)], now)
		}
	}
	for _, old := range c.before {
		queue := waiting[key(old)]
		if len(c.counterparts[old]) == 0 && len(queue) > 0 {
			c.link(old, queue[0])
			waiting[key(old)] = queue[1:]
		}
	}
}

// edited returns the new tests that were added or edited.
func (c *comparison) edited() []*test {
	return slices.DeleteFunc(slices.Clone(c.after), func(now *test) bool { return c.origins[now] != nil && c.origins[now].Digest == now.Digest })
}

// pairBySimilarity finds the tests that were renamed and edited, split up, or merged into others.
func (c *comparison) pairBySimilarity() {
	candidates := c.edited()
	byDigest := map[string]*test{}
	for _, now := range c.after {
		byDigest[now.Digest] = now
	}
	budget := maxComparisons
	for _, old := range c.before {
		if len(c.counterparts[old]) > 0 && c.counterparts[old][0].Digest == old.Digest {
			continue
		}
		if len(c.counterparts[old]) == 0 && byDigest[old.Digest] != nil {
			c.link(old, byDigest[old.Digest])
			continue
		}
		budget -= len(candidates)
		if budget < 0 {
			return
		}
		c.pairWithParts(old, candidates)
	}
}

// pairWithParts links an old test to the candidates that together hold most of it.
func (c *comparison) pairWithParts(old *test, candidates []*test) {
	oldValues := c.fingerprintOf(old).values
	missing := oldValues
	for _, now := range c.counterparts[old] {
		missing = without(missing, c.fingerprintOf(now).values)
	}
	related, scores := c.rankCandidates(old, candidates)
	isPaired := len(c.counterparts[old]) > 0
	var parts []*test
	for _, now := range related {
		rest := without(missing, c.gainedValues(now))
		isBestMatch := !isPaired && len(parts) == 0 && scores[now] >= 0.8
		if len(rest) < len(missing) || isBestMatch {
			parts = append(parts, now)
			missing = rest
		}
	}
	if len(parts) == 0 {
		return
	}
	if !isPaired {
		mostlyKept := len(oldValues) > 0 && float64(len(missing)) <= 0.25*float64(len(oldValues))
		best := scores[parts[0]]
		isClose := best >= 0.85 || best >= 0.8 && len(oldValues) == 0
		if !mostlyKept && !isClose {
			return
		}
		c.link(old, parts[0])
		parts = parts[1:]
	}
	// The further parts get no origin, so that each is still reported as a test of its own.
	c.counterparts[old] = append(c.counterparts[old], parts...)
}

// rankCandidates returns the candidates that may hold a part of an old test, the most similar first, with their scores.
func (c *comparison) rankCandidates(old *test, candidates []*test) (related []*test, scores map[*test]float64) {
	before := c.fingerprintOf(old)
	scores = map[*test]float64{}
	for _, now := range candidates {
		after := c.fingerprintOf(now)
		sameName := now.Name == old.Name && c.origins[now] == nil
		sameSubject := len(before.calls) == 0 || overlap(before.calls, after.calls) >= 0.5
		if now.file.Language != old.file.Language || !sameSubject && !sameName || slices.Contains(c.counterparts[old], now) {
			continue
		}
		similarity := min(overlap(before.shape, after.shape), overlap(after.shape, before.shape))
		scores[now] = overlap(before.values, c.gainedValues(now)) + similarity/2
		keepsCalls := len(without(before.calls, after.calls)) <= len(before.calls)/4
		if len(before.values) == 0 && similarity >= 0.6 && keepsCalls && c.origins[now] == nil {
			scores[now] += 0.5
		}
		if sameName && (sameSubject || similarity >= 0.5) {
			scores[now]++
		}
		related = append(related, now)
	}
	slices.SortStableFunc(related, func(a, b *test) int { return cmp.Compare(scores[b], scores[a]) })
	return related, scores
}

// gainedValues returns the values of a new test, apart from those that it had as often on the base.
func (c *comparison) gainedValues(now *test) set {
	own := c.fingerprintOf(now)
	origin := c.origins[now]
	if origin == nil || origin.Name != now.Name {
		return own.values
	}
	gained := set{}
	for value, count := range own.counts {
		if count > c.fingerprintOf(origin).counts[value] {
			gained[value] = true
		}
	}
	return gained
}

// fingerprint holds the features by which a test is recognized after it was renamed or edited.
type fingerprint struct {
	values set
	counts map[string]int
	// calls holds the names of the functions under test, and shape each pair of neighbouring tokens.
	calls, shape set
}

var boilerplateName = lazyregexp.New(`^(if|for|func|function|def|fn|return|range|len|Run|Parallel|Helper|Sprintf|Logf?|it|test|each|parametrize|async|unwrap|to_string|into|new|make|str|string|in|throws|Test\w*|test_\w*)$`)

func (c *comparison) fingerprintOf(t *test) fingerprint {
	found, known := c.fingerprints[t]
	if known {
		return found
	}
	found = fingerprint{values: set{}, counts: map[string]int{}, calls: set{}, shape: set{}}
	s := t.file.Source
	for _, span := range append([]syntax.Span{t.span}, t.data...) {
		previous := ""
		for i := span.From; i < span.To; i++ {
			token := s.At(i)
			if i == t.name || isMessage(s, i) || isLabel(s, i) {
				continue
			}
			key := token.Key()
			if c.renamed[key] {
				key = "renamed"
			}
			found.shape[previous+" "+key] = true
			previous = key
			value := c.valueOf(s, i)
			if value != "" && value != "nil" {
				found.values[value] = true
				found.counts[value]++
			}
			isCall := token.Kind == syntax.Word && s.At(i+1).Is("(") && !c.renamed[token.Text] && !c.helpers[token.Text]
			if isCall && !isFailure(s, i) && !boilerplateName().MatchString(key) && !matcherName().MatchString(key) && !assertionName().MatchString(key) {
				found.calls[key] = true
			}
		}
	}
	c.fingerprints[t] = found
	return found
}

// overlap returns the fraction of part's items that whole has too.
func overlap(part, whole set) float64 {
	if len(part) == 0 {
		return 0
	}
	common := 0
	for item := range part {
		if whole[item] {
			common++
		}
	}
	return float64(common) / float64(len(part))
}

func without(items, removed set) set {
	rest := set{}
	for item := range items {
		if !removed[item] {
			rest[item] = true
		}
	}
	return rest
}
