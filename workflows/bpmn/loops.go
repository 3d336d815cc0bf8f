package bpmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/keymap"
)

const (
	loopCounter = "loopCounter"
	// maxParallel is the most instances of a parallel multi-instance. It leaves each a few steps
	// within [engine.StepLimit].
	maxParallel = engine.StepLimit / 4
	// maxSequential is the most instances of a sequential multi-instance. It bounds the list of
	// results.
	maxSequential = 1_000_000
)

// loopProgress records how far a loop has got. Copies of a token share it, so it is replaced and
// never modified.
type loopProgress struct {
	total, started, completed int
	items                     feel.Value
	results                   keymap.Map[engine.Key, feel.Value] // by iteration
}

// startIteration starts a loop's next instance, and returns its token.
func (r *run) startIteration(t *token) *token {
	next := *t.loop
	next.started++
	t.loop = &next
	instance := r.spawn(t, t.node.loopBody, nil)
	instance.iteration = next.started
	instance.setLocal(loopCounter, feel.Int(int64(instance.iteration)))
	return instance
}

// scopeWithCounters adds a loop's counters to the variables that its completion condition sees.
type scopeWithCounters struct {
	feel.Scope
	loopProgress
}

func (c scopeWithCounters) Lookup(name string) (feel.Value, bool) {
	if count, ok := c.counter(name); ok {
		return feel.Int(int64(count)), true
	}
	return c.Scope.Lookup(name)
}

// counter returns the loop counter with that name, in the standard's or Camunda's spelling, and
// whether there is one.
func (p loopProgress) counter(name string) (int, bool) {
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

// standardLoop repeats an activity while a condition holds. In the condition, loopCounter is the
// number of iterations so far.
type standardLoop struct {
	condition  *engine.Guard
	prose      string // a condition that is not FEEL, so the agent decides
	testBefore bool
	maximum    int // -1 for no maximum
}

func (l standardLoop) enter(r *run, t *token) {
	t.loop = &loopProgress{}
	r.activate(t, nil)
	r.proceed(t)
}

// proceed decides whether to run another iteration.
func (l standardLoop) proceed(r *run, t *token) {
	iterations := t.loop.started
	t.setLocal(loopCounter, feel.Int(int64(iterations)))
	again := iterations != l.maximum
	switch {
	case !again || iterations == 0 && !l.testBefore:
	case l.condition != nil:
		var stop *incident
		again, stop = r.evaluateCondition(t, l.condition)
		if stop != nil {
			r.raise(t, stop)
			return
		}
	case l.prose != "":
		r.await(t, &engine.Wait{Kind: engine.WaitChoice, ElementID: t.node.id, Text: l.prose, Options: []engine.Option{
			{ID: t.node.id, Label: l.prose + ": " + t.node.label()}, {ID: t.node.id + ".done", Label: "Go on"}}}, tokenWait{})
		return
	}
	l.repeatOrComplete(r, t, again)
}

func (standardLoop) repeatOrComplete(r *run, t *token, again bool) {
	if again {
		r.startIteration(t)
	} else {
		r.completeLater(t)
	}
}

// resume applies the agent's choice of whether to repeat.
func (l standardLoop) resume(r *run, t *token, wait *engine.Wait) error {
	ids, err := r.pickedOptions(wait)
	if err != nil {
		return err
	}
	r.removeWait(t, wait)
	l.repeatOrComplete(r, t, ids[0] == t.node.id)
	return nil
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

// enter determines the number of instances, and starts those that are due.
func (m multiInstance) enter(r *run, t *token) {
	loop, stop := m.countInstances(r, t)
	if stop != nil {
		r.raise(t, stop)
		return
	}
	t.loop = loop
	if !m.sequential {
		r.reserve(loop.total)
	}
	r.activate(t, engine.Attrs{}.With("instances", feel.Int(int64(loop.total))))
	r.proceed(t)
}

// countInstances evaluates the collection or the cardinality, and returns the loop's initial
// progress.
func (m multiInstance) countInstances(r *run, t *token) (*loopProgress, *incident) {
	loop := &loopProgress{}
	total := int64(1)
	limit := int64(maxParallel)
	if m.collection != nil {
		result, err := m.collection.Expression.Eval(r.env(t))
		if result.Value.Kind() != feel.KindList {
			return nil, &incident{codeBadExpression, fmt.Sprintf("The collection %s of %s is not a list: %s.", m.collection.Text, t.node.id, explainResult(result, err))}
		}
		loop.items = result.Value
		total = int64(len(result.Value.Items()))
	} else if m.cardinality != nil {
		result, err := m.cardinality.Expression.Eval(r.env(t))
		var isInt bool
		total, isInt = result.Value.AsInt()
		if !isInt || total < 0 {
			return nil, &incident{codeBadExpression, fmt.Sprintf("The cardinality %s of %s is not a count: %s.", m.cardinality.Text, t.node.id, explainResult(result, err))}
		}
	}
	if m.sequential {
		limit = maxSequential
	}
	if total > limit {
		return nil, &incident{codeStepLimit, fmt.Sprintf("%s would have %d instances, and the most is %d. Work in batches.", t.node.id, total, limit)}
	}
	loop.total = int(total)
	return loop, nil
}

// collect stores the result of a completed instance, and evaluates the completion condition.
func (m multiInstance) collect(r *run, t, instance *token) *incident {
	next := *t.loop
	env := r.env(instance)
	next.completed++
	if m.result != nil {
		result, err := m.result.Eval(env)
		if err != nil {
			return expressionIncident(t.node, err)
		}
		next.results = next.results.Set(engine.Key(instance.iteration), result.Value)
	}
	if m.completion != nil {
		env.Variables = scopeWithCounters{env.Variables, next}
		done, stop := r.evaluateConditionIn(env, instance, m.completion)
		if stop != nil {
			return stop
		}
		t.closed = done
	}
	t.loop = &next
	return nil
}

// proceed starts the instances that are due. When all have completed, or the completion condition
// holds, it sets the list of results and completes the loop.
func (m multiInstance) proceed(r *run, t *token) {
	for !t.closed && t.loop.started < t.loop.total && (!m.sequential || t.children.Len() == 0) {
		instance := r.startIteration(t)
		if items := t.loop.items.Items(); m.item != "" && len(items) > 0 {
			instance.setLocal(m.item, items[instance.iteration-1])
		}
		if !m.sequential && len(instance.node.children) > 0 {
			instance.overlay = newVariables() // so that it reads its own outputs, and not a sibling's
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
		r.setVariable(t, m.results, feel.List(results...))
	}
	r.completeLater(t)
}
