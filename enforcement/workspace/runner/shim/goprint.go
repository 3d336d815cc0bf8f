package shim

import (
	"io"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/testresults"
)

// maxHeldBytes limits the output that is held back for one test or package.
const maxHeldBytes = 16 << 20

// goPrinter prints the events of "go test -json" as the command would have without that flag.
type goPrinter struct {
	stdout, stderr io.Writer
	json, verbose  bool
	// local is true if the command names no packages. Go then prints more about one that passes.
	local  bool
	failed bool
	// waiting holds the packages in the order in which they started, which is the order of their output.
	waiting []*printedPackage
}

type printedPackage struct {
	name  string
	text  *testresults.Excerpt
	tests map[string]*printedTest
	// last is the latest line from outside any test, which in the end is the package's summary.
	last  string
	ended bool
}

type printedTest struct {
	heading string
	body    testresults.Excerpt
}

func newGoPrinter(test *goTestArgs, stdout, stderr io.Writer) *goPrinter {
	return &goPrinter{
		stdout: stdout, stderr: stderr,
		json:    test.value("json") != "",
		verbose: test.value("v") != "" || test.value("bench") != "",
		local:   len(test.packages) == 0,
	}
}

func (p *goPrinter) add(event testresults.GoEvent, line []byte) {
	switch {
	case p.json:
		writeText(p.stdout, string(line))
		return
	case event.Package == "":
		writeText(p.stderr, event.Output)
		return
	}
	pkg := p.find(event.Package)
	switch {
	case event.Test == "":
		p.packageEvent(pkg, event)
	case p.verbose:
		writeText(pkg.text, event.Output)
	default:
		pkg.testEvent(event)
	}
	for len(p.waiting) > 0 && p.waiting[0].ended {
		writeText(p.stdout, p.waiting[0].text.String())
		p.waiting = p.waiting[1:]
	}
	if p.verbose && len(p.waiting) > 0 {
		writeText(p.stdout, p.waiting[0].text.String())
		p.waiting[0].text = &testresults.Excerpt{Limit: maxHeldBytes}
	}
}

func (p *goPrinter) find(name string) *printedPackage {
	for _, pkg := range slices.Backward(p.waiting) {
		if pkg.name == name {
			return pkg
		}
	}
	pkg := &printedPackage{name: name, text: &testresults.Excerpt{Limit: maxHeldBytes}, tests: map[string]*printedTest{}}
	p.waiting = append(p.waiting, pkg)
	return pkg
}

func (p *goPrinter) packageEvent(pkg *printedPackage, event testresults.GoEvent) {
	switch event.Action {
	case "output":
		if strings.HasPrefix(event.Output, "FAIL\t") {
			pkg.printUnfinished()
		}
		pkg.last = event.Output
		writeText(pkg.text, event.Output)
	case "fail":
		p.failed = true
		pkg.ended = true
	case "pass", "skip":
		pkg.ended = true
		if !p.verbose && !p.local {
			pkg.text = &testresults.Excerpt{}
			writeText(pkg.text, pkg.last)
		}
	}
}

// testEvent keeps a test's output until it ends, and prints it under its parent's if it failed.
func (pkg *printedPackage) testEvent(event testresults.GoEvent) {
	test := pkg.tests[event.Test]
	if test == nil {
		test = &printedTest{body: testresults.Excerpt{Limit: maxHeldBytes}}
		pkg.tests[event.Test] = test
	}
	switch event.Action {
	case "output":
		if strings.HasPrefix(strings.TrimSpace(event.Output), "--- FAIL: "+event.Test+" ") {
			test.heading = strings.TrimLeft(event.Output, " ")
		} else if !strings.HasPrefix(event.Output, "=== ") {
			writeText(&test.body, event.Output)
		}
	case "fail":
		delete(pkg.tests, event.Test)
		text := test.heading + test.body.String()
		parent := pkg.parent(event.Test)
		if parent == nil {
			writeText(pkg.text, text)
			return
		}
		for line := range strings.Lines(text) {
			writeText(&parent.body, "    "+line)
		}
	case "pass", "skip":
		delete(pkg.tests, event.Test)
	}
}

// parent returns the running test that a subtest belongs to. The subtest's own name may hold slashes.
func (pkg *printedPackage) parent(name string) *printedTest {
	for {
		end := strings.LastIndexByte(name, '/')
		if end < 0 {
			return nil
		}
		name = name[:end]
		if test := pkg.tests[name]; test != nil {
			return test
		}
	}
}

// printUnfinished prints the output of the tests that were running when the package crashed.
func (pkg *printedPackage) printUnfinished() {
	var names []string
	for name := range pkg.tests {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range names {
		writeText(pkg.text, pkg.tests[name].heading+pkg.tests[name].body.String())
	}
	clear(pkg.tests)
}

func (p *goPrinter) close() {
	for _, pkg := range p.waiting {
		pkg.printUnfinished()
		writeText(p.stdout, pkg.text.String())
	}
	if p.failed && !p.local {
		writeText(p.stdout, "FAIL\n")
	}
}
