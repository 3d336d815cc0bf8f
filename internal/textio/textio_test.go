package textio

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
)

func TestDecodeReturnsUTF8WithLineFeeds(t *testing.T) {
	for name, c := range map[string]struct{ data, want string }{
		"empty":                {"", ""},
		"CRLF and CR":          {"a\r\nb\rc\n", "a\nb\nc\n"},
		"UTF-8 with a mark":    {"\ufeffé", "é"},
		"UTF-16LE":             {"\xff\xfe\xe9\x00\r\x00\n\x00", "é\n"},
		"UTF-16BE":             {"\xfe\xff\x00\xe9", "é"},
		"real U+FFFD":          {"a\ufffd", "a\ufffd"},
		"real U+FFFD, 16 bits": {"\xff\xfea\x00\xfd\xff", "a\ufffd"},
	} {
		if got, err := Decode([]byte(c.data)); err != nil || string(got) != c.want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestDecodeRejectsWhatIsNotValid(t *testing.T) {
	for name, c := range map[string]struct {
		data string
		want EncodingError
	}{
		"Windows-1252":          {"é\r\ncaf\xe9", EncodingError{2, 4, "UTF-8"}},
		"invalid after a mark":  {"\ufeffa\xff", EncodingError{1, 2, "UTF-8"}},
		"UTF-16 without a mark": {"a\x00b\x00", EncodingError{1, 2, "UTF-8"}},
		"lone surrogate":        {"\xff\xfea\x00\x00\xd8b\x00", EncodingError{1, 2, "UTF-16"}},
		"odd length":            {"\xff\xfea\x00b", EncodingError{1, 2, "UTF-16"}},
	} {
		_, err := Decode([]byte(c.data))
		if got, ok := errors.AsType[*EncodingError](err); !ok || *got != c.want {
			t.Errorf("%s: got %#v, want %+v", name, err, c.want)
		}
	}
}

func TestDecodeAsUsesTheDeclaredEncodingUnlessThereIsAMark(t *testing.T) {
	for _, data := range []string{"\xe9", "\ufeffé"} {
		if got, err := DecodeAs([]byte(data), charmap.Windows1252, "windows-1252"); err != nil || string(got) != "é" {
			t.Errorf("%q: got %q and %v", data, got, err)
		}
	}
	if _, err := DecodeAs([]byte("\x81"), charmap.Windows1252, "windows-1252"); err == nil || !strings.Contains(err.Error(), "not valid windows-1252") {
		t.Errorf("a byte that the encoding lacks gave %v", err)
	}
}

func TestReadAtMostStopsAtItsLimit(t *testing.T) {
	if data, err := ReadAtMost(strings.NewReader("abc"), 3); err != nil || string(data) != "abc" {
		t.Errorf("at the limit: got %q and %v", data, err)
	}
	if _, err := ReadAtMost(strings.NewReader("abcd"), 3); !errors.Is(err, TooLargeError(3)) {
		t.Errorf("past the limit: got %v", err)
	}
}
