package modelcall

import (
	"testing"

	"github.com/lockstep/lockstep/session/model"
)

func TestKeysAreHiddenWholeOrCut(t *testing.T) {
	const key = "sk-0123456789abcdefghijklmnopqrstuv"
	for _, variable := range commonKeyVariables {
		t.Setenv(variable, "")
	}
	t.Setenv("OPENAI_API_KEY", "ollama")
	t.Setenv("GEMINI_API_KEY", key[:12])
	t.Setenv("OWN_KEY", key+"\n")
	keys := Secrets([]model.Provider{{KeyVariables: []string{"OWN_KEY"}}})
	for text, want := range map[string]string{
		`{"a":"` + key + `","b":"` + key + `"}`: `{"a":"[redacted]","b":"[redacted]"}`,
		key[5:] + " ends a tail":                "[redacted] ends a tail",
		"a page ends in " + key[:30]:            "a page ends in [redacted]",
		"the short one, " + key[:12]:            "the short one, [redacted]",
		"ollama is no secret":                   "ollama is no secret",
	} {
		if got := keys.Redact(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestADeclaredSecretIsHiddenInEachSpelling(t *testing.T) {
	t.Setenv("LONG", `se/same"&-0123456789abcdef`)
	t.Setenv("SHORT", "hunter")
	got := Secrets(nil, "LONG", "SHORT", "UNSET").Redact(`se/same"&-0123456789abcdef se\/same\"&-0123456789abcdef se/same\"\u0026-0123456789abcdef se%2Fsame%22%26-0123456789abcdef hunter.`)
	if want := "[redacted] [redacted] [redacted] [redacted] [redacted]."; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
