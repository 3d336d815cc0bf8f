//go:build !js

package xmldoc

import (
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// encodingNamed returns nil for an unknown name. It uses the names that browsers use, so that the modeller reads the same files.
func encodingNamed(name string) encoding.Encoding {
	named, _ := htmlindex.Get(name)
	return named
}
