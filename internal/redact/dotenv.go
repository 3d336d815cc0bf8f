package redact

import (
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// dotenvLine matches a name, and a value in double quotes, single quotes, backticks or none.
var dotenvLine = lazyregexp.New(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*(?:=|: )[ \t]*` +
	`(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|` + "`([^`]*)`" + `|(.*))`)

// DotenvVariables returns the variables in the text of a .env file, as NAME=value. It skips the lines that it cannot read.
// Libraries and shells disagree on where a value without quotes ends, so such a variable is returned once for each reading.
func DotenvVariables(text string) (variables []string) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for _, match := range dotenvLine().FindAllStringSubmatch(text, -1) {
		doubleQuoted := strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`).Replace(match[2])
		bare, _, _ := strings.Cut(strings.ReplaceAll(match[5], "\t", " "), " #")
		bare = strings.TrimSpace(bare)
		if strings.HasPrefix(bare, "#") && strings.Contains(bare, " ") { // The value is empty, and this is a comment.
			continue
		}
		variables = append(variables, match[1]+"="+doubleQuoted+match[3]+match[4]+bare)
		for _, end := range []string{"#", " "} {
			if beginning, _, isCut := strings.Cut(bare, end); isCut && looksGenerated(beginning) {
				variables = append(variables, match[1]+"="+beginning)
			}
		}
	}
	return variables
}
