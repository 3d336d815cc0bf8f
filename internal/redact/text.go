package redact

import (
	"iter"
	"strings"
)

// indexesOf yields each index at which part occurs in text, including overlapping occurrences.
func indexesOf(text, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at++ {
			next := strings.Index(text[at:], part)
			at += next
			if next < 0 || !yield(at) {
				return
			}
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isAlphanumeric(c byte) bool { return isDigit(c) || isLower(c) || isUpper(c) }

func isWordByte(c byte) bool { return isAlphanumeric(c) || c == '_' }

// runLength returns the length of the longest prefix of text that has only letters, digits and the other bytes.
func runLength(text, others string) int {
	length := 0
	for length < len(text) && (isAlphanumeric(text[length]) || strings.IndexByte(others, text[length]) >= 0) {
		length++
	}
	return length
}

// startsWord reports whether no letter or digit comes before an index, apart from one that ends an escape such as \n or %3D.
func startsWord(text string, at int) bool {
	return at == 0 || !isAlphanumeric(text[at-1]) || at >= 2 && text[at-2] == '\\' || at >= 3 && text[at-3] == '%'
}

// classes says which kinds of character a text has.
type classes struct{ digit, lower, upper bool }

func classesOf(text string) (c classes) {
	for i := range len(text) {
		c.digit = c.digit || isDigit(text[i])
		c.lower = c.lower || isLower(text[i])
		c.upper = c.upper || isUpper(text[i])
	}
	return c
}

// mixesLettersAndDigits tells most generated values from words and numbers.
func mixesLettersAndDigits(text string) bool {
	c := classesOf(text)
	return c.digit && (c.lower || c.upper)
}

// looksGenerated is [mixesLettersAndDigits], but also accepts a random text that happens to have no digit.
func looksGenerated(text string) bool {
	return mixesLettersAndDigits(text) || len(text) > 1 && classesOf(text[1:]) == classes{lower: true, upper: true}
}
