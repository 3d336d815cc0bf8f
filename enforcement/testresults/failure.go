package testresults

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// rewrite replaces each match of a pattern.
type rewrite struct {
	pattern     func() *regexp.Regexp
	replacement string
}

func applyRewrites(text string, rewrites []rewrite) string {
	for _, r := range rewrites {
		text = r.pattern().ReplaceAllString(text, r.replacement)
	}
	return text
}

const sourceExtensions = `go|s|pyi?|[cm]?[jt]sx?|vue|svelte|rs|java|kts?|groovy|scala|rb|php|cs|cc?|cpp|hp{0,2}|swift|exs?|sh|t`

// sourcePositions removes line and column numbers that follow a file's name.
var sourcePositions = []rewrite{
	{lazyregexp.New(`(\.(?:` + sourceExtensions + `)|node:[\w/]+|<anonymous>)(?:\?[\w=&.-]+)?(?:(?::\d+)+|:\[\d+,\d+\]|\(\d+,\d+\))`), "$1"},
	{lazyregexp.New(`(", |\(|\b(?:at|on|from) )line \d+`), "${1}line"},
}

// volatileParts removes what differs between two runs of the same failure.
var volatileParts = []rewrite{
	// Stack frames and quoted source depend on how the test was called and on the lines around it.
	{lazyregexp.New(`(?m)^\s+at .*(?::\d+\)?|<anonymous>\)?|\(Native Method\)|\(Unknown Source\)|\(index \d+\))(?: \{)?$`), ""},
	{lazyregexp.New(`(?m)^\s*(?:>?\s*\d+\s*\|.*|\|[ ^~-]*|\.\.\. \d+ more)$`), ""},
	{lazyregexp.New(`(?ms)^goroutine \d+ [^\n]*\[.*`), ""},
	{lazyregexp.New(`(?i)\b(goroutine|pid|process|thread)[ =:-]+\d+`), "$1"},
	{lazyregexp.New(`(thread '[^']*') \(\d+\)`), "$1"},
	{lazyregexp.New(`(?:(?:/private)?/var/folders/[^/\s]+/[^/\s]+/T|(?:/private|/var)?/tmp|[A-Za-z]:\\[^\s"']*?\\Temp)(?:[/\\]+[^/\\\s"':]+)+?([/\\]+[A-Za-z_-]+\.[A-Za-z]{1,5})?([\s"':]|$)`), "TEMP$1$2"},
	// A short hexadecimal number is more likely a value than an address.
	{lazyregexp.New(`\b0x(?:c0[0-9a-f]{8}|[0-9a-fA-F]{11,15}|0000[0-9a-fA-F]{12})\b|(?:\+|\bat |pc=|addr=|sp=|fp=)0x[0-9a-fA-F]+`), "ADDRESS"},
	{lazyregexp.New(`([A-Z]\w+)@[0-9a-f]{6,8}\b`), "$1@ADDRESS"},
	{lazyregexp.New(`\bid='\d{8,}'`), "id=ADDRESS"},
	{lazyregexp.New(`(localhost|\b\d{1,3}(?:\.\d{1,3}){3}|\[::1?\]|::1)(?::|', )\d{4,5}\b|(?i:\bport[ =:]+)\d{4,5}\b`), "$1:PORT"},
	// A duration or a time is incidental only where the words around it say so: "got 2s, want 3s" is the failure itself.
	{lazyregexp.New(`(?i)(\b(?:after|in|took|elapsed|waited|duration(?:_ms)?)[ :=]+|\()(?:\d+(?:\.\d+)? ?(?:ns|µs|us|ms|seconds?|secs?|s|m|h))+\b`), "${1}DURATION"},
	{lazyregexp.New(`(?m)(^\s*\[?|\.go: |\btime="?|"(?:time|ts|timestamp)":")(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?`), "${1}TIME"},
}

// Fingerprint returns a digest that is equal for two messages about the same failure, whatever the
// run's line numbers, addresses, timings, temporary paths and ports were. It differs if the values or
// the error differ.
func Fingerprint(message string) string {
	message = applyRewrites(StripControlCodes(message), volatileParts)
	message = applyRewrites(message, sourcePositions)
	var lines []string
	for line := range strings.Lines(message) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:8])
}

var missingName = lazyregexp.New(strings.Join([]string{
	// Python
	`\b(?:ImportError|ModuleNotFoundError|NameError): `,
	`\bAttributeError: .*(?:has no attribute|does not have the attribute)`,
	`unexpected keyword argument|takes (?:no arguments|(?:from \d+ to )?\d+ positional argument)|missing \d+ required (?:positional|keyword-only) argument`,
	`fixture '[^']+' not found`,
	// JavaScript and TypeScript
	`\b(?:TypeError|ReferenceError)\b.* is not (?:a function|a constructor|defined)\b|^\S+ is not (?:a function|a constructor|defined)$`,
	`does not provide an export|Named export '[^']+' not found|Cannot find (?:module|package|name)|ERR_MODULE_NOT_FOUND`,
	`Failed to (?:resolve import|load url)|has no exported member|does not exist on type|Expected \d+(?:-\d+)? arguments?, but got`,
	// Go
	`^\S+: undefined: |undefined \(type .* has no (?:field or )?method|unknown field \w+ in struct literal|(?:too many|not enough) arguments in call`,
	`assignment mismatch: .* returns? \d+ value|no required module provides package|is not in std|no non-test Go files`,
	// Rust
	`error\[E0(?:061|405|412|422|425|432|433|531|560|583|599|609)\]`,
	// Java and Kotlin
	`cannot find symbol|package \S+ does not exist|cannot be applied to given types|Unresolved reference`,
	`\b(?:NoSuchMethod|NoSuchField|NoClassDefFound|ClassNotFound)(?:Error|Exception)\b`,
}, "|"))

var (
	// assertion matches a line that reports a comparison that failed, whatever words it quotes.
	assertion = lazyregexp.New(`^(?:E\s+)?(?:[\w.]*Assertion\w*Error\b|assert |Failed: |(?:Error: )?expect\()`)
	// missingValue matches a use of None, which is a bug and not a missing name.
	missingValue = lazyregexp.New(`'NoneType' object has no attribute`)
	// quotedSource matches a line that may be an excerpt of the test.
	quotedSource = lazyregexp.New(`^(?:>|\d+\s*\||with |except |raise )`)
)

// IsMissingName reports whether a failure only says that a name, module, attribute or signature is
// missing. Such a failure shows that code is new, and nothing about what it does.
func IsMissingName(message string) bool {
	missing := false
	for line := range strings.Lines(StripControlCodes(message)) {
		line = strings.TrimSpace(line)
		if assertion().MatchString(line) || missingValue().MatchString(line) {
			return false
		}
		if !quotedSource().MatchString(line) && missingName().MatchString(line) {
			missing = true
		}
	}
	return missing
}
