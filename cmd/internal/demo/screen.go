package demo

import (
	"fmt"
	"io"
	"strings"
)

// style is the parameter of an ANSI escape sequence that sets how text looks.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// textWidth keeps a line, with its speaker, within 80 columns.
const textWidth = 67

// screen prints the demo.
type screen struct {
	out      io.Writer
	useColor bool
}

func (s screen) paint(text string, t style) string {
	if !s.useColor || t == plain {
		return text
	}
	return "\x1b[" + string(t) + "m" + text + "\x1b[0m"
}

func (s screen) heading(text string) { _, _ = fmt.Fprintf(s.out, "\n%s\n", s.paint(text, bold)) }

// say prints text beside the speaker's name, wrapped at textWidth.
func (s screen) say(speaker, text string, t style) {
	for text = strings.TrimSpace(text); text != ""; speaker = "" {
		end := len(text)
		if space := strings.LastIndexByte(text[:min(end, textWidth+1)], ' '); end > textWidth && space > 0 {
			end = space
		}
		_, _ = fmt.Fprintf(s.out, "  %s  %s\n", s.paint(fmt.Sprintf("%-8s", speaker), faint), s.paint(text[:end], t))
		text = strings.TrimSpace(text[end:])
	}
}
