package connector

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// The codes that any operation can end with.
const (
	Failed          = "CONNECTOR_FAILED" // an error with no code of its own
	Unknown         = "UNKNOWN_OPERATION"
	InvalidArgument = "INVALID_ARGUMENT"
	TimedOut        = "TIMEOUT"
	TooLarge        = "RESULT_TOO_LARGE"
	// Forbidden is for what the trusted config, or the workspace's bounds, do not allow.
	Forbidden = "FORBIDDEN"
)

// Error is a failure with a code, which an error boundary can catch.
type Error struct {
	Code    string
	Message string
	// Retryable means that the same call may succeed later.
	Retryable bool
	// RetryAfter is the least time to wait before that.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Errorf makes an error that another attempt would not mend.
func Errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Retryablef makes an error that is tried again, as often as the model allows.
func Retryablef(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Retryable: true}
}

// RetryAfter reads an HTTP header of that name, as seconds or as a date. It gives 0 for anything else.
func RetryAfter(header string) time.Duration {
	const mostSeconds = 1 << 31 // far past any wait, and well short of an overflow
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, mostSeconds) * float64(time.Second))
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}

// ErrorOf gives any error a code. One that has none is [Failed], and retryable.
func ErrorOf(err error) *Error {
	if coded, ok := errors.AsType[*Error](err); ok && coded != nil && coded.Code != "" {
		return coded
	}
	return Retryablef(Failed, "%v", err)
}
