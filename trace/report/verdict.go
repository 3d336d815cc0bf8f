package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

func (r *Report) judge() {
	r.judgeRecord()
	if r.simulated() {
		r.concern("record", "No agent and no person took part", "No check was run and no scope was held. The values and answers are made up.")
	} else {
		r.judgeEnd()
		r.judgeChecks()
		r.judgeScopes()
		r.judgeAnswers()
		r.judgeCalls()
	}
	r.judgeRoute()
	switch {
	case r.Replay.Chain != "intact" || r.Replay.Signature == "invalid":
		r.Verdict = "This record cannot be trusted"
	case r.workflow == nil || r.Replay.VersionSkew:
		r.Verdict = "This record cannot be checked"
	case !r.Sound:
		r.Verdict = "This record does not replay"
	case r.simulated():
		r.Verdict = "A simulation, not a session"
	case r.Status == string(engine.Running):
		r.Verdict = "Not finished"
	case r.Status == string(engine.Terminated):
		r.Verdict = "Ended early"
	case r.Status != string(engine.Completed):
		r.Verdict = "Failed"
	case r.Change.Verdict == verdict.Failed:
		r.Verdict = "Completed, but its change failed"
	case r.Change.Verdict == verdict.Review:
		r.Verdict = "Completed, but its change needs review"
	case r.Change.Verdict == "" && r.Change.Change != nil:
		r.Verdict = "Completed, but its last files were not examined"
	case len(r.Concerns) > 0:
		r.Verdict = "Completed, with " + count(len(r.Concerns), "thing") + " to look at"
	case r.countWaived() > 0:
		r.Verdict = "Completed, with " + count(r.countWaived(), "finding") + " waived"
	case r.excused:
		r.Verdict = "Completed, with a failing check that does not block"
	case len(r.Submitted) > 0:
		r.Verdict = "Completed, and its submitted checks passed"
	default:
		r.Verdict = "Completed, and its checks passed"
	}
}

func (r *Report) concern(anchor, title, format string, args ...any) {
	r.Concerns = append(r.Concerns, Note{title, fmt.Sprintf(format, args...), anchor})
}

func (r *Report) proves(title, format string, args ...any) {
	r.Proven = append(r.Proven, Note{Title: title, Detail: fmt.Sprintf(format, args...)})
}

func (r *Report) submits(title, format string, args ...any) {
	r.Submitted = append(r.Submitted, Note{Title: title, Detail: fmt.Sprintf(format, args...)})
}

func (r *Report) reports(title, detail string) {
	r.Reported = append(r.Reported, Note{Title: title, Detail: detail})
}

// Anchor is the entry's id on the page.
func (e *entry) Anchor() string { return fmt.Sprintf("row-%d", e.Seq) }

func listed(names []string) string {
	slices.Sort(names)
	return near.List(slices.Compact(names))
}

func (r *Report) judgeRecord() {
	switch replay := r.Replay; {
	case replay.Chain != "intact":
		r.concern("record", "It was edited after it was exported", "Its rows or its model do not match its hash chain. Nothing below can be relied on.")
	case replay.Signature == "invalid":
		r.concern("record", "No given key signed it", "Either it was edited and its chain made anew, or it comes from another home.")
	case r.simulated():
	case r.export.Signature.Value == "":
		r.concern("record", "The record is not signed", "Anyone could have written it.")
	case replay.Signature == "unchecked":
		r.concern("record", "The signature was not checked", "Anyone could have written this record. Make the report again with -key.")
	}
	switch {
	case r.workflow == nil:
		r.concern("record", "Its model cannot run", "So it was not replayed. %v", r.modelFault)
	case r.Replay.VersionSkew:
		r.concern("record", "This Lockstep lacks its engine", "It was recorded with the engine version %s. Upgrade, and make the report again.", r.Replay.RecordedWith)
	case slices.ContainsFunc(r.Replay.Divergences, func(d trace.RowDifference) bool { return d.Field == "findings" }):
		r.concern("record", "The rules derive other findings", "The recorded findings do not follow from what was observed.")
	case !r.Replay.Match:
		r.concern("record", "The engine derives something else", "The route below does not follow from the recorded inputs.")
	}
}

func (r *Report) judgeEnd() {
	switch s := r.story; r.Status {
	case string(engine.Completed):
	case string(engine.Running):
		var names []string
		for _, id := range s.current() {
			names = append(names, s.nameOf(id))
		}
		r.concern("route", "The workflow has not reached an end", "It stands at: %s.", cmp.Or(listed(names), "an unknown place"))
	case string(engine.Terminated):
		r.concern("route", "The workflow was cut short", "%s", cmp.Or(s.endReason, "No reason is recorded."))
	default:
		r.concern("route", "The workflow ended in an error", "%s", cmp.Or(s.endReason, "No code is recorded."))
	}
}

// current lists the elements that the session waits at or, where it need do none of them, those that it may choose from.
func (s *story) current() (ids []string) {
	if s.state == nil {
		return nil
	}
	var offered []string
	for wait := range s.state.Waits().Of() {
		if !wait.Optional {
			ids = append(ids, wait.ElementID)
		} else if wait.Kind == engine.WaitChoice {
			offered = append(offered, wait.ElementID)
		}
	}
	if ids == nil {
		return offered
	}
	return ids
}

func (r *Report) judgeChecks() {
	s := r.story
	var ran []*check
	var unrun, names, passing, excused []string
	last := map[string]*check{}
	for _, c := range s.checks {
		if !c.Ran() {
			unrun = append(unrun, c.Name)
			continue
		}
		if last[c.Name] == nil {
			names = append(names, c.Name)
		}
		ran = append(ran, c)
		last[c.Name] = c
	}
	if len(unrun) > 0 {
		r.concern("activities", "Not every check was run", "The workspace has no command for: %s.", listed(unrun))
	}
	if len(ran) == 0 {
		if len(unrun) == 0 && r.Status == string(engine.Completed) {
			r.concern("activities", "No check was run", "Nothing here shows that the work is sound.")
		}
		return
	}
	for _, name := range names {
		switch c := last[name]; {
		case !c.Holds() || c.ExpectFail:
			r.concern(c.at.Anchor(), "The check "+name+" was last seen not passing", "In %s, it %s.", c.at.Name, c.Said())
		case s.lastTree != "" && c.Tree != s.lastTree:
			r.concern(c.at.Anchor(), "Files changed after the check "+name+" last ran", "It ran on the tree %s, and the last activity ended on %s.", short(c.Tree), short(s.lastTree))
		case !c.Passed:
			excused = append(excused, name)
		default:
			passing = append(passing, name)
		}
	}
	results := "The results are with each activity."
	if len(passing) > 0 {
		results = fmt.Sprintf("Passed on the last tree, %s: %s.", short(last[passing[0]].Tree), listed(passing))
	}
	if len(excused) > 0 {
		r.excused = true
		results += " Failed, with no new failure that blocks: " + listed(excused) + "."
	}
	if !r.export.Started().Remote() {
		r.proves(count(len(ran), "check result"), "The server ran the commands itself. %s", results)
		return
	}
	var machines, tokens []string
	for _, c := range ran {
		machines = append(machines, c.Machine)
		tokens = append(tokens, c.SubmittedBy)
	}
	r.submits(count(len(ran), "check result"), "Run on %s, and submitted by %s. %s", listed(machines), listed(tokens), results)
}

func (r *Report) judgeScopes() {
	var held, loose []string
	apart := ""
	for _, e := range r.story.Entries {
		switch {
		case e.Scope == nil:
		case e.Scope.Relayed:
			r.concern(e.Anchor(), "An edit scope was widened on the agent's word", "In %s, only the agent says that a person allowed edits outside it.", e.Name)
		case e.Scope.Held:
			held = append(held, e.Name)
			if e.Scope.Accepted != "" {
				apart = ", apart from those that a person accepted"
			}
		case e.Outcome != unfinished:
			loose = append(loose, e.Name)
		}
	}
	if len(held) > 0 && r.export.Started().Remote() {
		r.submits(count(len(held), "edit scope")+" held", "The server compared the submitted list of edits with what was allowed%s, in: %s.", apart, listed(held))
	} else if len(held) > 0 {
		r.proves(count(len(held), "edit scope")+" held", "The server compared the edits with what was allowed%s, in: %s.", apart, listed(held))
	}
	if len(loose) > 0 && r.Status == string(engine.Completed) {
		r.concern("activities", "An edit scope was not checked", "Interrupted, or open beside an activity that has no scope: %s.", listed(loose))
	}
	if r.story.rulesLost {
		r.concern("activities", "Git's ignore rules from the start were lost", "Later trees were hashed with the rules as they then stood, so an edit could have been hidden.")
	}
}

func (r *Report) judgeAnswers() {
	by := map[engine.Assurance][]string{}
	var approvers, selfListed, unseen []string
	for _, e := range r.story.Answers {
		by[e.Answer.Assurance] = append(by[e.Answer.Assurance], e.Name)
		// A relayed answer on findings waives nothing, so it no longer matters once they are fixed or waived.
		settled := e.isOnFindings() && r.Change.Verdict == verdict.Clean
		if e.Answer.Assurance == engine.Relayed && !settled {
			unseen = append(unseen, e.Name)
		}
		if e.Answer.KeySubmitted {
			selfListed = append(selfListed, e.Answer.Approver)
		} else if e.Answer.Assurance == engine.Identified {
			approvers = append(approvers, e.Answer.Approver)
		}
	}
	if len(approvers) > 0 {
		r.proves(count(len(approvers), "identified answer"), "The server checked the key or token of: %s.", listed(approvers))
	}
	if len(selfListed) > 0 {
		r.submits(count(len(selfListed), "signed answer"), "The signature holds, for the key that the submitted config lists for: %s. Verify holds it to the base branch's.", listed(selfListed))
	}
	if n := len(by[engine.Elicited]); n > 0 && r.export.Started().Remote() && slices.ContainsFunc(r.story.Answers, func(e *entry) bool { return e.Answer.byAgentsToken() }) {
		r.submits(count(n, "elicited answer"), "From a dialog or a terminal on the developer's machine, or from an admin; not through the agent's tools. That does not show who sat there.")
	} else if n := len(by[engine.Elicited]); n > 0 {
		r.proves(count(n, "elicited answer"), "From the client's dialog, a terminal or an admin, not through the agent's tools. That does not show who sat there.")
	}
	if names := by[engine.Relayed]; len(names) > 0 {
		r.reports(count(len(names), "relayed answer"), "The agent says that a person chose so.")
	}
	if len(unseen) > 0 {
		r.concern("approvals", count(len(unseen), "answer")+" came through the agent", "Nothing shows that a person saw: %s.", listed(unseen))
	}
	if names := by[engine.Auto]; len(names) > 0 {
		r.concern("approvals", count(len(names), "question")+" went unanswered", "The timer took the default at: %s.", listed(names))
	}
}

func (r *Report) judgeCalls() {
	s := r.story
	if s.Warnings.Total > 0 {
		r.concern("warnings", count(s.Warnings.Total, "warning"), "The calls went through all the same: %s.", listed(s.Warnings.codes()))
	}
	var actions, sent []string
	for _, e := range s.Commands {
		switch {
		case e.Name == "approve" || e.Name == "cancel" || e.Name == "close": // told as an answer and as the end
		case e.Name == verdict.WaiveAction && e.Role != "agent": // told with its findings
		case e.Role != "" && e.Role != "agent": // whoever holds an agent's token may be the agent
			sent = append(sent, e.Name)
		default:
			actions = append(actions, e.Name)
		}
	}
	if len(sent) > 0 {
		r.concern("commands", "Someone stepped in over HTTP", "The record names the token that sent: %s.", listed(sent))
	}
	if len(actions) > 0 {
		r.concern("commands", "Someone stepped in with lockstep "+listed(actions), "These commands are a person's, but an agent with a shell can run them. Ask who did.")
	}
}

func (r *Report) judgeRoute() {
	var conditions, decisions, outputs, steps, choices, events int
	for _, e := range r.story.Entries {
		switch {
		case e.Kind == route:
			conditions += len(e.Values)
		case e.Kind == decision:
			decisions++
		case e.Kind == activity && e.Outcome != unfinished && e.Outcome != engine.StateInterrupted:
			outputs += len(e.Values)
			steps += len(slices.DeleteFunc(slices.Clone(e.Steps), func(s step) bool { return s.Missing }))
		case e.Outcome == chosen:
			choices++
		case e.Outcome == sent:
			events++
		}
	}
	if r.Replay.Match {
		detail := "The engine took it, and a replay takes the same."
		if conditions+decisions > 0 {
			detail += " It evaluated " + strings.TrimSuffix(strings.TrimPrefix(count(conditions, "condition")+" and "+count(decisions, "decision"), "0 conditions and "), " and 0 decisions") +
				", on values that may be only reported."
		}
		r.Proven = slices.Insert(r.Proven, 0, Note{Title: "The route", Detail: detail})
	}
	if outputs > 0 {
		r.reports(count(outputs, "output"), "Checked for their type, not for their truth.")
	}
	if steps > 0 {
		r.reports(count(steps, "step"), "The agent's account of what it did.")
	}
	if choices > 0 {
		r.reports(count(choices, "choice"), "The agent picked the way, where the workflow has no condition.")
	}
	if events > 0 {
		r.reports(count(events, "event"), "The sender says that it happened.")
	}
	r.reports("The goal, the inputs and the agents' names", "As the agent gave them.")
}
