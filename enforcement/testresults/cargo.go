package testresults

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// CargoSuite is one test binary, or the doc tests of one crate.
type CargoSuite struct {
	// Name is unique in the workspace, and starts the ID of each test.
	Name string
	// Path is the crate's root file from the workspace's root.
	Path string
	Doc  bool
	// File returns a test's file from the workspace's root, from its module path or, for a doc test, the file that rustdoc printed.
	File func(name string) string
}

// CargoParser turns what one suite prints under "cargo test" into the events of a log.
type CargoParser struct {
	suite CargoSuite
	emit  func(Event)

	// depth counts the open "running N tests" blocks. A second one belongs to a runner that a test started.
	depth               int
	started, hasSummary bool
	expected, listed    int
	// pending is the test whose name has been printed and whose result has not.
	pending  string
	inDetail bool
	failed   map[string]*Excerpt
	detail   *Excerpt
	other    Excerpt
}

var (
	cargoRunning  = lazyregexp.New(`^running (\d+) tests?$`)
	cargoTest     = lazyregexp.New(`^test (.+?)(?: - should panic| - compile fail| - compile)? +\.\.\. ?(.*)$`)
	cargoVerdict  = lazyregexp.New(`^(ok|FAILED|ignored|bench:)(?:$|, | +[(<\d]|test )`)
	cargoDetail   = lazyregexp.New(`^---- (.+) stdout ----$`)
	cargoOverflow = lazyregexp.New(`^thread '(.+)'(?: \(\d+\))? has overflowed its stack`)
	cargoSlow     = lazyregexp.New(`^test (.+) has been running for over`)
	cargoDocTest  = lazyregexp.New(`^(.+?) - (?:(.*) )?\(line (\d+)\)`)
	// cargoBacktrace matches a backtrace, and the advice about one that only the first test to panic prints.
	cargoBacktrace = lazyregexp.New(`^(stack backtrace:$| {2,3}\d+: +[<\w].*::|  +at \S+:\d+:\d+$|note: .*RUST_BACKTRACE)`)
	cargoCase      = lazyregexp.New(`^case_\d+(_|$)`)
)

// NewCargoParser begins a suite. The suite has failed unless Close is called.
func NewCargoParser(suite CargoSuite, emit func(Event)) *CargoParser {
	p := &CargoParser{suite: suite, emit: emit, failed: map[string]*Excerpt{}}
	emit(Event{Kind: Start, Key: suite.Name, Test: p.wholeSuite("", "")})
	return p
}

// Add processes the next line, which has no line end.
func (p *CargoParser) Add(line string) {
	if strings.HasPrefix(line, "test result: ") && p.depth > 0 {
		p.depth--
		p.hasSummary = p.hasSummary || p.depth == 0
		p.inDetail = p.inDetail && !p.suite.Doc // doc tests come in up to two blocks
		return
	}
	if p.inDetail {
		p.addDetail(line)
		return
	}
	if match := cargoRunning().FindStringSubmatch(line); match != nil {
		p.depth++
		if p.depth == 1 {
			count, _ := strconv.Atoi(match[1])
			p.expected += count
			p.started = true
			p.hasSummary = false
		}
		return
	}
	if p.depth > 1 {
		return
	}
	if p.depth == 1 && p.listed >= p.expected && (line == "failures:" || line == "successes:") {
		p.inDetail = true
		return
	}
	p.addResult(line)
}

func (p *CargoParser) addResult(line string) {
	rest := line
	if match := cargoTest().FindStringSubmatch(line); match != nil && p.depth == 1 {
		p.pending = match[1]
		p.start(p.pending)
		rest = match[2]
	} else if match := cargoOverflow().FindStringSubmatch(line); match != nil && match[1] != "main" {
		p.pending = match[1]
	} else if match := cargoSlow().FindStringSubmatch(line); match != nil {
		p.start(match[1])
	}
	verdict := cargoVerdict().FindStringSubmatch(rest)
	if verdict == nil || p.pending == "" {
		p.other.add(rest + "\n")
		return
	}
	status := Passed
	switch verdict[1] {
	case "FAILED":
		status = Failed
		p.failed[p.pending] = &Excerpt{}
	case "ignored":
		status = Skipped
	}
	p.finish(p.pending, status, "")
	p.pending = ""
	p.listed++
}

func (p *CargoParser) addDetail(line string) {
	match := cargoDetail().FindStringSubmatch(line)
	switch {
	case match != nil:
		p.detail = p.failed[match[1]]
	case line == "failures:":
		p.detail = nil
	case p.detail != nil && !cargoBacktrace().MatchString(line):
		p.detail.add(line + "\n")
	}
}

// Close ends the suite. Failed says whether Cargo reported that it failed.
func (p *CargoParser) Close(failed bool) {
	for name, detail := range p.failed {
		message := detail.String()
		status := Failed
		if p.suite.Doc && strings.Contains(message, "Couldn't compile the test.") {
			status = NotBuilt
		}
		p.finish(name, status, message)
	}
	crashed := p.started && !p.hasSummary
	whole := Event{Kind: Drop, Key: p.suite.Name}
	switch {
	case crashed && p.pending != "":
		p.finish(p.pending, Failed, unfinishedMessage+"\n"+p.other.String())
	case crashed:
		whole.Kind = Finish
		whole.Test = p.wholeSuite(Failed, "a test crashed or exited before the suite had finished\n"+p.other.String())
	case failed && len(p.failed) == 0:
		whole.Kind = Finish
		whole.Test = p.wholeSuite(Failed, p.other.String())
	case p.listed < p.expected:
		p.emit(Event{Kind: Unreliable, Test: Test{Message: fmt.Sprintf(
			"%s ran %d tests, but only %d results could be separated from the tests' own output; run it without --nocapture", p.suite.Name, p.expected, p.listed)}})
	}
	p.emit(whole)
}

func (p *CargoParser) wholeSuite(status Status, message string) Test {
	return Test{ID: p.suite.Name, Suite: p.suite.Name, Path: p.suite.Path, Status: status, Message: message}
}

func (p *CargoParser) start(name string) {
	event := p.event(name)
	event.Kind = Start
	p.emit(event)
}

func (p *CargoParser) finish(name string, status Status, message string) {
	event := p.event(name)
	event.Kind = Finish
	event.Status = status
	event.Message = message
	p.emit(event)
}

func (p *CargoParser) event(name string) Event {
	event := Event{Key: p.suite.Name + " " + name, Test: Test{Suite: p.suite.Name}}
	if match := cargoDocTest().FindStringSubmatch(name); match != nil {
		event.Order, _ = strconv.Atoi(match[3])
		event.Path = p.suite.File(match[1])
		event.Name = cmp.Or(match[2], match[1])
		event.ID = p.suite.Name + " " + event.Name
		return event
	}
	event.ID = p.suite.Name + "::" + name
	event.Path = p.suite.File(name)
	parts := strings.Split(name, "::")
	event.Name = parts[len(parts)-1]
	// rstest makes a module of the function, with a test for each case.
	if len(parts) > 1 && cargoCase().MatchString(event.Name) {
		event.Name = parts[len(parts)-2]
		event.Case = true
	}
	return event
}
