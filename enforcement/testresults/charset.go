//go:build !js

package testresults

import (
	"io"

	"golang.org/x/text/encoding/htmlindex"
)

func decodeNamedCharset(label string, input io.Reader) (io.Reader, error) {
	encoding, err := htmlindex.Get(label)
	if err != nil {
		return nil, err
	}
	return encoding.NewDecoder().Reader(input), nil
}
