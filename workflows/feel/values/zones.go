package values

import (
	"archive/zip"
	"embed"
	"io"
	"io/fs"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // so that every zone exists, even in a build with no archive
)

// zoneFolder holds zoneinfo.zip after `make zones`. The time package has a copy
// too, but offers no way to prefer it to the machine's files.
//
//go:embed zones
var zoneFolder embed.FS

// zoneArchive is nil in a build without one.
var zoneArchive = sync.OnceValue(func() fs.FS {
	file, err := zoneFolder.Open("zones/zoneinfo.zip")
	if err != nil {
		return nil
	}
	info, _ := file.Stat() // an embedded file always has one, and is always a ReaderAt
	archive, err := zip.NewReader(file.(io.ReaderAt), info.Size())
	if err != nil {
		return nil
	}
	return archive
})

var locations sync.Map

// loadLocation returns an IANA zone, or nil.
func loadLocation(name string) *time.Location {
	if cached, ok := locations.Load(name); ok {
		return cached.(*time.Location)
	}
	// Each part of an IANA name starts with a capital. That rules out the files
	// that only some machines have, such as "localtime" and "posix/UTC".
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] < 'A' || part[0] > 'Z' || part == "Local" {
			return nil
		}
	}
	location, err := readZone(name)
	if err != nil {
		return nil
	}
	locations.Store(name, location)
	return location
}

func readZone(name string) (*time.Location, error) {
	archive := zoneArchive()
	if archive == nil {
		return time.LoadLocation(name)
	}
	rules, err := fs.ReadFile(archive, name)
	if err != nil {
		return nil, err
	}
	return time.LoadLocationFromTZData(name, rules)
}
