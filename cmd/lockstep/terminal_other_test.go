//go:build !unix

package main

// acceptEdits needs a pseudo-terminal, which the tests have only on Unix.
func (w *testWorkspace) acceptEdits(string) string {
	w.t.Skip("`lockstep accept` needs a terminal")
	return ""
}
