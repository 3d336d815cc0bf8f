package connector

import (
	"context"
	"strings"
	"testing"
)

func TestAResultPastTheLimitIsAnError(t *testing.T) {
	type input struct {
		Size int `json:"size"`
	}
	fill := New("test:fill", "", func(_ context.Context, _ Call, in input) (string, error) {
		return strings.Repeat("x", in.Size-len(`""`)), nil
	})
	if result, err := fill.Invoke(t.Context(), Call{}, []byte(`{"size": 1048576}`)); err != nil || len(result) != 1<<20 {
		t.Errorf("at the limit: %d bytes, %v", len(result), err)
	}
	if _, err := fill.Invoke(t.Context(), Call{}, []byte(`{"size": 1048577}`)); err == nil || ErrorOf(err).Code != "RESULT_TOO_LARGE" {
		t.Errorf("past the limit: %v", err)
	}
}
