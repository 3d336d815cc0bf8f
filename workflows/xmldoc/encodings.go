//go:build !js

package xmldoc

import (
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
)

// encodingNamed is nil for a name that it does not know.
func encodingNamed(name string) encoding.Encoding {
	named, _ := ianaindex.IANA.Encoding(name)
	return named
}
