package runner_test

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/process"
	"github.com/lockstep/lockstep/enforcement/workspace/runner"
	"github.com/lockstep/lockstep/internal/fspath"
)

var installed = flag.String("runners", "", "the folder that .ci/runners filled; with it, a missing runner fails its tests")

const (
	passed   = testresults.Passed
	failed   = testresults.Failed
	skipped  = testresults.Skipped
	notBuilt = testresults.NotBuilt
)

type statuses = map[string]testresults.Status

// project is a copy of a sample project, and the way in which its next command is run.
type project struct {
	t    *testing.T
	spec runner.Spec
}

// newProject unpacks testdata/NAME.txtar. It skips the test if one of the programs is not installed.
func newProject(t *testing.T, name string, programs ...string) *project {
	t.Helper()
	t.Parallel()
	path := os.Getenv("PATH")
	if *installed != "" {
		path = strings.Join([]string{filepath.Join(*installed, "bin"), filepath.Join(*installed, "node_modules", ".bin"), path}, string(os.PathListSeparator))
	}
	for _, program := range programs {
		if fspath.LookPath(program, path, "") != "" {
			continue
		}
		if *installed != "" {
			t.Fatalf("%s is not installed; run .ci/runners", program)
		}
		t.Skipf("%s is not installed; \"make runners\" installs it and runs this test", program)
	}
	p := &project{t: t, spec: runner.Spec{Dir: t.TempDir(), TempDir: filepath.Join(t.TempDir(), "with space"), Environ: append(os.Environ(), "PATH="+path)}}
	must(t, os.Mkdir(p.spec.TempDir, 0o700))
	if name != "" {
		archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
		must(t, err)
		for _, file := range archive.Files {
			p.write(file.Name, string(file.Data))
		}
	}
	return p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p *project) write(name, text string) {
	p.t.Helper()
	path := filepath.Join(p.spec.Dir, name)
	must(p.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(p.t, os.WriteFile(path, []byte(text), 0o700))
}

func (p *project) run(argv ...string) outcome {
	p.t.Helper()
	return p.runSelected(nil, argv...)
}

func (p *project) runSelected(selection *runner.Selection, argv ...string) outcome {
	p.t.Helper()
	spec := p.spec
	spec.Select = selection
	spec.Command.Argv = argv
	if spec.Command.Timeout == 0 {
		spec.Command.Timeout = 5 * time.Minute
	}
	result, err := runner.Run(p.t.Context(), spec)
	must(p.t, err)
	left, err := os.ReadDir(spec.TempDir)
	must(p.t, err)
	if len(left) > 0 {
		p.t.Errorf("the run left %s behind", left[0].Name())
	}
	return outcome{p.t, result}
}

// runBare runs a command as a person would.
func (p *project) runBare(argv ...string) checkrun.Result {
	p.t.Helper()
	check := process.Spec{Command: config.Command{Argv: argv}, Environ: p.spec.Environ, Env: p.spec.Env, Keep: 1 << 20}
	result, err := check.Run(p.t.Context(), p.spec.Dir)
	must(p.t, err)
	return result
}

func inFile(path string, names ...string) *runner.Selection {
	return &runner.Selection{Files: []runner.File{{Path: path, Names: names}}}
}

type outcome struct {
	t *testing.T
	runner.Result
}

// want checks the exit status and every test's status, and that the report has no problem.
func (o outcome) want(exitCode int, want statuses) outcome {
	o.t.Helper()
	if o.Report.Problem != "" {
		o.t.Errorf("the report has a problem: %s", o.Report.Problem)
	}
	return o.wantTests(exitCode, want)
}

func (o outcome) wantTests(exitCode int, want statuses) outcome {
	o.t.Helper()
	got := statuses{}
	for _, test := range o.Report.Tests {
		got[test.ID] = test.Status
	}
	if o.ExitCode == exitCode && maps.Equal(got, want) {
		return o
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if got[id] != want[id] {
			o.t.Errorf("%q is %q, want %q", id, got[id], want[id])
		}
	}
	o.t.Fatalf("exit status %d (%s), want %d; the output:\n%s", o.ExitCode, o.Outcome, exitCode, o.Output)
	return o
}

func (o outcome) test(id string) testresults.Test {
	o.t.Helper()
	i := slices.IndexFunc(o.Report.Tests, func(test testresults.Test) bool { return test.ID == id })
	if i < 0 {
		o.t.Fatalf("the report has no test %q; the output:\n%s", id, o.Output)
	}
	return o.Report.Tests[i]
}

func (o outcome) selection(ids ...string) *runner.Selection {
	o.t.Helper()
	selection := &runner.Selection{}
	for _, id := range ids {
		selection.Tests = append(selection.Tests, o.test(id))
	}
	return selection
}

func (o outcome) wantMessage(id, part string) {
	o.t.Helper()
	wantText(o.t, o.test(id).Message, part)
}

func (o outcome) wantDeclared(id, path, name string, isCase bool) {
	o.t.Helper()
	test := o.test(id)
	if test.Path != path || test.Name != name || test.Case != isCase {
		o.t.Errorf("got %+v, want path %q, name %q and case %v", test, path, name, isCase)
	}
}

func wantText(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q is not in:\n%s", part, text)
	}
}
