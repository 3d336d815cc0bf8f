// Package bpmn reads BPMN 2.0 models and runs them. [Read] compiles a file into immutable graphs of
// nodes and flows, one [Process] for each process in it. A Process is an [engine.Machine].
//
// # The model
//
// A case (one run of a process) is a tree of tokens. A token marks one execution of one element. The
// root token stands for the process. It, and the token of each open subprocess, loop and call
// activity, is a scope: a token that holds variables and child tokens.
//
// [Process.Advance] makes a run, which is a private copy of the state that lasts for one event. The
// event ends a wait, and that puts tokens on the run's agenda. The run moves the tokens on the
// agenda, first in first out, until every token waits again or the case has ended.
//
// Every token goes through the same phases (lifecycle.go):
//
//	entering   evaluate the input mappings, and subscribe to the boundary events
//	starting   run the element's behaviour, which may wait or start child tokens
//	leaving    evaluate the output mappings, and send the element's messages
//	routing    pick the outgoing flows, start a new token on each, and remove this one
//
// What differs between types of element is their behaviour: one small type each, such as agentTask
// or parallelGateway. To support another type, write a behaviour and select it in read_nodes.go.
//
// When a token cannot continue, for example because a condition is not a boolean, it raises an
// incident and waits. Resolving the incident repeats the phase in which the token stopped. A phase
// must therefore evaluate its expressions before it changes anything.
//
// # Files
//
// Start with model.go (the graph), state.go (the tokens), run.go and lifecycle.go.
//
//   - Behaviours: tasks.go, connectors.go, gateways.go, events.go, subprocess.go, loops.go, and
//     cases.go for calls to CMMN cases.
//   - Shared by the behaviours: tokens.go, token_copies.go, flows.go, choices.go, variables.go,
//     subscriptions.go, messages.go, errors.go, compensation.go, incidents.go and change.go.
//   - Saving and restoring a case: snapshot.go.
//   - Reading XML: link.go, read*.go, and transitions.go for what the agent is told comes next.
//   - Static analysis, such as the search for deadlocks: inspect.go and explore*.go.
//
// A drawing, in these files, is a model that does not use Lockstep's extensions. The reader accepts
// more in a drawing: what would be an error is often a warning there, with a stated fallback.
//
// The package must never do I/O, read a clock, depend on the order of a Go map, or modify a state
// that it has returned, because replaying a record must derive the same rows.
//
// This package is not part of the promised API.
package bpmn
