package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/view"
)

// play makes the agent's calls and prints the replies. After its first error, which it keeps in err, its methods
// do nothing.
type play struct {
	screen
	ctx     context.Context
	client  *wire.Client
	service *session.Service
	project project

	view    view.View
	tokens  []string
	refusal enforcement.Refusal // The most recent refusal.
	err     error
}

func (p *play) narrate(speaker, text string) {
	if p.err == nil {
		p.say(speaker, text, plain)
	}
}

func (p *play) write(name, text string) {
	if p.err == nil {
		p.err = p.project.write(name, text)
	}
}

// call calls a tool. The reply must have exactly the expected refusal or warnings.
func (p *play) call(tool string, args wire.Args, expected ...enforcement.Code) {
	if p.err != nil {
		return
	}
	if args["trace_tokens"] == nil && p.view.Session != "" {
		args["session_index"] = p.view.Session
	}
	result, err := p.client.Call(tool, args)
	if err != nil {
		p.err = err
		return
	}
	if result.Meta.Token != "" {
		p.tokens = append(p.tokens, result.Meta.Token)
	}
	if result.View.Status != "" {
		p.view = result.View
	}
	var wanted []string
	for _, code := range expected {
		wanted = append(wanted, code.Name)
	}
	got := p.showProblems(result, expected)
	if !slices.Equal(got, wanted) {
		p.err = fmt.Errorf("the demo expected %q from %s, and got %q: %s", wanted, tool, got, result.Meta.Error.Message+"\n"+result.Meta.Error.Output)
	}
}

// showProblems prints a reply's refusal or warnings, and returns their codes.
func (p *play) showProblems(result *wire.Result, known []enforcement.Code) (codes []string) {
	show := func(kind, code, message string, t style) {
		codes = append(codes, code)
		i := slices.IndexFunc(known, func(c enforcement.Code) bool { return c.Name == code })
		if i >= 0 && known[i].Layer != 0 {
			code += fmt.Sprintf(" (layer %d)", known[i].Layer)
		}
		p.say("lockstep", fmt.Sprintf("%s %s: %s", kind, code, message), t)
	}
	if result.IsError {
		p.refusal = result.Meta.Error
		show("refused", p.refusal.Code, firstSentence(p.refusal.Message), red)
		for _, finding := range p.refusal.Findings {
			for line := range strings.Lines(finding.Code + ": " + finding.Message) {
				p.say("", line, red)
			}
		}
	}
	for _, warning := range result.Meta.Validation.Warnings {
		show("warning", warning.Code, firstSentence(warning.Message), yellow)
	}
	return codes
}

// firstSentence returns the part of a message that says what happened. The rest tells the agent what to do.
func firstSentence(message string) string {
	first, _, cut := strings.Cut(message, ". ")
	if cut {
		return first + "."
	}
	return message
}

// complete reports the open activity as done.
func (p *play) complete(args wire.Args, expected ...enforcement.Code) {
	if p.err != nil {
		return
	}
	if len(p.view.Activities) == 0 {
		p.err = fmt.Errorf("the demo expected an open activity, and the session is at %q", p.view.Status)
		return
	}
	args["activity_handle"] = p.view.Activities[0].Handle
	p.call("next_activity", args, expected...)
}

// showState prints the outcome of the last tests, and the session's state.
func (p *play) showState() {
	if p.err != nil {
		return
	}
	text := string(p.view.Status)
	if p.view.Checkpoint != nil {
		text = "checkpoint: " + firstLine(p.view.Checkpoint.Message)
	} else if len(p.view.Activities) > 0 {
		text = "activity: " + p.view.Activities[0].Name
	}
	if outcome := p.view.Checked["test"]; outcome != "" {
		p.say("lockstep", "ran the tests: "+outcome, green)
	}
	p.say("lockstep", text, green)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
