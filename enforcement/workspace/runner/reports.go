package runner

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/runner/shim"
)

// maxReportBytes limits one log or report.
const maxReportBytes = 256 << 20

// readLogs joins the logs of every invocation of a runner.
func readLogs(folder string, roots testresults.Roots) testresults.Report {
	logs := filepath.Join(folder, shim.LogFolder)
	entries, err := os.ReadDir(logs)
	if err != nil {
		return testresults.Report{Problem: "the folder that collects test results was removed during the run; keep the command from emptying the temporary folder"}
	}
	var reports []testresults.Report
	for _, entry := range entries {
		reports = append(reports, readReport(filepath.Join(logs, entry.Name()), "a test runner's log", func(log io.Reader) testresults.Report {
			return testresults.ReadEvents(log, roots)
		}))
	}
	return testresults.Merge(reports...)
}

// readReport parses a file unless it is too large. The label names it in a problem.
func readReport(path, label string, parse func(io.Reader) testresults.Report) testresults.Report {
	info, err := os.Stat(path)
	if err == nil && info.Size() > maxReportBytes {
		return testresults.Report{Problem: fmt.Sprintf("%s is larger than %d MiB; make the tests print less, or split the command", label, maxReportBytes>>20)}
	}
	file, err := os.Open(path)
	if err != nil {
		return testresults.Report{Problem: fmt.Sprintf("%s cannot be read (%v); check its permissions", label, err)}
	}
	defer file.Close()
	return parse(io.LimitReader(file, maxReportBytes))
}
