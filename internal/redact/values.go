package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

const (
	// minFragmentLength is the shortest beginning or end of a value that is found anywhere. A shorter one could be a
	// provider's common prefix.
	minFragmentLength = 16
	// minCutFragmentLength is the same next to a place where a text was cut.
	minCutFragmentLength = 8
	// minEmbeddedLength is the shortest value that is found inside a longer word, where a shorter one could be by chance.
	minEmbeddedLength = 10
)

// value is one spelling of a secret.
type value struct {
	text string
	// wholeOnly is set if the value's beginning and end are not secret, as with a key's header or a URL's host.
	wholeOnly bool
}

// generatedPart matches what may be the secret part of a document or a URL.
var generatedPart = lazyregexp.New(`[A-Za-z0-9+/_=-]{20,}`)

// WithValues returns a redactor that also finds these secrets.
func (r Redactor) WithValues(secrets ...string) Redactor {
	r.values = slices.Clone(r.values)
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		isStructured := strings.ContainsAny(secret, "\n{") || strings.Contains(secret, "://") || strings.Contains(secret, `\n`)
		r.add(secret, isStructured)
		if !isStructured {
			continue
		}
		// The lines of a key are found one by one, since a test runner may indent them, or print only some.
		for _, part := range generatedPart().FindAllString(strings.ReplaceAll(secret, `\n`, "\n"), -1) {
			if classesOf(part) == (classes{true, true, true}) {
				r.add(part, false)
			}
		}
	}
	return r
}

func (r *Redactor) add(secret string, wholeOnly bool) {
	for _, spelling := range spellingsOf(secret) {
		if v := (value{spelling, wholeOnly}); spelling != "" && !slices.Contains(r.values, v) {
			r.values = append(r.values, v)
		}
	}
}

// spellingsOf returns a secret as it is, and as it would appear in a URL, in base64 or in the output of various JSON encoders.
func spellingsOf(secret string) []string {
	quoted, _ := json.Marshal(secret)
	forHTML := string(quoted[1 : len(quoted)-1])
	plain := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(forHTML)
	spellings := []string{secret, plain, forHTML, strings.ReplaceAll(plain, "/", `\/`), url.QueryEscape(secret), url.PathEscape(secret)}
	if len(secret) >= minEmbeddedLength {
		spellings = append(spellings, base64.RawStdEncoding.EncodeToString([]byte(secret)))
	}
	return spellings
}

func (r Redactor) findValues(text string) (found []span) {
	for _, v := range r.values {
		if v.wholeOnly || len(v.text) < minEmbeddedLength {
			found = v.appendWhole(found, text)
		} else {
			found = v.appendFragments(found, text)
		}
	}
	return found
}

func (v value) appendWhole(found []span, text string) []span {
	for start := range indexesOf(text, v.text) {
		end := start + len(v.text)
		if len(v.text) >= minEmbeddedLength || startsWord(text, start) && (end == len(text) || !isAlphanumeric(text[end])) {
			found = append(found, span{start, end, Known})
		}
	}
	return found
}

// appendFragments adds each place where text has the whole value, or enough of its beginning or its end.
func (v value) appendFragments(found []span, text string) []span {
	secret := v.text
	for start := range indexesOf(text, secret[:minCutFragmentLength]) {
		size := minCutFragmentLength
		for size < len(secret) && start+size < len(text) && text[start+size] == secret[size] {
			size++
		}
		if v.isRevealedBy(secret[:size], isCut(text[start+size:], strings.HasPrefix)) {
			found = append(found, span{start, start + size, Known})
		}
	}
	for start := range indexesOf(text, secret[len(secret)-minCutFragmentLength:]) {
		end := start + minCutFragmentLength
		size := minCutFragmentLength
		for size < len(secret) && size < end && text[end-size-1] == secret[len(secret)-size-1] {
			size++
		}
		if v.isRevealedBy(text[end-size:end], isCut(text[:end-size], strings.HasSuffix)) {
			found = append(found, span{end - size, end, Known})
		}
	}
	return found
}

// isRevealedBy reports whether a fragment is worth redacting. Plain words are not: "development" may begin a secret.
func (v value) isRevealedBy(fragment string, isAtCut bool) bool {
	isLongEnough := isAtCut || len(fragment) >= minFragmentLength
	return fragment == v.text || isLongEnough && looksGenerated(fragment) && utf8.ValidString(fragment)
}

// isCut reports whether the text on one side of a fragment shows that it was cut or wrapped there.
func isCut(side string, adjoins func(side, mark string) bool) bool {
	return side == "" || adjoins(side, "\n") || adjoins(side, "...") || adjoins(side, "…")
}
