package catalog

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/lockstep/lockstep/internal/stamp"
)

// watch is a folder that remembers what was read from it, missing files too,
// so that a later change to any of them shows without reading them again.
type watch struct {
	folder string
	stamps map[string]stamp.Stamp
	unsure bool
}

// around makes the watch that of the folder above a file's own, in which a
// call may find a sibling. It returns the file's name from there.
func (w *watch) around(file string) string {
	folder, _ := filepath.Abs(filepath.Dir(file))
	w.folder = filepath.Dir(folder)
	if w.folder == folder {
		w.folder = filepath.Dir(file)
		return filepath.Base(file)
	}
	return filepath.Base(folder) + "/" + filepath.Base(file)
}

func (w *watch) note(name string) string {
	name = filepath.Join(w.folder, filepath.FromSlash(name))
	if _, noted := w.stamps[name]; !noted {
		if w.stamps == nil {
			w.stamps = map[string]stamp.Stamp{}
		}
		w.stamps[name] = stamp.Of(os.Stat(name))
		w.unsure = w.unsure || w.stamps[name].Fresh(time.Now())
	}
	return name
}

func (w *watch) Open(name string) (fs.File, error) { return os.Open(w.note(name)) }

func (w *watch) Stat(name string) (fs.FileInfo, error) { return os.Stat(w.note(name)) }

func (w *watch) unchanged() bool {
	for name, before := range w.stamps {
		if stamp.Of(os.Stat(name)) != before {
			return false
		}
	}
	return !w.unsure
}
