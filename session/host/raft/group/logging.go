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

// sayEvery spaces out the same complaint, such as that of a node that stays down.
const sayEvery = time.Minute

// sparing is a log that does not repeat itself.
type sparing struct {
	log  *slog.Logger
	mu   sync.Mutex
	said map[string]time.Time
}

func (s *sparing) say(level slog.Level, message string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.said[message]) < sayEvery {
		return
	}
	if s.said == nil || len(s.said) > 100 {
		s.said = map[string]time.Time{}
	}
	s.said[message] = time.Now()
	s.log.Log(context.Background(), level, message, args...)
}

// Accept implements [hclog.SinkAdapter]. What the library calls an error, a cluster mostly outlives.
func (s *sparing) Accept(_ string, level hclog.Level, message string, args ...any) {
	if level < hclog.Error {
		return
	}
	texts := make([]any, len(args))
	for i, arg := range args {
		texts[i] = fmt.Sprint(arg)
	}
	s.say(slog.LevelWarn, "raft: "+message, texts...)
}

func libraryLog(log *slog.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard})
	logger.RegisterSink(&sparing{log: log})
	return logger
}
