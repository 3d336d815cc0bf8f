package home

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lockstep/lockstep/trace"
)

func TestParseKeyAcceptsEachEncoding(t *testing.T) {
	secret := []byte("thirty-two bytes, not all alike.")
	want, err := trace.NewKeys(secret)
	if err != nil {
		t.Fatal(err)
	}
	digits := hex.EncodeToString(secret)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(digits + "\r\n")
	for _, text := range []string{digits, strings.ToUpper(digits), "\ufeff " + digits + " \r\n\r\n", digits[:60] + "\n" + digits[60:], wide,
		base64.StdEncoding.EncodeToString(secret) + "\r"} {
		if got, err := ParseKey([]byte(text)); err != nil || got.ID() != want.ID() {
			t.Errorf("%q is another key, or none: %v", text, err)
		}
	}
}
