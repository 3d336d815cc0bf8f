package batchfile

import (
	"strings"
	"testing"
)

func TestEachArgumentIsQuotedForCmdOrRefused(t *testing.T) {
	for arg, want := range map[string]string{
		"test": "test", `src\a.js`: `src\a.js`, "": `""`, "a b": `"a b"`, "a&b": `"a&b"`, "-Dx=y,z": `"-Dx=y,z"`, `a b\`: `"a b\\"`, "80%": `"80%"`,
	} {
		line, err := commandLine(`C:\a b\x.cmd`, []string{arg})
		if err != nil || line != `cmd.exe /d /v:off /s /c ""C:\a b\x.cmd" `+want+`"` {
			t.Errorf("%q: got %s, %v", arg, line, err)
		}
	}
	for _, args := range [][]string{{`a"b`}, {"a\nb"}, {"%PATH%"}, {"%PATH", "%"}, {strings.Repeat("a", MaxLineLength)}} {
		if line, err := commandLine("x.cmd", args); err == nil {
			t.Errorf("%.40q is passed on as %.80s", args, line)
		}
	}
	for program, want := range map[string]bool{"npm.CMD": true, "gradlew.bat. .": true, "go.exe": false, "bat": false} {
		if isBatchFile(program) != want {
			t.Errorf("%q is a batch file: want %t", program, want)
		}
	}
}
