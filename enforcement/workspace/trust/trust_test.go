package trust

import (
	"os"
	"strings"
	"testing"
)

func TestVersion1SampleOpens(t *testing.T) {
	got, found, err := Get("testdata/home", "/src/shop")
	if err != nil || !found || got.Workflows != nil || got.Config != "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnUnreadableEntryIsNeverTakenForNoEntry(t *testing.T) {
	home := t.TempDir()
	for text, wantMessage := range map[string]string{"": "damaged", `{"version":1}`: "damaged", `{"version":3,"digest":[]}`: "newer"} {
		if err := Set(home, "/w", Grant{Config: "d"}); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(entryPath(home, "/w"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := Get(home, "/w"); err == nil || !strings.Contains(err.Error(), wantMessage) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestVersion2SampleOpens(t *testing.T) {
	got, found, err := Get("testdata/home-2", "/src/shop")
	if err != nil || !found || got.Config != "" || got.Workflows["workflows/release.yaml"] != "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855" {
		t.Errorf("got %q, %v, %v", got, found, err)
	}
}

func TestARepositorysSampleOpens(t *testing.T) {
	const home, identity = "testdata/repository-1", "7 1700000000 ."
	history := History(home, identity)
	if len(history) != 2 || history[0].Config != "sha256:01" || history[1].Workflows["workflows/release.yaml"] != "sha256:03" {
		t.Errorf("the history is %q", history)
	}
	if got := Agreements(home, identity); len(got) != 1 || got[0] != (Agreement{Digest: "sha256:02", Policy: "workflow"}) {
		t.Errorf("the agreements are %q", got)
	}
}
