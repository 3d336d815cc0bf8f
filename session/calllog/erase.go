package calllog

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
)

// erasedLine replaces a line that was erased. Every line of the log is longer.
const erasedLine = `{"format":1,"erased":true}`

// Erase overwrites each entry that matches. It writes in place, and keeps each line's length, because other processes
// append to the log without a lock.
func (l Log) Erase(matches func(Entry) bool) error {
	var errs []error
	for _, path := range l.Home.LogFiles() {
		errs = append(errs, l.eraseIn(path, matches))
	}
	return errors.Join(errs...)
}

func (l Log) eraseIn(path string, matches func(Entry) bool) error {
	file, err := l.Home.FS.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	// A section has its own offset, which the writes do not move.
	reader := bufio.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	for offset := int64(0); ; {
		text, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return file.Sync()
		}
		if err != nil {
			return err
		}
		var stored line
		if json.Unmarshal(text, &stored) == nil && len(text) > len(erasedLine) && matches(Entry{Call: stored.Call, Session: stored.Session, CallerID: stored.Caller}) {
			padding := strings.Repeat(" ", len(text)-len(erasedLine)-len("\n"))
			if _, err := file.WriteAt([]byte(erasedLine+padding), offset); err != nil {
				return err
			}
		}
		offset += int64(len(text))
	}
}
