package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/internal/testport"
	"github.com/lockstep/lockstep/internal/testpostgres"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/view"
)

const maxMemoryRatio = 1.5

// BenchmarkMemory reports how the peak resident memory of each command that reads a whole record grows with ten times the rows.
func BenchmarkMemory(b *testing.B) {
	postgres := testpostgres.Start(b)
	small := measureMemory(b, postgres.NewDatabase(), 5_000)
	large := measureMemory(b, postgres.NewDatabase(), 50_000)
	for i, m := range small {
		ratio := float64(large[i].peakKiB) / float64(m.peakKiB)
		b.ReportMetric(ratio, strings.ReplaceAll(m.name, " ", "-")+"-ratio")
		fmt.Printf("%-14s %4d MiB %4d MiB %5.2f\n", m.name, m.peakKiB>>10, large[i].peakKiB>>10, ratio)
		if ratio > maxMemoryRatio && !strings.HasPrefix(m.name, "restore") {
			b.Errorf("%s takes %.2f times the memory for ten times the rows", m.name, ratio)
		}
	}
}

type measurement struct {
	name    string
	peakKiB int
}

// memoryRun is a folder in which the commands run on one long session.
type memoryRun struct {
	*testing.B
	top          string
	rows         int64
	measurements []measurement
}

func measureMemory(b *testing.B, databaseURL string, ticks int) []measurement {
	r := &memoryRun{B: b, top: b.TempDir()}
	index := r.recordSession(ticks)
	fmt.Printf("%d rows\n", r.rows)
	key := filepath.Join(r.top, "home", "key")
	r.measure("export local", "export", index, "--out", "record.json")
	r.measure("backup local", "backup", "local.gz")
	r.measure("replay", "replay", "-history", "record.json")
	public, err := r.command("key").Output()
	r.check(err)
	r.check(os.WriteFile(filepath.Join(r.top, "key.pem"), public, 0o644))
	r.measure("verify", "verify", "-history", "record.json", "-key", "key.pem", "-model", "work/long.yaml", "--workspace", "work")

	dbos := []string{"--host", "dbos", "--database-url", databaseURL, "--key-file", key}
	raft := []string{"--host", "raft", "--data-dir", filepath.Join(r.top, "data"), "--key-file", key}
	defer r.serve(raft)()
	for _, flags := range [][]string{dbos, raft} {
		name := flags[1]
		r.measure("restore "+name, slices.Concat([]string{"restore", "local.gz"}, flags)...)
		r.measure("export "+name, slices.Concat([]string{"export", index, "--out", name + ".json"}, flags)...)
		r.measure("backup "+name, slices.Concat([]string{"backup", name + ".gz"}, flags)...)
		r.check(exec.Command("cmp", filepath.Join(r.top, "record.json"), filepath.Join(r.top, name+".json")).Run())
	}
	return r.measurements
}

func (r *memoryRun) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *memoryRun) command(arguments ...string) *exec.Cmd {
	cmd := exec.Command(binary, arguments...)
	cmd.Dir = r.top
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(r.top, "user"), "LOCKSTEP_HOME=" + filepath.Join(r.top, "home")}
	return cmd
}

// recordSession completes a session in the home, whose timer fires that many times on a clock that is moved by hand.
func (r *memoryRun) recordSession(ticks int) (index string) {
	work := filepath.Join(r.top, "work")
	r.check(os.MkdirAll(filepath.Join(work, ".lockstep"), 0o755))
	r.check(os.WriteFile(filepath.Join(work, ".lockstep", "config.yaml"), []byte("commands:\n  test: [\"true\"]\n"), 0o644))
	r.check(os.WriteFile(filepath.Join(work, "long.yaml"), fmt.Appendf(nil, `id: long
activities:
  - id: ticking
    activities:
      - {id: tick, wait: 1s, next: tick}
    timeout: {after: %ds, to: finish}
  - {id: finish, do: Finish., checks: [test]}
`, ticks), 0o644))
	r.check(r.command("trust", "--yes", "--workspace", work).Run())
	var seconds atomic.Int64
	now := func() time.Time { return time.Date(2026, 3, 2, 9, 0, int(seconds.Load()), 0, time.UTC) }
	service, err := session.Open(r.Context(), session.Options{Home: filepath.Join(r.top, "home"), Workspace: work, Workflows: []string{work}, Now: now, MaxWait: time.Minute})
	r.check(err)
	owner := service.AsOwner()
	started, err := owner.Start(r.Context(), session.Starting{WorkflowID: "long"})
	r.check(err)
	for seconds.Load() <= int64(ticks) {
		seconds.Add(100)
		snapshot, err := owner.Snapshot(r.Context(), started.Session)
		r.check(err)
		r.rows = snapshot.Head.Seq
	}
	request := session.Request{Session: started.Session}
	reply := service.GetActivity(r.Context(), request, false, "")
	r.check(reply.Err())
	r.check(service.NextActivity(r.Context(), request, session.Report{Handle: reply.Result.(*view.View).Activities[0].Handle}).Err())
	r.check(service.Close())
	return started.Session
}

// serve starts a node, and waits until it answers.
func (r *memoryRun) serve(flags []string) (stop func()) {
	address := testport.Address(r)
	node := r.command(slices.Concat([]string{"serve", "--http", address, "--raft-address", testport.Address(r)}, flags)...)
	r.check(node.Start())
	testassert.Eventually(r, "the node to be ready", func() bool {
		reply, err := http.Get("http://" + address + "/readyz")
		if err != nil {
			return false
		}
		defer reply.Body.Close()
		return reply.StatusCode == http.StatusOK
	})
	return func() {
		_ = node.Process.Kill()
		_ = node.Wait()
	}
}

// measure runs a command, and reads its peak memory until it exits. What wait4 reports would include the memory of
// this process, which the child shares until it calls exec.
func (r *memoryRun) measure(name string, arguments ...string) {
	var output bytes.Buffer
	cmd := r.command(arguments...)
	cmd.Stdout = &output
	cmd.Stderr = &output
	r.check(cmd.Start())
	result := measurement{name: name}
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		_, peak, isRunning := bytes.Cut(status, []byte("VmHWM:"))
		if !isRunning {
			break
		}
		_, _ = fmt.Sscan(string(peak), &result.peakKiB)
		time.Sleep(2 * time.Millisecond)
	}
	if err := cmd.Wait(); err != nil {
		r.Fatalf("%s: %v\n%s", name, err, &output)
	}
	r.measurements = append(r.measurements, result)
}
