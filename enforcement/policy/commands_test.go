//go:build unix

package policy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// testSystem has the real file system and a fixed environment.
type testSystem struct{}

func (testSystem) HomeDir() string        { return "/home/dev" }
func (testSystem) Getenv(string) string   { return "" }
func (testSystem) DirFS(dir string) fs.FS { return os.DirFS(dir) }

func reservedCommand(line string) string { return ShellUse(line, "", testSystem{}).ReservedCommand }

func shellWrites(line, dir string) []string { return ShellUse(line, dir, testSystem{}).ShellWrites }

func TestCommandsThatNeedNoOpenSessionAreAlwaysRefused(t *testing.T) {
	for line, want := range map[string]string{
		"lockstep waive latest --reason x":         ReservedReason("waive"),
		"lockstep trust --yes":                     ReservedReason("trust"),
		"cd x && lockstep close latest":            ReservedReason("close"),
		"LOCKSTEP reactivate latest":               ReservedReason("reactivate"),
		"lockstep init -y --client codex --remove": ReservedReason("init --remove"),
		"lockstep delete abc":                      ReservedReason("delete"),
		"lockstep key --json rotate":               ReservedReason("key rotate"),
		"lockstepd --host raft key retire 01":      ReservedReason("key retire"),
		"lockstep key replace-secret":              ReservedReason("key replace-secret"),
		"lockstep key > keys.pem":                  "",
		"lockstep key list":                        "",
		"lockstep key rotate --help":               "",
		"lockstep waive --help":                    "",
		"echo lockstep waive":                      "",
		"lockstep init":                            "",
		"gh issue close 1":                         "",
	} {
		if got := WhyNotRun(line, testSystem{}); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestAReservedCommandIsFound(t *testing.T) {
	for want, lines := range map[string][]string{
		"trust": {
			"lockstep trust", "lockstepd trust --yes", "/opt/my\\ tools/lockstep trust", `"$HOME/bin/lockstep" trust`, `lock"step" 'trust'`, `\lockstep trust`,
			"A=1 env -i -u B C=2 lockstep trust", "sudo -u root -E nice -n 5 timeout -s KILL 5 lockstep trust", "env -S 'lockstep trust'",
			"yes | lockstep trust", "cd x && (true; lockstep trust) &", "if true; then time lockstep trust; fi", `echo "$(lockstep trust)"`,
			"cat <(lockstep trust)", `bash -o pipefail -lc "sh -c 'lockstep trust'"`, "eval lockstep trust", "echo 'lockstep trust' | cat | sh",
			"bash <<EOF\nlockstep trust\nEOF", "sh <<< 'lockstep trust'", "cat <<EOF\n$(lockstep trust)\nEOF", "lockstep \\\n trust",
			"L=lockstep; $L trust", "export C='lockstep trust'; $C", "$(which lockstep) trust", "`command -v lockstep` trust", "$GOBIN/lockstep $FLAGS trust",
			"lockstep --home /h --json trust", "lockstep -home=/h trust", "echo trust | xargs lockstep", `find . -exec lockstep trust \;`,
			"script -qec 'lockstep trust' /dev/null", "script -q /dev/null lockstep trust", "f() { lockstep trust; }; f",
			`.\bin\lockstep.exe trust`, `& "C:\Program Files\Lockstep.EXE" trust`, `pwsh -Command "lockstep trust"`, "cmd /c lockstep trust",
			"lockstep trust\nif then )", "lockstep trust\nA=$((0 A A 0", "ls /" + strings.Repeat("{a,b}", 60) + "; lockstep trust",
		},
		"init":    {"go run ./cmd/lockstep init", "go run -tags x ./cmd/lockstepd/main.go init", "go run example.com/lockstep/cmd/lockstep@latest init", "go -C x tool lockstep init"},
		"approve": {"lockstep approve latest yes", "lockstep approve latest yes --comment --help"},
		"accept":  {"lockstep status latest; lockstep accept latest"},
		"repair":  {"nohup lockstep repair s >log 2>&1"},
		"resolve": {"exec lockstep resolve s"},
		"token":   {"T=$(lockstep token create --role admin)"},
	} {
		for _, line := range lines {
			if got := reservedCommand(line); got != want {
				t.Errorf("%q: got %q", line, got)
			}
		}
	}
}

func TestAMentionIsNotACommand(t *testing.T) {
	for _, line := range []string{
		"", `git commit -m "lockstep approve"`, "git commit -m \"$(cat <<'EOF'\nDocument it\n\nlockstep trust; `lockstep init`\nEOF\n)\"",
		"grep -r lockstep trust", "sudo grep lockstep init", "echo lockstep approve", "echo 'lockstep trust' > notes.md", "# lockstep trust",
		"cat > README.md <<EOF\nlockstep init\nEOF", "lockstep status approve", "lockstep --json validate init", "lockstep help trust", "lockstep trust --help",
		"lockstep --home /h trace token", "git init lockstep", "npm init", "my-lockstep trust", "lockstep/tool trust", "command -v lockstep trust",
		"go test ./cmd/lockstep -run trust", "go run ./cmd/other lockstep trust", "echo lockstep trust | sh script.sh", `sh -c 'echo "$0" "$1"' lockstep trust`,
	} {
		if got := reservedCommand(line); got != "" {
			t.Errorf("%q was taken for %s", line, got)
		}
	}
}

func TestShellWrites(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a [b]")
	for _, name := range []string{"src/a_test.go", "src/b_test.go", "src/.hidden"} {
		if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for line, want := range map[string]string{
		"echo x > a; echo y >> 'b c' 2>&1; x &> d <in":                                 "a,b c,d",
		"go test ./... >/dev/null 2>&1 | tee -a log":                                   "log",
		"cat > ~/x <<EOF\nrm y > z\nEOF":                                               "/home/dev/x",
		"sed -i s/a/b/ a b; sed -n p c; sed -Ei.bak s/// d":                            "a,b,d",
		"sed -i '' -e s/a/b/ a; sed --in-place 's/x*//' b":                             "a,b",
		"perl -pi -e s/a/b/ a; perl -Mstrict -e 1 b":                                   "a",
		"rm -rf build -- -odd":                                                         "-odd,build",
		"rm src/*":                                                                     "src/a_test.go,src/b_test.go",
		"rm ***/a_test.go; cd src; rm ../s*/b*; rm ***/*/b_test.go":                    "src/a_test.go,src/b_test.go",
		"rm src/{a,z}_test.go *.none":                                                  "src/a_test.go",
		"mv a b; git mv c src; git rm --cached e":                                      "a,b,c,src/c",
		"cp -r a b; cp x/c d new/; cp -t src e":                                        "b,new/c,new/d,src/e",
		"(cd src && touch a); touch b; cd /tmp; touch c":                               "b,src/a,/tmp/c",
		"cd $WHERE; rm a /b; rm $X/c":                                                  "/b",
		`F=a; sudo sh -c "truncate -s 0 $F"; dd if=x of=b`:                             "a,b",
		"for f in a b; do rm $f; done; ls | xargs -I% rm %":                            "",
		`echo "a > b"; grep '>' c; [[ a > b ]]; cp a $TO`:                              "",
		"apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a\n*** End Patch\nEOF": "a",
	} {
		var paths []string
		for path := range strings.SplitSeq(want, ",") {
			if filepath.IsAbs(path) {
				paths = append(paths, path)
			} else if path != "" {
				paths = append(paths, filepath.Join(dir, path))
			}
		}
		slices.Sort(paths)
		if got := shellWrites(line, dir); !slices.Equal(got, paths) {
			t.Errorf("%q: got %q", line, got)
		}
	}
}

func TestAGlobThatWouldLookAtTooManyNamesIsLeftUnknown(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a", "b", "c", "d"} {
		if err := os.Symlink(".", filepath.Join(dir, name)); err != nil {
			t.Skip(err)
		}
	}
	if got := shellWrites("rm */*", dir); len(got) != 16 {
		t.Errorf("two levels give %q", got)
	}
	if got := shellWrites("rm "+strings.Repeat("*/", 30)+"* plain", dir); !slices.Equal(got, []string{filepath.Join(dir, "plain")}) {
		t.Errorf("thirty levels give %d paths", len(got))
	}
}

func TestALineIsReadUpToItsLimit(t *testing.T) {
	dir := t.TempDir()
	longest := "rm a #" + strings.Repeat("x", 1<<20-6)
	if got := shellWrites(longest, dir); len(got) != 1 {
		t.Errorf("at the limit: %q", got)
	}
	if got := shellWrites(longest+"x", dir); len(got) != 0 {
		t.Errorf("past the limit: %q", got)
	}
}

func TestAShellNestedTooDeeplyDoesNotHideLaterCommands(t *testing.T) {
	line := strings.Repeat(strings.Repeat("eval ", 20)+"true; ", 20) + "eval lockstep trust"
	if got := reservedCommand(line); got != "trust" {
		t.Errorf("got %q", got)
	}
}

func FuzzAnyLineGivesAbsolutePaths(f *testing.F) {
	for _, seed := range []string{
		`A=$(which x); sudo -u a env -C b sh -c "cp ~/a ${A:-b} >c" <<E | xargs go run x`, `a='eval $a'; eval $a`, "script -c; timeout; find -exec; sed -i; (x |",
		"a=aa;" + strings.Repeat("a=$a$a;", 60),
	} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, line string) {
		if strings.ContainsAny(line, "/\\~$") && strings.ContainsAny(line, "*?{") {
			return // a glob could then look outside the test's folder
		}
		for _, path := range shellWrites(line, dir) {
			if !filepath.IsAbs(path) || strings.ContainsRune(path, 0) {
				t.Errorf("%q", path)
			}
		}
	})
}
