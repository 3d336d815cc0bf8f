package scope_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

func allow(globs string) scope.Scope {
	return scope.Scope{Allow: strings.Fields(globs), HasAllow: true}
}

func deny(globs string) scope.Scope { return scope.Scope{Deny: strings.Fields(globs)} }

func TestScopes(t *testing.T) {
	paths := strings.Fields("a.go a_test.go src/b.go src/deep/c_test.go .env .lockstep/notes/s/plan.md")
	const all = "a.go a_test.go src/b.go src/deep/c_test.go .env"
	for name, c := range map[string]struct {
		scopes []scope.Scope
		out    string
	}{
		"no scope":            {nil, ""},
		"no allow list":       {[]scope.Scope{{}}, ""},
		"read-only":           {[]scope.Scope{allow("")}, all},
		"everything":          {[]scope.Scope{allow("**")}, ""},
		"any depth":           {[]scope.Scope{deny("**/*_test.go")}, "a_test.go src/deep/c_test.go"},
		"one depth":           {[]scope.Scope{allow("*.go src/*")}, "src/deep/c_test.go .env"},
		"a folder":            {[]scope.Scope{deny("src")}, "src/b.go src/deep/c_test.go"},
		"a folder with slash": {[]scope.Scope{deny("./src/deep/")}, "src/deep/c_test.go"},
		"deny outranks allow": {[]scope.Scope{{Allow: []string{"src/**"}, Deny: []string{"@tests"}}}, "a.go a_test.go src/deep/c_test.go .env"},
		"a union":             {[]scope.Scope{allow("src/**"), deny("@tests .env"), allow("")}, "a_test.go .env"},
	} {
		if got := workspacetest.Must(scope.Outside(paths, nil, c.scopes...)); !slices.Equal(got, strings.Fields(c.out)) {
			t.Errorf("%s: got %q, want %q", name, got, c.out)
		}
	}
}

func TestBuiltInSets(t *testing.T) {
	source := strings.Fields("main.go src/index.ts app/latest.py src/lib.rs src/contest/a.go pkg/sub/deep/__init__.py")
	for set, members := range map[string]string{
		"@tests":     "a_test.go p/testdata/x web/a.spec.tsx src/__tests__/a.js test_a.py p/conftest.py crates/a/tests/it.rs src/tests.rs",
		"@docs":      "README README.md docs/img/a.png p/doc.go guide.rst",
		"@manifests": "go.mod go.sum web/package.json pnpm-lock.yaml requirements-dev.txt uv.lock crates/a/Cargo.toml",
		"@release":   "CHANGELOG.md VERSION package.json Cargo.toml src/pkg/__init__.py pkg/__init__.py internal/version.go",
	} {
		if got := workspacetest.Must(scope.Outside(append(strings.Fields(members), source...), nil, allow(set))); !slices.Equal(got, source) {
			t.Errorf("outside %s: %q", set, got)
		}
	}
}

func TestConfiguredSets(t *testing.T) {
	c := workspacetest.Must(config.Parse("c.yaml", []byte(`paths: {docs: [manual/], tests: ["@tests", qa/**], both: ["@docs", "@types/**"], none: []}`)))
	if got := workspacetest.Must(allow("@both x @docs").Expand(c.PathSets())).Allow; !slices.Equal(got, []string{"manual/**", "@types/**", "x"}) {
		t.Errorf("got %q", got)
	}
	if got := workspacetest.Must(scope.Outside([]string{"qa/a", "a_test.go", "a.go"}, c.PathSets(), allow("@tests"))); !slices.Equal(got, []string{"a.go"}) {
		t.Errorf("an extended set leaves out %q", got)
	}
	if got := workspacetest.Must(scope.Outside([]string{"a"}, c.PathSets(), scope.Scope{Allow: []string{"@none"}})); len(got) != 1 {
		t.Error("an empty set allows everything")
	}
	for glob, wantMessage := range map[string]string{"@test": "@both, @docs, @inline-tests, @manifests", "{a": "not valid", "../x": "inside the workspace", "!a": "under deny"} {
		if _, err := scope.Outside(nil, c.PathSets(), deny(glob)); err == nil || !strings.Contains(err.Error(), wantMessage) {
			t.Errorf("%s: got %v", glob, err)
		}
	}
	if _, err := config.Parse("c", []byte(`paths: {a: ["@b"], b: ["@a"]}`)); err == nil || !strings.Contains(err.Error(), "includes itself") {
		t.Errorf("a cycle: %v", err)
	}
}
