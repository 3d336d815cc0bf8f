// Package lazy puts off work that would otherwise be done at every start. Hooks start the program for each tool call.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a regular expression on first use.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
