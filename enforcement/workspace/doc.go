// Package workspace gathers evidence from the folder that an agent works in.
//
//   - [Load] gives the workspace's config if a person has trusted it; [Inspect]
//     and [Trust] are how they do.
//   - [Begin] freezes git's rules for a session; [Trees.Hash] and [Trees.Changed]
//     then say what state the workspace is in and what was edited.
//   - [OutOfScope] says which of those edits an activity may not make.
//   - [Check.Run] runs one of the config's commands.
//
// It knows nothing of sessions or workflows, and decides no policy. It must
// never write to the workspace or its repository, or run a program that is not
// named by a trusted config or by git's configuration as it was at [Begin].
//
// Paths in the workspace are written from its top, with slashes.
//
// This package is not part of the promised API.
package workspace
