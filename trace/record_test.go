package trace_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/trace"
)

func TestVerifyDistinguishesAnEditFromAWrongKey(t *testing.T) {
	export := must(os.ReadFile(sample + "export.json"))
	keys := must(trace.ParsePublicKeys(must(os.ReadFile(sample + "key.pub"))))
	wrongKey := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public().(ed25519.PublicKey)
	for _, wrongKeys := range [][]ed25519.PublicKey{nil, {wrongKey}, {nil, wrongKey[:5]}} {
		if err := must(trace.Parse(export)).Verify(wrongKeys...); !errors.Is(err, trace.ErrUnsigned) {
			t.Errorf("the keys %x give %v", wrongKeys, err)
		}
	}
	edited := must(trace.Parse(bytes.Replace(export, []byte(`"state":"completed"`), []byte(`"state":"skipped"`), 1)))
	if err := edited.Verify(keys...); !errors.Is(err, trace.ErrEdited) {
		t.Errorf("an edited record gives %v", err)
	}
	verdict := must(edited.Replay(edited.Bundle()))
	if verdict.Holds() || len(verdict.Divergences) != 1 || !strings.Contains(string(verdict.Divergences[0].Recorded), "skipped") ||
		!strings.Contains(string(verdict.Divergences[0].Replayed), "completed") {
		t.Errorf("its replay gives %+v", verdict)
	}
}

func TestABrokenModelIsNotReplayedAndLeavesTheRecordUnchanged(t *testing.T) {
	record := must(trace.Parse(must(os.ReadFile(sample + "export.json"))))
	bundle := record.Bundle()
	bundle.Files[bundle.Main] = "<"
	if _, err := record.Replay(bundle); err == nil {
		t.Error("a broken model was replayed")
	}
	if !must(record.Replay(record.Bundle())).Holds() {
		t.Error("an edit of the bundle changed the record")
	}
}
