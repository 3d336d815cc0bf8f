package trace

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// The values of [Check.Ended], besides "exited", "killed", "timed-out" and "cancelled".
const (
	Unconfigured = "unconfigured" // the workspace has no such command, so nothing ran
	notStarted   = "missing"      // its program could not be started
	TreeChanged  = "tree changed" // the workspace changed while it ran, so its result applies to no tree
)

// Check is the evidence from one run of a check. It is the payload of an [engine.CheckResult] row.
type Check struct {
	Name string `json:"name"`
	// Passed reports that the check's expectation held. With ExpectFail, that means that the command failed.
	Passed     bool   `json:"passed"`
	ExpectFail bool   `json:"expect_fail,omitempty"`
	Match      string `json:"match,omitempty"`
	Tree       string `json:"tree,omitempty"`
	// Outside is a digest of the repository's other files, if the workspace is a subfolder of it.
	Outside string `json:"outside,omitempty"`
	// Ignored is a digest of the names and times of the workspace's ignored files. A pass is reused only while it stays the same.
	Ignored    string   `json:"ignored,omitempty"`
	Config     string   `json:"config,omitempty"` // the digest of the config that named the command
	Argv       []string `json:"argv,omitempty"`
	Ended      string   `json:"ended"`
	Exit       int64    `json:"exit"`
	Output     string   `json:"output,omitempty"` // the failing tests' messages, or else the end of the output
	Digest     string   `json:"digest,omitempty"` // of the whole output
	DurationMs int64    `json:"duration_ms,omitempty"`
	Reused     bool     `json:"reused,omitempty"` // it was not run again, since it had passed on this tree
	// Failing names the first tests that failed, with ExpectFail, and MoreFailing counts the others.
	// NoTestFailed reports that the command failed although no test did.
	Failing      []string `json:"failing,omitempty"`
	MoreFailing  int64    `json:"more_failing,omitempty"`
	NoTestFailed bool     `json:"no_test_failed,omitempty"`
	// Excused reports that the check did not pass, but that its failure led to no finding that blocks.
	Excused bool `json:"excused,omitempty"`
	// Machine is where the check ran, if not on the server. SubmittedBy is the token that reported the result.
	Machine     string `json:"machine,omitempty"`
	SubmittedBy string `json:"submitted_by,omitempty"`
}

// Attrs returns the attributes of the check's row. A check that was not run has a null for "passed".
func (c Check) Attrs() engine.Attrs {
	attrs := engine.Attrs{}.WithString("name", c.Name).WithString("ended", c.Ended).WithString("tree", c.Tree).
		WithString("outside", c.Outside).WithString("ignored", c.Ignored).WithString("config", c.Config).WithString("match", c.Match)
	if c.ExpectFail {
		attrs = attrs.WithString("expect", "fail")
	}
	if c.Ended == Unconfigured {
		return attrs.With("passed", feel.Value{})
	}
	passed := feel.Bool(c.Passed)
	if c.Ended == notStarted {
		passed = feel.Value{}
	}
	return attrs.With("passed", passed).WithStrings("argv", c.Argv).With("exit", feel.Int(c.Exit)).
		WithString("output", c.Output).WithString("digest", c.Digest).WithInt("duration_ms", c.DurationMs).WithFlag("reused", c.Reused).
		WithStrings("failing", c.Failing).WithInt("more_failing", c.MoreFailing).WithFlag("no_test_failed", c.NoTestFailed).WithFlag("excused", c.Excused).
		WithString("machine", c.Machine).WithString("submitted_by", c.SubmittedBy)
}

// CheckOf decodes what [Check.Attrs] returns.
func CheckOf(a engine.Attrs) Check {
	return Check{
		Name:         a.String("name"),
		Passed:       a.Flag("passed"),
		ExpectFail:   a.String("expect") == "fail",
		Match:        a.String("match"),
		Tree:         a.String("tree"),
		Outside:      a.String("outside"),
		Ignored:      a.String("ignored"),
		Config:       a.String("config"),
		Argv:         a.Strings("argv"),
		Ended:        a.String("ended"),
		Exit:         a.Int("exit"),
		Output:       a.String("output"),
		Digest:       a.String("digest"),
		DurationMs:   a.Int("duration_ms"),
		Reused:       a.Flag("reused"),
		Failing:      a.Strings("failing"),
		MoreFailing:  a.Int("more_failing"),
		NoTestFailed: a.Flag("no_test_failed"),
		Excused:      a.Flag("excused"),
		Machine:      a.String("machine"),
		SubmittedBy:  a.String("submitted_by"),
	}
}

// Holds reports whether the check lets the work go on: it passed, or the change did not cause its failure.
func (c Check) Holds() bool { return c.Passed || c.Excused }

// Provenance says where a check ran and who submitted its result. It is empty for a check that the server ran.
func (c Check) Provenance() string {
	if c.Machine == "" {
		return ""
	}
	return fmt.Sprintf("ran on %s, submitted by %s", c.Machine, c.SubmittedBy)
}

// Outcome completes the sentence "The check NAME …".
func (c Check) Outcome() string {
	switch {
	case c.Ended == Unconfigured:
		return "was not run: the workspace has no such command"
	case c.Ended == TreeChanged:
		return "does not count: the workspace changed while it ran"
	case c.Ended == notStarted:
		return "could not be started"
	case c.Ended == "timed-out":
		return "timed out"
	case c.Ended != "exited":
		return "was " + c.Ended
	case c.Excused:
		return fmt.Sprintf("exited with %d, with no new failure that blocks", c.Exit)
	case c.NoTestFailed:
		return fmt.Sprintf("exited with %d, but no test ran and failed", c.Exit)
	case c.Passed && c.ExpectFail && c.MoreFailing > 0:
		return fmt.Sprintf("failed as it should (exit %d), in %s and %d more", c.Exit, strings.Join(c.Failing, ", "), c.MoreFailing)
	case c.Passed && c.ExpectFail && len(c.Failing) > 0:
		return fmt.Sprintf("failed as it should (exit %d), in %s", c.Exit, strings.Join(c.Failing, ", "))
	case c.Passed && c.ExpectFail:
		return fmt.Sprintf("failed as it should (exit %d)", c.Exit)
	case c.Passed:
		return "passed"
	case c.ExpectFail && c.Exit == 0:
		return "should fail, and passed"
	case c.ExpectFail || c.Exit == 0:
		return fmt.Sprintf("exited with %d, but its output does not match %s", c.Exit, c.Match)
	}
	return fmt.Sprintf("failed (exit %d)", c.Exit)
}
