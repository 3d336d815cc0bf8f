package main

import (
	"strings"
	"testing"
	"time"
)

func TestTheMachinesZoneFilesChangeNoResult(t *testing.T) {
	// A TZif file for a zone that is always nine hours ahead: the header, six counts, one type of time and its name.
	tokyo := "TZif" + strings.Repeat("\x00", 16+4*4) + "\x00\x00\x00\x01" + "\x00\x00\x00\x04" + "\x00\x00\x7e\x90\x00\x00" + "JST\x00"
	w := newWorkspace(t)
	_, err := time.LoadLocationFromTZData("Asia/Tokyo", []byte(tokyo))
	w.check(err)
	w.write("zones/Europe/Paris", tokyo)
	w.write("zones/Mars/Olympus", tokyo)
	cmd := w.command("eval", `[@"2026-01-31T12:00:00@Europe/Paris".time offset, date and time("2026-01-31T12:00:00@Mars/Olympus")]`)
	cmd.Env = append(cmd.Env, "ZONEINFO="+w.path("zones"))
	if got := strings.Join(strings.Fields(string(must(cmd.Output()))), ""); got != `["PT1H",null]` {
		t.Errorf("got %s", got)
	}
}
