package middleware

import (
	"net/http"

	"github.com/lockstep/lockstep/trace"
)

// WriteExport streams an export as the body of a reply. If a row cannot be read, the status has been sent
// already, so it breaks the connection to tell the client.
func WriteExport(w http.ResponseWriter, export *trace.ExportStream) {
	w.Header().Set("Content-Type", "application/json")
	if err := export.Write(w); err != nil {
		panic(http.ErrAbortHandler)
	}
}
