//go:build unix

package main

import (
	"archive/zip"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestTheDesktopBundleServesAsItsManifestSays(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	bundle := w.path("../lockstep.mcpb")
	installed := w.path("../Claude Extensions é")
	pack := exec.Command("go", "run", "./packaging/mcpb", binary, runtime.GOOS, "1.2.3", bundle)
	pack.Dir = root
	if pack.Run() != nil {
		t.Fatal("the bundle was not packed")
	}
	archive := must(zip.OpenReader(bundle))
	defer archive.Close()
	w.check(withoutForks(func() error { return os.CopyFS(installed, archive) }))
	manifest := decode[struct {
		Server struct {
			Launch serverEntry `json:"mcp_config"`
		}
		UserConfig map[string]struct{ Default string } `json:"user_config"`
	}](t, must(fs.ReadFile(archive, "manifest.json")))
	fill := strings.NewReplacer("${__dirname}", installed, "${user_config.workspace}", w.dir, "${user_config.path}", manifest.UserConfig["path"].Default)
	launch := manifest.Server.Launch
	cmd := exec.Command(fill.Replace(launch.Command))
	for _, arg := range launch.Args {
		cmd.Args = append(cmd.Args, fill.Replace(arg))
	}
	cmd.Dir = "/"
	cmd.Env = []string{"LOCKSTEP_HOME=" + w.home, "PATH=" + fill.Replace(launch.Env["PATH"])}
	wantText(t, w.connect(cmd, nil).ok("discover", nil).Content[0].Text, w.dir, "bugfix")
}

func TestThePluginRegistersWhatInitDoes(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.run("init", "--yes", "--client", "claude-code")
	plugin := filepath.Join(root, decode[struct{ Plugins []struct{ Source string } }](t, page(".claude-plugin/marketplace.json")).Plugins[0].Source)
	wantSkill := r.read(".claude/skills/lockstep/SKILL.md")
	if got := r.read(plugin + "/skills/lockstep/SKILL.md"); got != wantSkill {
		t.Errorf("the plugin's skill is\n%s\nand init's is\n%s", got, wantSkill)
	}
	written := strings.ReplaceAll(r.read(".claude/settings.json"), "; exit 0", " --from plugin; exit 0")
	got := indented([]byte(r.read(plugin + "/hooks/hooks.json")))
	want := indented([]byte(written))
	if got != want {
		t.Errorf("the plugin's hooks are\n%s\nand init's are\n%s", got, want)
	}
	server := r.settingsIn(plugin + "/.mcp.json").MCPServers["lockstep"]
	wantText(t, r.connect(r.shellCommand(server.Command+" "+strings.Join(server.Args, " ")), nil).ok("discover", nil).Content[0].Text, r.dir)
}

func TestShellsCompleteSessions(t *testing.T) {
	t.Parallel()
	w := withExamples(t, "change")
	a := w.serve().toPlan()
	wantText(t, w.run("__complete", "approve", ""), "latest\n", a.view.Session+"\tchange, active")
}
