package values

import (
	"testing"
	"time"
)

func TestZoneRulesAreRecent(t *testing.T) {
	july := time.Date(2026, time.July, 1, 12, 0, 0, 0, time.UTC)
	for name, wantHours := range map[string]int{
		"UTC":                 0,
		"Europe/Paris":        2,
		"America/Mexico_City": -6, // no summer time since 2022
		"America/Asuncion":    -3, // all year since 2024
		"America/Coyhaique":   -3, // a new zone in 2025
	} {
		location := loadLocation(name)
		if location == nil {
			t.Errorf("%s is unknown", name)
			continue
		}
		if _, offset := july.In(location).Zone(); offset != wantHours*3600 || location.String() != name {
			t.Errorf("%s: got %s at %d s, want %d h", name, location, offset, wantHours)
		}
	}
}

func TestOnlyIANANamesAreZones(t *testing.T) {
	for _, name := range []string{"", "Local", "localtime", "posix/UTC", "europe/paris", "Europe", "zone1970.tab", "Mars/Olympus"} {
		if location := loadLocation(name); location != nil {
			t.Errorf("%q is read as %s", name, location)
		}
	}
}
