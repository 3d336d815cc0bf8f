package testresults

import (
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/internal/lazyregexp"
	"github.com/lockstep/lockstep/internal/redact"
)

// Roots lists the spellings of the folder that a command ran in, the longest first.
type Roots []string

// Strip makes the paths in a text relative to the folder.
func (roots Roots) Strip(text string) string {
	for _, root := range roots {
		if root == "" || !strings.Contains(text, root) {
			continue
		}
		text = stripRoot(strings.ReplaceAll(text, "file://"+root, root), root)
	}
	return text
}

func stripRoot(text, root string) string {
	var stripped strings.Builder
	for {
		before, after, found := strings.Cut(text, root)
		stripped.WriteString(before)
		if !found {
			return stripped.String()
		}
		text = after
		switch {
		case before != "" && isNameByte(before[len(before)-1]), after != "" && isNameByte(after[0]):
			stripped.WriteString(root) // part of another folder's path
		case strings.HasPrefix(after, "/"), strings.HasPrefix(after, `\`):
			text = after[1:]
		default:
			stripped.WriteString(".")
		}
	}
}

func isNameByte(c byte) bool {
	return c == '_' || c == '-' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// A message keeps its start, where most runners put the assertion, and its end, where a test's last output is.
const (
	messageHeadBytes = 1280
	messageTailBytes = 768
)

var colourCode = lazyregexp.New(`\x1b\[[0-9;?]*[A-Za-z]`)

// StripControlCodes removes colour codes and every control code but line feeds and tabs, and makes the text valid UTF-8.
func StripControlCodes(text string) string {
	if strings.Contains(text, "\x1b") {
		text = colourCode().ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
}

// clip cleans a message, and keeps only its start and its end if it is long.
func clip(message string) string {
	message = strings.TrimSpace(StripControlCodes(message))
	if len(message) <= messageHeadBytes+messageTailBytes {
		return message
	}
	// Cut between lines where that loses little, so that a number that grows by a digit does not move the cut.
	head := message[:messageHeadBytes]
	if end := strings.LastIndexByte(head, '\n'); end > messageHeadBytes/2 {
		head = head[:end]
	}
	tail := message[len(message)-messageTailBytes:]
	if start := strings.IndexByte(tail, '\n'); start >= 0 && start < messageTailBytes/2 {
		tail = tail[start+1:]
	}
	return strings.ToValidUTF8(head+"\n…\n"+tail, "")
}

// Excerpt is a writer that keeps the start and the end of a text of any length.
type Excerpt struct {
	// Limit is the most bytes that are kept; 0 for 32 KiB.
	Limit      int
	head, tail []byte
	cut        bool
}

const excerptGap = "\n…\n"

func (e *Excerpt) half() int {
	if e.Limit == 0 {
		return 16 << 10
	}
	return (e.Limit - len(excerptGap)) / 2
}

// Write appends text. It never fails.
func (e *Excerpt) Write(text []byte) (int, error) {
	half := e.half()
	room := min(half-len(e.head), len(text))
	e.head = append(e.head, text[:room]...)
	e.tail = append(e.tail, text[room:]...)
	if len(e.tail) > 2*half {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-half:]...)
		e.cut = true
	}
	return len(text), nil
}

func (e *Excerpt) add(text string) { _, _ = e.Write([]byte(text)) }

// String returns what was kept, with a mark where text was left out.
func (e *Excerpt) String() string {
	if !e.cut && len(e.tail) <= e.half() {
		return string(e.head) + string(e.tail)
	}
	return string(e.head) + excerptGap + redact.FromWholeWord(string(e.tail[len(e.tail)-e.half():]))
}
