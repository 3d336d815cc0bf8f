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
	// shortestKey keeps a placeholder such as "ollama" from being taken out of every text that has the word.
	shortestKey = 10
	// shortestDeclared is the same for what a person has called a secret, which may be a short password.
	shortestDeclared = 6
	// shortestPiece is the least of a key that is known where a text was cut. Less could be a provider's common prefix.
	shortestPiece = 16
	redacted      = "[redacted]"
)

// usualVariables are often set where a program runs that links no provider, and a check can print them there too.
var usualVariables = []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY",
	"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"}

// Keys are values that must be in no record, log or span.
type Keys []string

// Secrets returns the providers' keys, and the values of the variables that a config declares as secret.
func Secrets(providers []model.Provider, declared ...string) (keys Keys) {
	variables := slices.Clone(usualVariables)
	for _, provider := range providers {
		variables = append(variables, provider.KeyVariables...)
	}
	for _, variable := range append(variables, declared...) {
		key := strings.TrimSpace(os.Getenv(variable))
		if len(key) < shortestKey && (len(key) < shortestDeclared || !slices.Contains(declared, variable)) {
			continue
		}
		for _, form := range spellings(key) {
			if !slices.Contains(keys, form) {
				keys = append(keys, form)
			}
		}
	}
	return keys
}

// spellings are a key as it is, and as a URL and JSON's various writers would carry it.
func spellings(key string) []string {
	quoted, _ := json.Marshal(key)
	forHTML := string(quoted[1 : len(quoted)-1])
	plain := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(forHTML)
	return []string{key, plain, forHTML, strings.ReplaceAll(plain, "/", `\/`), url.QueryEscape(key)}
}

// Hide takes the keys out of a text, and the beginning or end of one that a cut has left. JSON stays JSON.
func (k Keys) Hide(text string) string {
	// All are found before any is taken out, since keys and their spellings may overlap.
	var found [][2]int
	for _, key := range k {
		least := min(len(key), shortestPiece)
		for start := range places(text, key[:least]) {
			size := least
			for size < len(key) && start+size < len(text) && text[start+size] == key[size] {
				size++
			}
			found = append(found, [2]int{start, start + size})
		}
		for start := range places(text, key[len(key)-least:]) {
			end := start + least
			size := least
			for size < len(key) && size < end && text[end-size-1] == key[len(key)-size-1] {
				size++
			}
			found = append(found, [2]int{end - size, end})
		}
	}
	if found == nil {
		return text
	}
	slices.SortFunc(found, func(a, b [2]int) int { return a[0] - b[0] })
	var hidden strings.Builder
	done := 0
	for _, span := range found {
		if span[0] >= done {
			hidden.WriteString(text[done:span[0]] + redacted)
		}
		done = max(done, span[1])
	}
	return hidden.String() + text[done:]
}

// places yields where a part begins in a text, overlaps too.
func places(text, part string) iter.Seq[int] {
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
