package testresults

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// TAP is the runner of a test that was read from the Test Anything Protocol.
const TAP = "tap"

var (
	tapResult    = lazyregexp.New(`^(not )?ok\b(?:\s+(\d+)\b)?\s*(?:- ?)?(.*)$`)
	tapDirective = lazyregexp.New(`(?i)(?:^|\s)#\s*(skip|todo|time=)`)
	tapPlan      = lazyregexp.New(`^1\.\.(\d+)\s*(#.*)?$`)
	tapSummary   = lazyregexp.New(`^#\s*(Subtest\b|(tests|suites|pass|fail|cancelled|skipped|todo|duration_ms)\s+[\d.]+$|Looks like)`)
	tapEscapes   = strings.NewReplacer(`\#`, "#", `\\`, `\`)
)

type tapReader struct {
	tests []Test
	// indents holds each test's indentation. Subtests are indented further than the parent that follows them.
	indents []int
	// message collects the lines about the last test, if it failed.
	message *Excerpt
	// yamlIndent is the indentation of the open block of YAML, or -1.
	yamlIndent       int
	planned, counted int
	hasPlan          bool
	bailedOut        string
}

func readTAP(text io.Reader) Report {
	reader := tapReader{yamlIndent: -1}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxEventBytes)
	for lines.Scan() {
		reader.add(strings.TrimRight(StripControlCodes(lines.Text()), " \t"))
	}
	reader.endMessage()
	report := Report{Runners: []string{TAP}, Tests: reader.tests}
	switch {
	case lines.Err() != nil:
		report.Problem = fmt.Sprintf("cannot be read to its end (%v); make the tests print shorter lines", lines.Err())
	case reader.bailedOut != "":
		report.Problem = fmt.Sprintf("stops early with %q; fix that, so that the other tests run", clip(reader.bailedOut))
	case !reader.hasPlan && len(reader.tests) == 0:
		return Report{Problem: "is neither JUnit XML nor TAP; have the runner write one of them"}
	case !reader.hasPlan:
		report.Problem = "has no plan line such as 1..5, so it may be cut off; see whether the runner crashed"
	case reader.planned != reader.counted:
		report.Problem = fmt.Sprintf("plans %d tests and lists %d; see whether the runner crashed or exited early", reader.planned, reader.counted)
	}
	return report
}

func (r *tapReader) add(line string) {
	text := strings.TrimLeft(line, " \t")
	indent := len(line) - len(text)
	if r.yamlIndent >= 0 && (text == "" || indent >= r.yamlIndent) {
		if text == "..." && indent == r.yamlIndent {
			r.yamlIndent = -1
		} else if r.message != nil {
			r.message.add(line[min(r.yamlIndent, len(line)):] + "\n")
		}
		return
	}
	r.yamlIndent = -1
	if match := tapResult().FindStringSubmatch(text); match != nil {
		r.addResult(indent, match[1] != "", match[2], match[3])
		return
	}
	plan := tapPlan().FindStringSubmatch(text)
	switch {
	case plan != nil && indent == 0:
		count, _ := strconv.Atoi(plan[1])
		r.planned += count // the reports of several programs may follow one another
		r.hasPlan = true
		r.endMessage()
	case text == "---" && indent > 0:
		r.yamlIndent = indent
	case strings.HasPrefix(text, "Bail out!"):
		r.bailedOut = text
	case tapSummary().MatchString(text):
		r.endMessage()
	case strings.HasPrefix(text, "#") && r.message != nil:
		r.message.add(strings.TrimSpace(text[1:]) + "\n")
	}
}

func (r *tapReader) addResult(indent int, failed bool, number, description string) {
	r.endMessage()
	status := Passed
	if failed {
		status = Failed
	}
	if at := tapDirective().FindStringSubmatchIndex(description); at != nil {
		if !strings.EqualFold(description[at[2]:at[3]], "time=") {
			status = Skipped
		}
		description = description[:at[0]]
	}
	if indent == 0 {
		r.counted++
	}
	name := cmp.Or(tapEscapes.Replace(strings.TrimSpace(description)), "test "+cmp.Or(number, strconv.Itoa(len(r.tests)+1)))
	for i := len(r.tests) - 1; i >= 0 && r.indents[i] > indent; i-- {
		r.tests[i].ID = name + " > " + r.tests[i].ID
		r.tests[i].Suite = name
	}
	r.tests = append(r.tests, Test{ID: name, Name: name, Runner: TAP, Status: status})
	r.indents = append(r.indents, indent)
	if status == Failed {
		r.message = &Excerpt{}
	}
}

func (r *tapReader) endMessage() {
	if r.message != nil {
		r.tests[len(r.tests)-1].Message = r.message.String()
		r.message = nil
	}
}
