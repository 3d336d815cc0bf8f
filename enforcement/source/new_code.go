package source

import "github.com/lockstep/lockstep/enforcement/source/syntax"

// NewCode is the new version of a changed file, split into tokens.
type NewCode struct {
	*syntax.Source
	Path string
	// NewLines holds the numbers of the lines whose code is new, and not only reformatted.
	NewLines map[int]bool
	// IsCode reports whether the token at an index is product code, as opposed to a test inside the file.
	IsCode func(token int) bool
}

// ReadNewCode parses the new version of each changed file, in the order of their paths.
func ReadNewCode(files []File) []NewCode {
	var code []NewCode
	for _, c := range readChanges(files) {
		code = append(code, NewCode{Source: c.after.Source, Path: c.Path, NewLines: c.newLines(), IsCode: c.after.isCode})
	}
	return code
}

// newLines returns the added lines, except those that differ from a removed one only in layout or comments.
func (c *change) newLines() map[int]bool {
	removed := set{}
	for _, key := range c.before.changedLineKeys() {
		removed[key] = true
	}
	added := map[int]bool{}
	novel := map[int]bool{}
	for line, key := range c.after.changedLineKeys() {
		added[line] = true
		if !removed[key] {
			novel[line] = true
		}
	}
	if len(novel) == 0 && len(c.changedCode()) > 0 {
		// The change is in the order or the nesting of the lines.
		return added
	}
	return novel
}

// changedLineKeys returns the tokens of each changed line, by line number.
func (v *version) changedLineKeys() map[int]string {
	keys := map[int]string{}
	for _, token := range v.Tokens {
		if v.changed[token.Line] && token.Start < token.End {
			keys[token.Line] += token.Key() + " "
		}
	}
	return keys
}
