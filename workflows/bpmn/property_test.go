package bpmn_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// modelGenerator builds a random block-structured model, which cannot deadlock on any path.
type modelGenerator struct {
	*rand.Rand
	count   int
	callees strings.Builder
}

// fragment is the XML of some elements, with the ids of the one that flows enter and the one that
// they leave.
type fragment struct{ xml, in, out string }

func (b *modelGenerator) node(tag, attrs, inner string) fragment {
	b.count++
	id := fmt.Sprint("n", b.count)
	return fragment{fmt.Sprintf("<%s id=%q %s>%s</%s>\n", tag, id, attrs, inner, tag), id, id}
}

func (b *modelGenerator) flow(from, to fragment, attrs, inner string) string {
	return b.node("sequenceFlow", fmt.Sprintf("sourceRef=%q targetRef=%q %s", from.out, to.in, attrs), inner).xml
}

// sequence connects two fragments with a flow.
func (b *modelGenerator) sequence(first, second fragment) fragment {
	return fragment{first.xml + second.xml + b.flow(first, second, "", ""), first.in, second.out}
}

// scope returns the contents of a process or a subprocess, sometimes with an event subprocess.
func (b *modelGenerator) scope(depth int) string {
	body := b.sequence(b.sequence(b.node("startEvent", "", ""), b.block(depth)), b.node("endEvent", "", "")).xml
	if b.IntN(5) == 0 {
		start := b.node("startEvent", fmt.Sprintf(`isInterrupting="%t"`, b.IntN(2) == 0), b.trigger())
		body += b.node("subProcess", `triggeredByEvent="true"`, b.sequence(start, b.node("task", "", "")).xml).xml
	}
	return body
}

func (b *modelGenerator) trigger() string {
	return []string{
		fmt.Sprintf("<timerEventDefinition><timeDuration>PT%dM</timeDuration></timerEventDefinition>", 1+b.IntN(3)),
		`<messageEventDefinition messageRef="m"/>`,
		`<signalEventDefinition signalRef="s"/>`,
	}[b.IntN(3)]
}

// branches puts two or three branches between a split and a join. branch returns a fragment, and
// the attributes and the condition of the flow into it.
func (b *modelGenerator) branches(split, join fragment, branch func() (fragment, string, string)) fragment {
	result := fragment{split.xml + join.xml, split.in, join.out}
	for range 2 + b.IntN(2) {
		inner, attrs, condition := branch()
		result.xml += inner.xml + b.flow(split, inner, attrs, condition) + b.flow(inner, join, "", "")
	}
	return result
}

// block returns a random fragment that nests at most depth levels.
func (b *modelGenerator) block(depth int) fragment {
	if depth == 0 {
		return []fragment{b.node("task", "", ""), b.node("task", "", ""), b.node("userTask", "", ""), b.node("intermediateCatchEvent", "", b.trigger()),
			b.node("intermediateThrowEvent", "", `<signalEventDefinition signalRef="s"/>`), b.node("intermediateThrowEvent", "", "<compensateEventDefinition/>"),
			b.node("intermediateThrowEvent", "", `<messageEventDefinition messageRef="m"/>`)}[b.IntN(7)]
	}
	inner := func() fragment { return b.block(b.IntN(depth)) }
	switch b.IntN(10) {
	case 0, 1:
		gateway := []string{"exclusiveGateway", "parallelGateway", "inclusiveGateway"}[b.IntN(3)]
		return b.branches(b.node(gateway, "", ""), b.node(gateway, "", ""), func() (fragment, string, string) { return inner(), `name="label"`, "" })
	case 2:
		return b.branches(b.node("eventBasedGateway", "", ""), b.node("exclusiveGateway", "", ""), func() (fragment, string, string) {
			return b.sequence(b.node("intermediateCatchEvent", "", b.trigger()), inner()), "", ""
		})
	case 3:
		merge := b.node("exclusiveGateway", "", "")
		split := b.node("exclusiveGateway", "", "")
		loop := b.sequence(b.sequence(b.sequence(merge, inner()), split), b.node("task", "", ""))
		loop.xml += b.flow(split, merge, `name="again"`, "")
		return loop
	case 4:
		return b.node("subProcess", "", fmt.Sprintf(`<multiInstanceLoopCharacteristics isSequential="%t"><loopCardinality>%d</loopCardinality></multiInstanceLoopCharacteristics>`,
			b.IntN(2) == 0, b.IntN(3))+b.scope(depth-1))
	case 5:
		host := b.node("subProcess", "", b.scope(depth-1))
		merge := b.node("exclusiveGateway", "", "")
		trigger := []string{b.trigger(), "<errorEventDefinition/>"}[b.IntN(2)]
		escape := b.sequence(b.node("boundaryEvent", fmt.Sprintf("attachedToRef=%q", host.in), trigger), inner())
		result := b.sequence(host, merge)
		result.xml += escape.xml + b.flow(escape, merge, "", "")
		return result
	case 6:
		callee := b.node("process", "", b.scope(depth-1))
		b.callees.WriteString(callee.xml)
		return b.node("callActivity", fmt.Sprintf("calledElement=%q", callee.in), "")
	case 7:
		task := b.node("task", "", `<standardLoopCharacteristics loopMaximum="2"/>`)
		handler := b.node("task", `isForCompensation="true"`, "")
		boundary := b.node("boundaryEvent", fmt.Sprintf("attachedToRef=%q", task.in), "<compensateEventDefinition/>")
		task.xml += handler.xml + boundary.xml + fmt.Sprintf("<association sourceRef=%q targetRef=%q/>", boundary.in, handler.in)
		return b.sequence(task, inner())
	case 8:
		return b.sequence(b.node("adHocSubProcess", "", b.node("task", "", "").xml+b.sequence(b.node("task", "", ""), b.node("task", "", "")).xml), inner())
	}
	return b.sequence(b.block(depth-1), b.block(depth-1))
}

// randomCase generates a model from a seed, and runs it to its end with random moves.
func randomCase(t *testing.T, seed uint64) (string, *scenario.Simulation) {
	b := &modelGenerator{Rand: rand.New(rand.NewPCG(seed, 1))}
	model := `<message id="m" name="m"/><signal id="s" name="s"/><process id="p">` + b.scope(4) + "</process>"
	model += b.callees.String()
	sim, err := scenario.Start(load(t, model), nil)
	if err != nil {
		t.Fatal(err)
	}
	for turn := 0; sim.State().Status() == engine.Running; turn++ {
		moves := sim.Moves()
		// After 20 turns, steer towards the end: avoid detours and choices if there are other moves.
		for _, idle := range []func(scenario.Move) bool{
			func(m scenario.Move) bool { return m.Detour },
			func(m scenario.Move) bool { return m.Events[0].Type == engine.ChoiceMade },
		} {
			if rest := slices.DeleteFunc(slices.Clone(moves), idle); turn > 20 && len(rest) > 0 {
				moves = rest
			}
		}
		if len(moves) == 0 || turn > 5000 {
			t.Fatalf("seed %d does not end. %s\n%s", seed, sim.Summary(), model)
		}
		if err := sim.Apply(moves[b.IntN(len(moves))].Events...); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	return model, sim
}

func TestRandomModelsEndCleanlyAndReplay(t *testing.T) {
	for seed := range uint64(400) {
		model, sim := randomCase(t, seed)
		var left struct{ Tokens, Waits []json.RawMessage }
		if err := json.Unmarshal(snapshotOf(t, sim.State()), &left); err != nil {
			t.Fatal(err)
		}
		if sim.Status() != "completed" || len(left.Tokens) != 1 || len(left.Waits) > 0 {
			t.Fatalf("seed %d ended %s, with the tokens %s and the waits %s", seed, sim.Status(), left.Tokens, left.Waits)
		}
		recompiled := load(t, model)
		checkReplay(t, recompiled, sim.Turns())
		for _, problem := range workflows.Validate(recompiled.Bundle) {
			t.Errorf("seed %d is sound, yet: %s", seed, problem.Message)
		}
	}
}

// An old state is given each event again only after the whole run, so that anything which later states share with it and change would show.
func TestTheSameStateAndEventGiveTheSameBytesAndLeaveTheStateUntouched(t *testing.T) {
	for seed := range uint64(100) {
		model, sim := randomCase(t, seed)
		workflow := load(t, model)
		states := []engine.State{nil}
		snapshots := [][]byte{nil}
		for i, turn := range sim.Turns() {
			state := advance(t, workflow, states[i], turn.Event).State
			states = append(states, state)
			snapshots = append(snapshots, snapshotOf(t, state))
		}
		for i, turn := range slices.Backward(sim.Turns()) {
			step := advance(t, workflow, states[i], turn.Event)
			if !bytes.Equal(rowBytes(step.Rows), rowBytes(turn.Rows)) || !bytes.Equal(snapshotOf(t, step.State), snapshots[i+1]) {
				t.Fatalf("seed %d: event %d gave something else the second time", seed, i)
			}
			if !bytes.Equal(snapshotOf(t, states[i]), snapshots[i]) {
				t.Fatalf("seed %d: the state before event %d has changed", seed, i)
			}
		}
	}
}
