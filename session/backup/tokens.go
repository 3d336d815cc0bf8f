package backup

import (
	"context"
	"slices"

	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/backup/archive"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// survey is what the first reading of a backup notes, to decide on its tokens.
type survey struct {
	credentials map[string][]host.Item // by kind
	// predatesRevocations means that the backup was made by a release that kept no note of a revocation.
	// Sessions then lists its sessions.
	predatesRevocations bool
	sessions            []trace.Start
}

func (s *survey) add(entry archive.Entry) error {
	s.predatesRevocations = entry.Format == 1
	if entry.Session != nil && s.predatesRevocations {
		s.sessions = append(s.sessions, trace.StartOf(entry.Session.Rows[0]))
	}
	if item := entry.Item; item != nil && auth.IsCredentialKind(item.Kind) {
		if s.credentials == nil {
			s.credentials = map[string][]host.Item{}
		}
		s.credentials[item.Kind] = append(s.credentials[item.Kind], host.Item{Key: item.Key, Value: item.Value})
	}
	return nil
}

func (r *restorer) restoreTokens(ctx context.Context, found survey) error {
	saved := auth.Saved{Items: found.credentials, PredatesRevocations: found.predatesRevocations}
	saved.HostHasItsSessions = slices.ContainsFunc(found.sessions, func(start trace.Start) bool { return r.hasSession(ctx, start) })
	restored, err := r.Auth.Restore(ctx, saved)
	r.tally.Items += len(restored.Valid) + restored.Revocations
	r.tally.Tokens = restored.Valid
	r.tally.TokensLeftOut = restored.Revoked
	return err
}
