package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
)

const smallDiskBytes = 48 << 20

// smallDisk is a server that has one folder on a small file system of its own.
type smallDisk struct {
	*agent
	r repository
	// filler is a file there, by a path that leads into the server's mount namespace.
	filler string
}

// serveOnSmallDisk skips the test where this user may not mount. What the folder holds is copied onto the new disk.
func (r repository) serveOnSmallDisk(folder string) smallDisk {
	r.check(os.MkdirAll(folder, 0o700))
	mount := fmt.Sprintf(`mount -t tmpfs -o size=%d,mode=700 small "$0"`, smallDiskBytes)
	if out, err := exec.Command("unshare", "-rm", "sh", "-c", mount, folder).CombinedOutput(); err != nil {
		r.t.Skipf("no file system can be mounted here: %v %s", err, out)
	}
	server := r.command(r.serveArguments("--max-wait", "5m")...)
	script := `cp -a "$0" "$OUTSIDE/seed" && ` + mount + ` && cp -a "$OUTSIDE/seed/." "$0" && exec "$@"`
	cmd := exec.Command("unshare", slices.Concat([]string{"-rm", "sh", "-c", script, folder}, server.Args)...)
	cmd.Dir = server.Dir
	cmd.Env = server.Env
	a := r.connect(cmd, nil)
	return smallDisk{a, r, fmt.Sprintf("/proc/%d/root%s/filler", cmd.Process.Pid, folder)}
}

// fillExcept fills the disk, except for that many bytes.
func (d smallDisk) fillExcept(room int) {
	err := os.WriteFile(d.filler, make([]byte, smallDiskBytes+1), 0o600)
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("the disk did not fill: %v", err)
	}
	d.r.check(os.Truncate(d.filler, max(0, must(os.Stat(d.filler)).Size()-int64(room))))
}

// callAsDiskEmpties makes a call on a full disk, and again with more and more room. It returns the first reply that does not blame the disk.
func (d smallDisk) callAsDiskEmpties(tool string, arguments args) *wire.Result {
	d.t.Helper()
	before := d.r.fileChecksums()
	for _, room := range []int{0, 4 << 10, 16 << 10, 48 << 10, 128 << 10, 1 << 20, smallDiskBytes} {
		d.fillExcept(room)
		result := d.call(tool, arguments)
		text := result.Content[0].Text
		d.t.Logf("with %d bytes free: %s", room, text)
		if after := d.r.fileChecksums(); after != before {
			d.t.Fatalf("the user's files are now:\n%s\nwant\n%s", after, before)
		}
		if !result.IsError || !strings.Contains(text, "disk is full") && !strings.Contains(text, "no space left") {
			return result
		}
		if result.Meta.Error.Code == "CHECK_FAILED" {
			d.t.Fatalf("the work is blamed for the disk:\n%s", text)
		}
		for _, finding := range result.Meta.Error.Findings {
			if finding.Code != "UNPROVEN" {
				d.t.Fatalf("a full disk led to %+v", finding)
			}
		}
	}
	d.t.Fatal("the disk is blamed, and has room again")
	return nil
}

func TestAFullDiskIsNamedAndNeitherPassesNorBlamesTheWork(t *testing.T) {
	t.Parallel()
	for name, folderOf := range map[string]func(*repository) string{
		"the home":         func(r *repository) string { return r.home },
		"the scratch copy": func(r *repository) string { return filepath.Join(r.home, "scratch") },
		"temporary files": func(r *repository) string {
			r.env = append(r.env, "TMPDIR="+filepath.Join(r.outside, "tmp"))
			return filepath.Join(r.outside, "tmp")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newCalculatorRepository(t, provesFix)
			folder := folderOf(&r)
			d := r.serveOnSmallDisk(folder)
			d.callAsDiskEmpties("start_session", args{"workflow_id": "bugfix", "variables": args{"bug": "Add subtracts"}})
			d.callAsDiskEmpties("next_activity", d.at("active diagnose").report(args{"cause": "calc.go:3"}))
			r.write("add_test.go", addTest)
			d.callAsDiskEmpties("next_activity", d.at("active reproduce").report(args{"failure": "TestAdd"}))

			r.edit("calc.go", "a - b", "a + b")
			r.write("add_test.go", goTest("TestAdd", "if Add(5, 0) != 5 {\n\t\tt.Fail()\n\t}"))
			untested := d.callAsDiskEmpties("next_activity", d.at("active fix").report(fixOutputs)).Content[0].Text
			wantText(t, untested, "FINDINGS_OPEN", "NO_FAILING_TEST")
			wantNoText(t, untested, "TEST_LOST", "TEST_BROKEN", "UNPROVEN")

			r.write("add_test.go", addTest)
			wantText(t, d.callAsDiskEmpties("next_activity", d.report(fixOutputs)).Content[0].Text, "Verdict: clean", "Proven by: TestAdd")
			d.at("completed").wantCompleteTrace()
		})
	}
}
