package session

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/local"
	"github.com/lockstep/lockstep/session/hoststate"
)

// Host is where a team's servers keep their sessions. The packages dbos and raft each make one.
type Host = host.Opener

func (s *Service) openHost(ctx context.Context) (err error) {
	switch options := s.options; {
	case options.Host == nil && options.Key != nil:
		return errors.New("a home has its own key; a supplied one goes with a team's host")
	case options.Host == nil:
		s.keys, err = s.home.Keys(ctx)
		if err == nil {
			s.host = local.New(s.home, s.hostSetting())
		}
	default:
		s.keys, err = home.ParseKey(options.Key)
		if err == nil {
			s.host, err = options.Host(ctx, s.hostSetting())
		}
	}
	if _, passes := errors.AsType[host.Unavailable](err); passes {
		return RefusalOf(err)
	}
	return err
}

func (s *Service) hostSetting() host.Setting {
	return host.Setting{Keys: s.keys, States: hoststate.Factory{}, Now: s.options.Now, Log: slog.Default()}
}

// Ready returns nil if calls can be served now, and otherwise a refusal that says why not.
func (s *Service) Ready(ctx context.Context) error {
	if err := s.host.Ready(ctx); err != nil {
		return unavailable(err)
	}
	return nil
}

func unavailable(cause error) *enforcement.Refusal {
	return enforcement.Unavailable.Refuse("Lockstep cannot reach its storage: %v. Retry the same call in a moment; a handle is never spent twice.", cause)
}

// errMoved is [host.ErrMoved] as a refusal, which a caller sees only after mostTries.
var errMoved = enforcement.Unavailable.Refuse("The session is busy with calls to other servers. Nothing changed; retry in a moment.")

const mostTries = 16

// untilFirst tries again for as long as another server commits to the session first.
func untilFirst(try func() error) error {
	for tries := 1; ; tries++ {
		if err := try(); tries == mostTries || !errors.Is(err, errMoved) && !errors.Is(err, host.ErrMoved) {
			return err
		}
		time.Sleep(rand.N(time.Duration(tries*tries) * time.Millisecond))
	}
}
