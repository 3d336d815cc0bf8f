//go:build unix

package main

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/manual"
)

func TestEachCommandAndFlagInTheDocsExists(t *testing.T) {
	t.Parallel()
	manual.CheckCalls(t, root, "lockstep", binary)
}

func TestEachCommandInTheDocsRuns(t *testing.T) {
	t.Parallel()
	for _, page := range manual.Pages(t, root) {
		t.Run(page.Name, func(t *testing.T) {
			t.Parallel()
			r := &docsReader{repository: newFolderWithoutGit(t), prepared: map[string]bool{}}
			for _, block := range page.Blocks {
				r.saveExample(block)
				if strings.HasPrefix(block.Text, "# CI") {
					continue // TestTheDocumentedCIRecipeGatesAPullRequest runs it
				}
				for _, line := range block.Lines() {
					if len(manual.Calls("lockstep", line)) > 0 {
						r.runLine(strings.TrimSpace(line))
					}
				}
			}
		})
	}
}

// docsReader follows one page from its top, in a project that has what the page assumes.
type docsReader struct {
	repository
	prepared map[string]bool
	service  *httptest.Server // stands for every URL
}

// prerequisite prepares what a line of the docs assumes, if the line contains text.
type prerequisite struct {
	text    string
	prepare func()
}

func (r *docsReader) prerequisites() []prerequisite {
	return []prerequisite{
		{"lockstep", r.makeProject},
		{"latest", func() { r.begin("{id: edit, do: Edit., checks: [test]}").complete(nil).stop() }},
		{"resolve", func() {
			r.write(r.models+"/pay.yaml", "id: pay\ninputs: {amount: number}\nactivities: [{id: route, next: [{if: amount > 100, to: end}]}, {id: send, do: Pay.}]\n")
			r.serve().start("pay", nil).at("incident").stop()
		}},
		{"order.bpmn", func() {
			r.write("order.bpmn", r.run("compile", r.write(r.outside+"/order.yaml", "id: order\ninputs: {amount: number}\nactivities: [{id: pack, do: Pack.}]\n")))
		}},
		{"import workflows/", func() {
			r.check(os.CopyFS(r.path("workflows"), os.DirFS(importSample)))
			r.check(os.Rename(r.path("workflows/publish"), r.path("workflows/ponytail")))
			r.edit("workflows/ponytail/workflow.yaml", "id: publish", "id: ponytail")
		}},
		{"cert.pem", func() {
			server := httptest.NewTLSServer(nil)
			server.Close()
			pair := server.TLS.Certificates[0]
			r.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})))
			r.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})))
		}},
		{"--remote", func() {
			r.service.Close()
			r.write(r.outside+"/lockstep.token", r.token("agent"))
			r.service.URL = strings.TrimSuffix(r.listen(), "/mcp")
		}},
	}
}

func (r *docsReader) makeProject() {
	r.service = httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	r.t.Cleanup(r.service.Close)
	r.env = append(r.env, "HOME="+r.outside, "XDG_CONFIG_HOME="+r.outside, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	r.write("Makefile", "test:\n\ttrue\n")
	r.trustCommands("  test: [sh, -c, 'true']\nnetwork:\n  allow: ['" + r.service.Listener.Addr().String() + "']\n")
	r.shell("git init -qb main && git add -A && git commit -qm first")
}

var (
	anyURL     = regexp.MustCompile(`https?://[\w.:-]+`)
	anyAddress = regexp.MustCompile(`--http \S+`)
	asksFirst  = regexp.MustCompile(`lockstep (init|trust)\b`)
	opensUI    = regexp.MustCompile(`lockstep ui *($|#)`)
)

// runLine runs a line as written, except that questions are answered yes and every address is replaced with one of
// the test's own.
func (r *docsReader) runLine(written string) {
	for _, prerequisite := range r.prerequisites() {
		if strings.Contains(written, prerequisite.text) && !r.prepared[prerequisite.text] {
			r.prepared[prerequisite.text] = true
			prerequisite.prepare()
		}
	}
	line := strings.Replace(written, "go run ./cmd/lockstep", "lockstep", 1)
	line = asksFirst.ReplaceAllString(line, "$0 --yes")
	line = anyURL.ReplaceAllString(line, r.service.URL)
	line = opensUI.ReplaceAllString(line, "lockstep ui --http 0 $1")
	line = anyAddress.ReplaceAllString(line, "--http 127.0.0.1:0")
	cmd := exec.Command("bash", "-o", "pipefail", "-c", line)
	cmd.Dir = r.dir
	cmd.Env = r.command().Env
	if anyAddress.MatchString(line) {
		cmd.Args[len(cmd.Args)-1] = "exec env " + strings.TrimSuffix(line, "&")
		r.wantServing(written, cmd)
		return
	}
	want := 0
	if call := manual.Calls("lockstep", line)[0]; call[0] == "simulate" && !slices.Contains(call, "--auto") {
		cmd.Stdin = strings.NewReader("view\nquit\n")
		want = 1 // it has reached no end
	}
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
		r.t.Errorf("%s\nexits with %d:\n%s", written, cmd.ProcessState.ExitCode(), out)
	}
}

// wantServing starts a server, and stops it once it has said where it is.
func (r *docsReader) wantServing(written string, cmd *exec.Cmd) {
	out := bufio.NewReader(must(cmd.StdoutPipe()))
	cmd.Stderr = cmd.Stdout
	r.check(cmd.Start())
	first, _ := out.ReadString('\n')
	_ = cmd.Process.Signal(os.Interrupt)
	rest, _ := io.ReadAll(out)
	if err := cmd.Wait(); err != nil || !strings.Contains(first, "://127.0.0.1:") {
		r.t.Errorf("%s\nends with %v:\n%s%s", written, err, first, rest)
	}
}

func TestEachSettingToPasteStartsTheServer(t *testing.T) {
	t.Parallel()
	settings := captures("`(\\{\"(?:mcpServers|servers)\".*?)`", page("README.md"))
	if len(settings) == 0 {
		t.Fatal("the README has no settings to paste")
	}
	for _, text := range settings {
		w := newWorkspace(t)
		pasted := decode[clientSettings](t, strings.ReplaceAll(text, "/full/path/to/project", w.dir))
		entry, listed := pasted.MCPServers["lockstep"]
		if !listed {
			entry = pasted.Servers["lockstep"]
		}
		wantText(t, filepath.Base(entry.Command), "lockstep")
		wantText(t, w.connect(w.command(entry.Args...), nil).ok("discover", nil).Content[0].Text, w.dir)
	}
}
