package catalog

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/lockstep/lockstep/internal/filestamp"
)

// trackedFS is a file system that remembers the state of each file that was opened, including
// missing ones, so that a later change can be detected without reading them again.
type trackedFS struct {
	folder    string
	stamps    map[string]filestamp.Stamp
	tooRecent bool // a file was modified so recently that another change might not show in its stamp
}

// rootAbove roots the file system at the parent of a file's folder, so that calls can find sibling
// folders. It returns the file's name relative to that root.
func (w *trackedFS) rootAbove(file string) string {
	folder, _ := filepath.Abs(filepath.Dir(file))
	w.folder = filepath.Dir(folder)
	if w.folder == folder {
		w.folder = filepath.Dir(file)
		return filepath.Base(file)
	}
	return filepath.Base(folder) + "/" + filepath.Base(file)
}

// track remembers a file's stamp on first use, and returns its path on disk.
func (w *trackedFS) track(name string) string {
	name = filepath.Join(w.folder, filepath.FromSlash(name))
	if _, noted := w.stamps[name]; !noted {
		if w.stamps == nil {
			w.stamps = map[string]filestamp.Stamp{}
		}
		w.stamps[name] = filestamp.Of(os.Stat(name))
		w.tooRecent = w.tooRecent || w.stamps[name].IsRecent(time.Now())
	}
	return name
}

func (w *trackedFS) Open(name string) (fs.File, error) { return os.Open(w.track(name)) }

func (w *trackedFS) Stat(name string) (fs.FileInfo, error) { return os.Stat(w.track(name)) }

// unchanged reports whether every file that was opened is certain to be as it was.
func (w *trackedFS) unchanged() bool {
	for name, before := range w.stamps {
		if filestamp.Of(os.Stat(name)) != before {
			return false
		}
	}
	return !w.tooRecent
}
