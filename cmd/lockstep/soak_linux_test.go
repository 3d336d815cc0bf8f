package main

import (
	"fmt"
	"os"
	"strconv"
	"testing"
)

// resourceUsage is a process's resident memory in KiB, and its open files.
func resourceUsage(pid int) (memory float64, files int) {
	status := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))))
	return must(strconv.ParseFloat(captures(`VmRSS:\s*(\d+)`, status)[0], 64)), len(must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))))
}

// Half of the calls go to one session that never ends, and half to short ones, which fill the server's cache within the first stretch.
func BenchmarkFootprintOverManyCalls(b *testing.B) {
	const calls, settled, perSession = 100_000, 20_000, 10
	w := newWorkspace(b)
	w.loop()
	a := w.serve().start("loop", nil)
	long := a.view
	var memory [2]float64
	var files [2]int
	for made := 0; made < calls; {
		a.start("loop", nil)
		for n := range perSession - 1 {
			a.complete(args{"n": perSession - 3 - n})
		}
		a.at("completed").view = long
		for n := range perSession {
			a.complete(args{"n": n})
		}
		long = a.view
		a.tokens = nil
		made += 2 * perSession
		// The peak of each stretch, since the collector makes memory rise and fall.
		if part := min(made/settled, 1); made < settled || made > calls-settled {
			resident, open := resourceUsage(a.process.Process.Pid)
			memory[part] = max(memory[part], resident)
			files[part] = max(files[part], open)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(memory[1]/1024, "MiB")
	b.ReportMetric(float64(files[1]), "files")
	reportAgainstLimit(b, "×early-memory", memory[1]/memory[0], 1.25)
	reportAgainstLimit(b, "×early-files", float64(files[1])/float64(files[0]), 1.05)
}
