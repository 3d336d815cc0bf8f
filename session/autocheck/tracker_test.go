package autocheck

import (
	"bytes"
	"os"
	"testing"
)

func TestTheFrozenStateOpensWhole(t *testing.T) {
	frozen := &tracker{folder: "testdata/state-1"}
	frozen.load()
	again := &tracker{folder: t.TempDir(), workspace: "/src/shop", state: frozen.state}
	if err := again.save(); err != nil {
		t.Fatal(err)
	}
	want, _ := os.ReadFile(frozen.statePath())
	got, _ := os.ReadFile(again.statePath())
	if !bytes.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}
