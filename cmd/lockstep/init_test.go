//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

// clientSettings is what any client reads from its files.
type clientSettings struct {
	MCPServers map[string]serverEntry `toml:"mcp_servers"`
	Servers    map[string]serverEntry
	Hooks      map[string][]hookEntry
}

type serverEntry struct {
	Command string
	Args    []string
	Env     map[string]string
}

type hookEntry struct {
	Command string
	Hooks   []hookEntry
}

func (r repository) settingsIn(path string) (settings clientSettings) {
	if text := []byte(r.read(path)); filepath.Ext(path) == ".toml" {
		r.check(toml.Unmarshal(text, &settings))
	} else {
		settings = decode[clientSettings](r.t, must(hujson.Standardize(text)))
	}
	return settings
}

func TestEachClientCanStartTheServerAndHooksFromWhatInitWrote(t *testing.T) {
	t.Parallel()
	for name, files := range map[string]struct{ server, hooks string }{
		"claude-code":    {".mcp.json", ".claude/settings.json"},
		"claude-desktop": {},
		"cursor":         {".cursor/mcp.json", ".cursor/hooks.json"},
		"vscode":         {".vscode/mcp.json", ".github/hooks/lockstep.json"},
		"codex":          {".codex/config.toml", ".codex/hooks.json"},
		"gemini":         {".gemini/settings.json", ".gemini/settings.json"},
		"copilot":        {".mcp.json", ".github/hooks/lockstep-copilot.json"},
	} {
		t.Run(name, func(t *testing.T) {
			r := withSources(t)
			r.home += " of 'mine'"
			r.env = append(r.env, "HOME="+r.outside, "XDG_CONFIG_HOME="+r.outside, "PATH="+r.outside+":"+os.Getenv("PATH"))
			r.check(os.Chmod(r.write(r.outside+"/make", "#!/bin/sh\necho made \"$@\"\n"), 0o755))
			r.write("Makefile", "test:\n\ttrue\n")
			r.write(".lockstep/workflows/work.yaml", "id: work\nactivities: [{id: edit, do: Edit., scope: {allow: [src]}, checks: [test]}]\n")
			if files.server == "" {
				files.server = filepath.Join(r.outside, map[string]string{"darwin": "Library/Application Support"}[runtime.GOOS], "Claude", "claude_desktop_config.json")
			}
			own := "// Mine.\n{\"theme\": \"dark\"}\n"
			if name == "codex" {
				own = "# Mine.\ntheme = \"dark\"\n"
			}
			r.write(files.server, own)

			wantText(t, r.run("init", "--client", name, "--yes"), "test: [make, test]")
			wantText(t, r.read(files.server), " Mine.", `"dark"`)
			if again := decode[struct{ Changed []string }](t, r.run("init", "--client", name, "--yes", "--json")); len(again.Changed) > 0 {
				t.Errorf("a second init changed %s", again.Changed)
			}

			// A client may start both with next to no environment, and Claude Desktop starts the server in /.
			clientEnv := []string{"HOME=" + r.outside, "PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}
			settings := r.settingsIn(files.server)
			entry := settings.MCPServers["lockstep"]
			if name == "vscode" {
				entry = settings.Servers["lockstep"]
			}
			server := exec.Command("/bin/sh", append([]string{"-c", `exec "$@"`, "sh", entry.Command}, entry.Args...)...)
			server.Dir = r.dir
			server.Env = clientEnv
			if name == "claude-desktop" {
				server.Dir = "/"
				server.Env = []string{}
			}
			for variable, value := range entry.Env {
				server.Env = append(server.Env, variable+"="+value)
			}
			a := r.connect(server, nil).start("work", nil)

			if files.hooks != "" {
				i := slices.IndexFunc(hookClients(), func(c hookClient) bool { return c.name == name || c.name == "vscode" && name == "copilot" })
				if i < 0 {
					t.Fatalf("%s has hooks, and no entry in hookClients", name)
				}
				h := hookedClient{r, hookClients()[i], func(event, payload string) commandResult {
					hook := r.settingsIn(files.hooks).Hooks[event][0]
					if len(hook.Hooks) > 0 {
						hook = hook.Hooks[0]
					}
					var stderr bytes.Buffer
					cmd := exec.Command("/bin/sh", "-c", hook.Command)
					cmd.Dir = r.dir
					cmd.Env = clientEnv
					cmd.Stdin = strings.NewReader(payload)
					cmd.Stderr = &stderr
					stdout, _ := cmd.Output()
					return commandResult{string(stdout), stderr.String(), cmd.ProcessState.ExitCode()}
				}}
				wantText(t, h.stops(), a.view.Session)
				reminder := h.compacts()
				if h.name == "gemini" { // It gets the reminder with the person's next prompt.
					reminder = h.fire("prompt", "BeforeAgent", strings.Replace(h.contextAnswer, "SessionStart", "BeforeAgent", 1), args{})
				}
				wantText(t, reminder, a.view.Session)
				wantText(t, h.edits("source.txt"), "outside the edit scope")
				wantSilence(t, h.edits("src/a.go"))
			}
			a.complete(nil).at("completed")
			wantText(t, r.recordedChecks()[0].Output, "made test")
		})
	}
}

func TestAHookThatIsRegisteredTwiceActsOnce(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.run("init", "--client", "claude-code", "--yes")
	a := r.begin(srcScopedActivity)
	h := hookedClient{r, hookClients()[0], func(event, payload string) (result commandResult) {
		for _, file := range []string{".claude/settings.json", ".claude/settings.local.json", root + "/packaging/claude-code/hooks/hooks.json"} {
			cmd := r.shellCommand(r.settingsIn(file).Hooks[event][0].Hooks[0].Command)
			cmd.Stdin = strings.NewReader(payload)
			if answer := string(must(cmd.Output())); answer != emptyHookOutput["pre-tool"] {
				result.stdout += answer
			}
		}
		return result
	}}
	for range 3 { // Each of the stop hook's three tries is used by one stop.
		wantText(t, h.stops(), a.view.Session)
		wantText(t, h.edits("source.txt"), "outside the edit scope")
	}
}

func TestTheStatusLineShowsTheActivity(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.run("init", "--client", "claude-code", "--yes")
	a := r.begin(srcScopedActivity)
	own := decode[struct{ StatusLine hookEntry }](t, r.read(r.userDir()+"/.claude/settings.json"))
	for dir, shows := range map[string]bool{r.dir: true, r.outside: false} {
		cmd := r.shellCommand(own.StatusLine.Command)
		cmd.Stdin = strings.NewReader(`{"session_id": "c1", "cwd": "` + dir + `"}`)
		if line := string(must(cmd.Output())); strings.Contains(line, a.view.Session) != shows || !shows && line != "" {
			t.Errorf("in %s it shows %q", dir, line)
		}
	}
}

func TestInitIsUndoneOnlyOnceAPersonAgrees(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.run("init", "--client", "claude-code,codex,gemini,copilot,opencode", "--yes")
	r.wantExit(2, r.runWithInput("y\n", "init", "--remove"), "--yes")
	wantText(t, r.read(".mcp.json"), "serve")
	r.wantExit(0, r.atTerminal("[y/N]", "y", "init", "--remove"), ".mcp.json: delete", "Removed.")
	if status := r.shell("git status --porcelain --ignored"); status != "" {
		t.Errorf("it left %s", status)
	}
	wantText(t, r.run("init", "--remove"), "nothing to remove")
}

func TestAServerStartedFromGeminisOwnSettingsGetsTheProjectsFlags(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.write(r.outside+"/extra/mine.yaml", "id: mine\nactivities: [{id: edit, do: Edit.}]\n")
	r.write(".gemini/settings.json", `{"mcpServers": {"lockstep": {"command": "lockstep", "args": ["serve", "--workflows", "`+r.outside+`/extra"]}}}`)
	r.run("init", "--client", "gemini", "--yes")
	server := r.command(r.settingsIn(r.userDir() + "/.gemini/settings.json").MCPServers["lockstep"].Args...)
	server.Dir = filepath.Dir(r.write("web/index.html", ""))
	wantText(t, r.connect(server, nil).ok("discover", nil).Content[0].Text, "mine")
}

func TestAPermissionThatClaudeCodeSavesIsNotTheAgentsEdit(t *testing.T) {
	t.Parallel()
	for _, r := range []repository{newRepository(t), newFolderWithoutGit(t)} {
		r.run("init", "--yes", "--client", "claude-code")
		a := r.begin("{id: read, do: Read., scope: read-only}")
		r.write(".claude/settings.local.json", `{"permissions": {"allow": ["mcp__lockstep__next_activity"]}}`)
		a.complete(nil)
	}
}

func TestInitWritesNothingUntilAPersonAgrees(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.write("Makefile", "test:\n\ttouch tried\n")
	r.commit()
	r.wantExit(2, r.runWithInput("y\n", "init", "--client", "cursor"), "--yes")
	r.wantExit(2, r.runWithInput("", "init", "--client", "notepad", "--yes"), "claude-code")
	r.wantExit(1, r.atTerminal("[y/N]", "n", "init", "--client", "cursor"), "[make, test", ".cursor/mcp.json")
	if status := r.shell("git status --porcelain"); status != "" {
		t.Errorf("it wrote %s", status)
	}
	r.wantExit(0, r.atTerminal("[y/N]", "y", "init", "--client", "cursor"), "Trying test", "Set up and trusted.", "does not ignore: tried")
	r.commit()
	if notice := r.begin(checkedActivity).view.Notice; notice != "" {
		t.Errorf("the agent is told: %s", notice)
	}
}

func TestInitUpgradesTheClientsThatThisPersonHadSetUp(t *testing.T) {
	t.Parallel()
	r := withSources(t)
	earlier := func(home string) string {
		return fmt.Sprintf(`{"mcpServers": {"lockstep": {"command": "/opt/lockstep", "args": ["serve", "--workspace", %q], "env": {"LOCKSTEP_HOME": %q}}}}`, r.dir, home)
	}
	r.write(".mcp.json", earlier(r.home))
	r.write(".gemini/settings.json", earlier("/home/teammate/lockstep"))
	r.run("init", "--yes", "--no-try")
	if server := r.settingsIn(".mcp.json").MCPServers["lockstep"]; server.Command != "lockstep" || len(server.Args) != 1 || len(server.Env) > 0 {
		t.Errorf("the server's entry is %+v", server)
	}
	if got := r.read(".gemini/settings.json"); got != earlier("/home/teammate/lockstep") {
		t.Errorf("a client that only a teammate uses was set up: %s", got)
	}
}
