package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// assess fills in the report's notes and its headline.
func (r *Report) assess() {
	r.assessRecord()
	if r.isSimulation() {
		r.addConcern("record", "No agent and no person took part", "No check was run and no scope was held. The values and answers are made up.")
	} else {
		r.assessEnd()
		r.assessChecks()
		r.assessScopes()
		r.assessAnswers()
		r.assessCalls()
	}
	r.assessRoute()
	r.Verdict = r.headline()
}

// headline states the worst thing that is known about the session.
func (r *Report) headline() string {
	switch {
	case r.Replay.Chain != trace.ChainIntact || r.Replay.Signature == trace.SignatureInvalid:
		return "This record cannot be trusted"
	case r.workflow == nil || r.Replay.VersionSkew:
		return "This record cannot be checked"
	case !r.Sound:
		return "This record does not replay"
	case r.isSimulation():
		return "A simulation, not a session"
	case r.Status == string(engine.Running):
		return "Not finished"
	case r.Status == string(engine.Terminated):
		return "Ended early"
	case r.Status != string(engine.Completed):
		return "Failed"
	case r.Change.Verdict == verdict.Failed:
		return "Completed, but its change failed"
	case r.Change.Verdict == verdict.Review:
		return "Completed, but its change needs review"
	case r.Change.Verdict == "" && r.Change.Change != nil:
		return "Completed, but its last files were not examined"
	case len(r.Concerns) > 0:
		return "Completed, with " + narrative.Count(len(r.Concerns), "thing") + " to look at"
	case r.countWaived() > 0:
		return "Completed, with " + narrative.Count(r.countWaived(), "finding") + " waived"
	case r.hasExcusedCheck:
		return "Completed, with a failing check that does not block"
	case len(r.Submitted) > 0:
		return "Completed, and its submitted checks passed"
	}
	return "Completed, and its checks passed"
}

func (r *Report) countWaived() int {
	waived := 0
	for _, status := range r.Change.Findings {
		if status.Waiver != nil {
			waived++
		}
	}
	return waived
}

func (r *Report) addConcern(anchor, title, format string, args ...any) {
	r.Concerns = append(r.Concerns, Note{Title: title, Detail: fmt.Sprintf(format, args...), Anchor: anchor})
}

func (r *Report) addProven(title, format string, args ...any) {
	r.Proven = append(r.Proven, Note{Title: title, Detail: fmt.Sprintf(format, args...)})
}

func (r *Report) addSubmitted(title, format string, args ...any) {
	r.Submitted = append(r.Submitted, Note{Title: title, Detail: fmt.Sprintf(format, args...)})
}

func (r *Report) addReported(title, detail string) {
	r.Reported = append(r.Reported, Note{Title: title, Detail: detail})
}

// Anchor returns the entry's id on the page.
func (e *entry) Anchor() string { return fmt.Sprintf("row-%d", e.Seq) }

func (r *Report) assessRecord() {
	switch replay := r.Replay; {
	case replay.Chain != trace.ChainIntact:
		r.addConcern("record", "It was edited after it was exported", "Its rows or its model do not match its hash chain. Nothing below can be relied on.")
	case replay.Signature == trace.SignatureInvalid:
		r.addConcern("record", "No given key signed it", "Either it was edited and its chain rebuilt, or it comes from another home.")
	case r.isSimulation():
	case r.export.Signature.Value == "":
		r.addConcern("record", "The record is not signed", "Anyone could have written it.")
	case replay.Signature == trace.SignatureUnchecked:
		r.addConcern("record", "The signature was not checked", "Anyone could have written this record. Make the report again with -key.")
	}
	switch {
	case r.workflow == nil:
		r.addConcern("record", "Its model cannot run", "So it was not replayed. %v", r.modelErr)
	case r.Replay.VersionSkew:
		r.addConcern("record", "This Lockstep lacks its engine", "It was recorded with the engine version %s. Upgrade, and make the report again.", r.Replay.RecordedWith)
	case slices.ContainsFunc(r.Replay.Divergences, func(d trace.RowDifference) bool { return d.Field == "findings" }):
		r.addConcern("record", "The rules derive other findings", "The recorded findings do not follow from what was observed.")
	case !r.Replay.Match:
		r.addConcern("record", "The engine derives something else", "The route below does not follow from the recorded inputs.")
	}
}

func (r *Report) assessEnd() {
	switch t := r.timeline; r.Status {
	case string(engine.Completed):
	case string(engine.Running):
		var names []string
		for _, id := range t.currentElements() {
			names = append(names, t.describer.Name(id))
		}
		r.addConcern("route", "The workflow has not reached an end", "It stands at: %s.", cmp.Or(narrative.List(names), "an unknown place"))
	case string(engine.Terminated):
		r.addConcern("route", "The workflow was cut short", "%s", cmp.Or(t.endReason, "No reason is recorded."))
	default:
		r.addConcern("route", "The workflow ended in an error", "%s", cmp.Or(t.endReason, "No code is recorded."))
	}
}

func (r *Report) assessChecks() {
	var ran []*check
	var notRun []string
	for _, c := range r.timeline.checks {
		if c.Ran() {
			ran = append(ran, c)
		} else {
			notRun = append(notRun, c.Name)
		}
	}
	if len(notRun) > 0 {
		r.addConcern("activities", "Not every check was run", "The workspace has no command for: %s.", narrative.List(notRun))
	}
	if len(ran) == 0 {
		if len(notRun) == 0 && r.Status == string(engine.Completed) {
			r.addConcern("activities", "No check was run", "Nothing here shows that the work is sound.")
		}
		return
	}
	results := r.assessLastResults(ran)
	if !r.export.Started().Remote() {
		r.addProven(narrative.Count(len(ran), "check result"), "The server ran the commands itself. %s", results)
		return
	}
	var machines, tokens []string
	for _, c := range ran {
		machines = append(machines, c.Machine)
		tokens = append(tokens, c.SubmittedBy)
	}
	r.addSubmitted(narrative.Count(len(ran), "check result"), "Run on %s, and submitted by %s. %s", narrative.List(machines), narrative.List(tokens), results)
}

// assessLastResults adds a concern for each check whose last run failed or
// was on older files, and returns a summary of the last runs of the others.
func (r *Report) assessLastResults(ran []*check) string {
	var names []string // in the order of their first runs
	last := map[string]*check{}
	for _, c := range ran {
		if last[c.Name] == nil {
			names = append(names, c.Name)
		}
		last[c.Name] = c
	}
	lastTree := r.timeline.lastTree
	var passing, excused []string
	for _, name := range names {
		switch c := last[name]; {
		case !c.Holds() || c.ExpectFail:
			r.addConcern(c.entry.Anchor(), "The check "+name+" was last seen not passing", "In %s, it %s.", c.entry.Name, c.Predicate())
		case lastTree != "" && c.Tree != lastTree:
			edited := ""
			if paths := r.timeline.edits.Paths(name); len(paths) > 0 {
				edited = " Edited since: " + suggest.Paths(paths) + "."
			}
			r.addConcern(c.entry.Anchor(), "Files changed after the check "+name+" last ran",
				"It ran on the tree %s, and the last activity ended on %s.%s", shortHash(c.Tree), shortHash(lastTree), edited)
		case !c.Passed:
			excused = append(excused, name)
		default:
			passing = append(passing, name)
		}
	}
	summary := "The results are with each activity."
	if len(passing) > 0 {
		summary = fmt.Sprintf("Passed on the last tree, %s: %s.", shortHash(last[passing[0]].Tree), narrative.List(passing))
	}
	if len(excused) > 0 {
		r.hasExcusedCheck = true
		summary += " Failed, with no new failure that blocks: " + narrative.List(excused) + "."
	}
	return summary
}

func (r *Report) assessScopes() {
	var enforced, unchecked []string
	exception := ""
	for _, e := range r.timeline.Entries {
		switch {
		case e.Scope == nil:
		case e.Scope.Relayed:
			r.addConcern(e.Anchor(), "An edit scope was widened on only the agent's report", "In %s, only the agent says that a person allowed edits outside it.", e.Name)
		case e.Scope.Enforced:
			enforced = append(enforced, e.Name)
			if e.Scope.AcceptedIn != "" {
				exception = ", apart from those that a person accepted"
			}
		case e.Outcome != outcomeOpen:
			unchecked = append(unchecked, e.Name)
		}
	}
	if len(enforced) > 0 && r.export.Started().Remote() {
		r.addSubmitted(narrative.Count(len(enforced), "edit scope")+" held", "The server compared the submitted list of edits with what was allowed%s, in: %s.", exception, narrative.List(enforced))
	} else if len(enforced) > 0 {
		r.addProven(narrative.Count(len(enforced), "edit scope")+" held", "The server compared the edits with what was allowed%s, in: %s.", exception, narrative.List(enforced))
	}
	if len(unchecked) > 0 && r.Status == string(engine.Completed) {
		r.addConcern("activities", "An edit scope was not checked", "Interrupted, or open beside an activity that has no scope: %s.", narrative.List(unchecked))
	}
	if r.timeline.rulesLost {
		r.addConcern("activities", "Git's ignore rules from the start were lost", "Later trees were hashed with the rules as they then stood, so an edit could have been hidden.")
	}
}

func (r *Report) assessAnswers() {
	byAssurance := map[engine.Assurance][]string{}
	var approvers, submittedApprovers, unconfirmed []string
	for _, e := range r.timeline.Answers {
		byAssurance[e.Answer.Assurance] = append(byAssurance[e.Answer.Assurance], e.Name)
		// A relayed answer on findings waives nothing, so it no longer matters once they are fixed or waived.
		isSettled := e.isFindingsQuestion() && r.Change.Verdict == verdict.Clean
		if e.Answer.Assurance == engine.Relayed && !isSettled {
			unconfirmed = append(unconfirmed, e.Name)
		}
		if e.Answer.ApproversSubmitted {
			submittedApprovers = append(submittedApprovers, e.Answer.Approver)
		} else if e.Answer.Assurance == engine.Identified {
			approvers = append(approvers, e.Answer.Approver)
		}
	}
	if len(approvers) > 0 {
		r.addProven(narrative.Count(len(approvers), "identified answer"), "The server checked the key or token of: %s.", narrative.List(approvers))
	}
	if len(submittedApprovers) > 0 {
		r.addSubmitted(narrative.Count(len(submittedApprovers), "signed answer"), "The signature holds, for the key that the submitted config lists for: %s. Verify holds it to the base branch's.", narrative.List(submittedApprovers))
	}
	elicited := len(byAssurance[engine.Elicited])
	restsOnAgentsToken := slices.ContainsFunc(r.timeline.Answers, func(e *entry) bool { return e.Answer.restsOnAgentsToken() })
	if r.export.Started().Remote() && restsOnAgentsToken {
		r.addSubmitted(narrative.Count(elicited, "elicited answer"), "From a dialog or a terminal on the developer's machine, or from an admin; not through the agent's tools. That does not show who sat there.")
	} else if elicited > 0 {
		r.addProven(narrative.Count(elicited, "elicited answer"), "From the client's dialog, a terminal or an admin, not through the agent's tools. That does not show who sat there.")
	}
	if names := byAssurance[engine.Relayed]; len(names) > 0 {
		r.addReported(narrative.Count(len(names), "relayed answer"), "The agent says that a person chose so.")
	}
	if len(unconfirmed) > 0 {
		r.addConcern("approvals", narrative.Count(len(unconfirmed), "answer")+" came through the agent", "Nothing shows that a person saw: %s.", narrative.List(unconfirmed))
	}
	if names := byAssurance[engine.Auto]; len(names) > 0 {
		r.addConcern("approvals", narrative.Count(len(names), "question")+" went unanswered", "The timer took the default at: %s.", narrative.List(names))
	}
}

func (r *Report) assessCalls() {
	t := r.timeline
	if t.Warnings.Total > 0 {
		r.addConcern("warnings", narrative.Count(t.Warnings.Total, "warning"), "The calls went through all the same: %s.", narrative.List(t.Warnings.codes()))
	}
	var actions, overHTTP []string
	for _, e := range t.Commands {
		switch {
		case e.Name == "approve" || e.Name == "cancel" || e.Name == "close": // These show as an answer or as the session's end.
		case e.Name == verdict.WaiveAction && e.Role != "agent": // A waiver shows with its findings.
		case e.Role != "" && e.Role != "agent": // Whoever holds an agent's token may be the agent.
			overHTTP = append(overHTTP, e.Name)
		default:
			actions = append(actions, e.Name)
		}
	}
	if len(overHTTP) > 0 {
		r.addConcern("commands", "Someone intervened over HTTP", "The record names the token that sent: %s.", narrative.List(overHTTP))
	}
	if len(actions) > 0 {
		r.addConcern("commands", "Someone intervened with lockstep "+narrative.List(actions), "These commands are a person's, but an agent with a shell can run them. Ask who did.")
	}
}

func (r *Report) assessRoute() {
	var conditions, decisions, outputs, steps, choices, events int
	for _, e := range r.timeline.Entries {
		switch {
		case e.Kind == kindRoute:
			conditions += len(e.Values)
		case e.Kind == kindDecision:
			decisions++
		case e.Kind == kindActivity && e.Outcome != outcomeOpen && e.Outcome != engine.StateInterrupted:
			outputs += len(e.Values)
			steps += len(slices.DeleteFunc(slices.Clone(e.Steps), func(s step) bool { return s.Missing }))
		case e.Outcome == outcomeChosen:
			choices++
		case e.Outcome == outcomeSent:
			events++
		}
	}
	if r.Replay.Match {
		detail := "The engine took it, and a replay takes the same."
		var evaluated []string
		if conditions > 0 {
			evaluated = append(evaluated, narrative.Count(conditions, "condition"))
		}
		if decisions > 0 {
			evaluated = append(evaluated, narrative.Count(decisions, "decision"))
		}
		if len(evaluated) > 0 {
			detail += " It evaluated " + strings.Join(evaluated, " and ") + ", on values that may be only reported."
		}
		r.Proven = slices.Insert(r.Proven, 0, Note{Title: "The route", Detail: detail})
	}
	if outputs > 0 {
		r.addReported(narrative.Count(outputs, "output"), "Checked for their type, not for their truth.")
	}
	if steps > 0 {
		r.addReported(narrative.Count(steps, "step"), "The agent's account of what it did.")
	}
	if choices > 0 {
		r.addReported(narrative.Count(choices, "choice"), "The agent chose the route, where the workflow has no condition.")
	}
	if events > 0 {
		r.addReported(narrative.Count(events, "event"), "The sender says that it happened.")
	}
	r.addReported("The goal, the inputs and the agents' names", "As the agent gave them.")
}
