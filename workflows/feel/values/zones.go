package values

import (
	"strings"
	"sync"
	"time"

	"github.com/KarpelesLab/gotz"
)

// locations caches each *time.Location by its name.
var locations sync.Map

// loadLocation returns an IANA time zone, or nil if there is none of that name.
//
// The rules come from the gotz module, so that a replay gives the same result on every machine.
// time.LoadLocation would prefer the machine's zone files, even with time/tzdata linked in.
func loadLocation(name string) *time.Location {
	if cached, ok := locations.Load(name); ok {
		return cached.(*time.Location)
	}
	// Each part of an IANA name starts with a capital. The module also accepts "", as UTC.
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] < 'A' || part[0] > 'Z' {
			return nil
		}
	}
	zone, err := gotz.Load(name)
	if err != nil {
		return nil
	}
	location, err := zone.Location()
	if err != nil {
		return nil
	}
	locations.Store(name, location)
	return location
}
