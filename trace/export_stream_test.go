package trace_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/trace"
)

func TestAnExportIsReadOnlyAsFarAsItsRowsAreTaken(t *testing.T) {
	export := must(trace.ParseExport(must(os.ReadFile(sample + "export.json"))))
	for range 8 {
		export.Rows = append(export.Rows, export.Rows...)
	}
	var text bytes.Buffer
	if err := export.Write(&text); err != nil {
		t.Fatal(err)
	}
	size := text.Len()
	stream := must(trace.ReadExport(&text))
	if read := size - text.Len(); read > size/10 {
		t.Errorf("%d of %d bytes were read before the first row was taken", read, size)
	}
	if rows := must(stream.Collect()).Rows; len(rows) != len(export.Rows) {
		t.Errorf("got %d rows, want %d", len(rows), len(export.Rows))
	}
}

func TestTheMembersOfAnExportMayComeInAnyOrder(t *testing.T) {
	keys := must(trace.ParsePublicKeys(must(os.ReadFile(sample + "key.pub"))))
	var members map[string]json.RawMessage
	if err := json.Unmarshal(must(os.ReadFile(sample+"export.json")), &members); err != nil {
		t.Fatal(err)
	}
	names := strings.Fields("format engine session head signature bundle rows")
	for range names {
		names = append(names[1:], names[0])
		var parts []string
		for _, name := range names {
			parts = append(parts, fmt.Sprintf("%q: %s", name, members[name]))
		}
		if !must(trace.ParseExport([]byte("{" + strings.Join(parts, ",") + "}"))).SignedBy(keys) {
			t.Errorf("the order %v does not verify", names)
		}
	}
}

func TestAnExportThatIsCutShortOrAmbiguousIsRefused(t *testing.T) {
	text := strings.TrimSpace(string(must(os.ReadFile(sample + "export.json"))))
	body := strings.TrimSuffix(text, "}")
	for name, bad := range map[string]string{
		"cut in a row":     text[:len(text)-100],
		"cut after a row":  text[:strings.LastIndex(text, "]")],
		"cut at the end":   body,
		"a second model":   body + `, "Bundle": {}}`,
		"more rows":        body + `, "rows": []}`,
		"a second export":  text + text,
		"a list":           "[" + text + "]",
		"nothing":          "",
		"rows of a number": `{"rows": 1}`,
	} {
		if _, err := trace.ParseExport([]byte(bad)); err == nil || !strings.Contains(err.Error(), "not what `lockstep export` prints") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAReplayDoesNotHoldOnABrokenChain(t *testing.T) {
	text := must(os.ReadFile(sample + "export.json"))
	// No engine reads an audit row, so only the chain shows this edit.
	edited := must(trace.Parse(bytes.Replace(text, []byte(`"next_activity"`), []byte(`"get_activity"`), 1)))
	if verdict := must(edited.Replay(edited.Bundle())); verdict.Holds() || !verdict.ChainBroken || len(verdict.Divergences) > 0 {
		t.Errorf("the replay gives %+v", verdict)
	}
}
