package config

import (
	"strings"
	"testing"
)

func TestAPolicyOrBudgetThatIsNotUnderstoodIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"policy: false":    "off, check or workflow",
		"policy: [check]":  "off, check or workflow",
		"stop_budget: 90":  "such as 90s",
		"stop_budget: -1s": "such as 90s",
		"stop_budget: 1h":  "at most 9m",
	} {
		if _, err := Parse("config", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
