package middleware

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

// StatusOf returns a refusal's HTTP status. The default is 409, since most refusals are conflicts with the session's state.
func StatusOf(refusal *enforcement.Refusal) int {
	return cmp.Or(statuses[refusal.Code], http.StatusConflict)
}

// Refuse replies with a refusal.
func Refuse(w http.ResponseWriter, refusal *enforcement.Refusal) {
	RefuseWithStatus(w, StatusOf(refusal), refusal)
}

// RefuseWithStatus is like [Refuse], but with a status other than the code's usual one.
func RefuseWithStatus(w http.ResponseWriter, status int, refusal *enforcement.Refusal) {
	if refusal.RetryAfterMs > 0 {
		w.Header().Set("Retry-After", strconv.FormatInt((refusal.RetryAfterMs+999)/1000, 10))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": refusal})
}
