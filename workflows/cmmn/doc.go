// Package cmmn reads CMMN 1.1 case models and runs them. [Read] compiles one case into an immutable
// tree of nodes, a [Case], which is an [engine.Machine].
//
// # The model
//
// A case model has no flows. It is a tree of plan items: stages, tasks, milestones and event
// listeners. Sentries say when an item may start (an entry criterion) and when it must stop (an exit
// criterion). A sentry has on-parts, which listen for a transition of another item, and an if-part,
// which is a condition on the variables.
//
// A running case is a tree of instances of those items. Each instance moves through one of the
// standard's life cycles (states.go), such as available, enabled, active, completed. What it does
// while it is active is its behaviour: one small type for each type of element, such as agentTask.
//
// [Case.Advance] makes a run, which is a private copy of the state that lasts for one event:
//
//  1. The event ends a wait or sets variables, which makes some instances transition.
//  2. Each transition advances a logical clock, and stores a mark with that time for every on-part
//     that listens for it. A sentry compares the marks with the time at which it last fired.
//  3. Each transition also puts reviews on the agenda. A review examines one thing that may have
//     changed, such as whether an item's entry criteria now hold or a stage can complete.
//  4. The run works through the agenda, where reviews cause more transitions, until it is empty.
//  5. The run updates the offers: the choices through which the agent starts an enabled item, plans
//     a discretionary one, or completes a stage by hand.
//
// A review reads only the state, so it is safe to repeat one, or to drop it and queue it again later.
//
// The cost of an event depends only on the items that it affects. On-parts are indexed by their
// source, a false condition watches the variables that it reads, and a stage keeps counts of its
// children.
//
// # Files
//
// Start with model.go (the tree), state.go (the instances), run.go and lifecycle.go.
//
//   - Behaviours: tasks.go, calls.go, connectors.go, listeners.go and stages.go.
//   - Shared by the behaviours: agenda.go, sentries.go, offers.go, variables.go, faults.go,
//     change.go and ending.go. explain.go says why an item cannot be chosen.
//   - Saving and restoring a case: snapshot.go.
//   - Reading XML: read*.go, vendors.go for other engines' extensions, and describe.go.
//   - Static analysis: deadsentries.go.
//
// The package must never do I/O, read a clock, depend on the order of a Go map, or modify a state
// that it has returned, because replaying a record must derive the same rows.
//
// This package is not part of the promised API.
package cmmn
