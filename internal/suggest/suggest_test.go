package suggest

import "testing"

func TestHintSuggestsSimilarNamesOrListsAll(t *testing.T) {
	known := []string{"feature", "bugfix", "change", "code-review"}
	for name, want := range map[string]string{
		"chnage": " Did you mean change?",
		"BUGFIX": " Did you mean bugfix?",
		"review": " Did you mean code-review?",
		"zz":     " Known: feature, bugfix, change, code-review.",
	} {
		if got := Hint(name, known); got != want {
			t.Errorf("Hint(%q) = %q, want %q", name, got, want)
		}
	}
}
