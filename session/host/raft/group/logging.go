package group

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// repeatInterval is the minimum time between identical messages, such as those about a node that stays down.
const repeatInterval = time.Minute

// throttledLog is a log that drops repeated messages.
type throttledLog struct {
	log        *slog.Logger
	mu         sync.Mutex
	lastLogged map[string]time.Time
}

func (s *throttledLog) logThrottled(level slog.Level, message string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.lastLogged[message]) < repeatInterval {
		return
	}
	if s.lastLogged == nil || len(s.lastLogged) > 100 {
		s.lastLogged = map[string]time.Time{}
	}
	s.lastLogged[message] = time.Now()
	s.log.Log(context.Background(), level, message, args...)
}

// Accept implements [hclog.SinkAdapter]. It logs the library's errors as warnings, because a cluster usually survives
// them.
func (s *throttledLog) Accept(_ string, level hclog.Level, message string, args ...any) {
	if level < hclog.Error {
		return
	}
	texts := make([]any, len(args))
	for i, arg := range args {
		texts[i] = fmt.Sprint(arg)
	}
	s.logThrottled(slog.LevelWarn, "raft: "+message, texts...)
}

func libraryLog(log *slog.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard})
	logger.RegisterSink(&throttledLog{log: log})
	return logger
}
