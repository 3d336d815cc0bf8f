package testresults

import (
	"fmt"
	"io"
)

// decodeNamedCharset keeps the charset tables out of the WebAssembly, which replays findings and reads no report.
func decodeNamedCharset(label string, _ io.Reader) (io.Reader, error) {
	return nil, fmt.Errorf("the browser's build cannot read the charset %q", label)
}
