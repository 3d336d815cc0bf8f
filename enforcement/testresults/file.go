package testresults

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads a report in JUnit XML or TAP. Its Problem, if any, continues a sentence that starts with the file's name.
func ReadFile(file io.Reader, roots Roots) Report {
	text := bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	start, _ := text.Peek(text.Size()) // a short file gives what it has
	start = bytes.TrimSpace(start)
	var report Report
	switch {
	case len(start) == 0:
		return Report{Problem: "is empty; see whether the runner crashed or the disk is full"}
	case start[0] == '<':
		report = readJUnit(text)
	default:
		report = readTAP(text)
	}
	normalizeTests(report.Tests, roots)
	return report
}

// Concatenate joins the reports of separate sets of tests. Unlike Merge, it keeps two tests with one ID apart.
func Concatenate(reports ...Report) Report {
	var tests []Test
	var rest []Report
	for _, report := range reports {
		tests = append(tests, report.Tests...)
		rest = append(rest, Report{Runners: report.Runners, Problem: report.Problem})
	}
	numberDuplicates(tests)
	return Merge(append(rest, Report{Tests: tests})...)
}
