// Package workflows turns model files into workflows that can run.
//
// A [Bundle] is a model together with every file that it depends on. A session pins a bundle: it
// keeps a copy, so that later edits to the files do not affect it. [Compile] checks a bundle and
// returns a [Workflow] for each process or case in its model.
//
// To run a workflow on the engine alone, call [ReadBundle], [Load] and [Workflow.Start]. Then look
// at [State.Waits], and pass an [Event] for one of them to [State.Advance], until the run ends. The
// engine trusts its caller: it runs no check and calls no connector. For checks, edit scopes,
// connectors, agents and a signed record, use package session.
//
// This package must never use the network or a clock, and reads files only through the [fs.FS] that
// it is given, so it also builds for the browser. Package catalog finds the files on disk.
//
// # Files
//
//   - state.go, event.go and wait.go are the API for running a workflow.
//   - workflows.go compiles and validates a bundle, with linker.go for calls between workflows.
//   - bundle.go reads a bundle, with dependencies.go and locator.go for the files that a model refers to.
//   - links.go and sections.go look up techniques and resources.
//   - yaml.go and agents.go add the YAML form and agent specs, and starter.go makes new workflows.
//
// The engines are in packages bpmn and cmmn, and package engine defines their interface.
//
// Only the names that docs/reference/embedding.md lists are part of the promised API.
package workflows
