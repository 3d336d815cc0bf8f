package config

import (
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestASummaryKeepsTheDigestAndNoSecret(t *testing.T) {
	whole, err := Parse(Path, []byte(`# sesame
commands:
  test:
    - {run: [sh, -c, "a <b> & \"é\"\n\u2028\\ 😀", "", "null", sesame], dir: app, env: {TOKEN: sesame, EMPTY: ""}}
    - {run: [make]}
network: {allow: [example.com], headers: {example.com: {X-Key: sesame}}}
paths: {tests: ["spec/**"], none: []}
findings: {STUB: note}
`))
	if err != nil {
		t.Fatal(err)
	}
	text := whole.Summary(strings.NewReplacer("sesame", "[redacted]").Replace)
	if strings.Contains(text, "sesame") {
		t.Errorf("the summary is %s", text)
	}
	sample, err := os.ReadFile("testdata/summary-1.txt")
	if err != nil {
		t.Fatalf("%v; a new one would be\n%s", err, text)
	}
	command := whole.Commands["test"]
	command.Argv[5] = "[redacted]"
	command.Env["TOKEN"] = "[redacted]"
	want := []any{whole.Digest, whole.Commands, whole.Paths, whole.Findings}
	for _, text := range []string{text, string(sample)} {
		parsed, err := ParseSummary(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := []any{parsed.Digest, parsed.Commands, parsed.Paths, parsed.Findings}; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	}
}
