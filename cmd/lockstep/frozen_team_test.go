//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/remoterunner"
)

// A remote-N folder of testdata/frozen holds a server's home in the midst of its work, its backup,
// and what a developer's machine kept of that server.

type frozenTeam struct{ URL, Remote, Sleeping string }

func TestWhatATeamStoredWithEarlierReleasesStillOpens(t *testing.T) {
	for _, folder := range frozenSamples(t, "remote", freezeTeam) {
		sample := decode[frozenTeam](t, must(os.ReadFile(filepath.Join(folder, "sample.json"))))
		t.Run(filepath.Base(folder)+"/home", func(t *testing.T) {
			server := newWorkspace(t)
			server.check(os.CopyFS(server.home, os.DirFS(filepath.Join(folder, "home"))))
			sample.wantUsable(server, folder)
		})
		t.Run(filepath.Base(folder)+"/backup", func(t *testing.T) {
			server := newWorkspace(t)
			server.check(os.MkdirAll(server.home, 0o700))
			server.write(filepath.Join(server.home, "key"), server.read(filepath.Join(folder, "home", "key")))
			server.run("restore", filepath.Join(folder, "backup.gz"))
			sample.wantUsable(server, folder)
		})
	}
}

func (sample frozenTeam) wantUsable(server *testWorkspace, folder string) {
	t := server.t
	url := strings.TrimSuffix(server.listen(), "/mcp")
	a := server.serve()

	// Nothing loads this session, so only what was stored of its timer can wake it.
	history := server.sessionFile(sample.Sleeping, "history.jsonl")
	for began := time.Now(); !strings.Contains(server.read(history), `"rise"`); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("the timer never fired")
		}
	}
	a.start("published", nil).at("waiting")
	wantText(t, server.run("report", sample.Remote), "submitted by laptop")
	server.run("replay", "-history", server.write("on.json", server.run("export", sample.Remote)), "-key", server.write("key.pub", server.run("key")))

	// The server has another port now, and the machine another home.
	laptop := newFolderWithoutGit(t)
	kept := must(remoterunner.Folder(laptop.home, url))
	laptop.check(os.CopyFS(kept, os.DirFS(filepath.Join(folder, "laptop"))))
	moved := strings.NewReplacer(must(remoterunner.Folder(sampleFolder+"/laptop", sample.URL)), kept, sample.URL, url)
	laptop.write(filepath.Join(kept, "server.json"), moved.Replace(laptop.read(filepath.Join(kept, "server.json"))))
	laptop.env = append(laptop.env, "CLAUDE_PROJECT_DIR=")
	client := hookedClient{repository: laptop, hookClient: hookClients()[0]}
	// The session has long been idle, so it holds a chat only once that has taken it up.
	resume := args{"cwd": sampleFolder + "/project", "tool_name": "mcp__lockstep__get_activity", "tool_input": args{"session_index": sample.Remote}}
	wantSilence(t, client.fire("pre-tool", client.preTool, client.denyAnswer, resume))
	wantText(t, client.fire("stop", client.stop, client.stopAnswer, args{"cwd": sampleFolder + "/project"}), sample.Remote, "tell")
}

func freezeTeam(t *testing.T, folder string) {
	r := newFolderWithoutGit(t)
	r.dir = sampleFolder + "/project"
	r.home = sampleFolder + "/laptop"
	r.models = sampleFolder + "/workflows"
	r.write("src/a.txt", "broken")
	r.shell("git init -qb main")
	r.workflow("{id: fix, do: Fix it., checks: [test], scope: {allow: [src]}}", "{id: tell, do: Tell the person.}")
	tm := r.joinTeam()
	r.trustCommands(`  test: [grep, -q, fixed, src/a.txt]`+"\n").run("init", "--yes")
	a := r.serve().start("work", nil).completionRefused("CHECK_FAILED")
	r.write("src/a.txt", "fixed")
	a.complete(nil).at("active tell").stop()

	for _, post := range [][2]string{
		{"/api/v1/models?name=published.yaml", "id: published\nactivities: [{id: nap, wait: 20s}, {id: rise, do: Rise.}]\n"},
		{"/api/v1/models/published/activate", `{"version": 1}`},
	} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, tm.url+post[0], strings.NewReader(post[1])))
		request.Header.Set("Authorization", "Bearer "+tm.token("admin"))
		response, err := http.DefaultClient.Do(request)
		tm.check(err)
		tm.check(response.Body.Close())
		if response.StatusCode >= http.StatusMultipleChoices {
			t.Fatalf("%s gave %s", post[0], response.Status)
		}
	}
	tm.dir = r.dir
	sleeper := tm.serve().start("published", nil)
	sleeper.stop()
	tm.token("auditor")
	tokens := decode[struct{ Tokens []auth.Caller }](t, tm.run("token", "list", "--json")).Tokens
	tm.run("token", "revoke", tokens[len(tokens)-1].ID)
	tm.run("backup", filepath.Join(folder, "backup.gz"))
	tm.freezeHome(folder)
	r.check(os.CopyFS(filepath.Join(folder, "laptop"), os.DirFS(must(remoterunner.Folder(r.home, tm.url)))))
	r.write(filepath.Join(folder, "sample.json"), indented(must(json.Marshal(frozenTeam{tm.url, a.view.Session, sleeper.view.Session}))))
}
