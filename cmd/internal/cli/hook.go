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
)

// hookPatience bounds how long a hook may hold the agent up.
const hookPatience = 5 * time.Second

// hookCommand always exits with 0: to every client, 2 means "block", and a broken hook must not lock a person out.
func (a *app) hookCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "hook stop|pre-tool|session-start", Short: "What a client's hooks call; `lockstep init` registers them",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				a.term.Notef("lockstep: %v", usage.Error(cmd, "name one event"))
				return nil
			}
			event := hooks.Event(args[0])
			answer, err := a.boundedHook(cmd.Context(), event)
			if err != nil {
				a.term.Notef("lockstep: the hook failed, and lets the agent go on: %v", err)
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

// boundedHook gives up on a client that sends nothing, and on a session that stays locked.
func (a *app) boundedHook(ctx context.Context, event hooks.Event) (answer string, err error) {
	var written strings.Builder
	done := make(chan error, 1)
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				done <- fmt.Errorf("%v", fault)
			}
		}()
		done <- a.hook(ctx, event, &written)
	}()
	select {
	case err := <-done:
		return written.String(), err
	case <-time.After(hookPatience):
		return "", fmt.Errorf("it had no answer within %s", hookPatience)
	}
}

func (a *app) hook(ctx context.Context, event hooks.Event, out io.Writer) error {
	// Read even when there is nothing to say, since some clients fail on a closed pipe.
	request, err := hooks.Read(event, a.term.Stdin)
	if err != nil {
		return err
	}
	decision := hooks.DecideAlone(request)
	if decision == (hooks.Decision{}) && session.AnyOpen(a.home) {
		err = a.withService(ctx, session.Options{}, func(service *session.Service) error {
			decision = hooks.Decide(ctx, service.Hooks(), request)
			return nil
		})
	}
	for _, address := range remote.InUse(a.home, "") {
		if decision == (hooks.Decision{}) {
			err = errors.Join(err, a.withRemote(address, session.Options{}, func(client *remote.Client) error {
				decision = hooks.Decide(ctx, client.Hooks(), request)
				return nil
			}))
		}
	}
	return errors.Join(err, request.Answer(out, decision))
}
