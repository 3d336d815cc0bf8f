package shim

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/internal/batchfile"
)

// eventLog records one invocation of a runner. It ignores errors in writing: they must not
// stop the tests, and the reader sees that the log is cut off.
type eventLog struct {
	file    *os.File
	buffer  *bufio.Writer
	encoder *json.Encoder
}

func (s *Settings) openLog(runner string) *eventLog {
	file, _ := os.CreateTemp(filepath.Join(s.folder, LogFolder), runner+"-*.jsonl") // writing to a nil file only fails
	log := &eventLog{file: file, buffer: bufio.NewWriterSize(file, 64<<10)}
	log.encoder = json.NewEncoder(log.buffer)
	log.emit(testresults.Event{Kind: testresults.Begin, Test: testresults.Test{Runner: runner}})
	log.flush()
	return log
}

func (l *eventLog) emit(event testresults.Event) { _ = l.encoder.Encode(event) }

func (l *eventLog) flush() { _ = l.buffer.Flush() }

// close ends the log. That of a runner which a signal ended stays cut off.
func (l *eventLog) close(status int) {
	if status < 128 {
		l.emit(testresults.Event{Kind: testresults.End})
	}
	l.flush()
	_ = l.file.Close()
}

// maxLineBytes limits a line of output. A longer one is passed on in pieces.
const maxLineBytes = 4 << 20

// lineWriter calls a function with each line that is written to it, and then flushes the log.
type lineWriter struct {
	lock    *sync.Mutex
	log     *eventLog
	line    func([]byte)
	partial []byte
}

func (w *lineWriter) Write(chunk []byte) (int, error) {
	w.lock.Lock()
	defer w.lock.Unlock()
	for piece := range bytes.Lines(chunk) {
		w.partial = append(w.partial, piece...)
		if piece[len(piece)-1] == '\n' || len(w.partial) > maxLineBytes {
			w.endLine()
		}
	}
	w.log.flush()
	return len(chunk), nil
}

func (w *lineWriter) endLine() {
	if len(w.partial) > 0 {
		w.line(w.partial)
		w.partial = w.partial[:0]
	}
}

// runWithLineHandlers runs a program and returns its exit status. The functions are called with each line of its
// output, one call at a time. With no function for stderr, both outputs come in order through stdout's.
func runWithLineHandlers(program string, args []string, log *eventLog, stdout, stderr func([]byte)) int {
	var lock sync.Mutex
	outLines := &lineWriter{lock: &lock, log: log, line: stdout}
	errLines := outLines
	if stderr != nil {
		errLines = &lineWriter{lock: &lock, log: log, line: stderr}
	}
	cmd := batchfile.Command(program, args...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = outLines
	cmd.Stderr = errLines
	// A process that a test left behind may hold the output open.
	cmd.WaitDelay = time.Second
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	err := cmd.Start()
	if err != nil {
		return exitStatus(err)
	}
	go func() {
		for received := range signals {
			_ = cmd.Process.Signal(received) // it may have ended already
		}
	}()
	err = cmd.Wait()
	outLines.endLine()
	errLines.endLine()
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return 0
	}
	return exitStatus(err)
}

// writeText prints output for the person. As with the real program, a closed output does not stop the tests.
func writeText(to io.Writer, text string) { _, _ = io.WriteString(to, text) }
