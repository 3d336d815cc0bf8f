package session

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// This file is the call path's look at the workspace. Package evidence does the looking.

func newMachine(options Options, sessions string) *evidence.Machine {
	return &evidence.Machine{Home: options.Home, Sessions: sessions, Hide: func(cfg *config.Config) func(string) string {
		return secretsOf(options.Providers, cfg).Hide
	}}
}

// config returns a workspace's config as a person trusted it, or nil if it has none.
func (s *Service) config(dir string) (*config.Config, error) {
	cfg, distrust := s.machine.Config(dir)
	if distrust != nil {
		return nil, distrust
	}
	return cfg, nil
}

// source is the workspace of a session: on this disk, or as its own machine saw it.
func (t *turn) source(start trace.Start) (evidence.Source, error) {
	switch {
	case start.Remote() && t.req.From == nil:
		return nil, enforcement.NotAvailable.Refuse("The workspace of session %s is on the machine %s, where the server cannot see it. "+
			"Make this call there, with `--remote URL` given to lockstep.", start.Session, start.Machine)
	case start.Remote():
		return &t.req.From.Submission, nil
	case !t.mayEnter(start):
		return nil, enforcement.Forbidden.Refuse("This server was not given the session's workspace, %s. Its operator can pass --workspace.", start.Workspace)
	}
	return evidence.Local{On: t.machine, Finished: t.finished}, nil
}

// requestFor asks for a session's workspace as it now is.
func requestFor(c *enforcement.Case) evidence.Request {
	return evidence.Request{Session: c.Start.Session, Folder: folderOf(c.Start), Baseline: c.Baseline, Rules: c.Rules, Base: c.Base}
}

func folderOf(start trace.Start) string {
	if start.Remote() {
		return start.Folder
	}
	return start.Workspace
}

// inspection is the workspace as one call saw it.
type inspection struct {
	*evidence.Snapshot
	source evidence.Source
	config *config.Config // trusted, or nil
}

// inspectWorkspace is nil, with no error, if the workspace's machine has to be asked first. The turn then needs that request.
func (t *turn) inspectWorkspace(request evidence.Request) (*inspection, error) {
	source, err := t.source(t.c.Start)
	if err != nil {
		return nil, err
	}
	snapshot := source.Snapshot(t.ctx, request)
	if snapshot == nil {
		t.need = &request
		return nil, nil
	}
	cfg, err := snapshot.Config()
	if err != nil {
		return nil, err
	}
	if snapshot.Fault != nil {
		return nil, snapshot.Fault
	}
	t.inspected = &inspection{snapshot, source, cfg}
	return t.inspected, nil
}

// beginEvidence notes how the workspace stands when a session starts: what is dirty now is not the agent's doing.
func (t *turn) beginEvidence(start *trace.Start) (engine.Attrs, error) {
	workflow := t.c.Workflow
	var source evidence.Source = evidence.Local{On: t.machine}
	if from := t.req.From; from != nil {
		source = &from.Submission
		start.Machine = from.From
		start.Folder = from.Folder
	}
	request := evidence.Request{Session: start.Session, Folder: folderOf(*start), Freeze: workflow.NeedsEvidence()}
	if request.Folder == "" {
		return t.submitter(source, nil), t.requireNoWorkspace()
	}
	if activity := firstProving(workflow.Definition); activity != nil {
		request.Prepare = evidence.TestCheck(activity.Checks)
	}
	snapshot := source.Snapshot(t.ctx, request)
	if snapshot == nil {
		t.need = &request
		return nil, nil
	}
	if snapshot.Fault != nil {
		return nil, snapshot.Fault
	}
	cfg, distrust := snapshot.Config()
	if cfg != nil {
		start.Config = cfg.Digest
	}
	if distrust != nil && request.Freeze {
		t.view.notice = strings.TrimSpace(t.view.notice + " " + RefusalOf(distrust).Message)
	}
	return slices.Concat(t.submitter(source, cfg), enforcement.Tree(snapshot.FrozenTree, snapshot.FrozenRules),
		enforcement.BaseAttrs(snapshot.FrozenTree, snapshot.Commit)), nil
}

// requireNoWorkspace refuses to start a workflow that looks at files, where there is no folder to look at.
func (t *turn) requireNoWorkspace() error {
	switch workflow := t.c.Workflow; {
	case !workflow.NeedsEvidence():
		return nil
	case t.req.From == nil && t.confines(t.req.Caller):
		return enforcement.NotAvailable.Refuse("%s checks a project's files, and this server has no workspace. %s", workflow.ID(), adviseRemote)
	default:
		return enforcement.InvalidArgument.Refuse("%s checks a project's files, and the server does not know which. Pass workspace: the absolute path of the project's folder.", workflow.ID())
	}
}

func firstProving(definition *engine.Definition) *engine.Activity {
	i := slices.IndexFunc(definition.Activities, func(activity *engine.Activity) bool { return activity.Prove != "" })
	if i < 0 {
		return nil
	}
	return definition.Activities[i]
}

// submitter says on a row who vouches for a remote tree. A config that is new to the record goes into it, so that any server has it.
func (t *turn) submitter(source evidence.Source, cfg *config.Config) engine.Attrs {
	if source.Machine() == "" {
		return nil
	}
	attrs := engine.Attrs{}.WithString("submitted_by", t.req.Caller.Label())
	if cfg != nil && cfg.Text != t.c.Config {
		attrs = attrs.WithString("config_text", cfg.Text)
	}
	return attrs
}

// provenance gives the attributes of a row that rests on an inspection: under which config, and on whose word.
func (t *turn) provenance(at *inspection) (attrs engine.Attrs) {
	if at.config != nil {
		attrs = attrs.WithString("config", at.config.Digest)
	}
	return append(attrs.WithString("machine", at.source.Machine()), t.submitter(at.source, at.config)...)
}

// examine holds the workspace against the activity's scope, its checks and its claim. It returns the attributes for the activity's result.
func (c *completion) examine(t *turn) (engine.Attrs, error) {
	// Before any look at the workspace, where a running check may have files of its own for now.
	if c.Error == nil && t.joinRunningJob() {
		return nil, nil
	}
	at, err := t.inspectWorkspace(requestFor(t.c))
	if at == nil {
		return nil, err
	}
	activity := c.wait.Activity
	run := evidence.Run{Activity: c.wait.Key, Checks: activity.Checks, Claim: activity.Prove, Selective: t.c.Workflow.Proves(), Scopes: t.c.Scopes()}
	round := t.newRound(at, run, c.wait)
	// Before the scope, since files that a failed check wrote are the check's fault.
	if err := round.refuseFailedRun(); err != nil {
		return nil, err
	}
	changed, unknown := at.Edits()
	if len(run.Scopes) > 0 {
		if err := cmp.Or(unknown, t.c.CheckScope(c.wait, enforcement.Ungranted(changed, round.generated()), at.config)); err != nil {
			return nil, err
		}
	}
	if c.Error == nil {
		if err := c.gatherChecks(t, round); err != nil || t.isWaiting() {
			return nil, err
		}
	}
	attrs := enforcement.Tree(at.Tree, "").WithFlag("rules_lost", at.RulesLost).WithFlag("rules_edited", t.noteRuleEdits(changed))
	if at.Change != nil {
		attrs = append(attrs, enforcement.BaseAttrs(at.Base, at.Commit)...).WithString("from", at.Baseline).
			With(engine.Change, engine.ChangeSize(*at.Change).Value()).WithStrings("edited", changed[:min(len(changed), maxRecordedEdits)])
	}
	return append(attrs, t.provenance(at)...), nil
}

// maxRecordedEdits bounds the paths that an activity's result names as its own.
const maxRecordedEdits = 100

func (c *completion) gatherChecks(t *turn, round *round) error {
	done, err := round.finish()
	if done == nil {
		return err
	}
	t.view.checked = map[string]string{}
	for i, check := range done.Checks {
		if check.Ended == trace.Unconfigured && done.Asked[i].Optional {
			continue
		}
		if check.Ended == trace.Unconfigured {
			t.warn(enforcement.Unconfigured(check.Name))
		}
		t.view.checked[check.Name] = check.Outcome()
		t.events = append(t.events, engine.Checked(c.wait, check.Attrs()))
	}
	return t.requireAnswers(done.judgement, c.Reasons)
}

// requireAnswers refuses for findings that ask, or opens the checkpoint on them if the agent has given its reasons.
func (t *turn) requireAnswers(judgement verdict.Judgement, reasons []verdict.Reason) error {
	open := t.c.Ledger.Unanswered(judgement)
	if len(open) == 0 {
		return nil
	}
	question, err := enforcement.AskAboutFindings(open, reasons)
	if err == nil {
		t.question = &question
	}
	return err
}

// holdForAnswer keeps an activity open while a person decides on its findings. Its events wait in the question's row.
func (t *turn) holdForAnswer() error {
	if t.question == nil {
		return nil
	}
	row := enforcement.Hold(*t.question, t.events)
	attrs, err := trace.AsRecorded(row.Attrs)
	row.Attrs = attrs
	t.state = t.c.State
	t.events = nil
	t.steps = nil
	t.rows = []engine.Row{row}
	return engineRefusal(err)
}

// noteRuleEdits tells the agent, while that can still be put right, when a commit may come to differ from the checked tree.
func (t *turn) noteRuleEdits(changed []string) bool {
	i := slices.IndexFunc(changed, func(name string) bool { return path.Base(name) == ".gitignore" || path.Base(name) == ".gitattributes" })
	if i >= 0 {
		t.view.notice = fmt.Sprintf("%s changed, and this session still sees files by git's earlier rules. If the new ones ignore or convert a file that is here, "+
			"`lockstep verify` will fail, unless the person runs `lockstep accept %s` before the last check.", changed[i], t.c.Start.Session)
	}
	return i >= 0
}

// examineLastChoice keeps a choice from completing the session over edits that no activity has answered for.
func (t *turn) examineLastChoice() error {
	if !t.c.Workflow.NeedsEvidence() {
		return nil
	}
	event := t.events[0]
	event.Time = t.at
	if step, _, err := advanceAsRecorded(t.c, t.state, event); err != nil || step.State.Status() != engine.Completed {
		return err
	}
	at, err := t.inspectWorkspace(requestFor(t.c))
	if at == nil {
		return err
	}
	changed, err := at.Edits()
	if err != nil {
		return err
	}
	return t.c.CheckUnclaimed(changed)
}

// askAboutScope opens the checkpoint at which a person claims or allows edits outside the scope.
func (t *turn) askAboutScope(message string, paths []string) error {
	if !t.c.Workflow.NeedsEvidence() {
		return enforcement.NotAvailable.Refuse("%s has no edit scopes, so there is nothing to allow. Call again without paths.", t.c.Workflow.ID())
	}
	at, err := t.inspectWorkspace(requestFor(t.c))
	if at == nil {
		return err
	}
	changed, err := at.Edits()
	if err != nil {
		return err
	}
	row, err := enforcement.AskAboutScope(message, paths, changed, at.Baseline, at.Tree)
	t.entry.ActivityID = verdict.ScopeCheckpoint
	t.rows = append(t.rows, row)
	return err
}
