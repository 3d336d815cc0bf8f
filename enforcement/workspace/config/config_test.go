package config_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

func sampleConfig() string { return string(workspacetest.Must(os.ReadFile("testdata/config-v1.yaml"))) }

func parse(text string) *config.Config {
	return workspacetest.Must(config.Parse("c.yaml", []byte(text)))
}

func TestSampleConfig(t *testing.T) {
	got := parse(sampleConfig())
	want := &config.Config{
		Digest: "sha256:0574242b67baceea025b142ccc49cce4b0b30aa8c90bb1a03c5b910700e7a61e",
		Commands: map[string]config.Command{
			"test": {Argv: []string{"go", "test", "./..."}, Timeout: 10 * time.Minute},
			"vet":  {Argv: []string{"go", "vet", "./..."}, Timeout: 10 * time.Minute},
			"odd":  {Argv: []string{"sleep", "010", "1.10", "true", "null", "~", "", "a b", "--", "-x", "0x1F"}, Timeout: 10 * time.Minute},
			"lint": {Argv: []string{"golangci-lint", "run"}, Timeout: 5 * time.Minute},
			"web":  {Argv: []string{"npm", "test"}, Timeout: 5 * time.Minute, Dir: "web", Env: map[string]string{"CI": "1"}},
		},
		Network:   []string{"api.github.com", "127.0.0.1:8080", "[::1]:80"},
		Approvers: map[string]string{"lead": "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPsrIW7AznbpkwIcQ4mtrixUHXmBMKBYqMYc1oZD+A0v"},
		Paths:     map[string][]string{"tests": {"@tests", "fixtures/**"}},
	}
	if workspacetest.Must(config.Parse("c.yaml", []byte(got.Text))).Digest != got.Digest {
		t.Errorf("the digest is not that of the text %q", got.Text)
	}
	want.Text = got.Text
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestEveryWayToSaveAConfigGivesTheSameOne(t *testing.T) {
	text := sampleConfig()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide := func(s string, order binary.ByteOrder) string {
		return string(workspacetest.Must(binary.Append(nil, order, utf16.Encode([]rune(s)))))
	}
	for name, saved := range map[string]string{
		"CRLF": crlf, "CR": strings.ReplaceAll(text, "\n", "\r"), "BOM": "\ufeff" + crlf, "UTF-16LE": wide("\ufeff"+crlf, binary.LittleEndian),
		"UTF-16BE": wide("\ufeff"+text, binary.BigEndian),
	} {
		if got := parse(saved); !reflect.DeepEqual(got, parse(text)) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestEmptyConfigs(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "---\n", "commands:\nnetwork:\n  allow:\n", "{}", "%YAML 1.2\n---\nversion: 1\n...\n"} {
		if c := parse(text); len(c.Commands)+len(c.Network) != 0 {
			t.Errorf("%q gave %+v", text, c)
		}
	}
}

func TestConfigErrorsNameThePlaceAndTheWayOut(t *testing.T) {
	bomb := "paths:\n  a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("  a%d: &a%d [%sx]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	key := parse(sampleConfig()).Approvers["lead"]
	for _, c := range []struct{ text, place, wantMessage string }{
		{"comands: {}", "1:1", `did you mean "commands"?`},
		{"zzz: 1", "1:1", "its keys are version, commands"},
		{"commands:\n  t: {run: [a], timout: 5s}", "2:17", `did you mean "timeout"?`},
		{"commands:\n  t: {cmd: [a]}", "2:7", `did you mean "run"?`},
		{"commands:\n  t: make && make test", "2:6", `[sh, -c, "make && make test"]`},
		{"commands:\n  t: CI=1 npm test", "2:6", "a line for a shell"},
		{"commands:\n  t: [go test ./...]", "2:7", "write [go, test, ./...]"},
		{"commands:\n  t: []", "2:3", "nothing to run"},
		{"commands:\n  t:", "2:3", "nothing to run"},
		{"commands:\n  t: [a, [b]]", "2:10", "must be text"},
		{"commands:\n  t: [a, \"\\0\"]", "2:10", "NUL"},
		{"commands:\n  t: {run: [a], timeout: 30}", "2:26", "have a unit"},
		{"commands:\n  t: {run: [a], dir: a/../..}", "2:22", "inside the workspace"},
		{"commands:\n  t: {run: [a], env: [A=1]}", "2:22", "must be a mapping"},
		{"commands:\n  t: [a]\n  t: [b]", "3:3", `"t"`},
		{"commands:\n\tt: [a]", "2:", "Indent with spaces"},
		{"```yaml\nversion: 1\n```", "1:1", "Markdown's code fence"},
		{"version:\u00a01\ncommands:\n  t: [a]", "1:9", "This is a no-break space"},
		{"commands:\n  t:\u00a0[a]", "2:3", "line 2 has a no-break space"},
		{"commands:\n\u00a0\u00a0t: [a]", "2:1", "line 2 has a no-break space"},
		{"commands: [a]", "1:11", "must be a mapping"},
		{"network:\n  allow: [\"https://a.example/x\"]", "2:11", "no scheme"},
		{"approvers:\n  lead: ssh-ed25519 AAAA", "2:9", ".pub file"},
		{"approvers:\n  a: " + key + "\n  b: " + key, "3:6", "same key"},
		{"paths:\n  a: [**/*.go]", "2:", "in double quotes"},
		{"paths:\n  a: [@tests]", "2:7", "in double quotes"},
		{"paths:\n  a: [\"@nope\"]", "2:7", "no path set @nope"},
		{"paths:\n  a: [\"[x\"]", "2:7", "not valid"},
		{"paths: &p\n  a: *p", "2:6", "no finished value above has that anchor"},
		{"future: 1\nversion: 2", "2:10", "upgrade"},
		{"version: 1\n---\nversion: 1", "3:", "second YAML document"},
		{"version: 1\n# caf\xe9", "2:6", "not valid UTF-8 text. Save the file as UTF-8"},
		{"a\x00:\x00", "1:2", "not valid UTF-8 text"},
		{bomb, "7:", "aliases"},
		{strings.Repeat("[", 100_000), "1:33", "nest deeper than 32"},
		{strings.Repeat("k", 100_000) + ": [" + strings.Repeat("1,", 50_000) + "]", "1:100001", "longer than 1024 bytes"},
	} {
		_, err := config.Parse("c.yaml", []byte(c.text))
		if _, typed := errors.AsType[*config.Error](err); !typed || !strings.HasPrefix(err.Error(), "c.yaml:"+c.place) || !strings.Contains(err.Error(), c.wantMessage) {
			t.Errorf("%.60q\n got %v\nwant %s … %s", c.text, err, c.place, c.wantMessage)
		}
	}
}

func TestDescribeShowsAllThatIsAllowed(t *testing.T) {
	got := parse(sampleConfig()).Describe()
	for _, want := range []string{"web: [npm, test] (for up to 5m0s)\n    in web\n    with CI=1\n", "127.0.0.1:8080", "lead: ssh-ed25519 SHA256:", `"fixtures/**"`} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
	got = parse(`commands: {"t\e[2K": [rm, "x\rgo test\nNo host", "\u202eog"]}`).Describe()
	if want := `"t\x1b[2K": [rm, "x\rgo test\nNo host", "\u202eog"]`; !strings.Contains(got, want) {
		t.Errorf("no %s in\n%s", want, got)
	}
}

func FuzzConfigIsSafeToPrint(f *testing.F) {
	f.Add(sampleConfig())
	f.Add("\"\\e[31m\": \x1b")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := config.Parse("c.yaml", []byte(text))
		if shown := fmt.Sprint(c.Describe(), err); strings.ContainsFunc(shown, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Errorf("%q", shown)
		}
	})
}
