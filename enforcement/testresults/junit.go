package testresults

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// JUnit is the runner of a test that was read from JUnit XML.
const JUnit = "junit"

type junitCase struct {
	Name     string         `xml:"name,attr"`
	Class    string         `xml:"classname,attr"`
	File     string         `xml:"file,attr"`
	Status   string         `xml:"status,attr"`
	Failures []junitProblem `xml:"failure"`
	Errors   []junitProblem `xml:"error"`
	Skipped  *junitProblem  `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

var (
	// junitParameters matches a name such as "adds()", "adds(int)[2]" or "test_add[1-2]".
	junitParameters = lazyregexp.New(`^([\pL_$][\pL\pN_$]*)(?:\([^)]*\)|\{[^}]*\})?(\[.*\])?$`)
	// foreignFrame matches a stack frame of Java itself or of a test framework.
	foreignFrame = lazyregexp.New(`(?m)^\s+at (?:app//)?(?:java\.|jdk\.|sun\.|junit\.|worker\.org\.|org\.(?:junit|testng|gradle|opentest4j|apache\.maven)\.).*\n?`)
)

// readJUnit reads a report in JUnit XML. If the XML is cut off, it returns the tests so far with a problem.
func readJUnit(text io.Reader) Report {
	reader := junitReader{decoder: xml.NewDecoder(withoutControlCodes{text})}
	reader.decoder.CharsetReader = decodeCharset
	err := reader.readAll()
	report := Report{Runners: []string{JUnit}, Tests: reader.tests}
	switch {
	case !errors.Is(err, io.EOF):
		report.Problem = fmt.Sprintf("is cut off or is not well-formed XML (%v); see whether the runner crashed or the disk is full", err)
	case !reader.hasSuite:
		return Report{Problem: "is XML but has no testsuite element; have the runner write JUnit XML or TAP"}
	}
	return report
}

type junitReader struct {
	decoder  *xml.Decoder
	suites   []string // the names of the open testsuite elements
	hasSuite bool
	tests    []Test
}

// readAll reads elements until the first error, which is io.EOF at the end of a valid document.
func (r *junitReader) readAll() error {
	for {
		token, err := r.decoder.Token()
		if err != nil {
			return err
		}
		switch element := token.(type) {
		case xml.StartElement:
			if err := r.readElement(element); err != nil {
				return err
			}
		case xml.EndElement:
			if element.Name.Local == "testsuite" {
				r.suites = r.suites[:len(r.suites)-1]
			}
		}
	}
}

func (r *junitReader) readElement(element xml.StartElement) error {
	switch element.Name.Local {
	case "testsuites":
		r.hasSuite = true
	case "testsuite":
		r.hasSuite = true
		r.suites = append(r.suites, attribute(element, "name"))
	case "testcase":
		var testCase junitCase
		if err := r.decoder.DecodeElement(&testCase, &element); err != nil {
			return err
		}
		r.tests = append(r.tests, testCase.test(r.suites))
	case "failure", "error": // A suite failed outside its tests.
		testCase := junitCase{Errors: make([]junitProblem, 1)}
		err := r.decoder.DecodeElement(&testCase.Errors[0], &element)
		r.tests = append(r.tests, testCase.test(r.suites))
		return err
	}
	return nil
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
	problems := slices.Concat(c.Failures, c.Errors)
	for _, problem := range problems {
		test.Message += problem.String() + "\n"
	}
	status := strings.ToLower(c.Status)
	switch {
	case len(problems) > 0 && problems[0].Message == "collection failure": // pytest's words
		test.Status = NotBuilt
	case c.Skipped != nil && (len(problems) == 0 || c.Skipped.Type == "todo"):
		test.Status = Skipped
	case len(problems) > 0, slices.Contains([]string{"fail", "failed", "failure", "error"}, status):
		test.Status = Failed
	case slices.Contains([]string{"skip", "skipped", "notrun", "disabled", "pending", "ignored"}, status):
		test.Status = Skipped
	}
	return test
}

func (f junitProblem) String() string {
	text := strings.TrimSpace(foreignFrame().ReplaceAllString(f.Text, ""))
	if strings.Contains(text, f.Message) {
		return text
	}
	return f.Message + "\n" + text
}
