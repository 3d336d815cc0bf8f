package testresults_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lockstep/lockstep/enforcement/testresults"
)

var roots = testresults.Roots{"/src"}

func summary(report testresults.Report) []string {
	var lines []string
	for _, test := range report.Tests {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s %s", test.ID, test.Status, test.Message)))
	}
	return lines
}

func wantReport(t *testing.T, report testresults.Report, want ...string) {
	t.Helper()
	if got := summary(report); !slices.Equal(got, want) || report.Problem != "" {
		t.Errorf("got %q (%s)\nwant %q", got, report.Problem, want)
	}
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func readFile(text string) testresults.Report {
	return testresults.ReadFile(strings.NewReader(text), roots)
}

func TestReportsInEachEncoding(t *testing.T) {
	for name, want := range map[string][]string{
		"report.xml": {
			"loose: passed", "shop.Cart.fills: passed", "shop.Cart.sums(int)[1]: failed got 3 €\n\tat shop.Cart.sums(shop/Cart.java:9)",
			"shop.Cart.später: skipped", "shop.Cart.twice: passed", "shop.Cart.twice #2: failed boom", "shop.off: skipped",
		},
		"report.tap": {
			"cart > fills: passed", "cart > sums: failed message: |\n  got 3 €\n  ok 9 - not a test", "cart: failed",
			"später: skipped", "known: skipped", "issue #7: passed", "test 5: failed the reason",
		},
	} {
		text := sample(t, name)
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(text, "UTF-8", "UTF-16", 1))
		if err != nil {
			t.Fatal(err)
		}
		for _, variant := range []string{text, "\ufeff" + text, utf16, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "got 3", "got\x01 3")} {
			wantReport(t, readFile(variant), want...)
		}
	}
}

func TestReportThatIsCutOffAnywhereHasAProblem(t *testing.T) {
	for _, name := range []string{"report.xml", "report.tap"} {
		text := strings.TrimSpace(sample(t, name))
		for end := range len(text) {
			if readFile(text[:end]).Problem == "" {
				t.Errorf("%s cut after %d bytes has no problem", name, end)
			}
		}
	}
}

func TestUnusableReportsSayWhy(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                           "is empty",
		"<html></html>":                 "no testsuite",
		`{"tests": []}`:                 "neither JUnit XML nor TAP",
		"1..2\nok 1\nBail out! no disk": "no disk",
		"1..1\nok 1\nok 2":              "plans 1 tests and lists 2",
	} {
		if got := readFile(text).Problem; !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func FuzzReadFile(f *testing.F) {
	f.Add(sample(f, "report.xml"))
	f.Add(sample(f, "report.tap"))
	f.Fuzz(func(t *testing.T, text string) {
		report := readFile(text)
		if merged := testresults.Merge(report); len(merged.Tests) != len(report.Tests) {
			t.Errorf("IDs are not unique: %q", summary(report))
		}
	})
}

// eventLog collects events as a shim does.
type eventLog struct{ strings.Builder }

func (l *eventLog) emit(event testresults.Event) { _ = json.NewEncoder(l).Encode(event) }

func (l *eventLog) read() testresults.Report {
	return testresults.ReadEvents(strings.NewReader(l.String()), roots)
}

func (l *eventLog) end() testresults.Report {
	l.emit(testresults.Event{Kind: testresults.End})
	return testresults.Merge(l.read())
}

func TestLogWithoutAnEndFailsTheTestInProgress(t *testing.T) {
	var log eventLog
	log.emit(testresults.Event{Kind: testresults.Start, Key: "a", Test: testresults.Test{ID: "a"}})
	report := log.read()
	if len(report.Tests) != 1 || report.Tests[0].Status != testresults.Failed || !strings.Contains(report.Problem, "cut off") {
		t.Errorf("got %+v", report)
	}
}

func TestMergeKeepsTheWorstResult(t *testing.T) {
	wantReport(t, testresults.Merge(readFile("1..2\nok 1 a\nok 2 b # skip"), readFile("1..2\nnot ok 1 a\nok 2 b"), readFile("1..1\nok 1 a")), "a: failed", "b: passed")
	wantReport(t, testresults.Concatenate(readFile("1..2\nok 1 a\nok 2 a"), readFile("1..1\nnot ok 1 a")), "a: passed", "a #2: passed", "a #3: failed")
}

func TestLongMessageKeepsItsStartAndEnd(t *testing.T) {
	message := readFile("1..1\nnot ok 1\n# first\n" + strings.Repeat("# nöise\n", 50000) + "# last\n").Tests[0].Message
	if len(message) > 2100 || !strings.HasPrefix(message, "first\n") || !strings.HasSuffix(message, "\nlast") {
		t.Errorf("got %d bytes: %q", len(message), message)
	}
}

func TestStripLeavesOtherFoldersAlone(t *testing.T) {
	got := roots.Strip("/src/a.go file:///src/b.js in /src, not /src2/c or /usr/src/d")
	if want := "a.go b.js in ., not /src2/c or /usr/src/d"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func newGoParser(log *eventLog) *testresults.GoParser {
	return &testresults.GoParser{Folder: func(string) string { return "calc" }, Emit: log.emit}
}

func TestGoBuildErrorsAsOlderVersionsPrintThem(t *testing.T) {
	var log eventLog
	parser := newGoParser(&log)
	parser.Text("# shop/calc [shop/calc.test]\n")
	parser.Text("calc/a_test.go:5:3: undefined: f\n")
	parser.Text("FAIL\tshop/calc [build failed]\n")
	wantReport(t, log.end(), "shop/calc: not built calc/a_test.go:5:3: undefined: f")
}

func TestGoPackageThatFailsAfterItsTests(t *testing.T) {
	var log eventLog
	parser := newGoParser(&log)
	for _, event := range []testresults.GoEvent{
		{Action: "run", Test: "TestA"}, {Action: "pass", Test: "TestA"},
		{Action: "output", Output: "PASS\n"}, {Action: "output", Output: "a goroutine leaked\n"}, {Action: "fail"},
	} {
		event.Package = "shop/calc"
		parser.Add(event)
	}
	wantReport(t, log.end(), "calc.TestA: passed", "shop/calc: failed a goroutine leaked")
}

func readCargo(output string) testresults.Report {
	var log eventLog
	parser := testresults.NewCargoParser(testresults.CargoSuite{Name: "calc", File: func(string) string { return "" }}, log.emit)
	for _, line := range strings.Split(output, "\n") {
		parser.Add(line)
	}
	parser.Close(false)
	return log.end()
}

func TestCargoSeparatesResultsFromTheOutputOfTests(t *testing.T) {
	wantReport(t, readCargo("running 2 tests\ntest a ... hello\nok\ntest b ... \nrunning 1 test\ntest fixture ... FAILED\ntest result: FAILED.\nok\ntest result: ok."),
		"calc::a: passed", "calc::b: passed")
	if report := readCargo("running 2 tests\nnoisetest a ... ok\ntest b ... ok\ntest result: ok."); !strings.Contains(report.Problem, "--nocapture") {
		t.Errorf("a garbled result gives %+v", report)
	}
	if report := readCargo("running 2 tests\ntest a ... ok"); report.Tests[0].ID != "calc" || report.Tests[0].Status != testresults.Failed {
		t.Errorf("a suite that stops early gives %+v", report)
	}
}

func BenchmarkFiftyThousandGoTests(b *testing.B) {
	for b.Loop() {
		var log eventLog
		parser := newGoParser(&log)
		for i := range 50000 {
			name := fmt.Sprint("TestCase/", i)
			parser.Add(testresults.GoEvent{Action: "run", Package: "shop/calc", Test: name})
			parser.Add(testresults.GoEvent{Action: "pass", Package: "shop/calc", Test: name})
		}
		if report := log.end(); len(report.Tests) != 50000 {
			b.Fatalf("got %d tests", len(report.Tests))
		}
	}
}
