package verify

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

func (v *verifier) checkWitnessed() (bool, string) {
	if len(v.Submitted) > 0 {
		return false, "the checks and edits were submitted from " + v.Submitted[0].Machine
	}
	return true, "no evidence came from another machine"
}

func (v *verifier) checkSignature() (bool, string) {
	switch {
	case v.replay.Signature == trace.SignatureValid:
		return true, "signed by a given key"
	case v.replay.Chain == trace.ChainBroken:
		return false, "the record was edited after it was exported"
	}
	return false, "no given key signed this record; it names the key " + v.export.Signature.KeyID
}

// checkModel compares the record's model with the expected one. It goes file by file, since the
// expected model may have another file name, and may come without its techniques and resources.
func (v *verifier) checkModel() (bool, string) {
	recorded := v.export.Bundle
	expected := v.Model
	var differ []string
	if recorded.Files[recorded.Main] != expected.Files[expected.Main] {
		differ = append(differ, recorded.Main)
	}
	all := maps.Clone(expected.Files)
	maps.Copy(all, recorded.Files)
	withTexts := len(expected.Techniques())+len(expected.Resources()) > 0
	skipped := ""
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case name == recorded.Main || name == expected.Main || recorded.Files[name] == expected.Files[name]:
		case path.Ext(name) == ".md" && !withTexts:
			skipped = "; its techniques and resources were not beside the model, and are not compared"
		default:
			differ = append(differ, name)
		}
	}
	id := v.WorkflowID
	if len(differ) > 0 && (id == "" || id == v.start.WorkflowID) {
		return false, "the session ran on another model; these differ: " + suggest.List(differ)
	}
	if first, err := workflows.Load(recorded, ""); id == "" && err == nil {
		id = first.ID()
	}
	if id != v.start.WorkflowID {
		return false, fmt.Sprintf("the session ran the workflow %s, not %s; if that is meant, pass --workflow %[1]s", v.start.WorkflowID, id)
	}
	return true, strings.TrimSpace(id+" "+v.start.Version) + skipped
}

func (v *verifier) checkConfig() (bool, string) {
	want := ""
	if v.Config != nil {
		want = v.Config.Digest
	}
	switch i := slices.IndexFunc(v.configs, func(digest string) bool { return digest != want }); {
	case i >= 0 && v.configs[i] == "":
		return false, "the session ran with no config"
	case i >= 0 && want == "":
		return false, "the session ran under the config " + v.configs[i] + ", and none is given to compare it with"
	case i >= 0:
		return false, "the session ran under another config, " + v.configs[i]
	case len(v.configs) == 0 || want == "":
		return true, "nothing depended on one"
	}
	return true, want
}

func (v *verifier) checkReplay() (bool, string) {
	if v.loadErr != nil {
		return false, "the record's model cannot run: " + v.loadErr.Error()
	}
	replay := v.replay
	switch {
	case replay.VersionSkew:
		return false, fmt.Sprintf("this Lockstep lacks the engine version %s", replay.RecordedWith)
	case !replay.Match:
		return false, "the engine derives something else; `lockstep replay` shows what"
	}
	return true, fmt.Sprintf("all %d derived rows match", replay.ChainLen)
}

func (v *verifier) checkCompleted() (bool, string) {
	return v.status == string(engine.Completed), "the session is " + v.status
}

// requiredChecks returns the checks that an activity cannot end without. For "", it returns those of
// all activities.
func (v *verifier) requiredChecks(activityID string) (checks []engine.Check) {
	if v.workflow == nil {
		return nil
	}
	for _, activity := range v.workflow.Activities {
		for _, check := range activity.Checks {
			if (activityID == "" || activity.ID == activityID) && !check.Optional {
				checks = append(checks, check)
			}
		}
	}
	return checks
}

// mustPass reports whether the workflow requires a command to pass. A check that only stores its
// result in a variable is satisfied once it has run, as when an investigation looks at the state of
// the tests.
func (v *verifier) mustPass(name string) bool {
	return v.workflow != nil && slices.ContainsFunc(v.workflow.Activities, func(activity *engine.Activity) bool {
		return slices.ContainsFunc(activity.Checks, func(c engine.Check) bool {
			return c.Name == name && !c.Optional && !c.ExpectFail && (c.Result == "" || !v.checkedIn[activity.ID])
		})
	})
}

// checkRuns requires that no check was left unrun, and that the last run of each met its expectation on the last tree.
// An expected failure is not enough for a command that the workflow elsewhere requires to pass.
func (v *verifier) checkRuns() (bool, string) {
	last := v.lastRuns
	if v.unconfigured != nil {
		return false, v.unconfigured.Name + " " + v.unconfigured.Outcome()
	}
	if names := slices.Sorted(maps.Keys(v.skipped)); len(names) > 0 {
		return false, fmt.Sprintf("%s was left unrun: %s ended with an error", names[0], v.skipped[names[0]])
	}
	if len(last) == 0 && v.unchanged && v.proves() {
		return false, "none ran, since no file changed"
	}
	if len(last) == 0 && v.workflow != nil && len(v.requiredChecks("")) == 0 {
		return false, "none ran, so the record vouches for no code. Give an activity of the workflow `checks` or `prove`"
	}
	if len(last) == 0 {
		return false, "none ran"
	}
	var outcomes []string
	for _, name := range slices.Sorted(maps.Keys(last)) {
		check := last[name]
		if !check.Holds() {
			return false, fmt.Sprintf("in its last run, %s %s", name, check.Outcome())
		} else if check.ExpectFail && v.mustPass(name) {
			return false, name + " was shown to fail, and has not passed since"
		}
		outcome := name + " " + check.Outcome()
		if check.Machine != "" {
			outcome += " on " + check.Machine + ", as submitted"
		}
		if check.Tree != v.lastCheck.Tree || check.Outside != v.lastCheck.Outside {
			outcome += ", on an earlier tree" + v.trees.editedSince(name)
			// A reproduction is meant to run before the fix. The tests themselves must have seen the fix.
			if !check.ExpectFail || name == "test" {
				return false, outcome + ", and has not run on the files as the session left them"
			}
		}
		outcomes = append(outcomes, outcome)
	}
	return true, strings.Join(outcomes, "; ")
}

// checkChange requires a clean verdict on the change. A workflow that proves nothing passes, and the
// detail says so.
func (v *verifier) checkChange() (bool, string) {
	sentence := v.Change.Sentence()
	switch v.Change.Verdict {
	case verdict.Clean:
		return true, sentence
	case verdict.Review:
		return false, fmt.Sprintf("%s After `lockstep waive %s --reason TEXT`, export the session again.", sentence, v.start.Session)
	case verdict.Failed:
		return false, sentence
	}
	// Such a record must not pass: it would let through whatever was edited before its session began.
	if v.proves() && v.unchanged && v.Change.Change == nil {
		return false, "No file changed in this session, so there was nothing to examine. That is not an error, but the record proves nothing and cannot vouch for a commit."
	}
	return !v.proves(), sentence
}

func (v *verifier) proves() bool { return v.workflow != nil && v.workflow.JudgesChange() }

// checkTree requires that the tree under review is the one that the session last checked.
func (v *verifier) checkTree() (bool, string, error) {
	recorded := v.lastCheck.Tree
	what := "the last checks ran on"
	if recorded == "" {
		recorded = v.lastTree
		what = "the last activity ended on"
	}
	if recorded == "" {
		return false, "no activity ended under a check or a scope, so nothing ties the session to a tree", nil
	}
	tree, err := v.Tree()
	if err != nil {
		return false, "", err
	}
	sameFiles := tree == recorded
	detail := tree
	if !sameFiles {
		sameFiles, detail, err = v.compareTrees(recorded, tree)
	}
	if !sameFiles || err != nil {
		return false, what + " " + detail, err
	}
	lacking, err := v.whatACloneLacks(recorded)
	if lacking != "" || err != nil {
		return false, lacking, err
	}
	outside, err := v.Outside()
	switch {
	case outside == v.lastCheck.Outside || v.lastCheck.Tree == "":
		return true, what + " " + detail, err
	case v.lastCheck.Outside == "":
		return false, "the workspace is a subfolder of its repository, and the record does not say what the other files were when the checks ran. " +
			"Run a new session, with Lockstep's home outside the repository", err
	}
	return false, "the workspace is a subfolder of its repository, and the files outside it are not those that the last checks ran with: " +
		"one was added or edited since, or is not committed. Commit all that the checks saw, or run them again", err
}

// checkApprovals verifies each signature again, and requires an answer from each expected approver.
func (v *verifier) checkApprovals() (bool, string) {
	var signers []string
	lastOption := map[string]string{}
	for _, signed := range v.signed {
		name := signed.approval.Approver
		if !v.isValidSignature(signed) {
			return false, fmt.Sprintf("the answer to %s is not signed, for this record, by the key that the config lists for %s", signed.statement.Checkpoint, name)
		}
		if !slices.Contains(signers, name) {
			signers = append(signers, name)
		}
		if signed.isWorkflowCheckpoint {
			lastOption[name] = signed.statement.Option
		}
	}
	for _, required := range v.Approvers {
		name, option, _ := strings.Cut(required, "=")
		switch {
		case lastOption[name] == "":
			return false, "no answer to a checkpoint of the workflow is signed by " + name
		case option != "" && lastOption[name] != option:
			return false, fmt.Sprintf("the last answer that %s signed is %s, not %s", name, lastOption[name], option)
		}
	}
	if len(signers) == 0 {
		return true, "none is signed"
	}
	return true, "signed by " + suggest.List(signers)
}

// isValidSignature reports whether a row was signed with the key that the expected config
// lists for its approver, over a hash that comes earlier in this record.
func (v *verifier) isValidSignature(signed signedRow) bool {
	if v.Config == nil {
		return false
	}
	name := signed.approval.Approver
	approvers := map[string]string{name: v.Config.Approvers[name]}
	if _, err := approval.Verify(signed.statement, signed.approval.Signature, approvers); err != nil {
		return false
	}
	return signed.followsHead
}
