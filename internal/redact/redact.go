// Package redact finds secrets in text, and replaces them. Start at [Redactor].
//
// It finds three kinds: values that are known to be secret (values.go, with variables.go to pick them from an
// environment), text that has the shape of a credential (shapes.go), and the user's home directory. It does no I/O.
// Redacting a text twice gives the same result as redacting it once.
package redact

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

const (
	// Marker takes the place of a secret.
	Marker = MarkerPrefix + "]"
	// MarkerPrefix begins every form of marker.
	MarkerPrefix = "[redacted"
)

// Kind says why a part of a text is replaced. Where parts overlap, the lowest kind applies.
type Kind int

// The kinds.
const (
	Known  Kind = iota // a value that the redactor was given, or a fragment of one
	Shaped             // text that looks like a credential
	Home               // the user's home directory
)

// Redactor finds secrets. It is immutable. The zero value finds only shapes.
type Redactor struct {
	values []value
	homes  []string
}

// span is a range of bytes in a text.
type span struct {
	start, end int
	kind       Kind
}

// WithHomes returns a redactor that also finds these home directories. Empty ones are skipped.
func (r Redactor) WithHomes(homes ...string) Redactor {
	r.homes = slices.Clone(r.homes)
	for _, home := range homes {
		for _, spelling := range []string{home, strings.ReplaceAll(home, `\`, "/"), strings.ReplaceAll(home, `\`, `\\`)} {
			if len(spelling) > 1 && !slices.Contains(r.homes, spelling) {
				r.homes = append(r.homes, spelling)
			}
		}
	}
	return r
}

// Text replaces each secret with [Marker], and the home directory with "~".
func (r Redactor) Text(text string) string {
	if strings.Contains(text, MarkerPrefix+"#") {
		text = nameMarker().ReplaceAllLiteralString(text, Marker)
	}
	return r.Replace(text, func(_ string, kind Kind) string {
		if kind == Home {
			return "~"
		}
		return Marker
	})
}

// Secrets replaces each secret with [Marker], and leaves paths as they are.
func (r Redactor) Secrets(text string) string {
	r.homes = nil
	return r.Replace(text, func(string, Kind) string { return Marker })
}

// KnownValues replaces only the values that the redactor was given.
func (r Redactor) KnownValues(text string) string {
	return replaceSpans(text, r.findValues(text), func(string, Kind) string { return Marker })
}

var nameMarker = lazyregexp.New(`\[redacted#[0-9a-f]{12}\]`)

// Name is [Redactor.Secrets] for a name that identifies something, such as a test. Its markers hold a digest, so that
// different names stay different. [Redactor.Text] removes the digests, from which a weak password could be guessed.
func (r Redactor) Name(name string) string {
	r.homes = nil
	return r.Replace(name, func(secret string, _ Kind) string {
		sum := sha256.Sum256([]byte(secret))
		return fmt.Sprintf("%s#%x]", MarkerPrefix, sum[:6])
	})
}

// Replace replaces each part of the text that the redactor finds with the result of replacement.
func (r Redactor) Replace(text string, replacement func(found string, kind Kind) string) string {
	return replaceSpans(text, slices.Concat(r.findValues(text), findShapes(text), r.findHomes(text)), replacement)
}

// replaceSpans merges the spans that overlap before it replaces any, since one secret may be part of another.
func replaceSpans(text string, spans []span, replacement func(string, Kind) string) string {
	if len(spans) == 0 {
		return text
	}
	spans = outsideMarkers(text, spans)
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for i := 0; i < len(spans); {
		merged := spans[i]
		for i++; i < len(spans) && spans[i].start < merged.end; i++ {
			merged.end = max(merged.end, spans[i].end)
			merged.kind = min(merged.kind, spans[i].kind)
		}
		out.WriteString(text[done:merged.start])
		out.WriteString(replacement(text[merged.start:merged.end], merged.kind))
		done = merged.end
	}
	return out.String() + text[done:]
}

var anyMarker = lazyregexp.New(`\[redacted[:#]?[a-z0-9]*\]`)

// outsideMarkers drops the spans that lie within a marker.
func outsideMarkers(text string, spans []span) []span {
	if !strings.Contains(text, MarkerPrefix) {
		return spans
	}
	markers := anyMarker().FindAllStringIndex(text, -1)
	return slices.DeleteFunc(spans, func(s span) bool {
		next, _ := slices.BinarySearchFunc(markers, s.start+1, func(marker []int, at int) int { return marker[0] - at })
		return next > 0 && s.end <= markers[next-1][1]
	})
}

// findHomes finds the home directories where they are the start of a path.
func (r Redactor) findHomes(text string) (found []span) {
	for _, home := range r.homes {
		// A home such as /app could also be a word in a URL's path, so it counts only as a folder of something.
		isShort := strings.LastIndexAny(home, `/\`) == 0
		for start := range indexesOf(text, home) {
			end := start + len(home)
			next := strings.TrimLeft(text[end:], ".") // A full stop may end a sentence, or be part of another name.
			endsName := next == "" || !isWordByte(next[0]) && next[0] != '-'
			isRelative := start > 0 && (text[start-1] == '.' || text[start-1] == '~')
			if startsWord(text, start) && !isRelative && endsName && (!isShort || strings.HasPrefix(text[end:], "/")) {
				found = append(found, span{start, end, Home})
			}
		}
	}
	return found
}

// maxCutWordBytes is longer than nearly every token.
const maxCutWordBytes = 2 << 10

// FromWholeWord drops the first word of a text whose beginning was cut off. It could be the rest of a secret, which
// cannot be recognised without its beginning.
func FromWholeWord(text string) string {
	end := strings.IndexAny(text[:min(len(text), maxCutWordBytes)], " \t\n")
	return text[end+1:]
}
