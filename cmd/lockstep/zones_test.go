package main

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheMachinesZoneFilesChangeNoResult(t *testing.T) {
	archive, err := zip.OpenReader(filepath.Join(root, "workflows/feel/values/zones/zoneinfo.zip"))
	if os.IsNotExist(err) {
		t.Skip("this build has no zones of its own; run make zones")
	}
	w := newWorld(t)
	w.check(err)
	defer archive.Close()
	tokyo := string(must(fs.ReadFile(archive, "Asia/Tokyo")))
	w.write("zones/Europe/Paris", tokyo)
	w.write("zones/Mars/Olympus", tokyo)
	cmd := w.command("eval", `[@"2026-01-31T12:00:00@Europe/Paris".time offset, date and time("2026-01-31T12:00:00@Mars/Olympus")]`)
	cmd.Env = append(cmd.Env, "ZONEINFO="+w.path("zones"))
	if got := strings.Join(strings.Fields(string(must(cmd.Output()))), ""); got != `["PT1H",null]` {
		t.Errorf("got %s", got)
	}
}
