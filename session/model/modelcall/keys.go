package modelcall

import (
	"encoding/json"
	"iter"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/session/model"
)

const (
	// minKeyLength keeps a placeholder such as "ollama" from being redacted in every text that contains the word.
	minKeyLength = 10
	// minDeclaredLength is the minimum for a value that a person has declared secret, which may be a short password.
	minDeclaredLength = 6
	// minFragmentLength is the shortest part of a key that is redacted where a text was truncated. A shorter part could be
	// a provider's common prefix.
	minFragmentLength = 16
	redacted          = "[redacted]"
)

// commonKeyVariables are redacted even in a program that links no provider, because they are often set and a check can
// print them.
var commonKeyVariables = []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY",
	"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"}

// Keys are secret values that must never appear in a record, a log or a span.
type Keys []string

// Secrets returns the providers' keys, and the values of the variables that a config declares as secret.
func Secrets(providers []model.Provider, declared ...string) (keys Keys) {
	variables := slices.Clone(commonKeyVariables)
	for _, provider := range providers {
		variables = append(variables, provider.KeyVariables...)
	}
	for _, variable := range append(variables, declared...) {
		key := strings.TrimSpace(os.Getenv(variable))
		if len(key) < minKeyLength && (len(key) < minDeclaredLength || !slices.Contains(declared, variable)) {
			continue
		}
		for _, form := range encodingsOf(key) {
			if !slices.Contains(keys, form) {
				keys = append(keys, form)
			}
		}
	}
	return keys
}

// encodingsOf returns a key as it is, and as it would appear in a URL or in the output of various JSON encoders.
func encodingsOf(key string) []string {
	quoted, _ := json.Marshal(key)
	forHTML := string(quoted[1 : len(quoted)-1])
	plain := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(forHTML)
	return []string{key, plain, forHTML, strings.ReplaceAll(plain, "/", `\/`), url.QueryEscape(key)}
}

// Redact redacts the keys in a text, including the beginning or end of a key that was truncated. Valid JSON stays valid.
func (k Keys) Redact(text string) string {
	// Find all matches before redacting any, because keys and their encodings may overlap.
	var found []span
	for _, key := range k {
		found = append(found, findFragments(text, key)...)
	}
	if found == nil {
		return text
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	var hidden strings.Builder
	done := 0
	for _, match := range found {
		if match.start >= done {
			hidden.WriteString(text[done:match.start] + redacted)
		}
		done = max(done, match.end)
	}
	return hidden.String() + text[done:]
}

// indexesOf yields each index at which part occurs in text, including overlapping occurrences.
func indexesOf(text, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at++ {
			next := strings.Index(text[at:], part)
			at += next
			if next < 0 || !yield(at) {
				return
			}
		}
	}
}

// span is a range of bytes in a text.
type span struct{ start, end int }

// findFragments returns each place where text has the whole key, or at least minFragmentLength bytes of its beginning or its end.
func findFragments(text, key string) []span {
	var found []span
	minLength := min(len(key), minFragmentLength)
	for start := range indexesOf(text, key[:minLength]) {
		size := minLength
		for size < len(key) && start+size < len(text) && text[start+size] == key[size] {
			size++
		}
		found = append(found, span{start, start + size})
	}
	for start := range indexesOf(text, key[len(key)-minLength:]) {
		end := start + minLength
		size := minLength
		for size < len(key) && size < end && text[end-size-1] == key[len(key)-size-1] {
			size++
		}
		found = append(found, span{end - size, end})
	}
	return found
}
