package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/server/hooks"
	"github.com/lockstep/lockstep/server/hooks/dedupe"
	"github.com/lockstep/lockstep/server/remote"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/autocheck"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/hookstate"
	"github.com/lockstep/lockstep/session/query"
)

const (
	// hookTimeout limits how long a hook may wait for its payload and for sessions.
	hookTimeout = 5 * time.Second
	// defaultClientTimeout is how long a client waits for a hook whose command does not say.
	defaultClientTimeout = 30 * time.Second
)

// hookCommand returns the command that clients call from their hooks. It always exits with status 0, because every
// client takes 2 to mean "block", and a broken hook must not lock the user out.
func (a *app) hookCommand() *cobra.Command {
	var clientTimeout time.Duration
	var origin string
	cmd := &cobra.Command{Use: "hook stop|pre-tool|post-tool|session-start|compact|prompt|subagent-start|subagent-stop", Short: "What a client's hooks call; `lockstep init` registers them",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				a.term.Notef("lockstep: %v", usage.Error(cmd, "name one event"))
				return nil
			}
			event := hooks.Event(args[0])
			answer, err := a.runHookWithTimeout(cmd.Context(), event, origin, clientTimeout)
			if err != nil {
				a.term.Notef("lockstep: the hook failed, so the agent may continue: %v", err)
			}
			_, _ = io.WriteString(a.term.Stdout, cmp.Or(answer, event.NoOpinion()))
			return nil
		}}
	cmd.Flags().DurationVar(&clientTimeout, "timeout", defaultClientTimeout, "how long the client waits for this hook")
	cmd.Flags().StringVar(&origin, "from", "", "a `name` for this registration, so that a hook which a client loads twice acts once")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		a.term.Notef("lockstep: %v", usage.Error(cmd, err.Error()))
		return nil
	})
	return cmd
}

// runHookWithTimeout returns the hook's answer. It gives up if the client sends nothing or a session stays locked,
// and it turns a panic into an error. Hashing the workspace and running checks may take nearly as long as the client waits.
func (a *app) runHookWithTimeout(ctx context.Context, event hooks.Event, origin string, clientTimeout time.Duration) (answer string, err error) {
	began := time.Now()
	timer := time.NewTimer(hookTimeout)
	defer timer.Stop()
	decider := hooks.Decider{
		// The rest of the time is for hashing the workspace, and for ending the checks.
		MaxCheck:       clientTimeout - min(clientTimeout/4, 30*time.Second),
		BeforeSlowWork: func() { timer.Reset(clientTimeout - time.Second - time.Since(began)) },
	}
	if event == hooks.Stop {
		// A hook that the person interrupts must end the checks that it has started.
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
	}
	var output strings.Builder
	done := make(chan error, 1)
	go func() {
		defer func() {
			if value := recover(); value != nil {
				done <- fmt.Errorf("%v", value)
			}
		}()
		done <- a.runHook(ctx, decider, event, origin, &output)
	}()
	select {
	case err := <-done:
		return output.String(), err
	case <-timer.C:
		return "", fmt.Errorf("it did not answer within %s", time.Since(began).Round(time.Second))
	}
}

// runHook reads the client's request and writes the answer to out. It never makes a home.
func (a *app) runHook(ctx context.Context, decider hooks.Decider, event hooks.Event, origin string, out io.Writer) error {
	// Always read the request, because some clients fail on a closed pipe.
	request, err := hooks.Read(event, a.term.Stdin)
	if err != nil {
		return err
	}
	existing, found := a.existingHome()
	if !found {
		return request.Answer(out, hooks.DecideAlone(request))
	}
	if dedupe.IsDuplicate(ctx, existing.Dir, origin, request) {
		return nil
	}
	if event != hooks.PreTool { // Other hooks may run checks.
		extendPath(a.projectRecord())
	}
	local := lazyService{options: session.Options{Home: existing.Dir}}
	defer local.close()
	decider.Local = hookstate.Local(existing, func() (query.Reader, error) { return local.reader(ctx) })
	decider.HasPromptHook = origin != "" // The first release's settings have neither --from nor that hook.
	decider.Policy = autocheck.Checker{Home: existing, Open: a.withService}
	for _, address := range remote.InUse(a.home, "") {
		client, remoteErr := remote.New(address, session.Options{Home: existing.Dir})
		err = errors.Join(err, remoteErr)
		if remoteErr == nil {
			defer client.Close()
			decider.Remote = append(decider.Remote, client.Hooks())
		}
	}
	answerErr := request.Answer(out, decider.Decide(ctx, request))
	return errors.Join(err, local.err, answerErr)
}

// existingHome returns the home, if its folder exists.
func (a *app) existingHome() (home.Home, bool) {
	dir, err := a.homeDir()
	if err == nil {
		_, err = os.Stat(dir)
	}
	return home.Home{FS: home.Disk{}, Dir: dir}, err == nil
}

// lazyService opens a home's service on first use. Most hooks need none, and are much faster without.
type lazyService struct {
	options session.Options
	service *session.Service
	err     error
}

func (l *lazyService) reader(ctx context.Context) (query.Reader, error) {
	if l.service == nil && l.err == nil {
		l.service, l.err = session.Open(ctx, l.options)
	}
	if l.err != nil {
		return query.Reader{}, l.err
	}
	return l.service.AsOwner().Reader, nil
}

func (l *lazyService) close() {
	if l.service != nil {
		_ = l.service.Close() // A snapshot that is not written is rebuilt from the record.
	}
}
