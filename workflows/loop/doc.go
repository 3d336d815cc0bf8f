// Package loop runs the connector agent:run, in which a language model works in a loop with tools.
// It serves BPMN and CMMN alike.
//
// # The model
//
// A [Machine] wraps the machine of a workflow. When the workflow waits for an agent:run connector,
// the wrapper hides that wait from the host and starts a loop. The loop has waits of its own, one
// at a time, next to the timer of its deadline:
//
//  1. It waits for a model call. The reply ends the turn.
//  2. It handles the reply's tool calls in order. It refuses a call, or waits for a person's
//     approval, for a connector, or for an item of the case that the model has started.
//  3. When every call has a result, it goes back to 1.
//
// The loop ends with a final answer, an error or a limit. It then ends the hidden wait, so the
// workflow sees one connector that returned or failed.
//
// # Files
//
// Start with machine.go, which routes each event to a loop or to the workflow. turns.go handles
// model calls, tools.go tool calls, grants.go the items of the case, and limits.go the budgets.
// state.go holds the state and its snapshot. Package agent has the types that a host uses.
//
// Like every machine, it must never do I/O, read a clock, or modify a state that it has returned.
//
// This package is not part of the promised API.
package loop
