package bpmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/keymap"
)

const (
	loopCounter = "loopCounter"
	// maxParallel leaves each instance a few steps within [engine.StepLimit].
	maxParallel = engine.StepLimit / 4
	// maxSequential bounds the list of results.
	maxSequential = 1_000_000
)

// progress is how far a loop has got. Tokens share it, so it is replaced and never changed.
type progress struct {
	total, started, completed int
	items                     feel.Value
	results                   keymap.Map[engine.Key, feel.Value] // by turn
}

// startTurn starts a loop's next instance.
func (r *run) startTurn(t *token) *token {
	next := *t.loop
	next.started++
	t.loop = &next
	instance := r.spawn(t, t.node.each, nil)
	instance.turn = next.started
	instance.setLocal(loopCounter, feel.Int(int64(instance.turn)))
	return instance
}

// counters adds a loop's counts to the variables that its condition sees.
type counters struct {
	feel.Scope
	progress
}

func (c counters) Lookup(name string) (feel.Value, bool) {
	if count, ok := c.count(name); ok {
		return feel.Int(int64(count)), true
	}
	return c.Scope.Lookup(name)
}

func (p progress) count(name string) (int, bool) {
	switch name {
	case "numberOfInstances", "nrOfInstances":
		return p.total, true
	case "numberOfCompletedInstances", "nrOfCompletedInstances":
		return p.completed, true
	case "numberOfActiveInstances", "nrOfActiveInstances":
		return p.started - p.completed, true
	case "numberOfTerminatedInstances":
		return 0, true
	}
	return 0, false
}

// standardLoop repeats an activity while a condition holds. In the condition, loopCounter is the turns so far.
type standardLoop struct {
	condition  *engine.Guard
	prose      string // a condition that cannot be run: the agent chooses
	testBefore bool
	maximum    int // or -1
}

func (l standardLoop) enter(r *run, t *token) {
	t.loop = &progress{}
	r.activate(t, nil)
	r.proceed(t)
}

func (l standardLoop) proceed(r *run, t *token) {
	turns := t.loop.started
	t.setLocal(loopCounter, feel.Int(int64(turns)))
	again := turns != l.maximum
	switch {
	case !again || turns == 0 && !l.testBefore:
	case l.condition != nil:
		var stop *incident
		again, stop = r.evaluate(t, l.condition)
		if stop != nil {
			r.raise(t, stop)
			return
		}
	case l.prose != "":
		r.await(t, &engine.Wait{Kind: engine.WaitChoice, ElementID: t.node.id, Text: l.prose, Options: []engine.Option{
			{ID: t.node.id, Label: l.prose + ": " + t.node.label()}, {ID: t.node.id + ".done", Label: "Go on"}}}, held{})
		return
	}
	l.turn(r, t, again)
}

func (standardLoop) turn(r *run, t *token, again bool) {
	if again {
		r.startTurn(t)
	} else {
		r.conclude(t)
	}
}

func (l standardLoop) resume(r *run, t *token, wait *engine.Wait) error {
	ids, err := r.picked(wait)
	if err == nil {
		r.answered(t, wait)
		l.turn(r, t, ids[0] == t.node.id)
	}
	return err
}

// multiInstance runs an activity once for each item of a list, or a number of times. With neither, it runs once.
type multiInstance struct {
	sequential  bool
	collection  *engine.Guard
	cardinality *engine.Guard
	item        string           // the variable that holds an instance's item
	result      *feel.Expression // what an instance adds to the list of results
	results     string           // the variable that gets that list
	completion  *engine.Guard
}

func (m multiInstance) enter(r *run, t *token) {
	loop, stop := m.measure(r, t)
	if stop != nil {
		r.raise(t, stop)
		return
	}
	t.loop = loop
	if !m.sequential {
		r.expect(loop.total)
	}
	r.activate(t, engine.Attrs{}.With("instances", feel.Int(int64(loop.total))))
	r.proceed(t)
}

func (m multiInstance) measure(r *run, t *token) (*progress, *incident) {
	loop := &progress{}
	total := int64(1)
	limit := int64(maxParallel)
	if m.collection != nil {
		result, err := m.collection.Expression.Eval(r.env(t))
		if result.Value.Kind() != feel.KindList {
			return nil, &incident{badExpression, fmt.Sprintf("The collection %s of %s is not a list: %s.", m.collection.Text, t.node.id, explain(result, err))}
		}
		loop.items, total = result.Value, int64(len(result.Value.Items()))
	} else if m.cardinality != nil {
		result, err := m.cardinality.Expression.Eval(r.env(t))
		var whole bool
		total, whole = result.Value.AsInt()
		if !whole || total < 0 {
			return nil, &incident{badExpression, fmt.Sprintf("The cardinality %s of %s is not a count: %s.", m.cardinality.Text, t.node.id, explain(result, err))}
		}
	}
	if m.sequential {
		limit = maxSequential
	}
	if total > limit {
		return nil, &incident{stepLimit, fmt.Sprintf("%s would have %d instances, and the most is %d. Work in batches.", t.node.id, total, limit)}
	}
	loop.total = int(total)
	return loop, nil
}

func (m multiInstance) collect(r *run, t, instance *token) *incident {
	next := *t.loop
	env := r.env(instance)
	next.completed++
	if m.result != nil {
		result, err := m.result.Eval(env)
		if err != nil {
			return unevaluable(t.node, err)
		}
		next.results = next.results.Set(engine.Key(instance.turn), result.Value)
	}
	if m.completion != nil {
		env.Variables = counters{env.Variables, next}
		done, stop := r.evaluateIn(env, instance, m.completion)
		if stop != nil {
			return stop
		}
		t.closed = done
	}
	t.loop = &next
	return nil
}

func (m multiInstance) proceed(r *run, t *token) {
	for !t.closed && t.loop.started < t.loop.total && (!m.sequential || t.children.Len() == 0) {
		instance := r.startTurn(t)
		if items := t.loop.items.Items(); m.item != "" && len(items) > 0 {
			instance.setLocal(m.item, items[instance.turn-1])
		}
		if !m.sequential && len(instance.node.children) > 0 {
			instance.view = newVariables() // so that it reads its own outputs, and not a sibling's
		}
	}
	if !t.closed && t.children.Len() > 0 {
		return
	}
	if m.results != "" {
		results := make([]feel.Value, t.loop.total)
		for turn, result := range t.loop.results.All() {
			results[turn-1] = result
		}
		r.set(t, m.results, feel.List(results...))
	}
	r.conclude(t)
}
