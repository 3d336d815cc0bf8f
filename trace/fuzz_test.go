package trace

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

// The body is fuzzed apart from the text, since no mutation gets past the MAC.
func FuzzToken(f *testing.F) {
	foreign, err := os.ReadFile("../testdata/frozen/local-1/tokens.txt")
	keys, keyErr := NewKeys(make([]byte, SecretSize))
	if err != nil || keyErr != nil {
		f.Fatal(err, keyErr)
	}
	for text := range strings.FieldsSeq(string(foreign)) {
		f.Add([]byte(text))
	}
	f.Add(token{session: "k3f9qa", number: 2, calls: []Call{{Tool: "next_activity", Time: time.UnixMilli(1e12), ActivityID: "plan"},
		{Tool: "lockstep cancel", Error: "TOO_SOON", Warnings: []Warning{{Code: "STEP_MISSING", Layer: 5, Message: "Read."}}}}}.body())
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Resolve(keys, []string{string(data)}); err == nil {
			t.Fatal("a token that this key never signed is accepted")
		}
		read, err := parseToken(data)
		if err != nil {
			return
		}
		if again, err := parseToken(read.body()); err != nil || !reflect.DeepEqual(again.calls, read.calls) {
			t.Fatalf("%+v is read back as %+v, %v", read, again, err)
		}
	})
}
