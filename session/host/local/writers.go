package local

import (
	"os"
	"runtime"

	"github.com/spf13/afero"
)

// writer is a file that every call writes to. It stays open between calls, because opening three files takes about a
// tenth of a call's time. It is closed whenever the session is reloaded.
type writer struct{ file afero.File }

// keepOpen is false on Windows, where an open file would keep another process from repairing or removing it.
const keepOpen = runtime.GOOS != "windows"

func (s *session) open(w *writer, path string, flags int) (file afero.File, err error) {
	if w.file == nil {
		file, err = s.home.Open(path, flags)
		if err != nil {
			return nil, err
		}
		w.file = file
	}
	return w.file, nil
}

func (s *session) appendTo(w *writer, path string, data []byte) error {
	file, err := s.open(w, path, os.O_APPEND)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return err
}

func (s *session) overwrite(w *writer, path string, data []byte) error {
	file, err := s.open(w, path, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, 0)
	return err
}

func (s *session) closeWriters() {
	for _, w := range []*writer{&s.historyWriter, &s.anchorWriter, &s.narrativeWriter} {
		if w.file != nil {
			_ = w.file.Close() // Everything that must be durable has been synced.
			w.file = nil
		}
	}
}
