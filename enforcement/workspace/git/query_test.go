package git_test

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

func TestQueryKeepsThePersonsSettingsAndBlanksFilters(t *testing.T) {
	repo := workspacetest.NewRepo(t)
	repo.Git("config", "filter.store.clean", "false")
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "safe.directory")
	t.Setenv("GIT_CONFIG_VALUE_0", "/mounted")
	for key, want := range map[string]string{"safe.directory": "/mounted\n", "filter.store.clean": "\n"} {
		if got, _, err := git.Query(t.Context(), repo.Dir, 100, "config", key); got != want {
			t.Errorf("%s is %q (%v), want %q", key, got, err, want)
		}
	}
}
