package session

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestChangingAnyOneByteIsCaught(t *testing.T) {
	for _, server := range []string{"running", "restarted"} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.advanceToApproval()
			f.check(f.service.Close()) // so that the seal lists two snapshots
			f.ok(f.getActivity())      // a row that is acknowledged and not yet synced
			names := []string{"session.json", ".session-token", "history.jsonl"}
			if server == "restarted" {
				names = append(names, "anchor") // which a running server need not read
			}
			for _, name := range names {
				f.flipEachByte(name, server == "restarted")
			}
		})
	}
}

// flipEachByte changes each byte of a stored file in turn, and expects the session to be refused as tampered with.
func (f *fixture) flipEachByte(name string, restart bool) {
	original := f.read(name)
	file, err := os.OpenFile(f.storedPath(name), os.O_WRONLY, 0)
	f.check(err)
	defer file.Close()
	put := func(i int, b byte) {
		_, err := file.WriteAt([]byte{b}, int64(i))
		f.check(err)
	}
	for i, b := range original {
		// Another digit or letter, the other case, a zero and a line break, in turn.
		other := [...]byte{b ^ 1, b ^ 0x20, 0, '\n'}[i%4]
		if other == b {
			other = ' '
		}
		put(i, other)
		if restart {
			f.restart()
		}
		if reply := f.getActivity(); reply.Refusal == nil || reply.Refusal.Code != enforcement.SealMismatch.Name {
			f.Fatalf("byte %d of %s as %q gives %v, after %q", i, name, other, reply.Err(), original[max(0, i-40):i+1])
		}
		// A running server has to see the next change too, though it comes within the same tick of the clock.
		put(i, b)
		if !restart || i == len(original)-1 {
			_, err = f.service.AsOwner().Status(f.Context(), f.view.Session)
			f.check(err)
		}
	}
}

// Each of these is a state in which losing power can leave the files.
func TestACrashNeverLooksLikeTampering(t *testing.T) {
	f := newFixture(t)
	f.advanceToApproval()
	type files map[string][]byte
	save := func() files {
		return files{"history.jsonl": f.read("history.jsonl"), "anchor": f.read("anchor"), "session.json": f.read("session.json"), ".session-token": f.read(".session-token")}
	}
	before := save()
	emptyAnchor := fmt.Appendf(nil, "lockstep-anchor/1 %19d %s %19d", 0, trace.Hash{}, 0)
	emptyAnchor = fmt.Appendf(emptyAnchor, " %x\n", f.service.keys.MAC(trace.ForAnchor, []byte(f.view.Session), emptyAnchor))
	f.ok(f.getActivity())
	read := save()
	f.now = f.now.Add(time.Minute)
	f.ok(f.respond("approve"))
	f.check(f.service.Close())
	after := save()

	expectLoads := func(what string, want Status, base, overrides files) {
		t.Helper()
		for _, layer := range []files{base, overrides} {
			for name, text := range layer {
				f.write(name, text)
				if text == nil {
					f.check(os.Remove(f.storedPath(name)))
				}
			}
		}
		f.restart()
		for range 2 { // the second call shows that the first was appended in the right place
			if reply := f.getActivity(); reply.Refusal != nil || reply.Result.(*view.View).Status != want {
				t.Fatalf("%s: %v %+v", what, reply.Err(), reply.Result)
			}
			f.restart()
		}
	}
	history := after["history.jsonl"]
	synced := len(before["history.jsonl"])
	for end := synced; end < len(history); end += 53 {
		expectLoads("a torn tail", AtCheckpoint, read, files{"history.jsonl": history[:end]})
		expectLoads("a tail of zeros", AtCheckpoint, read, files{"history.jsonl": append(slices.Clone(history[:end]), make([]byte, 4096)...)})
	}
	expectLoads("all but the last byte", AtCheckpoint, read, files{"history.jsonl": history[:len(history)-1]})
	expectLoads("an anchor that lags", Active, before, files{"history.jsonl": history})
	expectLoads("an anchor as it was synced before the session's folder", Active, after, files{"anchor": emptyAnchor})
	expectLoads("a new seal and the old snapshot", Active, after, files{"session.json": before["session.json"]})
	expectLoads("an empty snapshot", Active, after, files{"session.json": {}})
	expectLoads("no snapshot", Active, after, files{"session.json": nil, ".session-token": nil})
	if !bytes.Contains(f.read("session.json"), []byte("implement")) {
		t.Error("the snapshot was not rebuilt")
	}
}

// failingDisk is a disk on which one write, sync or rename fails. A write that fails has written half.
type failingDisk struct {
	afero.Fs
	left int // operations until the failure
}

// nextResult counts an operation, and returns an error if it is the one that is to fail.
func (d *failingDisk) nextResult() error {
	d.left--
	if d.left == 0 {
		return syscall.ENOSPC
	}
	return nil
}

func (d *failingDisk) Rename(from, to string) error {
	if err := d.nextResult(); err != nil {
		return err
	}
	return d.Fs.Rename(from, to)
}

func (d *failingDisk) Open(name string) (afero.File, error) { return d.OpenFile(name, os.O_RDONLY, 0) }

func (d *failingDisk) OpenFile(name string, flag int, mode fs.FileMode) (afero.File, error) {
	file, err := d.Fs.OpenFile(name, flag, mode)
	if err != nil {
		return nil, err
	}
	return failingFile{file, d}, nil
}

type failingFile struct {
	afero.File
	disk *failingDisk
}

func (f failingFile) Write(data []byte) (int, error) {
	if err := f.disk.nextResult(); err != nil {
		n, _ := f.File.Write(data[:len(data)/2])
		return n, err
	}
	return f.File.Write(data)
}

func (f failingFile) WriteAt(data []byte, offset int64) (int, error) {
	if err := f.disk.nextResult(); err != nil {
		n, _ := f.File.WriteAt(data[:len(data)/2], offset)
		return n, err
	}
	return f.File.WriteAt(data, offset)
}

func (f failingFile) Sync() error { return f.disk.nextResult() }

func TestEachWriteSyncAndRenameFailsInTurn(t *testing.T) {
	t.Parallel()
	refusalCount := 0
	for n, didFail := 1, true; didFail; n++ {
		f := newFixture(t)
		disk := &failingDisk{Fs: afero.NewOsFs(), left: n}
		f.options.FS = disk
		f.restart()
		// A call that is refused must have changed nothing, so that making it again gets no warning.
		callWithRetry := func(call func() Reply) {
			reply := call()
			if reply.Refusal != nil {
				f.refused(enforcement.StorageFailed, reply)
				refusalCount++
				reply = call()
			}
			f.ok(reply)
			f.now = f.now.Add(time.Minute)
			f.restart()
		}
		callWithRetry(f.start)
		callWithRetry(func() Reply { return f.complete(stringAttr("summary", "One edit.")) })
		callWithRetry(f.present)
		callWithRetry(func() Reply {
			defer f.service.Close()
			return f.respond("approve")
		})
		callWithRetry(func() Reply { return f.complete(stringAttr("risk", "low")) })
		didFail = disk.left <= 0
		disk.left = -1

		sessions, _, err := f.service.AsOwner().Recent(t.Context(), false, 0)
		f.check(err)
		export, err := f.service.AsOwner().Export(t.Context(), f.view.Session)
		f.check(err)
		inputs := 0
		for _, row := range export.Rows {
			if row.Kind == engine.Input {
				inputs++
			}
		}
		if len(sessions) != 1 || sessions[0].At != "finish" || inputs != 4 {
			t.Fatalf("with operation %d failing: %d inputs, and the sessions %+v", n, inputs, sessions)
		}
	}
	if refusalCount < 10 {
		t.Errorf("only %d calls were refused", refusalCount)
	}
}
