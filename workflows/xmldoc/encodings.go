//go:build !js

package xmldoc

import (
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// encodingNamed returns the encoding with that name, or nil. It accepts the names that browsers do,
// so that the modeller reads the same files.
func encodingNamed(name string) encoding.Encoding {
	named, _ := htmlindex.Get(name)
	return named
}
