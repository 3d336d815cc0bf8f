// Package examine observes a change. It reads the diff, and runs the tests on the base and on
// mixes of the base and the change:
//
//	                        base code                  new code
//	base tests and harness  what failed already        what the change broke
//	new tests               what fails without it      whether it works
//
// The caller makes the last of these runs, in the checkout. The other three run in a scratch copy.
// Start reading at [Project.Examine]. This package reports what it saw and what it could not see,
// and package findings decides what that means. It must never change the user's files.
//
// This package is not part of the promised API.
package examine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/runner"
	"github.com/lockstep/lockstep/enforcement/workspace/scratch"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Project is one session's workspace, with the folders of the home that examining it uses.
type Project struct {
	Store changes.Store
	// Config is the trusted one. It may be nil.
	Config *config.Config
	// Copies is the folder of all scratch copies.
	Copies string
	// Redactor finds the secrets in what a command prints.
	Redactor redact.Redactor
	// Progress, if set, is called with a description of each step.
	Progress func(message string)
}

// Change is what to examine.
type Change struct {
	Claim      engine.Claim
	Base, Tree string
	// Reproduced is an earlier tree on which a test was shown to fail, and Pinned one whose tests a refactoring must keep. Either may be "".
	Reproduced, Pinned string
	// TestCheck is the name of the check that stands for the tests, even if it gives no results by test.
	TestCheck string
	// Runs are the full runs of the activity's commands on Tree, in the checkout.
	Runs []CommandRun
}

// CommandRun is a full run of one of the commands that a check's name stands for.
type CommandRun struct {
	Check   string
	Command config.Command
	Result  runner.Result
}

// examination is one call of [Project.Examine].
type examination struct {
	Project
	Change
	ctx         context.Context
	files       []source.File
	analysis    source.Analysis
	trees       trees
	copy        *lazyCopy
	observation findings.Observation
}

// Examine observes a change. What cannot be run is a gap in the observation; the error is the context's.
func (p Project) Examine(ctx context.Context, change Change) (findings.Observation, error) {
	e := &examination{Project: p, Change: change, ctx: ctx, copy: &lazyCopy{project: p},
		observation: findings.Observation{Version: findings.Version, Claim: change.Claim, Base: change.Base, Tree: change.Tree}}
	defer e.copy.close()
	if p.Config != nil {
		e.observation.Levels = p.Config.Findings
	}
	if err := e.readDiff(); err != nil {
		e.observation.Claim = engine.ClaimChange // Without a diff, the claim cannot be checked.
		e.addGap(true, "The change could not be compared with its base: %s.", reason(err))
		return e.observation, ctx.Err()
	}
	var suites []*suite
	for _, run := range change.Runs {
		s := e.newSuite(run)
		e.compareFailures(s)
		suites = append(suites, s)
	}
	// The rest takes more runs, and would have to be done again once the failures are fixed.
	if !slices.ContainsFunc(findings.Judge(e.observation).Findings, isBlockingFailure) {
		e.examineTests(suites)
	}
	for _, s := range suites {
		e.observation.Commands = append(e.observation.Commands, s.observed)
	}
	if e.copy.metFullDisk {
		e.addGap(true, "The change was not examined in full: %s.", findings.DiskFull)
	}
	return e.observation, ctx.Err()
}

func isBlockingFailure(f verdict.Finding) bool {
	return f.Code == verdict.TestBroken && f.Level == verdict.Block
}

// examineTests looks for lost, rewritten and missing tests, once no failure blocks the change.
func (e *examination) examineTests(all []*suite) {
	var suites []*suite
	for _, s := range all {
		if s.runsTests {
			suites = append(suites, s)
		}
	}
	if len(suites) == 0 && len(e.files) > 0 {
		e.addGap(true, "No test ran: %s has no command named %s.", config.Path, e.TestCheck)
	}
	for _, s := range all {
		e.compareHarness(s)
	}
	for _, s := range suites {
		e.addGapsForLimits(s)
		e.compareOldTests(s)
	}
	e.compareDeclarations(suites)
	if e.Claim == engine.ClaimRefactor {
		e.comparePinnedTests(suites)
	}
	needsProof := e.Claim == engine.ClaimFix || e.Claim == engine.ClaimFeature
	if needsProof && e.analysis.CodeChanged && len(suites) > 0 {
		e.findProof(suites)
	}
	if e.Claim == engine.ClaimFix && e.observation.Proof != nil && e.observation.Proof.Failing.Len() > 0 {
		e.compareOwnTests(e.Reproduced, suites)
	}
}

// readDiff reads and analyzes the diff, and builds the mixed trees.
func (e *examination) readDiff() error {
	entries, err := e.Store.Diff(e.ctx, e.Base, e.Tree)
	if err != nil {
		return err
	}
	e.files = e.Store.Read(entries, e.Config)
	e.analysis = source.Analyze(e.files)
	e.observation.Change = changes.Measure(e.files)
	e.observation.CodeChanged = e.analysis.CodeChanged
	e.observation.CodeDigest = e.analysis.CodeDigest
	e.observation.TestsChanged = len(e.analysis.Tests)+len(e.analysis.Setup) > 0
	e.observation.Digest = e.digest(entries)
	for _, mark := range e.analysis.Marks {
		mark.Text = e.Redactor.Secrets(mark.Text)
		e.observation.Marks.Add(mark)
	}
	e.trees, err = e.newTrees(entries)
	return err
}

// digest identifies the change by its code's edits and its tests' bodies, so that it survives a rebase.
func (e *examination) digest(entries []changes.Entry) string {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, e.analysis.CodeDigest)
	for _, test := range e.analysis.Tests {
		for _, version := range []*source.Declaration{test.Old, test.New} {
			if version != nil {
				_, _ = fmt.Fprintln(hash, version.Name, version.Digest)
			}
		}
	}
	for _, entry := range entries {
		if slices.Contains(e.analysis.Setup, entry.Path) || slices.Contains(e.analysis.Harness, entry.Path) {
			_, _ = fmt.Fprintln(hash, entry.Path, entry.New.ID)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// addGap records something that could not be examined. A risky gap is one in which bad work could
// hide.
func (e *examination) addGap(risky bool, format string, args ...any) {
	addGap := findings.Gap{Why: fmt.Sprintf(format, args...), Risky: risky}
	if !slices.Contains(e.observation.Gaps, addGap) && len(e.observation.Gaps) < findings.MaxListed {
		e.observation.Gaps = append(e.observation.Gaps, addGap)
	}
}

func (p Project) reportProgress(format string, args ...any) {
	if p.Progress != nil {
		p.Progress(fmt.Sprintf(format, args...))
	}
}

// reason returns an error as a clause for a message.
func reason(err error) string {
	if errors.Is(err, tree.ErrUnknown) {
		return "Lockstep's copy of the base is gone from its home"
	}
	if isDiskFull(err) {
		return findings.DiskFull
	}
	return err.Error()
}

func isDiskFull(err error) bool {
	return errors.Is(err, runner.ErrDiskFull) || errors.Is(err, syscall.ENOSPC)
}

// lazyCopy opens the scratch copy when it is first needed, since many changes need none.
type lazyCopy struct {
	project Project
	opened  *scratch.Copy
	err     error
	// metFullDisk means that some run in the copy showed nothing because the disk was full.
	metFullDisk bool
}

// failed returns the inconclusive run that stands for an error.
func (l *lazyCopy) failed(err error) *run {
	l.metFullDisk = l.metFullDisk || isDiskFull(err)
	return failedRun(err)
}

func (l *lazyCopy) open(ctx context.Context) (*scratch.Copy, error) {
	if l.opened == nil && l.err == nil {
		l.opened, l.err = scratch.Open(ctx, l.project.Copies, l.project.Store)
	}
	return l.opened, l.err
}

func (l *lazyCopy) close() {
	if l.opened != nil {
		l.opened.Close()
	}
}
