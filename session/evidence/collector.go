package evidence

import (
	"context"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxRecordedEdits limits the paths that an activity's result names as its own.
const maxRecordedEdits = 100

// Collector gathers the evidence for one call on a session, and checks the call against it. It never changes the session.
//
// A method that lacks evidence sets Need, and returns nil with no error. The call is then made again, with a new collector.
type Collector struct {
	Session *enforcement.Session
	// Entry is the call's entry in the record, which gets the checks that ran and the warnings.
	Entry *enforcement.CallEntry
	// Submitter is the label of the caller, who vouches for evidence from another machine.
	Submitter string
	// OnProofReused is called when checks need not run, since the record shows that they passed on the same files.
	OnProofReused func()

	// Need is the evidence that the call has to wait for.
	Need *Request
	// Inspected is the workspace as the call last saw it.
	Inspected *Inspection
	// Rows are to be recorded even if the call is refused.
	Rows []engine.Row
	// Judged means that the call examined the change, and judgedTree is the tree that it examined.
	Judged     bool
	judgedTree string
	// Question, if set, asks a person about findings. It is recorded in place of the call's events, which wait for the answer.
	Question *engine.Row
}

// Inspection is a workspace as one call saw it.
type Inspection struct {
	*Snapshot
	Source Source
	// Config is the trusted config, or nil if the workspace has none.
	Config *config.Config
}

// RequestFor returns the request for a session's workspace as it now is.
func RequestFor(c *enforcement.Session) Request {
	return Request{Session: c.Start.Session, Folder: FolderOf(c.Start), Baseline: c.Baseline, Rules: c.Rules, Base: c.Base,
		PrepareOthers: otherProvingChecks(c.Workflow.Definition)}
}

// FolderOf returns the path of a session's workspace, on whichever machine has it.
func FolderOf(start trace.Start) string {
	if start.Remote() {
		return start.Folder
	}
	return start.Workspace
}

// Inspect takes a snapshot of the workspace. It refuses if the workspace cannot be read, or its config is not trusted.
func (c *Collector) Inspect(ctx context.Context, source Source, request Request) (*Inspection, error) {
	snapshot := source.Snapshot(ctx, request)
	if snapshot == nil {
		c.Need = &request
		return nil, nil
	}
	cfg, err := snapshot.Config()
	if err != nil {
		return nil, err
	}
	if snapshot.Error != nil {
		return nil, snapshot.Error
	}
	c.Inspected = &Inspection{Snapshot: snapshot, Source: source, Config: cfg}
	return c.Inspected, nil
}

// Begin notes how the workspace stands when a session starts, so that what is dirty now does not count as the agent's edits.
// It sets the start's config, and returns the attributes for the first row. The notice warns of a config that is not trusted yet,
// and of files that a commit may lack.
// With an origin, the edits since that one count all the same.
func (c *Collector) Begin(ctx context.Context, source Source, start *trace.Start, origin *Origin) (attrs engine.Attrs, notice string, err error) {
	workflow := c.Session.Workflow
	request := Request{Session: start.Session, Folder: FolderOf(*start), Freeze: workflow.NeedsEvidence(), Origin: origin}
	if request.Folder == "" {
		return c.submitterAttrs(source, nil), "", nil
	}
	if activity := firstWithClaim(workflow.Definition); activity != nil {
		request.Prepare = TestCheck(activity.Checks)
		request.PrepareOthers = otherProvingChecks(workflow.Definition)
	}
	snapshot := source.Snapshot(ctx, request)
	if snapshot == nil {
		c.Need = &request
		return nil, "", nil
	}
	if snapshot.Error != nil {
		return nil, "", snapshot.Error
	}
	cfg, configErr := snapshot.Config()
	if cfg != nil {
		start.Config = cfg.Digest
	}
	if configErr != nil && request.Freeze {
		notice = refusals.From(configErr).Message
	}
	notice = strings.TrimSpace(notice + " " + snapshot.Uncommittable.startNotice(start.Session))
	return slices.Concat(c.submitterAttrs(source, cfg), snapshot.FrozenAttrs()), notice, nil
}

// firstWithClaim returns the first activity whose change is examined, or nil.
func firstWithClaim(definition *engine.Definition) *engine.Activity {
	for _, activity := range definition.Activities {
		if activity.Prove != "" {
			return activity
		}
	}
	return nil
}

// otherProvingChecks names the checks of the activities with a claim, apart from the first one's tests.
func otherProvingChecks(definition *engine.Definition) (names []string) {
	first := firstWithClaim(definition)
	for _, activity := range definition.Activities {
		for _, check := range activity.Checks {
			isCompared := activity.Prove != "" && !check.ExpectFail && check.Result == ""
			if isCompared && check.Name != TestCheck(first.Checks) && !slices.Contains(names, check.Name) {
				names = append(names, check.Name)
			}
		}
	}
	return names
}

// submitterAttrs say on a row who vouches for a remote tree. A config that is new to the record goes into it, so that any server has it.
func (c *Collector) submitterAttrs(source Source, cfg *config.Config) engine.Attrs {
	if source.Machine() == "" {
		return nil
	}
	attrs := engine.Attrs{}.WithString("submitted_by", c.Submitter)
	if cfg != nil && cfg.Text != c.Session.Config {
		attrs = attrs.WithString("config_text", cfg.Text)
	}
	return attrs
}

// Provenance returns the attributes of a row that rests on an inspection: under which config it was made, and who vouches for it.
func (c *Collector) Provenance(inspection *Inspection) engine.Attrs {
	var attrs engine.Attrs
	if inspection.Config != nil {
		attrs = attrs.WithString("config", inspection.Config.Digest)
	}
	attrs = attrs.WithString("machine", inspection.Source.Machine())
	return append(attrs, c.submitterAttrs(inspection.Source, inspection.Config)...)
}

// Completion is an agent's attempt to end an activity.
type Completion struct {
	Wait *engine.Wait
	// WithError means that the activity ends with an error, so its checks do not run.
	WithError bool
	// Reasons are the agent's explanations of findings.
	Reasons []verdict.Reason
}

// ActivityEvidence is what [Collector.CheckActivity] found.
type ActivityEvidence struct {
	// Events hold the checks' results. They go to the engine before the activity's result, which gets Attrs.
	Events []engine.Event
	Attrs  engine.Attrs
	// Checked holds the outcome of each check, and Notice says how a commit would differ. Both are for the agent.
	Checked map[string]string
	Notice  string
}

// CheckActivity checks the inspected workspace against an activity's scope, its checks and its claim.
func (c *Collector) CheckActivity(inspection *Inspection, completion Completion) (*ActivityEvidence, error) {
	wait := completion.Wait
	run := Run{Activity: wait.Key, Checks: wait.Activity.Checks, Claim: wait.Activity.Prove, Selective: c.Session.Workflow.JudgesChange(), Scopes: c.Session.Scopes()}
	round := c.newRound(inspection, run, wait)
	// This comes before the scope, since files that a failed check wrote are not the agent's edits.
	if err := round.refuseFailedRun(); err != nil {
		return nil, err
	}
	changed, diffErr := inspection.Edits()
	if len(run.Scopes) > 0 {
		if diffErr != nil {
			return nil, diffErr
		}
		if err := c.Session.CheckScope(wait, enforcement.Ungranted(changed, round.generated()), inspection.Config); err != nil {
			return nil, err
		}
	}
	found := &ActivityEvidence{}
	if !completion.WithError {
		finished, err := round.finish()
		if finished == nil {
			return nil, err
		}
		c.addChecks(found, wait, finished)
		if err := c.requireAnswers(finished.judgement, completion.Reasons); err != nil {
			return nil, err
		}
	}
	found.Notice = c.commitNotice(inspection)
	rulesEdited := slices.ContainsFunc(changed, isNamed(".gitignore", ".gitattributes"))
	found.Attrs = enforcement.BaselineAttrs(inspection.Tree, "").WithFlag("rules_lost", inspection.RulesLost).WithFlag("rules_edited", rulesEdited)
	// A tree on which checks were only shown to fail is never the one that is verified.
	if !completion.WithError && slices.ContainsFunc(run.Checks, func(check engine.Check) bool { return !check.ExpectFail }) {
		found.Attrs = append(found.Attrs, inspection.Manifest.Attrs()...)
	}
	if inspection.Change != nil {
		found.Attrs = append(found.Attrs, enforcement.BaseAttrs(inspection.Base, inspection.Commit)...)
		found.Attrs = found.Attrs.WithString("from", inspection.Baseline).
			With(engine.Change, engine.ChangeSize(*inspection.Change).Value()).
			WithStrings("edited", changed[:min(len(changed), maxRecordedEdits)])
	}
	found.Attrs = append(found.Attrs, c.Provenance(inspection)...)
	return found, nil
}

// addChecks adds an event and an outcome for each check, except an optional one that the workspace has no command for.
func (c *Collector) addChecks(found *ActivityEvidence, wait *engine.Wait, finished *finishedRound) {
	found.Checked = map[string]string{}
	for i, check := range finished.Checks {
		if check.Ended == trace.Unconfigured {
			if finished.Asked[i].Optional {
				continue
			}
			c.Entry.Warnings = append(c.Entry.Warnings, enforcement.WarnUnconfigured(check.Name))
		}
		found.Checked[check.Name] = check.Outcome()
		found.Events = append(found.Events, engine.Checked(wait, check.Attrs()))
	}
}

// requireAnswers deals with the findings that a person has to decide on. It sets Question if the agent has explained them, and otherwise refuses.
func (c *Collector) requireAnswers(judgement verdict.Judgement, reasons []verdict.Reason) error {
	unanswered := c.Session.Ledger.Unanswered(judgement)
	if len(unanswered) == 0 {
		return nil
	}
	question, err := enforcement.AskAboutFindings(unanswered, reasons)
	if err != nil {
		return err
	}
	c.Question = &question
	return nil
}
