// Package parentprocess identifies the program that started this one. An MCP server and a hook of the same client get the
// same answer, which is how they find each other. The package never signals or starts a process.
package parentprocess

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// process is what the operating system says about a running process.
type process struct {
	name   string
	parent int
	// started tells the process from a later one with the same id. Its unit depends on the system.
	started int64
}

// wrappers are programs that a client starts a command through.
var wrappers = []string{"sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "busybox", "env", "timeout", "cmd", "powershell", "pwsh"}

// maxWrappers limits how many wrappers are skipped.
const maxWrappers = 4

// ID identifies the nearest ancestor of this process that is not a shell. It is "" if that cannot be determined.
func ID() string {
	pid := os.Getppid()
	for range maxWrappers + 1 {
		ancestor, found := lookUp(pid)
		if !found {
			break
		}
		if !slices.Contains(wrappers, strings.TrimSuffix(strings.ToLower(ancestor.name), ".exe")) {
			return fmt.Sprintf("%d-%d", pid, ancestor.started)
		}
		pid = ancestor.parent
	}
	return ""
}

// IsRunning reports whether the process that [ID] identified still exists.
func IsRunning(id string) bool {
	var pid int
	var started int64
	if _, err := fmt.Sscanf(id, "%d-%d", &pid, &started); err != nil {
		return false
	}
	running, found := lookUp(pid)
	return found && running.started == started
}
