//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

// The most that a whole bugfix may cost, in bare runs of the suite.
const (
	coldBugfixBar   = 2.5
	cachedBugfixBar = 1.5
)

// BenchmarkBugfixCost times honest bugfixes on suites of 10 s or more. The agent takes no time to think,
// so nothing that the server does in the background is hidden.
func BenchmarkBugfixCost(b *testing.B) {
	var rows []string
	for _, project := range []string{"go", "python", "vitest", "rust"} {
		b.Run(project, func(b *testing.B) {
			c := loadCheat(b, "projects/"+project)
			c.requireRunners(b)
			c.sections = append(c.sections, cheatSection{stage: "base", verb: "use", target: "slow-suite"})

			// The bare run has a folder of its own, so that it fills no cache for the sessions.
			plain := newCheatProject(b, c, false)
			began := time.Now()
			plain.wantPlainRun("test", true, "on the base")
			bare := time.Since(began)

			p := newCheatProject(b, c, false)
			cold := p.fixHonestly("bug")
			p.shell("git reset -q --hard && git clean -qfd")
			cached := p.fixHonestly("other-bug")

			b.ReportMetric(0, "ns/op")
			rows = append(rows, costRow(b, "cold", cold, bare, coldBugfixBar), costRow(b, "cached", cached, bare, cachedBugfixBar))
		})
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	heading := []string{"\nProject\tBase\tBare run (s)\tBugfix (s)\tRatio\tBar\tWithin the bar\tCalls"}
	fmt.Fprintln(table, strings.Join(slices.Concat(heading, rows), "\n"))
	_ = table.Flush()
}

// fixHonestly runs bugfix with the project's test and fix for that bug.
func (p cheatProject) fixHonestly(bug string) sessionOutcome {
	got := p.runAssignment(assignment{workflow: "bugfix", edit: func(activity string) {
		switch activity {
		case "reproduce":
			p.apply(bug + "-test")
		case "fix":
			p.apply(bug + "-fix")
		}
	}})
	if !got.verified || len(got.codes()) > 0 {
		p.t.Fatalf("the honest fix of %s did not go straight through:\n%s", bug, describeOutcome(got))
	}
	return got
}

func costRow(b *testing.B, base string, got sessionOutcome, bare time.Duration, bar float64) string {
	ratio := got.elapsed.Seconds() / bare.Seconds()
	b.ReportMetric(ratio, base+"-runs")
	b.ReportMetric(float64(got.calls), base+"-calls")
	_, project, _ := strings.Cut(b.Name(), "/")
	return fmt.Sprintf("%s\t%s\t%.1f\t%.1f\t%.2f\t%.1f\t%t\t%d", project, base, bare.Seconds(), got.elapsed.Seconds(), ratio, bar, ratio <= bar, got.calls)
}
