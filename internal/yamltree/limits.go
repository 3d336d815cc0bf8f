package yamltree

import "github.com/goccy/go-yaml/token"

// These limits apply to every file. They are checked on the lexer's tokens, because past them the
// parser needs more than linear time or memory.
const (
	// maxTokens counts keys, values and punctuation. The parser allocates about half a KiB for each.
	maxTokens = 500_000
	// maxKeys applies to one block mapping.
	maxKeys        = 1000
	maxEmptyValues = 2000
	// maxDocumentMarkers counts the lines --- and ...
	maxDocumentMarkers = 100
	// maxPathBytes limits a key together with the keys above it. The parser stores a copy of that path in every value.
	maxPathBytes = 1 << 10
)

// checkLimits returns an error for the first token that exceeds a limit, or nil.
func checkLimits(tokens token.Tokens, maxDepth int) *Error {
	var s limitScanner
	for i, t := range tokens {
		s.scan(t)
		at := positionOf(t)
		switch {
		case len(s.open) > maxDepth:
			return newError(at, OverLimit, "%s", tooDeepMessage(maxDepth))
		case s.innermost().keys > maxKeys:
			return newError(at, OverLimit, "This mapping has more than %d keys. Split it.", maxKeys)
		case s.innermost().pathBytes > maxPathBytes:
			return newError(at, OverLimit, "This key, with those above it, is longer than %d bytes. Shorten it or, if it is text, put it in double quotes.", maxPathBytes)
		case s.emptyValues > maxEmptyValues:
			return newError(at, OverLimit, "More than %d keys or items have nothing after them. Remove those that are empty.", maxEmptyValues)
		case len(s.documentMarkers) > maxDocumentMarkers:
			return newError(positionOf(s.documentMarkers[1]), Malformed, secondDocumentMessage)
		case i >= maxTokens:
			return newError(at, OverLimit, "The file has more than %d keys, values and marks between them. Split it.", maxTokens)
		}
	}
	return nil
}

// collection is a mapping or a list whose end the scanner has not reached yet.
type collection struct {
	bracket token.Type // the token that opened a flow collection, or zero for a block collection
	column  int        // the indentation of a block collection
	keys    int        // the keys so far of a block mapping

	parentPathBytes int // the length of the keys that lead to this collection
	pathBytes       int // the same, plus this collection's latest key
}

// limitScanner tracks the nesting of a token stream without parsing it.
type limitScanner struct {
	topLevel        collection
	open            []collection
	emptyValues     int
	documentMarkers []*token.Token
}

func (s *limitScanner) innermost() *collection {
	if len(s.open) == 0 {
		return &s.topLevel
	}
	return &s.open[len(s.open)-1]
}

func (s *limitScanner) push(c collection) {
	c.parentPathBytes = s.innermost().pathBytes
	c.pathBytes = c.parentPathBytes
	s.open = append(s.open, c)
}

func (s *limitScanner) pop() { s.open = s.open[:len(s.open)-1] }

func (s *limitScanner) scan(t *token.Token) {
	switch t.Type {
	case token.DocumentHeaderType, token.DocumentEndType:
		s.documentMarkers = append(s.documentMarkers, t)
	case token.SequenceStartType, token.MappingStartType:
		s.push(collection{bracket: t.Type})
	case token.SequenceEndType, token.MappingEndType:
		if s.innermost().bracket != 0 {
			s.pop()
		}
	case token.CollectEntryType:
		if s.innermost().bracket == token.MappingStartType && endsKeyWithoutValue(t) {
			s.emptyValues++
		}
	case token.AnchorType:
		// In `&a &b`, the first anchor has no value.
		if t.Next != nil && t.Next.Next != nil && t.Next.Next.Type == token.AnchorType {
			s.emptyValues++
		}
	case token.SequenceEntryType, token.MappingKeyType:
		s.scanEntry(t, t)
	case token.MappingValueType:
		s.scanColon(t)
	}
}

// endsKeyWithoutValue reports whether a comma in a flow mapping follows `key:` or a lone key.
func endsKeyWithoutValue(comma *token.Token) bool {
	previous := comma.Prev
	return previous.Prev != nil && (previous.Type == token.MappingValueType || previous.Prev.Type == token.CollectEntryType)
}

// scanColon records the key that the colon follows.
func (s *limitScanner) scanColon(colon *token.Token) {
	key := colon.Prev
	for key != nil && key.Type == token.CommentType {
		key = key.Prev
	}
	if key == nil {
		key = colon
	}
	if key.Position.Line == colon.Position.Line {
		s.scanEntry(colon, key)
	} else { // after "? key", the colon begins a line
		s.scanEntry(colon, colon)
	}
	mapping := s.innermost()
	mapping.pathBytes = mapping.parentPathBytes + len(key.Value)
}

// scanEntry records a key or a list item. The indicator is its "-", "?" or ":", and first is its first token.
func (s *limitScanner) scanEntry(indicator, first *token.Token) {
	at := first.Position
	if next := indicator.Next; next != nil && next.Position.Line > at.Line && next.Position.Column <= at.Column {
		s.emptyValues++
	}
	if s.innermost().bracket != 0 {
		return
	}
	for len(s.open) > 0 && s.innermost().column > at.Column {
		s.pop()
	}
	if len(s.open) == 0 || s.innermost().column < at.Column {
		s.push(collection{column: at.Column})
	}
	if indicator.Type != token.SequenceEntryType {
		s.innermost().keys++
	}
}
