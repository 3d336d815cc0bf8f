package schedule

import (
	"testing"
	"time"
)

func TestFirst(t *testing.T) {
	now := time.Date(2026, time.January, 31, 9, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"PT1.5S":                           "2026-01-31T09:00:01.5Z ",
		"P1W1DT2H":                         "2026-02-08T11:00:00Z ",
		"P1M":                              "2026-02-28T09:00:00Z ",
		"-PT1H":                            "2026-01-31T09:00:00Z ",
		"2020-01-01":                       "2026-01-31T09:00:00Z ",
		"2026-03-01T12:00:00":              "2026-03-01T12:00:00Z ",
		"2026-07-01T12:00:00@Europe/Paris": "2026-07-01T10:00:00Z ",
		"2026-07-01T12:00:00+02:00[Europe/Paris]": "2026-07-01T10:00:00Z ",
		"0 0 9 * * ?":          "2026-02-01T09:00:00Z 0 0 9 * * ?",
		"0 0/5 * * * ?":        "2026-01-31T09:05:00Z 0 0/5 * * * ?",
		"0 0 9-17 * * MON-FRI": "2026-02-02T09:00:00Z 0 0 9-17 * * MON-FRI",
		"30 6 * * 1":           "2026-02-02T06:30:00Z 30 6 * * 1",
		"R/PT1H":               "2026-01-31T10:00:00Z R/PT1H",
		"R2/PT1H":              "2026-01-31T10:00:00Z R1/PT1H",
		"R1/PT1H":              "2026-01-31T10:00:00Z ",
		"R3/2026-07-01T12:00:00+02:00[Europe/Paris]/P1D": "2026-07-01T10:00:00Z R2/P1D",
		"R/P1D/2026-02-02T00:00:00Z":                     "2026-02-01T09:00:00Z ",
	} {
		if got, err := First(text, now); err != nil || got.Due.Format(time.RFC3339Nano)+" "+got.Repeat != want {
			t.Errorf("%s: got %v %v, want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "P", "PT", "P1.5M", "R", "R0/PT1H", "R/PT0S", "Rx/PT1H", "R/-PT1H", "0 0 9 ? * 2", "0 0 9 1 * MON", "0 0 9 L * ?", "0 0 9 * * ? 2030", "0 0 30 2 *", "*/0 * * * *", "TZ=UTC", "P999999999999D", "P999999999999Y", "Red"} {
		if got, err := First(text, now); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}
