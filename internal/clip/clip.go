// Package clip shortens text for messages and records.
package clip

import "unicode/utf8"

const ellipsis = "…"

// Text cuts text to at most limit bytes, between characters, and ends what it has cut with an ellipsis.
func Text(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := max(0, limit-len(ellipsis))
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}
