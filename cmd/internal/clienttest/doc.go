// Package clienttest tests Lockstep inside the real coding clients: Claude Code, Codex, Gemini CLI, Copilot CLI and
// OpenCode. It holds only tests, which `make clients` runs on Linux and a plain `go test` skips.
//
// A test plays the model, and the person at the terminal. Everything between them is real: the client, its hooks, and
// the lockstep binary. The clients are the copies that .ci/clients installed. They must never run as root, with the
// caller's environment or home, or with any network but loopback: see isolation_linux_test.go.
//
// This package is not part of the promised API.
package clienttest
