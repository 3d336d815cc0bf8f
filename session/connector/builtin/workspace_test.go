//go:build unix

package builtin

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/session/connector"
)

func (b *fixture) shell(line string) string {
	b.Helper()
	b.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir = b.dir
	cmd.Env = append(os.Environ(), "GIT_AUTHOR_NAME=dev", "GIT_AUTHOR_EMAIL=dev@example.com", "GIT_COMMITTER_NAME=dev", "GIT_COMMITTER_EMAIL=dev@example.com")
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

func TestReadHandlesEncodingsAndLineEndings(t *testing.T) {
	b := newFixture(t, "")
	b.write("a.txt", "one\r\ntwo\nthree", "bom", "\ufeffé", "wide", "\xff\xfeh\x00i\x00", "empty", "", "image", "a\x00b", "latin", "caf\xe9",
		"long", strings.Repeat(strings.Repeat("x", 1023)+"\n", 200), "line", strings.Repeat("é", maxTextBytes)+"\nnext\n")
	b.wantResult("fs:read", args{"path": "a.txt"}, `{"text":"one\r\ntwo\nthree"}`)
	b.wantResult("fs:read", args{"path": filepath.Join(b.dir, "a.txt"), "from_line": 2, "lines": 1}, `{"text":"two\n","next_line":3}`)
	b.wantResult("fs:read", args{"path": "a.txt", "from_line": 9}, `{"text":""}`)
	b.wantResult("fs:read", args{"path": "bom"}, `{"text":"é"}`)
	b.wantResult("fs:read", args{"path": "wide"}, `{"text":"hi"}`)
	b.wantResult("fs:read", args{"path": "empty"}, `{"text":""}`)
	b.wantResult("fs:read", args{"path": "latin"}, "caf\ufffd")
	b.wantResult("fs:read", args{"path": "long"}, `"next_line":129,"truncated":true`)
	b.wantResult("fs:read", args{"path": "line"}, `é","next_line":2,"truncated":true`)
	b.check(syscall.Mkfifo(filepath.Join(b.dir, "pipe"), 0o600))
	for _, name := range []string{"image", "pipe", "."} {
		b.wantFailure(notText, "fs:read", args{"path": name})
	}
	b.wantFailure(notFound, "fs:read", args{"path": "a.txt/b"})
	b.wantFailure(notFound, "fs:list", args{"path": "nowhere"})
	b.wantFailure(connector.InvalidArgument, "fs:read", args{"path": "a.txt", "lines": -1})
}

func TestAWriteReplacesAFileAtomically(t *testing.T) {
	b := newFixture(t, "")
	b.shell("echo old > run; chmod 755 run; ln -s run alias; echo kept > ../outside/shared; ln ../outside/shared hard; touch fixed; chmod 444 fixed")
	b.wantResult("fs:write", args{"path": "new/deep/é.txt", "text": "é"}, `{"path":"new/deep/é.txt","bytes":2}`)
	b.wantResult("fs:write", args{"path": "alias", "text": "new "}, `"path":"run"`)
	b.wantResult("fs:write", args{"path": "hard", "text": ""})
	b.wantFailure(connector.Forbidden, "fs:write", args{"path": "fixed", "text": "x"})
	b.wantFailure(notText, "fs:write", args{"path": "new", "text": "x"})
	if got := b.shell("test -x run; test -L alias; cat new/deep/é.txt run hard ../outside/shared; find . -name '.tmp*'"); got != "énew kept\n" {
		t.Errorf("the files hold %q", got)
	}
}

func TestFilesStayWithinTheWorkspace(t *testing.T) {
	b := newFixture(t, "")
	b.write("../outside/note", "private", "store/config", "private", ".git", "gitdir: store\n", "state/key", "private", "settings/config.yaml", "open", "sub/.git/config", "private")
	b.shell("ln -s ../outside out; ln -s ../outside/new dangling; ln -s sub/.git inner; ln -s settings .lockstep; ln -s loop loop")
	const snapshot = "find .. -type f -exec cksum {} + | sort; find .. | sort"
	before := b.shell(snapshot)
	for _, name := range []string{"../outside/note", filepath.Join(b.outside, "note"), "out/note", "out/a/b", "dangling", "sub/../../outside/note", ".git", "store/config",
		".GIT/config", ".git./config", "GIT~1/config", ".g\u200cit/config", ".git::$INDEX_ALLOCATION/config", "sub/.git/config", "inner/config", "state/key"} {
		b.wantFailure(connector.Forbidden, "fs:read", args{"path": name})
		b.wantFailure(connector.Forbidden, "fs:write", args{"path": name, "text": "x"})
		b.wantFailure(connector.Forbidden, "fs:list", args{"path": name})
	}
	for _, name := range []string{".lockstep/config.yaml", ".Lockstep/x", "settings/config.yaml", "sub/.lockstep/x", "LOCKST~1/x"} {
		b.wantFailure(connector.Forbidden, "fs:write", args{"path": name, "text": "x"})
	}
	b.wantFailure(connector.Failed, "fs:read", args{"path": "loop"})
	b.wantResult("fs:search", args{"pattern": "private|open"}, `{"matches":[{"path":"settings/config.yaml","line":1,"text":"open"}]}`)
	b.wantResult("fs:list", args{"glob": "**"}, `{"path":"out","type":"link"}`, "!note", "!.git", "!key", "!store")
	if after := b.shell(snapshot); after != before {
		t.Errorf("the files changed from\n%s\nto\n%s", before, after)
	}
	b.call.Workspace = ""
	b.wantFailure(notConfigured, "fs:list", nil)
}

func TestNoClientsSettingsAreWritten(t *testing.T) {
	b := newFixture(t, "")
	b.write("shared/claude.json", "{}", "shared/cursor/mcp.json", "{}", ".claude/keep", "", ".github/keep", "")
	b.shell("ln -s ../shared/claude.json .claude/settings.json; ln -s shared/cursor .cursor; ln -s .github hub")
	for _, name := range []string{".claude/settings.local.json", ".codex/config.toml", ".cursor/hooks.json", ".gemini/settings.json",
		".vscode/mcp.json", ".vscode/tasks.json", ".mcp.json", ".github/hooks/x.json", ".github/copilot/settings.json", ".github/mcp.json",
		"app/.claude/settings.json", "app/.mcp.json", ".MCP.json.", "MCP~1.JSO", "GITHUB~1/Hooks/x.json", ".github/./hooks/x.json",
		"shared/claude.json", "shared/cursor/mcp.json", "hub/hooks/x.json", filepath.Join(b.dir, ".claude/settings.json")} {
		b.wantFailure(connector.Forbidden, "fs:write", args{"path": name, "text": "x"}, "can name commands")
	}
	b.wantResult("fs:read", args{"path": ".claude/settings.json"}, `{"text":"{}"}`)
	for _, name := range []string{".github/CODEOWNERS", "hooks/use.ts", "mcp.json", "shared/other.json", "claude/notes.md"} {
		b.wantResult("fs:write", args{"path": name, "text": "x"}, `"bytes":1`)
	}
}

func TestListsAndSearchesSkipWhatGitIgnores(t *testing.T) {
	b := newFixture(t, "")
	b.write(".gitignore", "deps/\n*.log\n", "deps/x.go", "Needle", "a.log", "needle", "src/a.go", "hay\r\nNeedle (1)\r\n", "src/in/b.go", "needle", "src/c.bin", "needle\x00",
		"min.js", strings.Repeat("é", 5000)+"pin"+strings.Repeat("é", 5000), "many", strings.Repeat("straw\n", 300))
	b.shell("git init -q")
	b.wantResult("fs:list", args{"path": "src"}, `[{"path":"src/a.go","type":"file","size":17},{"path":"src/c.bin","type":"file","size":7},{"path":"src/in","type":"folder"}]`)
	b.wantResult("fs:list", args{"glob": "*.go"}, "src/a.go", "src/in/b.go", "!deps")
	b.wantResult("fs:list", args{"path": "src", "glob": "in/*"}, "src/in/b.go", "!a.go")
	b.wantResult("fs:search", args{"pattern": "needle", "ignore_case": true}, `[{"path":"src/a.go","line":2,"text":"Needle (1)"},{"path":"src/in/b.go","line":1,"text":"needle"}]`)
	b.wantFailure(connector.Forbidden, "fs:search", args{"pattern": "Needle", "path": "deps"}, "fs.allow_ignored")
	b.wantResult("fs:search", args{"pattern": "(1", "literal": true, "path": "src/a.go"}, `"line":2`)
	b.wantResult("fs:search", args{"pattern": "straw$"}, `"line":200,"text":"straw"}],"truncated":true`)
	if found := b.wantResult("fs:search", args{"pattern": "pin"}, "épiné", "!\ufffd"); len(found) > 2*maxMatchBytes {
		t.Errorf("a match has %d bytes", len(found))
	}
	b.wantFailure(connector.InvalidArgument, "fs:search", args{"pattern": "(1"}, "literal")
	b.wantFailure(connector.InvalidArgument, "fs:list", args{"glob": "[a"})
	for i := range maxEntries + 1 {
		b.write(fmt.Sprint("wide/", i), "")
	}
	b.wantResult("fs:list", args{"path": "wide"}, `"truncated":true`)
}

func TestGitReportsOnlyOnTheWorkspace(t *testing.T) {
	b := newFixture(t, "")
	b.wantFailure(noRepository, "git:status", nil)
	b.shell("git init -qb main")
	b.wantResult("git:status", nil, `{"branch":"main","clean":true,"changes":[]}`)
	b.write("app/a b.txt", "one\n", "other.txt", "private\n")
	b.shell("git add -A; git commit -qm First -m 'The body.'; echo more >> other.txt; git commit -qam Other; git commit -q --allow-empty -m Empty")
	b.wantResult("git:log", args{"limit": 2}, `"subject":"Empty"`, `"subject":"Other"`, "!First", `"truncated":true`)
	b.wantResult("git:log", args{"from": "HEAD~1"}, "Empty", "!Other", "!truncated")
	b.wantResult("git:diff", args{"from": "HEAD~2", "to": "HEAD", "stat": true}, `1\t0\tother.txt`)
	b.write("app/a b.txt", "two\n", "app/é.txt", "new\n", "app/staged", "staged\n", "other.txt", "changed\n")
	b.shell("git add app/staged")
	b.call.Workspace = filepath.Join(b.dir, "app")
	b.wantResult("git:status", nil, `"clean":false,"changes":[{"path":"a b.txt","status":" M"},{"path":"staged","status":"A "},{"path":"é.txt","status":"??"}]`)
	b.wantResult("git:diff", nil, `-one\n+two`, "+staged", "!other", "!app/")
	b.wantResult("git:diff", args{"staged": true}, "+staged", "!two")
	b.wantResult("git:log", nil, `"author":"dev"`, `"subject":"First","body":"The body."`, "!Other")
	b.wantFailure(connector.Forbidden, "git:diff", args{"paths": []string{"../other.txt"}})
	b.wantResult("git:diff", args{"paths": []string{":/other.txt"}}, `{"diff":""}`)
	for _, revision := range []string{"--output=made", "HEAD:other.txt", "HEAD~1..HEAD", "^HEAD", "nowhere"} {
		b.wantFailure(notFound, "git:diff", args{"from": revision})
	}
	b.write("app/staged", strings.Repeat("a long file\n", 100_000))
	b.wantResult("git:diff", nil, `"truncated":true`)
}

func TestGitRunsNoProgramThatTheRepositoryNames(t *testing.T) {
	b := newFixture(t, "")
	b.write("a", "one\n", ".gitattributes", "* filter=x=y diff=x\n", "../outside/spy", "#!/bin/sh\ntouch \"$0.ran\"; cat\n")
	b.shell(`chmod +x ../outside/spy; git init -q; git add -A; git commit -qm First; echo two > a
		for key in filter.x=y.clean filter.x=y.process diff.x.textconv diff.x.command diff.external core.fsmonitor core.pager; do git config $key ../outside/spy; done
		git config filter.x=y.required true`)
	index := b.shell("cksum .git/index")
	b.wantResult("git:status", nil, `"path":"a"`)
	b.wantResult("git:diff", nil, "+two")
	b.wantResult("git:log", nil, "First")
	b.wantResult("fs:search", args{"pattern": "two"}, `"path":"a"`)
	b.shell("test ! -e ../outside/spy.ran")
	if b.shell("cksum .git/index") != index {
		t.Error("the index was written")
	}
}

func TestACommandOfSeveralPartsRunsThemUpToAFailure(t *testing.T) {
	b := newFixture(t, `commands:
  both: [{run: [echo, one]}, {run: [echo, two]}]
  stops: [{run: [echo, one]}, {run: [sh, -c, 'exit 3']}, {run: [echo, three]}]`)
	b.wantResult("command:run", args{"name": "both"}, `{"exit_code":0,"output":"one\ntwo\n"}`)
	b.wantResult("command:run", args{"name": "stops", "allow_failure": true}, `{"exit_code":3,"output":"one\n"}`)
}

func TestACommandGetsItsInputOnlyAsEnvironment(t *testing.T) {
	b := newFixture(t, `commands:
  show: [sh, -c, 'echo "$INPUT_TAG|$INPUT_ALL|$INPUT_PATH|$LOCKSTEP_IDEMPOTENCY_KEY"; ls']
  fail: [sh, -c, 'echo Why >&2; exit 3']
  loud: [sh, -c, 'yes | head -c 3000000; echo end']
  slow: {run: [sleep, "600"], timeout: 50ms}
  gone: [./nowhere]`)
	b.wantResult("command:run", args{"name": "show", "input": args{"tag": "$(touch made); x", "all": []int{1, 2}, "PATH": "p"}},
		`{"exit_code":0,"output":"$(touch made); x|[1,2]|p|key-1\n"}`)
	b.wantFailure(commandFailed, "command:run", args{"name": "fail"}, "exited with 3", "Why")
	b.wantResult("command:run", args{"name": "fail", "allow_failure": true}, `"exit_code":3`)
	if result := b.wantResult("command:run", args{"name": "loud"}, `end\n","truncated":true`); len(result) < maxOutputBytes || len(result) > 2*maxOutputBytes {
		t.Errorf("the result has %d bytes", len(result))
	}
	b.wantFailure(connector.TimedOut, "command:run", args{"name": "slow", "allow_failure": true})
	b.wantFailure(notConfigured, "command:run", args{"name": "gone"})
	b.wantFailure(notConfigured, "command:run", args{"name": "shew"}, "Did you mean show")
	for _, input := range []args{{"a=b": 1}, {"a": "\x00"}, {"a": 1, "A": 2}, {"a": strings.Repeat("x", maxEnvironmentBytes)}} {
		b.wantFailure(connector.InvalidArgument, "command:run", args{"name": "show", "input": input})
	}
}
