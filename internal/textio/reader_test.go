package textio_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/lockstep/lockstep/internal/textio"
)

func TestAReaderAgreesWithDecode(t *testing.T) {
	long := strings.Repeat("äö€\n", 3000)
	for _, data := range []string{"", "plain", long, "\xef\xbb\xbfä", "\xff\xfea\x00\n\x00", "\xfe\xff\x00a", long + "ab\xe4c", "a\nb\x00c", "ab\xe2\x82"} {
		want, wantErr := textio.Decode([]byte(data))
		reader, err := textio.NewReader(iotest.HalfReader(strings.NewReader(data)), 1<<20)
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(reader)
		position, _ := errors.AsType[*textio.EncodingError](err)
		wantPosition, isInvalid := errors.AsType[*textio.EncodingError](wantErr)
		if isInvalid && (position == nil || *position != *wantPosition) || !isInvalid && (err != nil || string(got) != string(want)) {
			t.Errorf("%.20q: got %.20q and %v, want %.20q and %v", data, got, err, want, wantErr)
		}
	}
}

func TestAReaderStopsAtItsLimit(t *testing.T) {
	reader, err := textio.NewReader(strings.NewReader(strings.Repeat("a", 1025)), 1024)
	if err == nil {
		_, err = io.ReadAll(reader)
	}
	if !errors.Is(err, textio.TooLargeError(1024)) {
		t.Errorf("got %v", err)
	}
}
