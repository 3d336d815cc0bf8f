package bpmn

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const snapshotVersion = 1

// savedState is the JSON form of a case. The indexes of a state are not saved, but rebuilt on
// restore.
type savedState struct {
	Version int            `json:"version"`
	Status  engine.Status  `json:"status"`
	LastKey engine.Key     `json:"lastKey"`
	Given   engine.Stored  `json:"given"`
	Tokens  []savedToken   `json:"tokens"`
	Waits   []*engine.Wait `json:"waits,omitempty"`
	Mail    []savedMessage `json:"mail,omitempty"`
}

type savedToken struct {
	Key           engine.Key          `json:"key"`
	Parent        engine.Key          `json:"parent,omitempty"`
	Element       string              `json:"element"` // see [Process.address]
	Via           string              `json:"via,omitempty"`
	Phase         phase               `json:"phase"`
	Waits         []engine.Key        `json:"waits,omitempty"`
	Subscriptions []savedSubscription `json:"subscriptions,omitempty"`
	Cause         string              `json:"cause,omitempty"`
	Payload       engine.Stored       `json:"payload,omitzero"`
	Closed        bool                `json:"closed,omitempty"`
	Variables     engine.Stored       `json:"variables,omitzero"`
	View          engine.Stored       `json:"view,omitzero"`
	Undo          []savedCompensation `json:"undo,omitempty"`
	Loop          *savedLoop          `json:"loop,omitempty"`
	Turn          int                 `json:"turn,omitempty"`
	Callee        json.RawMessage     `json:"callee,omitempty"`
}

type savedSubscription struct {
	Key     engine.Key `json:"key"`
	Event   string     `json:"event"`
	Trigger int        `json:"trigger,omitempty"`
	Repeat  string     `json:"repeat,omitempty"`
	Holding bool       `json:"holding,omitempty"`
}

type savedCompensation struct {
	Activity string              `json:"activity"`
	Data     engine.Stored       `json:"data,omitzero"`
	Inner    []savedCompensation `json:"inner,omitempty"`
}

type savedLoop struct {
	Total     int                   `json:"total"`
	Started   int                   `json:"started"`
	Completed int                   `json:"completed"`
	Items     engine.Stored         `json:"items,omitzero"`
	Results   map[int]engine.Stored `json:"results,omitempty"`
}

type savedMessage struct {
	Topic string     `json:"topic"`
	Order engine.Key `json:"key"`
	envelope
}

// address returns the string that identifies a node in a snapshot. For a node of p itself, that is
// its id. For a loop's body or a node of another process, it is three lines: the index of the
// node's process in p.reachable, "each" for a loop's body (or else nothing), and the id.
func (p *Process) address(n *node) string {
	switch {
	case n == nil:
		return ""
	case n.isLoopBody():
		return strconv.Itoa(slices.Index(p.reachable, n.process)) + "\neach\n" + n.id
	case n.process != p:
		return strconv.Itoa(slices.Index(p.reachable, n.process)) + "\n\n" + n.id
	}
	return n.id
}

// saveVariables returns variables as a context for a snapshot, or null for nil.
func saveVariables(vars *variables) engine.Stored {
	if vars == nil {
		return engine.Stored{}
	}
	return engine.Stored{Value: attrsOf(vars).Value()}
}

// MarshalJSON returns a snapshot of the case, which [Process.Restore] reads.
func (s *state) MarshalJSON() ([]byte, error) {
	saved := savedState{Version: snapshotVersion, Status: s.status, LastKey: s.lastKey, Given: saveVariables(s.builtins), Waits: slices.Collect(s.waits.Of())}
	for _, t := range s.tokens.All() {
		entry := s.process.saveToken(t)
		var err error
		entry.Callee, err = t.callee.Save()
		if err != nil {
			return nil, err
		}
		saved.Tokens = append(saved.Tokens, entry)
	}
	for at, message := range sortedEntries(s.buffered.entries) {
		saved.Mail = append(saved.Mail, savedMessage{Topic: at.queue, Order: at.key, envelope: message})
	}
	return json.Marshal(saved)
}

// saveToken returns the JSON form of a token, without the case that it has called.
func (p *Process) saveToken(t *token) savedToken {
	saved := savedToken{Key: t.key, Parent: t.parent, Element: p.address(t.node), Phase: t.phase, Cause: p.address(t.startEvent),
		Payload: engine.Stored{Value: t.payload}, Closed: t.closed,
		Variables: saveVariables(t.variables), View: saveVariables(t.overlay), Undo: p.saveCompensations(t.compensations), Turn: t.iteration}
	if t.via != nil {
		saved.Via = t.via.id
	}
	for _, h := range t.waits {
		saved.Waits = append(saved.Waits, h.key)
		if h.trigger != nil {
			event := h.trigger.event
			saved.Subscriptions = append(saved.Subscriptions, savedSubscription{
				Key:     h.key,
				Event:   p.address(event),
				Trigger: slices.Index(event.triggers, h.trigger),
				Repeat:  h.repeat,
				Holding: h.wasTrue,
			})
		}
	}
	if loop := t.loop; loop != nil {
		saved.Loop = &savedLoop{
			Total:     loop.total,
			Started:   loop.started,
			Completed: loop.completed,
			Items:     engine.Stored{Value: loop.items},
			Results:   map[int]engine.Stored{},
		}
		for turn, result := range loop.results.All() {
			saved.Loop.Results[int(turn)] = engine.Stored{Value: result}
		}
	}
	return saved
}

func (p *Process) saveCompensations(list *compensation) []savedCompensation {
	var saved []savedCompensation
	for _, entry := range list.toSlice() {
		saved = append(saved, savedCompensation{Activity: p.address(entry.activity), Data: saveVariables(entry.variables), Inner: p.saveCompensations(entry.inner)})
	}
	return saved
}

// restorer rebuilds a case from a snapshot. It keeps the first mismatch between the snapshot and
// the process as its error.
type restorer struct {
	state
	err error
}

// Restore reads a saved case of this process.
func (p *Process) Restore(data []byte) (engine.State, error) {
	var saved savedState
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, err
	}
	if saved.Version > snapshotVersion {
		return nil, fmt.Errorf("the saved case has version %d, and this build reads up to %d", saved.Version, snapshotVersion)
	}
	r := restorer{state: newState(p)}
	r.status = saved.Status
	r.lastKey = saved.LastKey
	if !saved.Given.IsZero() {
		r.builtins = restoreVariables(saved.Given)
	}
	if len(saved.Tokens) == 0 || saved.Tokens[0].Key != rootKey || slices.Contains(saved.Waits, nil) {
		return nil, errors.New("the saved case is incomplete")
	}
	for _, wait := range saved.Waits {
		r.waits = r.waits.With(wait)
	}
	for _, entry := range saved.Tokens {
		r.restoreToken(entry)
	}
	for _, wait := range saved.Waits {
		r.linkWait(wait)
	}
	for _, message := range saved.Mail {
		r.buffered.add(message.Topic, message.Order, message.envelope)
	}
	if r.err != nil {
		return nil, r.err
	}
	return &r.state, nil
}

// linkWait checks that a restored wait belongs to a token, and sets its Activity, which is not saved.
func (r *restorer) linkWait(wait *engine.Wait) {
	owner, ok := r.tokens.Get(wait.Owner)
	isHeld := ok && slices.ContainsFunc(owner.waits, func(h tokenWait) bool { return h.key == wait.Key })
	if !r.require(isHeld, wait.ElementID) {
		return
	}
	if wait.Kind == engine.WaitActivity || wait.Kind == engine.WaitCheckpoint {
		wait.Activity = cmp.Or(owner.callee.Activity(wait.Key), owner.node.activity)
		r.require(wait.Activity != nil, wait.ElementID)
	}
}

// require returns holds. If that is false, it records a mismatch at the given element, unless there
// is an error already.
func (r *restorer) require(holds bool, at string) bool {
	if !holds && r.err == nil {
		r.err = fmt.Errorf("the saved case does not fit %s at %q", r.process.root.id, at)
	}
	return holds
}

// findNode returns the node for a result of [Process.address]. For an unknown address it records a
// mismatch and returns the root, so that callers need no nil check.
func (r *restorer) findNode(address string) *node {
	n := r.process.nodes[address]
	if parts := strings.SplitN(address, "\n", 3); n == nil && len(parts) == 3 {
		if i, err := strconv.Atoi(parts[0]); err == nil && i >= 0 && i < len(r.process.reachable) {
			n = r.process.reachable[i].nodes[parts[2]]
			if n != nil && parts[1] != "" {
				n = n.loopBody
			}
		}
	}
	if !r.require(n != nil, address) {
		return r.process.root
	}
	return n
}

// restoreToken restores one token and adds it to its scope. Keys count up, so a scope is always
// restored before the tokens in it.
func (r *restorer) restoreToken(saved savedToken) {
	t := &token{key: saved.Key, parent: saved.Parent, node: r.findNode(saved.Element), phase: saved.Phase, payload: saved.Payload.Value,
		closed: saved.Closed, variables: restoreVariables(saved.Variables), overlay: restoreVariables(saved.View), compensations: r.restoreCompensations(saved.Undo), iteration: saved.Turn}
	t.via = t.node.process.flows[saved.Via]
	if saved.Cause != "" {
		t.startEvent = r.findNode(saved.Cause)
	}
	r.restoreCallee(t, saved)
	if loop := saved.Loop; loop != nil {
		t.loop = &loopProgress{total: loop.Total, started: loop.Started, completed: loop.Completed, items: loop.Items.Value}
		for turn := 1; turn <= min(loop.Total, loop.Started, maxSequential); turn++ {
			if result, ok := loop.Results[turn]; ok {
				t.loop.results = t.loop.results.Set(engine.Key(turn), result.Value)
			}
		}
	}
	for _, key := range saved.Waits {
		r.require(r.waits.Get(key) != nil, saved.Element)
		t.waits = append(t.waits, tokenWait{key: key})
	}
	for _, s := range saved.Subscriptions {
		event := r.findNode(s.Event)
		hasTrigger := s.Trigger >= 0 && s.Trigger < len(event.triggers)
		if r.require(hasTrigger && slices.Contains(saved.Waits, s.Key), s.Event) {
			*t.findWait(s.Key) = tokenWait{key: s.Key, trigger: event.triggers[s.Trigger], repeat: s.Repeat, wasTrue: s.Holding}
			r.addListener(*t.findWait(s.Key))
		}
	}
	if scope, ok := r.tokens.Get(t.parent); t.key != rootKey && r.require(ok, saved.Element) {
		scope.children = scope.children.Set(t.key, struct{}{})
		if t.phase == joining && r.require(t.via != nil, saved.Element) {
			scope.parked.add(t.via.id, t.key, struct{}{})
		}
	}
	r.tokens = r.tokens.Set(t.key, t)
}

func (r *restorer) restoreCompensations(saved []savedCompensation) *compensation {
	all := make([]compensation, len(saved))
	for i, entry := range saved {
		all[i] = compensation{activity: r.findNode(entry.Activity), variables: restoreVariables(entry.Data), inner: r.restoreCompensations(entry.Inner)}
	}
	return prependCompensations(all, nil)
}

// restoreVariables is the reverse of saveVariables.
func restoreVariables(context engine.Stored) *variables {
	if context.Value.Kind() != feel.KindContext {
		return nil
	}
	vars := newVariables()
	for _, entry := range context.Value.Entries() {
		vars = vars.with(entry.Name, entry.Value)
	}
	return vars
}
