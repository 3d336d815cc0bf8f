package testresults

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// EventKind says what an Event reports.
type EventKind string

// The kinds of event.
const (
	// Begin opens a log and names its runner.
	Begin EventKind = "begin"
	// Start says that a test is in progress. It has failed unless a later event has its key.
	Start EventKind = "start"
	// Finish returns a test's result, and replaces any earlier event with its key.
	Finish EventKind = "finish"
	// Drop cancels the earlier events with its key.
	Drop EventKind = "drop"
	// Unreliable says in its message why the log may not list every test.
	Unreliable EventKind = "unreliable"
	// End closes a log. A log without it was cut off.
	End EventKind = "end"
)

// Event is one line of the log that is kept for each invocation of a runner.
// Events are written as they happen, so that the log of a killed run still shows how far it got.
type Event struct {
	Kind EventKind `json:"kind"`
	// Key distinguishes tests within a log, even if they have the same ID.
	Key string `json:"key,omitempty"`
	// Order ranks tests with the same ID, for a runner that reports them in no fixed order.
	Order int `json:"order,omitempty"`
	Test
}

// maxEventBytes limits one line of a log.
const maxEventBytes = 4 << 20

// unfinishedMessage is the message of a test that was in progress when its process ended.
const unfinishedMessage = "the test did not finish: its process crashed, exited or was stopped"

// ReadEvents reads the log of one invocation. Paths lose the prefixes in roots.
func ReadEvents(log io.Reader, roots Roots) Report {
	var replay eventReplay
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, maxEventBytes)
	damaged := false
	for lines.Scan() {
		var event Event
		err := json.Unmarshal(lines.Bytes(), &event)
		if err != nil {
			damaged = true
			continue
		}
		replay.add(event)
	}
	report := replay.report(roots)
	if report.Problem == "" && (damaged || lines.Err() != nil || !replay.ended) {
		report.Problem = fmt.Sprintf("the results of %s are cut off: it crashed, exited early or was stopped, or the disk is full; run the command by hand to see which",
			cmp.Or(replay.runner, "a test runner"))
	}
	return report
}

// eventReplay keeps the last event of each key, in the order in which the keys first came.
type eventReplay struct {
	runner  string
	problem string
	ended   bool
	events  []Event
	index   map[string]int
}

func (r *eventReplay) add(event Event) {
	switch event.Kind {
	case Begin:
		r.runner = event.Runner
	case End:
		r.ended = true
	case Unreliable:
		r.problem = event.Message
	case Start, Finish, Drop:
		if i, seen := r.index[event.Key]; seen {
			r.events[i] = event
			return
		}
		if r.index == nil {
			r.index = map[string]int{}
		}
		r.index[event.Key] = len(r.events)
		r.events = append(r.events, event)
	}
}

func (r *eventReplay) report(roots Roots) Report {
	report := Report{Problem: roots.Strip(r.problem)}
	if r.runner != "" {
		report.Runners = []string{r.runner}
	}
	slices.SortStableFunc(r.events, func(a, b Event) int { return cmp.Compare(a.Order, b.Order) })
	for _, event := range r.events {
		if event.Kind == Drop {
			continue
		}
		test := event.Test
		test.Runner = r.runner
		if event.Kind == Start {
			test.Status = Failed
			test.Message = unfinishedMessage
		}
		report.Tests = append(report.Tests, test)
	}
	normalizeTests(report.Tests, roots)
	return report
}

// normalizeTests makes the tests of one invocation independent of the folder that they ran in, and returns each its own ID.
func normalizeTests(tests []Test, roots Roots) {
	for i := range tests {
		test := &tests[i]
		test.ID = roots.Strip(test.ID)
		test.Suite = roots.Strip(test.Suite)
		test.Path = roots.Strip(test.Path)
		test.Message = clip(roots.Strip(test.Message))
	}
	numberDuplicates(tests)
}

// numberDuplicates appends " #2", " #3" and so on to the IDs that occur more than once.
func numberDuplicates(tests []Test) {
	taken := make(map[string]bool, len(tests))
	for _, test := range tests {
		taken[test.ID] = true
	}
	count := make(map[string]int, len(tests))
	for i := range tests {
		id := tests[i].ID
		count[id]++
		if count[id] == 1 {
			continue
		}
		// A test's own title may end in what looks like such a number.
		for taken[id+" #"+strconv.Itoa(count[id])] {
			count[id]++
		}
		tests[i].ID = id + " #" + strconv.Itoa(count[id])
	}
}

// severity ranks the results of a test that ran more than once.
var severity = map[Status]int{Skipped: 1, Passed: 2, NotBuilt: 3, Failed: 4}

// Merge joins the reports of several invocations and sorts the tests by ID. A test that ran more than
// once has failed if it ever failed, and is skipped only if it never ran.
func Merge(reports ...Report) Report {
	var merged Report
	index := map[string]int{}
	for _, report := range reports {
		merged.Runners = append(merged.Runners, report.Runners...)
		merged.Problem = cmp.Or(merged.Problem, report.Problem)
		for _, test := range report.Tests {
			i, seen := index[test.ID]
			if !seen {
				index[test.ID] = len(merged.Tests)
				merged.Tests = append(merged.Tests, test)
			} else if severity[test.Status] > severity[merged.Tests[i].Status] {
				merged.Tests[i] = test
			}
		}
	}
	slices.Sort(merged.Runners)
	merged.Runners = slices.Compact(merged.Runners)
	slices.SortFunc(merged.Tests, func(a, b Test) int { return cmp.Compare(a.ID, b.ID) })
	return merged
}
