package gitrules

import "strings"

// matchPath matches a pattern's segments against a slash-separated path.
// General glob libraries will not do: git has POSIX classes, no braces, and
// matches bytes where they match runes.
func matchPath(segments []string, path string) bool {
	names := strings.Split(path, "/")
	segmentAt := 0
	nameAt := 0
	lastStar := -1 // the position of the last star, to backtrack to
	retryAt := 0   // where the text after that star is being tried
	for nameAt < len(names) {
		switch {
		case segmentAt < len(segments) && isDoubleStar(segments[segmentAt]):
			if segmentAt == len(segments)-1 {
				return true
			}
			lastStar = segmentAt
			retryAt = nameAt
			segmentAt++
		case segmentAt < len(segments) && matchName(segments[segmentAt], names[nameAt]):
			segmentAt++
			nameAt++
		case lastStar >= 0:
			retryAt++
			segmentAt = lastStar + 1
			nameAt = retryAt
		default:
			return false
		}
	}
	return segmentAt == len(segments)
}

// splitSegments cuts a pattern at each slash that is not inside a [set].
func splitSegments(pattern string) []string {
	var segments []string
	start := 0
	for i := 0; i < len(pattern); i++ {
		switch {
		case pattern[i] == '/':
			segments = append(segments, pattern[start:i])
			start = i + 1
		case strings.HasPrefix(pattern[i:], `\/`):
			segments = append(segments, pattern[start:i])
			start = i + 2
			i++
		case pattern[i] == '\\':
			i++
		case pattern[i] == '[':
			width, _ := matchSet(pattern[i:], 0)
			i += max(0, width-1)
		}
	}
	return append(segments, pattern[start:])
}

func isDoubleStar(segment string) bool {
	return len(segment) >= 2 && strings.Trim(segment, "*") == ""
}

// matchName reports whether one segment of a pattern matches a name. It backtracks only to the last
// star, which bounds the cost by the product of the two lengths.
func matchName(pattern, name string) bool {
	patternAt := 0
	nameAt := 0
	lastStar := -1 // the position of the last star, to backtrack to
	retryAt := 0   // where the text after that star is being tried
	for nameAt < len(name) {
		if patternAt < len(pattern) {
			if pattern[patternAt] == '*' {
				lastStar = patternAt
				retryAt = nameAt
				patternAt++
				continue
			}
			if width := matchByte(pattern[patternAt:], name[nameAt]); width > 0 {
				patternAt += width
				nameAt++
				continue
			}
		}
		if lastStar < 0 {
			return false
		}
		retryAt++
		patternAt = lastStar + 1
		nameAt = retryAt
	}
	return strings.TrimLeft(pattern[patternAt:], "*") == ""
}

// matchByte returns the width of the pattern's first item if it matches c, else 0.
func matchByte(pattern string, c byte) int {
	switch pattern[0] {
	case '?':
		return 1
	case '[':
		if width, ok := matchSet(pattern, c); ok {
			return width
		}
	case '\\':
		if len(pattern) > 1 && pattern[1] == c {
			return 2
		}
	case c:
		return 1
	}
	return 0
}

// matchSet returns the width of a [set], or 0 if it is not closed, and whether c is in it.
func matchSet(pattern string, c byte) (int, bool) {
	i := 1
	negated := i < len(pattern) && (pattern[i] == '!' || pattern[i] == '^')
	if negated {
		i++
	}
	first := i
	found := false
	rangeStart := -1
	for ; i < len(pattern); i++ {
		if pattern[i] == ']' && i > first {
			return i + 1, found != negated
		}
		if name, ok := className(pattern[i:]); ok {
			found = found || inClass(name, c)
			i += len(name) + len("[::]") - 1
			rangeStart = -1
			continue
		}
		isRange := pattern[i] == '-' && rangeStart >= 0 && i+1 < len(pattern) && pattern[i+1] != ']'
		if isRange {
			i++
		}
		if pattern[i] == '\\' {
			i++
			if i == len(pattern) {
				return 0, false
			}
		}
		if isRange {
			found = found || rangeStart <= int(c) && c <= pattern[i]
			rangeStart = -1
		} else {
			found = found || pattern[i] == c
			rangeStart = int(pattern[i])
		}
	}
	return 0, false
}

// className returns the name of the POSIX class, such as [:alpha:], with which s starts.
func className(s string) (string, bool) {
	rest, ok := strings.CutPrefix(s, "[:")
	if !ok {
		return "", false
	}
	body, _, closed := strings.Cut(rest, "]")
	name, ok := strings.CutSuffix(body, ":")
	return name, ok && closed
}

func inClass(name string, c byte) bool {
	lower := 'a' <= c && c <= 'z'
	upper := 'A' <= c && c <= 'Z'
	digit := '0' <= c && c <= '9'
	visible := '!' <= c && c <= '~'
	switch name {
	case "alnum":
		return lower || upper || digit
	case "alpha":
		return lower || upper
	case "blank":
		return c == ' ' || c == '\t'
	case "cntrl":
		return c < ' ' || c == 0x7f
	case "digit":
		return digit
	case "graph":
		return visible
	case "lower":
		return lower
	case "print":
		return visible || c == ' '
	case "punct":
		return visible && !lower && !upper && !digit
	case "space":
		return c == ' ' || c == '\t' || c == '\n' || c == '\r'
	case "upper":
		return upper
	case "xdigit":
		return digit || 'a' <= c|0x20 && c|0x20 <= 'f'
	}
	return false
}
