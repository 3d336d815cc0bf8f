package modelcall

import (
	"os"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/session/model"
)

// minKeyLength keeps a placeholder such as "ollama" from being redacted in every text that contains the word.
const minKeyLength = 10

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
		if len(key) < minKeyLength && (len(key) < redact.MinDeclaredLength || !slices.Contains(declared, variable)) {
			continue
		}
		keys = append(keys, key)
	}
	return keys
}

// Redact redacts the keys in a text, including the beginning or end of a key that was truncated.
func (k Keys) Redact(text string) string {
	return redact.Redactor{}.WithValues(k...).KnownValues(text)
}
