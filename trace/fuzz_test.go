package trace

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

// FuzzToken uses its input both as a whole token and as a body, since no mutated token gets past the MAC.
func FuzzToken(f *testing.F) {
	otherServersTokens, err := os.ReadFile("../testdata/frozen/local-1/tokens.txt")
	if err != nil {
		f.Fatal(err)
	}
	keys, err := NewKeys(make([]byte, SecretSize))
	if err != nil {
		f.Fatal(err)
	}
	for text := range strings.FieldsSeq(string(otherServersTokens)) {
		f.Add([]byte(text))
	}
	f.Add(token{session: "k3f9qa", number: 2, calls: []Call{{Tool: "next_activity", Time: time.UnixMilli(1e12), ActivityID: "plan"},
		{Tool: "lockstep cancel", Error: "TOO_SOON", Warnings: []Warning{{Code: "STEP_MISSING", Layer: 5, Message: "Read."}}}}}.body())
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Resolve(keys, []string{string(data)}); err == nil {
			t.Fatal("a token that this key never signed is accepted")
		}
		parsed, err := parseToken(data)
		if err != nil {
			return
		}
		if again, err := parseToken(parsed.body()); err != nil || !reflect.DeepEqual(again.calls, parsed.calls) {
			t.Fatalf("%+v is read back as %+v, %v", parsed, again, err)
		}
	})
}
