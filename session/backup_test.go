package session

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/backup"
	"github.com/lockstep/lockstep/session/backup/archive"
	"github.com/lockstep/lockstep/trace"
)

func (f *fixture) backup() ([]byte, backup.Tally) {
	f.Helper()
	var file bytes.Buffer
	tally, err := f.service.Storage().Backup(f.Context(), &file)
	f.check(err)
	return file.Bytes(), tally
}

// moveHome opens an empty home with the same key.
func (f *fixture) moveHome() {
	key, err := os.ReadFile(filepath.Join(f.options.Home, "key"))
	f.check(err)
	f.options.Home = f.TempDir()
	f.check(os.WriteFile(filepath.Join(f.options.Home, "key"), key, 0o600))
	f.restart()
}

func TestADamagedOrForeignBackupRestoresNothing(t *testing.T) {
	f := newFixture(t)
	f.advanceToApproval()
	f.ok(f.start())
	compressed, _ := f.backup()
	decompressor, err := gzip.NewReader(bytes.NewReader(compressed))
	f.check(err)
	plain, err := io.ReadAll(decompressor)
	f.check(err)
	lines := strings.SplitAfter(string(plain), "\n") // the header, a model, two sessions and the end
	foreign, _ := newFixture(t).backup()
	f.moveHome()
	for _, c := range []struct{ file, wantError string }{
		{"", "not a file that"},
		{"PK\x03\x04", "not a file that"},
		{string(foreign), "another key"},
		{string(compressed[:len(compressed)-100]), "cut short"},
		{strings.Join(lines[:4], ""), "cut short"},
		{lines[0] + lines[1] + lines[3] + lines[4], "changed at line 3"},
		{strings.Replace(string(plain), "One edit.", "Two edits.", 1), "changed at line"},
		{strings.Replace(string(plain), "backup/2", "backup/3", 1), "a later Lockstep"},
	} {
		if _, err := f.service.Storage().Restore(t.Context(), strings.NewReader(c.file)); err == nil || !strings.Contains(err.Error(), c.wantError) {
			t.Errorf("got %v, want %q", err, c.wantError)
		}
		f.refused(enforcement.NotFound, f.getActivity())
	}
	tally, err := f.service.Storage().Restore(t.Context(), strings.NewReader(strings.ReplaceAll(string(plain), "\n", "\r\n")))
	f.check(err)
	if tally.Sessions != 2 {
		t.Errorf("an unpacked backup gave %+v", tally)
	}
	f.ok(f.getActivity())
}

func TestBackupAndPruneReportADamagedSessionAndLeaveIt(t *testing.T) {
	f := newFixture(t)
	for range 2 {
		f.ok(f.start())
		f.ok(f.service.EndSession(t.Context(), f.request(), "Enough."))
	}
	f.write("history.jsonl", bytes.ReplaceAll(f.read("history.jsonl"), []byte("Enough"), []byte("Plenty")))
	_, saved := f.backup()
	pruned, err := f.service.Storage().Prune(t.Context(), f.now.Add(time.Hour), false)
	f.check(err)
	for _, tally := range []backup.Tally{saved, pruned} {
		if tally.Sessions != 1 || len(tally.Skipped) != 1 || !strings.HasPrefix(tally.Skipped[0], f.view.Session) {
			t.Errorf("got %+v", tally)
		}
	}
	f.refused(enforcement.SealMismatch, f.getActivity())
}

func TestPruningCountsFromASessionsLastRow(t *testing.T) {
	f := newFixture(t)
	f.ok(f.start())
	f.now = f.now.Add(48 * time.Hour)
	f.ok(f.service.EndSession(t.Context(), f.request(), "Enough."))
	for want, before := range []time.Time{f.now.Add(-time.Hour), f.now.Add(time.Hour)} {
		if tally, err := f.service.Storage().Prune(t.Context(), before, false); err != nil || tally.Sessions != want {
			t.Errorf("before %v: %+v, %v", before, tally, err)
		}
	}
	f.refused(enforcement.NotFound, f.getActivity())
}

func TestARestoreMakesNoSecretValidAgain(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	store := f.service.Auth()
	kept, _, err := store.CreateToken(ctx, auth.Agent, "kept")
	f.check(err)
	leaked, holder, err := store.CreateToken(ctx, auth.Admin, "leaked")
	f.check(err)
	cookie, err := store.SignInByToken(ctx, kept)
	f.check(err)
	link, err := store.CreateLink(ctx)
	f.check(err)
	before, _ := f.backup()
	_, err = store.RevokeToken(ctx, holder.ID)
	f.check(err)
	f.check(store.SignOut(ctx, cookie))
	_, err = store.SignInByLink(ctx, link)
	f.check(err)
	after, _ := f.backup()

	wantAfterRestoring := func(where string, files ...[]byte) {
		for _, file := range files {
			_, err := f.service.Storage().Restore(ctx, bytes.NewReader(file))
			f.check(err)
		}
		store := f.service.Auth()
		_, err := store.Authenticate(ctx, kept)
		f.check(err)
		_, tokenErr := store.Authenticate(ctx, leaked)
		_, cookieErr := store.SignedIn(ctx, cookie)
		_, linkErr := store.SignInByLink(ctx, link)
		if tokenErr == nil || cookieErr == nil || linkErr == nil {
			t.Errorf("%s: the token gives %v, the sign-in %v, and the link %v", where, tokenErr, cookieErr, linkErr)
		}
	}
	wantAfterRestoring("the same home", before)
	f.moveHome()
	wantAfterRestoring("a new home, the newer backup first", after, before)
	f.moveHome()
	wantAfterRestoring("a new home, the older backup first", before, after)
}

func TestALongRecordIsExportedAndRestoredInParts(t *testing.T) {
	f := newFixture(t)
	f.advanceToApproval()
	for range 2500 {
		f.ok(f.getActivity())
	}
	export := func() *trace.Export {
		exported, err := f.service.AsOwner().Export(t.Context(), f.view.Session)
		f.check(err)
		if !exported.Intact() {
			t.Fatalf("the export of %d rows is not intact", len(exported.Rows))
		}
		return exported
	}
	// A reader that has stopped must not hold up the agent.
	stream, err := f.service.AsOwner().StreamExport(t.Context(), f.view.Session)
	f.check(err)
	for row, err := range stream.Rows {
		f.check(err)
		if row.Seq%1000 == 500 {
			f.ok(f.getActivity())
		}
	}
	before := export()
	file, _ := f.backup()
	f.check(archive.Read(bytes.NewReader(file), f.service.keys, func(entry archive.Entry) error {
		if entry.Session != nil && len(entry.Session.Rows) == len(before.Rows) {
			t.Error("the whole record is in one entry")
		}
		return nil
	}))
	f.moveHome()
	_, err = f.service.Storage().Restore(t.Context(), bytes.NewReader(file))
	f.check(err)
	if after := export(); after.Rows[len(before.Rows)-1].Head() != before.Head {
		t.Error("the restored record differs")
	}
}
