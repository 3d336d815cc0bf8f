package suggest

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Paths is [List] for file names. It quotes a name that could break the line or steer a terminal.
func Paths(paths []string) string {
	shown := make([]string, min(len(paths), maxListed+1))
	for i := range shown {
		shown[i] = paths[i]
		if !utf8.ValidString(paths[i]) || strings.ContainsFunc(paths[i], unicode.IsControl) {
			shown[i] = strconv.Quote(paths[i])
		}
	}
	return List(shown)
}
