//go:build unix

package main

import (
	"encoding/json"
	"flag"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var officialTools = flag.String("official-tools", "", "the `folder` of MCP's own programs, which make conformance installs")

// officialCommand returns a command that runs one of MCP's own programs, with its files inside the test workspace.
func (w *testWorkspace) officialCommand(program string, arguments ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(*officialTools, program), arguments...)
	cmd.Dir = w.dir
	cmd.Env = w.command().Env
	cmd.Env = append(cmd.Env, "HOME="+w.home+"-user")
	return cmd
}

func (w *testWorkspace) runOfficial(program string, arguments ...string) string {
	w.t.Helper()
	out, err := w.officialCommand(program, arguments...).CombinedOutput()
	if err != nil {
		w.t.Errorf("%s %s: %v\n%s", program, arguments, err, out)
	}
	return string(out)
}

func withOfficialTools(t *testing.T) *testWorkspace {
	if *officialTools == "" {
		t.Skip("`make conformance` runs this")
	}
	return withExamples(t, "change")
}

var (
	// These scenarios need a capability that the server does not declare, or a tool or prompt of the suite's own reference server.
	otherServersScenarios = regexp.MustCompile(`^(resources-|sep-2164-resource|logging-|completion-|tasks-|server-sse-polling|http-custom-header-|` +
		`tools-call-|elicitation-|input-required-result-|json-schema-|prompts-get-(embedded-resource|with-image))`)
	// So do these checks, in scenarios that otherwise apply.
	otherServersChecks = regexp.MustCompile(`^sep-2549-resources-|^sep-2575-(server-rejects-undeclared-capability|missing-capability-http-400|` +
		`http-server-no-independent-requests-on-stream|server-no-log-without-loglevel|server-sends-\w+-list-changed-on-subscription)$`)
)

func TestOfficialSuite(t *testing.T) {
	w := withOfficialTools(t)
	// Each workflow is a prompt, so the suite can have those that it asks for.
	w.write(w.models+"/simple.yaml", "id: test_simple_prompt\nactivities: [{id: work, do: Work.}]\n")
	w.write(w.models+"/arguments.yaml", "id: test_prompt_with_arguments\ninputs: {arg1: string, arg2: string}\nactivities: [{id: work, do: Work.}]\n")
	target := w.listen("--no-auth")
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		// It exits with 1 for the scenarios that do not apply.
		out, _ := w.officialCommand("conformance", "server", "--url", target, "--requirements", revision, "-o", revision).CombinedOutput()
		var applied []string
		passed := 0
		for _, file := range must(filepath.Glob(w.path(revision + "/*/checks.json"))) {
			scenario := captures(`server-([\w-]+)-\d{4}-\d\d-\d\dT`, filepath.Base(filepath.Dir(file)))[0]
			if otherServersScenarios.MatchString(scenario) {
				continue
			}
			applied = append(applied, scenario)
			for _, check := range decode[[]struct{ ID, Status, ErrorMessage string }](t, w.read(file)) {
				if check.Status == "SUCCESS" {
					passed++
				} else if check.Status != "INFO" && !otherServersChecks.MatchString(check.ID) {
					t.Errorf("%s %s: %+v", revision, scenario, check)
				}
			}
		}
		if passed == 0 {
			t.Fatalf("the suite did not run; it needs Node 22:\n%s", out)
		}
		t.Logf("%s: %d checks pass, in %s", revision, passed, applied)
		row := strings.Join(captures(`(?m)^\| `+revision+` \|(.*)`, page("docs/reference/tools.md")), "")
		wantSame(t, "scenario of "+revision, captures("`([\\w-]+)`", row), applied)
	}
}

func TestOfficialInspector(t *testing.T) {
	w := withOfficialTools(t)
	settings := w.write("../inspector.json", string(must(json.Marshal(args{"mcpServers": args{
		"stdio": args{"command": binary, "args": w.serveArguments("--home", w.home, "--workspace", w.dir)},
		"http":  args{"type": "http", "url": w.listen(), "headers": args{"Authorization": "Bearer " + w.token("agent")}},
	}}))))
	for _, transport := range []string{"stdio", "http"} {
		for _, era := range []string{"legacy", "modern"} {
			inspect := func(method string, more ...string) string {
				return w.runOfficial("mcp-inspector", append([]string{"--cli", "--config", settings, "--server", transport, "--protocol-era", era, "--method", method}, more...)...)
			}
			wantText(t, inspect("tools/list", "--strict"), `"next_activity"`)
			wantText(t, inspect("tools/call", "--tool-name", "start_session", "--tool-arg", "workflow_id=change", `variables={"task":"Rename a flag"}`), `"activity_handle"`)
			wantText(t, inspect("prompts/get", "--prompt-name", "change", "--prompt-args", "task=Rename"), "start_session", "Rename")
		}
	}
}

func TestOfficialBundleValidator(t *testing.T) {
	w := withOfficialTools(t)
	for _, system := range []string{"darwin", "linux", "windows"} {
		bundle := w.path(system + ".mcpb")
		pack := exec.Command("go", "run", "./packaging/mcpb", binary, system, "1.2.3", bundle)
		pack.Dir = root
		w.check(pack.Run())
		w.runOfficial("mcpb", "unpack", bundle, system)
		wantText(t, w.runOfficial("mcpb", "validate", filepath.Join(system, "manifest.json")), "validation passes")
	}
}
