//go:build unix

package setup

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
)

// withPrograms makes a workspace whose PATH holds only the named programs. They, and each file that starts with #!, can be run.
func withPrograms(t *testing.T, programs string, files ...string) Options {
	o := newOptions(t, files...)
	o.Path = t.TempDir()
	for _, name := range strings.Fields(programs) {
		check(t, os.WriteFile(filepath.Join(o.Path, name), []byte("#!/bin/sh\n"), 0o755))
	}
	for pair := range slices.Chunk(files, 2) {
		if strings.HasPrefix(pair[1], "#!") {
			check(t, os.Chmod(filepath.Join(o.Workspace, pair[0]), 0o755))
		}
	}
	return o
}

func commandsOf(cfg *config.Config) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(cfg.Commands)) {
		var parts []string
		for _, part := range cfg.Commands[name].Parts() {
			text := strings.Join(part.Argv, " ")
			if part.Env["CI"] != "" {
				text = "CI=1 " + text
			}
			parts = append(parts, strings.TrimSuffix(text+" @"+part.Dir, " @"))
		}
		all = append(all, name+": "+strings.Join(parts, " + "))
	}
	return strings.Join(all, "; ")
}

func wantNotes(t *testing.T, plan *Plan, texts ...string) {
	t.Helper()
	notes := strings.Join(slices.Concat(plan.CommandNotes, plan.Notes), "\n")
	for _, text := range texts {
		if !strings.Contains(notes, text) {
			t.Errorf("the notes lack %q:\n%s", text, notes)
		}
	}
}

func TestDetection(t *testing.T) {
	const (
		program  = "#!/bin/sh\n"
		jest     = `{"scripts": {"test": "jest"}}`
		nodeTest = `{"scripts": {"test": "node --test"}}`
		goChecks = "build: go build ./...; lint: go vet ./...; test: go test ./..."
	)
	t.Setenv("JAVA_HOME", "")
	for _, c := range []struct {
		name, programs string
		files          []string
		want, says     string
	}{
		{"nothing", "", nil, "", "No test command"},
		{"make check", "make", []string{"Makefile", "check: all\n"}, "test: make check", ""},
		{"make check is the last resort", "make npm node", []string{"Makefile", "check:\n", "package.json", nodeTest}, "test: npm run test", ""},
		{"make before the language", "make cargo cargo-clippy", []string{"Makefile", ".PHONY: lint\r\nbuild := x\r\nall test: a\r\n\t@echo lint: x\r\n", "Cargo.toml", "[workspace]"},
			"build: cargo build --workspace; lint: cargo clippy --workspace; test: make test", ""},
		{"a program behind a target", "make go", []string{"go.mod", "", "Makefile", "L ?= staticcheck\nlint: deep\ndeep:\n\t@$(L) ./...\n"}, goChecks, "staticcheck is not installed"},
		{"a program behind a script", "make go", []string{"go.mod", "", "Makefile", "test:\n\t./run.sh\n", "run.sh", program + "gotestsum\n"}, goChecks, "gotestsum is not installed"},
		{"a program that a target can do without", "make", []string{"Makefile", "test:\n\t-absent\n\tif [ $$CI ]; then absent; fi\n\t$(OTHER) x\n"}, "test: make test", ""},
		{"a target that rewrites", "make go gofmt", []string{"go.mod", "", "Makefile", "lint: fmt\nfmt:\n\tgofmt -w .\n"}, goChecks, "rewrites files"},
		{"just", "just tool", []string{"justfile", "x := 'a'\n[group('a')]\ntest *args:\n  tool {{args}}\nlint: inner\ninner:\n  absent\nbuild target:\n  tool\n"}, "test: just test", "absent is not"},
		{"no go", "", []string{"go.mod", ""}, "", "go is not installed"},
		{"a Go program", "go golangci-lint", []string{"go.mod", "", "cmd/a/a.go", "package main", ".golangci.yml", ""},
			"build: go build -o /dev/null ./...; lint: golangci-lint run ./...; test: go test ./...", ""},
		{"no golangci-lint", "go", []string{"go.mod", "", ".golangci.yml", "", "tools/go.mod", ""}, goChecks, "golangci-lint is not installed"},
		{"go.work", "go", []string{"go.work", "use ./a\nuse (\n\t./b\n)\n", "a/go.mod", "", "a/a_test.go", ""},
			"build: go build ./a/... ./b/...; lint: go vet ./a/... ./b/...; test: go test ./a/... ./b/...", ""},
		{"no clippy", "cargo", []string{"Cargo.toml", "", "crates/a/Cargo.toml", ""}, "build: cargo build; test: cargo test", "cargo-clippy"},
		{"Maven's wrapper", "java mvn", []string{"pom.xml", "", "mvnw", program, "core/pom.xml", ""}, "build: ./mvnw -B compile; test: ./mvnw -B test", ""},
		{"a wrapper with no Java", "", []string{"pom.xml", "", "mvnw", program}, "", "java is not installed"},
		{"Gradle", "gradle", []string{"settings.gradle.kts", "", "app/build.gradle.kts", ""}, "build: gradle --no-daemon assemble; test: gradle --no-daemon test", ""},
		{"uv", "uv", []string{"pyproject.toml", "[tool.ruff]\n[tool.pytest.ini_options]", "uv.lock", ""}, "lint: uv run ruff check .; test: uv run pytest", ""},
		{"no poetry or pytest", "python3", []string{"pyproject.toml", "[tool.poetry]", "tests/test_a.py", ""}, "test: python3 -m pytest", "poetry is not installed"},
		{"a virtualenv above", "", []string{"api/requirements-dev.txt", "pytest", ".venv/bin/pytest", program}, "test: ../.venv/bin/pytest @api", ""},
		{"no node_modules", "npm", []string{"package.json", jest}, "", "run `npm install`"},
		{"pnpm", "pnpm", []string{"package.json", "\ufeff" + jest, "pnpm-lock.yaml", "", "node_modules/.bin/jest", program}, "test: pnpm run test", ""},
		{"no yarn", "npm", []string{"package.json", jest, "yarn.lock", "", "node_modules/.bin/jest", program}, "test: npm run test", "yarn is not installed"},
		{"a declared manager", "yarn", []string{"package.json", `{"packageManager": "yarn@4.1.0", "scripts": {"lint": "eslint"}}`, "pnpm-lock.yaml", "", ".pnp.cjs", ""}, "lint: yarn run lint", ""},
		{"bun", "bun", []string{"package.json", "{}", "bun.lockb", ""}, "test: bun test", ""},
		{"a placeholder", "npm", []string{"package.json", `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "", ""},
		{"a broken manifest", "npm", []string{"web/package.json", "{broken"}, "", "web/package.json was skipped"},
		{"scripts that watch and fix", "npm", []string{"package.json", `{"scripts": {"test": "npm run unit -- --watch", "unit": "jest", "test:ci": "vitest", "lint": "eslint --fix src"}}`,
			"node_modules/.bin/jest", program, "node_modules/.bin/vitest", program, "node_modules/.bin/eslint", program},
			"lint: node_modules/.bin/eslint .; test: CI=1 npm run test:ci", "waits for edits"},
		{"two languages in one folder", "cargo npm node", []string{"Cargo.toml", "", "package.json", nodeTest}, "build: cargo build; test: cargo test + npm run test", ""},
		{"backend and frontend", "pytest npm node", []string{"backend/pytest.ini", "", "frontend/package.json", nodeTest, "examples/a/package.json", nodeTest,
			"vendor/b/package.json", nodeTest, "frontend/test/fixtures/package.json", nodeTest, "module/.git", "", "module/package.json", nodeTest},
			"test: pytest @backend + npm run test @frontend", ""},
		{"a workspace with no script", "pnpm node", []string{"package.json", "{}", "pnpm-workspace.yaml", "packages: [packages/*]", "node_modules/x", "",
			"packages/app/package.json", `{"name": "app", "dependencies": {"lib": "*"}, "scripts": {"test": "node --test"}}`,
			"packages/lib/package.json", `{"name": "lib", "scripts": {"test": "node --test"}}`},
			"test: pnpm run test @packages/lib + pnpm run test @packages/app", ""},
		{"a workspace with a script", "npm node", []string{"package.json", `{"workspaces": ["a"], "scripts": {"test": "npm test --workspaces"}}`, "a/package.json", nodeTest}, "test: npm run test", ""},
		{"folders with odd names", "npm node", []string{"my app: 1/package.json", nodeTest, "null/package.json", nodeTest}, "test: npm run test @my app: 1 + npm run test @null", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan := initialise(t, withPrograms(t, c.programs, c.files...))
			if got := commandsOf(plan.Config); got != c.want {
				t.Errorf("got %q with the notes %q", got, plan.CommandNotes)
			}
			wantNotes(t, plan, c.says)
		})
	}
}

func TestAnExistingConfigIsLeftAlone(t *testing.T) {
	o := withPrograms(t, "go", "go.mod", "", config.Path, "commands: {test: [mine]}")
	plan := initialise(t, o)
	if text := snapshot(o)[config.Path]; text != "commands: {test: [mine]}" || plan.HasTrials() {
		t.Errorf("the config became %q", text)
	}
	wantNotes(t, plan, "lint: [go, vet, ./...]", `"mine" is not on the PATH`)
}

func TestAProjectThatCanRunLaterIsOfferedThen(t *testing.T) {
	o := withPrograms(t, "npm", "api/pytest.ini", "", "web/package.json", `{"scripts": {"test": "jest"}}`)
	install := func(name string) { check(t, os.WriteFile(filepath.Join(o.Path, name), nil, 0o755)) }
	initialise(t, o)
	install("pytest")
	if got := commandsOf(initialise(t, o).Config); got != "test: pytest @api" {
		t.Errorf("a config with no command became %q", got)
	}
	install("jest")
	wantNotes(t, initialise(t, o), "- {run: [npm, run, test], dir: web}")
}

// runTrials commits a workspace, and tries its commands with the real make and shell.
func runTrials(t *testing.T, limit time.Duration, files ...string) (*Plan, []Trial) {
	o := withPrograms(t, "", files...)
	o.Path = filepath.Join(o.Workspace, "bin") + ":" + os.Getenv("PATH")
	must(exec.Command("git", "-C", o.Workspace, "init").Output())
	must(exec.Command("git", "-C", o.Workspace, "add", ".").Output())
	plan := must(NewPlan(t.Context(), o))
	announced := plan.Config.Describe() + plan.Fallbacks()
	trials := must(plan.Try(t.Context(), limit, func(string) {}))
	for _, trial := range trials {
		if !strings.Contains(announced, strings.Join(trial.Run, " ")) && !strings.Contains(announced, strings.Join(trial.Run, ", ")) {
			t.Errorf("%q was run without being shown first", trial.Run)
		}
	}
	check(t, plan.Apply())
	if must(workspace.Inspect(o.Workspace)).Digest != plan.Config.Digest {
		t.Error("the plan's config is not the one on disk")
	}
	return plan, trials
}

func TestATrialReplacesACommandThatCannotRun(t *testing.T) {
	plan, _ := runTrials(t, time.Minute, "go.mod", "module shop\n", "bin/go", "#!/bin/sh\n", "source.txt", "one",
		"Makefile", "test:\n\t$(shell echo no-such-runner)\nlint:\n\techo two > source.txt\nbuild:\n\ttouch built.bin\n")
	if got := commandsOf(plan.Config); got != "build: make build; lint: go vet ./...; test: go test ./..." {
		t.Errorf("got %q", got)
	}
	wantNotes(t, plan, "no-such-runner", "rewrites files", "git tracks: source.txt", "does not ignore: built.bin")
}

func TestATrialKeepsWhatFailsOrTakesLong(t *testing.T) {
	plan, trials := runTrials(t, 3*time.Second, "Makefile", "test:\n\t@echo the total is wrong; exit 1\nbuild:\n\tsleep 600\n")
	if got := commandsOf(plan.Config); got != "build: make build; test: make test" || trials[0].Outcome != TrialFailed || trials[1].Outcome != TrialUnfinished {
		t.Errorf("got %q after %+v", got, trials)
	}
	wantNotes(t, plan, "already fails", "the total is wrong", "will not block", "did not finish")
}
