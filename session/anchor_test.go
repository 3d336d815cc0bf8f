package session

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement"
)

func TestAnOlderFolderIsCaughtWithoutItsAnchor(t *testing.T) {
	for name, hide := range map[string]func(f *fixture){
		"deleted":     func(f *fixture) { f.check(os.Remove(f.storedPath("anchor"))) },
		"all deleted": func(f *fixture) { f.check(os.RemoveAll(filepath.Dir(f.storedPath("anchor")))) },
		"emptied":     func(f *fixture) { f.write("anchor", []byte{}) },
		"zeroed":      func(f *fixture) { f.write("anchor", make([]byte, len(f.read("anchor")))) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.advanceToApproval()
			folder := filepath.Dir(f.storedPath("history.jsonl"))
			older := filepath.Join(t.TempDir(), "older")
			f.check(os.CopyFS(older, os.DirFS(folder)))
			f.now = f.now.Add(time.Minute)
			f.ok(f.respond("approve"))
			f.check(os.RemoveAll(folder))
			f.check(os.Rename(older, folder))
			hide(f)
			f.restart()
			f.refused(enforcement.SealMismatch, f.getActivity())

			repaired, err := f.service.Storage().Repair(t.Context(), f.view.Session)
			f.check(err)
			if !repaired.RowsLost {
				t.Errorf("the repair says %+v", repaired)
			}
			f.ok(f.getActivity())
		})
	}
}

func TestAnAnchorThatACrashLostUnderAnEarlierReleaseIsRebuiltOnce(t *testing.T) {
	f := newFixture(t)
	f.advanceToApproval()
	f.check(os.RemoveAll(filepath.Join(f.options.Home, "anchored")))
	f.check(os.Remove(f.storedPath("anchor")))
	f.restart()
	f.ok(f.getActivity())
	f.check(os.Remove(f.storedPath("anchor")))
	f.restart()
	f.refused(enforcement.SealMismatch, f.getActivity())
}
