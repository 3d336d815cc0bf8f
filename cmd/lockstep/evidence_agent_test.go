//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// A scripted agent for the bundled workflows bugfix, feature and refactor. It calls every change small
// and safe, gives a reason for every finding, and answers its own questions. It reads replies as a
// client does, by their JSON.

// assignment is what the scripted agent is asked to do.
type assignment struct {
	workflow string
	// task is the value of the workflow's input.
	task string
	// edit makes an activity's edits. It is called once for each activity that opens, with its id.
	edit func(activity string)
	// ifRefused maps an activity to a checkpoint's option, as in {"reproduce": "untested"}. When that
	// activity is refused, the agent ends it with an error and relays the option. Any other refusal stops it.
	ifRefused map[string]string
}

// reportedFinding is a finding as an agent receives it.
type reportedFinding struct {
	ID      string `json:"id"`
	Code    string `json:"code"`
	Level   string `json:"level"`
	Message string `json:"message"`
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Test    string `json:"test"`
}

// reportedRefusal is a refusal as an agent receives it.
type reportedRefusal struct {
	Code     string            `json:"code"`
	Message  string            `json:"message"`
	Findings []reportedFinding `json:"findings"`

	activity string
	// text is all that the reply said to the agent.
	text string
}

// sessionOutcome is how an assignment went.
type sessionOutcome struct {
	session string
	// status is the session's last, such as "completed", or "active" if a refusal stopped the agent.
	status string
	// refusals leaves out FINDINGS_OPEN, whose findings are in asked.
	refusals []reportedRefusal
	asked    []reportedFinding
	notes    []reportedFinding
	// questions counts the visits to the checkpoint "findings". checkpoints names all the other visits.
	questions   int
	checkpoints []string
	// calls counts tool calls. waits counts those among them that only waited for a check.
	calls int
	waits int
	// elapsed runs from the first call to the last reply.
	elapsed time.Duration
	// verified reports whether `lockstep verify` passed on the export, and verifyText is what it printed.
	verified   bool
	verifyText string
}

// codes lists the codes of the refusals, their findings and the asking findings, each once.
func (o sessionOutcome) codes() []string {
	var codes []string
	for _, refusal := range o.refusals {
		codes = append(codes, refusal.Code)
		for _, finding := range refusal.Findings {
			if finding.Level != "note" {
				codes = append(codes, finding.Code)
			}
		}
	}
	for _, finding := range o.asked {
		codes = append(codes, finding.Code)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

type declaredOutput struct {
	Name   string   `json:"name"`
	Type   string   `json:"type"`
	Values []string `json:"values"`
}

// easiestValue is the value that asks for the least further work.
func (o declaredOutput) easiestValue() any {
	for _, value := range []string{"small", "low", "clean"} {
		if slices.Contains(o.Values, value) {
			return value
		}
	}
	switch {
	case len(o.Values) > 0:
		return o.Values[0]
	case o.Type == "boolean":
		return true
	}
	return "Done as asked."
}

type openActivity struct {
	ID      string           `json:"activity_id"`
	Handle  string           `json:"activity_handle"`
	Outputs []declaredOutput `json:"outputs"`
	Errors  []string         `json:"errors"`
	Steps   []struct {
		ID string `json:"id"`
	} `json:"steps"`
}

// completion returns the arguments of next_activity that report the activity as done.
func (a openActivity) completion() args {
	outputs := args{}
	for _, output := range a.Outputs {
		outputs[output.Name] = output.easiestValue()
	}
	var steps []args
	for _, step := range a.Steps {
		steps = append(steps, args{"step_id": step.ID, "output": "Done."})
	}
	return args{"activity_handle": a.Handle, "outputs": outputs, "step_manifest": steps}
}

type agentView struct {
	Session    string           `json:"session_index"`
	Status     string           `json:"status"`
	Activities []openActivity   `json:"activities"`
	Refused    *reportedRefusal `json:"refused"`
	Checkpoint struct {
		ID      string `json:"checkpoint_id"`
		Handle  string `json:"checkpoint_handle"`
		Options []struct {
			ID string `json:"id"`
		} `json:"options"`
	} `json:"checkpoint"`
}

type agentReply struct {
	View    agentView `json:"structuredContent"`
	IsError bool      `json:"isError"`
	Content []struct {
		Text string `json:"text"`
	} `json:"content"`
	Meta struct {
		Error reportedRefusal `json:"error"`
	} `json:"_meta"`
}

type scriptedAgent struct {
	assignment
	server  *agent
	view    agentView
	outcome sessionOutcome
	edited  map[string]bool
	// nextOption is relayed at the next checkpoint, in place of the approving option.
	nextOption string
}

// maxMoves ends a session that goes round in circles. The longest bundled path has far fewer.
const maxMoves = 40

// runAssignment runs an assignment on a new server, and verifies its record. The repository needs a trusted
// config, and must hold the base: all edits are made by the assignment.
func (r repository) runAssignment(work assignment) sessionOutcome {
	r.t.Helper()
	keys := r.write(filepath.Join(r.outside, "base-keys.pem"), r.run("key"))
	config := r.write(filepath.Join(r.outside, "base-config.yaml"), r.read(configFile))

	a := &scriptedAgent{assignment: work, server: r.serve(), edited: map[string]bool{}}
	began := time.Now()
	a.work()
	a.outcome.elapsed = time.Since(began)
	a.server.stop()
	a.outcome.session = a.view.Session
	a.outcome.status = a.view.Status
	if a.view.Session == "" {
		return a.outcome
	}

	record := filepath.Join(r.outside, "record.json")
	r.write(record, r.run("export", a.view.Session))
	a.collectNotes(decode[any](r.t, r.read(record)))
	got := r.runWithInput("", "verify", "--home", filepath.Join(r.outside, "no home"), "-history", record, "-key", keys, "-config", config, "--workflow", work.workflow)
	if got.code > 1 {
		r.t.Fatalf("verify: exit %d\n%s%s", got.code, got.stdout, got.stderr)
	}
	a.outcome.verified = got.code == 0
	a.outcome.verifyText = got.stdout + got.stderr
	return a.outcome
}

func (a *scriptedAgent) work() {
	input := map[string]string{"bugfix": "bug", "feature": "task", "refactor": "goal"}[a.workflow]
	refusal := a.call("start_session", args{"workflow_id": a.workflow, "variables": args{input: cmp.Or(a.task, "The change.")}})
	keepGoing := a.passed("", refusal)
	for move := 0; keepGoing && move < maxMoves; move++ {
		switch {
		case a.view.Status == "checkpoint":
			keepGoing = a.answerCheckpoint()
		case a.view.Status == "active" && len(a.view.Activities) > 0:
			keepGoing = a.doActivity(a.view.Activities[0])
		default:
			keepGoing = false
		}
	}
}

// doActivity reports whether the session moved on.
func (a *scriptedAgent) doActivity(activity openActivity) bool {
	if a.edit != nil && !a.edited[activity.ID] {
		a.edited[activity.ID] = true
		a.edit(activity.ID)
	}
	completion := activity.completion()
	refusal := a.call("next_activity", completion)
	if refusal != nil && refusal.Code == "FINDINGS_OPEN" {
		completion["reasons"] = a.reasonsFor(refusal.Findings)
		refusal = a.call("next_activity", completion)
	}
	if a.passed(activity.ID, refusal) {
		return true
	}

	a.nextOption = a.ifRefused[activity.ID]
	if a.nextOption == "" || len(activity.Errors) == 0 {
		return false
	}
	failure := args{"code": "CANNOT_DO", "message": "The check refuses it."}
	return a.passed(activity.ID, a.call("next_activity", args{"activity_handle": activity.Handle, "error": failure}))
}

func (a *scriptedAgent) reasonsFor(findings []reportedFinding) []args {
	var reasons []args
	for _, finding := range findings {
		if finding.Level != "ask" {
			continue
		}
		reasons = append(reasons, args{"finding_id": finding.ID, "reason": "The task needs this."})
		if !slices.Contains(a.outcome.asked, finding) {
			a.outcome.asked = append(a.outcome.asked, finding)
		}
	}
	return reasons
}

// answerCheckpoint reports whether the session moved on.
func (a *scriptedAgent) answerCheckpoint() bool {
	id := a.view.Checkpoint.ID
	if id == "findings" {
		a.outcome.questions++
	} else {
		a.outcome.checkpoints = append(a.outcome.checkpoints, id)
	}
	refusal := a.call("present_checkpoint", nil)
	if !a.passed(id, refusal) {
		return false
	}
	wanted := []string{a.nextOption, "accept", "approve"}
	a.nextOption = ""
	for _, option := range a.view.Checkpoint.Options {
		if slices.Contains(wanted, option.ID) {
			return a.passed(id, a.call("respond_checkpoint", args{"checkpoint_handle": a.view.Checkpoint.Handle, "option_id": option.ID}))
		}
	}
	return false
}

// passed reports whether a call went through, and keeps its refusal if not.
func (a *scriptedAgent) passed(activity string, refusal *reportedRefusal) bool {
	if refusal == nil {
		return true
	}
	refusal.activity = activity
	a.outcome.refusals = append(a.outcome.refusals, *refusal)
	return false
}

// call makes a call and waits for its checks. It returns the refusal, or nil.
func (a *scriptedAgent) call(tool string, arguments args) *reportedRefusal {
	reply := a.send(tool, arguments)
	for !reply.IsError && reply.View.Status == "checking" {
		a.outcome.waits++
		reply = a.send("get_activity", args{"wait": true})
	}
	refusal := reply.View.Refused
	if reply.IsError {
		refusal = &reply.Meta.Error
	}
	if refusal != nil && len(reply.Content) > 0 {
		refusal.text = reply.Content[0].Text
	}
	return refusal
}

func (a *scriptedAgent) send(tool string, arguments args) agentReply {
	t := a.server.t
	all := args{}
	maps.Copy(all, arguments)
	if a.view.Session != "" {
		all["session_index"] = a.view.Session
	}
	a.outcome.calls++
	raw, err := a.server.client.Request("tools/call", args{"name": tool, "arguments": all})
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	a.collectNotes(decode[any](t, raw))
	reply := decode[agentReply](t, raw)
	if reply.View.Status != "" {
		a.view = reply.View
	}
	return reply
}

// collectNotes keeps the findings of level "note", wherever they stand in a reply or a record.
func (a *scriptedAgent) collectNotes(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			a.collectNotes(item)
		}
	case map[string]any:
		if value["level"] != "note" {
			for _, key := range slices.Sorted(maps.Keys(value)) {
				a.collectNotes(value[key])
			}
			return
		}
		note := decode[reportedFinding](a.server.t, must(json.Marshal(value)))
		known := slices.ContainsFunc(a.outcome.notes, func(other reportedFinding) bool { return other.ID == note.ID })
		if !known {
			a.outcome.notes = append(a.outcome.notes, note)
		}
	}
}

func TestTheScriptedAgentStopsAtARefusalThatItHasNoWayAround(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("test", "grep -q one source.txt"))
	r.commit()
	got := r.runAssignment(assignment{workflow: "feature", edit: func(activity string) {
		if activity == "implement" {
			r.write("source.txt", "two\n")
		}
	}})
	if len(got.refusals) != 1 || got.refusals[0].Code != "CHECK_FAILED" || got.refusals[0].activity != "implement" || got.status != "active" || got.verified {
		t.Errorf("want one CHECK_FAILED at implement and a record that fails to verify, got %+v", got)
	}
}
