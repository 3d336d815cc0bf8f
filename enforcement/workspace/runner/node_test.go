package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/testresults"
)

const requireAssert = `const assert = require("node:assert");`

type nodeRunner struct {
	name, imports string
	// command runs every test, and bail is its flag for stopping at the first failure.
	command, bail string
}

var nodeRunners = []nodeRunner{
	{"node", requireAssert + `const { describe, it } = require("node:test");`, "node --test --test-reporter=spec test/*.test.js", ""},
	{"tsx", requireAssert + `const { describe, it } = require("node:test");`, "tsx --test test/*.test.js", ""},
	{"vitest", requireAssert, "vitest run --globals", " --bail=1"},
	{"jest", requireAssert, "jest", " --bail"},
	{"mocha", requireAssert, "mocha --timeout 60000", " --bail"},
}

func (r nodeRunner) project(t *testing.T) *project {
	t.Helper()
	p := newProject(t, "javascript", "node", "npm", r.name)
	for _, name := range []string{"test/calc.test.js", "test/other.test.js"} {
		text, err := os.ReadFile(filepath.Join(p.spec.Dir, name))
		must(t, err)
		p.write(name, strings.Replace(string(text), "IMPORTS", r.imports, 1))
	}
	return p
}

const addsID = "test/calc.test.js > calc > adds (1+1) [*]"

var allNodeTests = statuses{
	addsID:                                passed,
	"test/calc.test.js > calc > is wrong": failed,
	"test/calc.test.js > calc > twice":    passed, "test/calc.test.js > calc > twice #2": failed,
	"test/calc.test.js > calc > later":      skipped,
	"test/other.test.js > starts a fixture": passed,
}

func TestNodeRunnersReportAndSelectBehindAScript(t *testing.T) {
	for _, r := range nodeRunners {
		t.Run(r.name, func(t *testing.T) {
			p := r.project(t)
			p.write("package.json", `{"scripts": {"test": "NODE_OPTIONS=--no-warnings `+r.command+r.bail+`"}}`)
			failures := 1
			if r.name == "mocha" {
				failures = 2
			}
			whole := p.run("npm", "test").want(failures, allNodeTests)
			whole.wantMessage("test/calc.test.js > calc > is wrong", "4")
			whole.wantDeclared(addsID, "test/calc.test.js", "adds (1+1) [*]", false)
			wantText(t, whole.Output, "is wrong")
			p.runSelected(whole.selection(addsID), "npm", "test").want(0, statuses{addsID: passed})
			p.runSelected(inFile("test/other.test.js"), "npm", "test").want(0, statuses{"test/other.test.js > starts a fixture": passed})
			p.runSelected(inFile("test/calc.test.js", "adds (%i+%i) [*]", "later"), "npm", "test").
				want(0, statuses{addsID: passed, "test/calc.test.js > calc > later": skipped})
			p.runSelected(inFile("elsewhere/a.test.js"), "npm", "test").want(0, statuses{})
		})
	}
}

func TestNodeRunnersReportLoadErrorsAndEarlyExits(t *testing.T) {
	for _, r := range nodeRunners {
		t.Run(r.name, func(t *testing.T) {
			p := r.project(t)
			p.write("test/calc.test.js", r.imports+`require("./missing.js");`)
			broken := p.run("sh", "-c", r.command).test("test/calc.test.js")
			if broken.Status != notBuilt || !testresults.IsMissingName(broken.Message) {
				t.Errorf("a file that cannot be loaded gives %+v", broken)
			}
			must(t, os.Remove(filepath.Join(p.spec.Dir, "test/other.test.js")))
			p.write("test/calc.test.js", r.imports+`it("exits", async () => { await new Promise((done) => setTimeout(done, 50)); process.exit(0); });`)
			if exits := p.run("sh", "-c", r.command).test("test/calc.test.js > exits"); exits.Status != failed {
				t.Errorf("a test that exits gives %+v", exits)
			}
		})
	}
}

func TestNodeSubtestsAreCases(t *testing.T) {
	p := newProject(t, "", "node")
	p.write("a.test.mjs", `import test from "node:test";
test("table", async (t) => { await t.test("one", () => {}); await t.test("two", { todo: true }, () => { throw new Error("no"); }); });`)
	want := statuses{"a.test.mjs > table": passed, "a.test.mjs > table > one": passed, "a.test.mjs > table > two": skipped}
	whole := p.run("node", "--test").want(0, want)
	whole.wantDeclared("a.test.mjs > table > one", "a.test.mjs", "table", true)
	p.runSelected(whole.selection("a.test.mjs > table > one"), "node", "--test").want(0, want)
	p.run("node", "a.test.mjs").want(0, want)
}

func TestNodeRunnersBehindOtherTools(t *testing.T) {
	mocha := nodeRunners[4]
	for _, command := range []string{"c8 " + mocha.command, "nyc " + mocha.command, "yarn --offline test", mocha.command + " --parallel --jobs 2"} {
		t.Run(command, func(t *testing.T) {
			p := mocha.project(t)
			p.write("package.json", `{"scripts": {"test": "`+mocha.command+`"}}`)
			p.run(strings.Fields(command)...).want(2, allNodeTests)
		})
	}
}

func TestPnpmGoesOnPastAFailingPackage(t *testing.T) {
	p := newProject(t, "", "node", "pnpm")
	p.write("package.json", `{"scripts": {"test": "pnpm -r test"}}`)
	p.write("pnpm-workspace.yaml", "packages: [a, b]\n")
	p.write("a/package.json", `{"name": "a", "scripts": {"test": "node --test"}}`)
	p.write("b/package.json", `{"name": "b", "scripts": {"test": "node --test"}, "dependencies": {"a": "workspace:*"}}`)
	p.write("a/x.test.js", `require("node:test")("works", () => { throw new Error("no"); });`)
	p.write("b/x.test.js", `require("node:test")("works", () => {});`)
	p.run("pnpm", "test").want(1, statuses{"a/x.test.js > works": failed, "b/x.test.js > works": passed})
}

func TestVitestKeepsTheProjectsReporters(t *testing.T) {
	p := nodeRunners[2].project(t)
	p.write("vitest.config.mjs", `export default { test: { globals: true, reporters: ["verbose", ["junit", { outputFile: "own.xml" }]] } };`)
	wantText(t, p.run("vitest").want(1, allNodeTests).Output, "starts a fixture")
	own, err := os.ReadFile(filepath.Join(p.spec.Dir, "own.xml"))
	must(t, err)
	wantText(t, string(own), "is wrong")
}

func TestNodeScriptThatOnlyAssertsIsOneTest(t *testing.T) {
	p := newProject(t, "", "node")
	p.write("good.test.js", requireAssert+"assert.ok(true);")
	p.write("bad.test.js", requireAssert+"assert.ok(false);")
	p.write("exits.test.js", requireAssert+"process.exit(0); assert.ok(false);")
	p.run("node", "--test").want(1, statuses{"good.test.js": passed, "bad.test.js": failed})
}
