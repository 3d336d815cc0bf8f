package enforcement_test

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestWhenACheckHasToRun(t *testing.T) {
	configWith := func(digest string) *config.Config {
		return &config.Config{Digest: digest, Commands: map[string]config.Command{"test": {Argv: []string{"go", "test"}}}}
	}
	passed := map[string]trace.Check{"test": {Name: "test", Tree: "tree-1", Config: "config-1", Ended: "exited", Passed: true}}
	test := engine.Check{Name: "test"}
	tests := []struct {
		name  string
		check engine.Check
		tree  string
		cfg   *config.Config
		want  string
	}{
		{"nothing changed since it passed", test, "tree-1", configWith("config-1"), "reused"},
		{"the tree changed", test, "tree-2", configWith("config-1"), "run"},
		{"the config changed", test, "tree-1", configWith("config-2"), "run"},
		{"it is now expected to fail", engine.Check{Name: "test", ExpectFail: true}, "tree-1", configWith("config-1"), "run"},
		{"the config lacks its command", engine.Check{Name: "lint"}, "tree-1", configWith("config-1"), "unconfigured"},
		{"there is no config", test, "tree-1", nil, "unconfigured"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			known, mustRun := enforcement.PlanCheck(tt.check, tt.tree, tt.cfg, passed)
			got := ""
			switch {
			case mustRun:
				got = "run"
			case known.Reused && known.Passed:
				got = "reused"
			case known.Ended == trace.Unconfigured && !known.Passed:
				got = "unconfigured"
			}
			if got != tt.want {
				t.Errorf("got %q (%+v), want %q", got, known, tt.want)
			}
		})
	}
}

func TestWhichRunsPassACheck(t *testing.T) {
	exit := func(code int) enforcement.CheckRun {
		return enforcement.CheckRun{Result: checkrun.Result{Outcome: checkrun.Exited, ExitCode: code}}
	}
	failsWithTest := func(status testresults.Status) enforcement.CheckRun {
		run := exit(1)
		run.ByTest = true
		run.Tests = []testresults.Test{{ID: "TestTotal", Name: "TestTotal", Status: status}}
		return run
	}
	timedOut := enforcement.CheckRun{Result: checkrun.Result{Outcome: checkrun.TimedOut, ExitCode: -1}}
	matched := exit(0)
	matched.Matched = true
	edited := exit(0)
	edited.Changed = []string{"src/total.go"}
	mustPass := trace.Check{Name: "test"}
	mustMatch := trace.Check{Name: "test", Match: "ok"}
	mustFail := trace.Check{Name: "test", ExpectFail: true}
	tests := []struct {
		name    string
		planned trace.Check
		run     enforcement.CheckRun
		want    bool
	}{
		{"exit 0", mustPass, exit(0), true},
		{"exit 1", mustPass, exit(1), false},
		{"a timeout", mustPass, timedOut, false},
		{"exit 0 while files changed", mustPass, edited, false},
		{"the pattern is in the output", mustMatch, matched, true},
		{"the pattern is not in the output", mustMatch, exit(0), false},
		{"expected to fail: exit 1", mustFail, exit(1), true},
		{"expected to fail: exit 0", mustFail, exit(0), false},
		{"expected to fail: a timeout", mustFail, timedOut, false},
		{"expected to fail: the shell found no program", mustFail, exit(127), false},
		{"expected to fail: the shell's program was killed", mustFail, exit(137), false},
		{"expected to fail: a test failed", mustFail, failsWithTest(testresults.Failed), true},
		{"expected to fail: the tests do not compile", mustFail, failsWithTest(testresults.NotBuilt), false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := enforcement.JudgeCheck(tt.planned, tt.run); got.Passed != tt.want {
				t.Errorf("got %+v, want Passed to be %t", got, tt.want)
			}
		})
	}
}

func TestWhichRunsBlockAnActivity(t *testing.T) {
	required := engine.Check{Name: "test"}
	informative := engine.Check{Name: "test", Result: "tests_pass"}
	tests := []struct {
		name     string
		declared engine.Check
		run      trace.Check
		want     bool
	}{
		{"passed", required, trace.Check{Ended: "exited", Passed: true}, false},
		{"failed", required, trace.Check{Ended: "exited", Exit: 1}, true},
		{"failed only as it did on the base", required, trace.Check{Ended: "exited", Exit: 1, Excused: true}, false},
		{"not configured", required, trace.Check{Ended: trace.Unconfigured}, false},
		{"failed, with a result variable", informative, trace.Check{Ended: "exited", Exit: 1}, false},
		{"files changed, with a result variable", informative, trace.Check{Ended: trace.TreeChanged}, true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := enforcement.CheckBlocks(tt.declared, tt.run); got != tt.want {
				t.Errorf("got %t, want %t", got, tt.want)
			}
		})
	}
}

func TestTheRefusalOfACheckNamesTheWayOut(t *testing.T) {
	for advice, run := range map[string]trace.Check{
		"Fix the cause":          {Ended: "exited", Exit: 1},
		"install the program":    {Ended: string(checkrun.Missing)},
		"edit nothing meanwhile": {Ended: trace.TreeChanged},
		"shows no bug":           {Ended: "exited", Exit: 1, ExpectFail: true, NoTestFailed: true},
		"take the fix out":       {Ended: "exited", ExpectFail: true},
	} {
		refusal := enforcement.RefuseCheck(run, "and call again.")
		wantRefusal(t, refusal, enforcement.CheckFailed)
		testassert.ErrorContains(t, refusal, advice)
	}
	wantWarnings(t, []trace.Warning{enforcement.WarnUnconfigured("lint")}, codes{enforcement.CheckUnconfigured})
}
