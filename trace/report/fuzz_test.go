package report_test

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/report"
)

// noDivergences stands in for the replay of findings, which this folder may not import.
func noDivergences([]trace.StoredRow) []trace.RowDifference { return nil }

// A report replays the record and reads every row, so this covers the parser and all the code that reads its result.
func FuzzRecord(f *testing.F) {
	const sample = "../../testdata/frozen/local-1/"
	genuine, readErr := os.ReadFile(sample + "export.json")
	public, keyErr := os.ReadFile(sample + "key.pub")
	original, parseErr := trace.ParseExport(genuine)
	keys, keysErr := trace.ParsePublicKeys(public)
	if err := errors.Join(readErr, keyErr, parseErr, keysErr); err != nil {
		f.Fatal(err)
	}
	f.Add(genuine)
	f.Add(bytes.ReplaceAll(genuine, []byte("Rename a flag"), []byte("<script>")))
	f.Add([]byte(`{"rows":[{"kind":"input","type":"case.started"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		export, err := trace.ParseExport(data)
		if err != nil {
			return
		}
		if export.SignedBy(keys) && export.Head != original.Head {
			t.Fatal("another record has the signature")
		}
		var page bytes.Buffer
		if err := report.New(export, keys, noDivergences).WriteHTML(&page); err != nil || bytes.Contains(page.Bytes(), []byte("<script")) {
			t.Fatalf("the page is not written, or has a script: %v", err)
		}
	})
}
