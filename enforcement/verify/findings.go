package verify

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

func (v *verifier) witnessed() (bool, string) {
	if len(v.Submitted) > 0 {
		return false, "the checks and edits were submitted from " + v.Submitted[0].Machine
	}
	return true, "no evidence came from another machine"
}

func (v *verifier) signature() (bool, string) {
	switch {
	case v.export.SignedBy(v.Keys):
		return true, "signed by a given key"
	case !v.export.Intact():
		return false, "the record was edited after it was exported"
	}
	return false, "no given key signed this record; it names the key " + v.export.Signature.KeyID
}

// model compares file by file, since the base branch's model may come under another name, and without its texts.
func (v *verifier) model() (bool, string) {
	ran := v.export.Bundle
	want := v.Model
	var differ []string
	if ran.Files[ran.Main] != want.Files[want.Main] {
		differ = append(differ, ran.Main)
	}
	all := maps.Clone(want.Files)
	maps.Copy(all, ran.Files)
	withTexts := len(want.Techniques())+len(want.Resources()) > 0
	skipped := ""
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case name == ran.Main || name == want.Main || ran.Files[name] == want.Files[name]:
		case path.Ext(name) == ".md" && !withTexts:
			skipped = "; its techniques and resources were not beside the model, and are not compared"
		default:
			differ = append(differ, name)
		}
	}
	id := v.WorkflowID
	if len(differ) > 0 && (id == "" || id == v.start.WorkflowID) {
		return false, "the session ran on another model; these differ: " + near.List(differ)
	}
	if first, err := workflows.Load(ran, ""); id == "" && err == nil {
		id = first.ID()
	}
	if id != v.start.WorkflowID {
		return false, fmt.Sprintf("the session ran the workflow %s, not %s; if that is meant, pass --workflow %[1]s", v.start.WorkflowID, id)
	}
	return true, strings.TrimSpace(id+" "+v.start.Version) + skipped
}

func (v *verifier) config() (bool, string) {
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

func (v *verifier) replay() (bool, string) {
	if v.unloadable != nil {
		return false, "the record's model cannot run: " + v.unloadable.Error()
	}
	switch verdict := trace.Replay(v.export, v.workflow, nil).With(findings.Replay(v.export.Rows)); {
	case verdict.VersionSkew:
		return false, fmt.Sprintf("this Lockstep lacks the engine version %s", verdict.RecordedWith)
	case !verdict.Match:
		return false, "the engine derives something else; `lockstep replay` shows what"
	default:
		return true, fmt.Sprintf("all %d derived rows match", verdict.ChainLen)
	}
}

// required lists the checks that an activity or, for "", any cannot end without.
func (v *verifier) required(activityID string) (checks []engine.Check) {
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

// wantsPass tells whether the workflow wants a command to pass. A check that only notes its result
// in a variable has had its answer once it has run, as when an investigation sees how the tests stand.
func (v *verifier) wantsPass(name string) bool {
	return v.workflow != nil && slices.ContainsFunc(v.workflow.Activities, func(activity *engine.Activity) bool {
		return slices.ContainsFunc(activity.Checks, func(c engine.Check) bool {
			return c.Name == name && !c.Optional && !c.ExpectFail && (c.Result == "" || !v.checkedIn[activity.ID])
		})
	})
}

// checksPassed asks that no check was left unrun, and that the last run of each met its expectation.
// A failure that was expected will not do for a command that the workflow elsewhere wants to pass.
func (v *verifier) checksPassed() (bool, string) {
	last := map[string]trace.Check{}
	for _, check := range v.checks {
		last[check.Name] = check
		if check.Ended == trace.Unconfigured {
			return false, check.Name + " " + check.Outcome()
		}
	}
	if names := slices.Sorted(maps.Keys(v.skipped)); len(names) > 0 {
		return false, fmt.Sprintf("%s was left unrun: %s ended with an error", names[0], v.skipped[names[0]])
	}
	if len(last) == 0 && v.unchanged && v.proves() {
		return false, "none ran, since no file changed"
	}
	if len(last) == 0 {
		return len(v.required("")) == 0, "none ran"
	}
	var outcomes []string
	for _, name := range slices.Sorted(maps.Keys(last)) {
		check := last[name]
		if !check.Holds() {
			return false, fmt.Sprintf("in its last run, %s %s", name, check.Outcome())
		} else if check.ExpectFail && v.wantsPass(name) {
			return false, name + " was shown to fail, and has not passed since"
		}
		outcome := name + " " + check.Outcome()
		if check.Machine != "" {
			outcome += " on " + check.Machine + ", as submitted"
		}
		if check.Tree != v.checkedTree {
			outcome += ", on an earlier tree"
		}
		outcomes = append(outcomes, outcome)
	}
	return true, strings.Join(outcomes, "; ")
}

// changeIsClean lets a workflow that proves nothing through, and says so.
func (v *verifier) changeIsClean() (bool, string) {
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
		return false, "No file changed in this session, so there was nothing to examine. That is no fault, but the record proves nothing and cannot vouch for a commit."
	}
	return !v.proves(), sentence
}

func (v *verifier) proves() bool { return v.workflow != nil && v.workflow.Proves() }

func (v *verifier) tree() (bool, string, error) {
	recorded := v.checkedTree
	what := "the last checks ran on"
	if recorded == "" {
		recorded = v.lastTree
		what = "the last activity ended on"
	}
	if recorded == "" {
		return !v.TreeNamed, "no activity ended under a check or a scope, so nothing ties the session to a tree", nil
	}
	tree, err := v.Tree()
	if tree != recorded {
		cause := "a file was added or edited since, or one that was there is not committed. Keep exports and reports in .lockstep/records, which does not count"
		if v.rulesEdited {
			cause += ". The session also changed a .gitignore or .gitattributes, and went on by the earlier rules; a new session takes the new ones"
		}
		return false, fmt.Sprintf("%s %s, and this is %s: %s", what, recorded, tree, cause), err
	}
	return true, what + " " + tree, nil
}

// approvals checks each signature again, against the approvers that the expected config lists.
func (v *verifier) approvals() (bool, string) {
	var listed map[string]string
	if v.Config != nil {
		listed = v.Config.Approvers
	}
	var signers []string
	chose := map[string]string{}
	for _, row := range v.signed {
		a := row.Attrs
		name := a.String("approver")
		statement := approval.Statement{Session: v.start.Session, Checkpoint: row.ElementID, Visit: int(a.Int("key") - a.Int("question")),
			Option: a.String("option"), Head: a.String("head")}
		isWaiver := row.Type == trace.OperatorAction
		if isWaiver {
			statement = approval.Waiver(v.start.Session, a.Strings("findings"), a.String("head"))
		}
		inChain := slices.ContainsFunc(v.export.Rows, func(r trace.StoredRow) bool { return r.Seq < row.Seq && r.Hash.String() == statement.Head })
		if _, err := approval.Verify(statement, a.String("signature"), map[string]string{name: listed[name]}); err != nil || !inChain {
			return false, fmt.Sprintf("the answer to %s is not signed, for this record, by the key that the config lists for %s", statement.Checkpoint, name)
		}
		if !slices.Contains(signers, name) {
			signers = append(signers, name)
		}
		if a.Int("question") == 0 && !isWaiver { // the agent's own question could be about anything
			chose[name] = statement.Option
		}
	}
	for _, wanted := range v.Approvers {
		switch name, option, _ := strings.Cut(wanted, "="); {
		case chose[name] == "":
			return false, "no answer to a checkpoint of the workflow is signed by " + name
		case option != "" && chose[name] != option:
			return false, fmt.Sprintf("the last answer that %s signed is %s, not %s", name, chose[name], option)
		}
	}
	if len(signers) == 0 {
		return true, "none is signed"
	}
	return true, "signed by " + near.List(signers)
}
