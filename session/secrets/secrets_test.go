package secrets

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const token = "ghp" + "_sesame0123456789"

func newVault(t *testing.T, session string) Vault {
	keys, err := trace.NewKeys(bytes.Repeat([]byte{7}, trace.SecretSize))
	if err != nil {
		t.Fatal(err)
	}
	return Vault{Keys: keys, Session: session}
}

func fromJSON(t *testing.T, text string) feel.Value {
	value, err := feel.FromJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestAVersion1ReferenceOpensInItsOwnSessionOnly(t *testing.T) {
	sample, err := os.ReadFile("testdata/reference-1.txt")
	if err != nil {
		t.Fatalf("%v; a new one would be %s", err, newVault(t, "one").seal("open sesame", inArguments))
	}
	reference := strings.TrimSpace(string(sample))
	restored, _, err := newVault(t, "one").Arguments(feel.String("Bearer " + reference))
	if text, _ := restored.AsString(); err != nil || text != "Bearer open sesame" {
		t.Errorf("got %q, %v", text, err)
	}
	for session, text := range map[string]string{"two": reference, "one": reference[:len(reference)-3] + "]"} {
		if _, _, err := newVault(t, session).Arguments(feel.String(text)); !errors.Is(err, ErrUnknownReference) {
			t.Errorf("%s in the session %s gives %v", text, session, err)
		}
	}
}

func TestAResultsCredentialsCanBePassedOnButNotRead(t *testing.T) {
	vault := newVault(t, "one")
	original := fromJSON(t, `{"body": {"access_token": "sesame9Xw4Rt6Yb1Nc8", "next_page_token": "page9Xw4Rt6Yb1Nc8Vd3", "`+token+`": ["an echoed sesame"]}}`)
	result := vault.Result(original, redact.Redactor{}, []string{"an echoed sesame"})
	if text := result.String(); strings.Contains(text, "sesame") || !strings.Contains(text, "page9Xw4Rt6Yb1Nc8Vd3") {
		t.Errorf("the result is %s", text)
	}
	if restored, given, err := vault.Arguments(result); err != nil || !restored.Equal(original) || len(given) != 3 {
		t.Errorf("got %s, %q, %v", restored, given, err)
	}
}

func TestAModelsReplyIsRedactedAndItsMessageIsSentBackUnchanged(t *testing.T) {
	vault := newVault(t, "one")
	filter := Filter{Vault: &vault, Redactor: func() redact.Redactor { return redact.Redactor{} }}
	copied := vault.seal("what the model must not see", inArguments)
	key := "-----BEGIN PRIVATE" + " KEY-----\nsesame0123456789abcdef\n-----END PRIVATE" + " KEY-----"
	arguments, _ := json.Marshal(map[string]string{"text": key})
	message := `{"thinking": "Try ` + token + ` or ` + copied + `.", "signature": "abc"}`
	call := engine.Attrs{}.WithString("arguments", string(arguments))
	response := engine.Attrs{}.WithString("text", "It is "+token).WithString("message", message).WithEach("calls", []engine.Attrs{call})

	recorded := filter.Attrs(engine.Attrs{}.WithAttrs("response", response)).Attrs("response")
	if text := recorded.Value().String(); strings.Contains(text, "sesame") {
		t.Errorf("the record has %s", text)
	}
	if sent := vault.Message(recorded.String("message")); sent != message {
		t.Errorf("the model is sent %s", sent)
	}
	restored, _, err := vault.Arguments(fromJSON(t, recorded.Each("calls")[0].String("arguments")))
	if got := engine.AttrsOf(restored).String("text"); err != nil || got != key {
		t.Errorf("the tool is given %q, %v", got, err)
	}
}

func TestHashesThatLockstepComparesAreNeverRedacted(t *testing.T) {
	const hash = "3f786850e387550fdab836ed7e6dc881de23001b"
	redactor := redact.Redactor{}.WithValues(hash)
	filter := Filter{Redactor: func() redact.Redactor { return redactor }}
	attrs := filter.Attrs(engine.Attrs{}.WithString("tree", hash).WithString("goal", hash))
	check, err := InEvidence(trace.Check{Tree: hash, Output: hash}, redactor.Text)
	if attrs.String("tree") != hash || attrs.String("goal") != redact.Marker || check.Tree != hash || check.Output != redact.Marker || err != nil {
		t.Errorf("got %v and %+v, %v", attrs, check, err)
	}
}

func TestAChangedDotenvFileIsReadAgain(t *testing.T) {
	var source Source
	folder := t.TempDir()
	for _, value := range []string{"first-sesame", "other-sesame"} {
		if got := source.Redactor(folder, nil).Text(value); got != value {
			t.Errorf("%s is %s before it is in the file", value, got)
		}
		if err := os.WriteFile(folder+"/.env", []byte("\ufeffAPP_SECRET="+value+"\r\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := source.Redactor(folder, nil).Text(value); got != redact.Marker {
			t.Errorf("got %s", got)
		}
	}
}

// BenchmarkFilter measures what redaction adds to a call that reports a step.
func BenchmarkFilter(b *testing.B) {
	var source Source
	folder := b.TempDir()
	attrs := engine.Attrs{}.WithAttrs("variables", engine.Attrs{}.WithString("summary", strings.Repeat("The parser now reads dates. ", 10)))
	for b.Loop() {
		Filter{Redactor: sync.OnceValue(func() redact.Redactor { return source.Redactor(folder, nil) })}.Attrs(attrs)
	}
}
