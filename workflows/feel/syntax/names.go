package syntax

import (
	"strings"
	"unicode/utf8"
)

// isNameStart reports whether a name can start with r. The ranges come from the grammar of DMN,
// which takes them from XML.
func isNameStart(r rune) bool {
	if r < utf8.RuneSelf {
		return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r == '_' || r == '?'
	}
	return !isSpace(r) && (r >= 0xC0 && r <= 0x2FF && r != 0xD7 && r != 0xF7 || r >= 0x370 && r <= 0x1FFF && r != 0x37E ||
		r == 0x200C || r == 0x200D || r >= 0x2070 && r <= 0x218F || r >= 0x2C00 && r <= 0x2FEF ||
		r >= 0x3001 && r <= 0xD7FF || r >= 0xF900 && r <= 0xFDCF || r >= 0xFDF0 && r <= 0xFFFD || r >= 0x10000 && r <= 0xEFFFF)
}

func isNamePart(r rune) bool {
	return isNameStart(r) || r >= '0' && r <= '9' || r == 0xB7 || r >= 0x300 && r <= 0x36F || r == 0x203F || r == 0x2040
}

func startsName(s string) bool {
	r, size := utf8.DecodeRuneInString(s)
	return size > 0 && isNameStart(r)
}

// firstWord returns the name characters that s starts with.
func firstWord(s string) string {
	return s[:len(s)-len(strings.TrimLeftFunc(s, isNamePart))]
}

// firstPart returns the word that s starts with, or else its first character.
func firstPart(s string) string {
	if word := firstWord(s); word != "" {
		return word
	}
	_, size := utf8.DecodeRuneInString(s)
	return s[:size]
}

// singleSpaced trims s, and replaces each run of white space with one space.
func singleSpaced(s string) string { return strings.Join(strings.FieldsFunc(s, isSpace), " ") }

// Names is a set of names. It is a trie of their words and symbols, so that the longest name at
// some place in a text can be found however it is spaced. The zero value is empty.
type Names struct {
	next     map[string]*Names
	spelling string // of the name that ends at this node
	count    int    // how many declarations of that name are in scope
}

// maxNameParts keeps the search for the longest name from being quadratic.
const maxNameParts = 64

// Add puts a name in the set.
func (n *Names) Add(name string) { n.adjustCount(name, 1) }

// adjustCount changes the number of declarations of a name. The name is in the set while that is
// positive.
func (n *Names) adjustCount(name string, by int) {
	rest := strings.TrimFunc(name, isSpace)
	for parts := 0; rest != ""; parts++ {
		if parts == maxNameParts {
			return
		}
		part := firstPart(rest)
		if n.next == nil {
			n.next = map[string]*Names{}
		}
		if n.next[part] == nil {
			n.next[part] = new(Names)
		}
		n = n.next[part]
		rest = strings.TrimLeftFunc(rest[len(part):], isSpace)
	}
	n.spelling = name
	n.count += by
}

// longest returns the longest name that text starts with, and the length of its occurrence.
func (n *Names) longest(text string) (name string, length int) {
	for rest := text; n != nil && rest != ""; {
		part := firstPart(rest)
		rest = rest[len(part):]
		n = n.next[part]
		if n != nil && n.count > 0 {
			name = n.spelling
			length = len(text) - len(rest)
		}
		rest = strings.TrimLeftFunc(rest, isSpace)
	}
	return name, length
}

func (n *Names) has(name string) bool {
	found, _ := n.longest(name)
	return found == name
}

// atKeyword reports whether the next word continues the expression around a name.
func (s *scanner) atKeyword() bool {
	switch s.word() {
	case "and", "or", "in", "between", "then", "else", "return", "satisfies":
		return true
	}
	return s.atWords("instance", "of")
}

// undeclaredName returns the name at the current position if nothing declares one, and where it
// ends: it is all the words up to a keyword. It also stops at words from other languages, as in "a
// AND b" or "x is null", which would otherwise become part of a name that is silently null.
func (s *scanner) undeclaredName() (name string, end int) {
	for _, words := range [...][]string{{"date", "and", "time"}, {"years", "and", "months", "duration"}} {
		if probe := *s; probe.acceptWords(words...) {
			return strings.Join(words, " "), probe.pos
		}
	}
	if !startsName(s.rest()) || s.atKeyword() {
		return "", s.pos
	}
	for probe := *s; ; {
		rest := probe.rest()[len(probe.word()):]
		if strings.HasPrefix(rest, "'") && firstWord(rest[1:]) != "" {
			probe.pos = len(s.source) - len(rest) + 1
			continue
		}
		end = len(s.source) - len(rest)
		probe.pos = len(s.source) - len(strings.TrimLeftFunc(rest, isSpace))
		switch probe.word() {
		case "", "true", "false", "null", "AND", "OR":
		default:
			if !probe.atKeyword() && !probe.atWords("not", "in") {
				continue
			}
		}
		return singleSpaced(s.source[s.pos:end]), end
	}
}

// longestName returns the longest name at the current position, whether it is in one of the sets or
// undeclared, and where it ends. It does not advance.
func (s *scanner) longestName(sets ...*Names) (name string, end int) {
	name, end = s.undeclaredName()
	for _, set := range sets {
		known, length := set.longest(s.rest())
		if length > 0 && s.pos+length >= end && startsName(known) {
			name = known
			end = s.pos + length
		}
	}
	return name, end
}

// declaredName consumes a name that is being declared, which may contain symbols and keywords. The
// name ends at any other punctuation, or at the word stop.
func (s *scanner) declaredName(stop string) (string, bool) {
	if !startsName(s.rest()) {
		return "", false
	}
	start := s.pos
	end := s.pos
	for !s.atEnd() && !s.at("//") && !s.at("/*") && (s.pos == start || stop == "" || s.word() != stop) {
		part := firstPart(s.rest())
		if s.word() == "" && !strings.ContainsAny(part, "./-'’+*") {
			break
		}
		end = s.pos + len(part)
		s.pos = len(s.source) - len(strings.TrimLeftFunc(s.source[end:], isSpace))
	}
	s.advance(0)
	return singleSpaced(s.source[start:end]), true
}
