package trust

import (
	"os"
	"strings"
	"testing"
)

func TestVersion1SampleOpens(t *testing.T) {
	got, err := Digest("testdata/home", "/src/shop")
	if err != nil || got != "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnUnreadableEntryIsNeverTakenForNoEntry(t *testing.T) {
	home := t.TempDir()
	for text, wantMessage := range map[string]string{"": "damaged", `{"version":1}`: "damaged", `{"version":2,"digest":[]}`: "newer"} {
		if err := Set(home, "/w", "d"); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(entryPath(home, "/w"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Digest(home, "/w"); err == nil || !strings.Contains(err.Error(), wantMessage) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
