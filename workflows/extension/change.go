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

// noteRead records that some FEEL, or a decision model with FEEL in it, reads a variable.
func (r *Reader) noteRead(name, source, id string, line int) {
	r.Usage.Reads = append(r.Usage.Reads, Read{
		Variable: engine.Variable{Name: name},
		Element:  id,
		Line:     line,
		OfChange: name == engine.Change && changeEntry().MatchString(source),
	})
}

// WithoutChange takes the reads of variables that nothing declares. If one of them reads an entry of
// the measured change, it reports that, and leaves that variable out, since the engine provides it.
func WithoutChange(undeclared []Read) (rest []Read, readsChange bool) {
	if !slices.ContainsFunc(undeclared, func(read Read) bool { return read.OfChange }) {
		return undeclared, false
	}
	return slices.DeleteFunc(undeclared, func(read Read) bool { return read.Name == engine.Change }), true
}

// prove reads an activity's claim, once its checks are known. An activity with no checks gets the usual ones.
func (r *Reader) prove(ext *xmldoc.Element, activity *engine.Activity) {
	r.required(ext, activity.ID, "kind")
	activity.Prove = engine.Claim(r.oneOf(ext, activity.ID, "kind", engine.ClaimNames()...))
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
