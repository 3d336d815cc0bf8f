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

// savedState is a case as a snapshot holds it. The indexes are rebuilt on restore.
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
	Undo          []savedUndo         `json:"undo,omitempty"`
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

type savedUndo struct {
	Activity string        `json:"activity"`
	Data     engine.Stored `json:"data,omitzero"`
	Inner    []savedUndo   `json:"inner,omitempty"`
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

// address names a node. For one of the process's own it is the id. Otherwise it is the place
// of the node's process among those reached, a line break, "each" for a loop's turn, another, and the id.
func (p *Process) address(n *node) string {
	switch {
	case n == nil:
		return ""
	case n.repeated():
		return strconv.Itoa(slices.Index(p.reach, n.process)) + "\neach\n" + n.id
	case n.process != p:
		return strconv.Itoa(slices.Index(p.reach, n.process)) + "\n\n" + n.id
	}
	return n.id
}

func stored(vars *variables) engine.Stored {
	if vars == nil {
		return engine.Stored{}
	}
	return engine.Stored{Value: attrsOf(vars).Value()}
}

func (s *state) MarshalJSON() ([]byte, error) {
	saved := savedState{Version: snapshotVersion, Status: s.status, LastKey: s.lastKey, Given: stored(s.given), Waits: slices.Collect(s.waits.Of())}
	for _, t := range s.tokens.All() {
		entry := s.process.saveToken(t)
		err := error(nil)
		entry.Callee, err = t.callee.Save()
		if err != nil {
			return nil, err
		}
		saved.Tokens = append(saved.Tokens, entry)
	}
	for at, message := range entries(s.mail.places) {
		saved.Mail = append(saved.Mail, savedMessage{at.queue, at.key, message})
	}
	return json.Marshal(saved)
}

func (p *Process) saveToken(t *token) savedToken {
	saved := savedToken{Key: t.key, Parent: t.parent, Element: p.address(t.node), Phase: t.phase, Cause: p.address(t.cause),
		Payload: engine.Stored{Value: t.payload}, Closed: t.closed,
		Variables: stored(t.variables), View: stored(t.view), Undo: p.saveUndo(t.undo), Turn: t.turn}
	if t.via != nil {
		saved.Via = t.via.id
	}
	for _, h := range t.waits {
		saved.Waits = append(saved.Waits, h.key)
		if h.trigger != nil {
			event := h.trigger.event
			saved.Subscriptions = append(saved.Subscriptions,
				savedSubscription{h.key, p.address(event), slices.Index(event.triggers, h.trigger), h.repeat, h.holding})
		}
	}
	if loop := t.loop; loop != nil {
		saved.Loop = &savedLoop{loop.total, loop.started, loop.completed, engine.Stored{Value: loop.items}, map[int]engine.Stored{}}
		for turn, result := range loop.results.All() {
			saved.Loop.Results[int(turn)] = engine.Stored{Value: result}
		}
	}
	return saved
}

func (p *Process) saveUndo(list *undo) []savedUndo {
	var saved []savedUndo
	for _, entry := range list.list() {
		saved = append(saved, savedUndo{p.address(entry.activity), stored(entry.data), p.saveUndo(entry.inner)})
	}
	return saved
}

// restorer rebuilds a case. It keeps the first thing that does not fit the process.
type restorer struct {
	state
	fault error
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
		r.given = variablesOf(saved.Given)
	}
	if len(saved.Tokens) == 0 || saved.Tokens[0].Key != rootKey || slices.Contains(saved.Waits, nil) {
		return nil, errors.New("the saved case is incomplete")
	}
	for _, wait := range saved.Waits {
		r.waits = r.waits.With(wait)
	}
	for _, entry := range saved.Tokens {
		r.token(entry)
	}
	for _, wait := range saved.Waits {
		owner, ok := r.tokens.Get(wait.Owner)
		if r.need(ok && slices.ContainsFunc(owner.waits, func(h held) bool { return h.key == wait.Key }), wait.ElementID) &&
			(wait.Kind == engine.WaitActivity || wait.Kind == engine.WaitCheckpoint) {
			wait.Activity = cmp.Or(owner.callee.Activity(wait.Key), owner.node.activity)
			r.need(wait.Activity != nil, wait.ElementID)
		}
	}
	for _, message := range saved.Mail {
		r.mail.add(message.Topic, message.Order, message.envelope)
	}
	if r.fault != nil {
		return nil, r.fault
	}
	return &r.state, nil
}

func (r *restorer) need(holds bool, at string) bool {
	if !holds && r.fault == nil {
		r.fault = fmt.Errorf("the saved case does not fit %s at %q", r.process.root.id, at)
	}
	return holds
}

func (r *restorer) node(address string) *node {
	n := r.process.nodes[address]
	if parts := strings.SplitN(address, "\n", 3); n == nil && len(parts) == 3 {
		if i, err := strconv.Atoi(parts[0]); err == nil && i >= 0 && i < len(r.process.reach) {
			n = r.process.reach[i].nodes[parts[2]]
			if n != nil && parts[1] != "" {
				n = n.each
			}
		}
	}
	if !r.need(n != nil, address) {
		return r.process.root
	}
	return n
}

// token relies on keys counting up: a scope is restored before the tokens in it.
func (r *restorer) token(saved savedToken) {
	t := &token{key: saved.Key, parent: saved.Parent, node: r.node(saved.Element), phase: saved.Phase, payload: saved.Payload.Value,
		closed: saved.Closed, variables: variablesOf(saved.Variables), view: variablesOf(saved.View), undo: r.undo(saved.Undo), turn: saved.Turn}
	t.via = t.node.process.flows[saved.Via]
	if saved.Cause != "" {
		t.cause = r.node(saved.Cause)
	}
	r.callee(t, saved)
	if loop := saved.Loop; loop != nil {
		t.loop = &progress{total: loop.Total, started: loop.Started, completed: loop.Completed, items: loop.Items.Value}
		for turn := 1; turn <= min(loop.Total, loop.Started, maxSequential); turn++ {
			if result, ok := loop.Results[turn]; ok {
				t.loop.results = t.loop.results.Set(engine.Key(turn), result.Value)
			}
		}
	}
	for _, key := range saved.Waits {
		r.need(r.waits.Get(key) != nil, saved.Element)
		t.waits = append(t.waits, held{key: key})
	}
	for _, s := range saved.Subscriptions {
		if event := r.node(s.Event); r.need(slices.Contains(saved.Waits, s.Key) && s.Trigger >= 0 && s.Trigger < len(event.triggers), s.Event) {
			*t.holding(s.Key) = held{s.Key, event.triggers[s.Trigger], s.Repeat, s.Holding}
			r.listen(*t.holding(s.Key))
		}
	}
	if scope, ok := r.tokens.Get(t.parent); t.key != rootKey && r.need(ok, saved.Element) {
		scope.children = scope.children.Set(t.key, struct{}{})
		if t.phase == joining && r.need(t.via != nil, saved.Element) {
			scope.parked.add(t.via.id, t.key, struct{}{})
		}
	}
	r.tokens = r.tokens.Set(t.key, t)
}

func (r *restorer) undo(saved []savedUndo) *undo {
	all := make([]undo, len(saved))
	for i, entry := range saved {
		all[i] = undo{activity: r.node(entry.Activity), data: variablesOf(entry.Data), inner: r.undo(entry.Inner)}
	}
	return before(all, nil)
}

func variablesOf(context engine.Stored) *variables {
	if context.Value.Kind() != feel.KindContext {
		return nil
	}
	vars := newVariables()
	for _, entry := range context.Value.Entries() {
		vars = vars.with(entry.Name, entry.Value)
	}
	return vars
}
