//go:build !windows

package batchfile

import "os/exec"

// Adapt does nothing, because only Windows has batch files.
func Adapt(*exec.Cmd) {}
