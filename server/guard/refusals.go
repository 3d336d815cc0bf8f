package guard

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/lockstep/lockstep/enforcement"
)

var statuses = map[string]int{
	enforcement.InvalidArgument.Name:   http.StatusBadRequest,
	enforcement.InvalidOption.Name:     http.StatusBadRequest,
	enforcement.OutputInvalid.Name:     http.StatusBadRequest,
	enforcement.VariableProtected.Name: http.StatusBadRequest,
	enforcement.BadToken.Name:          http.StatusBadRequest,
	enforcement.Forbidden.Name:         http.StatusForbidden,
	enforcement.AssuranceRequired.Name: http.StatusForbidden,
	enforcement.NotFound.Name:          http.StatusNotFound,
	enforcement.LimitExceeded.Name:     http.StatusRequestEntityTooLarge,
	enforcement.SealMismatch.Name:      http.StatusInternalServerError,
	enforcement.StorageFailed.Name:     http.StatusServiceUnavailable,
	enforcement.Unavailable.Name:       http.StatusServiceUnavailable,
}

// StatusOf is a refusal's HTTP status. Most are at odds with how the session stands.
func StatusOf(refusal *enforcement.Refusal) int {
	return cmp.Or(statuses[refusal.Code], http.StatusConflict)
}

// Refuse replies with a refusal.
func Refuse(w http.ResponseWriter, refusal *enforcement.Refusal) {
	RefuseAs(w, StatusOf(refusal), refusal)
}

// RefuseAs replies with a refusal, under another status than its code's.
func RefuseAs(w http.ResponseWriter, status int, refusal *enforcement.Refusal) {
	if refusal.RetryAfterMs > 0 {
		w.Header().Set("Retry-After", strconv.FormatInt((refusal.RetryAfterMs+999)/1000, 10))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": refusal})
}
