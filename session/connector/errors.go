package connector

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"syscall"
	"time"
)

// Any operation can fail with these codes.
const (
	Failed          = "CONNECTOR_FAILED" // an error with no code of its own
	Unknown         = "UNKNOWN_OPERATION"
	InvalidArgument = "INVALID_ARGUMENT"
	TimedOut        = "TIMEOUT"
	TooLarge        = "RESULT_TOO_LARGE"
	// Forbidden means that the trusted config does not allow the call, or that it leads outside the workspace.
	Forbidden = "FORBIDDEN"
)

// Error is a failure with a code, which an error boundary can catch.
type Error struct {
	Code    string
	Message string
	// Retryable means that the same call may succeed later.
	Retryable bool
	// RetryAfter is the minimum time to wait before a retry.
	RetryAfter time.Duration

	shortage error
}

// Shortages are the errors with which the system refuses a process more files, memory, processes or disk space. They are
// not part of the promised API.
var Shortages = []error{syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EAGAIN, syscall.ENOSPC, syscall.EDQUOT}

// Shortage returns the one of [Shortages] that caused the failure, or nil. It is not part of the promised API.
func (e *Error) Shortage() error { return e.shortage }

// findShortage looks among the arguments of a message for an error that is one of [Shortages].
func findShortage(args []any) error {
	for _, arg := range args {
		err, _ := arg.(error)
		for _, shortage := range Shortages {
			if errors.Is(err, shortage) {
				return shortage
			}
		}
	}
	return nil
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Errorf returns an error that is not retried.
func Errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), shortage: findShortage(args)}
}

// Retryablef returns an error that is retried as often as the model allows.
func Retryablef(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Retryable: true, shortage: findShortage(args)}
}

// RetryAfter parses a Retry-After header, which holds seconds or a date. It returns 0 for anything else.
func RetryAfter(header string) time.Duration {
	const maxSeconds = 1 << 31 // This is longer than any wait, and too small to overflow.
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxSeconds) * float64(time.Second))
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}

// ErrorOf converts any error to an [Error]. An error without a code becomes a retryable [Failed].
func ErrorOf(err error) *Error {
	if coded, ok := errors.AsType[*Error](err); ok && coded != nil && coded.Code != "" {
		return coded
	}
	return Retryablef(Failed, "%v", err)
}
