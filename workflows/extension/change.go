package extension

import (
	"regexp"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// changeEntry matches FEEL that reads an entry of the measured change.
var changeEntry = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bchange\s*\.\s*(files|lines|code_lines|paths)\b`)
})

// recordRead records that a FEEL expression or a decision model reads a variable. source is its
// text.
func (r *Reader) recordRead(name, source, id string, line int) {
	r.Usage.Reads = append(r.Usage.Reads, Read{
		Variable: engine.Variable{Name: name},
		Element:  id,
		Line:     line,
		OfChange: name == engine.Change && changeEntry().MatchString(source),
	})
}

// WithoutChange filters the reads of undeclared variables. If any of them reads an entry of
// [engine.Change], it removes all reads of that variable, because the engine provides it, and
// returns true.
func WithoutChange(undeclared []Read) (rest []Read, readsChange bool) {
	if !slices.ContainsFunc(undeclared, func(read Read) bool { return read.OfChange }) {
		return undeclared, false
	}
	return slices.DeleteFunc(undeclared, func(read Read) bool { return read.Name == engine.Change }), true
}

// readClaim reads ls:prove. It must run after the activity's checks are read, because an activity
// with no checks gets the default ones.
func (r *Reader) readClaim(ext *xmldoc.Element, activity *engine.Activity) {
	r.requiredAttr(ext, activity.ID, "kind")
	activity.Prove = engine.Claim(r.enumAttr(ext, activity.ID, "kind", engine.ClaimNames()...))
	if len(activity.Checks) == 0 {
		activity.Checks = []engine.Check{{Name: "test"}, {Name: "lint", Optional: true}, {Name: "build", Optional: true}}
	}
	for _, check := range activity.Checks {
		if check.ExpectFail {
			r.Errorf(ext, activity.ID, CodeExtension,
				"An activity that proves its change needs its checks to pass, but %s is expected to fail. Move that check to an earlier activity, or remove prove.", check.Name)
		}
	}
}
