// Package session runs sessions: it loads one, takes a call through the enforcement layers, advances the engine, and commits the rows.
//
// Start reading at call_path.go, which every call that can change a session takes. The files tool_*.go say what each of the
// agent's tools adds to that path, and command_*.go do so for a person's commands. [Open] wires up the packages below this one:
//
//   - store locks and loads sessions from a host, and query reads them for people;
//   - evidence looks at the workspace, jobs runs its checks in the background, and remoterunner does both on a developer's machine;
//   - view builds what the agent is shown, and discovery and publish find the workflows;
//   - worker runs connectors, model calls and timers;
//   - auth, backup, hookstate and telemetry keep tokens, make backups, answer a client's hooks, and make spans and metrics.
//
// The package knows nothing of MCP, HTTP or flags. It never holds a lock while a check runs or a person is asked,
// and never sends a reply before the rows that it depends on are on disk.
//
// A program that embeds Lockstep starts at [Open] and [Service.Run]. A call that is refused returns
// an error that holds an enforcement.Refusal. Only the names that docs/reference/embedding.md lists are promised.
package session
