package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/server/hooks"
	"github.com/lockstep/lockstep/server/remote"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/hookstate"
)

// hookTimeout limits how long a hook may delay the agent.
const hookTimeout = 5 * time.Second

// hookCommand returns the command that clients call from their hooks. It always exits with status 0, because every
// client takes 2 to mean "block", and a broken hook must not lock the user out.
func (a *app) hookCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "hook stop|pre-tool|session-start", Short: "What a client's hooks call; `lockstep init` registers them",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				a.term.Notef("lockstep: %v", usage.Error(cmd, "name one event"))
				return nil
			}
			event := hooks.Event(args[0])
			answer, err := a.runHookWithTimeout(cmd.Context(), event)
			if err != nil {
				a.term.Notef("lockstep: the hook failed, so the agent may continue: %v", err)
			}
			_, _ = io.WriteString(a.term.Stdout, cmp.Or(answer, event.NoOpinion()))
			return nil
		}}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		a.term.Notef("lockstep: %v", usage.Error(cmd, err.Error()))
		return nil
	})
	return cmd
}

// runHookWithTimeout returns the hook's answer. It gives up if the client sends nothing or a session stays locked,
// and it turns a panic into an error.
func (a *app) runHookWithTimeout(ctx context.Context, event hooks.Event) (answer string, err error) {
	var output strings.Builder
	done := make(chan error, 1)
	go func() {
		defer func() {
			if value := recover(); value != nil {
				done <- fmt.Errorf("%v", value)
			}
		}()
		done <- a.runHook(ctx, event, &output)
	}()
	select {
	case err := <-done:
		return output.String(), err
	case <-time.After(hookTimeout):
		return "", fmt.Errorf("it did not answer within %s", hookTimeout)
	}
}

// runHook reads the client's request and writes the answer to out. The first decision wins: one that needs no
// session, then that of the home's sessions, then that of each team's server in use on this machine.
func (a *app) runHook(ctx context.Context, event hooks.Event, out io.Writer) error {
	// Always read the request, because some clients fail on a closed pipe.
	request, err := hooks.Read(event, a.term.Stdin)
	if err != nil {
		return err
	}
	decision := hooks.DecideAlone(request)
	if decision == (hooks.Decision{}) && hookstate.AnyOpen(a.home) {
		err = a.withService(ctx, session.Options{}, func(service *session.Service) error {
			decision = hooks.Decide(ctx, service.Hooks(), request)
			return nil
		})
	}
	for _, address := range remote.InUse(a.home, "") {
		if decision != (hooks.Decision{}) {
			break
		}
		remoteErr := a.withRemote(address, session.Options{}, func(client *remote.Client) error {
			decision = hooks.Decide(ctx, client.Hooks(), request)
			return nil
		})
		err = errors.Join(err, remoteErr)
	}
	answerErr := request.Answer(out, decision)
	return errors.Join(err, answerErr)
}
