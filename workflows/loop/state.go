package loop

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/keymap"
)

const snapshotFormat = 1

// state is the wrapped workflow's state with the running loops. An event touches only the loops
// that it concerns.
type state struct {
	engine.State
	lastKey engine.Key
	// loops holds the running loops, by the key of their task's wait.
	loops keymap.Map[engine.Key, *loop]

	// waits and the fields below are derived from those above: see [state.reindex].
	waits        engine.Waits
	owners       keymap.Map[engine.Key, engine.Key] // from each of the loops' waits to its task
	awaitingItem keymap.Map[engine.Key, struct{}]   // the tasks whose loops wait for an item of the case
}

// loop is one execution of an agent:run task. States share its slices, so replace them and never
// write to them.
type loop struct {
	Task engine.Key `json:"task"`
	// Step is what the loop waits for, unless that is an Item of the case.
	Step  *engine.Wait `json:"step,omitempty"`
	Item  *startedItem `json:"item,omitempty"`
	Timer *engine.Wait `json:"timer,omitempty"`

	Turns []agent.Turn `json:"turns,omitempty"`
	// Done counts the last turn's calls that have a result.
	Done int `json:"done,omitempty"`
	// Approved is true if a person has approved the next call.
	Approved bool  `json:"approved,omitempty"`
	Used     usage `json:"used"`
	// ReplyLimitDoubled is true once a reply has been cut off. Later replies may be twice as long.
	ReplyLimitDoubled bool `json:"roomy,omitempty"`

	task *engine.Wait
	spec *agent.Spec // nil if the task names none that is known
}

// waits returns the loop's open waits.
func (l *loop) waits() []*engine.Wait {
	return slices.DeleteFunc([]*engine.Wait{l.Step, l.Timer}, func(wait *engine.Wait) bool { return wait == nil })
}

// reindex rebuilds the derived fields: it takes the workflow's waits, and replaces each task's wait
// with those of its loop.
func (s *state) reindex() {
	*s = state{State: s.State, lastKey: s.lastKey, loops: s.loops, waits: s.State.Waits()}
	for task, l := range s.loops.All() {
		s.waits = s.waits.Without(l.task)
		for _, wait := range l.waits() {
			s.addWait(l, wait)
		}
		if l.Item != nil {
			s.awaitingItem = s.awaitingItem.Set(task, struct{}{})
		}
	}
}

func (s *state) addWait(l *loop, wait *engine.Wait) {
	s.waits = s.waits.With(wait)
	s.owners = s.owners.Set(wait.Key, l.Task)
}

func (s *state) removeWait(wait *engine.Wait) {
	s.waits = s.waits.Without(wait)
	s.owners = s.owners.Delete(wait.Key)
}

func (s *state) Waits() engine.Waits { return s.waits }

// WhyUnavailable implements [engine.Explainer].
func (s *state) WhyUnavailable(id string) string {
	if explainer, ok := s.State.(engine.Explainer); ok {
		return explainer.WhyUnavailable(id)
	}
	return ""
}

// Conversation implements [agent.CaseState].
func (s *state) Conversation(key engine.Key) *agent.Conversation {
	task, _ := s.owners.Get(key)
	l, found := s.loops.Get(task)
	if !found || l.Step == nil || l.Step.Key != key || !l.awaitsModel() {
		return nil
	}
	return &agent.Conversation{Spec: l.spec, Input: l.input(), Turns: slices.Clip(l.Turns), Number: l.Used.Turns + 1,
		MaxTokens: l.maxReplyTokens(), Grants: l.grants(s.State)}
}

type snapshot struct {
	Format   int             `json:"agents"`
	Workflow json.RawMessage `json:"workflow"`
	LastKey  engine.Key      `json:"lastKey"`
	Loops    []*loop         `json:"loops,omitempty"`
}

// MarshalJSON returns a snapshot of the workflow and its loops, which [Machine.Restore] reads.
func (s *state) MarshalJSON() ([]byte, error) {
	inner, err := s.State.MarshalJSON()
	if err != nil {
		return nil, err
	}
	saved := snapshot{Format: snapshotFormat, Workflow: inner, LastKey: s.lastKey}
	for _, l := range s.loops.All() {
		saved.Loops = append(saved.Loops, l)
	}
	return json.Marshal(saved)
}

// Restore reads a snapshot.
func (m *Machine) Restore(data []byte) (engine.State, error) {
	var saved snapshot
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, err
	}
	if saved.Format != snapshotFormat {
		return nil, fmt.Errorf("the agents' snapshot has format %d, and this build reads %d", saved.Format, snapshotFormat)
	}
	inner, err := m.Workflow.Restore(saved.Workflow)
	if err != nil {
		return nil, err
	}
	s := &state{State: inner, lastKey: saved.LastKey}
	for _, l := range saved.Loops {
		if l != nil {
			l.task = inner.Waits().Get(l.Task)
		}
		if l == nil || l.task == nil || l.task.Call == nil || m.Specs[specID(l.task)] == nil {
			return nil, fmt.Errorf("the snapshot has an agent at work that this workflow does not run")
		}
		l.spec = m.Specs[specID(l.task)]
		if l.Step != nil && l.Step.Kind == engine.WaitCheckpoint {
			l.Step.Activity = l.approvalCheckpoint()
		}
		s.loops = s.loops.Set(l.Task, l)
	}
	s.reindex()
	return s, nil
}
