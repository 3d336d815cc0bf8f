package clip

import "testing"

func TestTextIsCutBetweenCharacters(t *testing.T) {
	for text, want := range map[string]string{"abcdef": "abcdef", "abcdefg": "abc…", "ééééé": "é…", "\x80\x80\x80\x80\x80\x80\x80": "…"} {
		if got := Text(text, 6); got != want {
			t.Errorf("Text(%q, 6) = %q, want %q", text, got, want)
		}
	}
}

func TestTextKeepsWholeCharacters(t *testing.T) {
	for text, want := range map[string]string{"12345678": "12345678", "123456789": "12345…", "ééééé": "éé…"} {
		if got := Text(text, 8); got != want {
			t.Errorf("Text(%q, 8) = %q, want %q", text, got, want)
		}
	}
}
