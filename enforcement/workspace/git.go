package workspace

import (
	"context"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
)

// ErrNoRepository means that a folder is in no repository, or that there is no git to ask.
var ErrNoRepository = git.ErrNoRepository

// AskGit runs a reading command of git in dir, and returns up to limit bytes of what it prints. No hook, filter
// or monitor is run. The caller turns off what is particular to its command, such as diff's external programs.
func AskGit(ctx context.Context, dir string, limit int, args ...string) (out string, cut bool, err error) {
	return git.Look(ctx, dir, limit, args...)
}

// Repository locates a git repository, and reads its commits and objects.
type Repository = git.Repo
