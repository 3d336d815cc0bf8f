package testresults

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// GoEvent is one line that "go test -json" prints.
type GoEvent struct {
	Action      string
	Package     string
	Test        string
	Output      string
	ImportPath  string
	FailedBuild string
}

// GoParser turns the events of "go test -json" into the events of a log.
type GoParser struct {
	// Folder returns a package's folder from the workspace's root, or "" if it is not known.
	Folder func(importPath string) string
	// Repeats is true if each test is run several times, as with -count. Otherwise a name that comes
	// twice belongs to two tests, one in the package and one in its external test package.
	Repeats bool
	Emit    func(Event)

	packages map[string]*goPackage
	builds   map[string]*Excerpt
	building string
}

type goPackage struct {
	importPath, folder string
	output             Excerpt
	running            map[string]*goTest
	runs               map[string]int
	failed             map[string]bool
	notBuilt           bool
	// unexplained is the first subtest of the current test that failed without a message.
	unexplained Event
	// summarised is true if the last event was the package's "ok" line.
	summarised bool
}

type goTest struct {
	key    string
	output Excerpt
	paused bool
}

var (
	goFraming      = lazyregexp.New(`^\s*(=== (RUN|PAUSE|CONT|NAME|ATTR) |--- (PASS|FAIL|SKIP|BENCH): )`)
	goSummary      = lazyregexp.New(`^(PASS\n|FAIL\n|FAIL\t|ok  \t|\?   \t|coverage: |exit status \d+\n|-test\.shuffle )`)
	goBuildFailure = lazyregexp.New(`^FAIL\t(\S+) \[(build|setup) failed\]`)
)

// Text processes a line that is not JSON. Before Go 1.24, build errors are printed that way.
func (p *GoParser) Text(line string) {
	if match := goBuildFailure().FindStringSubmatch(line); match != nil {
		p.Add(GoEvent{Action: "fail", Package: match[1], FailedBuild: match[1]})
		return
	}
	if header, ok := strings.CutPrefix(line, "# "); ok {
		name, _, _ := strings.Cut(strings.TrimSpace(header), " ")
		p.building = strings.TrimSuffix(name, "_test")
	}
	p.Add(GoEvent{Action: "build-output", ImportPath: p.building, Output: line})
}

// Add processes the next event. It returns the event, corrected if it named the wrong test.
func (p *GoParser) Add(event GoEvent) GoEvent {
	if p.packages == nil {
		p.packages = map[string]*goPackage{}
		p.builds = map[string]*Excerpt{}
	}
	if event.Action == "build-output" && !strings.HasPrefix(event.Output, "# ") {
		if p.builds[event.ImportPath] == nil {
			p.builds[event.ImportPath] = &Excerpt{}
		}
		p.builds[event.ImportPath].add(event.Output)
	}
	if event.Package == "" {
		return event
	}
	pkg := p.packages[event.Package]
	if pkg == nil {
		pkg = &goPackage{
			importPath: event.Package, folder: p.Folder(event.Package),
			running: map[string]*goTest{}, runs: map[string]int{}, failed: map[string]bool{},
		}
		p.packages[event.Package] = pkg
	}
	// If a test exits with status 0, go credits that test with the package's "ok" and "pass".
	isSummary := strings.HasPrefix(event.Output, "ok  \t"+event.Package+"\t")
	if isSummary || pkg.summarised && event.Action == "pass" {
		event.Test = ""
	}
	pkg.summarised = isSummary
	if event.Test == "" {
		p.packageEvent(pkg, event)
	} else if !strings.HasPrefix(event.Test, "Benchmark") {
		p.testEvent(pkg, event)
	}
	return event
}

func (p *GoParser) testEvent(pkg *goPackage, event GoEvent) {
	if event.Action == "run" {
		pkg.runs[event.Test]++
		key := pkg.importPath + " " + event.Test
		if !p.Repeats {
			key += " " + strconv.Itoa(pkg.runs[event.Test])
		}
		pkg.running[event.Test] = &goTest{key: key}
	}
	test := pkg.running[event.Test]
	if test == nil {
		pkg.output.add(event.Output)
		return
	}
	if p.Repeats && pkg.failed[event.Test] {
		delete(pkg.running, event.Test) // its first failure stands
		return
	}
	switch event.Action {
	case "run", "cont":
		test.paused = false
		p.Emit(Event{Kind: Start, Key: test.key, Test: pkg.test(event.Test, "", "")})
	case "pause":
		test.paused = true
		p.Emit(Event{Kind: Drop, Key: test.key})
	case "output":
		if !goFraming().MatchString(event.Output) {
			test.output.add(strings.TrimPrefix(event.Output, "    "))
		}
	case "pass":
		p.finish(pkg, event.Test, Passed, "")
	case "skip":
		p.finish(pkg, event.Test, Skipped, test.output.String())
	case "fail":
		p.finish(pkg, event.Test, Failed, test.output.String())
	}
}

func (p *GoParser) finish(pkg *goPackage, name string, status Status, message string) {
	event := Event{Kind: Finish, Key: pkg.running[name].key, Test: pkg.test(name, status, withoutRuntimeFrames(message))}
	p.Emit(event)
	// A subtest's panic is printed under its top-level test.
	if status == Failed && message == "" && pkg.unexplained.Key == "" {
		pkg.unexplained = event
	}
	if !event.Case {
		if pkg.unexplained.Name == name && strings.HasPrefix(message, "panic: ") {
			pkg.unexplained.Message = event.Message
			p.Emit(pkg.unexplained)
		}
		pkg.unexplained = Event{}
	}
	delete(pkg.running, name)
	if status == Failed {
		pkg.failed[name] = true
	}
}

func (p *GoParser) packageEvent(pkg *goPackage, event GoEvent) {
	switch event.Action {
	case "output":
		pkg.notBuilt = pkg.notBuilt || goBuildFailure().MatchString(event.Output)
		if !goSummary().MatchString(event.Output) {
			pkg.output.add(event.Output)
		}
	case "pass", "skip", "fail":
		for name, test := range pkg.running {
			if !test.paused {
				p.finish(pkg, name, Failed, unfinishedMessage+"\n"+test.output.String()+pkg.output.String())
			}
		}
		if event.Action == "fail" && len(pkg.failed) == 0 {
			p.Emit(Event{Kind: Finish, Key: pkg.importPath, Test: p.packageFailure(pkg, event.FailedBuild)})
		}
		delete(p.packages, pkg.importPath)
	}
}

// packageFailure describes a package that failed although none of its tests did.
func (p *GoParser) packageFailure(pkg *goPackage, failedBuild string) Test {
	message := withoutRuntimeFrames(pkg.output.String())
	if len(pkg.runs) > 0 {
		return pkg.test("", Failed, cmp.Or(message, "the package failed outside its tests"))
	}
	if failedBuild != "" || pkg.notBuilt {
		if build := cmp.Or(p.builds[failedBuild], p.builds[pkg.importPath], p.builds[p.building]); build != nil {
			message = build.String()
		}
	}
	return pkg.test("", NotBuilt, cmp.Or(message, "the package failed before its first test"))
}

func (pkg *goPackage) test(fullName string, status Status, message string) Test {
	name, _, isCase := strings.Cut(fullName, "/")
	test := Test{Suite: pkg.importPath, Name: name, Case: isCase, Path: pkg.folder, Status: status, Message: message}
	prefix := cmp.Or(pkg.folder, pkg.importPath)
	switch {
	case fullName == "":
		test.ID = pkg.importPath
	case prefix == ".":
		test.ID = fullName
	default:
		test.ID = prefix + "." + fullName
	}
	return test
}

var goRuntimeFrame = lazyregexp.New(`(?m)^(created by )?(testing\.|runtime[./]|panic\(|main\.main\().*\n\t.*\n`)

// withoutRuntimeFrames leaves the project's own frames in a stack trace.
func withoutRuntimeFrames(message string) string {
	if !strings.Contains(message, "goroutine ") {
		return message
	}
	return goRuntimeFrame().ReplaceAllString(message, "")
}
