package parentprocess

import (
	"os"
	"strconv"
	"strings"
)

// lookUp reads /proc/PID/stat, whose fields proc(5) lists.
func lookUp(pid int) (process, bool) {
	data, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	text := string(data)
	// The name is in parentheses, and may hold any character.
	nameStart := strings.IndexByte(text, '(')
	nameEnd := strings.LastIndexByte(text, ')')
	if err != nil || nameStart < 0 || nameEnd < nameStart {
		return process{}, false
	}
	const state, parent, startTime = 0, 1, 19
	fields := strings.Fields(text[nameEnd+1:])
	if len(fields) <= startTime || fields[state] == "Z" {
		return process{}, false
	}
	found := process{name: text[nameStart+1 : nameEnd]}
	found.parent, _ = strconv.Atoi(fields[parent])
	found.started, _ = strconv.ParseInt(fields[startTime], 10, 64)
	return found, true
}
