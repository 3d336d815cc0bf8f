package testresults

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/lazy"
)

// JUnit is the runner of a test that was read from JUnit XML.
const JUnit = "junit"

type junitCase struct {
	Name     string       `xml:"name,attr"`
	Class    string       `xml:"classname,attr"`
	File     string       `xml:"file,attr"`
	Status   string       `xml:"status,attr"`
	Failures []junitFault `xml:"failure"`
	Errors   []junitFault `xml:"error"`
	Skipped  *junitFault  `xml:"skipped"`
}

type junitFault struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

var (
	// junitParameters matches a name such as "adds()", "adds(int)[2]" or "test_add[1-2]".
	junitParameters = lazy.Regexp(`^([\pL_$][\pL\pN_$]*)(?:\([^)]*\)|\{[^}]*\})?(\[.*\])?$`)
	// foreignFrame matches a stack frame of Java itself or of a test framework.
	foreignFrame = lazy.Regexp(`(?m)^\s+at (?:app//)?(?:java\.|jdk\.|sun\.|junit\.|worker\.org\.|org\.(?:junit|testng|gradle|opentest4j|apache\.maven)\.).*\n?`)
)

func readJUnit(text io.Reader) Report {
	report := Report{Runners: []string{JUnit}}
	decoder := xml.NewDecoder(withoutControlCodes{text})
	decoder.CharsetReader = decodeCharset
	var suites []string
	hasSuite := false
	for {
		token, err := decoder.Token()
		if element, ok := token.(xml.EndElement); ok && element.Name.Local == "testsuite" {
			suites = suites[:len(suites)-1]
		}
		if element, ok := token.(xml.StartElement); ok {
			var testCase junitCase
			switch element.Name.Local {
			case "testsuites":
				hasSuite = true
			case "testsuite":
				hasSuite = true
				suites = append(suites, attribute(element, "name"))
			case "testcase":
				err = decoder.DecodeElement(&testCase, &element)
				if err == nil {
					report.Tests = append(report.Tests, testCase.test(suites))
				}
			case "failure", "error": // of a suite, outside its tests
				testCase.Errors = make([]junitFault, 1)
				err = decoder.DecodeElement(&testCase.Errors[0], &element)
				report.Tests = append(report.Tests, testCase.test(suites))
			}
		}
		switch {
		case err == nil:
			continue
		case !errors.Is(err, io.EOF):
			report.Problem = fmt.Sprintf("is cut off or is not well-formed XML (%v); see whether the runner crashed or the disk is full", err)
		case !hasSuite:
			return Report{Problem: "is XML but has no testsuite element; have the runner write JUnit XML or TAP"}
		}
		return report
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}

func decodeCharset(label string, input io.Reader) (io.Reader, error) {
	if strings.HasPrefix(strings.ToLower(label), "utf-16") {
		return input, nil // decoded already, by its byte order mark
	}
	return decodeNamedCharset(label, input)
}

// withoutControlCodes drops the bytes that XML forbids. Runners copy them from the output of tests.
type withoutControlCodes struct{ io.Reader }

func (r withoutControlCodes) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	kept := slices.DeleteFunc(buffer[:n], func(c byte) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' })
	return len(kept), err
}

func (c junitCase) test(suites []string) Test {
	suite := cmp.Or(strings.TrimSpace(c.Class), strings.Join(suites, "."))
	name := strings.TrimSpace(c.Name)
	test := Test{ID: suite + "." + strings.TrimSuffix(name, "()"), Suite: suite, Name: name, Path: c.File, Runner: JUnit, Status: Passed}
	if suite == "" || name == "" || suite == name {
		test.ID = cmp.Or(name, suite, "unnamed test")
	}
	if match := junitParameters().FindStringSubmatch(name); match != nil {
		test.Name = match[1]
		test.Case = match[2] != ""
	} else if strings.HasPrefix(name, "[") {
		test.Case = true // Gradle names a case by its number and arguments alone
	}
	faults := slices.Concat(c.Failures, c.Errors)
	for _, fault := range faults {
		test.Message += fault.String() + "\n"
	}
	status := strings.ToLower(c.Status)
	switch {
	case len(faults) > 0 && faults[0].Message == "collection failure": // pytest's words
		test.Status = NotBuilt
	case c.Skipped != nil && (len(faults) == 0 || c.Skipped.Type == "todo"):
		test.Status = Skipped
	case len(faults) > 0, slices.Contains([]string{"fail", "failed", "failure", "error"}, status):
		test.Status = Failed
	case slices.Contains([]string{"skip", "skipped", "notrun", "disabled", "pending", "ignored"}, status):
		test.Status = Skipped
	}
	return test
}

func (f junitFault) String() string {
	text := strings.TrimSpace(foreignFrame().ReplaceAllString(f.Text, ""))
	if strings.Contains(text, f.Message) {
		return text
	}
	return f.Message + "\n" + text
}
