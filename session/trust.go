package session

import (
	"context"
	"fmt"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/host"
)

// TrustConfig records that a person trusts a workspace's config as they were shown it. Nil trusts it to have none.
func (s *Service) TrustConfig(ctx context.Context, dir string, shown *config.Config) error {
	dir, err := realFolder(dir)
	if err != nil {
		return fmt.Errorf("the workspace %w", err)
	}
	before, distrust := workspace.Load(s.home.Dir, dir)
	if err := workspace.Trust(s.home.Dir, dir, shown); err != nil {
		return err
	}
	if unchanged := distrust == nil && (before == nil) == (shown == nil); !unchanged {
		s.noteInOpenSessions(ctx, func(workspace string) bool { return workspace == dir }, "trust", trustDetail(shown))
	}
	return nil
}

func trustDetail(cfg *config.Config) string {
	if cfg == nil {
		return "Trusted the workspace to have no config."
	}
	return "Trusted the config " + cfg.Digest
}

// noteInOpenSessions puts a command that belongs to no one session on the record of each that it could affect.
func (s *Service) noteInOpenSessions(ctx context.Context, inWorkspace func(string) bool, action, detail string) {
	open, _ := s.host.List(ctx, host.Query{Open: true, Workspace: inWorkspace})
	for _, index := range open {
		// A damaged session cannot take the note, and must not block the command.
		_, _ = s.operate(ctx, index, action, func(t *turn) error {
			t.rows = append(t.rows, actionRow(action, detail, nil))
			return nil
		})
	}
}
