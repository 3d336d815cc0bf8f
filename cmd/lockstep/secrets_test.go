//go:build unix

package main

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// leakyTests prints secrets from the environment, from .env, and one that only its shape gives away. The subtests
// of TestURLs differ only in their passwords.
const leakyTests = `package calc

import (
	"os"
	"strings"
	"testing"
)

func TestLeak(t *testing.T) {
	dotenv, _ := os.ReadFile(".env")
	_, stripeKey, _ := strings.Cut(string(dotenv), "=")
	t.Run(os.Getenv("DEPLOY_TOKEN"), func(t *testing.T) {
		if Double(4) != 8 {
			t.Error(os.Getenv("DEPLOY_TOKEN"), os.Getenv("DATABASE_URL"), "AKIA"+"SESAME0123456789", stripeKey, os.Getenv("HOME")+"/x", os.Getenv("USE_TOKEN"))
		}
	})
}

func TestURLs(t *testing.T) {
	for _, password := range []string{"ses" + "ame1", "ses" + "ame2"} {
		t.Run("redis://:"+password+"@host", func(t *testing.T) {
			if strings.HasSuffix(password, "1") || Double(4) != 8 {
				t.Error("refused")
			}
		})
	}
}
`

func TestNoSecretOrHomePathIsStored(t *testing.T) {
	t.Parallel()
	t.Run("local", func(t *testing.T) { wantNoSecretStored(t, false) })
	t.Run("remote", func(t *testing.T) { wantNoSecretStored(t, true) })
}

func wantNoSecretStored(t *testing.T, isRemote bool) {
	const token = "sesame-7Zk2Lm9Xw4Rt6Yb1"
	r := newCalculatorRepository(t, "{id: fix, do: Fix it., prove: fix, outputs: {note: {type: string, required: false}}}")
	userHome := filepath.Dir(r.dir)
	r.env = append(r.env, "GOCACHE="+strings.TrimSpace(r.shell("go env GOCACHE")), "HOME="+userHome)
	homes := []string{r.home}
	if isRemote {
		homes = append(homes, r.joinTeam().home) // The server has none of the variables below.
	}
	r.env = append(r.env, "DEPLOY_TOKEN="+token, "DATABASE_URL=postgres://app:sesame%21pw@db/shop", "USE_TOKEN=true")
	r.edit(configFile, "commands:\n", "commands:\n  deploy: {run: [ship, "+token+", "+userHome+"/bin], env: {API_KEY: sesame.in.config}} # sesame\n")
	r.run("trust", "--yes")
	r.write(".gitignore", ".env\n")
	r.write(".env", "STRIPE_SECRET=sesame.from.dotenv")
	r.write("leak_test.go", leakyTests)
	r.commit()

	a := r.serve()
	a.refused("NOT_FOUND", "start_session", args{"workflow_id": token})
	a.ok("start_session", args{"workflow_id": "work", "goal": "Use " + token + " in " + r.dir})
	wantText(t, a.ok("discover", nil).Content[0].Text, "Use [redacted] in ~/my project")
	r.fixAdd()
	r.edit("calc.go", "2 * n", "3 * n")
	refusal := a.refused("CHECK_FAILED", "next_activity", a.report(nil))
	wantText(t, refusal.Content[0].Text, "TestLeak/[redacted]", "[redacted] postgres://app:[redacted]@db/shop [redacted] [redacted]", "~/x true", "TestURLs/redis://:[redacted]@host")
	r.edit("calc.go", "3 * n", "2 * n")
	wantText(t, r.run("diff", "latest"), "+func Add")
	done := a.ok("next_activity", a.report(args{"note": "With " + token + " and ghp" + "_sesame0123456789, in " + r.dir}))
	wantText(t, done.Content[0].Text, "OLD_FAILURE", "Verdict: clean")
	r.wantVerifyExit(0)
	a.stop()

	if export := r.read(recordFile); strings.Contains(export, userHome+"/") || strings.Contains(strings.ToLower(export), "sesame") {
		t.Errorf("the export has the home path or a secret: %s", export)
	}
	for _, home := range homes {
		r.check(filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
			// The scratch copy has the project's own files.
			isProjectFile := slices.Contains([]string{".env", "leak_test.go", "config.yaml"}, filepath.Base(path))
			if err == nil && entry.Type().IsRegular() && !isProjectFile && strings.Contains(r.read(path), "sesame") {
				t.Errorf("a secret is in %s", path)
			}
			return err
		}))
	}
}
