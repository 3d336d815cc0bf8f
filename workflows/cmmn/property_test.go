package cmmn_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// snapshotOf returns a state's JSON, or nil for no state.
func snapshotOf(t testing.TB, state engine.State) []byte {
	t.Helper()
	if state == nil {
		return nil
	}
	data, err := state.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// formatRows formats rows for comparison, one to a line.
func formatRows(rows []engine.Row) string {
	var text []byte
	for _, row := range rows {
		text = fmt.Appendf(text, "%s %s ", row.Type, row.ElementID)
		text = row.Attrs.Value().AppendRecord(text, true)
		text = append(text, '\n')
	}
	return string(text)
}

// checkReplay checks a run against the engine's contract. A second compilation of the model gets
// the events in the form that a record stores, and is restored from a snapshot before each. It must
// derive the same rows and states.
func checkReplay(t testing.TB, workflow *workflows.Workflow, turns []scenario.Turn) {
	t.Helper()
	twin, err := workflows.Load(workflow.Bundle, workflow.ID())
	if err != nil {
		t.Fatal(err)
	}
	var live, restored engine.State
	open := map[engine.Key]bool{}
	for i, turn := range turns {
		before := snapshotOf(t, live)
		step, err := workflow.Advance(live, turn.Event)
		if err != nil || formatRows(step.Rows) != formatRows(turn.Rows) {
			t.Fatalf("event %d is not deterministic (%v):\n%s\nthen\n%s", i, err, formatRows(turn.Rows), formatRows(step.Rows))
		}
		if !bytes.Equal(before, snapshotOf(t, live)) {
			t.Fatalf("event %d changed the state that it was given", i)
		}
		event := turn.Event
		attrs, _ := feel.FromRecord(event.Attrs.Value().AppendRecord(nil, false))
		event.Attrs = engine.AttrsOf(attrs)
		again, err := twin.Advance(restored, event)
		live = step.State
		after := snapshotOf(t, live)
		if err != nil || formatRows(again.Rows) != formatRows(turn.Rows) || !bytes.Equal(snapshotOf(t, again.State), after) {
			t.Fatalf("event %d differs after a restore (%v):\n%s\nthen\n%s", i, err, formatRows(turn.Rows), formatRows(again.Rows))
		}
		restored, err = twin.Machine.Restore(after)
		if err != nil {
			t.Fatalf("event %d: %v", i, err)
		}
		for _, command := range step.Commands {
			if open[command.Wait.Key] != command.Withdrawn {
				t.Fatalf("event %d: a command for %s begins a wait twice, or withdraws one that never began", i, command.Wait.ElementID)
			}
			open[command.Wait.Key] = !command.Withdrawn
		}
		for wait := range restored.Waits().Of() {
			if works := wait.Kind == engine.WaitActivity || wait.Kind == engine.WaitCheckpoint; !open[wait.Key] || works != (wait.Activity != nil) {
				t.Fatalf("event %d: the %s at %s had no command, or has lost its activity", i, wait.Kind, wait.ElementID)
			}
		}
		if (live.Status() == engine.Running) == live.Waits().Empty() {
			t.Fatalf("event %d: the case is %s with %d waits", i, live.Status(), live.Waits().Len())
		}
	}
}

// generator writes random cases. Few of them loop without waiting.
type generator struct {
	*rand.Rand
	ids  []string
	next int
}

func (g *generator) one(of ...string) string { return of[g.IntN(len(of))] }

func (g *generator) condition() string {
	return g.one("x > 1", "x < 3", "flag", "not(flag)", "x = 2 or flag", `now() > @"2026-01-05T09:30:00Z"`)
}

// terms returns random arguments for sentry.
func (g *generator) terms() (terms []string) {
	for range g.IntN(2) + 1 {
		source := g.one(g.ids...)
		event := g.one("complete", "complete", "complete", "start", "exit", "fault", "create", "enable", "disable", "suspend", "parentResume", "terminate")
		if source[0] == 'e' {
			event = g.one("occur", "occur", "occur", "suspend", "terminate")
		}
		terms = append(terms, g.one(source+"."+event, source+"."+event, source+"."+event, "$x.update"))
	}
	if g.IntN(3) == 0 {
		terms = append(terms[:g.IntN(len(terms)+1)], "?"+g.condition())
	}
	return terms
}

// items returns the random contents of a stage. An id that starts with e becomes a milestone or a
// listener.
func (g *generator) items(depth int) string {
	var items, planned []string
	for count := g.IntN(5) + 2; (count > 0 || depth == 0) && g.next < len(g.ids); count-- {
		id := g.ids[g.next]
		g.next++
		var options []option
		maybe := func(in int, o option) bool {
			taken := g.IntN(in) == 0
			if taken {
				options = append(options, o)
			}
			return taken
		}
		maybe(3, entry(g.terms()...))
		maybe(12, entry(g.terms()...))
		maybe(6, exit(g.terms()...))
		maybe(6, rule("requiredRule", g.one("", g.condition())))
		maybe(4, allows(g.one("suspend", "terminate", "disable", "suspend disable terminate")))
		if id[0] == 'e' {
			items = append(items, g.one(milestone(id, options...), userEvent(id, options...), timer(id, g.one("PT20M", "R2/PT1H"), options...)))
			continue
		}
		if maybe(3, manual) {
			maybe(2, rule("repetitionRule", g.one("", g.condition())))
		}
		into := &items
		if maybe(6, discretionary(g.one("", "rule"))) {
			into = &planned
		}
		if depth < 3 && g.IntN(4) == 0 {
			maybe(3, autoComplete)
			*into = append(*into, stage(id, append(options, body(g.items(depth+1)))...))
			continue
		}
		maybe(8, nonBlocking)
		*into = append(*into, g.one(task(id, options...), task(id, options...), human(id, options...),
			item("processTask", id, append(options, attrs(`processRef="p"`))...), item("caseTask", id, append(options, attrs(`caseRef="inner"`))...)))
	}
	if depth == 0 {
		planned = append(planned, applicability("rule", g.condition()))
	}
	return strings.Join(items, "") + table("", planned...)
}

func randomCase(random *rand.Rand) string {
	g := &generator{Rand: random}
	for i := range g.IntN(14) + 2 {
		g.ids = append(g.ids, fmt.Sprint(g.one("w", "w", "w", "e"), i))
	}
	return caseOf("c", g.one("", `autoComplete="true"`, `ls:operations="suspend"`), caseFile("x"), g.items(0))
}

func TestRandomCasesAreDeterministicSurviveARestoreAndReplay(t *testing.T) {
	calledFiles := []string{
		"p.bpmn", process("p", `<task id="p1"/><intermediateCatchEvent id="p2"><timerEventDefinition><timeDuration>PT5M</timeDuration></timerEventDefinition></intermediateCatchEvent>`, "p1 p2"),
		"inner.cmmn", caseOf("inner", "", "", task("i1"), human("i2", manual)),
	}
	events := 0
	ended := 0
	reopened := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 7))
		model := randomCase(random)
		workflow := load(t, model, calledFiles...)
		sim, err := scenario.Start(workflow, nil)
		for step := 0; err == nil && step < 30 && !hitStepLimit(sim); step++ {
			if event, acts := randomOperatorEvent(random, workflow, sim.State()); acts {
				if event.Type == engine.CaseReactivated && sim.State().Status() != engine.Running {
					reopened++
				}
				err = sim.Apply(event)
				continue
			}
			if sim.State().Status() != engine.Running {
				break
			}
			moves := sim.Moves()
			if incident := sim.State().Waits().First(engine.WaitIncident); incident != nil {
				moves = append(moves, scenario.Move{Events: []engine.Event{engine.Resolve(incident, engine.Attrs{}.WithInt("x", random.Int64N(4)))}})
			}
			err = sim.Apply(moves[random.IntN(len(moves))].Events...)
			for _, element := range workflow.Elements {
				if _, refusal := engine.Choose(sim.State(), element.ID); refusal != nil && strings.Contains(refusal.Error(), "is not available") {
					t.Fatalf("seed %d: no reason in %v", seed, refusal)
				}
			}
		}
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, model)
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if hitStepLimit(sim) {
				t.Skipf("sentries feed each other after %s, which has a test of its own", sim.Turns()[len(sim.Turns())-1].Event.Type)
			}
			checkReplay(t, workflow, sim.Turns())
			checkAgainstManual(t, workflow, sim.Turns())
		})
		events += len(sim.Turns())
		if sim.State().Status() == engine.Completed {
			ended++
		}
	}
	t.Logf("%d events; %d cases completed; %d reactivations after an end", events, ended, reopened)
	if ended < 50 || reopened < 50 {
		t.Errorf("only %d random cases complete and %d are reopened, so the generator has gone wrong", ended, reopened)
	}
}

// hitStepLimit reports whether the last event reached the step limit, as when a repeated item
// listens for its own creation.
func hitStepLimit(sim *scenario.Simulation) bool {
	return len(sim.Turns()[len(sim.Turns())-1].Rows) >= engine.StepLimit
}

// randomOperatorEvent returns an event that cancels, reactivates or closes a case, and whether to
// apply it.
func randomOperatorEvent(random *rand.Rand, workflow *workflows.Workflow, state engine.State) (engine.Event, bool) {
	reactivate := engine.Reactivate(engine.Attrs{}.WithInt("x", random.Int64N(4)))
	event := []engine.Event{reactivate, reactivate, engine.Close(), engine.Cancel("Enough.")}[random.IntN(4)]
	_, err := workflow.Advance(state, event)
	return event, err == nil && (state.Status() != engine.Running || random.IntN(6) == 0)
}

// checkAgainstManual checks that a run makes only the transitions that the manual lists, and fires
// no sentry that validation calls dead.
func checkAgainstManual(t *testing.T, workflow *workflows.Workflow, turns []scenario.Turn) {
	documented := documentedTransitions(t)
	for _, made := range transitionsIn(workflow, turns) {
		if !slices.Contains(documented, made) {
			t.Errorf("the manual has no transition %q", made)
		}
	}
	checkReactivations(t, turns)
	for _, turn := range turns {
		for _, row := range turn.Rows {
			for _, problem := range workflow.Problems {
				if problem.Code == "DEAD_SENTRY" && problem.Element == row.Attrs.String("sentry") {
					t.Errorf("%s fired, and yet: %s", problem.Element, problem.Message)
				}
			}
		}
	}
}

// checkReactivations checks that a reactivation never completes the case, and recreates what a
// cancellation interrupted.
func checkReactivations(t *testing.T, turns []scenario.Turn) {
	moved := func(turn scenario.Turn, id string, by ...string) bool {
		return slices.ContainsFunc(turn.Rows, func(row engine.Row) bool {
			return row.ElementID == id && slices.Contains(by, row.Attrs.String("transition"))
		})
	}
	for i, turn := range turns {
		if turn.Event.Type != engine.CaseReactivated || !moved(turns[i-1], "plan", "complete", "terminate") {
			continue
		}
		if moved(turn, "plan", "complete") {
			t.Errorf("event %d reactivates the case, and completes it", i)
		}
		// What is in a stage exits before it, so the last to go is an item of the case plan model.
		if rows := turns[i-1].Rows; turns[i-1].Event.Type == engine.CaseCancelled && len(rows) > 2 {
			id := rows[len(rows)-3].ElementID
			failed := slices.ContainsFunc(turns[:i], func(earlier scenario.Turn) bool { return moved(earlier, id, "fault") })
			if !failed && !moved(turn, id, "create") {
				t.Errorf("event %d does not renew %s", i, id)
			}
		}
	}
}

func TestEachFileOfTheCorpusLoadsOrIsRefusedWithItsCauseAndEachRunReplays(t *testing.T) {
	folder := filepath.Join(cmp.Or(os.Getenv("LOCKSTEP_CORPORA"), "../../../shared/corpora"), "cmmn")
	files, _ := fs.Glob(os.DirFS(folder), "*/*.cmmn")
	if len(files) == 0 {
		t.Skipf("the CMMN corpus is not in %s; set LOCKSTEP_CORPORA", folder)
	}
	loaded := 0
	ended := 0
	for _, file := range files {
		bundle, err := catalog.Read(filepath.Join(folder, file))
		if err != nil {
			t.Fatal(err)
		}
		for _, problem := range workflows.Validate(bundle) {
			if problem.Line == 0 || problem.Code == "" || !strings.ContainsAny(problem.Message, ".?") {
				t.Errorf("%s: %+v does not give its place and cause", file, problem)
			}
		}
		workflow, err := workflows.Load(bundle, "")
		if err != nil {
			t.Logf("refused: %v", err)
			continue
		}
		run, err := scenario.Auto(workflow, nil)
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		loaded++
		if run.Stuck == "" {
			ended++
		} else {
			t.Logf("no end: %s: %s", file, run.Stuck)
		}
		t.Run(file, func(t *testing.T) { checkReplay(t, workflow, run.Turns()) })
	}
	t.Logf("of %d files, %d load and %d run to an end", len(files), loaded, ended)
	if loaded*10 < len(files)*9 {
		t.Errorf("only %d of %d files load", loaded, len(files))
	}
}
