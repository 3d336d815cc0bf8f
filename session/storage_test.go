package session

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestChangingAnyOneByteIsCaught(t *testing.T) {
	for _, server := range []string{"running", "restarted"} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.toApproval()
			f.check(f.service.Close()) // so that the seal lists two snapshots
			f.ok(f.get())              // a row that is acknowledged and not yet synced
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

func (f *fixture) flipEachByte(name string, restart bool) {
	original := f.read(name)
	file, err := os.OpenFile(f.stored(name), os.O_WRONLY, 0)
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
		if reply := f.get(); reply.Refusal == nil || reply.Refusal.Code != enforcement.SealMismatch.Name {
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
	f.toApproval()
	type files map[string][]byte
	save := func() files {
		return files{"history.jsonl": f.read("history.jsonl"), "anchor": f.read("anchor"), "session.json": f.read("session.json"), ".session-token": f.read(".session-token")}
	}
	before := save()
	f.ok(f.get())
	read := save()
	f.now = f.now.Add(time.Minute)
	f.ok(f.respond("approve"))
	f.check(f.service.Close())
	after := save()

	survives := func(what string, want Status, base, over files) {
		t.Helper()
		for _, layer := range []files{base, over} {
			for name, text := range layer {
				f.write(name, text)
				if text == nil {
					f.check(os.Remove(f.stored(name)))
				}
			}
		}
		f.restart()
		for range 2 { // the second call shows that the first was appended in the right place
			if reply := f.get(); reply.Refusal != nil || reply.Result.(*view.View).Status != want {
				t.Fatalf("%s: %v %+v", what, reply.Err(), reply.Result)
			}
			f.restart()
		}
	}
	history := after["history.jsonl"]
	synced := len(before["history.jsonl"])
	for end := synced; end < len(history); end += 53 {
		survives("a torn tail", AtCheckpoint, read, files{"history.jsonl": history[:end]})
		survives("a tail of zeros", AtCheckpoint, read, files{"history.jsonl": append(slices.Clone(history[:end]), make([]byte, 4096)...)})
	}
	survives("all but the last byte", AtCheckpoint, read, files{"history.jsonl": history[:len(history)-1]})
	survives("an anchor that lags", Active, before, files{"history.jsonl": history})
	survives("no anchor", Active, after, files{"anchor": nil})
	survives("a blank anchor", Active, after, files{"anchor": make([]byte, len(after["anchor"]))})
	survives("a new seal and the old snapshot", Active, after, files{"session.json": before["session.json"]})
	survives("an empty snapshot", Active, after, files{"session.json": {}})
	survives("no snapshot", Active, after, files{"session.json": nil, ".session-token": nil})
	if !bytes.Contains(f.read("session.json"), []byte("implement")) {
		t.Error("the snapshot was not rebuilt")
	}
}

// failing is a disk on which one write, sync or rename fails. A write that fails has written half.
type failing struct {
	afero.Fs
	left int // operations until the failure
}

func (d *failing) fails() error {
	d.left--
	if d.left == 0 {
		return syscall.ENOSPC
	}
	return nil
}

func (d *failing) Rename(from, to string) error {
	if err := d.fails(); err != nil {
		return err
	}
	return d.Fs.Rename(from, to)
}

func (d *failing) Open(name string) (afero.File, error) { return d.OpenFile(name, os.O_RDONLY, 0) }

func (d *failing) OpenFile(name string, flag int, mode fs.FileMode) (afero.File, error) {
	file, err := d.Fs.OpenFile(name, flag, mode)
	if err != nil {
		return nil, err
	}
	return failingFile{file, d}, nil
}

type failingFile struct {
	afero.File
	disk *failing
}

func (f failingFile) Write(data []byte) (int, error) {
	if err := f.disk.fails(); err != nil {
		n, _ := f.File.Write(data[:len(data)/2])
		return n, err
	}
	return f.File.Write(data)
}

func (f failingFile) WriteAt(data []byte, offset int64) (int, error) {
	if err := f.disk.fails(); err != nil {
		n, _ := f.File.WriteAt(data[:len(data)/2], offset)
		return n, err
	}
	return f.File.WriteAt(data, offset)
}

func (f failingFile) Sync() error { return f.disk.fails() }

func TestEachWriteSyncAndRenameFailsInTurn(t *testing.T) {
	t.Parallel()
	refusals := 0
	for n, reached := 1, true; reached; n++ {
		f := newFixture(t)
		disk := &failing{Fs: afero.NewOsFs(), left: n}
		f.options.FS = disk
		f.restart()
		// A call that is refused must have changed nothing, so that making it again earns no warning.
		try := func(call func() Reply) {
			reply := call()
			if reply.Refusal != nil {
				f.refused(enforcement.StorageFailed, reply)
				refusals, reply = refusals+1, call()
			}
			f.ok(reply)
			f.now = f.now.Add(time.Minute)
			f.restart()
		}
		try(f.start)
		try(func() Reply { return f.complete(one("summary", "One edit.")) })
		try(f.present)
		try(func() Reply {
			defer f.service.Close()
			return f.respond("approve")
		})
		try(func() Reply { return f.complete(one("risk", "low")) })
		reached = disk.left <= 0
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
	if refusals < 10 {
		t.Errorf("only %d calls were refused", refusals)
	}
}
