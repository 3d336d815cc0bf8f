package builtin

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/session/connector"
)

func (b *fixture) runGit(arguments ...string) {
	b.Helper()
	cmd := exec.Command("git", arguments...)
	cmd.Dir = b.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("git %v: %v: %s", arguments, err, out)
	}
}

func TestIgnoredFilesAreOutOfReach(t *testing.T) {
	t.Parallel()
	b := newFixture(t, "")
	b.runGit("init", "-q")
	b.write(".gitignore", ".env\nbuild/\n", ".git/info/exclude", "personal.txt\n", ".env", "hidden", "personal.txt", "hidden",
		"build/out.txt", "hidden", "build/kept.txt", "tracked", "app/.env", "hidden", "app/main.go", "plain",
		"nested/.gitignore", "local.txt\n", "nested/local.txt", "hidden", "nested/build/code.txt", "plain")
	b.runGit("add", "-f", "build/kept.txt")
	b.runGit("init", "-q", "nested")
	b.check(os.Symlink(".env", filepath.Join(b.dir, "link")))
	for _, name := range []string{".env", "./app/../.env", "link", "personal.txt", "build/out.txt", "app/.env", "nested/local.txt", filepath.Join(b.dir, ".env")} {
		b.wantFailure(connector.Forbidden, "fs:read", args{"path": name}, "fs.allow_ignored")
		b.wantFailure(connector.Forbidden, "fs:search", args{"path": name, "pattern": "."})
		b.wantFailure(connector.Forbidden, "fs:write", args{"path": name, "text": "x"})
	}
	b.wantFailure(connector.Forbidden, "fs:write", args{"path": "app/build/new/file.txt", "text": "x"})
	b.wantResult("fs:search", args{"pattern": "hidden|tracked|plain"}, "!hidden", "build/kept.txt", "app/main.go", "nested/build/code.txt")
	b.wantResult("fs:list", args{}, "!.env", "!personal.txt", `"app"`)

	// The rules of the repository above the workspace count too.
	b.call.Workspace = filepath.Join(b.dir, "app")
	b.wantFailure(connector.Forbidden, "fs:read", args{"path": ".env"})
	b.wantResult("fs:read", args{"path": "main.go"}, "plain")
}

func TestTheConfigCanAllowIgnoredFiles(t *testing.T) {
	t.Parallel()
	b := newFixture(t, "fs: {allow_ignored: [dist, build/reports/*.json]}") // A folder with no repository has rules all the same.
	b.write(".gitignore", ".env\nbuild/\ndist/\n", ".env", "hidden", "build/reports/a.json", "report", "build/reports/b.txt", "hidden")
	b.wantResult("fs:write", args{"path": "dist/new/file.txt", "text": "made"})
	b.wantResult("fs:search", args{"pattern": "hidden|report|made"}, "!hidden", "a.json", "file.txt")
	b.wantFailure(connector.Forbidden, "fs:read", args{"path": ".env"})
	b.wantFailure(connector.Forbidden, "fs:read", args{"path": "build/reports/b.txt"})
}

func TestAWriteCannotUndoAnIgnoreRule(t *testing.T) {
	t.Parallel()
	b := newFixture(t, "")
	b.write(".gitignore", ".env\n")
	for _, text := range []string{"", ".envx\n", ".env\n!.env\n", ".env\rx\n"} {
		b.wantFailure(connector.Forbidden, "fs:write", args{"path": ".gitignore", "text": text})
	}
	b.wantFailure(connector.Forbidden, "fs:write", args{"path": "app/.gitignore", "text": "\ufeff!.env\n"})
	b.wantResult("fs:write", args{"path": ".gitignore", "text": ".env\n*.log\n"})
}

func TestNoWriteReachesAGitHook(t *testing.T) {
	t.Parallel()
	b := newFixture(t, "")
	b.runGit("init", "-q")
	b.runGit("init", "-q", "--separate-git-dir", "store", "nested")
	b.runGit("config", "core.hooksPath", ".husky/_")
	b.write(".git/hooks/README", "", "scripts/check.sh", "")
	b.check(os.Symlink("../../scripts/check.sh", filepath.Join(b.dir, ".git/hooks/pre-push")))
	for _, name := range []string{"store/hooks/pre-commit", "store/config", ".husky/_/pre-commit", ".husky/pre-commit", "scripts/check.sh"} {
		b.wantFailure(connector.Forbidden, "fs:write", args{"path": name, "text": "x"})
	}
	b.wantFailure(connector.Forbidden, "fs:read", args{"path": "store/config"})
	b.wantResult("fs:search", args{"pattern": "repositoryformatversion"}, "!store")
	b.wantResult("fs:write", args{"path": "scripts/other.sh", "text": "x"})
}
